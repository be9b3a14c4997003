"""Which rows a model can use, and their weights, offsets and trials."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError
from bayeslm.formula.expression import State
from bayeslm.formula.parser import Atom, Formula, Term, as_written, columns_of
from bayeslm.tables.columns import Columns
from bayeslm.tables.frames import as_column
from bayeslm.tables.kinds import clean


@dataclass(frozen=True)
class GroupRows:
    """The rows' part in one term such as (x | g)."""

    codes: np.ndarray  # each row's group
    values: np.ndarray  # (n, effects)
    unseen: tuple[str, ...]  # the groups that training did not have, numbered after the others


@dataclass(frozen=True)
class Rows:
    """Encoded rows, all finite."""

    X: np.ndarray  # (n, p), without the intercept's column of ones
    y: np.ndarray | None  # after the response's transform
    weights: np.ndarray | None  # frequency weights, above 0
    offset: np.ndarray | None  # offset= plus every offset(...) in the formula
    trials: np.ndarray | None
    index: pd.Index  # the labels of the rows kept
    kept: np.ndarray  # a mask over the rows passed in
    sigma: np.ndarray | None = None  # each row's known noise sd
    groups: tuple[GroupRows, ...] = ()
    unseen: np.ndarray | None = None  # η gains this matrix times standard Normal values: see `Gaps`

    @classmethod
    def plain(cls, X: np.ndarray, y: np.ndarray | None, weights: np.ndarray | None) -> Rows:
        return cls(X, y, weights, None, None, pd.RangeIndex(len(X)), np.ones(len(X), bool))


@dataclass(frozen=True)
class Losses:
    """How many rows were given, and how many of them cannot be used."""

    given: int
    incomplete: int
    missing: Counter[str]  # by column
    weightless: int

    @property
    def used(self) -> int:
        return self.given - self.incomplete - self.weightless

    def __add__(self, other: Losses) -> Losses:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Losses(*(a + b for a, b in pairs))

    def notes(self) -> list[str]:
        worst = sorted(self.missing.items(), key=lambda pair: (-pair[1], pair[0]))
        counts = [f"{count:,} in '{name}'" for name, count in worst]
        more = f", and more in {len(counts) - 8:,} other columns" if len(counts) > 8 else ""
        reasons = {
            f"missing values: {', '.join(counts[:8])}{more}": self.incomplete,
            "having a weight of 0": self.weightless,
        }
        return [
            f"Left out {n:,} of {self.given:,} rows for {why}." for why, n in reasons.items() if n
        ]


def named_columns(given: Mapping[str, Any]) -> list[str]:
    """The columns that keywords such as weights= name."""
    return [value for value in given.values() if isinstance(value, str)]


def attach(columns: Columns, given: Mapping[str, Any]) -> tuple[Columns, dict[str, str]]:
    """Make a column of each of weights, offset and trials that is not one, and name them all."""
    roles, arrays = {}, {}
    for role, value in given.items():
        roles[role] = value if isinstance(value, str) else f"{role}="
        if not isinstance(value, str):
            column = as_column(value, columns.index, role)
            arrays[roles[role]] = clean(column, roles[role], "number", [])
    return replace(columns, others=columns.others | arrays), roles


def usable(columns: Columns, roles: Mapping[str, str]) -> tuple[Columns, np.ndarray, Losses]:
    """Leave out the rows with a missing value or no weight. Return the rest, and their mask."""
    doubtful = columns.not_finite()
    kept = np.ones(len(columns.index), dtype=bool)
    counts: Counter[str] = Counter()
    for name in doubtful:
        if (missing := columns.missing(name)).any():
            kept &= ~missing
            counts[name] = int(missing.sum())
    complete = int(kept.sum())
    columns = columns.select(kept)
    if "weights" in roles:
        weights = np.asarray(columns.values(roles["weights"]), dtype=float)
        if (weights < 0).any():
            at = int((weights < 0).argmax())
            raise BayeslmError(
                f"A weight cannot be negative, but '{roles['weights']}' is {weights[at]:g} "
                f"in row {columns.index[at]}."
            )
        kept[kept] = weights > 0
        columns = columns.select(weights > 0)
    for name in doubtful:
        if isinstance(values := columns.values(name), np.ndarray):
            require_finite(values, (name,), columns)
    return (
        columns,
        kept,
        Losses(len(kept), len(kept) - complete, counts, complete - int(kept.sum())),
    )


def require_finite(values: np.ndarray, term: Term, columns: Columns) -> None:
    """Refuse a term with an infinite or undefined value, and show the row that gives it."""
    finite = np.isfinite(np.atleast_2d(values)).all(axis=0)
    if finite.all():
        return
    at = int(finite.argmin())
    where = f"in row {columns.index[at]}"
    if len(term) == 1 and isinstance(term[0], str):
        problem = f"Column '{term[0]}' is infinite {where}"
    else:
        inputs = " and ".join(f"'{c}' is {columns.values(c)[at]}" for c in columns_of(term))
        problem = f"'{as_written(term)}' is not a finite number {where}, where {inputs}"
    rest = f" ({(~finite).sum():,} rows are like this)" if (~finite).sum() > 1 else ""
    raise BayeslmError(f"{problem}{rest}. Correct or remove such rows, or change the formula.")


def value_of(atom: Atom, columns: Columns, state: State) -> Any:
    """An atom's value on these rows. An array is finite and has one entry a row."""
    if isinstance(atom, str):
        return columns.values(atom)
    value = atom.evaluate(columns.values, state)
    if isinstance(value, np.ndarray):
        if value.shape != columns.index.shape:
            raise BayeslmError(f"'{atom}' does not give one value for each row.")
        require_finite(value, (atom,), columns)
    return value


def known_sds(columns: Columns, roles: Mapping[str, str]) -> np.ndarray | None:
    if "sigma" not in roles:
        return None
    sds = np.array(columns.values(roles["sigma"]), dtype=float)
    if (sds <= 0).any():
        at = int((sds <= 0).argmax())
        raise BayeslmError(
            f"A known sd must be positive, but '{roles['sigma']}' is {sds[at]:g} "
            f"in row {columns.index[at]}."
        )
    return sds


def extras(
    formula: Formula, columns: Columns, roles: Mapping[str, str], state: State
) -> tuple[np.ndarray | None, np.ndarray | None, np.ndarray | None]:
    """The weights, the total offset and the trials."""
    found = {role: np.array(columns.values(name), dtype=float) for role, name in roles.items()}
    for atom in formula.offsets:
        found["offset"] = found.get("offset", 0.0) + value_of(atom, columns, state)
    return found.get("weights"), found.get("offset"), found.get("trials")
