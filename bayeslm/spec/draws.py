"""Draws of a model's parameters."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Draws:
    """Posterior draws, with chains and draws as the first two axes."""

    beta: np.ndarray
    """The coefficients in the data's units."""
    sigma: np.ndarray | None
    """None when σ is fixed."""
    scales: np.ndarray
    """One learned scale after another along the last axis."""
    stats: dict[str, Any] = field(default_factory=dict)
    shape: np.ndarray | None = None
    """None when the family has no shape, or it is fixed."""
    groups: np.ndarray | None = None
    """The sds and correlations of the group effects, term after term."""
    effects: np.ndarray | None = None

    @property
    def pooled_scales(self) -> np.ndarray:
        """Draws × scales."""
        return self.scales.reshape(math.prod(self.beta.shape[:2]), -1)

    def parameters(self) -> np.ndarray:
        """Coefficients, σ, the shape, group sds and scales, as parameters × chains × draws."""
        nuisance = [values[None] for values in (self.sigma, self.shape) if values is not None]
        nuisance += [] if self.groups is None else [np.moveaxis(self.groups, 2, 0)]
        return np.concatenate(
            [np.moveaxis(self.beta, 2, 0), *nuisance, np.moveaxis(self.scales, 2, 0)]
        )
