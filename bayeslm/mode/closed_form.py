"""Ridge and lasso from their textbook formulas, on the rows themselves.

This is a check on `mode`, so it shares no solver and no factor of the data with it.
"""

from dataclasses import dataclass

import numpy as np

from bayeslm.spec.problem import Problem


@dataclass(frozen=True)
class ClosedForm:
    theta: np.ndarray
    valid: bool
    """Whether the signs agree, and |2xⱼᵀr| ≤ λ for every coefficient left at zero."""
    condition: float
    """The condition number of the system solved, which limits the digits that can agree."""


def closed_form(problem: Problem, l1: np.ndarray, l2: np.ndarray, signs: np.ndarray) -> ClosedForm:
    """θ_A = (X_AᵀX_A + Λ₂)⁻¹(X_Aᵀy − λ₁s/2) on the active set A, whose signs are s.

    With λ₁ = 0 that is ridge. The inverse is taken through a singular value decomposition.
    """
    root = np.sqrt(problem.precisions)
    X = problem.matrix() * root[:, None]
    y = root * (problem.y if problem.offset is None else problem.y - problem.offset)
    y = y - X @ problem.loc
    active = (l1 == 0) | (signs != 0)
    ridge = l2 > 0
    theta = np.zeros(problem.size)
    pull = l1 * signs / 2

    if ridge.sum() <= len(y):
        stacked = np.vstack([X[:, active], np.diag(np.sqrt(l2[active]))[ridge[active]]])
        theta[active], condition = _solve(stacked, np.r_[y, np.zeros(ridge.sum())], pull[active])
    else:  # The same formula in the rows' dimension: θ = Λ₂⁻¹Xᵀ(XΛ₂⁻¹Xᵀ + I)⁻¹r.
        U, d, Vt = np.linalg.svd(X[:, ridge] / np.sqrt(l2[ridge]), full_matrices=False)
        whiten, rest = U.T / np.hypot(1, d)[:, None], active & ~ridge
        theta[rest], condition = _solve(whiten @ X[:, rest], whiten @ y, pull[rest])
        theta[ridge] = (d / (1 + d**2) * ((y - X @ theta) @ U)) @ Vt / np.sqrt(l2[ridge])
        condition = max(condition, d[0])

    force = 2 * np.abs((y - X @ theta) @ X)
    rounding = 1e-14 * condition * np.linalg.norm(y) * np.linalg.norm(X, axis=0)
    at_rest = force <= l1 * (1 + 1e-8) + rounding
    valid = np.all(np.where(active, (l1 == 0) | (np.sign(theta) == signs), at_rest))
    return ClosedForm(problem.loc + theta, bool(valid), condition)


def _solve(M: np.ndarray, target: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, float]:
    """(MᵀM)⁻¹(Mᵀ·target − pull), and the condition number of M with unit columns."""
    if M.shape[1] == 0:
        return pull, 1.0
    length = np.linalg.norm(M, axis=0)
    U, d, Vt = np.linalg.svd(M / length, full_matrices=False)
    return ((target @ U - Vt @ (pull / length) / d) / d) @ Vt / length, float(d[0] / d[-1])
