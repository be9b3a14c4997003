"""A calculation inside a formula, such as log(x + 1).

It is parsed as Python but never run as Python: its tree is checked against an allow-list and then
walked. Every function works row by row or remembers what it learned from the training rows.
"""

import ast
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Self

import numpy as np

from bayeslm.errors import BayeslmError, unknown
from bayeslm.formula import transforms
from bayeslm.formula.factors import CONTRASTS
from bayeslm.formula.precedence import bracketed

NAME = r"[^\W\d][\w.]*"
QUOTED = r"`[^`]*`|\"[^\"]*\"|'[^']*'"
_WORD = re.compile(
    rf"{QUOTED}|%in%|Boundary\.knots(?=\s*=[^=])|\.?\d[\w.]*|{NAME}(?![\w.]|\s*=[^=])|\w+|\^"
)
_PYTHON = {"True", "False", "None", "and", "or", "not", "in", "%in%"}
R_SPELLINGS = {"TRUE": "True", "FALSE": "False", "Boundary.knots": "boundary_knots"}
_SYNTAX = (
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.List, ast.Tuple, ast.Load),
    *transforms.OPERATORS,
)

type State = dict[str, dict[str, Any]]  # what each call learned in training, as plain JSON


@dataclass(frozen=True)
class Expression:
    """A checked calculation. Two are equal if they differ only in spacing."""

    text: str  # in formulaic's spelling
    written: str = field(compare=False)
    tree: ast.expr = field(compare=False, repr=False)
    columns: tuple[str, ...] = field(compare=False)
    quantities: frozenset[str] = field(compare=False)  # the columns not used as mere labels

    def __str__(self) -> str:
        return self.text

    @property
    def factor_column(self) -> str | None:
        """g, if this is a factor of one column, such as C(g, ...) or relevel(factor(g), ...)."""
        node = self.tree
        while isinstance(node, ast.Call) and function_name(node) in transforms.FACTORS:
            if not node.args:
                return None
            if isinstance(node := node.args[0], ast.Name):
                return self.columns[0]
        return None

    @classmethod
    def parse(cls, written: str) -> Self:
        try:
            tree = syntax_tree(written)
            uses = list(_uses(tree))
        except SyntaxError, MemoryError:
            raise BayeslmError(
                f"'{written}' cannot be used in a formula, which allows only columns, numbers, "
                "arithmetic, comparisons and known transforms. "
                "A name with spaces or signs goes in backticks, as in `unit price`."
            ) from None
        if not uses:
            raise BayeslmError(f"'{written}' uses no column of the data.")
        columns = tuple(dict.fromkeys(name for name, _ in uses))
        quantities = frozenset(name for name, as_label in uses if not as_label)
        return cls(ast.unparse(tree), written, tree, columns, quantities)

    def evaluate(self, column: Callable[[str], Any], state: State) -> Any:
        """Compute the value. A call that is not yet in `state` learns from these rows."""
        with explained(self):
            return evaluate(self.tree, column, state)


@contextmanager
def explained(expression: Expression) -> Iterator[None]:
    """Turn a failure to compute some part of `expression` into a message."""
    try:
        with np.errstate(all="ignore"):
            yield
    except (ValueError, TypeError, IndexError) as error:
        raise BayeslmError(f"'{expression.written}' cannot be computed. {error}") from None


