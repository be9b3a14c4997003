"""A mode, and the conditions that it must meet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from bayeslm.solvers.factor import dependent_columns
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem


@dataclass(frozen=True)
class Point:
    """A local mode of `problem`, in which whatever has no mode is held fixed.

    σ is 0 for an exact fit, and 1 in a family that has none.
    """

    problem: Problem
    theta: np.ndarray
    sigma: float
    log_density: float
    others: tuple[Point, ...] = ()
    """The lower local modes."""
    shape: float = 1.0
    effects: np.ndarray | None = None
    """The group effects, which `problem` has in its offset."""
    held_groups: np.ndarray | None = None
    """The sds and correlations that they were given."""
    effects_settled: bool = True

    @cached_property
    def local(self) -> Problem:
        """The least-squares problem that has the same gradient here."""
        return self.problem.linearised(self.theta, self.sigma or 1.0, self.shape)

    @property
    def size(self) -> float:
        """The size of the terms that make up the fit, which sets its rounding error."""
        return float(np.linalg.norm(self.local.z) + np.abs(self.theta) @ self.local.lengths)

    @property
    def force(self) -> np.ndarray:
        """σ² times the gradient of the log likelihood."""
        return (self.local.z - self.local.R @ self.theta) @ self.local.R

    @property
    def converged(self) -> bool:
        """Whether the optimality conditions hold, to rounding error."""
        problem, theta = self.problem, self.theta
        shift = theta - problem.loc
        l1, l2 = problem.penalties(theta, self.sigma) if self.sigma else (0.0, 0.0)
        force = self.force - l2 * shift
        excess = np.where(
            shift == 0, np.abs(force) - l1 / 2, np.abs(force - np.sign(shift) * l1 / 2)
        )
        allowed = 1e-10 * self.size + 1e-8 * self.sigma
        if not self.effects_settled or not np.all(
            excess <= allowed * np.sqrt(self.local.lengths**2 + l2)
        ):
            return False
        if not self.sigma:
            return True
        nudge, values = 1e-7 + 1e-14 * self.size / self.sigma, np.array([self.sigma, self.shape])
        return all(
            side * problem.nuisance_rise(theta, *(values * np.exp(side * nudge * np.eye(2)[i])))[i]
            <= 0
            for i, unknown in enumerate(problem.nuisance)
            if isinstance(unknown, Positive)
            for side in (-1, 1)
            if not (i == 1 and side < 0 and self.shape == problem.least_shape)
        )

    @property
    def free(self) -> list[int]:
        """Which of σ and the shape are unknown."""
        return [i for i, value in enumerate(self.problem.nuisance) if isinstance(value, Positive)]

    @property
    def coordinates(self) -> np.ndarray:
        """θ, and then the logs of σ and the shape if they are unknown."""
        return np.r_[self.theta, np.log([self.sigma, self.shape])[self.free]]

    @cached_property
    def normal_root(self) -> np.ndarray:
        """The Normal approximation here is `coordinates` + u·root, with u standard Normal.

        It takes θ as orthogonal to σ and to the shape. It is NaN if the curvature is not positive.
        """
        problem, free = self.problem, self.free
        _, l2 = problem.penalties(self.theta, self.sigma)
        upper = linalg.qr(np.vstack([self.local.R, np.diag(np.sqrt(l2))]), mode="r")[0][: len(l2)]
        values = np.array([self.sigma, self.shape])
        nudged = [values * np.exp(1e-4 * np.eye(2)[i]) for i in free]
        rises = np.array([problem.nuisance_rise(self.theta, *v) for v in (values, *nudged)])
        lower, failed = linalg.lapack.dpotrf((rises[0] - rises[1:])[:, free] / 1e-4)
        root, singular = linalg.lapack.dtrtri(linalg.block_diag(upper / self.sigma, lower))
        return root.T * (np.nan if failed or singular else 1.0)

    @property
    def log_mass(self) -> float:
        """Laplace's approximation to the posterior's mass around here, up to a constant."""
        logs = np.log([self.sigma, self.shape])
        powers = [v.power if isinstance(v, Positive) else 0 for v in self.problem.nuisance]
        volume = np.log(np.abs(np.diag(self.normal_root))).sum()
        return float(self.log_density + logs @ powers + volume)

    @property
    def interchangeable(self) -> np.ndarray:
        """The parameters that can trade weight at no cost, so that the mode is not unique.

        They are linearly dependent columns on the lasso's boundary (Tibshirani 2013).
        """
        problem = self.problem
        if not self.sigma:
            return dependent_columns(problem.R, problem.factor.tolerance)
        l1, l2 = problem.penalties(self.theta, self.sigma)
        if problem.factor.unexplained is not None or not l1.any():
            return np.zeros(0, int)
        tied = np.flatnonzero((l2 == 0) & (np.abs(self.force) >= l1 / 2 * (1 - 1e-8)))
        return tied[dependent_columns(problem.R[:, tied], problem.factor.tolerance)]
