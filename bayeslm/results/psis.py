"""Each row's leave-one-out density by Pareto-smoothed importance sampling."""

import threading

import numpy as np
from arviz_stats.base import array_stats

from bayeslm.families.base import Family, Given
from bayeslm.formula.design import Rows
from bayeslm.results.predictive import Part, log_mean_exp, weights_of

FLAT_WEIGHT = 3.0
"""Weights that stay below this many times their mean need no smoothing."""
_ARVIZ = threading.Lock()  # Its loop holds the GIL, so threads in it only slow each other.


def largest_good_k(draws: int) -> float:
    """Return the Pareto k up to which this many draws are enough (Vehtari et al. 2024)."""
    return float(min(1 - 1 / np.log10(draws), 0.7))


class Pointwise:
    """Each row's `elpd` and Pareto `k`, and the `pit` of the rows at the positions `checked`.

    The estimates are filled in a few rows at a time, and a better one may replace an earlier one.
    """

    def __init__(self, family: Family, rows: Rows, checked: np.ndarray, r_eff: float, seed: int):
        self.rng = np.random.default_rng(seed)
        assert rows.y is not None
        self.family, self.y, self.r_eff, weights = family, rows.y, r_eff, weights_of(rows)
        self.share = np.minimum(weights, 1.0)  # One observation is left out, not all of a weight.
        self.checked = np.isin(np.arange(len(weights)), checked)
        self.uniform = np.zeros((len(weights), 1))
        self.uniform[self.checked] = self.rng.random((self.checked.sum(), 1))
        self.elpd, self.k, self.pit = np.full((3, len(weights)), np.nan)

    @np.errstate(all="ignore")
    def estimate(self, part: Part, given: Given, smooth_all: bool) -> np.ndarray:
        """Fill in some rows, and return their log mean density and mean log density in the fit."""
        y, checked = self.y[part, None], self.checked[part]
        likelihood = self.family.log_likelihood(y, given)
        uniform = self.uniform[part][checked]
        below = self.family.quantile_of(y[checked], given.of_rows(checked), uniform)
        fitted = self.record(part, likelihood, below, smooth_all)
        return np.column_stack([fitted, likelihood.mean(axis=1)])

    @np.errstate(all="ignore")
    def record(
        self, part: Part, likelihood: np.ndarray, below: np.ndarray, smooth_all: bool
    ) -> np.ndarray:
        """Weight each draw by 1/likelihood, and return the rows' log mean density in the fit.

        `likelihood` is in logs, as rows × draws. `below` has the quantiles of the checked rows.
        """
        share, top = self.share[part, None], likelihood.max(axis=1)
        density = np.exp(likelihood - top[:, None])
        weights = 1 / density if np.all(share == 1) else density**-share
        total, peak = weights.sum(axis=1), weights.max(axis=1)
        elpd = top + np.log(np.einsum("ij,ij->i", weights, density) / total)
        k, draws = np.full(len(top), np.nan), weights.shape[1]
        flat = peak * draws < FLAT_WEIGHT * total
        for row in np.flatnonzero((smooth_all | ~flat) & (peak > 1 + 1e-12)):
            smoothed, k[row] = smoothed_weights(likelihood[row] * share[row], self.r_eff)
            elpd[row] = log_mean_exp((smoothed + likelihood[row])[None])[0] + np.log(draws)
            weights[row], total[row] = np.exp(smoothed), 1
        k[flat & np.isinf(k)] = np.nan  # Even weights need no tail, so its failure is no fault.
        pit, checked = np.full(len(top), np.nan), self.checked[part]
        pit[checked] = np.einsum("ij,ij->i", weights[checked], below) / total[checked]
        self.elpd[part], self.k[part], self.pit[part] = elpd, k, pit
        return top + np.log(density.mean(axis=1))

    def pits(self, positions: np.ndarray) -> np.ndarray:
        """Return the PIT of the checked rows, which may repeat.

        A discrete response's PIT is drawn at random within its jump, so each repeat draws its own.
        """
        pit = self.pit[positions]
        if self.family.discrete:
            again = np.r_[False, positions[1:] == positions[:-1]]
            rows = positions[again]
            pit[again] += (self.uniform[rows, 0] - self.rng.random(len(rows))) * np.exp(
                self.elpd[rows]
            )
        return np.clip(pit, 0, 1)


def smoothed_weights(likelihood: np.ndarray, r_eff: float) -> tuple[np.ndarray, float]:
    """Return normalised log weights of 1/likelihood, and k, which is infinite if no tail fits."""
    try:
        with _ARVIZ:
            smoothed, k = array_stats.psislw(likelihood, r_eff)
    except (
        ValueError
    ):  # The largest weights are all equal, as rounding or a stuck chain makes them.
        return -likelihood - np.logaddexp.reduce(-likelihood), np.inf
    return smoothed, np.inf if np.isnan(k) else float(k)
