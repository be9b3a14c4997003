"""Least squares with a ridge, a lasso or no penalty on each coefficient."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from bayeslm.solvers.factor import norms, root_of_gram
from bayeslm.solvers.lasso import solve_lasso

Recover = Callable[[np.ndarray], np.ndarray]


def solve_penalised(
    R: np.ndarray, z: np.ndarray, l1: np.ndarray, l2: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Minimise ‖z − Rθ‖² + Σ l1ⱼ|θⱼ| + Σ l2ⱼθⱼ², where no coefficient has both penalties.

    The free coefficients and then the ridge ones are eliminated exactly, which leaves a lasso.
    """
    free, ridge, lasso = (l1 == 0) & (l2 == 0), l2 > 0, l1 > 0
    table = np.column_stack([R[:, ridge], R[:, lasso], z])
    table, recover_free = eliminate(R[:, free], table)
    root = np.sqrt(l2[ridge])
    table, recover_ridge = _eliminate_ridge(table[:, : len(root)] / root, table[:, len(root) :])

    theta = np.zeros(len(l1))
    if lasso.any() and len(table):
        theta[lasso] = solve_lasso(table[:, :-1], table[:, -1], l1[lasso], start[lasso])
    theta[ridge] = recover_ridge(np.r_[-theta[lasso], 1.0]) / root
    theta[free] = recover_free(np.r_[-theta[ridge], -theta[lasso], 1.0])
    return theta


def eliminate(columns: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, Recover]:
    """Project `columns` out of `table`.

    Returns a shorter table whose ‖table·v‖ is the least ‖table·v − columns·θ‖, and v ↦ that θ.
    """
    k = columns.shape[1]
    if k == 0:
        return table, lambda v: np.zeros(0)
    upper, rotated = rotate(columns, table)
    return rotated[k:], lambda v: linalg.solve_triangular(upper, rotated[:k] @ v)


def rotate(columns: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """T and Qᵀ·table, where columns = Q·[T; 0]."""
    k = columns.shape[1]
    if k == 0:
        return np.zeros((0, 0)), table
    packed, reflectors, _ = linalg.lapack.dgeqrt(min(k, 32), columns)
    rotated, _ = linalg.lapack.dgemqrt(packed, reflectors, table, trans="T")
    return np.triu(packed[:k]), rotated


def _eliminate_ridge(B: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, Recover]:
    """`eliminate` for coefficients with the penalty ‖θ‖², working in the smaller dimension."""
    rows, k = B.shape
    if k <= rows:
        padded = np.vstack([table, np.zeros((k, table.shape[1]))])
        return eliminate(np.vstack([B, np.eye(k)]), padded)
    if rows == 0:
        return table, lambda v: np.zeros(k)
    if (root := root_of_gram(B @ B.T + np.eye(rows))) is not None:
        white = linalg.solve_triangular(root, table, trans="T")
        return white, lambda v: linalg.solve_triangular(root, white @ v) @ B
    # (θ, residual) is the shortest solution of [B I]·x = table·v. Sorted rows and pivoted columns
    # keep the QR accurate when the columns of B differ greatly in size (Cox and Higham 1998).
    stacked = np.vstack([B.T, np.eye(rows)])
    order = np.argsort(-norms(stacked.T))
    Q, upper, pivots = linalg.qr(stacked[order], mode="economic", pivoting=True)
    whitened = linalg.solve_triangular(upper, table[pivots], trans="T")
    return whitened, lambda v: (Q @ (whitened @ v))[np.argsort(order)[:k]]
