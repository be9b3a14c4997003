"""Polynomial and spline bases, with their state kept as plain JSON."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslm.tables import limits


@dataclass(frozen=True)
class Basis:
    """Several columns made from one."""

    columns: np.ndarray  # (k, n)
    first: int  # the number in the first column's name
    spans_intercept: bool = False  # they sum to 1, so beside an intercept the first is left out
    outside: np.ndarray | None = None  # the rows that are extrapolated without the user's say

    def names(self, name: str, reduced: bool) -> list[str]:
        return [f"{name}[{self.first + i}]" for i in range(reduced, len(self.columns))]

    def values(self, reduced: bool) -> np.ndarray:
        return self.columns[int(reduced) :]


def _limit(size: float) -> None:
    limits.require(size, limits.BASIS_SIZE, "It asks for", "degrees of freedom", "Use fewer.")


def polynomial(state: dict[str, Any], x: np.ndarray, degree: int = 1, raw: bool = False) -> Basis:
    """Polynomials of degree 1 to `degree`, orthonormal on the training rows unless `raw`."""
    from formulaic.transforms import poly

    if not isinstance(degree, int) or degree < 1:
        raise ValueError("Write poly(x, degree), with one column and a whole degree of 1 or more.")
    _limit(degree)
    if not (state or raw) and degree >= (distinct := len(np.unique(x))):
        raise ValueError(f"The degree must be less than the {distinct} distinct values.")
    working = {key: dict(enumerate(values)) for key, values in state.items()}
    columns = np.asarray(poly(x, degree, raw, _state=working)).T
    state.update({key: [float(v[k]) for k in sorted(v)] for key, v in working.items()})
    return Basis(columns, first=0 if raw else 1)


def spline(
    kind: str, state: dict[str, Any], x: np.ndarray, df: int | None = None, **options: Any
) -> Basis:
    """A B-spline ("bs"), natural cubic ("cr") or cyclic cubic ("cc") basis."""
    from formulaic.transforms import TRANSFORMS

    _limit(max(df or 0, options.get("degree", 0), len(options.get("knots") or ())))
    if options.get("knots"):
        options["knots"] = sorted(options["knots"])
    working = dict(state)
    if working.get("constraints") is not None:
        working["constraints"] = np.array(working["constraints"])
    compute: Any = TRANSFORMS[kind]
    fields = dict(compute(x, df, **{"extrapolation": "extend"} | options, _state=working))
    state.update({key: np.asarray(value).tolist() for key, value in working.items()})
    outside = (x < state["lower_bound"]) | (x > state["upper_bound"])
    complete = options.get("include_intercept") if kind == "bs" else not options.get("constraints")
    return Basis(
        np.array([np.broadcast_to(field, x.shape) for field in fields.values()], dtype=float),
        first=min(fields),
        spans_intercept=bool(complete),
        outside=None if "extrapolation" in options or kind == "cc" else outside,
    )


def natural_spline(
    state: dict[str, Any],
    x: np.ndarray,
    df: int | None = None,
    knots: list[float] | float | None = None,
    intercept: bool = False,
    boundary_knots: list[float] | None = None,
) -> Basis:
    """R's ns: the cubic B-splines whose second derivative is zero at both boundary knots.

    Beyond the boundary knots each column continues as a straight line.
    """
    from scipy.interpolate import BSpline

    if not state:
        state.update(_natural_knots(x, df, knots, intercept, boundary_knots))
    lower, upper = state["lower_bound"], state["upper_bound"]
    all_knots = np.r_[[lower] * 4, state["knots"], [upper] * 4]
    splines = BSpline(all_knots, np.eye(len(all_knots) - 4)[:, int(not intercept) :], 3)
    inside = np.clip(x, lower, upper)
    values = splines(inside) + (x - inside)[:, None] * splines(inside, nu=1)
    rotation, _ = np.linalg.qr(splines([lower, upper], nu=2).T, mode="complete")
    outside = x != inside if boundary_knots is None else None
    return Basis((values @ rotation[:, 2:]).T, 1, bool(intercept), outside)


def _natural_knots(
    x: np.ndarray,
    df: int | None,
    knots: list[float] | float | None,
    intercept: bool,
    boundary_knots: list[float] | None,
) -> dict[str, Any]:
    """The knots that were given, or else evenly spaced quantiles of x within the boundary."""
    lower, upper = sorted(boundary_knots or [x.min(), x.max()])
    if knots is None:
        least = 1 + bool(intercept)
        if not isinstance(df, int | None) or (df is not None and df < least):
            raise ValueError(f"df must be a whole number, at least {least}.")
        _limit(df or least)
        shares = np.linspace(0, 1, (df or least) - least + 2)[1:-1]
        interior = np.quantile(x[(x >= lower) & (x <= upper)], shares)
    else:
        interior = np.sort(np.atleast_1d(knots)).astype(float)
        _limit(len(interior))
    if not (lower < upper and np.all((interior > lower) & (interior < upper))):
        raise ValueError(
            f"Its knots must lie strictly between {lower:g} and {upper:g}. If many values are "
            "tied at an end, lower df or give knots=[...]."
        )
    return {"knots": interior.tolist(), "lower_bound": float(lower), "upper_bound": float(upper)}
