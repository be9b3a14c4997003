"""Notes and totals beneath a table, which would otherwise pass for observations."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeslm.errors import warn
from bayeslm.tables import cells, spelling

_TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|average|mean|合计|总计)\s*:?")
_MOST_FOOTERS = 20


def count_observations(text: pa.Table, rows: pd.Index, name: str) -> int:
    """Return how many rows lie above any notes, and any totals by both label and arithmetic.

    A row that is a total by only one of the two could be data, so it stays, with a warning.
    """
    count = end = len(text)
    while end > max(1, count - _MOST_FOOTERS) and (
        _is_note(text, end - 1) or len(_rows_with_label(text, end - 1)) == 1
    ):
        end -= 1
    # Those rows look like a footer. It starts after the last one that could be an observation.
    for row in range(end, count):
        if _is_note(text, row):  # Or is it a label whose values are all missing?
            apart = row > end or rows[row] > rows[row - 1] + 1
            apart = apart or ": " in "".join(cells.row(text, row))
            is_footer = apart or cells.are_numbers(cells.row(text, row - 1))[0]
        else:
            is_footer = _is_summary(text, row, end)
        end = end if is_footer else row + 1
    if end < count:
        first = next(filter(None, cells.row(text, end)))
        warn(f"Left out the totals or notes from row {rows[end]} of {name} on: '{first}'.")
    for row in (0, end - 1) if end > 2 else ():
        if _may_be_total(text, row):
            warn(
                f"Row {rows[row]} of {name} may hold totals, but could be data and so is kept. "
                "Delete any row that is not an observation."
            )
    return end


def _is_note(text: pa.Table, row: int) -> bool:
    """Whether a row has only some words, in the first of the columns that the top row fills."""
    found = cells.row(text, row)
    if np.count_nonzero(found) > 1 or cells.are_numbers(found).any():
        return False
    top = np.flatnonzero(cells.row(text, 0))
    return len(top) > 1 and found[top[0]] != ""


def _rows_with_label(text: pa.Table, row: int) -> np.ndarray:
    """If a row has a word such as "Total", return all the rows that have that word."""
    for j, cell in enumerate(cells.row(text, row)):
        if _TOTAL.fullmatch(cell):
            return np.flatnonzero(text[j].to_pandas().str.strip() == cell)
    return np.empty(0, int)


def _may_be_total(text: pa.Table, row: int) -> bool:
    if len(alike := _rows_with_label(text, row)):
        # A word that recurs is a factor's level, unless it closes each group with its totals.
        return len(alike) == 1 or _is_summary(text, alike[0], alike[0])
    telling = False  # One or two numbers can add up to the next by chance.
    for value, above in _numbers(text, row, row) if row else ():
        if not np.isclose(value, above.sum(), rtol=0.001, atol=0):
            return False
        telling = telling or int(np.count_nonzero(above)) > 2
    return telling


def _is_summary(text: pa.Table, row: int, end: int) -> bool:
    """Whether most numbers in a row are sums or means of the first `end` rows, up to rounding."""
    agree = [
        np.isclose(value, [above.sum(), above.mean()], rtol=0.001, atol=0).any()
        for value, above in _numbers(text, row, end)
    ]
    return 2 * int(np.sum(agree)) > len(agree)


def _numbers(text: pa.Table, row: int, end: int) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each number in a row, with the numbers in the first `end` rows of its column."""
    found = cells.row(text, row)
    for j in np.flatnonzero(found)[cells.are_numbers(found)].tolist():
        values = spelling.best_numbers(text[j][: row + 1].to_pandas().str.strip())
        above = values[:end][~np.isnan(values[:end])]
        if len(above) and not np.isnan(values[row]):
            yield values[row], above
