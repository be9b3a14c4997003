"""From a formula and data, or from arrays, to the rows that a model is fitted to."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, listing, warn
from bayeslm.formula import groups, matrix, screening
from bayeslm.formula.encoder import Encoder
from bayeslm.formula.expression import Expression, State
from bayeslm.formula.factors import observed_levels
from bayeslm.formula.gaps import ConstantColumn, Gaps
from bayeslm.formula.parser import Formula, columns_of, parse
from bayeslm.formula.repeats import Repeats, unused_repeats
from bayeslm.formula.response import Response
from bayeslm.formula.rows import Rows, attach, named_columns, usable
from bayeslm.tables import frames
from bayeslm.tables.columns import Columns, label_chooser, require_columns
from bayeslm.tables.kinds import Kind
from bayeslm.tables.labels import EXACT_FLOATS, as_integers
from bayeslm.tables.sources import Source

__all__ = ["Design", "Rows", "Whole", "from_arrays", "from_formula"]

_UNITS = {"date": "days since 1970-01-01", "duration": "days"}


@dataclass(frozen=True)
class Whole:
    """What is kept of all the rows, when they were read in blocks."""

    condensed: Rows  # a few weighted rows that give a Gaussian model the same likelihood
    given: int
    used: int
    log_sds: float  # Σ w·log(known sd)
    log_jacobian: float  # Σ w·log |d transformed / d raw| of the response
    source: Source | None = None  # not in a saved fit


@dataclass(frozen=True)
class Design:
    """A model's training data, raw and encoded. Beside `whole`, they are a random sample."""

    encoder: Encoder
    rows: Rows
    frame: pd.DataFrame  # the cleaned columns that the model uses; may share memory with rows.X
    source: str | None  # the file's path, as given
    notes: tuple[str, ...]  # what was left out or converted
    arrays: dict[str, np.ndarray]  # the weights, offset and trials that were given as arrays
    whole: Whole | None = None
    repeats: tuple[Repeats, ...] = ()  # unused columns whose values repeat; not in a saved fit

    @property
    def fitted_rows(self) -> Rows:
        """The rows that have the likelihood."""
        return self.whole.condensed if self.whole else self.rows

    @property
    def observed(self) -> np.ndarray | None:
        """The response, unless only a sample of it is kept."""
        return None if self.whole else self.rows.y

    @property
    def counts(self) -> tuple[int, int]:
        """How many rows the model uses, and how many it was given."""
        if self.whole:
            return self.whole.used, self.whole.given
        return len(self.rows.X), len(self.rows.kept)

    def require_every_row(self, task: str, instead: str = "") -> None:
        if self.whole:
            raise BayeslmError(
                f"{task} needs every row in memory, and these data were read in blocks. Give the "
                f"model bayeslm.read(folder), or a Dask frame's compute(){instead}."
            )


def from_formula(
    formula: str | Formula,
    data: Any,
    *,
    weights: Any = None,
    offset: Any = None,
    trials: Any = None,
    sigma: Any = None,
    binary: bool = False,
    event: Any = None,
) -> Design:
    """Encode `data` by `formula`. With `binary`, a response of two classes is coded 0 and 1."""
    given = {"weights": weights, "offset": offset, "trials": trials, "sigma": sigma}
    if isinstance(formula, Formula):
        return _design(formula, frames.as_frame(data), data, given, binary, event, None)
    outline, named = outline_of(formula), named_columns(given)
    names = [*outline.written, *named]
    labels = label_columns(outline).difference(named)
    frame = frames.with_names(frames.as_frame(data, label_chooser(names, labels)), names)
    for j in np.flatnonzero(frame.columns.isin(labels)) if frames.is_path(data) else ():
        frame.isetitem(j, as_integers(frame.iloc[:, j]))
    return _design(formula, frame, data, given, binary, event, None)


def from_arrays(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    weights: Any = None,
    offset: Any = None,
    trials: Any = None,
    sigma: Any = None,
    binary: bool = False,
    event: Any = None,
) -> Design:
    """Encode every column of `X`, an array or a frame, as a predictor of `y`."""
    if isinstance(X, pd.Series) and isinstance(X.name, str):
        X = X.to_frame()
    frame = frames.as_frame(X) if frames.has_names(X) else frames.array_frame(X)
    if np.isscalar(y) or y is None:
        raise BayeslmError(f"y must hold a value for each row of X, not {y!r}.")
    inputs = tuple(frame.columns.tolist())
    name = y.columns[0] if isinstance(y, pd.DataFrame) else getattr(y, "name", None)
    name = name.replace("`", "'") if name and isinstance(name, str) else "y"
    while name in inputs:
        name += "_"
    formula = f"{name if name.isidentifier() else f'`{name}`'} ~ {'.' if intercept else '0 + .'}"
    given = {"weights": weights, "offset": offset, "trials": trials, "sigma": sigma}
    return _design(formula, frames.with_column(frame, name, y), X, given, binary, event, inputs)


