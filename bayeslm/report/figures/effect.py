"""The response against one predictor."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayeslm.data.design import Design
from bayeslm.data.factors import as_level
from bayeslm.errors import BayeslmError, unknown
from bayeslm.report.figures.style import BLUE, INK, axes, label, styled

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_MOST_LEVELS = 40


def _is_discrete(design: Design, name: str) -> bool:
    labelled = (*design.encoder.levels, *design.encoder.parsed.grouping_columns)
    return name in labelled or design.frame[name].nunique() <= 2


def effect_table(fit: Fit, predictor: str, prob: float, at: dict[str, Any]) -> pd.DataFrame:
    """Predictions along `predictor`, indexed by its values."""
    design = fit.model.declaration.design
    frame, encoder = design.frame, design.encoder
    for name in (predictor, *at):
        if name not in frame or name == encoder.response.column:
            raise unknown("predictor", name, encoder.variables)
    column = frame[predictor]
    if _is_discrete(design, predictor):
        values = pd.Index(encoder.levels.get(predictor) or np.unique(column))
    else:
        values = pd.Index(
            column.min() + (column.max() - column.min()) * np.linspace(0, 1, 101)[:-1]
        )
        values = values.append(pd.Index([column.max()]))
    typical = {
        name: frame[name].mode().iloc[0] if _is_discrete(design, name) else frame[name].median()
        for name in frame
    }
    new = pd.DataFrame(typical | at | {predictor: values})
    arrays = {
        role: np.full(len(new), np.median(getattr(design.rows, role)))
        for role, source in encoder.sources.items()
        if source is None and role != "weights"
    }
    return fit.predict(new, prob, **arrays).set_axis(values)


@styled()
def effect(fit: Fit, predictor: str, prob: float, at: dict[str, Any]) -> Figure:
    table = effect_table(fit, predictor, prob, at)
    mean, new = f"{prob:.0%} interval of the mean", "of a new observation"
    # A single yes or no has no interval worth drawing: it runs from 0 to 1.
    spread = not fit.model.declaration.problem.yes_or_no
    if _is_discrete(fit.model.declaration.design, predictor):
        if len(table) > _MOST_LEVELS:
            raise BayeslmError(f"'{predictor}' has too many levels to plot; use predict().")
        figure, ax = axes(1.4 + 0.28 * len(table))
        place = -np.arange(len(table))
        ax.hlines(place, table["mean_lower"], table["mean_upper"], BLUE, linewidth=4, label=mean)
        if spread:
            ax.hlines(place, table["lower"], table["upper"], BLUE, alpha=0.3, label=new)
        ax.scatter(table["mean"], place, color=INK, s=20, zorder=3)
        ax.set_yticks(place, [label(str(as_level(v))) for v in table.index])
        ax.set(
            ylim=(0.4 - len(table), 0.6),
            ylabel=label(predictor, 14),
            xlabel=label(fit.predictor.unit),
        )
    else:
        figure, ax = axes(3.0)
        band: dict[str, Any] = {"color": BLUE, "linewidth": 0}
        ax.fill_between(
            table.index, table["mean_lower"], table["mean_upper"], alpha=0.4, label=mean, **band
        )
        if spread:
            ax.fill_between(
                table.index, table["lower"], table["upper"], alpha=0.12, label=new, **band
            )
        ax.plot(table.index, table["mean"], color=INK)
        ax.set(xlabel=label(predictor), ylabel=label(fit.predictor.unit))
        if isinstance(table.index, pd.DatetimeIndex):
            figure.autofmt_xdate()
    figure.legend(loc="outside upper center", ncols=2)
    return figure
