"""A folder of Parquet files as one table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from bayeslm.data.sources import Digest, Source, digest_piece
from bayeslm.errors import BayeslmError, listing, warn

_PIECE_BLOCKS = 8


@dataclass(frozen=True)
class _Piece:
    """Some row groups of one file."""

    path: Path
    groups: list[int]
    keys: dict[str, Any]  # the columns that its folders' names give, as in year=2024
    first: int  # the number of its first row in the whole table
    size: int  # of a block

    def blocks(self, schema: pa.Schema, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        labels = [name for name in _index_columns(schema) if not name.startswith("__")]
        fields = [schema.field(name) for name in (*columns, *labels)]
        row = self.first
        with (
            _reading(self.path),
            pq.ParquetFile(self.path, buffer_size=2**16, pre_buffer=False) as file,
        ):
            stored = [field.name for field in fields if field.name in file.schema_arrow.names]
            for batch in file.iter_batches(self.size, self.groups, stored, use_threads=False):
                arrays = [self._column(batch, field) for field in fields]
                frame = _to_pandas(pa.record_batch(arrays, [field.name for field in fields]))
                frame.index = pd.RangeIndex(row, row := row + len(batch), name="row")
                yield frame.set_index(labels) if labels else frame

    def _column(self, batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
        if field.name in batch.schema.names:
            return batch[field.name].cast(field.type, safe=False)
        return pa.repeat(pa.scalar(self.keys.get(field.name), field.type), len(batch))


def _to_pandas(batch: pa.RecordBatch) -> pd.DataFrame:
    if all(kind == pa.float64() for kind in batch.schema.types):  # Twice as fast.
        values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()
        return pd.DataFrame(values, columns=batch.schema.names, copy=False)
    return batch.to_pandas(use_threads=False)


class Folder(Source):
    """Its files and those of its subfolders, in the order of their names. Rows count from 1."""

    def __init__(self, path: Path):
        paths = _files(path) if path.is_dir() else [path]
        footers = []
        for file in paths:
            with _reading(file):
                footers.append(pq.read_metadata(file))
        try:
            schemas = [footer.schema.to_arrow_schema() for footer in footers]
            found = ds.dataset(
                list(map(str, paths)), partitioning="hive", partition_base_dir=str(path)
            )
            keys = [ds.get_partition_keys(f.partition_expression) for f in found.get_fragments()]
            named = {name for known in keys for name in known}
            schemas.append(pa.schema([field for field in found.schema if field.name in named]))
            self.schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise BayeslmError(f"The files in '{path}' do not make one table: {error}") from None
        hidden = {name for schema in schemas for name in _index_columns(schema)}
        self.header = [name for name in self.schema.names if name not in hidden]
        self.pieces: list[_Piece] = []
        self.rows = 0
        for file, footer, known in zip(paths, footers, keys, strict=True):
            self._divide(file, footer, known)
        if not self.rows:
            raise BayeslmError(f"The files in '{path}' have no rows.")

    def _divide(self, path: Path, footer: Any, keys: dict[str, Any]) -> None:
        groups, rows = [], 0
        for group in range(footer.num_row_groups):
            groups.append(group)
            rows += footer.row_group(group).num_rows
            last = group == footer.num_row_groups - 1
            if rows >= _PIECE_BLOCKS * self.block_rows or (rows and last):
                self.pieces.append(_Piece(path, groups, keys, self.rows + 1, self.block_rows))
                self.rows, groups, rows = self.rows + rows, [], 0

    def blocks(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        for piece in self.pieces:
            yield from piece.blocks(self.schema, columns)

    def total(self, digest: Digest, columns: Sequence[str]) -> Any:
        """On threads, unless `joblib.parallel_config` names another back end."""
        from joblib import Parallel, delayed

        tasks = (
            delayed(_digest)(piece, self.schema, columns, number, digest)
            for number, piece in enumerate(self.pieces)
        )
        return reduce(add, Parallel(-1, prefer="threads", return_as="generator")(tasks))

    def collect(self, columns: Sequence[str]) -> pd.DataFrame:
        self.require_room(self.rows, len(columns))
        return super().collect(columns)


def _digest(
    piece: _Piece, schema: pa.Schema, columns: Sequence[str], number: int, digest: Digest
) -> Any:
    try:
        return digest_piece(piece.blocks(schema, columns), number, digest)
    except BayeslmError as error:
        if str(piece.path) in str(error):
            raise
        raise BayeslmError(f"{error} That is in '{piece.path}'.") from None


def _index_columns(schema: pa.Schema) -> list[str]:
    """Where pandas stored a frame's row labels."""
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in stored if isinstance(name, str)]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise BayeslmError(f"Cannot read '{path}' as Parquet: {error}") from None


def _files(folder: Path) -> list[Path]:
    """By the writers' convention, a name that starts with . or _ holds no data."""
    paths: list[Path] = []
    others: list[Path] = []
    for parent, folders, names in folder.walk(follow_symlinks=True):
        folders[:] = [name for name in folders if name[0] not in "._"]
        for path in (parent / name for name in names if name[0] not in "._"):
            (paths if is_parquet(path) else others).append(path)
    if not paths:
        raise BayeslmError(f"The folder '{folder}' has no Parquet files.")
    if others:
        names = sorted(str(path.relative_to(folder)) for path in others)
        warn(f"Left out the files in '{folder}' that are not Parquet: {listing(names)}.")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda m: m[0].zfill(30), str(path)))


def is_parquet(path: Path) -> bool:
    """By its name, so that a damaged file is not passed over, or else by its first bytes."""
    if path.suffix.lower() in (".parquet", ".parq", ".pq"):
        return True
    with _reading(path), path.open("rb") as file:
        return file.read(4) == b"PAR1"
