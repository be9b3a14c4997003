"""The lasso's whole path for well-conditioned columns, one event at a time (Efron et al. 2004)."""

import numpy as np
from scipy.linalg.blas import dger

from bayeslm.solvers.factor import norms
from bayeslm.solvers.lasso import warm_path


def lasso_path(R: np.ndarray, z: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """The minimiser of ‖z − Rθ‖² + λ‖θ‖₁ at each of the decreasing penalties.

    The homotopy works on the Gram matrix, so its answer is kept only if it is optimal to rounding.
    """
    if len(R) >= R.shape[1]:
        with np.errstate(all="ignore"):
            theta = _homotopy(R.T @ R, z @ R, penalties / 2)
            force, half = (z - theta @ R.T) @ R, penalties[:, None] / 2
            excess = np.where(
                theta == 0, np.abs(force) - half, np.abs(force - half * np.sign(theta))
            )
        if np.all(excess <= 1e-13 * np.linalg.norm(z) * norms(R)):
            return theta
    return warm_path(R, z, penalties)


def _homotopy(gram: np.ndarray, target: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Between events everything is linear in the threshold t.

    With the active set swept in (Goodnight 1979), `u − t·v` holds the active coefficients and the
    other columns' correlations with the residual.
    """
    p = len(target)
    table = np.asfortranarray(np.column_stack([gram, target]))
    signs, theta = np.zeros(p), np.zeros((len(thresholds), p))
    done, last, now = 0, -1, np.inf
    for _ in range(10 * p + 10):
        u, v, active = table[:, p], table[:, :p] @ signs, signs != 0
        # A correlation reaches ±t, or a coefficient reaches 0.
        events = u / np.where(active, v, np.sign(u) + v)
        events[~(events < now)] = 0.0
        if last >= 0 and active[last]:
            events[last] = 0.0
        last = int(events.argmax())
        now = events[last]
        stop = done + int(np.count_nonzero(thresholds[done:] >= now))
        if stop > done:
            theta[done:stop] = (u - thresholds[done:stop, None] * v) * active
            if (done := stop) == len(thresholds):
                break
        signs[last] = 0.0 if active[last] else np.sign(u[last])
        pivot, column = table[last, last], table[:, last].copy()
        row = table[last] / pivot
        table = dger(-1.0, column, row, a=table, overwrite_a=True)
        table[last], table[:, last] = row, -column / pivot
        table[last, last] = 1 / pivot
    return theta + 0.0
