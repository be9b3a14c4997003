"""What the engines and the results need from a family."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import ndtri

from bayeslm.families.links import BaseLink
from bayeslm.priors.base import Prior


class Given(NamedTuple):
    """What the distribution of y depends on. The parts broadcast, usually as rows × draws."""

    eta: Any
    noise: Any = 1.0
    shape: Any = 1.0
    trials: Any = 1.0

    def of_rows(self, rows: np.ndarray) -> Given:
        """Some of the rows. A part with one axis is the same for all of them."""
        return Given(*(part[rows] if np.ndim(part) == 2 else part for part in self))


class Shape(NamedTuple):
    """A family's positive parameter other than σ."""

    name: str
    keyword: str
    symbol: str
    meaning: str
    prior: Prior
    least: float = 0.0
    """Where its prior is cut off below, if it is learned."""


class Peer(NamedTuple):
    """A scikit-learn estimator that finds the same mode, and the rows to fit it to."""

    estimator: Any
    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray


class Latent(NamedTuple):
    """Given a precision ω for each row, its log likelihood is `pull`·η − ωη²/2."""

    pull: np.ndarray
    counts: np.ndarray
    draw: Callable[[float, np.random.Generator], float]
    """Given η, a row's ω is the sum of `counts` of these draws. numba compiles it."""


