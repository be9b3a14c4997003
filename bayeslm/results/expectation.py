"""The expected response in its own units, under each draw of the parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from bayeslm.families.base import Family, Given
from bayeslm.formula.response import Response

_AFFINE = ("add", "multiply")
_LOGARITHMS = ("log", "log1p")
_NOISE_NODES = 16


@dataclass(frozen=True)
class Expectation:
    """The way from the linear predictor η to E[y], through the link and any transform of y."""

    family: Family
    response: Response

    @property
    def undoes(self) -> bool:
        """Whether there is a transform to undo. One with no inverse is left in place."""
        return self.response.transformed and self.response.invertible and not self.family.discrete

    @property
    def curves(self) -> list[str]:
        """The steps of the undone transform that are not a mere change of units."""
        steps = self.response.steps if self.undoes else None
        return [name for name, _ in steps or () if name not in _AFFINE]

    @property
    def linear(self) -> bool:
        """Whether E[y] is linear in η, so that averaging over rows or groups can come first."""
        return self.family.has_link("identity") and not self.curves

    @property
    def exponential(self) -> bool:
        """Whether E[y] can grow exponentially with η. A custom link is taken to allow that."""
        if self.family.binary:
            return False
        grows = any(name in (*_LOGARITHMS, "arcsinh") for name in self.curves)
        return grows or not self.family.has_link("identity")

    @property
    def logged(self) -> float | None:
        """k, if the response is a logarithm such that y is exp(k·η) in some units."""
        if len(self.curves) != 1 or self.curves[0] not in _LOGARITHMS:
            return None
        rate = 1.0
        for name, constant in self.response.steps or ():
            if name in _LOGARITHMS:
                break
            if name == "multiply":
                rate /= constant
        return rate

    @property
    def ratio(self) -> str | None:
        """What exp(coefficient) is a ratio of, if of anything: "odds", "rate" and so on."""
        if self.family.has_link("identity"):
            steps = self.response.steps or ()
            rescaled = all(name == "multiply" for name, _ in steps[1:])
            return "median" if steps[:1] == (("log", 0.0),) and rescaled else None
        if self.undoes and any(name != "multiply" for name, _ in self.response.steps or ()):
            return None  # It would be a ratio of the transformed response.
        ratio = self.family.link.ratio
        return "rate" if ratio == "mean" and self.family.discrete else ratio

    def raw(self, values: np.ndarray) -> np.ndarray:
        """Return values of the modelled response in the column's own units."""
        return self.response.inverse(values) if self.undoes else values

    def given_groups(self, given: Given) -> np.ndarray:
        """Return E[y] given η.

        The inverse transform is averaged over Gaussian noise, since the inverse of the mean would
        understate E[y]: for log y, by the factor exp(σ²/2).
        """
        mean = self.family.mean(given)
        if not (self.curves and self.family.normal):
            return self.raw(mean)
        variance = self.family.variance(given)
        if (rate := self.logged) is not None:
            return self.raw(mean + rate * variance / 2)
        return _normal_average(self.raw, mean, variance, _NOISE_NODES)

    def link_slope(self, eta: np.ndarray) -> np.ndarray:
        """Return dμ/dη."""
        if not self.family.has_link("logit"):
            return self.family.link.slope(eta)
        # Single precision is several times as fast. Nothing cancels in this form, so it keeps six
        # digits, which is far more than the draws determine.
        odds = np.exp(-np.abs(eta.astype(np.float32)))
        return odds / (1 + odds) ** 2

    def over_groups(self, given: Given, variance: np.ndarray) -> np.ndarray:
        """Return E[y] averaged over group effects that add Normal(0, `variance`) to η."""

        def at(eta: np.ndarray) -> np.ndarray:
            return self.given_groups(given._replace(eta=eta))

        if self.linear:
            return at(given.eta)
        if self.family.has_link("log") and not self.curves:
            return at(given.eta + variance / 2)
        if self.family.has_link("identity") and (rate := self.logged) is not None:
            return at(given.eta + rate * variance / 2)
        # The logistic function has poles at ±iπ, so five digits take about 3.5·variance nodes.
        widest = np.quantile(variance.max(axis=0, initial=0), 0.99)
        return _normal_average(at, given.eta, variance, int(min(10 + 3.5 * widest, 100)))


@cache
def _hermite_rule(size: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.hermite_e.hermegauss(size)
    return nodes, weights / weights.sum()


def _normal_average(
    function: Callable[[np.ndarray], np.ndarray], mean: np.ndarray, variance: np.ndarray, size: int
) -> np.ndarray:
    """Return the mean of a function of a Normal variable, by Gauss–Hermite quadrature."""
    sd, total = np.sqrt(variance), np.zeros_like(mean)
    for node, weight in zip(*_hermite_rule(size), strict=True):
        total += weight * function(mean + node * sd)
    return total
