"""The table within a grid of cells: its header, its rows and the type of each column."""

import re
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeslm.data import spelling
from bayeslm.data.columns import DOUBTS
from bayeslm.data.grid import Grid
from bayeslm.errors import BayeslmError, warn

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|average|mean|合计|总计)\s*:?", re.I)
_HEADER_OPTION = "with --header, or read(path, header=...) in Python; 0 means that there is none"


def table(
    grid: Grid, name: str, header: int | None, decimal: str | None, sep: str | None
) -> pd.DataFrame:
    """Make a table of the cells. `sep` is None for a workbook."""
    filled = grid.filled
    if not filled.any():
        raise BayeslmError(f"There is nothing in {name}.")
    if header is None:
        header = _header_row(grid, name)
    elif not 0 <= header <= len(filled):
        raise BayeslmError(f"{name} has no row {header} to be the header. Rows count from 1.")
    used = np.flatnonzero(filled[max(header - 1, 0) :].any(axis=0))
    rows = header + np.flatnonzero(filled[header:].any(axis=1))
    names = [f"column{j + 1}" for j in range(len(used))]
    if header:
        titles = grid.row(header - 1, used)
        repeated = np.ones(len(rows), bool)  # Files joined end to end repeat their header.
        for j, title in zip(used, titles, strict=True):
            if not (repeated := repeated & grid.equal(j, title)[rows]).any():
                break
        rows = _without_footer(grid, rows[~repeated], used, name)
        names = _names([" ".join(title.split()) for title in titles], grid, rows, used, name, sep)
    index = pd.RangeIndex(1, len(filled) + 1, name="row")[rows]
    if isinstance(index, pd.RangeIndex) and index.step == 1 and len(rows):
        columns = [grid.columns[j][rows[0] : rows[-1] + 1] for j in used]
    else:
        columns = [grid.columns[j].take(rows) for j in used]
    return _typed(columns, index, names, decimal, sep)


def _header_row(grid: Grid, name: str) -> int:
    """The first row that reaches across the table. Titles and notes above it do not."""
    filled = grid.filled
    rows = np.flatnonzero(filled.any(axis=1))[:200]
    counts = filled[rows].sum(axis=1)
    width = np.median(counts[counts > counts.max() / 2])
    # A column of row labels often has no name.
    wide = rows[counts >= (width - 1 if width > 3 else width)]

    @cache
    def numeric(row: int) -> np.ndarray:
        text = pd.Series(grid.row(row, np.flatnonzero(filled[row])), dtype="str")
        found = ~np.isnan(spelling.numbers(text, "."))
        return found if found.all() else found | ~np.isnan(spelling.numbers(text, ","))

    first = wide[0]
    if numeric(first).any() and first - 1 in rows and filled[first - 1].sum() == width - 1:
        first -= 1
    for row in wide[1:10]:
        # A title can have as many parts as a narrow table, but it is set off or falls short.
        apart = row - 1 not in rows or filled[first].sum() < filled[row].sum()
        if numeric(row).any() or not numeric(wide[-1]).any():
            break
        if apart:
            first = row
    if numeric(first).all():
        raise BayeslmError(
            f"Row {first + 1} of {name} holds numbers where the columns' names should be. "
            f"Give the header's row {_HEADER_OPTION}."
        )
    return int(first) + 1


def _without_footer(grid: Grid, rows: np.ndarray, used: np.ndarray, name: str) -> np.ndarray:
    """Leave out totals and notes beneath the table, which would pass for observations."""
    end, first = len(rows), ""
    while end > 1 and len(rows) - end < 20:
        written = used[grid.filled[rows[end - 1], used]]
        (label,) = grid.row(rows[end - 1], written[:1])
        alone = len(written) == 1 < len(used) and written[0] == used[0]
        lone_note = alone and not spelling.readings(pd.Series([label], dtype="str"))
        if not (lone_note or _TOTAL.fullmatch(label)):
            break
        if grid.equal(written[0], label)[rows[: end - 1]].any():
            break
        end, first = end - 1, label
    if end < len(rows):
        warn(f"Left out the totals or notes from row {rows[end] + 1} of {name} on: '{first}'.")
    return rows[:end]


def _names(
    titles: list[str], grid: Grid, rows: np.ndarray, used: np.ndarray, name: str, sep: str | None
) -> list[str]:
    if sep and titles and not titles[-1]:
        spills = grid.filled[rows, used[-1]]
        if spills.all() and all(titles[:-1]) and _row_labels(grid.columns[used[0]].take(rows)):
            titles = ["", *titles[:-1]]  # R's write.table leaves out the row labels' name
        elif spills.any():
            raise BayeslmError(
                f"Row {rows[spills.argmax()] + 1} of {name} has more fields than the header has "
                f"names. Put quotes around any value that contains '{sep}', or give the separator "
                f"with --sep or the header's row {_HEADER_OPTION}."
            )
    return [title or f"Unnamed: {j}" for j, title in enumerate(titles)]


def _row_labels(column: Any) -> bool:
    """Whether a column counts the rows or names them."""
    first = pd.Series(column, dtype="str")
    counts = first.tolist() == [str(number + 1) for number in range(len(first))]
    return first.is_unique and (counts or not spelling.readings(first))


def _typed(
    cells: list[Any], index: pd.Index, names: list[str], decimal: str | None, sep: str | None
) -> pd.DataFrame:
    """Convert the columns that are numbers or truth values. An unclear one stays text."""
    texts, readings = zip(*(_read(column, index, decimal) for column in cells), strict=True)
    shown = {mark for found in readings if len(found) == 1 for mark in found} - {""}
    columns, doubts = [], {}
    for title, text, found in zip(names, texts, readings, strict=True):
        mark = _decimal_mark(text, shown, sep) if len(found) == 2 else next(iter(found), None)
        if mark is not None:
            values = found[mark]
            whole = not mark and ((np.abs(values) < 2**53) & (values == np.round(values))).all()
            columns.append(values.astype(np.int64) if whole else values)
        elif found:
            doubts[title] = spelling.ambiguity(title, text)
            columns.append(text.array)
        else:
            truths = spelling.truth_values(text)
            columns.append((text if truths is None else truths).array)
    frame = pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)
    if doubts:
        frame.attrs[DOUBTS] = doubts
    return frame


def _read(column: Any, index: pd.Index, decimal: str | None) -> tuple[Any, dict[str, np.ndarray]]:
    """A column's text with its gaps made missing, unless it is plain numbers; and its readings."""
    if decimal != "," and (plain := spelling.plain_reading(column)):
        return None, plain
    gaps = pc.is_in(column, pa.array(spelling.MISSING, column.type))
    text = pd.Series(pd.array(pc.if_else(gaps, None, column), "str"), index)
    return text, spelling.readings(text, decimal or ".,")


def _decimal_mark(text: pd.Series, shown: set[str], sep: str | None) -> str | None:
    """The mark for a column like 1.234 or 1,234, given the marks `shown` by the other columns."""
    dotted = not text.str.contains(",").any()
    if dotted and (sep is None or (sep != ";" and "," not in shown)):
        return "."
    if len(shown) == 1 and not (dotted and sep == ","):
        return next(iter(shown))
    return None
