"""ArviZ's trace and rank plots."""

import math
from typing import TYPE_CHECKING, Any

import arviz_plots
import numpy as np
from arviz_base import from_dict
from matplotlib.figure import Figure

from bayeslm.errors import BayeslmError, unknown
from bayeslm.report.figures.style import arviz_layout, label, styled
from bayeslm.results.labels import reader_names

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_WORST = 4
_MOST = 40


def _panels(plot: Any, fit: Fit, names: list[str] | None, **options: Any) -> Figure:
    if names is None:
        names = list(fit.diagnose().table["ess_bulk"].sort_values(kind="stable").index[:_WORST])
    names = [names] if isinstance(names, str) else list(names)
    if not 0 < len(names) <= _MOST:
        raise BayeslmError(f"Name between 1 and {_MOST} parameters to plot.")
    for name in names:
        if name not in fit.names:
            raise unknown("parameter", name, fit.names)
    chosen = fit.samples.parameters()[[fit.names.index(name) for name in names]]
    groups = {"posterior": {f"panel{i}": values for i, values in enumerate(chosen)}}
    if "diverging" in fit.samples.stats:
        groups["sample_stats"] = {"diverging": fit.samples.stats["diverging"]}
    layout = arviz_layout(0.3 + 1.55 * math.ceil(len(names) / 2))
    figure = plot(from_dict(groups), col_wrap=2, **layout, **options).viz["figure"].item()
    titles = reader_names(fit.outline.encoder)
    for ax, name in zip(figure.axes, names, strict=False):
        ax.set_title(label(titles.get(name, name)))
        for line in ax.lines:
            line.set(rasterized=True, linewidth=min(line.get_linewidth(), 1.0))
    return figure


@styled()
def trace(fit: Fit, names: list[str] | None) -> Figure:
    visuals = {"trace": {"width": 0.4, "alpha": 0.7}}
    return _panels(arviz_plots.plot_trace, fit, names, visuals=visuals)


@styled()
def rank(fit: Fit, names: list[str] | None) -> Figure:
    if fit.sampler.chains < 2:
        raise BayeslmError("A rank plot compares chains, and this fit has only one.")
    # ArviZ's test takes the draws as independent. Unthinned, sound chains often fail it.
    sampler, least = fit.sampler, fit.diagnose().table["ess_bulk"].min()
    factor = np.fmin(np.ceil(2 * sampler.chains * sampler.draws / least), sampler.draws // 50)
    thinning = {"thin": {"factor": max(int(factor), 1)}}
    return _panels(arviz_plots.plot_rank, fit, names, thin=True, stats=thinning)


@styled()
def uniformity(ranks: Any) -> Figure:
    """ArviZ's plot of whether each column of a frame is uniform on (0, 1)."""
    panels = {f"panel{i}": values.to_numpy() for i, (_, values) in enumerate(ranks.items())}
    layout = arviz_layout(0.4 + 1.8 * math.ceil(len(panels) / 2))
    tree = from_dict({"ranks": panels}, sample_dims=["replication"])
    plots = arviz_plots.plot_ecdf_pit(
        tree, group="ranks", sample_dims="replication", col_wrap=2, **layout
    )
    figure = plots.viz["figure"].item()
    for ax, name in zip(figure.axes, ranks.columns, strict=False):
        ax.set(title=label(name), xlabel="Rank of the true value")
    return figure
