"""The Laplace prior, whose mode is the lasso."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslm.priors.base import PenaltyPrior


@dataclass(frozen=True, repr=False)
class Laplace(PenaltyPrior):
    """β has density ∝ exp(−|β − loc| / scale). The mode is the lasso with λ = 2σ²/scale.

    Parameters
    ----------
    scale : float, optional
        With neither `scale` nor `penalty` it is learned from the data.
    loc : float
        The centre.
    penalty : float, optional
        The λ of RSS + λ·Σ|β|, which means a scale of 2σ²/λ.
    relative : bool
        Multiply the scale by σ, as in Park and Casella (2008).

    Examples
    --------
    >>> Laplace(scale=0.5, relative=True)
    Laplace(scale=0.5, relative=True)
    """

    width = 2**0.5
    exponent = 1
    estimator = "lasso"

    @staticmethod
    def log_kernel(z: Any, shape: float) -> Any:
        return -np.abs(z)

    @staticmethod
    def draw_variance(z: float, shape: float, rng: np.random.Generator) -> float:
        """1/ψ is inverse Gaussian with mean 1/|z| and shape 1 (Park and Casella 2008).

        This is the two-root method of Michael, Schucany and Haas (1976), written for ψ itself so
        that it neither cancels nor divides by zero as z goes to 0.
        """
        size = abs(z)
        half = 0.5 * rng.standard_normal() ** 2
        root = size + half + np.sqrt(half * (half + 2 * size))
        return root if rng.random() * (root + size) <= root else size * size / root

    @staticmethod
    def standard_variances(size: Any, shape: float, rng: np.random.Generator) -> Any:
        return rng.exponential(2.0, size)

    def penalty_weights(self, z: Any) -> tuple[Any, Any]:
        return 1.0, 0.0

    def equivalents(self, penalty: float, n: float, y_sd: float) -> dict[str, float]:
        names = ("sklearn_alpha", "statsmodels_alpha", "glmnet_lambda")
        return dict.fromkeys(names, penalty / (2 * n))

    def declare(self, name: str, loc: Any, scale: Any, **keywords: Any) -> Any:
        import pymc as pm

        return pm.Laplace(name, mu=loc, b=scale, **keywords)

    def declare_smooth(self, name: str, loc: Any, scale: Any, **keywords: Any) -> tuple[Any, list]:
        import pymc as pm

        up, down = (
            pm.Exponential(f"{name}_{side}", scale=scale, default_transform=None, **keywords)
            for side in ("up", "down")
        )
        # Two exponentials carry 1/scale twice, the Laplace once. It matters when σ is in the scale.
        pm.Potential(f"{name}_normaliser", (pm.math.log(scale) * pm.math.ones_like(up)).sum())
        return loc + up - down, [up, down]

    def law(self) -> Any:
        from scipy import stats

        return stats.laplace()

    def declare_positive(self, name: str) -> Any:
        import pymc as pm

        if self.loc <= 0:
            return pm.Exponential(name, scale=self.scale)
        return pm.Truncated(name, pm.Laplace.dist(mu=self.loc, b=self.scale), lower=0)
