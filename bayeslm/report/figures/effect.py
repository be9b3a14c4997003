"""The response against one predictor."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from bayeslm.effects import curves
from bayeslm.effects.estimands import Question, written
from bayeslm.effects.questions import ask
from bayeslm.errors import BayeslmError
from bayeslm.formula.factors import as_level, position
from bayeslm.report.figures.style import BLUE, INK, PALETTE, axes, label, styled
from bayeslm.results.arguments import Value, Values

if TYPE_CHECKING:
    from bayeslm.fit import Fit

MOST_LEVELS, MOST_CURVES = 40, 20
_MOST_POINTS, _BINS = 3000, 10
_NEW = "of a new observation"


def effect_table(fit: Fit, name: str, prob: float, at: Mapping[str, Values]) -> pd.DataFrame:
    """Return the curve of `name` over the training rows, indexed by its values."""
    question = ask(fit.predictor, fit.model.declaration.design, name, at=at)
    table = curves.curve(question, name, prob, False)
    return table.set_axis(table.index.get_level_values(0))


@styled()
def effect(question: Question, name: str, prob: float, points: bool, ax: Axes | None) -> Figure:
    """Draw a curve, or an interval for each level, for each subgroup and each value in `at`."""
    population, predictor = question.population, question.averager.predictor
    levels = question.values_of(name) if population.levels(name) else None
    # A predictor with one value is simply held there, and needs no entry in the legend.
    splits = [other for other, values in question.at.items() if other != name and len(values) > 1]
    splits += question.by
    lines = np.prod([len(question.at[s]) for s in splits if s in question.at], dtype=int)
    lines *= len(population.cells(question.by)[1])
    if len(levels or ()) > MOST_LEVELS or lines > MOST_CURVES:
        raise BayeslmError(
            f"A plot shows at most {MOST_LEVELS} levels and {MOST_CURVES} curves. Choose some with "
            "at=, or use means()."
        )
    # A single yes or no has no interval worth drawing: it runs from 0 to 1.
    binary = predictor.predictive.family.binary
    table = curves.curve(question, name, prob, observations=not (splits or binary))
    own_figure = ax is None
    if ax is None:
        ax = axes(1.5 + len(levels) * (0.14 + 0.14 * lines) if levels else 3.3)[1]
    parts = list(table.groupby(level=splits, sort=False)) if splits else [((), table)]
    colours = PALETTE if lines <= len(PALETTE) else colormaps["tab20"](range(MOST_CURVES))
    data = _data(question, name, splits) if points else None
    for number, (key, part) in enumerate(parts):
        colour = colours[number]
        legend = (
            label(", ".join(map(written, key))) if splits else f"{prob:.0%} interval of the mean"
        )
        shift = 0.7 * ((lines - 1) / 2 - number) / lines
        if levels:
            _intervals(ax, part, shift, colour, legend, alone=not splits)
        else:
            _curve(ax, part, colour, legend, len(parts))
        if data is not None:
            own = data[[row == key for row in data["key"]]]
            _points(ax, own, levels, shift, colour, binary)
    if data is not None:  # Rows at other values of a predictor that was set belong to no curve.
        keys = [key for key, _ in parts]
        _points(ax, data[[row not in keys for row in data["key"]]], levels, 0, INK, binary)

    response = curves.response_words(predictor)
    if levels:
        ax.set_yticks(-np.arange(len(levels)), [label(written(level)) for level in levels])
        ax.set(ylim=(0.4 - len(levels), 0.6), ylabel=label(name, 18), xlabel=label(response, 60))
    else:
        ax.set(xlabel=label(name, 60), ylabel=label(response, 38))
        if population.column(name).dtype.kind == "M":
            ax.tick_params(axis="x", labelrotation=30)
    title = label(", ".join(splits), 60) or None
    figure = ax.get_figure(root=True)
    assert figure is not None
    handles = [drawn for drawn in ax.get_children() if drawn.get_gid() == "legend"]
    if own_figure:
        columns = min(len(handles), 5 if splits else 2)
        figure.legend(handles=handles, loc="outside upper center", ncols=columns, title=title)
    else:
        ax.legend(handles=handles, title=title, ncols=1 + len(handles) // 7)
    return figure


def _curve(ax: Axes, table: pd.DataFrame, colour: ColorType, legend: str, lines: int) -> None:
    x = _along(table.index.get_level_values(0))
    bands = [("mean_lower", "mean_upper", min(0.4, 0.7 / lines))]
    if "lower" in table:
        bands.append(("lower", "upper", 0.12))
    drawn = [
        ax.fill_between(x, table[low], table[high], color=colour, alpha=alpha, linewidth=0)
        for low, high, alpha in bands
    ]
    (line,) = ax.plot(x, table["mean"], color=colour if lines > 1 else INK)
    for artist, words in zip([line] if lines > 1 else drawn, [legend, _NEW], strict=False):
        artist.set(label=words, gid="legend")


def _intervals(
    ax: Axes, table: pd.DataFrame, shift: float, colour: ColorType, legend: str, alone: bool
) -> None:
    place = shift - np.arange(len(table))
    bars = ax.hlines(place, table["mean_lower"], table["mean_upper"], colors=[colour], linewidth=4)
    bars.set(label=legend, gid="legend")
    if "lower" in table:
        bars = ax.hlines(place, table["lower"], table["upper"], BLUE, alpha=0.3)
        bars.set(label=_NEW, gid="legend")
    ax.scatter(table["mean"], place, color=INK, s=20 if alone else 12, zorder=3)


def _along(values: pd.Index | pd.Series) -> np.ndarray:
    """Return a predictor's values for an axis, with durations in days."""
    return np.asarray(values / pd.Timedelta(days=1) if values.dtype.kind == "m" else values)


