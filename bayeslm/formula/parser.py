"""The term algebra of Wilkinson and Rogers (1973), in formulaic's dialect.

formulaic's own parser is not used: it runs the Python in a formula, cannot be stopped while it
expands one, and takes quadratic time in the number of terms.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from bayeslm.errors import BayeslmError
from bayeslm.formula.expression import NAME, QUOTED, Expression
from bayeslm.tables import limits

type Atom = str | Expression  # a column's name, or a calculation on columns
type Term = tuple[Atom, ...]
type Tokens = list[tuple[str, Atom]]
type Terms = dict[frozenset[Atom], Term]  # an ordered set in which a:b is b:a

_TOKEN = re.compile(
    rf"\s*(?:(?P<call>{NAME}\s*\(|\{{)|(?P<name>{NAME})|(?P<quoted>`[^`]+`)"
    r"|(?P<sign>\*\*|%in%|\d[\w.]*|\S))"
)
_BRACKET = re.compile(rf"{QUOTED}|[(){{}}]")
_GROUPS = (
    "A group effect is added in its own brackets, with columns after the bar, as in "
    "y ~ x + (1 | g), (x | g), (0 + x | g), (1 | a:b) or (1 | a/b)."
)
_BACKTICKS = "A name with spaces or signs goes in backticks, as in `unit price`."


@dataclass(frozen=True)
class GroupTerm:
    """(effects | factors), where the groups are the combinations of the factors' levels."""

    effects: Formula
    factors: tuple[str, ...]
    independent: bool = False  # written with ||, so that no two of its columns are correlated
    column: int | None = None  # the one column of `effects` that it keeps, once it has been split

    def split(self, width: int) -> tuple[GroupTerm, ...]:
        """Return a term for each of its `width` columns if they are independent, or else itself."""
        if not self.independent or self.column is not None or width == 0:
            return (self,)
        return tuple(replace(self, column=column) for column in range(width))


@dataclass(frozen=True)
class Formula:
    """A formula with its operators expanded, and its terms in order of degree."""

    text: str
    dot: tuple[str, ...]  # the columns that `.` stands for
    response: Atom
    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]
    written: tuple[str, ...]  # every column that the text names, even to remove it
    groups: tuple[GroupTerm, ...] = ()

    @property
    def group_atoms(self) -> tuple[Atom, ...]:
        return tuple(atom for group in self.groups for atom in group.effects.atoms)

    @property
    def grouping_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for group in self.groups for name in group.factors))

    @cached_property
    def atoms(self) -> tuple[Atom, ...]:
        return tuple(dict.fromkeys(chain.from_iterable(self.terms)))

    @property
    def all_atoms(self) -> tuple[Atom, ...]:
        return (self.response, *self.atoms, *self.group_atoms, *self.offsets)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return columns_of([*self.atoms, *self.group_atoms, *self.grouping_columns])


def columns_of(atoms: Iterable[Atom]) -> tuple[str, ...]:
    """The columns that some atoms read, each once."""
    used = ((atom,) if isinstance(atom, str) else atom.columns for atom in atoms)
    return tuple(dict.fromkeys(chain.from_iterable(used)))


def as_written(term: Term) -> str:
    return ":".join([atom if isinstance(atom, str) else atom.written for atom in term])


def parse(text: str, available: Iterable[str]) -> Formula:
    """Parse `text`, with `.` as those of `available` that are neither response nor offset."""
    if not isinstance(text, str):
        raise BayeslmError(f"The formula must be text such as 'y ~ x', not {type(text).__name__}.")
    try:
        tokens, barred = _without_groups(list(_tokens(text)))
        groups = tuple(group for part in barred for group in _group_terms(tokens[:2], part))
        factors = {name for group in groups for name in group.factors}
        plain = _parse(text, tokens, (name for name in available if name not in factors))
        written = (name for group in groups for name in (*group.effects.written, *group.factors))
        return replace(
            plain, groups=groups, written=tuple(dict.fromkeys([*plain.written, *written]))
        )
    except RecursionError:
        raise BayeslmError("The formula is nested too deeply. Simplify it.") from None


