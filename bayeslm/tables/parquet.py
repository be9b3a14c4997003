"""Parquet files and other Arrow tables as pandas frames."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayeslm.tables import limits
from bayeslm.tables.content import Content, reading
from bayeslm.tables.labels import EXACT_FLOATS

SIGNATURE = b"PAR1"


def is_parquet(path: Path) -> bool:
    """Tell by its name, so that a damaged file is not passed over, or else by its first bytes."""
    if path.suffix.lower() in (".parquet", ".parq", ".pq"):
        return True
    with reading(f"'{path}'"), path.open("rb") as file:
        return file.read(4) == SIGNATURE


def read_file(file: Content) -> pd.DataFrame:
    with reading(f"{file.name} as Parquet"), pq.ParquetFile(file.source()) as stored:
        cells = stored.metadata.num_rows * stored.metadata.num_columns
        limits.require(cells, limits.CELLS, f"{file.name} has", "cells", "Pass its folder.")
        frame = to_frame(stored.read(), categoricals(stored.schema_arrow))
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    return frame.rename(columns=str)


def categoricals(schema: pa.Schema) -> set[str]:
    """Return the columns that pandas held as categories. It stores those of numbers plainly."""
    columns = (schema.pandas_metadata or {}).get("columns", [])
    return {column["field_name"] for column in columns if column["pandas_type"] == "categorical"}


def to_frame(table: pa.Table | pa.RecordBatch, declared: Collection[str] = ()) -> pd.DataFrame:
    """Convert a table, and make the `declared` columns categorical."""
    frame = table.to_pandas(use_threads=False)
    integers = {column.name for column in table.schema if pa.types.is_integer(column.type)}
    for name, dtype in frame.dtypes.items():
        if name in integers and dtype.kind == "f" and frame[name].abs().max() >= EXACT_FLOATS:
            # A gap has made floats of long ids.
            frame[name] = pd.arrays.ArrowExtensionArray(table[name])
        if not isinstance(dtype, pd.CategoricalDtype):
            if name in declared:
                frame[name] = frame[name].astype("category")
        elif name not in declared and not dtype.ordered:
            # Writers other than pandas list categories in no chosen order.
            frame[name] = frame[name].cat.reorder_categories(dtype.categories.sort_values())
    return frame
