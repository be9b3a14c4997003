"""The allow-list: every operator and function that a formula may use."""

import ast
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.formula import bases
from bayeslm.formula.factors import CONTRASTS, Factor
from bayeslm.formula.moments import Moments


def number(value: Any) -> np.ndarray:
    """`value` in floating point, so that no integer overflows."""
    if isinstance(value, pd.Categorical | str):
        example = value if isinstance(value, str) else value[0]
        raise TypeError(f"It needs numbers, and '{example}' is a label.")
    if isinstance(value, Factor | bases.Basis):
        raise TypeError("C(), poly() and splines cannot be used inside another calculation.")
    return np.asarray(value, dtype=float)


def _on_numbers(function: Callable[..., Any], count: int) -> Callable[..., Any]:
    def call(*values: Any) -> Any:
        if len(values) != count:
            raise TypeError(f"The function takes {count} argument(s), not {len(values)}.")
        return function(*map(number, values))

    return call


def _ufunc(function: np.ufunc) -> Callable[..., Any]:
    return _on_numbers(function, function.nin)


def _equal(left: Any, right: Any) -> np.ndarray:
    left, right = np.asarray(left), np.asarray(right)
    kinds = {isinstance(side.flat[0], str) for side in (left, right)}
    if len(kinds) > 1:
        raise TypeError("It compares text with a number.")
    return left == right


def _among(value: Any, choices: Any) -> np.ndarray:
    choices = choices if isinstance(choices, list) else [choices]
    if any(np.ndim(choice) for choice in choices):
        raise TypeError("The values to look among are written out, as in g in ['a', 'b'].")
    return np.any([_equal(value, choice) for choice in choices], axis=0)


def _ifelse(test: Any, yes: Any, no: Any) -> np.ndarray | pd.Categorical:
    """R's ifelse. If it chooses between labels, the result is a factor."""
    labelled = {isinstance(branch, pd.Categorical | str) for branch in (yes, no)}
    if labelled == {False}:
        return np.where(number(test), number(yes), number(no))
    if labelled != {True}:
        raise TypeError("Its two outcomes must both be numbers, or both be labels.")
    return pd.Categorical(np.where(number(test), np.asarray(yes, object), np.asarray(no, object)))


def _factor(x: Any, levels: list[Any] | None = None, ordered: bool = False) -> Factor:
    """R's factor. An ordered one is coded by orthogonal polynomials, as it is there."""
    return Factor(x, CONTRASTS["Poly"]() if ordered else None, levels)


def _relevel(x: Any, ref: str) -> Factor:
    """R's relevel: the same factor with `ref` as its reference level."""
    if not isinstance(ref, str):
        raise TypeError(f"R reads a number as a position. Name the level in quotes: ref='{ref}'.")
    factor = x if isinstance(x, Factor) else Factor(x)
    return replace(factor, contrasts=CONTRASTS["Treatment"](ref))


def _log(x: Any, base: float = np.e) -> np.ndarray:
    return np.log(number(x)) / np.log(number(base))


def _round(x: Any, decimals: int = 0) -> np.ndarray:
    return np.round(number(x), decimals)


def _moments(x: Any) -> Moments:
    return x if isinstance(x, Moments) else Moments.of(number(x))


def _summary(
    function: Callable[[Any], Any], of: Callable[[Any], Any] = _moments
) -> Callable[..., float]:
    """A statistic of the training rows, which new rows reuse."""

    def call(state: dict[str, Any], x: Any, /) -> float:
        if not state:
            state["value"] = float(function(of(x)))
        return state["value"]

    return call


def _scale(
    state: dict[str, Any], x: Any, /, center: float = True, scale: float = True, ddof: float = 1
) -> np.ndarray:
    """(x − center) / scale, where True means the mean, and the root mean square about it."""
    if not state:
        moments = _moments(x)
        shift = float(moments.mean if center is True else center)
        spread = moments.spread(shift, ddof) if scale is True else scale
        state.update(center=shift, scale=float(spread) or 1.0)
    return (number(x) - state["center"]) / state["scale"]


def _basis(function: Callable[..., bases.Basis]) -> Callable[..., bases.Basis]:
    return lambda state, x, /, *args, **options: function(state, number(x), *args, **options)


CONSTANTS = {"np.pi": np.pi, "np.e": np.e}

OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: _ufunc(np.add),
    ast.Sub: _ufunc(np.subtract),
    ast.Mult: _ufunc(np.multiply),
    ast.Div: _ufunc(np.divide),
    ast.FloorDiv: _ufunc(np.floor_divide),
    ast.Mod: _ufunc(np.mod),
    ast.Pow: _ufunc(np.power),
    # A sign on a literal leaves it a plain number, which a list of levels or knots needs.
    ast.USub: lambda x: -x if type(x) in (int, float) else -number(x),
    ast.UAdd: number,
    ast.Lt: _ufunc(np.less),
    ast.LtE: _ufunc(np.less_equal),
    ast.Gt: _ufunc(np.greater),
    ast.GtE: _ufunc(np.greater_equal),
    ast.Eq: _equal,
    ast.NotEq: lambda left, right: ~_equal(left, right),
    ast.In: _among,
    ast.NotIn: lambda value, choices: ~_among(value, choices),
    **dict.fromkeys([ast.And, ast.BitAnd], _ufunc(np.logical_and)),
    **dict.fromkeys([ast.Or, ast.BitOr], _ufunc(np.logical_or)),
    **dict.fromkeys([ast.Not, ast.Invert], _ufunc(np.logical_not)),
}

# These take, as their first argument, a dict in which to keep what they learn in training.
BY_MOMENTS: dict[str, Callable[..., Any]] = {
    "center": partial(_scale, scale=False),
    "scale": _scale,
    "standardize": partial(_scale, ddof=0),
    "mean": _summary(lambda x: x.mean),
    "std": _summary(lambda x: x.spread(x.mean, 0)),
    "sd": _summary(lambda x: x.spread(x.mean, 1)),
    "min": _summary(lambda x: x.least),
    "max": _summary(lambda x: x.most),
}
STATEFUL: dict[str, Callable[..., Any]] = {
    **BY_MOMENTS,
    "median": _summary(np.median, number),
    "poly": _basis(bases.polynomial),
    "ns": _basis(bases.natural_spline),
    **{name: _basis(partial(bases.spline, name)) for name in ("bs", "cr", "cc")},
}

_UFUNCS = (
    *("log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "cbrt", "square", "power", "abs"),
    *("sign", "floor", "ceil", "minimum", "maximum", "sin", "cos", "tan", "tanh", "arcsin"),
    *("arctan", "arcsinh"),
)

FACTORS: dict[str, Callable[..., Factor]] = {
    "C": Factor,
    "factor": _factor,
    "as.factor": _factor,
    "relevel": _relevel,
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    **FACTORS,
    "c": lambda *values: list(values),
    "ifelse": _ifelse,
    "offset": number,
    "log": _log,
    **STATEFUL,
    **{name: _ufunc(getattr(np, name)) for name in _UFUNCS},
    "round": _round,
    "clip": _on_numbers(np.clip, 3),
    "where": _on_numbers(np.where, 3),
    **CONTRASTS,
}