def _data(question: Question, name: str, splits: list[str]) -> pd.DataFrame:
    """Return each row's predictor, response and weight, and the key of its curve."""
    population = question.population
    for other, values in question.at.items():
        # A plot for chosen levels of a factor shows the rows that have them.
        if other in population.frame and population.levels(other):
            cell, found = population.cells([other])
            chosen = [as_level(value) for value in values]
            kept = np.array([position(level, chosen) >= 0 for (level,) in found])
            population = population.select(kept[cell]) if kept.any() else population
    # A measurement that was set to a few values has no rows of its own.
    kept_apart = [
        s for s in splits if s in question.by or (s in population.frame and population.levels(s))
    ]
    cell, keys = population.cells(kept_apart)
    held = {other: values[0] for other, values in question.at.items() if len(values) == 1}
    response = curves.observed(question.averager.predictor, population, held)
    columns = {"x": population.column(name).array, "y": response.array, "w": population.weights}
    return pd.DataFrame(columns | {"key": [keys[number] for number in cell]})


def _points(
    ax: Axes,
    data: pd.DataFrame,
    levels: list[Value] | None,
    shift: float,
    colour: ColorType,
    binary: bool,
) -> None:
    """Draw the rows. Events are drawn as shares, by level or in bins of about equal size."""
    if levels:
        codes, distinct = pd.factorize(data["x"])
        known = [as_level(level) for level in levels]
        places = np.array([position(value, known) for value in distinct], int)[codes]
        data = data.assign(x=places)[places >= 0]
    if data.empty:
        return
    rng = np.random.default_rng(0)
    if binary:
        few = levels or data["x"].nunique() <= 2 * _BINS
        bins = data["x"] if few else np.ceil(data["x"].rank(pct=True) * _BINS)
        sums = data.assign(y=data["y"] * data["w"]).groupby(bins.to_numpy())
        data = pd.DataFrame({"x": sums["x"].mean(), "y": sums["y"].sum() / sums["w"].sum()})
    elif len(data) > _MOST_POINTS:
        data = data.sample(_MOST_POINTS, random_state=rng)
    x, y = _along(data["x"]), data["y"].to_numpy()
    if levels:
        x, y = y, shift - x + (0 if binary else rng.uniform(-0.08, 0.08, len(x)))
    face = "white" if binary else "none"  # A share may lie on its interval's bar.
    dots = ax.scatter(x, y, s=26 if binary else 10, facecolors=face, edgecolors=[colour])
    dots.set_zorder(2.5 if binary else 1)
    dots.set(linewidth=0.8, alpha=0.9 if len(x) < 200 else 0.4, rasterized=len(x) > 500)
