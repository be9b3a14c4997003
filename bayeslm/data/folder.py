"""A folder of Parquet files as one table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayeslm.data import parquet
from bayeslm.data.sources import Digest, Source, digest_piece
from bayeslm.errors import BayeslmError, listing, warn

_PIECE_BLOCKS = 8


@dataclass(frozen=True)
class _Layout:
    """What to read from each file."""

    types: dict[str, pa.DataType]
    labels: list[str]  # those of the columns that label the rows
    categoricals: set[str]
    size: int  # of a block
    names: pd.Index

    def frame(self, arrays: list[pa.Array], index: pd.Index) -> pd.DataFrame:
        batch = pa.record_batch(arrays, list(self.types))
        floats = all(kind == pa.float64() for kind in self.types.values())
        if floats and self.categoricals.isdisjoint(self.types):  # Twice as fast.
            values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
            return pd.DataFrame(values, index, self.names, copy=False)
        frame = batch.to_pandas(use_threads=False).set_axis(index)
        return parquet.with_categories(frame, self.categoricals)


@dataclass(frozen=True)
class _Piece:
    """Some row groups of one file."""

    path: Path
    groups: list[int]
    keys: dict[str, Any]  # the columns that are not in the file: one value, or a range of them
    first: int  # the number of its first row in the whole table

    def blocks(self, layout: _Layout) -> Iterator[pd.DataFrame]:
        done, options = 0, {"buffer_size": 2**16, "pre_buffer": False}
        with parquet.reading(self.path), pq.ParquetFile(self.path, **options) as file:
            present = set(file.schema_arrow.names)
            stored = [name for name in layout.types if name in present]
            for batch in file.iter_batches(layout.size, self.groups, stored, use_threads=False):
                rows = slice(done, done := done + len(batch))
                arrays = [
                    _cast(batch[name] if name in present else self._key(name, rows), kind)
                    for name, kind in layout.types.items()
                ]
                index = pd.RangeIndex(self.first + rows.start, self.first + done, name="row")
                frame = layout.frame(arrays, index)
                yield frame.set_index(layout.labels) if layout.labels else frame

    def _key(self, name: str, rows: slice) -> pa.Array:
        if isinstance(value := self.keys.get(name), range):
            return pa.array(value[rows])
        return pa.repeat(value, rows.stop - rows.start)


def _cast(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if column.type == kind:
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column), kind)
    return column.cast(kind, safe=False)


class Folder(Source):
    """Its files and those of its subfolders, in the order of their names. Rows count from 1."""

    def __init__(self, path: Path):
        paths, root = (_files(path), path) if path.is_dir() else ([path], path.parent)
        footers = [parquet.Footer.read(file, root) for file in paths]
        if not (footers := [footer for footer in footers if footer.metadata.num_rows]):
            raise BayeslmError(f"The files in '{path}' have no rows.")
        self.types = parquet.common_types(footers)
        self.categoricals = set().union(*(parquet.categoricals(f.schema) for f in footers))
        labels = [list(footer.labels) for footer in footers]
        agreed = labels[0] if all(found == labels[0] for found in labels) else []
        self.labels = [name for name in agreed if not name.startswith("__")]
        hidden = set().union(*labels)
        self.header = [name for name in self.types if name not in hidden]
        self.pieces: list[_Piece] = []
        self.rows = 0
        for footer in footers:
            self._divide(footer)

    def _divide(self, footer: parquet.Footer) -> None:
        groups, rows, start = [], 0, self.rows
        for group in range(count := footer.metadata.num_row_groups):
            groups.append(group)
            rows += footer.metadata.row_group(group).num_rows
            if rows >= _PIECE_BLOCKS * self.block_rows or (rows and group == count - 1):
                ranges = {k: v[self.rows - start :] for k, v in footer.labels.items() if v}
                self.pieces.append(_Piece(footer.path, groups, footer.keys | ranges, self.rows + 1))
                self.rows, groups, rows = self.rows + rows, [], 0

    def _layout(self, columns: Sequence[str]) -> _Layout:
        types = {name: self.types[name] for name in (*columns, *self.labels)}
        for kind in types.values():
            if isinstance(kind, BayeslmError):
                raise kind
        return _Layout(types, self.labels, self.categoricals, self.block_rows, pd.Index(types))

    def is_text(self, name: str) -> bool:
        kind = self.types[name]
        return isinstance(kind, pa.DataType) and not pa.types.is_primitive(kind)

    def blocks(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        layout = self._layout(columns)
        for piece in self.pieces:
            yield from piece.blocks(layout)

    def total(self, digest: Digest, columns: Sequence[str]) -> Any:
        """On threads, unless `joblib.parallel_config` names another back end."""
        from joblib import Parallel, delayed

        layout = self._layout(columns)
        tasks = (delayed(_digest)(p, layout, i, digest) for i, p in enumerate(self.pieces))
        return reduce(add, Parallel(-1, prefer="threads", return_as="generator")(tasks))

    def collect(self, columns: Sequence[str]) -> pd.DataFrame:
        self.require_room(self.rows, len(columns))
        return super().collect(columns)


def _digest(piece: _Piece, layout: _Layout, number: int, digest: Digest) -> Any:
    try:
        return digest_piece(piece.blocks(layout), number, digest)
    except BayeslmError as error:
        if str(piece.path) in str(error):
            raise
        raise BayeslmError(f"{error} That is in '{piece.path}'.") from None


def _files(folder: Path) -> list[Path]:
    """By the writers' convention, a name that starts with . or _ holds no data."""
    paths: list[Path] = []
    others: list[Path] = []
    for parent, folders, names in folder.walk(follow_symlinks=True):
        folders[:] = [name for name in folders if name[0] not in "._"]
        for path in (parent / name for name in names if name[0] not in "._"):
            (paths if parquet.is_parquet(path) else others).append(path)
    if not paths:
        raise BayeslmError(f"The folder '{folder}' has no Parquet files.")
    if others:
        names = sorted(str(path.relative_to(folder)) for path in others)
        warn(f"Left out the files in '{folder}' that are not Parquet: {listing(names)}.")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda m: m[0].zfill(30), str(path)))
