"""A file's cells, and the type of each column: numbers, truth values or text."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeslm.data import labels, spelling
from bayeslm.data.columns import DOUBTS
from bayeslm.data.options import Options
from bayeslm.errors import BayeslmError

type Column = pd.api.extensions.ExtensionArray | np.ndarray


@dataclass(frozen=True)
class Grid:
    """Columns of stripped text, or of numbers where the parser has converted them."""

    columns: list[Column]
    filled: np.ndarray  # (columns, rows)
    rows: pd.Index  # each row's number in the file

    @classmethod
    def of(cls, cells: pd.DataFrame, first_row: int) -> Grid:
        columns, filled = [], []
        for _, column in cells.items():
            if isinstance(column.dtype, pd.StringDtype):
                text = pc.utf8_trim_whitespace(pa.array(column.array).fill_null(""))
                columns.append(pd.arrays.ArrowStringArray(text, dtype=column.dtype))
                filled.append(np.asarray(pc.binary_length(text)) > 0)
            else:
                columns.append(np.asarray(column.array))
                filled.append(~np.isnan(columns[-1]))
        rows = pd.RangeIndex(first_row, first_row + len(cells), name="row")
        return cls(columns, np.array(filled, bool).reshape(len(columns), len(cells)), rows)

    def row(self, at: int) -> list[str]:
        pairs = zip(self.columns, self.filled[:, at], strict=True)
        return [str(column[at]) if filled else "" for column, filled in pairs]

    def take(self, kept: np.ndarray) -> Grid:
        at: np.ndarray | slice = np.flatnonzero(kept)
        if kept.any() and kept[(start := kept.argmax()) : start + kept.sum()].all():
            at = slice(start, start + kept.sum())  # A slice copies nothing.
        return Grid([column[at] for column in self.columns], self.filled[:, at], self.rows[at])


def typed(
    body: Grid, names: Mapping[int, str], chosen: Collection[str], options: Options, sep: str | None
) -> pd.DataFrame:
    """Convert the columns of numbers and of truth values. Those `chosen` are labels.

    A column whose decimal mark is in doubt stays text, and is an error only if a model uses it.
    """
    gaps = pa.array(["", *spelling.missing_words(options.missing)], pa.large_string())
    texts = {j: _distinct(body.columns[j], gaps) for j in names if body.columns[j].dtype == "str"}
    readings = {
        j: spelling.readings(text, options.decimal or ".,") for j, (_, text) in texts.items()
    }
    shown = {mark for found in readings.values() if len(found) == 1 for mark in found} - {""}
    columns, doubts = {}, {}
    for j in names.keys() - texts.keys():
        columns[j] = _whole_if_possible(body.columns[j])
        if "." not in shown and (columns[j][:200] % 1 > 0).any():
            shown.add(".")
    for j, (codes, text) in texts.items():
        if not readings[j] and (damaged := text.str.contains("\0", regex=False).to_numpy()).any():
            row = body.rows[np.argmax(codes == damaged.argmax())]
            raise BayeslmError(f"Row {row} has a NUL byte: the file is damaged, or is not text.")
        found = readings[j]
        mark = _decimal_mark(text, shown, sep) if len(found) == 2 else next(iter(found), None)
        values = _converted(text, mark, found.get(mark or ""), names[j] in chosen)
        columns[j] = pd.api.extensions.take(values, codes, allow_fill=True)
        if found and mark is None:
            doubts[names[j]] = spelling.ambiguity(names[j], pd.Series(columns[j], body.rows))
    frame = pd.DataFrame({j: columns[j] for j in names}, body.rows, copy=False)
    frame.columns = pd.Index(list(names.values()), dtype="str")
    frame.attrs = {DOUBTS: doubts} if doubts else {}
    return frame


def _distinct(
    column: pd.api.extensions.ExtensionArray, gaps: pa.Array
) -> tuple[np.ndarray, pd.Series]:
    """Return each row's place among a column's distinct values, −1 for a gap, and those values."""
    codes, distinct = column.factorize()
    present = ~np.asarray(pc.is_in(pa.array(distinct), gaps), bool)
    return np.where(present, present.cumsum() - 1, -1)[codes], pd.Series(distinct[present])


def _converted(
    text: pd.Series, mark: str | None, numbers: np.ndarray | None, label: bool
) -> Column:
    """Return what a column's distinct values stand for. `numbers` is their reading under `mark`."""
    if mark is None or numbers is None or (len(text) and np.isnan(numbers).all()):
        truths = spelling.truth_values(text)
        return (text if truths is None else truths).array
    if label:
        written = text.str.replace(",", ".") if mark == "," else text
        return labels.of_numerals(written, numbers)
    # Text that is kept may be read as numbers later, when the decimal mark is no longer known.
    codes = labels.numbers_would_alter(pa.array(text.array), numbers)
    if codes and mark != "," and not text.str.contains(",", regex=False).any():
        return text.mask(np.isnan(numbers)).array
    return numbers if mark else _whole_if_possible(numbers)


def _whole_if_possible(values: Column) -> Column:
    if values.dtype.kind == "i":
        return values
    for part in (values[:100], values):
        if not (
            len(part) and ((np.abs(part) < labels.EXACT_FLOATS) & (part == np.round(part))).all()
        ):
            return values
    return values.astype(np.int64)


def _decimal_mark(text: pd.Series, shown: set[str], sep: str | None) -> str | None:
    """Choose the mark of a column like 1.234 or 1,234, from those `shown` by the other columns."""
    dotted = not text.str.contains(",").any()
    if dotted and (sep is None or (sep != ";" and "," not in shown)):
        return "."
    if len(shown) == 1 and not (dotted and sep == ","):
        return next(iter(shown))
    return None
