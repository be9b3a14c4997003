"""Leave-one-out cross-validation by Pareto-smoothed importance sampling, a block at a time."""

import threading
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO

from bayeslm.data.design import Rows
from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing
from bayeslm.families.base import Family, Given
from bayeslm.inference.integrated_loo import conditional_predictions
from bayeslm.results.display import Verdict, count, number
from bayeslm.results.predictive import (
    Part,
    Predictive,
    log_mean_exp,
    mean_and_error,
    total_and_error,
    weights_of,
)

SMOOTH_ALL_UP_TO = 2000
"""With more rows than this, only weights that reach `FLAT_WEIGHT` times their mean are smoothed."""
FLAT_WEIGHT = 3.0
INTEGRATED_DRAWS = 1000
_ARVIZ = threading.Lock()  # Its loop holds the GIL, so threads in it only slow each other.
_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


@dataclass(kw_only=True, repr=False)
class Loo(ELPDDataLOO):
    """ArviZ's LOO result (`elpd`, `se`, `p`, `elpd_i`, `pareto_k`), with more.

    Densities are of the response in its own units, where its transform has an inverse.

    Attributes
    ----------
    influential : list
        The labels of the rows that move the posterior most, worst first.
    unreliable : list
        Those for which the estimate could not be repaired.
    pit : numpy.ndarray
        Each row's place in its leave-one-out predictive distribution; uniform if calibrated.
        For the rows that the predictive checks use: all of them, up to 5,000.
    """

    influential: list
    unreliable: list
    pit: np.ndarray
    verdict: Verdict

    def __str__(self) -> str:
        return str(self.verdict)


class _Pointwise:
    """Each row's elpd and Pareto k, and the PIT of the rows at the positions `checked`."""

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
        y, share = self.y[part, None], self.share[part, None]
        likelihood = self.family.log_likelihood(y, given)
        top = likelihood.max(axis=1)
        density = np.exp(likelihood - top[:, None])
        weights = 1 / density if np.all(share == 1) else density**-share
        total, peak = weights.sum(axis=1), weights.max(axis=1)
        elpd = top + np.log(np.einsum("ij,ij->i", weights, density) / total)
        k, draws = np.full(len(y), np.nan), weights.shape[1]
        rough = (smooth_all | ~(peak * draws < FLAT_WEIGHT * total)) & (peak > 1 + 1e-12)
        if rough.any():
            with _ARVIZ:
                smoothed, fitted = array_stats.psislw(likelihood[rough] * share[rough], self.r_eff)
            elpd[rough] = log_mean_exp(smoothed + likelihood[rough]) + np.log(draws)
            k[rough], weights[rough], total[rough] = (
                np.nan_to_num(fitted, nan=np.inf),
                np.exp(smoothed),
                1,
            )
        pit, rows = np.full(len(y), np.nan), self.checked[part]
        below = self.family.quantile_of(y[rows], given.of_rows(rows), self.uniform[part][rows])
        pit[rows] = np.einsum("ij,ij->i", weights[rows], below) / total[rows]
        self.elpd[part], self.k[part], self.pit[part] = elpd, k, pit
        return np.column_stack([top + np.log(density.mean(axis=1)), likelihood.mean(axis=1)])