@dataclass(frozen=True)
class Family:
    """The distribution of y given the linear predictor η, a noise σ and a shape.

    A family that has no σ, or no shape, sees 1 in its place.
    """

    link: BaseLink

    name: ClassVar[str]
    notation: ClassVar[str]
    """The distribution as a textbook writes it."""
    peer_name: ClassVar[str] = "TweedieRegressor"
    """Its estimator in scikit-learn, if `peer` gives one."""
    links: ClassVar[tuple[str, ...]]
    """The named links that suit it, the default first."""
    noise: ClassVar[str | None] = None
    """What σ means, if the family has one."""
    shape: ClassVar[Shape | None] = None
    power: ClassVar[int | None] = None
    """Where the variance is proportional to a power of μ, that power."""
    support: ClassVar[str] = "a number"
    discrete: ClassVar[bool] = False
    binary: ClassVar[bool] = False
    """Whether the response counts events among trials."""
    takes_trials: ClassVar[bool] = False
    normal: ClassVar[bool] = False
    heavy_tailed: ClassVar[bool] = False
    """Whether outliers can give the likelihood several modes."""

    @property
    def least_squares(self) -> bool:
        """Whether the likelihood is exp(−RSS/2σ²), which the fastest engines need."""
        return self.normal and self.link.name == "identity" and self.named_link

    @property
    def log_concave(self) -> bool:
        """Whether the likelihood is known to have a single peak in the coefficients."""
        return self.least_squares or (self.named_link and not (self.normal or self.heavy_tailed))

    @property
    def named_link(self) -> bool:
        return not hasattr(self.link, "inverse")

    def has_link(self, name: str) -> bool:
        return self.named_link and self.link.name == name

    def possible(self, y: np.ndarray, trials: Any) -> np.ndarray:
        """Which responses are in the family's support."""
        return np.ones(len(y), bool)

    def saturation(self, y: np.ndarray, trials: Any) -> np.ndarray:
        """+1 where a row's likelihood rises with μ without a peak, −1 where it falls, else 0."""
        return np.zeros(len(y))

    def unit(self, eta: float, y_sd: float) -> float:
        """A large change in η, which sets the default priors: here, one that multiplies μ by e."""
        return float(1 / np.abs(self.link.rise(np.float64(eta))))

    def noise_unit(self, y_sd: float) -> float:
        """A large value of σ."""
        return y_sd

    def distribution(self, given: Given) -> tuple[Any, dict[str, Any]]:
        """The PyMC distribution's class and its parameters."""
        raise NotImplementedError

    def mean(self, given: Given) -> np.ndarray:
        """The expected response."""
        return self.link.mean(given.eta)

    def variance(self, given: Given) -> np.ndarray:
        raise NotImplementedError

    def log_likelihood(self, y: np.ndarray, given: Given) -> np.ndarray:
        """The log density of each y. It must accept a complex σ or shape, for their derivatives."""
        raise NotImplementedError

    def total(self, y: np.ndarray, weights: np.ndarray, given: Given) -> np.ndarray:
        """Each draw's log likelihood, up to a constant. Here the draws are the first axis.

        It runs on threads, hence `np.dot`: for a small result `@` would hold the GIL.
        """
        return np.dot(self.log_likelihood(y, given), weights)

    def score(self, y: np.ndarray, given: Given) -> np.ndarray:
        """The derivative of `log_likelihood` with respect to η."""
        raise NotImplementedError

    def information(self, given: Given) -> np.ndarray:
        """The variance of `score`."""
        raise NotImplementedError

    def curvature(self, y: np.ndarray, given: Given) -> np.ndarray:
        """How firmly each row holds its η: the `information`, unless the row can be an outlier."""
        return self.information(given)

    def latent(self, y: np.ndarray, weights: np.ndarray, trials: Any) -> Latent | None:
        """The likelihood as a mixture of Normal ones, for a family with no σ or shape."""
        return None

    def cdf(self, y: np.ndarray, given: Given) -> np.ndarray:
        raise NotImplementedError

    def simulate(self, rng: np.random.Generator, given: Given) -> np.ndarray:
        """One new response for each η."""
        raise NotImplementedError

    def equivalents(
        self, penalty: float, lasso: bool, weights: np.ndarray, given: Given
    ) -> dict[str, float]:
        """λ in other libraries' conventions, where they have this model."""
        if self.power is None or not self.has_link("log"):
            return {}
        alpha = penalty / (1 + lasso) / weights.sum()
        return {**({} if lasso else {"sklearn_alpha": alpha}), "glmnet_lambda": alpha}

    def peer(
        self, y: np.ndarray, weights: np.ndarray, given: Given, penalty: float, lasso: bool
    ) -> Peer | None:
        """scikit-learn's minimiser of deviance + penalty·pen(β). `given.eta` is the offset."""
        if self.power is None or lasso or not self.has_link("log"):
            return None
        from sklearn.linear_model import TweedieRegressor

        # It takes no offset, but one can be absorbed into the response and the weights.
        weights = weights * np.exp((2 - self.power) * given.eta)
        estimator = TweedieRegressor(power=self.power, link="log", alpha=penalty / weights.sum())
        estimator.set_params(solver="newton-cholesky", tol=1e-13)
        return Peer(estimator, np.arange(len(y)), y * np.exp(-given.eta), weights)

    def simulate_alike(self, seed: int, given: Given) -> np.ndarray:
        """`simulate` with the same random numbers in every row, so no row depends on another."""
        rng, out = np.random.default_rng(seed), np.empty(given.eta.shape)
        start = rng.bit_generator.state
        for row in range(len(out)):
            rng.bit_generator.state = start
            out[row] = self.simulate(rng, given.of_rows(np.array([row])))[0]
        return out

    def quantile_of(self, y: np.ndarray, given: Given, uniform: np.ndarray) -> np.ndarray:
        """F(y), moved at random within its jump if y is discrete, so that it is uniform."""
        below = self.cdf(y, given)
        if not self.discrete:
            return below
        return below - uniform * np.exp(self.log_likelihood(y, given))

    def residuals(self, rng: np.random.Generator, y: np.ndarray, given: Given) -> np.ndarray:
        """Φ⁻¹(F(y)), which is standard Normal if the model is right (Dunn and Smyth 1996)."""
        quantile = self.quantile_of(y, given, rng.random(given.eta.shape))
        return ndtri(np.clip(quantile, 1e-15, 1 - 1e-15))


def is_count(y: np.ndarray) -> np.ndarray:
    return (y >= 0) & (y == np.round(y))
