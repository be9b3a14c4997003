"""The design matrix of a formula's terms."""

import math
from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, warn
from bayeslm.formula.bases import Basis
from bayeslm.formula.expression import State
from bayeslm.formula.factors import CodedFactor, Factor
from bayeslm.formula.parser import Atom, Formula, Term, as_written, columns_of
from bayeslm.formula.rows import require_finite, value_of
from bayeslm.tables import limits
from bayeslm.tables.columns import Columns

type Piece = dict[Atom, bool]  # the atoms of a product, and whether each is reduced


@dataclass(frozen=True)
class _Quantity:
    column: np.ndarray
    spans_intercept: ClassVar[bool] = False

    def names(self, name: str, reduced: bool) -> list[str]:
        return [name]

    def values(self, reduced: bool) -> np.ndarray:
        return self.column[None]


type Coded = _Quantity | Basis | CodedFactor


@dataclass(frozen=True)
class Matrix:
    """Every column that the terms give, before any is left out."""

    X: np.ndarray
    names: list[str]
    terms: dict[str, range]
    factors: dict[Atom, CodedFactor]
    contrasted: set[Atom]  # the factors that are reduced in some term


def build(formula: Formula, columns: Columns, state: State) -> Matrix:
    """Compute the terms on `columns`, learning whatever `state` does not yet hold."""
    terms = formula.terms
    plain = [t[0] for t in terms if len(t) == 1 and isinstance(t[0], str) and t[0] in columns.at]
    if len(plain) == len(terms):
        spans = {name: range(j, j + 1) for j, name in enumerate(plain)}
        return Matrix(columns.block_of(plain).T, plain, spans, {}, set())

    coded = {atom: _code(atom, columns, state) for atom in formula.atoms}
    spanned: set[frozenset[Atom]] = {frozenset()} if formula.intercept else set()
    names: list[str] = []
    spans, placed = {}, []
    for term in terms:
        start = len(names)
        for piece in _pieces(term, coded, spanned):
            parts = [coded[atom].names(str(atom), reduced) for atom, reduced in piece.items()]
            if width := math.prod(map(len, parts)):
                _limit(len(names) + width, len(columns.index))
                placed.append((slice(len(names), len(names) + width), piece))
                names += [":".join(reversed(labels)) for labels in product(*reversed(parts))]
        spans[as_written(term)] = range(start, len(names))

    block = np.empty((len(names), len(columns.index)))
    for where, piece in placed:
        values, *others = (coded[atom].values(reduced) for atom, reduced in piece.items())
        for other in others:
            with np.errstate(all="ignore"):
                values = (other[:, None] * values).reshape(-1, block.shape[1])
        if others:
            require_finite(values, tuple(piece), columns)
        block[where] = values
    factors = {atom: code for atom, code in coded.items() if isinstance(code, CodedFactor)}
    contrasted = {atom for _, piece in placed for atom, reduced in piece.items() if reduced}
    return Matrix(block.T, names, spans, factors, contrasted)


def _limit(width: int, rows: int) -> None:
    advice = "Use fewer interactions or levels."
    limits.require(width, limits.COLUMNS, "The formula gives at least", "columns", advice)
    limits.require(width * rows, limits.CELLS, "The design has at least", "cells", advice)


def _code(atom: Atom, columns: Columns, state: State) -> Coded:
    value = value_of(atom, columns, state)
    if isinstance(value, pd.Categorical):
        value = Factor(value)
    if isinstance(value, Factor):
        name, key = ", ".join(columns_of([atom])), f"levels of {atom}"
        if key not in state:
            state[key] = {"levels": value.learn_levels(name, columns.index)}
        return value.code(state[key]["levels"], name, columns.index)
    if isinstance(value, Basis):
        require_finite(value.columns, (atom,), columns)
        if value.outside is not None and value.outside.any():
            warn(
                f"'{atom}' is extrapolated in {value.outside.sum():,} row(s) that lie outside the "
                f"spline's range, first in row {columns.index[value.outside.argmax()]}. "
                "The data say little about the curve there."
            )
        return value
    if not isinstance(value, np.ndarray):
        raise BayeslmError(f"'{atom}' does not give one value for each row.")
    return _Quantity(value.astype(float, copy=False))


def _pieces(term: Term, coded: dict[Atom, Coded], spanned: set[frozenset[Atom]]) -> list[Piece]:
    """Code a term so that it adds what earlier terms do not span, and adds it once.

    This is patsy's algorithm, which formulaic shares. A full factor is 1 + its reduced coding, so
    a term is a sum of products of reduced factors. Those already spanned are struck out, and the
    rest are merged again wherever P + P·reduced = P·full.
    """
    choices = [(True, False) if coded[atom].spans_intercept else (True,) for atom in term]
    fresh: list[Piece] = []
    for present in product(*choices):
        piece = {a: coded[a].spans_intercept for a, p in zip(term, present, strict=True) if p}
        if frozenset(piece) not in spanned:
            spanned.add(frozenset(piece))
            fresh.append(piece)
    return _merge(fresh)


def _merge(pieces: list[Piece]) -> list[Piece]:
    merged: list[Piece] = []
    for piece in sorted(pieces, key=len):
        for smaller in merged:
            if len(smaller) + 1 == len(piece) and smaller.items() <= piece.items():
                (extra,) = piece.keys() - smaller.keys()
                if piece[extra]:
                    merged.remove(smaller)
                    merged = _merge([*merged, piece | {extra: False}])
                    break
        else:
            merged.append(piece)
    return merged
