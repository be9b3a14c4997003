"""The Poisson family."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayeslm.families.base import Family, Given, is_count

_LARGEST_RATE = 1e15
"""Beyond this NumPy cannot draw a count, and the count equals its rate to seven digits."""


def draw_counts(rng: np.random.Generator, rate: np.ndarray) -> np.ndarray:
    return np.where(rate < _LARGEST_RATE, rng.poisson(np.clip(rate, 0, _LARGEST_RATE)), rate)


@dataclass(frozen=True)
class Counts(Family):
    """A response that counts events, with no upper limit."""

    links = ("log",)
    support = "a count: a whole number, 0 or more"
    discrete = True

    def possible(self, y: np.ndarray, trials: Any) -> np.ndarray:
        return is_count(y)

    def saturation(self, y: np.ndarray, trials: Any) -> np.ndarray:
        return -1.0 * (y == 0)


@dataclass(frozen=True)
class Poisson(Counts):
    """y ~ Poisson(μ)."""

    name = "poisson"
    power = 1
    peer_name = "PoissonRegressor"
    notation = "Poisson(μ)"

    def distribution(self, given: Given) -> tuple[Any, dict[str, Any]]:
        import pymc as pm

        return pm.Poisson, {"mu": self.mean(given)}

    def variance(self, given: Given) -> np.ndarray:
        return self.mean(given)

    def log_likelihood(self, y: np.ndarray, given: Given) -> np.ndarray:
        return y * self.link.log_mean(given.eta) - self.mean(given) - special.gammaln(y + 1)

    def total(self, y: np.ndarray, weights: np.ndarray, given: Given) -> np.ndarray:
        return np.dot(self.link.log_mean(given.eta), weights * y) - np.dot(
            self.mean(given), weights
        )

    def score(self, y: np.ndarray, given: Given) -> np.ndarray:
        return (y - self.mean(given)) * self.link.rise(given.eta)

    def information(self, given: Given) -> np.ndarray:
        return self.mean(given) * self.link.rise(given.eta) ** 2

    def cdf(self, y: np.ndarray, given: Given) -> np.ndarray:
        return special.pdtr(y, self.mean(given))

    def simulate(self, rng: np.random.Generator, given: Given) -> np.ndarray:
        return draw_counts(rng, self.mean(given))
