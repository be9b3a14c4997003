"""Columns that a model leaves out, but whose repeated values may mark clusters of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

MOST_COLUMNS = 20
MOST_ROWS = 100_000
"""Only the first rows are coded, so that declaring a large model stays quick."""
LEAST_LABELS, LEAST_NUMBERS = 5, 8
"""A column with fewer distinct values is a predictor that was left out, not a set of clusters."""
_MOST_EXAMINED = 200


@dataclass(frozen=True)
class Repeats:
    """Which rows share a value of one column. The values themselves are not kept."""

    name: str
    codes: np.ndarray
    """The cluster of each of the first rows, or −1 where the value is missing."""
    numeric: bool = False
    """Whether the values are numbers. If so, the codes are in the order of the numbers."""

    def at(self, positions: np.ndarray) -> np.ndarray:
        """Return the codes of some rows, with −1 for a row that was not coded."""
        return np.append(self.codes, -1)[np.minimum(positions, len(self.codes))]


def unused_repeats(
    frame: pd.DataFrame, used: Iterable[str], kept: np.ndarray
) -> tuple[Repeats, ...]:
    """Code the columns of labels or whole numbers that are not `used`, in the rows `kept`."""
    taken, rows = set(used), np.flatnonzero(kept[:MOST_ROWS])
    unused = [place for place, name in enumerate(frame.columns) if name not in taken]
    coded = (_coded(frame.iloc[rows, place]) for place in unused[:_MOST_EXAMINED])
    return tuple(islice(filter(None, coded), MOST_COLUMNS))


def _coded(column: pd.Series) -> Repeats | None:
    numeric = column.dtype.kind in "iuf"
    if numeric and (column.dropna() % 1 != 0).any():
        return None
    try:
        codes, values = pd.factorize(column, sort=numeric)
    except TypeError, NotImplementedError:  # Its cells hold lists or the like, which label nothing.
        return None
    # Measurements tie now and then, so numbers must repeat more often than labels.
    least, most_distinct = (LEAST_NUMBERS, 0.6) if numeric else (LEAST_LABELS, 0.9)
    if not least <= len(values) <= most_distinct * np.sum(codes >= 0):
        return None
    if numeric and np.bincount(codes[codes >= 0]).max() > len(codes) / 4:
        return None  # Numbers that pile up on one value are counts, not identifiers.
    return Repeats(str(column.name), codes.astype(np.int32), numeric)
