"""What a formula's transforms and factors learn from every usable row."""

import ast
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.formula import transforms
from bayeslm.formula.expression import Expression, State, evaluate, explained, function_name
from bayeslm.formula.factors import Factor
from bayeslm.formula.moments import Moments
from bayeslm.formula.parser import Atom
from bayeslm.formula.rows import value_of
from bayeslm.streaming.reading import Reading
from bayeslm.tables import limits
from bayeslm.tables.sources import Place, Source, stacked

type _Call = tuple[Expression, ast.Call]


@dataclass(frozen=True)
class _Arguments:
    """For each call, the moments of its argument or, where it needs them, the values in parts."""

    found: list[Any]

    def __add__(self, other: _Arguments) -> _Arguments:
        found = [a + b for a, b in zip(self.found, other.found, strict=True)]
        held = sum(len(part) for parts in found if isinstance(parts, list) for part in parts)
        advice = "Use poly(x, degree, raw=True), or compute the columns beforehand."
        subject = "Medians, polynomials and splines hold their columns, with at least"
        limits.require(held, limits.HELD_VALUES, subject, "values", advice)
        return _Arguments(found)


def learn_transforms(source: Source, reading: Reading) -> State:
    """One pass for each depth to which the transforms are nested, and none if there are none."""
    state: State = {}
    while calls := _ready(reading, state):
        found = source.total(partial(_arguments, reading, calls, state), reading.names).found
        for (atom, node), values in zip(calls, found, strict=True):
            column = np.concatenate(values) if isinstance(values, list) else values
            if not (len(column) if isinstance(column, np.ndarray) else column.count):
                return state
            with explained(atom):
                evaluate(node, lambda name: np.ones(1), state, column)
    return state


def _ready(reading: Reading, state: State) -> list[_Call]:
    """The calls that have yet to learn, and hold no other that has."""

    def waiting(tree: ast.AST) -> list[ast.Call]:
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args)
        stateful = (node for node in calls if function_name(node) in transforms.STATEFUL)
        return [node for node in stateful if ast.unparse(node) not in state and not _raw(node)]

    atoms = (atom for atom in reading.formula.all_atoms if isinstance(atom, Expression))
    calls = ((atom, node) for atom in atoms for node in waiting(atom.tree))
    return list({ast.unparse(n): (a, n) for a, n in calls if len(waiting(n)) == 1}.values())


def _raw(node: ast.Call) -> bool:
    """Plain powers learn nothing."""
    flags = [*node.args[2:], *(word.value for word in node.keywords if word.arg == "raw")]
    return function_name(node) == "poly" and [ast.unparse(flag) for flag in flags] == ["True"]


def _arguments(
    reading: Reading, calls: list[_Call], state: State, frame: pd.DataFrame, place: Place
) -> _Arguments:
    columns, found = reading.usable(frame)[0], []
    for atom, node in calls:
        with explained(atom):
            x = np.ravel(transforms.number(evaluate(node.args[0], columns.values, state)))
            found.append(Moments.of(x) if function_name(node) in transforms.BY_MOMENTS else [x + 0])
    return _Arguments(found)


@dataclass(frozen=True)
class _Witnesses:
    """Usable rows that between them have every level of every factor."""

    frame: pd.DataFrame
    reading: Reading
    factors: list[Atom]
    state: State

    @classmethod
    def of(
        cls, reading: Reading, factors: list[Atom], state: State, frame: pd.DataFrame, place: Any
    ) -> _Witnesses:
        columns, _, kept, _ = reading.usable(frame)
        first = np.zeros(len(columns.index), bool)
        for atom in factors if kept.any() else ():
            value = value_of(atom, columns, state)
            new = ~pd.Index(value.data if isinstance(value, Factor) else value).duplicated()
            limits.require(
                new.sum(), limits.LEVELS, f"'{atom}' has at least", "levels", "Group them."
            )
            first |= new
        return cls(frame.take(np.flatnonzero(kept)[first]), reading, factors, state)

    def __add__(self, other: _Witnesses) -> _Witnesses:
        both = stacked([self.frame, other.frame])
        return self.of(self.reading, self.factors, self.state, both, None)


def find_witnesses(
    source: Source, reading: Reading, state: State, head: pd.DataFrame, labels: dict[str, pd.Index]
) -> pd.DataFrame | None:
    """A row for each level, or None if there is no factor.

    That takes a pass, unless the usable rows of `head` have all the `labels` that the columns hold.
    """
    factors = [atom for atom in reading.formula.atoms if _may_be_factor(atom, reading)]
    if not factors:
        return None
    witnesses = partial(_Witnesses.of, reading, factors, state)
    if all(atom in labels for atom in factors):
        early = witnesses(head[reading.names], None).frame
        if all(labels[name].isin(early[name]).all() for name in map(str, factors)):
            return early
    return source.total(witnesses, reading.names).frame


def _may_be_factor(atom: Atom, reading: Reading) -> bool:
    if isinstance(atom, str):
        return reading.kinds.get(atom) == "label"
    node = atom.tree
    while isinstance(node, ast.Call) and function_name(node) == "I" and node.args:
        node = node.args[0]
    if isinstance(node, ast.Name):
        return _may_be_factor(node.id.strip("`"), reading)
    factors = (*transforms.FACTORS, "ifelse")
    return isinstance(node, ast.Call) and function_name(node) in factors
