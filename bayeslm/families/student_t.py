"""Student's t family, for robust regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import loggamma, stdtr

from bayeslm.families.base import Given, Shape
from bayeslm.families.gaussian import Located
from bayeslm.priors.inverse_gamma import InverseGamma


@dataclass(frozen=True)
class StudentT(Located):
    """(y − μ)/σ has Student's t distribution with ν degrees of freedom."""

    name = "student_t"
    notation = "StudentT(ν, μ, σ)"
    links = ("identity",)
    noise = "the scale of the noise"
    # The prior's median is 6. It all but rules out ν < 1, and leaves room for tails that are nearly
    # Normal. Were ν allowed down to 0, a few tied responses would leave no posterior (Fernández and
    # Steel 1999).
    shape = Shape(
        "nu", "df", "ν", "the degrees of freedom: small means heavy tails", InverseGamma(2, 10), 0.5
    )
    heavy_tailed = True

    def distribution(self, given: Given) -> tuple[Any, dict[str, Any]]:
        import pymc as pm

        return pm.StudentT, {"nu": given.shape, "mu": self.mean(given), "sigma": given.noise}

    def variance(self, given: Given) -> np.ndarray:
        nu = np.asarray(given.shape, float)
        return given.noise**2 * np.divide(nu, nu - 2, out=np.full(nu.shape, np.inf), where=nu > 2)

    def log_likelihood(self, y: np.ndarray, given: Given) -> np.ndarray:
        z, nu = self.standardised(y, given), given.shape
        constant = (
            loggamma((nu + 1) / 2) - loggamma(nu / 2) - np.log(np.sqrt(np.pi * nu) * given.noise)
        )
        return constant - (nu + 1) / 2 * np.log(1 + z * z / nu)

    def score(self, y: np.ndarray, given: Given) -> np.ndarray:
        z, nu = self.standardised(y, given), given.shape
        return z / (nu + z * z) * ((nu + 1) / given.noise * self.link.slope(given.eta))

    def information(self, given: Given) -> np.ndarray:
        return (
            (given.shape + 1) / (given.shape + 3) * (self.link.slope(given.eta) / given.noise) ** 2
        )

    def curvature(self, y: np.ndarray, given: Given) -> np.ndarray:
        """Far out it falls as the row's weight in the EM algorithm does."""
        z = self.standardised(y, given)
        return self.information(given) * np.minimum(
            10 * (given.shape + 3) / (given.shape + z * z), 1
        )

    def cdf(self, y: np.ndarray, given: Given) -> np.ndarray:
        return stdtr(given.shape, self.standardised(y, given))

    def simulate(self, rng: np.random.Generator, given: Given) -> np.ndarray:
        return self.mean(given) + given.noise * rng.standard_t(given.shape, given.eta.shape)