def leave_one_out(
    declaration: Declaration,
    predictive: Predictive,
    scales: np.ndarray,
    r_eff: float,
    checked: np.ndarray,
    seed: int,
) -> Loo:
    """PSIS-LOO (Vehtari, Gelman and Gabry 2017). `scales` has a row for each draw."""
    rows, problem = declaration.design.rows, declaration.problem
    weights, draws = weights_of(rows), len(predictive.beta)
    if draws < 100:
        raise BayeslmError(f"Leave-one-out needs at least 100 draws, and this fit has {draws}.")
    found = _Pointwise(problem.family, rows, checked, r_eff, seed)
    estimate = partial(found.estimate, smooth_all=len(weights) <= SMOOTH_ALL_UP_TO)
    fitted, whole = predictive.by_row(rows, estimate).T, declaration.design.whole
    good_k = min(1 - 1 / np.log10(draws), 0.7)
    influence = found.k.copy()

    # Well below the limit the estimate is already noisy, and the repair is cheap.
    which = np.flatnonzero((influence > good_k - 0.2) & (weights >= 1))
    if (
        len(which)
        and problem.family.least_squares
        and not problem.groups
        and problem.known_sd is None
        and not whole
    ):
        keep = predictive.thinning(INTEGRATED_DRAWS)
        kept = predictive.beta[keep], predictive.noise[keep], scales[keep]
        means, sds = conditional_predictions(problem, which, *kept, found.rng)
        exists = np.isfinite(sds).all(axis=1)
        found.estimate(which[exists], Given(means[exists], sds[exists]), True)

    def labels(k: np.ndarray) -> list:
        over = np.flatnonzero(k > good_k)
        return rows.index[over[np.argsort(-k[over])]].tolist()

    effective = problem.n * mean_and_error(fitted[0] - found.elpd, weights)[0]
    response = declaration.design.encoder.response
    converted = response.invertible and not problem.family.discrete
    elpd_i = found.elpd + (response.log_jacobian(found.y) if converted else 0.0)
    elpd, se = total_and_error(elpd_i, weights, problem.n)
    if whole:
        # The difference estimator of Magnusson et al. (2020): the sample gives only the small gap
        # between the elpd and the mean log density, whose total over every row is known.
        theta = problem.parameters(predictive.beta)
        elpd = problem.log_likelihood(theta, predictive.noise, 1.0).mean()
        elpd += (whole.log_jacobian if converted else 0.0) - whole.log_sds
        elpd += problem.n * (mean_and_error(found.elpd - fitted[1], weights)[0] - _LOG_ROOT_TWO_PI)
    influential, unreliable = labels(influence), labels(found.k)
    coords = {"row": rows.index.to_numpy()}
    return Loo(
        elpd=float(elpd),
        se=se,
        p=effective,
        n_samples=draws,
        n_data_points=declaration.design.counts[0],
        scale="log",
        warning=bool(unreliable),
        good_k=good_k,
        elpd_i=xr.DataArray(elpd_i, coords),
        pareto_k=xr.DataArray(found.k, coords),
        influential=influential,
        unreliable=unreliable,
        pit=np.clip(found.pit[checked], 0, 1),
        verdict=_verdict(elpd, se, effective, influential, unreliable, len(weights) * bool(whole)),
    )


def _verdict(
    elpd: float, se: float, p: float, influential: list, unreliable: list, sampled: int
) -> Verdict:
    details = [
        f"The expected log predictive density (elpd) is {elpd:,.1f}, with standard error "
        f"{number(se, 3)}. Higher is better, and it has meaning only beside another model's.",
        f"The model behaves as if it had {number(p, 3)} free parameters.",
    ]
    if sampled:
        details.append(f"Of the single rows, only a random {sampled:,} were examined.")
    if influential:
        details.append(
            f"{count(len(influential), 'row')} would move the fit a long way if left out: "
            f"{listing(influential)}."
        )
    if unreliable:
        headline = (
            f"The leave-one-out estimate is unreliable for {count(len(unreliable), 'row')} on "
            f"which the fit depends heavily: {listing(unreliable, 5)}."
        )
        return Verdict("caution", headline, tuple(details))
    if influential:
        headline = "The leave-one-out estimate is reliable, but some rows are influential."
        return Verdict("note", headline, tuple(details))
    return Verdict(
        "pass", "The leave-one-out estimate is reliable, and no row dominates.", tuple(details)
    )


def judge_calibration(pit: np.ndarray) -> Verdict:
    """Whether leave-one-out predictions are as uncertain as they should be."""
    with np.errstate(all="ignore"):
        p = float(array_stats.uniformity_test(np.clip(pit, 1e-12, 1 - 1e-12))[0])
    inside = [np.mean(np.abs(pit - 0.5) <= share / 2) for share in (0.5, 0.9)]
    details = (
        f"With each row left out in turn, 50% intervals hold {inside[0]:.0%} of the rows and 90% "
        f"intervals {inside[1]:.0%}.",
        f"ArviZ's test of calibration gives p = {number(p, 2)}; below 0.01 is a departure.",
    )
    if p < 0.01:
        return Verdict("caution", "The prediction intervals are not well calibrated.", details)
    return Verdict("pass", "The prediction intervals are calibrated.", details)
