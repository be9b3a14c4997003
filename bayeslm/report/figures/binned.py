"""Binned residuals (Gelman and Hill 2007), with the range that simulations give each bin."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeslm.checks.residual_statistics import MOST_LEVELS, plain_residuals
from bayeslm.errors import BayeslmError, unknown
from bayeslm.report.figures.style import BLUE, GREY, INK, WIDTH, label, styled

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_MOST_BINS = 20
_MOST_PREDICTORS = 12


@styled()
def binned_residuals(fit: Fit, predictors: str | Sequence[str] | None) -> Figure:
    """A row of panels for each variable: the bins' mean residual, and their mean absolute one."""
    declaration, replicates = fit.model.declaration, fit.replicates
    frame, variables = declaration.design.frame, declaration.design.encoder.variables
    columns = []
    if predictors is None:
        predictors = fit.check_residuals().predictors[:2]
        if len(variables) != 1 or not predictors:  # Otherwise it would repeat that predictor.
            columns.append(pd.Series(replicates.expected, name="Fitted value"))
    for name in [predictors] if isinstance(predictors, str) else predictors:
        if name not in variables:
            raise unknown("predictor", name, variables)
        columns.append(frame[name].iloc[replicates.positions])
    if not 0 < len(columns) <= _MOST_PREDICTORS:
        raise BayeslmError(f"Name between 1 and {_MOST_PREDICTORS} predictors to plot.")

    real, simulated = plain_residuals(fit.outline.family, replicates)
    panels = {"Mean residual": (real, simulated)}
    if not declaration.problem.yes_or_no:
        panels["Mean size"] = np.abs(real), np.abs(simulated)
    size = (WIDTH, 0.5 + 1.8 * len(columns))
    figure, grid = pyplot.subplots(len(columns), len(panels), figsize=size, squeeze=False)
    for row, column in zip(grid, columns, strict=True):
        for ax, (title, values) in zip(row, panels.items(), strict=True):
            _panel(ax, column, *values)
            ax.set(xlabel=label(str(column.name)), ylabel=title)
        row[0].axhline(0, color=INK, linewidth=0.7)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _panel(ax: Axes, column: pd.Series, real: np.ndarray, simulated: np.ndarray) -> None:
    if column.dtype.kind in "iufmM":
        column = column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column
        bins = int(np.clip(np.sqrt(len(column)), 2, _MOST_BINS))
        # Tied values share a rank, and so a bin.
        rank = column.rank(method="dense" if column.nunique() <= bins else "average", pct=True)
        codes = pd.factorize(np.ceil(rank * bins), sort=True)[0]
        places = column.groupby(codes).mean().to_numpy()
        if column.dtype.kind == "M":
            ax.tick_params(axis="x", labelrotation=45)
    else:
        codes, levels = pd.factorize(column, sort=True)
        places = np.arange(len(levels))
        names = [label(str(level), 12) for level in levels]
        if len(levels) <= MOST_LEVELS:
            ax.set_xticks(places, names, rotation=90 if len("".join(names)) > 20 else 0)
        ax.set_xlim(-0.5, len(levels) - 0.5)
    simulated_means = pd.DataFrame(simulated).groupby(codes).mean()
    low, high = np.quantile(simulated_means, [0.025, 0.975], axis=1)
    ax.vlines(places, low, high, color=GREY, linewidth=4, alpha=0.6, label="95% of simulations")
    means = pd.Series(real.mean(axis=1)).groupby(codes).mean()
    ax.scatter(places, means, s=14, color=BLUE, zorder=3, label="data")
