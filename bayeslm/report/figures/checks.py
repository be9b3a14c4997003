"""Figures that set the data beside what the model expects."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import ndtri

from bayeslm.report.figures.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    arviz_layout,
    axes,
    label,
    log_axis,
    styled,
)

if TYPE_CHECKING:
    from bayeslm.checks.prior_checks import PriorCheck
    from bayeslm.fit import Fit

_CURVES = 40


@styled()
def simulated_densities(y: np.ndarray, simulated: np.ndarray, name: str) -> Figure:
    """ArviZ's density of `y` over those of the columns of `simulated`."""
    from arviz_base import from_dict
    from arviz_plots import plot_ppc_dist

    shown = simulated[:, :: max(1, simulated.shape[1] // _CURVES)].T[None]
    # Far outliers would leave the bulk too narrow to see.
    low, high = np.quantile(y, [0.005, 0.995])
    y, shown = (np.clip(values, 2 * low - high, 2 * high - low) for values in (y, shown))
    tree = from_dict({"posterior_predictive": {"y": shown}, "observed_data": {"y": y}})
    visuals: Any = {
        "title": False,
        "observed_dist": {"color": INK},
        "predictive_dist": {"width": 0.7},
    }
    plots = plot_ppc_dist(
        tree, kind="kde", num_samples=shown.shape[1], visuals=visuals, **arviz_layout(2.8)
    )
    figure = plots.viz["figure"].item()
    ax = figure.axes[0]
    for line in ax.lines[:-1]:
        line.set_rasterized(True)
    ax.set_xlabel(label(name))
    ax.legend([Line2D([], [], color=INK), Line2D([], [], color=BLUE)], ["data", "simulated"])
    return figure


def posterior_predictive(fit: Fit) -> Figure:
    if fit.outline.family.discrete:
        return fit.plot_calibration() if fit.outline.family.binary else fit.plot_rootogram()
    name = fit.model.declaration.design.encoder.response.name
    return simulated_densities(fit.replicates.y, fit.replicates.simulated, name)


@styled()
def residuals(fit: Fit) -> Figure:
    replicates = fit.replicates
    figure, (left, right) = axes(2.8, 2)
    n = len(replicates.y)
    dots = {"s": 12 if n < 500 else 4, "color": BLUE, "linewidths": 0, "rasterized": n > 200}
    # Averaging would undo the jitter that makes a count's residual Normal, so those show one draw.
    shown = replicates.residuals[:, : 1 if fit.outline.family.discrete else None]
    left.scatter(replicates.expected, shown.mean(axis=1), alpha=0.6, **dots)
    left.axhline(0, color=INK, linewidth=0.7)
    left.set(xlabel="Fitted value", ylabel="Standardised residual")
    left.locator_params(axis="x", nbins=4)

    normal = ndtri((np.arange(n) + 0.5) / n)
    band = np.quantile(np.sort(replicates.simulated_residuals, axis=0), [0.025, 0.975], axis=1)
    right.fill_between(normal, *band, color=GREY, alpha=0.4, linewidth=0, rasterized=n > 200)
    right.scatter(normal, np.sort(replicates.residuals, axis=0).mean(axis=1), **dots)
    right.set(xlabel="Normal quantile", ylabel="Sorted residual")
    return figure


@styled()
def prior_predictive(check: PriorCheck) -> Figure:
    """A prior can span many orders of size, which densities on one axis cannot show."""
    figure, ax = axes(2.8)
    means, sds = check.simulated.mean(axis=0), check.simulated.std(axis=0)
    ax.scatter(
        sds, means, s=8, color=BLUE, alpha=0.5, linewidths=0, label="simulated", rasterized=True
    )
    ax.scatter(check.y.std(), check.y.mean(), s=60, color=ORANGE, marker="D", label="data")
    ax.set(xlabel="Standard deviation of the response", ylabel="Mean of the response")
    if means.min() > 0 and means.max() > 100 * means.min():
        log_axis(ax, "y")
    log_axis(ax, "x")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@styled()
def loo_pit(fit: Fit) -> Figure:
    from arviz_base import from_dict
    from arviz_plots import plot_ecdf_pit

    tree = from_dict({"pit": {"y": fit.loo().pit}}, sample_dims=["row"])
    visuals: Any = {"title": False}
    plots = plot_ecdf_pit(
        tree, group="pit", sample_dims="row", visuals=visuals, **arviz_layout(2.5)
    )
    figure = plots.viz["figure"].item()
    figure.axes[0].set(xlabel="Predictive quantile", ylabel="Excess share of rows")
    for artist in (*figure.axes[0].lines, *figure.axes[0].collections):
        artist.set_rasterized(True)
    return figure
