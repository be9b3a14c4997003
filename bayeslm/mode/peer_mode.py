"""The mode of a generalised linear model according to scikit-learn, where it has one."""

import warnings

import numpy as np

from bayeslm.families.base import Given
from bayeslm.spec.problem import Problem

_WORK = 3e8
"""The rows × columns × passes that scikit-learn's first-order solver is allowed."""


def peer_mode(problem: Problem, l1: np.ndarray, l2: np.ndarray) -> np.ndarray | None:
    """The coefficients that minimise deviance + Σλ₁|β| + Σλ₂β², or None if it has no such model.

    It takes one penalty for all slopes, so each column is rescaled to absorb its own.
    """
    first = int(problem.has_intercept)
    lasso, X = bool(l1.any()), problem.X
    penalties = (l1 if lasso else np.sqrt(l2))[first:]
    mixed = (lasso and l2.any()) or (penalties.any() and not penalties.all())
    if mixed or (l1 + l2)[:first].any() or problem.loc.any() or not X.shape[1]:
        return None
    unit, penalty = problem.factor.sd, 0.0
    if penalties.any():
        common = np.sqrt(np.mean((problem.factor.sd / penalties) ** 2))
        unit, penalty = penalties * common, common ** (-1 if lasso else -2)
    offset = 0.0 if problem.offset is None else problem.offset
    given = Given(offset, trials=problem.trials_or_one)
    peer = problem.family.peer(problem.y, problem.row_weights, given, penalty, lasso)
    if peer is None:
        return None
    passes = int(np.clip(_WORK / X.size, 20, 20_000)) if lasso else 200
    peer.estimator.set_params(fit_intercept=problem.has_intercept, max_iter=passes)
    with warnings.catch_warnings(action="ignore"):  # A failure to converge is reported as a result.
        peer.estimator.fit(((X - problem.factor.mean) / unit)[peer.rows], peer.y, peer.weights)
    slopes = np.ravel(peer.estimator.coef_) / unit
    return np.r_[
        (np.ravel(peer.estimator.intercept_) - problem.factor.mean @ slopes)[:first], slopes
    ]
