"""Every accepted form of data, as a pandas frame whose columns are named by strings."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError
from bayeslm.tables import limits
from bayeslm.tables.columns import DOUBTS, case_corrections, note_corrections
from bayeslm.tables.content import LabelChooser, Options
from bayeslm.tables.sources import DaskFrame, Source


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def plain_path(data: Any) -> str | None:
    """Return the path of `data`, if that alone is enough to read it again."""
    if not is_path(data) or getattr(data, "options", Options()) != Options():
        return None
    return None if os.fspath(data) == "-" else os.fspath(data)


def source_of(data: Any) -> Source | None:
    """`data` in blocks, if it is a Dask frame, a folder or a Parquet file too large to read."""
    if isinstance(data, Source):
        return data
    if hasattr(type(data), "to_delayed") and hasattr(type(data), "columns"):
        return DaskFrame(data)
    if not plain_path(data):
        return None
    path = Path(os.path.expanduser(data))
    if os.path.isdir(path) or (os.path.isfile(path) and path.stat().st_size > limits.FILE_BYTES):
        from bayeslm.tables.folder import Folder
        from bayeslm.tables.parquet import is_parquet

        return Folder(path) if path.is_dir() or is_parquet(path) else None
    return None


def has_names(data: Any) -> bool:
    """Whether `data` names its columns, as an array or a frame made from one does not."""
    if isinstance(data, pd.DataFrame):
        return not isinstance(data.columns, pd.RangeIndex)
    if isinstance(data, list):
        return bool(data) and isinstance(data[0], Mapping)
    if is_path(data) or isinstance(data, Mapping | Source):
        return True
    return hasattr(data, "schema") or source_of(data) is not None


def as_frame(data: Any, labels: LabelChooser = lambda header: ()) -> pd.DataFrame:
    """Convert a pandas, Polars or Arrow table, a dict of columns, records, a row or a file.

    `labels` says which columns of a file are to be kept as they are written.
    """
    if source := source_of(data):
        return source.collect(source.header)
    if is_path(data):
        from bayeslm.tables.files import File

        return (data if isinstance(data, File) else File(os.fspath(data))).read(labels)
    frame = data if isinstance(data, pd.DataFrame) else _convert(data)
    if frame.columns.inferred_type == "string":
        return frame
    return frame.set_axis([str(name) for name in frame.columns], axis=1)


def with_names(frame: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """Return `frame`, with any column that differs from one of `names` only in case renamed."""
    corrections = case_corrections(names, frame.columns.tolist())
    if not corrections:
        return frame
    note_corrections(corrections)
    frame = frame.rename(columns=corrections)
    if doubts := frame.attrs.get(DOUBTS):
        frame.attrs[DOUBTS] = {corrections.get(name, name): text for name, text in doubts.items()}
    return frame


def _convert(data: Any) -> pd.DataFrame:
    if hasattr(data, "collect"):
        data = data.collect()
    if hasattr(data, "to_pandas") and hasattr(data, "schema"):
        from bayeslm.tables.parquet import to_frame

        return to_frame(data.to_arrow() if hasattr(data, "to_arrow") else data)
    if isinstance(data, pd.Series):
        return data.to_frame().T.infer_objects()
    if not (has_names(data) or getattr(getattr(data, "dtype", None), "names", None)):
        raise BayeslmError(
            "The data must be a pandas or Polars frame, a dict of columns or the path of a file, "
            f"not {type(data).__name__}. For arrays, use Model.from_arrays(X, y)."
        )
    one_row = isinstance(data, Mapping) and not any(map(pd.api.types.is_list_like, data.values()))
    try:
        return pd.DataFrame([data] if one_row else data)
    except (ValueError, TypeError) as error:
        raise BayeslmError(f"The columns do not make a table: {error}.") from None


def array_frame(X: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A 1-D or 2-D array as a frame. Its columns are `names`, or else x0, x1, ..."""
    index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
    try:
        array = X.toarray() if hasattr(X, "toarray") else X
        # Objects keep a list's numbers from becoming text beside its labels.
        array = np.asanyarray(array, dtype=object if isinstance(X, list | tuple) else None)
        if array.ndim not in (1, 2):
            raise ValueError(f"it has {array.ndim} dimensions")
        if array.ndim == 1:
            one_row = names is not None and len(names) == len(array) > 1
            array, index = (array[None], None) if one_row else (array[:, None], index)
        frame = pd.DataFrame(array, index, copy=False)
    except ValueError as error:
        raise BayeslmError(f"X must be an array of rows and columns, but {error}.") from None
    if names is not None and len(names) != frame.shape[1]:
        raise BayeslmError(f"X has {frame.shape[1]} columns, but the model has {len(names)}.")
    frame.columns = pd.Index(names or [f"x{j}" for j in range(frame.shape[1])], dtype="str")
    return frame.infer_objects() if array.dtype == object else frame


def as_column(values: Any, index: pd.Index, role: str) -> pd.Series:
    """One value for each row, taken by position. A single number stands for every row."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series):
        labels = values.index
        if len(labels) == len(index) and not labels.equals(index) and labels.isin(index).all():
            raise BayeslmError(
                f"{role} has the data's row labels in another order. Use .loc[data.index] to "
                "match rows by label, or .to_numpy() to match them by position."
            )
    elif not isinstance(values, pd.api.extensions.ExtensionArray):
        array = np.asanyarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if array.shape[1:] not in ((), (1,)):
            raise BayeslmError(f"{role} must be one column, but has the shape {array.shape}.")
        values = np.full(len(index), array) if array.ndim == 0 else array.reshape(-1)
    if len(values) != len(index):
        raise BayeslmError(f"{role} has {len(values):,} values for {len(index):,} rows.")
    return pd.Series(values, copy=False).set_axis(index).infer_objects()


def with_column(frame: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    """`frame` with the response `values` beside it."""
    joined = pd.concat([frame, as_column(values, frame.index, "y").rename(name)], axis=1)
    joined.attrs = frame.attrs
    return joined
