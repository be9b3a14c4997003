"""The shape that every sampler has."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all."""


def silent(stage: str, done: int, total: int) -> None:
    """A `Progress` that shows nothing."""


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


class Unsuitable(Exception):
    """Raised by a sampler whose run shows that it would mix badly. Another can take over."""


class Sampler(Protocol):
    name: str
    reason: str
    """Why it suits the model, in a sentence."""
    independent: bool
    """Whether its draws are independent by construction."""

    def run(self, draws: int, progress: Progress) -> Draws:
        """Sample until each chain has `draws` draws, and return them all."""
