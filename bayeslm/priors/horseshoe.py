"""The horseshoe prior."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslm.errors import BayeslmError
from bayeslm.priors.base import Prior


@dataclass(frozen=True, repr=False)
class Horseshoe(Prior):
    """β ~ N(0, τ²λ²) with λ half-Cauchy (Carvalho, Polson and Scott 2010).

    It shrinks noise almost to zero and leaves large effects almost alone. It has no mode.

    Parameters
    ----------
    scale : float, optional
        The global scale τ. By default it is learned, under a half-Cauchy prior; for a binary
        response, under a half-t.
    signals : float, optional
        How many slopes are expected to matter, which sets the scale of τ's prior.
    slab : float, optional
        Regularises the prior: large effects are shrunk as by a Normal with this sd, on the same
        columns as τ (Piironen and Vehtari 2017).

    Examples
    --------
    >>> Horseshoe(signals=5, slab=2)
    Horseshoe(signals=5, slab=2)
    """

    scale: float | None = None
    signals: float | None = None
    slab: float | None = None

    roles = ("slopes",)
    has_mode = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale is not None and self.signals is not None:
            raise BayeslmError("Horseshoe's signals sets the prior of its scale, so give only one.")

    @property
    def standard(self) -> tuple[float, float, float]:
        return 0.0, math.nan if self.scale is None else self.scale, 0.0

    @property
    def cap(self) -> float:
        return self.slab or math.inf

    @property
    def tail(self) -> float:
        return math.inf if self.slab else 1.0

    def scale_prior(self, size: float, error: float, count: int) -> tuple[float, float]:
        if self.signals is None:
            return 1, size
        if self.signals >= count:
            raise BayeslmError(f"Horseshoe's signals must be fewer than its {count:,} slopes.")
        return 1, self.signals / (count - self.signals) * error

    @staticmethod
    def log_kernel(z: Any, shape: float) -> Any:
        """log(e^x·E₁(x)) at x = z²/2. Past the range of E₁, two terms of its series suffice."""
        from scipy.special import exp1

        x = np.maximum(0.5 * z * z, 1e-300)
        near = np.minimum(x, 600.0)
        return np.where(x < 600, near + np.log(exp1(near)), -np.log(x + 1))

    @staticmethod
    def draw_variance(z: float, shape: float, rng: np.random.Generator) -> float:
        """w = 1/ψ has density ∝ exp(−xw)/(1 + w), with x = z²/2. It is drawn by rejection.

        The envelope is 1/(1 + w) up to w = 1/x, and falls exponentially from there.
        """
        x = max(0.5 * z * z, 1e-200)
        if not math.isfinite(z * z):  # No proposal would ever be accepted.
            return z * z
        if x >= 1:
            while True:
                w = rng.standard_exponential() / x
                if rng.random() * (1 + w) < 1:
                    return 1 / w
        head, tail = np.log1p(1 / x), np.exp(-1.0) / (1 + x)
        while True:
            if rng.random() * (head + tail) < head:
                w = np.expm1(head * rng.random())
                if w > 0 and rng.standard_exponential() > x * w:
                    return 1 / w
            else:
                w = (1 + rng.standard_exponential()) / x
                if rng.random() * (1 + w) < 1 + 1 / x:
                    return 1 / w

    @staticmethod
    def standard_variances(size: Any, shape: float, rng: np.random.Generator) -> Any:
        return rng.standard_cauchy(size) ** 2

    def declare(self, name: str, loc: Any, scale: Any, **keywords: Any) -> Any:
        """Non-centred, with λ as a half-Normal times the root of an inverse gamma.

        That product is half-Cauchy, and NUTS explores it far better than the Cauchy's own tail.
        """
        import pymc as pm

        cap = keywords.pop("cap", None)
        local = pm.HalfNormal(f"{name}_local_normal", **keywords)
        local = local * pm.math.sqrt(pm.InverseGamma(f"{name}_local_gamma", 0.5, 0.5, **keywords))
        sd = scale * local
        if cap is not None:
            sd = sd / pm.math.sqrt(1 + (sd / cap) ** 2)
        value = sd * pm.Normal(f"{name}_standard", **keywords)
        return pm.Deterministic(name, value, dims=keywords.get("dims"))

    def notation(self, loc: str, scale: str) -> str:
        return (
            f"Horseshoe({scale})"
            if self.slab is None
            else f"Horseshoe({scale}, slab {self.slab:g})"
        )
