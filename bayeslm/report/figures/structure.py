"""Figures of sparsity and of groups."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from bayeslm.errors import unknown
from bayeslm.report.figures.style import BLUE, GREY, INK, ORANGE, axes, label, styled
from bayeslm.results.groups import unpooled_effects
from bayeslm.results.labels import reader_names

if TYPE_CHECKING:
    from bayeslm.fit import Fit
    from bayeslm.results.selection import Selection

_LABELLED = 30


@styled()
def selection(found: Selection) -> Figure:
    table, (figure, ax) = found.table, axes(3.6)
    ax.errorbar(table.index, table["excess"], table["se"], color=BLUE, marker="o", markersize=3)
    ax.axhline(0, color=INK, linewidth=0.7, label="the full model")
    ax.axvline(len(found.selected), color=ORANGE, linewidth=1, label="selected")
    ax.set_xticks(
        table.index, ["none", *(label(t, 14) for t in table["term"][1:])], rotation=90, fontsize=8
    )
    ax.set(xlabel="Terms, in the order that they enter", ylabel="Excess squared error")
    ax.legend()
    return figure


@styled()
def pooling(fit: Fit, term: str | None, prob: float) -> Figure:
    effects = fit.group_effects(prob)
    terms = list(effects.index.unique("term"))
    if (term := term or terms[0]) not in terms:
        raise unknown("group term", term, terms)
    alone = unpooled_effects(fit.model.declaration, fit.predictive).xs(term)
    table = effects.xs(term).assign(alone=alone.to_numpy()).sort_values("mean")
    few, place = len(table) <= _LABELLED, np.arange(len(table))
    figure, ax = axes(1.4 + 0.2 * len(table) if few else 4.2)
    dots = {"s": 20 if few else 4, "rasterized": not few}
    ax.hlines(
        place,
        table["lower"],
        table["upper"],
        BLUE if few else GREY,
        linewidth=1.2 if few else 0.4,
        rasterized=not few,
    )
    ax.scatter(
        table["mean"],
        place,
        color=BLUE,
        zorder=3,
        label=f"pooled, with {prob:.0%} interval",
        **dots,
    )
    ax.scatter(
        table["alone"],
        place,
        color=ORANGE,
        marker="x",
        linewidths=0.9,
        label="the group alone",
        **dots,
    )
    ax.axvline(0, color=INK, linewidth=0.7)
    words = reader_names(fit.outline.encoder)
    ax.set_yticks(
        place[: len(table) * few], [label(name) for name in table.index[: len(table) * few]]
    )
    ax.set(
        xlabel=f"Departure from the average: {label(words.get(term, term), 36)}",
        ylabel="" if few else "Groups, in order",
    )
    figure.legend(loc="outside upper center", ncols=2)
    return figure
