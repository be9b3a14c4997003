"""Student's t prior."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from bayeslm.priors.base import Prior


@dataclass(frozen=True, repr=False)
class StudentT(Prior):
    """Student's t, cut off at zero on a positive quantity. `df=1` is the Cauchy.

    On the slopes its scale is learned unless one is given.

    Examples
    --------
    >>> StudentT(df=3, scale=10)
    StudentT(df=3, scale=10)
    """

    df: float
    _: KW_ONLY
    scale: float | None = None
    loc: float = 0.0

    roles = ("slopes", "intercept", "noise")

    @property
    def standard(self) -> tuple[float, float, float]:
        return self.loc, np.nan if self.scale is None else self.scale, self.df

    @property
    def tail(self) -> float:
        return self.df

    @staticmethod
    def log_kernel(z: Any, shape: float) -> Any:
        return -0.5 * (shape + 1) * np.log1p(z * z / shape)

    @staticmethod
    def draw_variance(z: float, shape: float, rng: np.random.Generator) -> float:
        """ψ is inverse gamma with shape (ν + 1)/2 and scale (ν + z²)/2."""
        return 0.5 * (shape + z * z) / rng.standard_gamma(0.5 * (shape + 1))

    @staticmethod
    def standard_variances(size: Any, shape: float, rng: np.random.Generator) -> Any:
        return shape / rng.chisquare(shape, size)

    def penalty_weights(self, z: Any) -> tuple[Any, Any]:
        return 0.0, (self.df + 1) / (self.df + z * z)

    def declare(self, name: str, loc: Any, scale: Any, **keywords: Any) -> Any:
        import pymc as pm

        return pm.StudentT(name, nu=float(self.df), mu=loc, sigma=scale, **keywords)

    def law(self) -> Any:
        from scipy import stats

        return stats.t(self.df)

    def declare_positive(self, name: str) -> Any:
        import pymc as pm

        if self.loc == 0:
            return pm.HalfStudentT(name, nu=float(self.df), sigma=self.scale)
        whole = pm.StudentT.dist(nu=float(self.df), mu=self.loc, sigma=self.scale)
        return pm.Truncated(name, whole, lower=0)

    def notation(self, loc: str, scale: str) -> str:
        return f"StudentT(ν={self.df:g}, {loc}, {scale})"
