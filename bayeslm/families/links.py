"""Links. Each is defined once, by its inverse, for NumPy arrays and PyTensor tensors alike."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import special

from bayeslm.errors import BayeslmError

LARGEST = 300.0
"""exp() is cut off here, where its square still fits in a float."""


def capped(x: Any) -> Any:
    """x, or `LARGEST` if that is less. Looking is several times as fast as `np.minimum`."""
    return x if np.size(x) > 2000 and x.max() <= LARGEST else np.minimum(x, LARGEST)


_NUMPY = SimpleNamespace(
    exp=lambda x: np.exp(capped(x)),
    log=np.log,
    log1p=np.log1p,
    log_expit=special.log_expit,
    log_ndtr=special.log_ndtr,
    log1mexp=lambda x: np.log(-np.expm1(x)),
    maximum=np.maximum,
)


def _functions(eta: Any) -> Any:
    """The elementary functions for η's kind of array."""
    if isinstance(eta, np.ndarray | np.generic | float):
        return _NUMPY
    import pymc as pm
    import pytensor.tensor as pt

    return SimpleNamespace(
        exp=pt.exp,
        log=pt.log,
        log1p=pt.log1p,
        log_expit=lambda x: -pt.softplus(-x),
        log_ndtr=lambda x: pm.logcdf(pm.Normal.dist(), x),
        log1mexp=pt.log1mexp,
        maximum=pt.maximum,
    )


class BaseLink:
    """μ = g⁻¹(η). A link gives `mean` and `slope`, or their safer logarithmic forms."""

    name: str
    ratio: str | None = None
    """What exp(β) is a ratio of, where it is one."""

    def mean(self, eta: Any) -> Any:
        return _functions(eta).exp(self.log_mean(eta))

    def slope(self, eta: Any) -> Any:
        """dμ/dη."""
        return self.mean(eta) * self.rise(eta)

    def log_mean(self, eta: Any) -> Any:
        return _functions(eta).log(self.mean(eta))

    def log_complement(self, eta: Any) -> Any:
        """log(1 − μ)."""
        return _functions(eta).log1p(-self.mean(eta))

    def rise(self, eta: Any) -> Any:
        """The derivative of log μ."""
        return self.slope(eta) / self.mean(eta)

    def fall(self, eta: Any) -> Any:
        """The derivative of −log(1 − μ)."""
        return self.slope(eta) / (1 - self.mean(eta))

    def log_odds(self, eta: Any) -> Any:
        return self.log_mean(eta) - self.log_complement(eta)

    def of(self, mean: float) -> float:
        """g(μ), by bisection, so that a link need not state it."""
        size = np.r_[0.0, np.logspace(-30, 30, 121)]
        with np.errstate(all="ignore"):
            for grid in (size, -size):
                side = np.sign(self.mean(grid) - mean)
                for i in np.flatnonzero(side[:-1] * side[1:] <= 0)[:1]:
                    ends = grid[i : i + 2]
                    for _ in range(6):
                        points = np.linspace(ends[0], ends[1], 513)
                        last = np.flatnonzero(np.sign(self.mean(points[:-1]) - mean) == side[i])[-1]
                        ends = points[last : last + 2]
                    return float(ends[0])
        raise BayeslmError(f"The {self.name} link cannot reach the response's mean, {mean:g}.")


class Identity(BaseLink):
    name = "identity"

    def mean(self, eta: Any) -> Any:
        return eta

    def slope(self, eta: Any) -> Any:
        return 1.0

    def of(self, mean: float) -> float:
        return mean


class Log(BaseLink):
    name, ratio = "log", "mean"

    def log_mean(self, eta: Any) -> Any:
        return eta

    def rise(self, eta: Any) -> Any:
        return 1.0


class Logit(BaseLink):
    name, ratio = "logit", "odds"

    def mean(self, eta: Any) -> Any:
        if _functions(eta) is not _NUMPY:
            return super().mean(eta)
        with np.errstate(over="ignore"):  # This is several times as fast as SciPy's expit.
            return 1 / (1 + np.exp(-eta))

    def log_mean(self, eta: Any) -> Any:
        return _functions(eta).log_expit(eta)

    def log_complement(self, eta: Any) -> Any:
        return self.log_mean(-eta)

    def rise(self, eta: Any) -> Any:
        return special.expit(-eta)

    def fall(self, eta: Any) -> Any:
        return special.expit(eta)

    def log_odds(self, eta: Any) -> Any:
        return eta


class Probit(BaseLink):
    name = "probit"

    def mean(self, eta: Any) -> Any:
        return special.ndtr(eta) if _functions(eta) is _NUMPY else super().mean(eta)

    def log_mean(self, eta: Any) -> Any:
        return _functions(eta).log_ndtr(eta)

    def log_complement(self, eta: Any) -> Any:
        return self.log_mean(-eta)

    def rise(self, eta: Any) -> Any:
        return np.sqrt(2 / np.pi) / special.erfcx(-eta / np.sqrt(2))

    def fall(self, eta: Any) -> Any:
        return self.rise(-eta)


class Cloglog(BaseLink):
    name, ratio = "cloglog", "hazard"

    def log_mean(self, eta: Any) -> Any:
        # Below −40, log μ equals η to rounding error, and exp(η) is on its way to underflow.
        functions = _functions(eta)
        floor = functions.maximum(eta, -40.0)
        return functions.log1mexp(self.log_complement(floor)) + (eta - floor)

    def log_complement(self, eta: Any) -> Any:
        return -_functions(eta).exp(eta)

    def rise(self, eta: Any) -> Any:
        return 1 / special.exprel(self.fall(eta))

    def fall(self, eta: Any) -> Any:
        return _NUMPY.exp(eta)


@dataclass(frozen=True)
class Link(BaseLink):
    """A link of your own, given by its inverse μ = g⁻¹(η).

    Parameters
    ----------
    inverse : callable
        Monotone and differentiable, written with arithmetic and `pymc.math`. PyTensor supplies its
        derivative.
    name : str

    Examples
    --------
    >>> Link(lambda eta: eta**2, "sqrt").slope(np.array([3.0]))
    array([6.])
    """

    inverse: Callable[[Any], Any]
    name: str = "custom"

    @cached_property
    def _compiled(self) -> Any:
        import pytensor
        import pytensor.tensor as pt

        eta = pt.dvector("eta")
        try:
            mean = self.inverse(eta)
            outputs = mean, pytensor.grad(mean.sum(), eta)
            return [pytensor.function([eta], output, mode="FAST_COMPILE") for output in outputs]
        except Exception as error:
            raise BayeslmError(
                "A link's inverse must be a differentiable function written with arithmetic and "
                f"pymc.math, but PyTensor could not trace it: {error}"
            ) from error

    def __getstate__(self) -> dict[str, Any]:
        return {"inverse": self.inverse, "name": self.name}

    def _evaluate(self, which: int, eta: Any) -> np.ndarray:
        with _LOCK:  # A compiled PyTensor function keeps its inputs in shared storage.
            return self._compiled[which](np.ravel(eta).astype(float)).reshape(np.shape(eta))

    def mean(self, eta: Any) -> Any:
        return self._evaluate(0, eta) if _functions(eta) is _NUMPY else self.inverse(eta)

    def slope(self, eta: Any) -> Any:
        return self._evaluate(1, eta)


_LOCK = threading.Lock()
LINKS: dict[str, BaseLink] = {
    link.name: link for link in (Identity(), Log(), Logit(), Probit(), Cloglog())
}