def _design(
    text: str | Formula,
    frame: pd.DataFrame,
    data: Any,
    given: dict[str, Any],
    binary: bool,
    event: Any,
    inputs: tuple[str, ...] | None,
) -> Design:
    given = {role: value for role, value in given.items() if value is not None}
    notes: list[str] = []
    named = named_columns(given)
    formula = text if isinstance(text, Formula) else parsed(text, frame.columns.tolist(), named)
    formula, columns = take_columns(formula, frame, named, notes)
    kinds = columns.kinds()
    columns, roles = attach(columns, given)
    columns, kept, losses = usable(columns, roles)
    notes += losses.notes()
    require_rows(losses.used, given, notes)
    notes += unit_notes(kinds)

    encoder, X = learn(formula, columns, given, {}, binary, event, notes)
    encoder = replace(without_constants(encoder, X, notes), inputs=inputs)
    rows = encoder.rows(columns, roles, kept, True, X)
    if rows.weights is not None:
        notes += weight_notes(rows.weights.sum(), losses.used, count_fractional(rows.weights))
    for note in notes:
        warn(note)
    arrays = [roles[role] for role, value in given.items() if not isinstance(value, str)]
    values = {
        role: np.asarray(columns.values(roles[role]), float)
        for role, source in encoder.sources.items()
        if source is None
    }
    source = frames.plain_path(data)
    used = columns.without(arrays).frame()
    repeats = unused_repeats(frame, used.columns, kept)
    return Design(encoder, rows, used, source, tuple(notes), values, repeats=repeats)


def outline_of(text: str) -> Formula:
    """Parse a formula before the data's columns are known, with a stand-in for those of `.`."""
    return parse(text, ["\0"])


def label_columns(formula: Formula) -> set[str]:
    """Return the columns that serve only as labels: in C(), as groups, or compared with text."""
    used = {*columns_of(formula.all_atoms), *formula.grouping_columns}
    return used.difference(formula.all_atoms, _quantities(formula))


def _quantities(formula: Formula) -> set[str]:
    calls = (atom for atom in formula.all_atoms if isinstance(atom, Expression))
    return set().union(*(call.quantities for call in calls))


def parsed(text: str, header: Iterable[str], named: list[str]) -> Formula:
    """The formula, whose `.` leaves out the columns `named` as weights, offset or trials."""
    available = dict.fromkeys(header)
    formula = parse(text, (name for name in available if name not in named))
    require_columns(formula.written, available)
    return formula


def take_columns(
    formula: Formula,
    frame: pd.DataFrame,
    named: list[str],
    notes: list[str],
    tallies: screening.Tallies | None = None,
) -> tuple[Formula, Columns]:
    """The formula's columns and those `named`, and the formula without any that are unfit."""
    if len(frame) == 0:
        raise BayeslmError("The data have no rows.")
    atoms, labels = formula.all_atoms, label_columns(formula).difference(named)
    numeric: dict[str, Kind] = dict.fromkeys(named, "number")
    # A calculation such as I(year) takes categories that are numbers as those numbers.
    for name in _quantities(formula).difference(atoms):
        dtype = getattr(frame.get(name), "dtype", None)
        if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "fiu":
            numeric[name] = "number"
    columns = Columns.gather(
        frame, [*columns_of(atoms), *formula.grouping_columns, *named], numeric, notes, labels
    )
    for name in labels.intersection(columns.at):
        if (np.abs(columns.values(name)) >= EXACT_FLOATS).any():
            raise BayeslmError(
                f"Column '{name}' holds its labels as floats that are too large to keep every "
                "digit, so different labels may have become one. Give it as integers or as text."
            )
    if unfit := screening.unfit_columns(formula, columns, notes, tallies or {}):
        formula = parse(formula.text, (name for name in formula.dot if name not in unfit))
    return formula, columns.without(unfit)


def require_rows(count: int, given: Mapping[str, Any], notes: list[str]) -> None:
    # One row of counts out of several trials is several observations.
    if count < (1 if "trials" in given else 2):
        problem = f"The data have {'only one' if count else 'no'} usable row{'s' * (not count)}"
        raise BayeslmError(" ".join([f"{problem}, and a model needs at least two.", *notes]))


