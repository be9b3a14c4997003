"""A model as the engines see it: arrays and priors, with no labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayeslm.families.base import Family, Given
from bayeslm.solvers.factor import Factor, factorise, norms
from bayeslm.spec.grouping import Grouping
from bayeslm.spec.parameters import Block, Positive, columns_of

_LONGEST_STEP = 1e6
"""The farthest that a row's working response may be from its fit, in units of `eta_unit`."""


@dataclass(frozen=True)
class Problem:
    """The posterior of θ, the noise parameter and any learned scales.

    θ is the slopes, after the intercept if there is one. That intercept is the linear predictor at
    `origin`, which is where its prior applies.
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | None
    family: Family
    factor: Factor
    origin: np.ndarray | None
    blocks: tuple[Block, ...]
    noise: float | Positive
    shape: float | Positive = 1.0
    trials: np.ndarray | None = None
    known_sd: np.ndarray | None = None
    """Each row's noise is σ times this."""
    groups: tuple[Grouping, ...] = ()

    @property
    def precisions(self) -> np.ndarray:
        """The rows' weights in least squares."""
        return self.row_weights if self.known_sd is None else self.row_weights / self.known_sd**2

    @property
    def has_mode(self) -> bool:
        return all(block.prior.has_mode for block in self.blocks)

    def with_columns(self, columns: np.ndarray) -> Problem:
        """The likelihood of some of the slopes, before any has a prior."""
        origin = None if self.origin is None else self.origin[columns]
        return replace(self, X=self.X[:, columns], origin=origin, blocks=()).refactorised()

    def refactorised(self) -> Problem:
        """The problem with a factor of its present rows."""
        rows = self.X, self.y, self.offset, self.family
        return replace(self, factor=factor_of(*rows, self.precisions, self.has_intercept))

    @property
    def nuisance(self) -> tuple[float | Positive, float | Positive]:
        return self.noise, self.shape

    @property
    def least_shape(self) -> float:
        """Where the prior of a learned shape is cut off below."""
        shape = self.family.shape
        return shape.least if shape and isinstance(self.shape, Positive) else 0.0

    @property
    def may_have_several_modes(self) -> bool:
        """Whether the likelihood or a prior of the coefficients is not log-concave."""
        return not self.family.log_concave or any(np.isfinite(b.prior.tail) for b in self.penalised)

    @cached_property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def trials_or_one(self) -> Any:
        return 1.0 if self.trials is None else self.trials

    @property
    def yes_or_no(self) -> bool:
        """Whether each row is a single binary outcome, and not a count out of trials."""
        return self.family.binary and self.trials is None

    @cached_property
    def typical_eta(self) -> np.float64:
        """g(ȳ), kept off the ends of the response's range."""
        total, count = self.row_weights @ self.y, np.sum(self.row_weights * self.trials_or_one)
        if self.family.discrete:
            total, count = total + 0.5, count + self.family.binary
        return np.float64(self.family.link.of(float(total / count)))

    @cached_property
    def eta_unit(self) -> float:
        """A large change in η."""
        return self.family.unit(self.typical_eta, self.factor.y_sd)

    @cached_property
    def null_theta(self) -> np.ndarray:
        """Roughly the fit with no slopes."""
        theta = self.loc.copy()
        if self.has_intercept:
            offset = 0.0 if self.offset is None else self.row_weights @ self.offset / self.n
            theta[0] = self.typical_eta - offset
        return theta

    @property
    def null_nuisance(self) -> tuple[float, float]:
        """σ and the shape to go with `null_theta`."""
        sigma = (
            self.family.noise_unit(self.factor.y_sd)
            if self.family.noise and self.known_sd is None
            else 1.0
        )
        return sigma, 4.0 if isinstance(self.shape, Positive) else self.shape

    @cached_property
    def n(self) -> float:
        return float(self.row_weights.sum())

    @property
    def has_intercept(self) -> bool:
        return self.origin is not None

    @property
    def size(self) -> int:
        return self.X.shape[1] + self.has_intercept

    @property
    def effects(self) -> int:
        """How many group effects there are."""
        return sum(group.count * group.width for group in self.groups)

    @property
    def penalised(self) -> list[Block]:
        return [block for block in self.blocks if block.prior.proper]

    @property
    def learned(self) -> list[Block]:
        return [block for block in self.blocks if isinstance(block.scale, Positive)]

    @property
    def flat_columns(self) -> np.ndarray:
        return columns_of([block for block in self.blocks if not block.prior.proper])

    @cached_property
    def loc(self) -> np.ndarray:
        """The centre of each parameter's prior."""
        loc = np.zeros(self.size)
        for block in self.blocks:
            loc[block.columns] = block.loc
        return loc

    @cached_property
    def R(self) -> np.ndarray:
        """RᵀR = XᵀX, and with `z`: RSS(θ) = ‖z − Rθ‖² + `factor.rss`."""
        if self.origin is None:
            return self.factor.R
        R = np.zeros((len(self.factor.R) + 1, self.size))
        R[0] = np.sqrt(self.factor.n) * np.r_[1.0, self.factor.mean - self.origin]
        R[1:, 1:] = self.factor.R
        return R

    @cached_property
    def z(self) -> np.ndarray:
        first = [np.sqrt(self.factor.n) * self.factor.y_mean] if self.has_intercept else []
        return np.concatenate([first, self.factor.z])

    @cached_property
    def lengths(self) -> np.ndarray:
        """The length of each parameter's column."""
        return norms(self.R)

    def rss(self, theta: np.ndarray) -> Any:
        """The residual sum of squares; θ is the last axis."""
        return np.sum((self.z - theta @ self.R.T) ** 2, axis=-1) + self.factor.rss

    def matrix(self, rows: Any = slice(None)) -> np.ndarray:
        """The design matrix of θ, for all the data's rows or for some."""
        X = self.X[rows]
        return X if self.origin is None else np.column_stack([np.ones(len(X)), X - self.origin])

    def group_matrix(self, rows: Any = slice(None)) -> sparse.csr_array:
        """Z, the design of all the group effects. It has no columns if there are none."""
        none = sparse.csr_array((len(self.y[rows]), 0))
        return sparse.hstack([none, *(group.matrix(rows) for group in self.groups)], "csr")

    def coefficients(self, theta: np.ndarray) -> np.ndarray:
        """θ with the intercept moved to where every column is 0; θ is the last axis."""
        if self.origin is None:
            return theta
        beta = theta.copy()
        beta[..., 0] -= theta[..., 1:] @ self.origin
        return beta

    def parameters(self, beta: np.ndarray) -> np.ndarray:
        """The inverse of `coefficients`."""
        return 2 * beta - self.coefficients(beta)

    def holding(self, scales: Any, sigma: float | None = None) -> Problem:
        """The same problem with its learned scales, and σ if it is given, fixed."""
        values = iter(scales)
        blocks = tuple(
            replace(block, scale=float(next(values)))
            if isinstance(block.scale, Positive)
            else block
            for block in self.blocks
        )
        return replace(self, blocks=blocks, noise=self.noise if sigma is None else sigma)

    def log_prior(
        self, theta: np.ndarray, sigma: Any, scales: Any = (), blocks: list[Block] | None = None
    ) -> Any:
        """log p(θ | σ, scales) up to a constant. θ is the last axis, and `scales` the first."""
        values = iter(scales)
        total: Any = 0.0
        for block in self.penalised if blocks is None else blocks:
            scale = next(values) if isinstance(block.scale, Positive) else block.scale
            spread = block.spread(np.asarray(sigma)[..., None], np.asarray(scale)[..., None])
            z = (theta[..., block.columns] - block.loc) / spread
            kernel = block.prior.log_kernel(z, block.prior.standard[2])
            total = total + np.sum(kernel - np.log(spread), axis=-1)
        return total

    def given(self, theta: np.ndarray, sigma: Any, shape: Any) -> Given:
        """What each row's distribution depends on."""
        beta, first = self.coefficients(theta), int(self.has_intercept)
        eta = self.X @ beta[first:] + beta[:first].sum()
        sigma = sigma if self.known_sd is None else sigma * self.known_sd
        return Given(
            eta if self.offset is None else eta + self.offset, sigma, shape, self.trials_or_one
        )

    def log_likelihood(self, theta: np.ndarray, sigma: Any, shape: Any) -> Any:
        """Up to a constant."""
        if self.family.least_squares:
            return -self.n * np.log(sigma) - self.rss(theta) / (2 * sigma**2)
        return (
            self.family.log_likelihood(self.y, self.given(theta, sigma, shape)) @ self.row_weights
        )

    def log_density(self, theta: np.ndarray, sigma: float, shape: float = 1.0) -> float:
        """What the mode maximises, up to a constant, when no scale is learned."""
        height = self.log_prior(theta, sigma) + self.log_likelihood(theta, sigma, shape)
        for unknown, value in zip(self.nuisance, (sigma, shape), strict=True):
            height += unknown.log_density(value) if isinstance(unknown, Positive) else 0.0
        return float(height)

    def prior_rise(self, theta: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        """∂ log p(θ, σ) / ∂ log σ, at each σ."""
        rise = self.noise.elasticity(sigma) if isinstance(self.noise, Positive) else 0 * sigma
        for block in self.penalised:
            if power := block.prior.sigma_power:
                z = (theta[block.columns] - block.loc) / block.spread(sigma[:, None])
                rise = rise - power * np.sum(1 + z * block.prior.slope(z), axis=1)
        return rise

    def nuisance_rise(self, theta: np.ndarray, sigma: float, shape: float) -> np.ndarray:
        """The derivatives of `log_density` by log σ and by log shape.

        A complex step gives the likelihood's with no cancellation (Squire and Trapp 1998).
        """
        rise, turn = np.zeros(2), 1 + 1e-30j
        if isinstance(self.noise, Positive):
            rise[0] = 1e30 * self.log_likelihood(theta, sigma * turn, shape).imag
            rise[0] += self.prior_rise(theta, np.array([sigma]))[0]
        if isinstance(self.shape, Positive):
            rise[1] = 1e30 * self.log_likelihood(theta, sigma, shape * turn).imag
            rise[1] += self.shape.elasticity(shape)
        return rise

    def linearised(self, theta: np.ndarray, sigma: float, shape: float) -> Problem:
        """A problem whose RSS/2σ² has this one's gradient at θ, and nearly its curvature.

        Only its least-squares parts have meaning: `R`, `z`, `lengths`, `rss` and `factor`.
        """
        if self.family.least_squares:
            return self
        return replace(
            self, factor=factorise(self.X, *self.working(theta, sigma, shape), self.has_intercept)
        )

    def working(self, theta: np.ndarray, sigma: Any, shape: Any) -> tuple[np.ndarray, np.ndarray]:
        """The response, less the offset, and the weights of a reweighted least squares step."""
        if self.family.least_squares:
            return self.y - (0.0 if self.offset is None else self.offset), self.precisions
        given = self.given(theta, sigma, shape)
        score, expected = self.family.score(self.y, given), self.family.curvature(self.y, given)
        nudge = 1e-6 * np.minimum(self.eta_unit, (expected + 1e-300) ** -0.5)
        observed = (
            score - self.family.score(self.y, given._replace(eta=given.eta + nudge))
        ) / nudge
        # The floors slow the last steps a little, and keep the working response finite.
        least = np.fmax(0.01 * expected, np.abs(score) / (_LONGEST_STEP * self.eta_unit))
        curvature = np.fmax(observed, least) + 1e-30 / self.eta_unit**2
        working = given.eta + score / curvature - (0.0 if self.offset is None else self.offset)
        return working, self.row_weights * curvature * sigma**2

    def penalties(self, theta: np.ndarray, sigma: float) -> tuple[np.ndarray, np.ndarray]:
        """(λ₁, λ₂) of RSS + Σλ₁|θ − loc| + Σλ₂(θ − loc)², tangent at θ to −2σ²·log posterior."""
        l1, l2 = np.zeros(self.size), np.zeros(self.size)
        for block in self.penalised:
            spread = block.spread(sigma)
            z = (theta[block.columns] - block.loc) / spread
            absolute, square = block.prior.penalty_weights(z)
            l1[block.columns] = 2 * sigma**2 * absolute / spread
            l2[block.columns] = square * (sigma / spread) ** 2
        return l1, l2


def factor_of(
    X: np.ndarray, y: np.ndarray, offset: Any, family: Family, weights: np.ndarray, intercept: bool
) -> Factor:
    """Of the response less any offset that is in its units."""
    additive = offset is not None and family.has_link("identity")
    return factorise(
        X, y - offset if additive else y, None if np.all(weights == 1) else weights, intercept
    )
