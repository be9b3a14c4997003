"""A flat prior within limits, for an intercept that the likelihood does not bound."""

from dataclasses import dataclass
from typing import Any

from bayeslm.priors.base import checked
from bayeslm.priors.flat import Flat


@dataclass(frozen=True, repr=False)
class BoundedFlat(Flat):
    """A constant density from `lower` to `upper`.

    It adds no penalty, so the mode is that of `Flat`, and only the samplers meet the limits.
    """

    lower: float
    upper: float

    roles = ("intercept",)

    def __post_init__(self) -> None:
        checked("The lower limit", self.lower, positive=False)
        checked("The upper limit", self.upper, positive=False)

    @property
    def limits(self) -> tuple[float, float]:
        return self.lower, self.upper

    def declare(self, name: str, loc: Any, scale: Any, **keywords: Any) -> Any:
        import pymc as pm

        return pm.Uniform(name, self.lower, self.upper, default_transform=None, **keywords)

    def declare_smooth(self, name: str, loc: Any, scale: Any, **keywords: Any) -> tuple[Any, list]:
        return super().declare(name, loc, scale, **keywords), []

    def notation(self, loc: str, scale: str) -> str:
        return f"Uniform({self.lower:.4g}, {self.upper:.4g})"
