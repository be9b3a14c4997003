"""Summaries of posterior draws, with one row for each parameter or derived quantity."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, warn
from bayeslm.results.display import Table
from bayeslm.spec.draws import Draws


def tails(prob: float) -> tuple[float, float]:
    """The quantiles that bound an equal-tailed interval."""
    if not (isinstance(prob, Real) and 0 < prob < 1):
        raise BayeslmError(f"prob must lie between 0 and 1, such as 0.95, not {prob!r}.")
    return (1 - prob) / 2, (1 + prob) / 2


def summarise(draws: np.ndarray, names: list[str], prob: float) -> Table:
    """The mean, sd, median and interval of parameters × chains × draws."""
    low, high = tails(prob)
    pooled = np.sort(draws.reshape(len(draws), -1), axis=1)
    lower, median, upper = np.quantile(pooled, [low, 0.5, high], axis=1)
    columns = {"mean": pooled.mean(axis=1), "sd": pooled.std(axis=1, ddof=1)}
    return Table(columns | {"lower": lower, "median": median, "upper": upper}, index=names)


def exponentiated(summary: Table, draws: Draws, ratio: str | None, prob: float) -> Table:
    """Return a fit's summary with its first rows, the coefficients, as exp(coefficient).

    The mean, the sd and the Monte Carlo error are those of the exponentiated draws. R-hat and the
    effective sample sizes rest on ranks, which exp() does not change. `ratio` is what
    exp(coefficient) is a ratio of in this model.
    """
    if ratio is None:
        warn(
            "In this model exp(coefficient) is not a ratio of odds, rates or means. For a ratio, "
            "use contrasts(predictor, scale='ratio')."
        )
    table, rows = summary.copy(), slice(draws.beta.shape[2])
    with np.errstate(over="ignore", invalid="ignore"):
        ratios = np.exp(np.moveaxis(draws.beta, 2, 0))
        found = summarise(ratios, list(summary.index[rows]), prob)
        found["map"] = np.exp(summary["map"].iloc[rows])
        found["mcse"] = (summary["mcse"] / summary["sd"]).iloc[rows] * found["sd"]
    table.iloc[rows, table.columns.get_indexer(found.columns)] = found.to_numpy()
    return table


@dataclass(frozen=True)
class Estimates:
    """Posterior draws of some quantities, as quantities × draws, with a label for each."""

    draws: np.ndarray
    index: pd.Index
    ratio: bool = False
    """Whether "no effect" is 1 rather than 0."""

    def summary(self, prob: float = 0.95, rope: Sequence[float] | None = None) -> Table:
        """Summarise each quantity. `rope` is a region of practical equivalence."""
        with np.errstate(over="ignore", invalid="ignore"):
            table = summarise(self.draws, [""] * len(self.draws), prob).set_axis(self.index)
        table["p_positive"] = np.mean(self.draws > float(self.ratio), axis=1)
        if rope is not None:
            low, high = _rope_ends(rope)
            table["in_rope"] = np.mean((low <= self.draws) & (self.draws <= high), axis=1)
        return table

    def frame(self) -> Table:
        """Return a row for each draw, chain after chain, and a column for each quantity."""
        return Table(self.draws.T, pd.RangeIndex(self.draws.shape[1], name="draw"), self.index)


def _rope_ends(rope: Sequence[float]) -> tuple[float, float]:
    ends = list(rope) if pd.api.types.is_list_like(rope) else []
    if not (len(ends) == 2 and all(isinstance(end, Real) for end in ends) and ends[0] < ends[1]):
        raise BayeslmError(f"rope must be a lower and an upper end, such as (-2, 2), not {rope!r}.")
    return ends[0], ends[1]
