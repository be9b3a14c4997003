"""A maximum likelihood fit, from which a generalised linear model's default priors take their size.

Outside the identity link, the spread of a column says little about how large its slope can be. A
dose that runs to 300 may do all its work below 3. Only a fit shows where the information lies.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeslm.mode.newton import local_modes
from bayeslm.mode.point import Point
from bayeslm.priors.flat import Flat
from bayeslm.priors.normal import Normal
from bayeslm.solvers.factor import inverse_root, norms
from bayeslm.spec.parameters import Block
from bayeslm.spec.problem import Problem
from bayeslm.threads import one_blas_thread

_NO_PENALTY = 1e12
"""A prior sd, on standardised columns, that only serves to choose among aliased columns."""
_TOLERANCE = 1e-4
"""A slope that has no finite estimate stops with a standard error of about its inverse."""
_UNBOUNDED = 30.0
"""A slope has no finite estimate if its standard error is this many times its `sensitivity`."""


@dataclass(frozen=True)
class Pilot:
    """The fit without priors or group effects, with σ and the shape held at typical values."""

    point: Point

    @classmethod
    def of(cls, problem: Problem) -> Pilot:
        first, scale = int(problem.has_intercept), _NO_PENALTY * problem.eta_unit
        blocks = [Block(Flat(), np.zeros(1, int), np.ones(1), 1.0)] if first else []
        if problem.size > first:
            slopes = np.arange(first, problem.size)
            blocks.append(Block(Normal(scale=1), slopes, problem.factor.sd, scale))
        sigma, shape = problem.null_nuisance
        free = replace(problem, blocks=tuple(blocks), noise=sigma, shape=shape, groups=())
        with one_blas_thread():
            return cls(max(local_modes(free, _TOLERANCE), key=lambda point: point.log_density))

    @property
    def slopes(self) -> np.ndarray:
        return self.point.theta[int(self.point.problem.has_intercept) :]

    @cached_property
    def _root(self) -> np.ndarray:
        """A square root of (XᵀWX)⁻¹, where W holds the rows' weights in the last Newton step."""
        return inverse_root(self.point.local.factor.R)

    @property
    def errors(self) -> np.ndarray:
        """The slopes' standard errors."""
        return self.point.sigma * norms(self._root.T)

    @cached_property
    def sensitivity(self) -> np.ndarray:
        """How far each slope can move when each row's linear predictor moves by one unit.

        It is Σᵢ|aᵢⱼ| for the weighted least squares map a = WX(XᵀWX)⁻¹. That is 2 for a dummy,
        however rare, and 0.8/sd for a Normal column. Rows that carry no information do not count.
        """
        point, problem = self.point, self.point.problem
        with np.errstate(all="ignore"):
            weights = problem.working(point.theta, point.sigma, point.shape)[1]
        inverse, total = self._root @ self._root.T, np.zeros(len(self._root))
        for start in range(0, len(weights), 10_000):
            rows = slice(start, start + 10_000)
            total += weights[rows] @ np.abs((problem.X[rows] - point.local.factor.mean) @ inverse)
        return problem.eta_unit * total

    @cached_property
    def unbounded(self) -> np.ndarray:
        """Whether each slope's estimate is infinite, as it is under separation."""
        problem = self.point.problem
        largest_step = 2 * np.sqrt(problem.factor.n) * problem.factor.sd
        # The sensitivity is costly, and is never less than one unit over the largest step.
        if np.all(self.errors * largest_step < _UNBOUNDED * problem.eta_unit):
            return np.zeros(len(self.slopes), bool)
        return ~(self.errors < _UNBOUNDED * self.sensitivity)

    @property
    def partners(self) -> np.ndarray:
        """How many slopes move with each one: the sum of its estimate's squared correlations."""
        directions = self._root / norms(self._root.T)[:, None]
        return np.sum((directions @ directions.T) ** 2, axis=1)

    @property
    def separating_slopes(self) -> np.ndarray:
        """The unbounded slopes, scaled to move the nearest separated rows by about one unit."""
        return self.slopes[self.unbounded] / np.log(_TOLERANCE**-2)

    @property
    def open_directions(self) -> int:
        """In how many independent directions the slopes are unbounded."""
        errors = self.point.sigma * self._root / self.sensitivity[:, None]
        return max(int(np.sum(np.linalg.svdvals(errors) >= _UNBOUNDED)), 1)
