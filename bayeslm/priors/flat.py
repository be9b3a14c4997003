"""The flat prior."""

from dataclasses import dataclass
from typing import Any, ClassVar

from bayeslm.priors.base import Prior


@dataclass(frozen=True, repr=False)
class Flat(Prior):
    """A constant density: no prior. The mode of β is least squares.

    Examples
    --------
    >>> Flat()
    Flat()
    """

    roles: ClassVar[tuple[str, ...]] = ("slopes", "intercept", "noise")
    proper = False

    @staticmethod
    def log_kernel(z: Any, shape: float) -> Any:
        return 0.0 * z

    def penalty_weights(self, z: Any) -> tuple[Any, Any]:
        return 0.0, 0.0

    def declare(self, name: str, loc: Any, scale: Any, **keywords: Any) -> Any:
        import pymc as pm

        return pm.Flat(name, **keywords)

    def declare_positive(self, name: str) -> Any:
        import pymc as pm

        return pm.HalfFlat(name)

    def notation(self, loc: str, scale: str) -> str:
        return "Flat"
