"""Tables that need not fit in memory, and are read a block of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import pandas as pd

from bayeslm.tables import limits
from bayeslm.tables.columns import case_corrections, note_corrections

type Place = tuple[int, int]  # a block's piece, and its number within the piece
type Digest = Callable[[pd.DataFrame, Place], Any]  # of one block; two digests can be added

_BLOCK_CELLS = 2_500_000
_FAN_IN = 8


class Source:
    """A table in pieces, which can be read side by side. Where blocks end never varies."""

    header: list[str]
    lazy = False  # whether `transform` leaves the work for later

    @property
    def block_rows(self) -> int:
        return max(_BLOCK_CELLS // len(self.header), 1000)

    def with_names(self, names: Iterable[str]) -> Source:
        """Return the table, with any column that differs from a name only in case renamed."""
        corrections = case_corrections(names, self.header)
        note_corrections(corrections)
        return self.renamed(corrections) if corrections else self

    def renamed(self, names: Mapping[str, str]) -> Source:
        raise NotImplementedError

    def is_text(self, name: str) -> bool:
        """Whether a column may hold text, as far as its type shows."""
        raise NotImplementedError

    def blocks(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        """Some of the columns, in this process and in order."""
        raise NotImplementedError

    def total(self, digest: Digest, columns: Sequence[str]) -> Any:
        """The sum of every block's digest, in an order that no scheduler changes."""
        raise NotImplementedError

    def transform(self, function: Callable[[pd.DataFrame], Any], columns: Sequence[str]) -> Any:
        """`function` of each block, joined. It gives a frame or a series on the block's index."""
        return pd.concat(map(function, self.blocks(columns)))

    def require_room(self, rows: int, columns: int) -> None:
        advice = "Only a Gaussian model without groups, and predict, work past memory."
        limits.require(rows * columns, limits.CELLS, "The data have at least", "cells", advice)

    def collect(self, columns: Sequence[str]) -> pd.DataFrame:
        """Some of the columns, whole."""
        frames, rows = [], 0
        for frame in self.blocks(columns):
            frames.append(frame)
            self.require_room(rows := rows + len(frame), len(columns))
        return stacked(frames)


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One frame beneath another. Categories are sorted unless they have an order or all agree."""
    types = {}
    for name, dtype in frames[0].dtypes.items():
        if isinstance(dtype, pd.CategoricalDtype):
            lists = [frame[name].astype("category").cat.categories for frame in frames]
            first, *others = [found for found in lists if len(found)] or lists
            if not all(map(first.equals, others)):
                first = first.append(others).unique()
                first = first if dtype.ordered else first.sort_values()
            types[name] = pd.CategoricalDtype(first, dtype.ordered)
    return pd.concat([frame.astype(types) if types else frame for frame in frames])


def digest_piece(blocks: Iterator[pd.DataFrame], piece: int, digest: Digest) -> Any:
    return reduce(add, (digest(frame, (piece, i)) for i, frame in enumerate(blocks)))


class DaskFrame(Source):
    """Its partitions are digested where they are, by whichever scheduler is current."""

    lazy = True

    def __init__(self, frame: Any):
        self.header = [str(name) for name in frame.columns]
        self.frame = frame if self.header == list(frame.columns) else frame.rename(columns=str)

    def renamed(self, names: Mapping[str, str]) -> Source:
        return DaskFrame(self.frame.rename(columns=names))

    def is_text(self, name: str) -> bool:
        return self.frame.dtypes[name].kind in "OU"

    def blocks(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        for partition in self.frame[list(columns)].to_delayed():
            yield from _cut(partition.compute(), self.block_rows)

    def total(self, digest: Digest, columns: Sequence[str]) -> Any:
        from dask import delayed

        size = self.block_rows

        def task(partition: pd.DataFrame, piece: int) -> Any:
            return digest_piece(_cut(partition, size), piece, digest)

        partitions = self.frame[list(columns)].to_delayed()
        parts = [delayed(task)(partition, i) for i, partition in enumerate(partitions)]
        while len(parts) > 1:
            starts = range(0, len(parts), _FAN_IN)
            parts = [delayed(reduce)(add, parts[i : i + _FAN_IN]) for i in starts]
        return parts[0].compute()

    def transform(self, function: Callable[[pd.DataFrame], Any], columns: Sequence[str]) -> Any:
        """The result is a Dask frame too, so nothing is computed or held until it is asked for."""
        size, frame = self.block_rows, self.frame[list(columns)]

        def task(partition: pd.DataFrame) -> Any:
            return pd.concat(map(function, _cut(partition, size)))

        return frame.map_partitions(task, meta=function(frame._meta))


def _cut(frame: pd.DataFrame, size: int) -> Iterator[pd.DataFrame]:
    """An empty frame is one block, so that its columns are still known."""
    return (frame.iloc[start : start + size] for start in range(0, len(frame) or 1, size))
