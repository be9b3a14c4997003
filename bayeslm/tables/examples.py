"""The few values that settle how a column of text is read, so that every block reads it alike.

One block may hold only 123.456, and another 1.234.567, which shows that the dot marks thousands.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.tables import spelling
from bayeslm.tables.kinds import Kind, clean, typed


@dataclass(frozen=True)
class Examples:
    """For each column of text, the first value that rules out each way of reading it."""

    values: dict[str, pd.Series]

    @classmethod
    def of(cls, frame: pd.DataFrame, place: Any = None) -> Examples:
        found = {}
        for name, column in frame.items():
            if column.dtype.kind in "OU":
                # One word settles that a column holds labels, so the rest need not be looked at.
                settled = column.dtype == "str" and spelling.all_words(column.head(1).str.strip())
                distinct = column.head(1) if settled else column.drop_duplicates().dropna()
                distinct = typed(distinct.astype(object), name)
                if distinct.dtype == "str":
                    found[name] = _telling(distinct.dropna())
        return cls(found)

    def __add__(self, other: Examples) -> Examples:
        shared = self.values.keys() & other.values.keys()
        both = {k: _telling(pd.concat([self.values[k], other.values[k]])) for k in shared}
        return Examples(self.values | other.values | both)

    def beside(self, column: pd.Series, name: str) -> pd.Series:
        """The examples, and then `column`."""
        return pd.concat([self.values[name], column.astype("str")])

    def read(self, frame: pd.DataFrame, kinds: Mapping[str, Kind]) -> pd.DataFrame:
        """`frame` with its text converted, unless it is labels. A kind not given is "number"."""
        converted = {}
        for name in self.values.keys() & set(frame.columns):
            if (kind := kinds.get(name, "number")) != "label":
                whole = clean(self.beside(frame[name], name), name, kind, [])
                converted[name] = whole.array[len(self.values[name]) :]
        frame = frame.copy(deep=False) if converted else frame
        for name, values in converted.items():
            frame[name] = values
        return frame


def _telling(text: pd.Series) -> pd.Series:
    if spelling.all_words(first := text.head(1)):  # It rules out every other reading.
        return first
    present = spelling.without_blanks(text).dropna()
    if present.empty:
        return text.head(1)
    tests = [np.isnan(spelling.numbers(present, mark)) for mark in ".,"]
    tests += [~present.str.lower().isin(["true", "false"]), present.str.contains("[.,]")]
    if (dated := spelling.written_as_dates(present)).any():
        parts = present.str.extract(r"^(\d\d?)\D(\d\d?)\D").astype(float)
        tests += [~dated, parts[0] > 12, parts[1] > 12, (parts[0] - parts[1]).abs() > 0]
        tests.append(parts[0].notna() & ~present.str.match(r"\d+\."))
    return present.iloc[np.unique([0, *(np.argmax(np.asarray(test, bool)) for test in tests)])]
