"""Leave-one-out cross-validation: importance sampling, repaired wherever it fails."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from arviz_stats.utils import ELPDDataLOO

from bayeslm.checks.criticism import representative
from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing
from bayeslm.results.display import Verdict, count, number
from bayeslm.results.outcomes import log_jacobians, total_log_jacobian
from bayeslm.results.predictive import Predictive, mean_and_error, total_and_error, weights_of
from bayeslm.results.psis import Pointwise, largest_good_k
from bayeslm.validation import loo_repair

SMOOTH_ALL_UP_TO = 2000
"""With more rows than this, weights that are already nearly even are not smoothed."""
MISCALIBRATED = 0.01
"""The p-value below which the test of calibration cautions."""
_LOG_ROOT_TWO_PI = np.log(2 * np.pi) / 2


@dataclass(kw_only=True, repr=False)
class Loo(ELPDDataLOO):
    """ArviZ's LOO result (`elpd`, `se`, `p`, `elpd_i`, `pareto_k`), with more.

    Densities are of the response in its own units, where its transform has an inverse.

    Attributes
    ----------
    influential : list
        The labels of the rows that move the posterior most, worst first.
    integrated, refitted : list
        The rows that were estimated again by integration, and by refitting.
    unreliable : list
        The rows for which the estimate could not be repaired.
    pit : numpy.ndarray
        Each row's place in its leave-one-out predictive distribution; uniform if calibrated.
        For the rows that the predictive checks use: all of them, up to 5,000.
    """

    influential: list
    integrated: list
    refitted: list
    unreliable: list
    pit: np.ndarray
    sampled: int = 0
    """How many rows were examined, if the data were read in blocks."""

    @property
    def verdict(self) -> Verdict:
        """Whether the estimate is reliable, and how it was made."""
        details = [
            describe_elpd(self.elpd, self.se),
            f"The model behaves as if it had {number(self.p, 3)} free parameters.",
        ]
        if self.sampled:
            details.append(f"Of the single rows, only a random {self.sampled:,} were examined.")
        if self.influential:
            details.append(
                f"{count(len(self.influential), 'row')} would move the fit a long way if left "
                f"out: {listing(self.influential)}."
            )
        repairs = {"by integration": self.integrated, "by refitting": self.refitted}
        if done := [f"{count(len(rows), 'row')} {how}" for how, rows in repairs.items() if rows]:
            details.append(
                f"Estimated again, where importance sampling was imprecise: {' and '.join(done)}."
            )
        if self.unreliable:
            headline = (
                f"The leave-one-out estimate is unreliable for {count(len(self.unreliable), 'row')}"
                f" on which the fit depends heavily: {listing(self.unreliable, 5)}."
            )
            remedy = (
                f"loo(refits={len(self.unreliable) + 20}) refits the model without each of them, "
                "and kfold() needs only 10 refits. A row that alone determines a coefficient can "
                "be predicted only if that coefficient has a proper prior."
            )
            if self.sampled:
                remedy = (
                    "To repair them, fit the model to the data in memory: bayeslm.read(folder)."
                )
            return Verdict("caution", headline, (*details, remedy))
        if self.influential:
            headline = "The leave-one-out estimate is reliable, but some rows are influential."
            return Verdict("note", headline, tuple(details))
        headline = "The leave-one-out estimate is reliable, and no row dominates."
        return Verdict("pass", headline, tuple(details))

    def __str__(self) -> str:
        return str(self.verdict)


def describe_elpd(elpd: float, se: float) -> str:
    return (
        f"The expected log predictive density (elpd) is {elpd:,.1f}, with standard error "
        f"{number(se, 3)}. Higher is better, and it has meaning only beside another model's."
    )


def leave_one_out(
    declaration: Declaration,
    predictive: Predictive,
    scales: np.ndarray,
    r_eff: float,
    refits: int,
    seed: int,
) -> Loo:
    """PSIS-LOO (Vehtari, Gelman and Gabry 2017). `scales` has a row for each draw."""
    design, problem = declaration.design, declaration.problem
    rows, weights, draws = design.rows, weights_of(design.rows), len(predictive.beta)
    if draws < 100:
        raise BayeslmError(f"Leave-one-out needs at least 100 draws, and this fit has {draws}.")
    checked = representative(rows, np.random.default_rng(seed))
    found = Pointwise(problem.family, rows, checked, r_eff, seed)
    estimate = partial(found.estimate, smooth_all=len(weights) <= SMOOTH_ALL_UP_TO)
    log_mean, mean_log = predictive.by_row(rows, estimate).T
    good_k, influence = largest_good_k(draws), found.k.copy()
    integrated, refitted = np.zeros(0, int), np.zeros(0, int)
    if not design.whole:
        integrated = loo_repair.integrate(found, declaration, predictive, scales)
        refitted = loo_repair.refit_rows(found, declaration, predictive, refits, seed)

    elpd_i = found.elpd + log_jacobians(declaration)
    found.k[~np.isfinite(elpd_i)] = np.inf
    with np.errstate(invalid="ignore"):
        elpd, se = total_and_error(elpd_i, weights, problem.n)
    if design.whole:
        # The difference estimator of Magnusson et al. (2020): the sample gives only the small gap
        # between the elpd and the mean log density, whose total over every row is known.
        theta = problem.parameters(predictive.beta)
        elpd = problem.log_likelihood(theta, predictive.noise, 1.0).mean() - design.whole.log_sds
        elpd += total_log_jacobian(design) if design.encoder.response.invertible else 0.0
        elpd += problem.n * (mean_and_error(found.elpd - mean_log, weights)[0] - _LOG_ROOT_TWO_PI)

    def worst_first(k: np.ndarray) -> list:
        over = np.flatnonzero(k > good_k)
        return rows.index[over[np.argsort(-k[over])]].tolist()

    unreliable, coords = worst_first(found.k), {"row": rows.index.to_numpy()}
    return Loo(
        elpd=float(elpd),
        se=se,
        p=problem.n * mean_and_error(log_mean - found.elpd, weights)[0],
        n_samples=draws,
        n_data_points=design.counts[0],
        scale="log",
        warning=bool(unreliable),
        good_k=good_k,
        elpd_i=xr.DataArray(elpd_i, coords),
        pareto_k=xr.DataArray(found.k, coords),
        influential=worst_first(influence),
        integrated=rows.index[np.setdiff1d(integrated, refitted)].tolist(),
        refitted=rows.index[refitted].tolist(),
        unreliable=unreliable,
        pit=found.pits(checked),
        sampled=len(weights) if design.whole else 0,
    )


def judge_calibration(pit: np.ndarray, remedy: str) -> Verdict:
    """Whether leave-one-out predictions are as uncertain as they should be."""
    with np.errstate(all="ignore"):
        p = float(array_stats.uniformity_test(np.clip(pit, 1e-12, 1 - 1e-12))[0])
    inside = [np.mean(np.abs(pit - 0.5) <= share / 2) for share in (0.5, 0.9)]
    details = (
        f"With each row left out in turn, 50% intervals hold {inside[0]:.0%} of the rows and 90% "
        f"intervals {inside[1]:.0%}.",
        f"ArviZ's test of calibration gives p = {number(p, 2)}; below {MISCALIBRATED} is a "
        "departure.",
    )
    if p < MISCALIBRATED:
        headline = "The prediction intervals are not well calibrated."
        return Verdict("caution", headline, (*details, remedy))
    return Verdict("pass", "The prediction intervals are calibrated.", details)
