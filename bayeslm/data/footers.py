"""Notes and totals beneath a table, which would otherwise pass for observations."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayeslm.data import spelling
from bayeslm.data.cells import Grid
from bayeslm.errors import warn

_SUMMARY = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|average|mean|合计|总计)\s*:?", re.IGNORECASE
)
_MOST_FOOTERS = 20


def without_footers(body: Grid, name: str) -> Grid:
    """Leave out the last rows if they are notes, or are totals both by label and by arithmetic.

    A row that is a total by only one of the two could be data, so it stays, with a warning.
    """
    count = start = len(body.rows)
    while start > max(1, count - _MOST_FOOTERS) and (
        _is_note(body, start - 1) or len(_rows_with_label(body, start - 1)) == 1
    ):
        start -= 1
    # Those rows look like a footer. It starts after the last one whose numbers say otherwise.
    for row in range(start, count):
        if not (_is_note(body, row) or _agrees_mostly(body, row, start)):
            start = row + 1
    if start < count:
        first = next(cell for cell in body.row(start) if cell)
        warn(f"Left out the totals or notes from row {body.rows[start]} of {name} on: '{first}'.")
    for row in (0, start - 1) if start > 2 else ():
        if _may_be_total(body, row):
            warn(
                f"Row {body.rows[row]} of {name} may hold totals, but could be data and so is "
                "kept. Delete any row that is not an observation."
            )
    return body.take(np.arange(count) < start)


def _rows_with_label(body: Grid, row: int) -> list[int]:
    """If a row has a word such as "Total", return all the rows that have that word."""
    for column, cell in zip(body.columns, body.row(row), strict=True):
        if _SUMMARY.fullmatch(cell):
            return np.flatnonzero(column == cell).tolist()
    return []


def _may_be_total(body: Grid, row: int) -> bool:
    rows = _rows_with_label(body, row)
    if not rows:
        return row > 2 and _sums_every_column(body, row)
    # A word that recurs is a factor's level, unless it closes each group with that group's totals.
    return len(rows) == 1 or _agrees_mostly(body, rows[0], rows[0])


def _is_note(body: Grid, row: int) -> bool:
    """Whether a row has nothing but some words in the first of several columns."""
    used, filled = np.flatnonzero(body.filled.any(axis=1)), np.flatnonzero(body.filled[:, row])
    alone = len(used) > 1 and filled.tolist() == [used[0]]
    return alone and not spelling.could_be_numbers([body.row(row)[used[0]]])[0]


def _agrees_mostly(body: Grid, row: int, above: int) -> bool:
    """Whether most numbers in a row are the sums or means of the rows above, up to rounding."""
    agree = [
        np.isclose(value, [values.sum(), values.mean()], rtol=0.001, atol=0).any()
        for value, values in _numbers(body, row, above)
    ]
    return 2 * int(np.sum(agree)) > len(agree)


def _sums_every_column(body: Grid, row: int) -> bool:
    found = False
    for value, values in _numbers(body, row, row):
        if not np.isclose(value, values.sum(), rtol=1e-6, atol=0):
            return False
        found = found or int(np.count_nonzero(values)) > 2
    return found


def _numbers(body: Grid, row: int, above: int) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each number in a row, with the numbers in the first `above` rows of its column."""
    for column, cell in zip(body.columns, body.row(row), strict=True):
        if cell and spelling.could_be_numbers([cell])[0]:
            part = pd.Series(column[: row + 1])
            values = spelling.best_numbers(part) if part.dtype == "str" else part.to_numpy()
            known = values[:above][~np.isnan(values[:above])]
            if len(known) and not np.isnan(values[row]):
                yield values[row], known
