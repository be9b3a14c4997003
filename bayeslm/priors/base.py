"""What the engines need from a prior."""

import math
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from bayeslm.errors import BayeslmError


def checked(name: str, value: object, *, positive: bool = True) -> float:
    """`value` as a float, or an error that says what `name` must be."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (number > 0 or not positive):
            if positive and not 1e-60 <= number <= 1e60:
                raise BayeslmError(f"{name} must lie between 1e-60 and 1e60, not {value!r}.")
            return number
    kind = "positive" if positive else "finite"
    raise BayeslmError(f"{name} must be a {kind} number, not {value!r}.")


@dataclass(frozen=True, repr=False)
class Prior:
    """A density, known to the engines through z = (x − loc) / scale and one shape number.

    `log_kernel`, `draw_variance` and `standard_variances` are plain functions of floats, because
    the samplers compile them with numba. `log_kernel` also takes arrays.
    """

    roles: ClassVar[tuple[str, ...]] = ()
    """Which of "slopes", "intercept" and "noise" it may be put on."""
    proper: ClassVar[bool] = True
    has_mode: ClassVar[bool] = True
    width: ClassVar[float] = 1.0
    """Roughly the standard deviation of z."""
    draw_variance: ClassVar[Callable[..., float] | None] = None
    """For a scale mixture z ~ N(0, ψ): `(z, shape, rng) -> ψ`, a draw of ψ given z."""

    def __new__(cls, *arguments: float, **keywords: float | None) -> Self:
        if len(arguments) > len(cls.__match_args__) and hasattr(cls, "loc"):
            example = ", ".join(f"{name}=..." for name in (*cls.__match_args__, "loc", "scale"))
            raise BayeslmError(
                "Libraries disagree on whether the location or the scale comes first, so name "
                f"them: {cls.__name__}({example})."
            )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(field.default, bool):
                if not isinstance(value, bool):
                    raise BayeslmError(f"{field.name} must be True or False, not {value!r}.")
            elif value is not None or field.default is not None:
                name = f"{type(self).__name__}'s {field.name}"
                checked(name, value, positive=field.name != "loc")

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords that rebuild this prior, defaults left out."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name: value.item() if isinstance(value, np.generic) else value
            for field, value in values
            if field.default is MISSING or value != field.default
        }

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{type(self).__name__}({arguments})"

    @property
    def standard(self) -> tuple[float, float, float]:
        """The location, the scale (NaN when it is to be learned) and the shape."""
        return 0.0, 1.0, 0.0

    @property
    def sigma_power(self) -> int:
        """The power of σ that multiplies the scale."""
        return 0

    @property
    def cap(self) -> float:
        """An sd c such that a variance v acts as 1/(1/v + 1/c²)."""
        return math.inf

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest value that it allows an intercept."""
        return -math.inf, math.inf

    @property
    def tail(self) -> float:
        """The power of 1/z with which the chance of a value beyond z falls."""
        return math.inf

    def scale_prior(self, size: float, error: float, count: int) -> tuple[float, float]:
        """The df and scale of a learned scale's half-t prior.

        `size` is a large effect, and `error` the standard error of one of the `count` slopes.
        """
        return 3, size

    @staticmethod
    def standard_variances(size: Any, shape: float, rng: np.random.Generator) -> Any:
        """Draws of ψ from the prior itself; one float if `size` is None."""
        return np.ones(size)

    @staticmethod
    def log_kernel(z: Any, shape: float) -> Any:
        """The log density of z, up to a constant."""
        raise NotImplementedError

    def penalty_weights(self, z: Any) -> tuple[Any, Any]:
        """(a, b) such that a|z| + bz²/2 is tangent to −`log_kernel` at z.

        On a coefficient the tangent must also lie above it, so that minimising one lowers the
        other (Hunter and Lange 2004).
        """
        raise NotImplementedError

    def slope(self, z: Any) -> Any:
        """The derivative of `log_kernel`."""
        absolute, square = self.penalty_weights(z)
        return -absolute * np.sign(z) - square * z

    def law(self) -> Any:
        """The distribution of z, as SciPy has it, for a prior that can be put on the noise."""
        raise NotImplementedError

    def declare(self, name: str, loc: Any, scale: Any, **keywords: Any) -> Any:
        """Add coefficients with this prior to the current PyMC model."""
        raise NotImplementedError

    def declare_smooth(self, name: str, loc: Any, scale: Any, **keywords: Any) -> tuple[Any, list]:
        """`declare` with the same mode and no kink; also the variables to bound below by 0."""
        return self.declare(name, loc, scale, **keywords), []

    def declare_positive(self, name: str) -> Any:
        """Add a positive quantity with this prior to the current PyMC model."""
        raise NotImplementedError

    def notation(self, loc: str, scale: str) -> str:
        """The distribution as a textbook writes it."""
        return f"{type(self).__name__}({loc}, {scale})"


@dataclass(frozen=True, repr=False, kw_only=True)
class PenaltyPrior(Prior):
    """Density ∝ exp(−|z|^q / q). The mode minimises RSS + λ·Σ|β|^q with λ = 2σ² / (q·scale^q)."""

    scale: float | None = None
    loc: float = 0.0
    penalty: float | None = None
    relative: bool = False

    roles = ("slopes", "intercept", "noise")
    exponent: ClassVar[int]
    estimator: ClassVar[str]
    """The name of the penalised estimate that the mode equals."""

    def __post_init__(self) -> None:
        name = type(self).__name__
        if isinstance(self.penalty, Real) and self.penalty == 0:
            raise BayeslmError(f"{name}(penalty=0) is no prior at all: write Flat().")
        super().__post_init__()
        if self.penalty is not None and (self.scale is not None or self.relative):
            raise BayeslmError(
                f"{name}'s penalty sets its scale, so give penalty without scale or relative."
            )

    @property
    def standard(self) -> tuple[float, float, float]:
        if self.penalty is not None:
            return self.loc, (2 / (self.exponent * self.penalty)) ** (1 / self.exponent), 0.0
        return self.loc, math.nan if self.scale is None else self.scale, 0.0

    @property
    def sigma_power(self) -> int:
        return int(self.relative) if self.penalty is None else 2 // self.exponent

    def implied_penalty(self, scale: float, sigma: float) -> float:
        """The λ of RSS + λ·pen(β) when the prior's scale is `scale`·σ^`sigma_power`."""
        q = self.exponent
        return 2 * sigma ** (2 - q * self.sigma_power) / (q * scale**q)

    def equivalents(self, penalty: float, n: float, y_sd: float) -> dict[str, float]:
        """λ in other libraries' conventions, for n rows."""
        raise NotImplementedError
