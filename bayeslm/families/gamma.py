"""The gamma family, for positive amounts whose spread grows with their size."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammainc, loggamma

from bayeslm.families.base import Family, Given
from bayeslm.families.links import capped


@dataclass(frozen=True)
class Gamma(Family):
    """Mean μ and standard deviation σμ. The shape is 1/σ², so σ² is the GLM's dispersion."""

    name = "gamma"
    power = 2
    peer_name = "GammaRegressor"
    notation = "Gamma(mean μ, sd σ·μ)"
    links = ("log",)
    noise = "the noise's standard deviation as a share of the mean"
    support = "above 0"

    def possible(self, y: np.ndarray, trials: Any) -> np.ndarray:
        return y > 0

    def noise_unit(self, y_sd: float) -> float:
        return 1.0

    def distribution(self, given: Given) -> tuple[Any, dict[str, Any]]:
        import pymc as pm

        shape = given.noise**-2
        return pm.Gamma, {"alpha": shape, "beta": shape / self.mean(given)}

    def variance(self, given: Given) -> np.ndarray:
        return (given.noise * self.mean(given)) ** 2

    def _log_ratio(self, y: np.ndarray, given: Given) -> np.ndarray:
        return capped(np.log(y) - self.link.log_mean(given.eta))

    def log_likelihood(self, y: np.ndarray, given: Given) -> np.ndarray:
        shape, log_ratio = given.noise**-2, self._log_ratio(y, given)
        constant = shape * np.log(shape) - loggamma(shape)
        return shape * (log_ratio - np.exp(log_ratio)) + constant - np.log(y)

    def score(self, y: np.ndarray, given: Given) -> np.ndarray:
        return (np.exp(self._log_ratio(y, given)) - 1) * (
            self.link.rise(given.eta) / given.noise**2
        )

    def information(self, given: Given) -> np.ndarray:
        return (self.link.rise(given.eta) / given.noise) ** 2

    def cdf(self, y: np.ndarray, given: Given) -> np.ndarray:
        shape = given.noise**-2
        with np.errstate(divide="ignore"):
            return gammainc(shape, shape * np.exp(self._log_ratio(y, given)))

    def simulate(self, rng: np.random.Generator, given: Given) -> np.ndarray:
        shape = given.noise**-2
        return self.mean(given) * rng.standard_gamma(shape, given.eta.shape) / shape
