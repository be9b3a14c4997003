"""What Parquet files say of their columns, and the one schema that several of them share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayeslm.errors import BayeslmError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise BayeslmError(f"Cannot read '{path}' as Parquet: {error}") from None


def is_parquet(path: Path) -> bool:
    """By its name, so that a damaged file is not passed over, or else by its first bytes."""
    if path.suffix.lower() in (".parquet", ".parq", ".pq"):
        return True
    with reading(path), path.open("rb") as file:
        return file.read(4) == b"PAR1"


def categoricals(schema: pa.Schema) -> set[str]:
    """The columns that pandas held as categories. Those of numbers are stored as plain numbers."""
    columns = (schema.pandas_metadata or {}).get("columns", [])
    return {column["field_name"] for column in columns if column["pandas_type"] == "categorical"}


def with_categories(frame: pd.DataFrame, declared: set[str]) -> pd.DataFrame:
    """Make the `declared` columns categorical. Other writers list categories in no chosen order."""
    for name, dtype in frame.dtypes.items():
        if not isinstance(dtype, pd.CategoricalDtype):
            if name in declared:
                frame[name] = frame[name].astype("category")
        elif name not in declared and not dtype.ordered:
            frame[name] = frame[name].cat.reorder_categories(dtype.categories.sort_values())
    return frame


@dataclass(frozen=True)
class Footer:
    path: Path
    metadata: Any
    schema: pa.Schema
    keys: dict[str, str | None]  # what its folders' names give, as in year=2024

    @classmethod
    def read(cls, path: Path, root: Path) -> Footer:
        with reading(path):
            metadata = pq.read_metadata(path)
            schema = metadata.schema.to_arrow_schema()
        pairs = (part.split("=", 1) for part in path.relative_to(root).parts[:-1] if "=" in part)
        keys = {
            unquote(name): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for name, value in pairs
        }
        return cls(path, metadata, schema, {k: v for k, v in keys.items() if k not in schema.names})

    @property
    def labels(self) -> dict[str, range | None]:
        """Where pandas put the row labels: a column, or only the range that they run over."""
        found: dict[str, range | None] = {}
        for entry in (self.schema.pandas_metadata or {}).get("index_columns", []):
            if isinstance(entry, str):
                found[entry] = None
            elif entry["name"] is not None:
                labels = range(entry["start"], entry["stop"], entry["step"])
                found |= {entry["name"]: labels} if len(labels) == self.metadata.num_rows else {}
        return found

    def is_empty(self, name: str) -> bool:
        if name not in self.metadata.schema.names:
            return False
        at, groups = self.metadata.schema.names.index(name), range(self.metadata.num_row_groups)
        found = (self.metadata.row_group(group).column(at).statistics for group in groups)
        return all(known is not None and known.num_values == 0 for known in found)


def common_types(footers: Sequence[Footer]) -> dict[str, pa.DataType | BayeslmError]:
    """Each column's type, or the error to raise if it is used."""
    holders: dict[str, dict[pa.DataType, list[Footer]]] = {}
    for footer in footers:
        kinds = dict(zip(footer.schema.names, footer.schema.types, strict=True))
        for name, value in footer.keys.items():
            kinds[name] = _key_type(value)
        kinds |= {name: pa.int64() for name, labels in footer.labels.items() if labels is not None}
        for name, kind in kinds.items():
            holders.setdefault(name, {}).setdefault(kind, []).append(footer)
    return {name: _common_type(name, found) for name, found in holders.items()}


def _key_type(value: str | None) -> pa.DataType:
    if value is None:
        return pa.null()
    with suppress(ValueError):
        if str(int(value)) == value and len(value) < 19:
            return pa.int64()
    return pa.string()


def _common_type(name: str, found: Mapping[Any, list[Footer]]) -> pa.DataType | BayeslmError:
    if len(found) == 1:
        return next(iter(found))
    if pa.string() in found and all(name in f.keys for files in found.values() for f in files):
        return pa.string()
    filled = {k: files for k, files in found.items() if not all(f.is_empty(name) for f in files)}
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in filled]
    for kinds in (list(filled), plain) if filled else ([pa.null()],):
        with suppress(pa.ArrowException):
            schemas = [pa.schema([(name, kind)]) for kind in kinds]
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    held = " and ".join(f"{kind} in '{files[0].path}'" for kind, files in filled.items())
    return BayeslmError(f"The files do not make one table: column '{name}' is {held}.")