def _without_groups(tokens: Tokens) -> tuple[Tokens, list[Tokens]]:
    """The formula's other tokens, and those inside each pair of brackets that holds a bar."""
    rest: Tokens = []
    barred, opened = [], []
    for i, token in enumerate(tokens):
        rest.append(token)
        if token[0] == "(":
            opened.append(len(rest) - 1)
        elif token[0] == ")" and opened:
            start = opened.pop()
            if all(sign != "|" for sign, _ in rest[start:]):
                continue
            before, after = rest[start - 1][0], [sign for sign, _ in tokens[i + 1 : i + 2]]
            if opened or before not in ("+", "~") or after not in ([], ["+"], ["-"]):
                raise BayeslmError(_GROUPS)
            barred.append(rest[start + 1 : -1])
            rest[start - (before == "+") :] = [("1", "1")] * (before == "~")
    return rest, barred


def _group_terms(left: Tokens, tokens: Tokens) -> Iterator[GroupTerm]:
    """a/b stands for a and a:b, and || for effects that are not correlated."""
    signs = [sign for sign, _ in tokens]
    bar, bars = signs.index("|"), signs.count("|")
    after = tokens[bar + bars :]
    if (
        bar == 0
        or bars > 2
        or not after
        or {s for s, _ in after} - {"atom", ":", "/"}
        or "." in signs
    ):
        raise BayeslmError(_GROUPS)
    effects = _parse("", [*left, *tokens[:bar]], ())
    nested = _parse("", [*left, *after], ()).terms
    if effects.offsets or not all(isinstance(atom, str) for term in nested for atom in term):
        raise BayeslmError(_GROUPS)
    for term in nested:
        yield GroupTerm(effects, tuple(map(str, term)), independent=bars == 2)


def _parse(text: str, tokens: Tokens, available: Iterable[str]) -> Formula:
    signs = [sign for sign, _ in tokens]
    if "|" in signs:
        raise BayeslmError(_GROUPS)
    if signs.count("~") != 1 or signs[0] == "~":
        raise BayeslmError("A formula is a response, one '~' and the predictors, as in 'y ~ x'.")
    if signs[:2] != ["atom", "~"]:
        raise BayeslmError(
            f"'{text.partition('~')[0].strip()}' is not one response. "
            f"Arithmetic goes inside I(), as in I(y / 1000). {_BACKTICKS}"
        )
    atoms = [atom for sign, atom in tokens if sign == "atom"]
    taken = set(columns_of([atoms[0], *filter(_is_offset, atoms)]))
    dot = tuple(name for name in available if name not in taken) if "." in signs else ()
    found = _Parser(tokens[2:], dot).right_side()
    intercept = found.pop(frozenset(), None) is not None
    offsets = [atom for atom in dict.fromkeys(atoms) if _is_offset(atom)]
    if any(atom in key and len(key) > 1 for atom in offsets for key in found):
        raise BayeslmError("An offset() cannot be part of an interaction. Add it with '+'.")
    if any(frozenset([atom]) not in found for atom in offsets):
        raise BayeslmError("An offset() can only be added. To subtract x, write + offset(-x).")
    for atom in offsets:
        del found[frozenset([atom])]
    if frozenset(atoms[:1]) in found:
        raise BayeslmError(f"The response '{atoms[0]}' is also among the predictors. Remove it.")
    terms = tuple(sorted(found.values(), key=len))
    calls = tuple(atom for atom in offsets if isinstance(atom, Expression))
    return Formula(text, dot, atoms[0], intercept, terms, calls, columns_of(atoms))


def _is_offset(atom: Atom) -> bool:
    return isinstance(atom, Expression) and atom.text.startswith("offset(")


