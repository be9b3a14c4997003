"""A file's cells, which arrive as text, and the type of each column."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeslm.errors import BayeslmError
from bayeslm.tables import spelling
from bayeslm.tables.columns import DOUBTS
from bayeslm.tables.content import Options
from bayeslm.tables.labels import EXACT_FLOATS

_LONG = 10_000  # Threads do not pay for shorter columns.


def strings(text: pa.Table) -> np.ndarray:
    """Return a few rows as an array of stripped strings."""
    parts = [part for column in text.columns for part in column.chunks]
    joined = pa.chunked_array(parts, pa.large_string())
    return pc.utf8_trim_whitespace(joined).to_numpy().reshape(text.shape, order="F")


def row(text: pa.Table, at: int) -> np.ndarray:
    return strings(text.slice(at, 1))[0]


def are_numbers(cells: np.ndarray) -> np.ndarray:
    """Return which of a row's filled cells are numbers, or stand for a missing one."""
    text = pd.Series(cells[cells != ""], dtype="str")
    return ~np.isnan(spelling.best_numbers(text)) | spelling.without_blanks(text).isna().to_numpy()


def typed(
    text: pa.Table, rows: pd.Index, labels: Collection[str], options: Options, sep: str | None
) -> pd.DataFrame:
    """Convert the columns of numbers and of truth values, and keep `labels` as they are written.

    A column whose decimal mark is in doubt stays text, and is an error only if a model uses it.
    """
    words = spelling.MISSING if options.missing is None else options.missing
    gaps = pa.array(["", *words], pa.large_string())
    marks = ("", *(options.decimal or ".,"))

    def with_gaps(column: pa.ChunkedArray) -> pa.ChunkedArray:
        column = pc.utf8_trim_whitespace(column)
        return pc.if_else(pc.is_in(column, gaps), None, column)

    def read(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, dict[str, np.ndarray]]:
        if options.missing or not (found := spelling.bare_readings(column)):
            found = spelling.readings(_series(column := with_gaps(column)))
        return column, {mark: found[mark] for mark in found if mark in marks}

    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        results = list((threads.map if len(text) > _LONG else map)(read, text.columns))
    shown = {mark for _, found in results if len(found) == 1 for mark in found} - {""}
    columns, doubts = [], {}
    for name, (column, found) in zip(text.column_names, results, strict=True):
        mark = _decimal_mark(column, shown, sep) if len(found) == 2 else next(iter(found), None)
        if mark is None or (column.null_count < len(column) and np.isnan(found[mark]).all()):
            columns.append(_words(_series(with_gaps(column) if found else column), rows).array)
            if len(found) == 2:
                doubts[name] = spelling.ambiguity(name, pd.Series(columns[-1], rows))
        else:
            columns.append(_numerals(column, found[mark], mark, name in labels))
    frame = pd.DataFrame(dict(enumerate(columns)), rows, copy=True)  # Arrow's arrays are read-only.
    frame.columns = pd.Index(text.column_names, dtype="str")
    frame.attrs = {DOUBTS: doubts} if doubts else {}
    return frame


def _series(column: pa.ChunkedArray) -> pd.Series:
    return pd.Series(column, dtype="str")


def _words(text: pd.Series, rows: pd.Index) -> pd.Series:
    if (damaged := text.str.contains("\0", regex=False)).any():
        raise BayeslmError(f"Row {rows[damaged][0]} has a NUL byte: the file is damaged.")
    truths = spelling.truth_values(text)
    return text if truths is None else truths


def _numerals(
    column: pa.ChunkedArray, numbers: np.ndarray, mark: str, is_label: bool
) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """Return the numbers, unless the column holds labels or could hold codes."""
    if not is_label and (mark == "," or not _could_be_codes(column, numbers)):
        return numbers
    text = _series(column).mask(np.isnan(numbers))
    if is_label:
        text = text.str.replace(",", ".") if mark == "," else text
        levels = pd.DataFrame({"number": numbers, "text": text}).dropna().drop_duplicates("text")
        return pd.Categorical(text, levels.sort_values(["number", "text"])["text"].array)
    # Text that is kept may be read as numbers later, when the decimal mark is no longer known.
    return numbers if text.str.contains(",", regex=False).any() else text.array


def _could_be_codes(text: pa.ChunkedArray, numbers: np.ndarray) -> bool:
    """Whether numbers would drop a leading zero, round a long id, or merge 1.1 with 1.10."""
    if ((numbers[:100] < 0) & (numbers[:100] != numbers[:100].round())).any():
        return False  # Codes are not negative fractions.
    second = pc.utf8_slice_codeunits(text.filter(pc.starts_with(text, "0")), 1, 2)
    if pc.any(pc.ascii_is_decimal(second)).as_py():
        return True
    if numbers.dtype.kind == "i":
        return False
    if (long := np.abs(numbers) >= EXACT_FLOATS).any():
        return pc.any(pc.match_substring_regex(text.filter(long), r"^-?\d+$")).as_py()
    # Only a value that ends in a zero can be a second spelling.
    ends = np.asarray(pc.ends_with(text, "0"), bool)
    if not len(padded := np.unique(numbers[ends & (np.abs(numbers) > 0)])):
        return False
    alike = pc.is_in(numbers, pa.array(padded))
    return len(text.filter(alike).unique()) > len(padded)


def _decimal_mark(text: pa.ChunkedArray, shown: set[str], sep: str | None) -> str | None:
    """Choose the mark of a column like 1.234 or 1,234, from those `shown` by the other columns."""
    dotted = not pc.any(pc.match_substring(text, ",")).as_py()
    if dotted and (sep is None or (sep != ";" and "," not in shown)):
        return "."
    if len(shown) == 1 and not (dotted and sep == ","):
        return next(iter(shown))
    return None
