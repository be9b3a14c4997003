"""The inverse and the derivative of a monotone transform, read off its expression."""

import ast
from collections.abc import Callable, Sequence

import numpy as np

from bayeslm.formula.expression import State, evaluate, function_name

type Step = tuple[str, float]  # one function of x, with a constant c
type _Rule = Callable[[np.ndarray, float], np.ndarray]

# For each step y = f(x): x from y, and log |f′(x)| from y.
_RULES: dict[str, tuple[_Rule, _Rule]] = {
    "add": (lambda y, c: y - c, lambda y, c: np.zeros_like(y)),
    "multiply": (lambda y, c: y / c, lambda y, c: np.full_like(y, np.log(abs(c)))),
    "log": (lambda y, c: np.exp(y), lambda y, c: -y),
    "log1p": (lambda y, c: np.expm1(y), lambda y, c: -y),
    "exp": (lambda y, c: np.log(np.maximum(y, 0)), lambda y, c: np.log(y)),
    "arcsinh": (lambda y, c: np.sinh(y), lambda y, c: np.log(2) - np.logaddexp(y, -y)),
    # A draw below 0 is beyond a power's range. Taking it as 0 keeps the inverse monotone.
    "power": (
        lambda y, c: np.maximum(y, 0) ** (1 / c),
        lambda y, c: np.log(abs(c) * y ** (1 - 1 / c)),
    ),
}

_FUNCTIONS: dict[str, list[Step]] = {
    "I": [],
    **{name: [(name, 0.0)] for name in ("log", "log1p", "exp", "arcsinh")},
    "log2": [("multiply", 1 / np.log(2)), ("log", 0.0)],
    "log10": [("multiply", 1 / np.log(10)), ("log", 0.0)],
    "exp2": [("exp", 0.0), ("multiply", np.log(2))],
    "expm1": [("add", -1.0), ("exp", 0.0)],
    "sqrt": [("power", 0.5)],
    "cbrt": [("power", 1 / 3)],
    "square": [("power", 2.0)],
}


def undo(steps: Sequence[Step], y: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        for name, constant in steps:
            y = _RULES[name][0](y, constant)
    return y


def log_slope(steps: Sequence[Step], y: np.ndarray) -> np.ndarray:
    """Return log |d transformed / d raw| at each transformed value, by the chain rule.

    A power has an infinite or a zero slope at 0, where one row would decide any comparison of
    densities. A recorded 0 stands for a value below the smallest one recorded, so it gets the slope
    of the chord to the nearest other value in `y`. If `y` has no other value, the result is NaN.
    """
    total, raw = np.zeros_like(y), y
    with np.errstate(all="ignore"):
        for name, constant in steps:
            inverse, slope = _RULES[name]
            total, raw = total + slope(raw, constant), inverse(raw, constant)
    regular = np.isfinite(total)
    for edge in np.unique(y[~regular]):
        at_edge = y == edge
        total[at_edge] = np.nan
        if regular.any():
            nearest = np.argmin(np.where(regular, np.abs(y - edge), np.inf))
            total[at_edge] = np.log(abs((y[nearest] - edge) / (raw[nearest] - raw[at_edge][0])))
    return total


def steps_of(node: ast.expr, state: State) -> tuple[Step, ...] | None:
    """An expression in one column as steps, outermost first; None if it is not such a chain."""
    steps: list[Step] = []
    while not isinstance(node, ast.Name):
        if (peeled := _peel(node, state)) is None:
            return None
        steps += peeled[0]
        node = peeled[1]
    return tuple((name, float(constant)) for name, constant in steps)


def _peel(node: ast.expr, state: State) -> tuple[list[Step], ast.expr] | None:
    """The outermost function's steps, and its argument."""

    def constant(part: ast.expr) -> float | None:
        with np.errstate(all="ignore"):
            value = evaluate(part, lambda name: np.ones(1), state)
        return float(value) if np.ndim(value) == 0 else None

    match node:
        case ast.UnaryOp(op=ast.USub()):
            return [("multiply", -1.0)], node.operand
        case ast.Call(args=[inner, *rest]):
            name, rest = function_name(node), rest + [word.value for word in node.keywords]
            if name in ("center", "scale", "standardize"):
                learned = state[ast.unparse(node)]
                return [("multiply", 1 / learned["scale"]), ("add", -learned["center"])], inner
            if name == "log" and rest and (base := constant(rest[0])):
                return [("multiply", 1 / np.log(base)), ("log", 0.0)], inner
            if name in _FUNCTIONS and not rest:
                return _FUNCTIONS[name], inner
        case ast.BinOp(left=left, op=operator, right=right):
            if (c := constant(right)) is not None:
                steps = {ast.Add: ("add", c), ast.Sub: ("add", -c)}
                if c != 0:
                    steps |= {ast.Mult: ("multiply", c), ast.Div: ("multiply", 1 / c)}
                if c > 0:
                    steps[ast.Pow] = ("power", c)
                return ([steps[type(operator)]], left) if type(operator) in steps else None
            match operator, constant(left):
                case ast.Add(), float(c):
                    return [("add", c)], right
                case ast.Sub(), float(c):
                    return [("add", c), ("multiply", -1.0)], right
                case ast.Mult(), float(c) if c != 0:
                    return [("multiply", c)], right
    return None
