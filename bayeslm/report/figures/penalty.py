"""Figures along the penalty."""

from typing import TYPE_CHECKING, Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from bayeslm.report.figures.style import BLUE, GREY, INK, ORANGE, axes, label, log_axis, styled

if TYPE_CHECKING:
    from bayeslm.selection.choice import PenaltyChoice
    from bayeslm.selection.path import Path

_NAMED = 10
_MOST = 200


@styled()
def path(found: Path) -> Figure:
    sds, penalties = found.sds, found.penalties
    order = (found.coef[sds.index].abs().max() * sds).sort_values(ascending=False).index[:_MOST]
    figure, panels = axes(4.0, 1 + (found.mean is not None))
    panels = np.atleast_1d(panels)
    tables: Any = found.coef, found.mean
    for ax, table, title in zip(panels, tables, ("MAP", "Posterior"), strict=False):
        for rank, name in enumerate(order):
            style: dict[str, Any] = {"color": GREY, "linewidth": 0.5, "zorder": 1}
            if rank < _NAMED:
                style = {"color": mpl.colormaps["tab10"](rank), "linewidth": 1.4}
            ax.plot(penalties, table[name] * sds[name], **style)
            if title == "Posterior" and rank < _NAMED:
                ends = (frame[name] * sds[name] for frame in (found.lower, found.upper))  # type: ignore[index]
                ax.fill_between(penalties, *ends, color=style["color"], alpha=0.12, linewidth=0)
        ax.axhline(0, color=INK, linewidth=0.6)
        ax.set(xlabel="Penalty λ", title=title)
        log_axis(ax, "x")
    panels[-1].sharey(panels[0])
    panels[0].set_ylim(
        np.min([ax.dataLim.ymin for ax in panels]) * 1.05,
        np.max([ax.dataLim.ymax for ax in panels]) * 1.05,
    )
    panels[0].set_ylabel("Effect per sd of the column")
    names = [label(name, 12) for name in order[:_NAMED]]
    figure.legend(
        panels[0].lines[: len(names)], names, loc="outside lower center", ncols=5, fontsize=8
    )
    return figure


@styled()
def curve(choice: PenaltyChoice) -> Figure:
    table, (figure, ax) = choice.curve, axes(3.0)
    values = table.iloc[:, 0]
    ax.plot(table.index, values, color=BLUE)
    ax.axvline(choice.chosen, color=ORANGE, label="chosen")
    if "se" in table:
        ax.fill_between(
            table.index, values - table["se"], values + table["se"], alpha=0.2, linewidth=0
        )
        other = {"least loss": choice.penalty_min, "one-standard-error rule": choice.penalty_1se}
        for name, value in other.items():
            if value != choice.chosen:
                ax.axvline(value, color=GREY, linestyle="--", label=name)
    ax.set_xlabel("Penalty λ" if table.index.name == "penalty" else "The prior's scale")
    ax.set_ylabel("Held-out loss" if "se" in table else "Log marginal likelihood")
    log_axis(ax, "x")
    figure.legend(loc="outside upper center", ncols=2)
    return figure
