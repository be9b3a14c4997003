"""Grouping factors: which group each row is in, and the columns whose effects vary by group."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeslm.formula import matrix
from bayeslm.formula.expression import State
from bayeslm.formula.factors import observed_levels
from bayeslm.formula.parser import Formula, GroupTerm
from bayeslm.formula.rows import GroupRows
from bayeslm.tables.columns import Columns
from bayeslm.tables.labels import as_float_level, as_level, positions


@dataclass(frozen=True)
class GroupCoding:
    """What training learned of one term such as (x | g)."""

    factor: str  # "g", or "a:b"
    effects: tuple[str, ...]  # "1", "x"
    parts: tuple[tuple, ...]  # the levels of each grouping column
    cells: tuple[tuple[int, ...], ...]  # the groups, as positions in `parts`

    @property
    def labels(self) -> list[str]:
        return [
            ":".join(str(p[i]) for p, i in zip(self.parts, cell, strict=True))
            for cell in self.cells
        ]


class _Found(NamedTuple):
    codes: np.ndarray  # each row's place among the distinct combinations
    combinations: list[tuple]


def _combinations(term: GroupTerm, columns: Columns) -> _Found:
    codes, found = pd.MultiIndex.from_arrays([columns.values(n) for n in term.factors]).factorize()
    return _Found(codes, [tuple(map(as_level, combination)) for combination in found])


def _values(term: GroupTerm, columns: Columns, state: State) -> tuple[np.ndarray, tuple[str, ...]]:
    built, first = matrix.build(term.effects, columns, state), int(term.effects.intercept)
    values = np.column_stack([np.ones((len(built.X), first)), built.X])
    names = ("1",) * first + tuple(built.names)
    if term.column is not None:
        return values[:, [term.column]], (names[term.column],)
    return values, names


def split_independent(formula: Formula, columns: Columns, state: State) -> Formula:
    """Return the formula with each term such as (f || g) split into one term for each column."""
    widths = (len(_values(term, columns, state)[1]) for term in formula.groups)
    parts = (term.split(width) for term, width in zip(formula.groups, widths, strict=True))
    return replace(formula, groups=tuple(term for part in parts for term in part))


def learn(term: GroupTerm, columns: Columns, state: State) -> GroupCoding:
    parts = tuple(tuple(observed_levels(columns.values(name))) for name in term.factors)
    places = [{level: i for i, level in enumerate(levels)} for levels in parts]
    found = _combinations(term, columns).combinations
    cells = sorted(tuple(at[level] for at, level in zip(places, c, strict=True)) for c in found)
    return GroupCoding(
        ":".join(term.factors), _values(term, columns, state)[1], parts, tuple(cells)
    )


def encode(
    term: GroupTerm, coding: GroupCoding, columns: Columns, state: State, labelled: Collection[str]
) -> GroupRows:
    """Number the rows' groups. Those that training did not see come after those that it did.

    A column that is not among `labelled` held floats in training, and is compared as floats.
    """
    if not len(columns.index):
        return GroupRows(np.zeros(0, int), np.zeros((0, len(coding.effects))), ())
    known, found = {cell: i for i, cell in enumerate(coding.cells)}, _combinations(term, columns)
    places = []
    for k, (name, levels) in enumerate(zip(term.factors, coding.parts, strict=True)):
        values = [combination[k] for combination in found.combinations]
        places.append(
            positions(values if name in labelled else map(as_float_level, values), levels)
        )
    numbers, unseen = [], []
    for combination, cell in zip(found.combinations, zip(*places, strict=True), strict=True):
        if cell not in known:
            unseen.append(f"{coding.factor}={':'.join(map(str, combination))}")
        numbers.append(known.get(cell, len(known) + len(unseen) - 1))
    return GroupRows(
        np.array(numbers)[found.codes], _values(term, columns, state)[0], tuple(unseen)
    )
