"""Columns that cannot be predictors: empty ones, row labels and constants."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from bayeslm.errors import BayeslmError, listing
from bayeslm.formula.parser import Formula
from bayeslm.tables.columns import Columns

type Tallies = Mapping[str, tuple[int, int]]  # labels and values, where `Columns` is only a sample

_ROUNDING = 64 * np.finfo(float).eps


def unfit_columns(
    formula: Formula, columns: Columns, notes: list[str], tallies: Tallies
) -> set[str]:
    """The columns that `.` should not stand for. One of them named outright is an error."""
    written, atoms = set(formula.written), set(formula.atoms)
    reasons: dict[str, list[str]] = {}
    unnamed = [name for name in formula.dot if re.fullmatch(r"Unnamed: \d+", name)]
    for name in dict.fromkeys([*columns.not_finite(), *unnamed]):
        if name not in atoms:
            continue
        if columns.missing(name).all():
            reason = "no values"
        elif _identifies_rows(name, columns, tallies):
            reason = "a different label in most rows"
            if name in written:
                raise BayeslmError(
                    f"Column '{name}' has {reason}, so it would get a coefficient for each. "
                    "Remove it from the formula, or put it in C() if that is what you want."
                )
        elif name in unnamed:
            reason = "no name in the header"
        else:
            continue
        if name not in written:
            reasons.setdefault(reason, []).append(name)
    notes += [f"Left out {listing(names)} for having {why}." for why, names in reasons.items()]
    return {name for names in reasons.values() for name in names}


def _identifies_rows(name: str, columns: Columns, tallies: Tallies) -> bool:
    if name in columns.at or (column := columns.others[name]).dtype != "category":
        return False
    levels, rows = tallies.get(name) or (column.nunique(), column.count())
    return levels == rows > 3 or levels > max(rows / 2, 20)


def constant_columns(X: np.ndarray, intercept: bool) -> list[int]:
    """The columns that are all 0 or, beside an intercept, constant up to rounding."""

    def flat(X: np.ndarray) -> np.ndarray:
        low, high = X.min(axis=0), X.max(axis=0)
        size = np.maximum(-low, high)
        return high / 2 - low / 2 <= _ROUNDING / 2 * size if intercept else size == 0

    # A few rows clear nearly every column, which saves two passes over the data.
    suspects = np.flatnonzero(flat(X[:16]))
    return suspects[flat(X[:, suspects])].tolist()


def require_distinct(names: list[str]) -> None:
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise BayeslmError(f"Two coefficients would be called {listing(twice)}. Rename a column.")


def note_near_twins(name: str, levels: Iterable[object], notes: list[str]) -> None:
    """Point out levels that differ only in capitals, the width of letters or a final full stop."""
    spellings: dict[str, list[object]] = {}
    for level in levels:
        plain = unicodedata.normalize("NFKC", str(level)).casefold().rstrip(".")
        spellings.setdefault(plain, []).append(level)
    if twins := [level for alike in spellings.values() if len(alike) > 1 for level in alike]:
        notes.append(f"Column '{name}' has {listing(twins)}, which count as different levels.")
