"""Separation: a direction in which the likelihood rises for ever (Albert and Anderson 1984)."""

from collections.abc import Iterator

import numpy as np

from bayeslm.solvers.factor import factorise
from bayeslm.spec.problem import Problem

_TRIAL_STEPS = 12


def separating(problem: Problem, columns: np.ndarray) -> np.ndarray:
    """Those of the parameters `columns` that run off in one such direction, if there is one."""
    side = problem.family.saturation(problem.y, problem.trials_or_one)
    if not side.any() or not len(columns):
        return columns[:0]
    if problem.has_intercept and columns[0] == 0:
        if abs(side.sum()) == len(side):
            return columns[:1]
        if len(columns) == 1:
            return columns[:0]
    X = problem.matrix()[:, columns]
    X = X / np.abs(X).max(axis=0)
    if _overlap_is_certain(X, side):
        return columns[:0]

    from scipy.optimize import linprog

    # The sparsest direction d = up − down that moves no row the wrong way and some the right way.
    signed, fixed = X[side != 0] * side[side != 0, None], X[side == 0]
    rows = np.vstack([signed, signed.sum(axis=0)])
    cost = np.where((columns == 0) & problem.has_intercept, 1e-3, 1.0)
    result = linprog(
        np.r_[cost, cost],
        np.hstack([-rows, rows]),
        np.r_[np.zeros(len(signed)), -1.0 * len(X)],
        np.hstack([fixed, -fixed]),
        np.zeros(len(fixed)),
    )
    if result.status != 0:
        return columns[:0]
    direction = np.abs(np.subtract(*np.split(result.x, 2)))
    moving = columns[direction > 1e-8 * direction.max()]
    return moving[moving >= problem.has_intercept] if len(moving) > 1 else moving


def splitting(problem: Problem, columns: np.ndarray) -> np.ndarray:
    """Those of the slopes `columns` that split all the rows by outcome, beside a flat intercept."""
    side = problem.family.saturation(problem.y, problem.trials_or_one)
    tried = np.broadcast_to(problem.trials_or_one, side.shape) > 0
    if not len(columns) or set(np.unique(side[tried])) != {-1, 1}:
        return columns[:0]
    X = problem.matrix()[:, columns]
    low, high = X[side < 0], X[side > 0]
    return columns[(low.max(axis=0) < high.min(axis=0)) | (high.max(axis=0) < low.min(axis=0))]


def cone_dimension(X: np.ndarray, side: np.ndarray) -> int:
    """The dimension of the set of directions that move no row away from its outcome."""
    if _overlap_is_certain(X, side):
        return 0

    from scipy import sparse
    from scipy.optimize import linprog

    # Maximise Σt with each signed row·d ≥ its t in [0, 1]. Then t is 1 in every row that can move.
    signed, fixed = X[side != 0] * side[side != 0, None], X[side == 0]
    rows, width = signed.shape
    result = linprog(
        np.r_[np.zeros(width), -np.ones(rows)],
        sparse.hstack([-signed, sparse.eye_array(rows)]),
        np.zeros(rows),
        sparse.hstack([fixed, sparse.csr_array((len(fixed), rows))]),
        np.zeros(len(fixed)),
        bounds=[(None, None)] * width + [(0, 1)] * rows,
    )
    tied = np.vstack([signed[result.x[width:] < 0.5], fixed])
    return width - int(np.linalg.matrix_rank(tied))


def logistic_steps(X: np.ndarray, side: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """The residuals, the weights and the change in η at each Newton step of a logistic fit.

    A row that must not move, with a `side` of 0, has the response ½.
    """
    from scipy.special import expit

    eta = np.zeros(len(X))
    for _ in range(_TRIAL_STEPS):
        weights = expit(eta) * expit(-eta) + 1e-300
        residuals = np.where(side == 0, 0.5 - expit(eta), side * expit(-side * eta))
        factor = factorise(X, residuals / weights, weights, False)
        if factor.unexplained is None:
            yield residuals, weights, np.full(len(X), np.nan)
            return
        step = X @ np.linalg.solve(factor.R, factor.z)
        yield residuals, weights, step
        eta += step / max(1.0, np.abs(step).max() / 8)


def _overlap_is_certain(X: np.ndarray, side: np.ndarray) -> bool:
    """Spare the linear programme by finding its dual: r with Xᵀr = 0 and the signs of `side`.

    The residuals of a converged logistic regression are one.
    """
    return X.shape[1] < len(X) and any(
        np.all(side * weights * step <= 0.5 * np.abs(residuals)) and np.abs(step).max() < 0.5
        for residuals, weights, step in logistic_steps(X, side)
    )
