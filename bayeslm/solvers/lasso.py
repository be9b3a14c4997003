"""The lasso, solved exactly by an active-set method."""

import numpy as np
from scipy import linalg

from bayeslm.solvers.factor import norms

_DEPENDENT = 1e-11
_SLACK = 1e-11


def solve_lasso(R: np.ndarray, z: np.ndarray, l1: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Minimise ‖z − Rθ‖² + Σ l1ⱼ|θⱼ| (Osborne, Presnell and Turlach 2000).

    Each step solves least squares on the active columns through an updated QR decomposition, so
    the answer has true zeros and no convergence tolerance. `start` is an earlier answer, or zeros.
    """
    return _ActiveSet(R, z, start).solve(l1)


def warm_path(R: np.ndarray, z: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """`solve_lasso` at each penalty in turn, with the decomposition carried along."""
    state = _ActiveSet(R, z, np.zeros(R.shape[1]))
    return np.array([state.solve(penalty) for penalty in penalties])


class _ActiveSet:
    """The non-zero coefficients, their signs, and A[:, active] = Q·T."""

    def __init__(self, R: np.ndarray, z: np.ndarray, start: np.ndarray):
        self.length = np.where(R.any(axis=0), norms(R), 1.0)
        self.A, self.z, self.theta = R / self.length, z, start * self.length
        self.signs = np.sign(start)
        self.active = np.flatnonzero(start)
        self.Q, self.T = linalg.qr(self.A[:, self.active], check_finite=False)

    def solve(self, l1: np.ndarray | float) -> np.ndarray:
        self.threshold = l1 / (2 * self.length)
        for _ in range(100 + 20 * sum(self.A.shape)):
            residual = self.settle()
            correlation = residual @ self.A
            excess = np.abs(correlation) - self.threshold
            excess[self.active] = -np.inf
            if (most := excess.max()) <= _SLACK * (residual @ residual) ** 0.5:
                break
            # Of twin columns the first is taken, so that rounding does not choose between them.
            worst = int(np.argmax(excess >= (1 - 1e-7) * most))
            if not self.admit(worst, np.sign(correlation[worst])):
                break
        return self.theta / self.length

    def _solve(self, vector: np.ndarray, transposed: bool = False) -> np.ndarray:
        m = len(self.active)
        if m == 0:
            return vector[:0]
        return linalg.lapack.dtrtrs(self.T[:m], vector[:m], trans=transposed)[0]

    def settle(self) -> np.ndarray:
        """Move to the minimum that keeps the active signs, and return its residual."""
        while True:
            active, m = self.active, len(self.active)
            rotated = self.z @ self.Q
            pull = self._solve(self.threshold[active] * self.signs[active], transposed=True)
            target = self._solve(rotated[:m] - pull)
            if (target * self.signs[active] > 0).all():
                self.theta[active] = target
                # Formed from its two orthogonal parts, the residual stays accurate as λ goes to 0.
                rotated[:m] = pull
                return self.Q @ rotated
            self._move_until_zero(target - self.theta[active], target * self.signs[active] <= 0)

    def admit(self, j: int, sign: float) -> bool:
        """Make column j active. If the active columns span it, it takes the place of one."""
        rotated = self.A[:, j] @ self.Q
        if np.linalg.norm(rotated[len(self.active) :]) < _DEPENDENT:
            direction = -sign * self._solve(rotated)
            shrinking = direction * self.signs[self.active] < -_DEPENDENT
            if not shrinking.any():
                return False
            self.theta[j] = sign * self._move_until_zero(direction, shrinking)
        column, place = self.A[:, j].copy(), len(self.active)
        self.Q, self.T = linalg.qr_insert(
            self.Q, self.T, column, place, "col", overwrite_qru=True, check_finite=False
        )
        self.active, self.signs[j] = np.append(self.active, j), sign
        return True

    def _move_until_zero(self, direction: np.ndarray, candidates: np.ndarray) -> float:
        """Step along `direction` until a candidate reaches 0, drop it, and return the step."""
        steps = np.full(len(direction), np.inf)
        speed = np.maximum(np.abs(direction[candidates]), np.finfo(float).tiny)
        steps[candidates] = np.abs(self.theta[self.active[candidates]]) / speed
        first = int(np.argmin(steps))
        self.theta[self.active] += steps[first] * direction
        self.theta[self.active[first]] = 0.0
        self.Q, self.T = linalg.qr_delete(
            self.Q, self.T, first, 1, "col", overwrite_qr=True, check_finite=False
        )
        self.active = np.delete(self.active, first)
        return float(steps[first])
