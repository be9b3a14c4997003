"""The training data as a netCDF group.

Variables are numbered, because a column's name may be one that netCDF forbids.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayeslm.formula.design import Design, Rows, Whole
from bayeslm.formula.encoder import Encoder


def design_to_group(design: Design) -> tuple[xr.Dataset, dict[str, Any]]:
    """The columns that the model uses, and the JSON that explains them."""
    frame, rows = design.frame, design.rows
    numbers = frame.select_dtypes("float64")
    variables: dict[str, Any] = {
        "numbers": (("row", "number"), numbers.to_numpy()),
        "kept": ("given_row", rows.kept.astype(np.int8)),
    }
    others = []
    for i, (name, column) in enumerate(frame.drop(columns=numbers.columns).items()):
        values, meaning = _encode(column)
        variables[f"column_{i}"] = ("row", values)
        others.append({"name": name, **meaning})
    variables["label"] = ("row", (index := _encode(rows.index.to_flat_index().to_series()))[0])
    variables |= {role: ("row", values) for role, values in design.arrays.items()}
    described = {
        "numbers": list(numbers.columns),
        "others": others,
        "index": index[1],
        "file": design.source and design.source.replace("\\", "/").rpartition("/")[2],
        "notes": design.notes,
    }
    if whole := design.whole:
        condensed = whole.condensed
        columns = [condensed.X, condensed.y, condensed.weights, condensed.sigma]
        table = np.column_stack([column for column in columns if column is not None])
        variables["condensed"] = (("condensed_row", "condensed_column"), table)
        described["whole"] = {
            "given": whole.given,
            "used": whole.used,
            "log_sds": whole.log_sds,
            "log_jacobian": whole.log_jacobian,
        }
    return xr.Dataset(variables), described


def design_from_group(group: Any, described: dict[str, Any], encoder: Encoder) -> Design:
    index = pd.Index(_decode(group["label"].values, described["index"]))
    others = {
        meaning["name"]: _decode(group[f"column_{i}"].values, meaning)
        for i, meaning in enumerate(described["others"])
    }
    numbers = pd.DataFrame(group["numbers"].values, index, described["numbers"])
    frame = pd.concat([numbers, pd.DataFrame(others, index)], axis=1)
    arrays = {
        role: group[role].values for role, source in encoder.sources.items() if source is None
    }
    rows = encoder.encode(frame, response=True, **arrays)
    rows = replace(rows, kept=group["kept"].values.astype(bool))
    whole, p = None, len(encoder.names)
    if "whole" in described:
        table = group["condensed"].values
        y, weights, *sigma = table[:, p:].T
        condensed = replace(Rows.plain(table[:, :p], y, weights), sigma=sigma[0] if sigma else None)
        totals = described["whole"]
        whole = Whole(
            condensed,
            given=totals["given"],
            used=totals["used"],
            log_sds=totals["log_sds"],
            log_jacobian=totals["log_jacobian"],
        )
    return Design(encoder, rows, frame, described["file"], tuple(described["notes"]), arrays, whole)


def _encode(column: pd.Series) -> tuple[np.ndarray, dict[str, Any]]:
    """Numbers that netCDF can hold, and what they stand for."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        values, meaning = _encode(column.dt.tz_convert(None))
        return values, meaning | {"zone": "UTC"}
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        stored = {"b": np.int8, "m": np.int64, "M": np.int64}.get(column.dtype.kind, column.dtype)
        return column.to_numpy().astype(stored), {"dtype": column.dtype.str}
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, levels = pd.factorize(column)
    plain = [v if isinstance(v, str | int | float) else str(v) for v in levels.tolist()]
    return codes.astype(np.int64), {"levels": plain}


def _decode(values: np.ndarray, meaning: dict[str, Any]) -> Any:
    if "levels" in meaning:
        return pd.Categorical.from_codes(values, meaning["levels"])
    values = values.astype(meaning["dtype"])
    return pd.DatetimeIndex(values, tz=meaning["zone"]) if "zone" in meaning else values
