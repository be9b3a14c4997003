"""The columns that a model uses, cleaned and copied out of the user's frame."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, listing, unknown, warn
from bayeslm.tables import limits
from bayeslm.tables.content import LabelChooser, advice
from bayeslm.tables.kinds import Kind, clean, kind_of

DOUBTS = "bayeslm.doubts"  # in a frame's attrs: a message for each column that a file left unclear


def require_columns(names: Iterable[str], available: Collection[str]) -> None:
    for name in names:
        if name not in available:
            error = unknown("column", name, available)
            if len(available) == 1 or any(name in re.split(r"[\s,;|]", c) for c in available):
                raise BayeslmError(
                    f"{error} If a file's columns have run together, give the separator "
                    f"{advice('sep')}; 'space' stands for any white space."
                )
            raise error


def case_corrections(names: Iterable[str], header: Iterable[str]) -> dict[str, str]:
    """Return a new name for each column that is the only one to match an absent name but for case.

    A column that is itself among `names` is not a candidate.
    """
    wanted, available = dict.fromkeys(names), dict.fromkeys(header)
    absent = [name for name in wanted if name not in available]
    candidates: dict[str, list[str]] = {}
    for column in available if absent else ():
        if column not in wanted:
            candidates.setdefault(column.casefold(), []).append(column)
    matches = {name: candidates.get(name.casefold(), []) for name in absent}
    return {found[0]: name for name, found in matches.items() if len(found) == 1}


def label_chooser(names: Collection[str], labels: Collection[str]) -> LabelChooser:
    """Return a function that finds `labels`, which are some of `names`, in a file's header."""

    def choose(header: Sequence[str]) -> set[str]:
        corrections = case_corrections(names, header)
        return {column for column in header if corrections.get(column, column) in labels}

    return choose


def note_corrections(corrections: Mapping[str, str]) -> None:
    if corrections:
        warn(f"Took the columns {listing(corrections)} for {listing(corrections.values())}.")


@dataclass(frozen=True)
class Columns:
    """Numeric columns as one block, which is what makes wide data fast, and the rest one by one."""

    index: pd.Index
    block: np.ndarray  # (k, n)
    at: dict[str, int]  # each numeric column's place in the block
    others: dict[str, pd.Series]

    @classmethod
    def gather(
        cls,
        frame: pd.DataFrame,
        names: Iterable[str],
        kinds: Mapping[str, Kind],
        notes: list[str],
        labels: Collection[str] = (),
        *,
        borrow: bool = False,
    ) -> Self:
        """Take `names` from `frame`, as `kinds` where given.

        Text and integers in `labels` become labels. With `borrow` the numbers may stay in the
        frame's own memory.
        """
        header = frame.columns.tolist()
        wanted = dict.fromkeys(names)
        require_columns(wanted, dict.fromkeys(header))
        used = [(j, name) for j, name in enumerate(header) if name in wanted]
        if len(used) > len(wanted):
            twice = [name for name, count in Counter(n for _, n in used).items() if count > 1]
            raise BayeslmError(f"More than one column is called {listing(twice)}. Rename them.")
        cells = len(used) * len(frame)
        limits.require(cells, limits.CELLS, "The model's data have", "cells", "Use fewer.")
        dtypes = frame.dtypes.tolist()
        doubts = frame.attrs.get(DOUBTS, {})
        numeric, others = {}, {}
        for j, name in used:
            dtype, kind = dtypes[j], kinds.get(name)
            if name in labels and dtype.kind not in "fb":
                kind = "label"
            if isinstance(dtype, np.dtype) and dtype.kind in "fiu" and kind in (None, "number"):
                numeric[name] = j
                continue
            if name in doubts and dtype == "str" and kind != "label":
                raise BayeslmError(doubts[name])
            others[name] = clean(frame.iloc[:, j], name, kind, notes)
        numbers = (
            frame.take(list(numeric.values()), axis=1) if len(numeric) < len(header) else frame
        )
        values = numbers.to_numpy(float)
        # pandas marks a view of the user's memory read-only, so this copies only where it must.
        block = np.require(values.T, requirements=["C"] if borrow else ["C", "W"])
        return cls(frame.index, block, {name: i for i, name in enumerate(numeric)}, others)

    def kinds(self) -> dict[str, Kind]:
        """The kind of each column that does not hold numbers."""
        kinds = {name: kind_of(column) for name, column in self.others.items()}
        return {name: kind for name, kind in kinds.items() if kind != "number"}

    def values(self, name: str) -> np.ndarray | pd.Categorical:
        """A column with no gaps as floats, booleans or labels. Time is counted in days."""
        if name in self.at:
            return self.block[self.at[name]]
        column = self.others[name]
        match kind_of(column):
            case "label":
                return column.array
            case "date":
                return (column.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
            case "duration":
                return column.to_numpy() / np.timedelta64(1, "D")
        return column.to_numpy(bool if column.dtype == "boolean" else float)

    def block_of(self, names: Sequence[str]) -> np.ndarray:
        """Some numeric columns: a view if they are neighbours, in order."""
        places = [self.at[name] for name in names]
        start = places[0] if places else 0
        in_order = places == list(range(start, start + len(places)))
        return self.block[start : start + len(places)] if in_order else self.block[places]

    def not_finite(self) -> list[str]:
        """The columns that may have a missing or an infinite value."""
        with np.errstate(all="ignore"):
            finite = np.isfinite(np.dot(self.block, np.ones(len(self.index)))).tolist()
        return [name for name, i in self.at.items() if not finite[i]] + list(self.others)

    def missing(self, name: str) -> np.ndarray:
        if name in self.at:
            return np.isnan(self.block[self.at[name]])
        return self.others[name].isna().to_numpy()

    def without(self, names: Collection[str]) -> Self:
        return replace(
            self,
            at={name: i for name, i in self.at.items() if name not in names},
            others={name: column for name, column in self.others.items() if name not in names},
        )

    def select(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        others = {name: column[kept] for name, column in self.others.items()}
        block = self.block.compress(kept, axis=1)
        return replace(self, index=self.index[kept], block=block, others=others)

    def part(self, rows: slice) -> Self:
        others = {name: column.iloc[rows] for name, column in self.others.items()}
        return replace(self, index=self.index[rows], block=self.block[:, rows], others=others)

    def frame(self) -> pd.DataFrame:
        """The columns as a frame, which shares the block's memory."""
        names = list(self.at)
        frame = pd.DataFrame(self.block_of(names).T, self.index, names, copy=False)
        if not self.others:
            return frame
        others = {name: column.array for name, column in self.others.items()}
        for name, column in self.others.items():
            if kind_of(column) == "label":
                others[name] = others[name].remove_unused_categories()
            elif column.dtype == "boolean":
                others[name] = self.values(name)
        return pd.concat([frame, pd.DataFrame(others, self.index)], axis=1)
