"""The directions along which a row moves the posterior, for `line_integral`."""

from collections.abc import Iterator

import numpy as np

from bayeslm.families.base import Given
from bayeslm.formula.design import Rows
from bayeslm.mcmc.variances import prior_variances
from bayeslm.results.predictive import Predictive
from bayeslm.spec.problem import Problem
from bayeslm.validation.line_integral import Line

MOST_WORK = 15_000
"""The most rows, summed over the lines of one kind, whose likelihood is integrated numerically."""
_LINE_OVERHEAD = 6
"""What setting up a line costs, counted in rows."""
_CLOSED_FORM_SAVING = 20
"""How many times cheaper a Gaussian model's line is."""
_MOST_ARITHMETIC = 30_000_000
"""The limit on rows × coefficients × the smaller of the two, which each draw's direction costs."""


def _affordable(problem: Problem, sizes: np.ndarray) -> int:
    """Return how many of the first lines, which have these numbers of rows, fit in the budget."""
    budget = MOST_WORK * (_CLOSED_FORM_SAVING if problem.family.least_squares else 1)
    return int(np.searchsorted(np.cumsum(sizes + _LINE_OVERHEAD), budget, side="right"))


def group_lines(
    problem: Problem, rows: Rows, predictive: Predictive, which: np.ndarray
) -> Iterator[tuple[int, Line]]:
    """For each row, move the effects of the smallest group that it is in."""
    sizes = np.array([np.bincount(group.codes)[group.codes[which]] for group in problem.groups])
    members_of = [
        np.split(np.argsort(group.codes, kind="stable"), np.cumsum(np.bincount(group.codes))[:-1])
        for group in problem.groups
    ]
    roots = (np.moveaxis(draws.roots, -1, 0) for draws in predictive.groups)
    precisions = [np.linalg.inv(root @ root.mT) for root in roots]
    count = _affordable(problem, sizes.min(axis=0))
    for row, term in zip(which[:count], sizes.argmin(axis=0), strict=False):
        group, precision = problem.groups[term], precisions[term]
        members = _row_first(row, members_of[term][group.codes[row]])
        given, values = predictive.at(rows, members), group.values[members]
        weights = problem.row_weights[members]
        curvature = values.T * (weights * _mean_information(problem, given)) @ values
        # The direction is the effects' conditional covariance with the row's η.
        direction = np.linalg.solve(precision + curvature, values[0])
        restoring = np.matvec(precision, direction)
        effects = predictive.groups[term].effects[group.codes[row]].T
        prior = -np.vecdot(restoring, effects), np.vecdot(restoring, direction)
        y = problem.y[members, None]
        yield row, Line(problem.family, y, weights, given, values @ direction.T, *prior)


def coefficient_lines(
    problem: Problem,
    rows: Rows,
    predictive: Predictive,
    scales: np.ndarray,
    which: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[tuple[int, Line]]:
    """For each row, move the coefficients along their conditional covariance with its η."""
    n, size = len(problem.y), problem.size
    which = which[: _affordable(problem, np.full(len(which), n))]
    if not len(which) or n * size * min(n, size) > _MOST_ARITHMETIC:
        return
    which = which[: _MOST_ARITHMETIC // (size * len(scales))]
    given, X = predictive.at(rows, slice(None)), problem.matrix()
    theta = problem.parameters(predictive.beta)
    variances = prior_variances(problem, theta, predictive.noise, scales, rng)
    root_weights = np.sqrt(problem.row_weights * _mean_information(problem, given))
    # To choose a direction, a flat prior can be taken as a very wide one.
    sds = np.sqrt(np.where(np.isfinite(variances), variances, 1e4 * theta.var(axis=0)))
    directions = np.array([_covariances(X * sd, root_weights, which) * sd for sd in sds])
    for row, direction in zip(which, directions.swapaxes(0, 1), strict=True):
        order, restoring = _row_first(row, np.arange(n)), direction / variances
        prior = -np.vecdot(restoring, theta - problem.loc), np.vecdot(restoring, direction)
        y, weights = problem.y[order, None], problem.row_weights[order]
        slopes = X[order] @ direction.T
        yield row, Line(problem.family, y, weights, given.of_rows(order), slopes, *prior)


def _covariances(X: np.ndarray, root_weights: np.ndarray, which: np.ndarray) -> np.ndarray:
    """Return a multiple of (XᵀWX + I)⁻¹xᵢ for each row i, solving in X's smaller dimension."""
    B = X * root_weights[:, None]
    n, size = B.shape
    if size <= n:
        return np.linalg.solve(B.T @ B + np.eye(size), X[which].T).T
    return np.linalg.solve(B @ B.T + np.eye(n), np.eye(n)[:, which]).T @ B


def _mean_information(problem: Problem, given: Given) -> np.ndarray:
    return np.broadcast_to(problem.family.information(given), given.eta.shape).mean(axis=1)


def _row_first(row: int, members: np.ndarray) -> np.ndarray:
    return np.r_[row, members[members != row]]
