"""Figures of the coefficients.

Coefficients in different units cannot share an axis, so each is multiplied by its column's sd.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayeslm.report.figures.style import BLUE, GREY, INK, ORANGE, axes, label, styled
from bayeslm.results.labels import reader_names

if TYPE_CHECKING:
    from bayeslm.fit import Fit

MOST = 25


def standardised(fit: Fit, prob: float) -> pd.DataFrame:
    """The slopes for one sd of their columns, largest first; with no slopes, the intercept."""
    problem = fit.model.declaration.problem
    table = fit.summary(prob).iloc[: problem.size][["map", "mean", "sd", "lower", "upper"]]
    if len(problem.factor.sd):
        table = table.iloc[int(problem.has_intercept) :].mul(problem.factor.sd, axis=0)
    return table.iloc[np.argsort(-table["mean"].abs().to_numpy(), kind="stable")]


def _forest(fit: Fit, table: pd.DataFrame, colours: Any, prob: float) -> tuple[Figure, Any]:
    figure, ax = axes(1.25 + 0.24 * len(table))
    place = -np.arange(len(table))
    ax.hlines(place, table["lower"], table["upper"], colors=colours, label=f"{prob:.0%} interval")
    ax.scatter(table["mean"], place, c=colours, s=26, zorder=3, label="posterior mean")
    words = reader_names(fit.outline.encoder)
    ax.set_yticks(place, [label(words.get(name, name), 32) for name in table.index])
    ax.set_ylim(0.3 - len(table), 0.7)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=6)
    declaration = fit.model.declaration
    response = label(declaration.design.encoder.response.name, 18)
    family = declaration.problem.family
    if not family.has_link("identity"):
        response = "log odds" if family.has_link("logit") else f"{family.link.name}({response})"
    if declaration.design.encoder.names:
        ax.axvline(0, color=INK, linewidth=0.7, zorder=1)
        response = f"Change in {response} per sd of the column"
    ax.set_xlabel(response)
    return figure, ax


@styled()
def effects(fit: Fit, prob: float) -> Figure:
    table = standardised(fit, prob).iloc[:MOST]
    clear = (table["lower"] > 0) | (table["upper"] < 0)
    return _forest(fit, table, np.where(clear, BLUE, GREY), prob)[0]


@styled()
def mode_and_mean(fit: Fit, prob: float) -> Figure:
    table = standardised(fit, prob)
    if len(table) > 2 * MOST:
        return _scatter(table, prob)
    figure, ax = _forest(fit, table, BLUE, prob)
    place, zero = -np.arange(len(table)), table.index.isin(fit.model.find_map().zeros)
    style: dict[str, Any] = {"marker": "D", "s": 26, "zorder": 4, "edgecolors": ORANGE}
    ax.scatter(table["map"][~zero], place[~zero], facecolors="none", label="MAP", **style)
    if zero.any():
        ax.scatter(table["map"][zero], place[zero], color=ORANGE, label="MAP on the kink", **style)
    figure.legend(loc="outside upper center", ncols=2 if zero.any() else 3)
    return figure


def _scatter(table: pd.DataFrame, prob: float) -> Figure:
    """Too many coefficients for a row each: the posterior against the mode."""
    figure, ax = axes(4.2)
    interval = f"{prob:.0%} interval"
    bars = ax.vlines(table["map"], table["lower"], table["upper"], colors=GREY, label=interval)
    dots = ax.scatter(
        table["map"], table["mean"], color=BLUE, s=12, zorder=3, label="posterior mean"
    )
    bars.set(linewidth=0.6, rasterized=True)
    dots.set_rasterized(True)
    ax.axline((0, 0), slope=1, color=ORANGE, linewidth=1, label="mean = MAP")
    ax.set(xlabel="MAP, per sd of the column", ylabel="Posterior, per sd of the column")
    figure.legend(loc="outside upper center", ncols=3)
    return figure
