"""The Poisson family."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayeslm.families.base import Family, Given, is_count
from bayeslm.families.links import capped

_LARGEST_RATE = 1e15
"""Beyond this NumPy cannot draw a count, and the count equals its rate to seven digits."""
LARGE_COUNT = 1e6
"""Above this, the terms of a log likelihood's textbook form cancel in their leading digits."""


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
        log_mean = self.link.log_mean(given.eta)
        plain = y * log_mean - self.mean(given) - special.gammaln(y + 1)
        if np.max(y, initial=0) < LARGE_COUNT:
            return plain
        # The same as minus half the deviance, plus Stirling's series for the value at μ = y.
        count = np.maximum(y, LARGE_COUNT)
        gap = capped(log_mean - np.log(count))
        peak = -0.5 * np.log(2 * np.pi * count) - 1 / (12 * count)
        return np.where(y < LARGE_COUNT, plain, count * (gap - np.expm1(gap)) + peak)

    def total(self, y: np.ndarray, weights: np.ndarray, given: Given) -> np.ndarray:
        if y.max() >= LARGE_COUNT:
            return super().total(y, weights, given)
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
