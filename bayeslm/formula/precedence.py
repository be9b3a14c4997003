"""Brackets that make Python's parser read the logical operators as R does.

In Python `|`, `&` and `~` bind more tightly than a comparison, so `a == 1 | b == 1` would mean
`a == (1 | b) == 1`. In R the order, from the loosest, is `|`, `&`, `!`, comparisons, sums,
products, `%in%`, signs and powers.
"""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""("[^"]*"|'[^']*'|%in%|not\s+in\b|[<>=!]=|\*\*|//|[\d.]+[eE][-+]?\d+|[\w.]+|\S)"""
)
_LOOSEST_FIRST = ({",", "="}, {"|", "or"}, {"&", "and"})
_NEGATIONS = {"~": "~", "!": "~", "not": "not"}
_LOOSER_THAN_IN = {"+", "-", "*", "/", "//", "%", "<", "<=", ">", ">=", "==", "!=", "in", "%in%"}


def bracketed(source: str) -> str:
    """Return Python source for `source`, in which the columns' names have been masked."""
    return _up_to_closing(iter(_TOKEN.findall(source)), "")


def _up_to_closing(tokens: Iterator[str], closing: str) -> str:
    """Translate the inside of one pair of brackets. Each inner pair becomes a single item."""
    items: list[str] = []
    for token in tokens:
        if token == closing:
            return _logical(items, 0) + closing
        if token in ("(", "["):
            token += _up_to_closing(tokens, ")" if token == "(" else "]")
        items.append(token)
    return _logical(items, 0)


def _logical(items: list[str], level: int) -> str:
    """Split at the operators of one level, and bracket the operands of `|` and `&`."""
    if level == len(_LOOSEST_FIRST):
        return _negated(items)
    cuts = [at for at, item in enumerate(items) if item in _LOOSEST_FIRST[level]]
    parts = []
    for start, stop in zip([-1, *cuts], [*cuts, len(items)], strict=True):
        operand = _logical(items[start + 1 : stop], level + 1)
        if cuts and level > 0:
            if not operand:
                raise SyntaxError
            operand = f"({operand})"
        parts += [operand, *items[stop : stop + 1]]
    return " ".join(parts)


def _negated(items: list[str]) -> str:
    """A negation applies to all that follows it, up to the next `&` or `|`."""
    for at, item in enumerate(items):
        if item in _NEGATIONS:
            if not items[at + 1 :]:
                raise SyntaxError
            return _membership([*items[:at], f"({_NEGATIONS[item]} ({_negated(items[at + 1 :])}))"])
    return _membership(items)


def _membership(items: list[str]) -> str:
    """Write `x * g %in% c(1, 2)` as `x * (g in c(1, 2))`."""
    while "%in%" in items:
        start = at = items.index("%in%")
        while start > 0 and (items[start - 1] not in _LOOSER_THAN_IN or _is_sign(items, start - 1)):
            start -= 1
        stop = at + 2
        while stop < len(items) and items[stop] not in _LOOSER_THAN_IN:
            stop += 1
        test = " ".join([*items[start:at], "in", *items[at + 1 : stop]])
        items = [*items[:start], f"({test})", *items[stop:]]
    return " ".join(items)


def _is_sign(items: list[str], at: int) -> bool:
    return items[at] in ("+", "-") and (at == 0 or items[at - 1] in {*_LOOSER_THAN_IN, "**"})
