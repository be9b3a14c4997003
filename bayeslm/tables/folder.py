"""A folder of Parquet files as one table, read through `pyarrow.dataset`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import reduce
from itertools import batched
from operator import add
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from bayeslm.errors import BayeslmError, listing, warn
from bayeslm.tables import parquet
from bayeslm.tables.content import reading
from bayeslm.tables.sources import Digest, Source, digest_piece

type _Piece = tuple[ds.ParquetFileFragment, pd.RangeIndex]  # some row groups, and their rows
type _Holders = dict[pa.DataType, list[ds.ParquetFileFragment]]  # the files, by a column's type

# Reading ahead would hold whole row groups in memory.
_FORMAT = ds.ParquetFileFormat(pre_buffer=False, use_buffered_stream=True, buffer_size=2**16)


@dataclass(frozen=True)
class _Scan:
    """What to read from each file. Arrow casts to the schema, and fills in absent columns."""

    schema: pa.Schema
    size: int  # of a block
    categoricals: set[str]
    index: list[str]  # the columns that label the rows
    names: pd.Index  # what the other columns are to be called

    def blocks(self, piece: _Piece) -> Iterator[pd.DataFrame]:
        part, rows = piece
        with reading(f"'{part.path}' as Parquet"):
            batches = part.to_batches(
                self.schema, batch_size=self.size, batch_readahead=0, use_threads=False
            )
            for batch in [pa.concat_batches(batches)] if part.num_row_groups > 1 else batches:
                yield self._frame(batch, rows[: len(batch)])
                rows = rows[len(batch) :]

    def digest(self, piece: _Piece, number: int, digest: Digest) -> Any:
        try:
            return digest_piece(self.blocks(piece), number, digest)
        except BayeslmError as error:
            place = "" if piece[0].path in str(error) else f" That is in '{piece[0].path}'."
            raise BayeslmError(f"{error}{place}") from None

    def _frame(self, batch: pa.RecordBatch, rows: pd.Index) -> pd.DataFrame:
        if set(self.schema.types) == {pa.float64()} and not (self.categoricals or self.index):
            values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy()  # Twice as fast.
            return pd.DataFrame(values, rows, self.names, copy=False)
        frame = parquet.to_frame(batch.replace_schema_metadata(), self.categoricals).set_axis(rows)
        if any(batch[name].null_count < len(batch) for name in self.index):
            frame = frame.set_index(self.index)
        return frame.iloc[:, : len(self.names)].set_axis(self.names, axis=1)


class Folder(Source):
    """Its files and those of its subfolders, in the order of their names. Rows count from 1."""

    def __init__(self, path: Path):
        paths, root = (_files(path), path) if path.is_dir() else ([path], path.parent)
        keys = _partition_keys(paths, root)
        hive = ds.partitioning(keys, flavor="hive")
        dataset = ds.dataset(paths, keys, _FORMAT, partitioning=hive, partition_base_dir=str(root))
        self.types: dict[str, _Holders] = defaultdict(dict)
        files = []
        for file in dataset.get_fragments():
            with reading(f"'{file.path}' as Parquet"):
                if file.metadata.num_rows:
                    files.append(file)
                    for column in file.physical_schema:
                        self.types[column.name].setdefault(column.type, []).append(file)
        if not files:
            raise BayeslmError(f"The files in '{path}' have no rows.")
        # A column that only the folders' names give is a factor, as pandas and Dask read it.
        only_keys = {key.name: {key.type: files} for key in keys if key.name not in self.types}
        self.types |= only_keys
        schemas = [file.physical_schema for file in files]
        self.categoricals = set(only_keys).union(*map(parquet.categoricals, schemas))
        indexes = [_stored_index(schema) for schema in schemas]
        agreed = indexes[0] if len({tuple(index) for index in indexes}) == 1 else {}
        self.index = [name for name in agreed if name and not name.startswith("__")]
        hidden = set().union(*indexes)
        self.stored = {name: name for name in self.types if name not in hidden}
        self.header = list(self.stored)
        self.pieces: list[_Piece] = []
        self.rows = 0
        for file, index in zip(files, indexes, strict=True):
            self._divide(file, index[self.index[0]] if self.index else None)

    def _divide(self, file: ds.ParquetFileFragment, rows: pd.RangeIndex | None) -> None:
        """Make a piece of each row group, or of as many small ones as fill a block."""
        count = file.metadata.num_rows
        if rows is None or len(rows) != count:
            rows = pd.RangeIndex(self.rows + 1, self.rows + count + 1, name="row")
        self.rows += count
        groups = [group for group in file.row_groups if group.num_rows]
        size = max(self.block_rows // max(group.num_rows for group in groups), 1)
        for some in batched(groups, size, strict=False):
            end = sum(group.num_rows for group in some)
            self.pieces.append((file.subset(row_group_ids=[g.id for g in some]), rows[:end]))
            rows = rows[end:]

    def _scan(self, columns: Sequence[str]) -> _Scan:
        names = [*(self.stored[name] for name in columns), *self.index]
        schema = pa.schema((name, _common_type(name, self.types[name])) for name in names)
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
        return (frame for piece in self.pieces for frame in scan.blocks(piece))

    def total(self, digest: Digest, columns: Sequence[str]) -> Any:
        """On threads, unless `joblib.parallel_config` names another back end."""
        from joblib import Parallel, delayed

        task = delayed(self._scan(columns).digest)
        tasks = (task(piece, number, digest) for number, piece in enumerate(self.pieces))
        return reduce(add, Parallel(-1, prefer="threads", return_as="generator")(tasks))

    def collect(self, columns: Sequence[str]) -> pd.DataFrame:
        self.require_room(self.rows, len(columns))
        return super().collect(columns)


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


def _stored_index(schema: pa.Schema) -> dict[str, pd.RangeIndex | None]:
    """Return the names of pandas' row labels. It stores evenly spaced ones only as a range."""
    entries = (schema.pandas_metadata or {}).get("index_columns", [])
    if entries and isinstance(span := entries[0], dict):
        labels = pd.RangeIndex(span["start"], span["stop"], span["step"], name=span["name"])
        return {span["name"]: labels}
    return dict.fromkeys(entries)


def _common_type(name: str, holders: _Holders) -> pa.DataType:
    """Return the type that holds a column in every file."""
    kinds = list(holders)
    if len(kinds) > 1:  # pandas writes an empty column as floats, whatever the other files hold.
        valid = ds.field(name).is_valid()
        kinds = [kind for kind in kinds if any(f.count_rows(filter=valid) for f in holders[kind])]
    if not all(map(pa.types.is_dictionary, kinds)):
        kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    with suppress(pa.ArrowTypeError, pa.ArrowInvalid):
        schemas = [pa.schema([(name, kind)]) for kind in (pa.null(), *kinds)]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    held = " and ".join(f"{kind} in '{files[0].path}'" for kind, files in holders.items())
    raise BayeslmError(f"The files do not make one table: column '{name}' is {held}.")
