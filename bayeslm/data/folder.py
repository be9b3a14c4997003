"""A folder of Parquet files as one table, read through `pyarrow.dataset`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from bayeslm.data import parquet
from bayeslm.data.content import reading
from bayeslm.data.sources import Digest, Source, digest_piece
from bayeslm.errors import BayeslmError, listing, warn

_PIECE_BLOCKS = 8
# Reading ahead would hold whole row groups in memory.
_FORMAT = ds.ParquetFileFormat(pre_buffer=False, use_buffered_stream=True, buffer_size=2**16)


@dataclass(frozen=True)
class _Piece:
    """Some row groups of one file."""

    fragment: ds.ParquetFileFragment
    rows: pd.RangeIndex  # their labels, unless columns hold those

    def blocks(self, scan: _Scan) -> Iterator[pd.DataFrame]:
        done = 0
        with reading(f"'{self.fragment.path}' as Parquet"):
            for batch in self.fragment.to_batches(
                scan.schema, batch_size=scan.size, batch_readahead=0, use_threads=False
            ):
                yield scan.frame(batch, self.rows[done : done + len(batch)])
                done += len(batch)


@dataclass(frozen=True)
class _Scan:
    """What to read from each file. Arrow casts to the schema, and fills in absent columns."""

    schema: pa.Schema
    size: int  # of a block
    categoricals: set[str]
    index: list[str]  # the columns that label the rows
    names: pd.Index  # what the other columns are to be called

    def frame(self, batch: pa.RecordBatch, rows: pd.Index) -> pd.DataFrame:
        if set(self.schema.types) == {pa.float64()} and not (self.categoricals or self.index):
            values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()  # Twice as fast.
            return pd.DataFrame(values, rows, self.names, copy=False)
        frame = parquet.to_frame(batch.replace_schema_metadata(), self.categoricals)
        if self.index and not all(batch[name].null_count == len(batch) for name in self.index):
            frame = frame.set_index(self.index)
        else:
            frame = frame.drop(columns=self.index).set_axis(rows)
        return frame.set_axis(self.names, axis=1)


class Folder(Source):
    """Its files and those of its subfolders, in the order of their names. Rows count from 1."""

    def __init__(self, path: Path):
        paths, root = (_files(path), path) if path.is_dir() else ([path], path.parent)
        keys = _partition_keys(paths, root)
        dataset = ds.dataset(
            list(map(str, paths)),
            schema=keys,
            format=_FORMAT,
            partitioning=ds.partitioning(keys, flavor="hive"),
            partition_base_dir=str(root),
        )
        self.files = []
        for file in dataset.get_fragments():
            with reading(f"'{file.path}' as Parquet"):
                if file.metadata.num_rows:
                    self.files.append(file)
        if not self.files:
            raise BayeslmError(f"The files in '{path}' have no rows.")
        schemas = [file.physical_schema for file in self.files]
        self.types: dict[str, dict[pa.DataType, list[ds.ParquetFileFragment]]] = {}
        for file, schema in zip(self.files, schemas, strict=True):
            for column in schema:
                self.types.setdefault(column.name, {}).setdefault(column.type, []).append(file)
        # A column that only the folders' names give is a factor, as pandas and Dask read it.
        only_keys = {key.name: {key.type: self.files} for key in keys if key.name not in self.types}
        self.types |= only_keys
        self.categoricals = set(only_keys).union(*map(parquet.categoricals, schemas))
        indexes = [_index_names(schema) for schema in schemas]
        agreed = indexes[0] if all(index == indexes[0] for index in indexes) else []
        self.index = [name for name in agreed if name and not name.startswith("__")]
        hidden = set().union(*indexes)
        self.stored = {name: name for name in self.types if name not in hidden}
        self.header = list(self.stored)
        self.pieces: list[_Piece] = []
        self.rows = 0
        for file in self.files:
            self._divide(file)

    def _divide(self, file: ds.ParquetFileFragment) -> None:
        count = file.metadata.num_rows
        rows = pd.RangeIndex(self.rows + 1, self.rows + count + 1, name="row")
        for entry in _index_entries(file.physical_schema) if self.index else ():
            if isinstance(entry, dict):  # pandas stores evenly spaced labels as a range.
                stored = pd.RangeIndex(entry["start"], entry["stop"], entry["step"])
                rows = (stored if len(stored) == count else rows).rename(entry["name"])
        groups, start, end = [], 0, 0
        for group in file.row_groups:
            groups.append(group.id)
            end += group.num_rows
            if end > start and (end == count or end - start >= _PIECE_BLOCKS * self.block_rows):
                self.pieces.append(_Piece(file.subset(row_group_ids=groups), rows[start:end]))
                groups, start = [], end
        self.rows += count

    def _scan(self, columns: Sequence[str]) -> _Scan:
        names = [*(self.stored[name] for name in columns), *self.index]
        schema = pa.schema((name, _common_type(name, self.types.get(name, {}))) for name in names)
        categoricals = self.categoricals.intersection(names)
        return _Scan(schema, self.block_rows, categoricals, self.index, pd.Index(columns))

    def renamed(self, names: Mapping[str, str]) -> Source:
        folder = copy(self)
        folder.stored = {names.get(name, name): stored for name, stored in self.stored.items()}
        folder.header = list(folder.stored)
        return folder

    def is_text(self, name: str) -> bool:
        return not all(map(pa.types.is_primitive, self.types[self.stored[name]]))

    def blocks(self, columns: Sequence[str]) -> Iterator[pd.DataFrame]:
        scan = self._scan(columns)
        for piece in self.pieces:
            yield from piece.blocks(scan)

    def total(self, digest: Digest, columns: Sequence[str]) -> Any:
        """On threads, unless `joblib.parallel_config` names another back end."""
        from joblib import Parallel, delayed

        scan = self._scan(columns)
        tasks = (delayed(_digest)(piece, scan, i, digest) for i, piece in enumerate(self.pieces))
        return reduce(add, Parallel(-1, prefer="threads", return_as="generator")(tasks))

    def collect(self, columns: Sequence[str]) -> pd.DataFrame:
        self.require_room(self.rows, len(columns))
        return super().collect(columns)


def _digest(piece: _Piece, scan: _Scan, number: int, digest: Digest) -> Any:
    try:
        return digest_piece(piece.blocks(scan), number, digest)
    except BayeslmError as error:
        if piece.fragment.path in str(error):
            raise
        raise BayeslmError(f"{error} That is in '{piece.fragment.path}'.") from None


def _files(folder: Path) -> list[Path]:
    """List the Parquet files. By convention, a name that starts with . or _ holds no data."""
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


def _partition_keys(paths: Sequence[Path], root: Path) -> pa.Schema:
    """Return the columns that names such as year=2024 give. Arrow would read zip=02134 as 2134."""
    whole: dict[str, bool] = {}
    for part in (part for path in paths for part in path.relative_to(root).parts[:-1]):
        key, sign, value = unquote(part).partition("=")
        if sign:
            plain = re.fullmatch(r"0|-?[1-9][0-9]{0,17}|__HIVE_DEFAULT_PARTITION__", value)
            whole[key] = whole.get(key, True) and plain is not None
    return pa.schema((key, pa.int64() if plain else pa.string()) for key, plain in whole.items())


def _index_entries(schema: pa.Schema) -> list[str | dict]:
    return (schema.pandas_metadata or {}).get("index_columns", [])


def _index_names(schema: pa.Schema) -> list[str]:
    return [entry["name"] if isinstance(entry, dict) else entry for entry in _index_entries(schema)]


def _common_type(name: str, files: Mapping[pa.DataType, list[ds.Fragment]]) -> pa.DataType:
    """Return the type that holds a column in all the `files`, which are listed by their type."""

    def has_values(file: ds.ParquetFileFragment) -> bool:
        return file.count_rows(filter=ds.field(name).is_valid()) > 0

    def candidates() -> Iterator[list[pa.DataType]]:
        yield list(files)
        # pandas writes an empty column as floats, whatever the other files hold.
        filled = [kind for kind, found in files.items() if any(map(has_values, found))]
        yield [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in filled]

    for kinds in candidates():
        with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
            schemas = [pa.schema([(name, kind)]) for kind in (pa.null(), *kinds)]
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    held = " and ".join(f"{kind} in '{found[0].path}'" for kind, found in files.items())
    raise BayeslmError(f"The files do not make one table: column '{name}' is {held}.")