def unit_notes(kinds: Mapping[str, Kind]) -> list[str]:
    return [f"Column '{c}' is counted in {_UNITS[k]}." for c, k in kinds.items() if k in _UNITS]


def count_fractional(weights: np.ndarray) -> int:
    """Return how many of the weights are not whole numbers, allowing for rounding error."""
    return int(np.count_nonzero(np.abs(weights - np.round(weights)) > 1e-9 * weights))


def weight_notes(total: float, count: int, fractional: int) -> list[str]:
    """Return a warning if the weights look like relative weights and not numbers of repeats.

    A total within 10% of the number of rows changes the intervals by only about 5%.
    """
    if total < 0.9 * count:
        return [
            f"The weights add up to {total:.4g}, so the {count:,} rows count as only that many: a "
            "weight is a number of repeats. Scale relative weights to average 1."
        ]
    if fractional and total > 1.1 * count:
        return [
            f"The weights are not whole numbers and add up to {total:,.1f}. A weight is a number "
            f"of repeats, so the {count:,} rows count as that many, and the intervals are narrower "
            "to match. If these are survey or other relative weights, scale them to average 1. "
            "Even then the intervals do not allow for a survey's design."
        ]
    return []


def learn(
    formula: Formula,
    columns: Columns,
    given: Mapping[str, Any],
    state: State,
    binary: bool,
    event: Any,
    notes: list[str],
) -> tuple[Encoder, np.ndarray]:
    """The encoder of usable rows, with what `state` lacks learned from them; and their X."""
    formula = groups.split_independent(formula, columns, state)
    kinds = columns.kinds()
    response = Response.learn(formula.response, columns, state, binary, event)
    full = matrix.build(formula, columns, state)
    screening.require_distinct(full.names)
    levels, references = _factors(formula, full, columns, kinds)
    for name, found in levels.items():
        screening.note_near_twins(name, found, notes)
    terms = {term: tuple(span) for term, span in full.terms.items()}
    sources = {role: _remembered(value) for role, value in given.items()}
    codings = tuple(groups.learn(term, columns, state) for term in formula.groups)
    encoder = Encoder(
        formula, response, tuple(full.names), terms, levels, references, kinds, sources, None, (),
        state, codings,
    )  # fmt: skip
    return encoder, full.X


def _remembered(value: Any) -> str | float | None:
    """A column's name or a single number serves new rows too. An array does not."""
    return float(value) if isinstance(value, Real) else value if isinstance(value, str) else None


def without_constants(encoder: Encoder, X: np.ndarray, notes: list[str]) -> Encoder:
    """The encoder that leaves out the constant columns of `X`."""
    constant = screening.constant_columns(X, encoder.intercept)
    gone = [encoder.names[j] for j in constant]
    if gone := gone + [term for term, span in encoder.terms.items() if not span]:
        notes.append(f"Left out {listing(gone)} for having the same value in every row.")
    if not constant:
        return encoder
    stays = np.isin(np.arange(len(encoder.names)), constant, invert=True).tolist()
    place = list(accumulate(stays, initial=0))
    names = tuple(name for name, stay in zip(encoder.names, stays, strict=True) if stay)
    terms = {t: tuple(place[j] for j in span if stays[j]) for t, span in encoder.terms.items()}
    gaps = Gaps(tuple(_constant_columns(encoder, X, constant)))
    return replace(encoder, names=names, terms=terms, left_out=tuple(constant), gaps=gaps)


def _constant_columns(
    encoder: Encoder, X: np.ndarray, constant: list[int]
) -> Iterator[ConstantColumn]:
    wanted = set(constant)
    for term, span in zip(encoder.parsed.terms, encoder.terms.values(), strict=True):
        if own := [j for j in span if j in wanted]:
            step = float(np.abs(X[:, list(span)]).max()) or 1.0
            yield from (ConstantColumn(float(X[0, j]), step, len(term) > 1) for j in own)


def _factors(
    formula: Formula, full: matrix.Matrix, columns: Columns, kinds: dict[str, Kind]
) -> tuple[dict[str, tuple], dict[str, str]]:
    """The levels of each raw column that is a factor, and the references."""
    used = columns_of([*formula.atoms, *formula.group_atoms])
    labelled = [name for name in used if kinds.get(name) == "label"]
    levels = {name: tuple(observed_levels(columns.values(name))) for name in labelled}
    references = {}
    for atom, factor in full.factors.items():
        column = atom if isinstance(atom, str) else atom.factor_column
        if column:
            levels[column] = tuple(factor.levels)
        if atom in full.contrasted and factor.reference is not None:
            references[column or str(atom)] = str(factor.reference)
    return levels, references
