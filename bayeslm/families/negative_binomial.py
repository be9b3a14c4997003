"""The negative binomial family, for counts that vary more than Poisson counts do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betainc, gammaln, log1p, loggamma

from bayeslm.families.base import Given, Shape
from bayeslm.families.links import capped
from bayeslm.families.poisson import LARGE_COUNT, Counts, draw_counts
from bayeslm.priors.inverse_gamma import InverseGamma


@dataclass(frozen=True)
class NegativeBinomial(Counts):
    """Mean μ and variance μ + μ²/α, as in PyMC."""

    name = "negative_binomial"
    notation = "NegativeBinomial(μ, a)"
    # Its long right tail leaves room for counts that are nearly Poisson.
    shape = Shape(
        "alpha", "alpha", "a", "the shape: the variance is μ + μ²/alpha", InverseGamma(0.4, 0.3)
    )

    def distribution(self, given: Given) -> tuple[Any, dict[str, Any]]:
        import pymc as pm

        return pm.NegativeBinomial, {"mu": self.mean(given), "alpha": given.shape}

    def variance(self, given: Given) -> np.ndarray:
        mean = self.mean(given)
        return mean + mean**2 / given.shape

    def _ways(self, y: np.ndarray, alpha: Any) -> np.ndarray:
        return loggamma(y + alpha) - loggamma(alpha) - y * np.log(alpha)

    def _kernel(self, y: np.ndarray, given: Given) -> np.ndarray:
        ratio = self.mean(given) / given.shape
        # Only the logarithm is vectorised. Single precision is tested for accuracy before use.
        excess = np.log(1 + ratio) if ratio.dtype == np.float32 else np.log1p(ratio)
        return y * capped(self.link.log_mean(given.eta)) - (y + given.shape) * excess

    def log_likelihood(self, y: np.ndarray, given: Given) -> np.ndarray:
        plain = self._kernel(y, given) + self._ways(y, given.shape) - gammaln(y + 1)
        if np.max(y, initial=0) < LARGE_COUNT:
            return plain
        return np.where(y < LARGE_COUNT, plain, self._of_large(np.maximum(y, LARGE_COUNT), given))

    def _of_large(self, y: np.ndarray, given: Given) -> np.ndarray:
        """`log_likelihood` by Stirling's series for log Γ(y + α) − log Γ(y), which cancels less."""
        mean, alpha = self.mean(given), given.shape
        ways = (y - 0.5) * log1p(alpha / y) + alpha * np.log(y + alpha) - alpha
        ways = ways + (1 / (y + alpha) - 1 / y) / 12 - np.log(y) - loggamma(alpha)
        return ways - alpha * log1p(mean / alpha) - y * log1p(alpha / mean)

    def total(self, y: np.ndarray, weights: np.ndarray, given: Given) -> np.ndarray:
        if y.max() >= LARGE_COUNT:
            return super().total(y, weights, given)
        # Counts repeat, so the costly gamma functions are taken once for each distinct one.
        values, which = np.unique(y, return_inverse=True)
        ways = self._ways(values, given.shape) @ np.bincount(which, weights)
        return np.dot(self._kernel(y, given), weights) + ways

    def score(self, y: np.ndarray, given: Given) -> np.ndarray:
        mean = self.mean(given)
        return (y - mean) / (1 + mean / given.shape) * self.link.rise(given.eta)

    def information(self, given: Given) -> np.ndarray:
        mean = self.mean(given)
        return mean / (1 + mean / given.shape) * self.link.rise(given.eta) ** 2

    def cdf(self, y: np.ndarray, given: Given) -> np.ndarray:
        return betainc(given.shape, y + 1, given.shape / (given.shape + self.mean(given)))

    def simulate(self, rng: np.random.Generator, given: Given) -> np.ndarray:
        frailty = rng.standard_gamma(given.shape, given.eta.shape) / given.shape
        return draw_counts(rng, self.mean(given) * frailty)