def token_spans(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each token's kind ("call", "name", "quoted" or "sign"), its start and its end."""
    at = 0
    while match := _TOKEN.match(text, at):
        kind = str(match.lastgroup)
        at = _closing(text, match.end() - 1) if kind == "call" else match.end()
        yield kind, match.start(kind), at


def _tokens(text: str) -> Iterator[tuple[str, Atom]]:
    """Yield ("atom", the atom) or (a sign, the same sign)."""
    for kind, start, stop in token_spans(text):
        written = text[start:stop]
        if kind == "sign":
            yield written, written
        elif kind != "call":
            yield "atom", written.strip("`")
        elif re.match(r"c\s*\(", written):
            raise BayeslmError(
                f"'{written}' is a list, and not a term. A factor is C(g), with a capital, and a "
                "test of values goes inside I(), as in I(g %in% c(1, 2))."
            )
        else:
            yield "atom", Expression.parse(written)


def _closing(text: str, start: int) -> int:
    depth = 0
    for match in _BRACKET.finditer(text, start):
        depth += (match[0] in "({") - (match[0] in ")}")
        if depth == 0:
            return match.end()
    raise BayeslmError(f"The formula has a '{text[start]}' that is never closed.")


def _singles(atoms: Iterable[Atom]) -> Terms:
    return {frozenset((atom,)): (atom,) for atom in atoms}


def _joined(terms: Terms) -> Terms:
    """The one interaction of every atom in `terms`, within which other terms are nested."""
    atoms = tuple(dict.fromkeys(chain.from_iterable(terms.values())))
    return {frozenset(atoms): atoms}


def _limit(terms: int) -> None:
    limits.require(terms, limits.COLUMNS, "The formula expands to", "terms", "Use fewer.")


def _interact(left: Terms, right: Terms) -> Terms:
    _limit(len(left) * len(right))
    product: Terms = {}
    for a, first in left.items():
        for b, second in right.items():
            if (key := a | b) not in product:
                product[key] = tuple(dict.fromkeys(first + second))
    order = max(map(len, product), default=0)
    limits.require(order, limits.INTERACTION_ORDER, "An interaction has", "parts", "Use fewer.")
    return product


class _Parser:
    """Recursive descent, from the loosest operator to the tightest: + -, then * /, %in%, :, **."""

    def __init__(self, tokens: Sequence[tuple[str, Atom]], dot: tuple[str, ...]) -> None:
        self.ahead = [("end", "end"), *reversed(tokens)]
        self.dot = dot

    def right_side(self) -> Terms:
        terms = self.sum({frozenset(): ()}, top=True)
        if not self.take("end"):
            raise self.unexpected()
        return terms

    def take(self, *signs: str) -> str | None:
        return self.ahead.pop()[0] if self.ahead[-1][0] in signs else None

    def unexpected(self) -> BayeslmError:
        sign, token = self.ahead[-1]
        if sign == "end":
            return BayeslmError("The formula ends too soon: a term or a ')' is missing.")
        return BayeslmError(
            f"The formula has '{token}' where it cannot be. Terms are joined by + - * : or /, "
            f"and arithmetic goes inside I(), as in I(2 * x). {_BACKTICKS}"
        )

    def sum(self, terms: Terms, top: bool = False) -> Terms:
        sign: str | None = (top and self.take("+", "-")) or "+"
        while sign:
            adding = (sign == "+") != bool(self.take("-"))
            operand: Terms
            if top and (number := self.take("0", "1")):
                operand, adding = {frozenset(): ()}, adding == (number == "1")
            else:
                operand = self.product()
            for key, term in operand.items():
                if adding:
                    terms.setdefault(key, term)
                else:
                    terms.pop(key, None)
            _limit(len(terms))
            sign = self.take("+", "-")
        return terms

    def product(self) -> Terms:
        terms = self.nesting()
        while sign := self.take("*", "/"):
            right = self.nesting()
            if sign == "*":
                new = [*right.items(), *_interact(terms, right).items()]
            else:
                new = [*_interact(_joined(terms), right).items()]
            for key, term in new:
                terms.setdefault(key, term)
        return terms

    def nesting(self) -> Terms:
        terms = self.interaction()
        while self.take("%in%"):
            terms = _interact(terms, _joined(self.interaction()))
        return terms

    def interaction(self) -> Terms:
        terms = self.power()
        while self.take(":"):
            terms = _interact(terms, self.power())
        return terms

    def power(self) -> Terms:
        terms = base = self.operand()
        if self.take("**", "^"):
            if not re.fullmatch("[1-9][0-9]{0,5}", self.ahead[-1][0]):
                raise self.unexpected()
            order = int(self.ahead.pop()[0])
            if len(base) == 1 and order > 1:
                name = as_written(*base.values())
                raise BayeslmError(
                    f"In a formula {name}**{order} means interactions, and equals {name}. "
                    f"For the power, write I({name}**{order})."
                )
            for _ in range(min(order, len(base)) - 1):
                terms = _interact(terms, base)
        return terms

    def operand(self) -> Terms:
        if self.ahead[-1][0] == "atom":
            return _singles([self.ahead.pop()[1]])
        if self.take("."):
            return _singles(self.dot)
        if self.take("("):
            terms = self.sum({})
            if self.take(")"):
                return terms
        raise self.unexpected()
