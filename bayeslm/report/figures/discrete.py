"""Figures for counts and for classes."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from bayeslm.errors import BayeslmError
from bayeslm.report.figures.style import BLUE, GREY, INK, ORANGE, axes, label, styled

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_BARS = 30


@styled()
def calibration(fit: Fit) -> Figure:
    """The share of events in groups of rows with a similar predicted probability."""
    if not fit.outline.family.binary:
        raise BayeslmError("A calibration plot is for the bernoulli and binomial families.")
    found = fit.replicates
    trials = np.broadcast_to(found.given.trials, (len(found.y), 1))[:, 0]
    chance = found.expected / np.maximum(trials, 1)
    edges = np.unique(np.quantile(chance, np.linspace(0, 1, 2 + min(len(chance) // 15, 9))[1:-1]))
    members = np.equal.outer(np.unique(group := np.searchsorted(edges, chance)), group)
    members = members / np.maximum(members @ trials, 1)[:, None]
    predicted = members @ found.expected
    figure, ax = axes(3.4)
    low, high = np.quantile(members @ found.simulated, [0.025, 0.975], axis=1)
    ax.vlines(predicted, low, high, color=GREY, linewidth=5, alpha=0.6, label="95% of simulations")
    ax.scatter(predicted, members @ found.y, color=BLUE, zorder=3, label="data")
    ax.axline((predicted[0], predicted[0]), slope=1, color=INK, linewidth=0.7)
    ax.set(xlabel="Predicted probability", ylabel="Share of events")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


@styled()
def rootogram(fit: Fit) -> Figure:
    """How often each count occurs, on a square-root scale (Kleiber and Zeileis 2016)."""
    if not fit.outline.family.discrete:
        raise BayeslmError("A rootogram is for families of counts.")
    found = fit.replicates
    low, high = found.y.min(), np.quantile(found.y, 0.99, method="higher")
    width = np.ceil((high - low + 1) / _BARS)
    edges = np.arange(low, high + width + 1, width)
    if low < 3 * width:  # Zero has a bar of its own, or an excess of zeros would be hidden.
        edges = np.r_[0, np.arange(1, high + width + 1, width)]

    def frequencies(values: np.ndarray) -> np.ndarray:
        return np.histogram(values, edges - 0.5)[0]

    simulated = np.array([frequencies(column) for column in found.simulated.T])
    figure, ax = axes(3.0)
    centres = edges[1:] - (width + 1) / 2  # Every bar is drawn equally wide.
    ax.bar(centres, frequencies(found.y), 0.85 * width, color=BLUE, alpha=0.55, label="data")
    ax.vlines(centres, *np.quantile(simulated, [0.025, 0.975], axis=0), color=ORANGE)
    ax.scatter(
        centres,
        simulated.mean(axis=0),
        s=14,
        color=ORANGE,
        zorder=3,
        label="expected, with 95% range",
    )
    ax.set_yscale("function", functions=(lambda v: np.sqrt(np.maximum(v, 0)), np.square))
    ax.set(xlabel=label(fit.outline.encoder.response.name), ylabel="Rows", ylim=(0, None))
    ax.locator_params(axis="x", integer=True)
    if width > 1:
        ax.set_ylabel(f"Rows, in bars of {width:g} counts")
    if width > 1 and edges[0] == 0:
        ticks = [tick for tick in ax.get_xticks() if 0 < tick <= edges[-1]]
        ax.set_xticks([centres[0], *ticks], ["0 alone", *(f"{tick:g}" for tick in ticks)])
    figure.legend(loc="outside upper center", ncols=2)
    return figure
