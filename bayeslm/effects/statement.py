"""Statements about parameters, such as "x1 > x2", and expressions such as "exp(x1 - x2)"."""

import ast
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from bayeslm.errors import BayeslmError, unknown

_OPERATIONS: dict[type, Callable] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
_FUNCTIONS = {"abs": np.abs, "exp": np.exp, "log": np.log, "sqrt": np.sqrt}
_STATEMENT = (
    "A statement compares parameters and numbers with <, <=, > or >=, as in 'x1 > 2 * x2' or "
    "'abs(x1) < 0.1 and x2 > 0'."
)
_EXPRESSION = (
    "An expression combines parameters and numbers with + - * / **, abs, exp, log and sqrt, as in "
    "'exp(x1 - x2)'."
)


def probability(statement: str, names: list[str], draws: np.ndarray) -> float:
    """Return the share of the draws, parameters × chains × draws, in which `statement` holds."""
    holds = _evaluate(statement, names, draws, _STATEMENT)
    if holds.dtype != bool:
        raise BayeslmError(f"Cannot read '{statement}'. {_STATEMENT}")
    return float(np.mean(holds))


def quantity(expression: str, names: list[str], draws: np.ndarray) -> np.ndarray:
    """Return the value of `expression` in each draw, chain after chain."""
    values = _evaluate(expression, names, draws, _EXPRESSION).astype(float).ravel()
    if undefined := np.mean(~np.isfinite(values)):
        raise BayeslmError(
            f"'{expression}' is not a finite number in {100 * undefined:.3g}% of the draws. Look "
            "for the logarithm or root of a negative value, or a division by zero."
        )
    return values


def _evaluate(statement: str, names: list[str], draws: np.ndarray, advice: str) -> np.ndarray:
    """Compute a statement for chains × draws. It is parsed and walked, and never run as code."""
    if not isinstance(statement, str) or len(statement) > 10_000:
        raise BayeslmError(advice)
    values: dict[str, np.ndarray] = {}
    # A name may hold quotes itself, as I(g == 'a') does. Either kind stands for both.
    by_spelling = {name.replace('"', "'"): name for name in names} | {n: n for n in names}

    def placeholder(match: re.Match) -> str:
        typed = match["bare"] or match["quoted"][1:-1]
        name = by_spelling.get(typed) or by_spelling.get(typed.replace('"', "'"))
        if name is None:
            raise unknown("parameter", typed, names)
        values[key := f"_{len(values)}_"] = draws[names.index(name)]
        return f" {key} "

    # Names may hold brackets and spaces, so they are found first, longest first. One that looks
    # like a number needs quotes.
    bare = sorted((n for n in names if not re.fullmatch(r"[\d.]+", n)), key=len, reverse=True)
    known = "|".join(re.sub("['\"]", "['\"]", re.escape(name)) for name in bare) or "(?!)"
    quoted = rf"(?P<mark>[`'\"])(?:{known}|.+?)(?P=mark)"
    pattern = rf"(?<![\w.])(?P<bare>{known})(?![\w(])|(?P<quoted>{quoted})"

    def value(node: ast.AST) -> Any:
        match node:
            case ast.Constant(value=int() | float() as constant):
                return np.float64(constant)
            case ast.Name(id=name):
                if name not in values:
                    raise unknown("parameter", name, names)
                return values[name]
            case ast.Subscript(value=ast.Name(id=name)):
                raise unknown("parameter", ast.unparse(node), names)
            case ast.Call(func=ast.Name(id=name), args=[inner], keywords=[]):
                return _FUNCTIONS[name](value(inner))
            case ast.UnaryOp():
                return _OPERATIONS[type(node.op)](value(node.operand))
            case ast.BinOp():
                return _OPERATIONS[type(node.op)](value(node.left), value(node.right))
            case ast.BoolOp():
                return reduce(_OPERATIONS[type(node.op)], map(truth, node.values))
            case ast.Compare():
                sides = [value(side) for side in (node.left, *node.comparators)]
                steps = (_OPERATIONS[type(op)](*sides[i : i + 2]) for i, op in enumerate(node.ops))
                return reduce(np.logical_and, steps)
        raise KeyError

    def truth(node: ast.AST) -> Any:
        if (result := value(node)).dtype != bool:
            raise KeyError
        return result

    try:
        tree = ast.parse(re.sub(pattern, placeholder, statement).strip(), mode="eval")
        with np.errstate(all="ignore"):
            return np.broadcast_to(value(tree.body), draws.shape[1:])
    except SyntaxError, KeyError, TypeError, RecursionError, OverflowError:
        raise BayeslmError(f"Cannot read '{statement}'. {advice}") from None