def syntax_tree(written: str, as_r: bool = True) -> ast.expr:
    """Parse with names masked, so that `a b`, Sepal.Length and yield are all plain names.

    Without `as_r` the operators bind as in Python, which is how format 1 of a saved fit has them.
    """
    source = written[1:-1] if written.startswith("{") else written
    names: list[str] = []

    def mask(match: re.Match[str]) -> str:
        word = match[0]
        if as_r and word in R_SPELLINGS:
            return R_SPELLINGS[word]
        is_keyword = re.match(r"\s*=[^=]", source[match.end() :])
        if word == "^":
            return "**"
        if word[0] in "\"'.0123456789" or word in _PYTHON or is_keyword:
            return word
        names.append(word[1:-1] if word[0] == "`" and word[1:-1].isidentifier() else word)
        return f" _{len(names) - 1} "

    masked = _WORD.sub(mask, source)
    if as_r and re.search(r"[|&~!]|%in%", masked):
        masked = bracketed(masked)
    tree = ast.parse(f"({masked})", mode="eval").body
    spelling = {f"_{number}": name for number, name in enumerate(names)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = spelling.get(node.id, node.id)
    return tree


def function_name(node: ast.Call) -> str:
    return re.sub(r"^(np|numpy)\.", "", ast.unparse(node.func))


def _uses(node: ast.AST, as_label: bool = False) -> Iterator[tuple[str, bool]]:
    """Check a tree against the allow-list. Yield each column, and whether it is a mere label."""
    match node:
        case ast.Name(id=name):
            if name not in transforms.CONSTANTS:
                yield name.strip("`"), as_label
        case ast.Constant(value=int() | float() | str() | None):
            pass
        case ast.Call(func=ast.Name()) if all(keyword.arg for keyword in node.keywords):
            name = function_name(node)
            if name not in transforms.FUNCTIONS:
                raise unknown("transform", name, transforms.FUNCTIONS)
            for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
                if not _bare_contrast(node, argument):
                    yield from _uses(argument, as_label=name in transforms.FACTORS)
        case _ if isinstance(node, _SYNTAX):
            with_text = isinstance(node, ast.Compare) and any(
                isinstance(part, ast.Constant) and isinstance(part.value, str)
                for part in ast.walk(node)
            )
            for child in ast.iter_child_nodes(node):
                yield from _uses(child, with_text)
        case _:
            raise SyntaxError


def _bare_contrast(call: ast.Call, argument: ast.expr) -> str | None:
    """The name in C(g, Sum), which anywhere else would be a column's."""
    if function_name(call) != "C" or not isinstance(argument, ast.Name):
        return None
    if argument in call.args[:1]:
        return None
    if argument.id not in CONTRASTS:
        raise unknown("contrast", argument.id, CONTRASTS)
    return argument.id


def evaluate(node: ast.expr, column: Callable[[str], Any], state: State, first: Any = None) -> Any:
    """The value of a checked tree. `first` stands in for the first argument of a call."""

    def value(child: ast.expr) -> Any:
        if isinstance(node, ast.Call) and (contrast := _bare_contrast(node, child)):
            return CONTRASTS[contrast]()
        return evaluate(child, column, state)

    def apply(operator: ast.AST, *operands: ast.expr) -> Any:
        return transforms.OPERATORS[type(operator)](*map(value, operands))

    match node:
        case ast.Constant():
            return node.value
        case ast.Name(id=name):
            return transforms.CONSTANTS.get(name) or column(name.strip("`"))
        case ast.List() | ast.Tuple():
            return [value(element) for element in node.elts]
        case ast.UnaryOp():
            return apply(node.op, node.operand)
        case ast.BinOp():
            return apply(node.op, node.left, node.right)
        case ast.BoolOp():
            return reduce(transforms.OPERATORS[type(node.op)], map(value, node.values))
        case ast.Compare():
            lefts = [node.left, *node.comparators]
            return reduce(
                np.logical_and, map(apply, node.ops, lefts, node.comparators, strict=False)
            )
    assert isinstance(node, ast.Call)
    name = function_name(node)
    arguments = [] if first is None else [first]
    arguments += [value(argument) for argument in node.args[len(arguments) :]]
    keywords = {str(keyword.arg): value(keyword.value) for keyword in node.keywords}
    if name in transforms.STATEFUL:
        arguments.insert(0, state.setdefault(ast.unparse(node), {}))
    return transforms.FUNCTIONS[name](*arguments, **keywords)
