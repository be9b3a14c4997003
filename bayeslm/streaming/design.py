"""From a formula and a source of blocks to a design, with the answers that memory would give."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.errors import warn
from bayeslm.families.base import Family
from bayeslm.formula import design, matrix
from bayeslm.formula.design import Design, Rows, Whole
from bayeslm.formula.parser import Formula
from bayeslm.formula.rows import named_columns
from bayeslm.streaming.condense import Condensed, condense
from bayeslm.streaming.learning import find_witnesses, learn_transforms
from bayeslm.streaming.reading import Reading, require_single
from bayeslm.streaming.sample import ROWS, Bar
from bayeslm.streaming.survey import Survey
from bayeslm.tables.columns import require_columns
from bayeslm.tables.sources import Source, stacked
from bayeslm.threads import one_blas_thread


def from_blocks(text: str, source: Source, family: Family, event: Any, **given: Any) -> Design:
    """Condense the rows if the model allows it and they are many. Otherwise read them whole."""
    given = {role: value for role, value in given.items() if value is not None}
    named = named_columns(given)
    source = source.with_names([*design.outline_of(text).written, *named])
    formula = design.parsed(text, source.header, named)
    require_columns(named, source.header)
    used = {*Reading(formula, {}, given).names, *formula.grouping_columns}
    names = [name for name in source.header if name in used]
    head = _head(source, names) if family.least_squares and not formula.groups else None
    if head is None or len(head) <= ROWS:
        frame = source.collect(names) if head is None else head
        return design.from_formula(formula, frame, **given, binary=family.binary, event=event)
    require_single(given)
    with one_blas_thread():
        return _condensed(source, formula, given, event, head)


def _head(source: Source, names: list[str]) -> pd.DataFrame:
    """More than `ROWS` rows from the top, unless they are all that there are."""
    frames: list[pd.DataFrame] = []
    with closing(source.blocks(names)) as blocks:  # type: ignore[type-var]
        for frame in blocks:
            frames.append(frame)
            if sum(map(len, frames)) > ROWS:
                break
    return stacked(frames).iloc[: ROWS + 1].copy()


def _condensed(
    source: Source, formula: Formula, given: dict[str, Any], event: Any, head: pd.DataFrame
) -> Design:
    notes: list[str] = []
    reading, labels = _screened(source, formula, given, head, notes)
    state = learn_transforms(source, reading)
    witnesses = find_witnesses(source, reading, state, head, labels)
    width = len(reading.formula.terms)
    if witnesses is not None and len(witnesses):
        width = len(matrix.build(reading.formula, reading.usable(witnesses)[0], state).names)
    found = condense(source, reading, state, width)
    notes += found.losses.notes()
    design.require_rows(found.losses.used, given, notes)
    assert found.scatter is not None
    notes += design.unit_notes(reading.kinds)

    drawn = found.sample.frame()
    sample, roles, kept, _ = reading.usable(drawn)
    known = sample
    if witnesses is not None:
        known = reading.usable(stacked([witnesses, drawn]))[0]
    encoder, _ = design.learn(reading.formula, known, given, state, False, event, notes)
    if np.isnan(found.sums[2]):
        encoder = replace(encoder, response=replace(encoder.response, steps=None))
    encoder = design.without_constants(encoder, found.scatter.rows()[:, :-1], notes)
    if "weights" in given:
        notes += design.weight_notes(found.sums[0], found.losses.used, int(found.sums[3]))
    for note in notes:
        warn(note)
    rows, frame = encoder.rows(sample, roles, kept, True), sample.frame()
    frame = frame.drop(columns=[roles[r] for r, value in given.items() if isinstance(value, Real)])
    whole = _whole(found, encoder.left_out, "sigma" in given, source)
    return Design(encoder, rows, frame, None, tuple(notes), {}, whole)


def _screened(
    source: Source, formula: Formula, given: dict[str, Any], head: pd.DataFrame, notes: list[str]
) -> tuple[Reading, dict[str, pd.Index]]:
    """Decide each column's kind, and which are unfit, on a sample of the ones that leave doubt.

    It also gives the distinct labels of each column of text.
    """
    plain = [name for name, dtype in head.dtypes.items() if dtype.kind in "fiub"]
    doubtful = [name for name in head if name not in plain or head[name].isna().all()]
    named = named_columns(given)
    if not doubtful:
        formula, columns = design.take_columns(formula, head, named, notes)
        return Reading(formula, columns.kinds(), given), {}
    survey = source.total(partial(Survey.of, Bar()), doubtful)
    frame = survey.frame().reindex(columns=head.columns, fill_value=0.0)
    integers = head.drop(columns=doubtful).select_dtypes("integer").columns
    # Integers stay integers, because they may be labels.
    frame = frame.astype(dict.fromkeys(integers, int))
    formula, columns = design.take_columns(formula, frame, named, notes, survey.tallies())
    return Reading(formula, columns.kinds(), given, survey.examples), survey.labels_as_in(head)


def _whole(found: Condensed, left_out: tuple[int, ...], known_sds: bool, source: Source) -> Whole:
    assert found.scatter is not None
    table, (weight, log_sds, log_jacobian) = found.scatter.rows(), found.sums[:3].tolist()
    count = len(table)
    sd = np.sqrt(weight / found.scatter.weight)
    X = np.delete(table[:, :-1], left_out, axis=1)
    rows = Rows.plain(X, table[:, -1], np.full(count, weight / count))
    rows = replace(rows, sigma=np.full(count, sd) if known_sds else None)
    return Whole(rows, found.losses.given, found.losses.used, log_sds, log_jacobian, source)
