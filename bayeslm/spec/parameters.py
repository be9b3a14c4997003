"""Unknowns with their priors: a positive quantity, and a block of coefficients."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslm.priors.base import Prior


@dataclass(frozen=True)
class Positive:
    """An unknown x > 0, whose prior was declared on x^`power` and is cut off at zero."""

    prior: Prior
    power: int = 1

    def _standardised(self, x: Any) -> Any:
        loc, scale, _ = self.prior.standard
        return (x**self.power - loc) / scale

    def log_density(self, x: Any) -> Any:
        """The log density of the declared variable, with no Jacobian: what a mode maximises."""
        return self.prior.log_kernel(self._standardised(x), self.prior.standard[2])

    def log_density_of_log(self, log_x: Any) -> Any:
        """The log density of log x: what a sampler needs."""
        return self.log_density(np.exp(log_x)) + self.power * log_x

    def log_normaliser(self) -> float:
        """What `log_density_of_log` lacks. An improper prior lacks nothing."""
        if not self.prior.proper:
            return 0.0
        (loc, scale, shape), law = self.prior.standard, self.prior.law()
        gap = law.logpdf(1.0) - self.prior.log_kernel(1.0, shape)
        return float(gap - np.log(scale / self.power) - law.logsf(-loc / scale))

    def elasticity(self, x: Any) -> Any:
        """The derivative of `log_density` with respect to log x."""
        slope = self.prior.slope(self._standardised(x)) / self.prior.standard[1]
        return slope * self.power * x**self.power

    @property
    def landmarks(self) -> np.ndarray:
        """Values of x near which the prior changes shape, for a search not to step over."""
        loc, scale, _ = self.prior.standard
        points = np.array([loc - scale, loc, loc + scale, scale] if self.prior.proper else [])
        return points[points > 0] ** (1 / self.power)


@dataclass(frozen=True)
class Block:
    """Parameters that share a prior: θⱼ·unitⱼ has scale `scale`·σ^`sigma_power`.

    `unit` is what each column is divided by before the prior applies. `scale` is a number, or a
    `Positive` when it is learned.
    """

    prior: Prior
    columns: np.ndarray
    unit: np.ndarray
    scale: float | Positive

    @property
    def loc(self) -> np.ndarray:
        return self.prior.standard[0] / self.unit

    @property
    def cap_precision(self) -> np.ndarray:
        return (self.unit / self.prior.cap) ** 2

    def precision(self, spread: Any, psi: Any) -> np.ndarray:
        """Each parameter's prior precision, given its local variance."""
        return 1 / (spread**2 * psi) + self.cap_precision

    def spread(self, sigma: Any, scale: Any = None) -> Any:
        """Each parameter's prior scale in the data's units; a learned `scale` must be given."""
        return (self.scale if scale is None else scale) * sigma**self.prior.sigma_power / self.unit


def columns_of(blocks: list[Block]) -> np.ndarray:
    """The blocks' columns, one block after another."""
    return np.concatenate([np.zeros(0, int), *(block.columns for block in blocks)])
