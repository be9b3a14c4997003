"""Better leave-one-out estimates for the rows where importance sampling fails.

The cheapest remedy comes first: integrating out the row's group effect, then the coefficients,
and last refitting. Each has a limit that depends on the model's size and never on the clock.
"""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError
from bayeslm.families.base import Given
from bayeslm.results.posterior import SamplerInfo
from bayeslm.results.predictive import Predictive
from bayeslm.results.psis import Pointwise, largest_good_k
from bayeslm.spec.problem import Problem
from bayeslm.threads import one_blas_thread
from bayeslm.validation.integrated_loo import conditional_predictions
from bayeslm.validation.line_integral import Line
from bayeslm.validation.loo_lines import coefficient_lines, group_lines
from bayeslm.validation.refits import refit_row

INTEGRATED_DRAWS = 1000
_MARGIN = 0.2
"""This far below the limit on k the estimate is already noisy, so cheap repairs start there."""
MOST_REFITS = 20
_REFIT_WORK = 2_000_000
"""The limit on refits × rows × coefficients."""
_MOST_FOR_A_ROW = 8


def default_refits(problem: Problem, sampler: SamplerInfo) -> int:
    """Return how many refits `loo()` may make unasked: fewer for larger and slower fits."""
    if sampler.name == "nuts":
        return 0
    work = len(problem.y) * (problem.size + sum(group.width for group in problem.groups))
    if sampler.independent:  # A refit costs one pass over the rows, and no chain.
        return min(MOST_REFITS, 10 * _REFIT_WORK // work)
    length = max(1, sampler.chains * sampler.draws // 4000)
    return min(MOST_REFITS // length, _REFIT_WORK // (work * length))


def integrate(
    found: Pointwise, declaration: Declaration, predictive: Predictive, scales: np.ndarray
) -> np.ndarray:
    """Estimate the rows with a high k again by integration, and return which ones were."""
    problem, rows, before = declaration.problem, declaration.design.rows, found.elpd.copy()
    limit = largest_good_k(len(predictive.beta))

    def above(k: float) -> np.ndarray:
        which = np.flatnonzero((found.k > k) & (found.share == 1))
        return without_sole_support(problem, which[np.argsort(-found.k[which], kind="stable")])

    which = above(limit - _MARGIN)
    if not len(which):
        return which
    thinned = predictive.thinned(INTEGRATED_DRAWS)
    scales = scales[predictive.thinning(INTEGRATED_DRAWS)]
    if problem.family.least_squares and not problem.groups and problem.known_sd is None:
        kept = thinned.beta, thinned.noise, scales
        means, sds = conditional_predictions(problem, which, *kept, found.rng)
        exists = np.isfinite(sds).all(axis=1)
        found.estimate(which[exists], Given(means[exists], sds[exists]), False)
        return which[exists]
    with one_blas_thread():
        if problem.groups:
            _follow(found, group_lines(problem, rows, thinned, which))
            which = above(limit)
        _follow(found, coefficient_lines(problem, rows, thinned, scales, which, found.rng))
    return np.flatnonzero(found.elpd != before)


def _follow(found: Pointwise, lines: Iterable[tuple[int, Line]]) -> None:
    for row, line in lines:
        likelihood, below = line.leave_out(found.uniform[row, 0], found.rng)
        if not np.isfinite(likelihood).all():
            continue
        part, earlier = np.array([row]), (found.elpd[row], found.k[row], found.pit[row])
        found.record(part, likelihood[None], below[None][found.checked[part]], False)
        # The line was followed from fewer draws, which allow only a lower k.
        if found.k[row] > largest_good_k(len(likelihood)):
            found.elpd[row], found.k[row], found.pit[row] = earlier


def without_sole_support(problem: Problem, which: np.ndarray) -> np.ndarray:
    """Drop the rows that alone determine a coefficient with a flat prior.

    Without such a row the posterior is improper, so it has no leave-one-out prediction.
    """
    if len(problem.flat_columns) <= problem.has_intercept or not len(which):
        return which
    flat = problem.matrix()[:, problem.flat_columns] * np.sqrt(problem.row_weights)[:, None]
    leverage = np.sum(np.linalg.qr(flat)[0][which] ** 2, axis=1)
    return which[leverage / np.maximum(problem.row_weights[which], 1) < 1 - 1e-9]


def refit_rows(
    found: Pointwise, declaration: Declaration, predictive: Predictive, most: int, seed: int
) -> np.ndarray:
    """Refit without each row that is still unreliable, and return the rows that this mended.

    If there are more such rows than `most`, none is refitted: the total would stay unreliable.
    """
    unreliable = np.flatnonzero(found.k > largest_good_k(len(predictive.beta)))
    which = without_sole_support(declaration.problem, unreliable)
    if len(which) > most:
        return which[:0]
    spare = most - len(which)
    for row in which.tolist():
        allowed = min(1 + spare, _MOST_FOR_A_ROW)
        # The other rows may have no posterior, as when they fit exactly. The row stays unreliable.
        with suppress(BayeslmError):
            result = refit_row(declaration, predictive, row, allowed, seed + 1 + row)
            spare -= result.refits - 1
            below = found.family.quantile_of(found.y[row], result.given, found.uniform[row])
            found.elpd[row], found.pit[row] = result.elpd, below.mean()
            if result.reliable:
                found.k[row] = np.nan
    return which[np.isnan(found.k[which])]
