"""What one column holds: numbers, labels, dates or durations."""

from typing import Literal

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError
from bayeslm.tables import spelling
from bayeslm.tables.labels import as_level

type Kind = Literal["number", "label", "date", "duration"]

_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def kind_of(column: pd.Series) -> Kind:
    """The kind of a column that `clean` returned."""
    kinds: dict[str, Kind] = {"O": "label", "M": "date", "m": "duration"}
    return kinds.get(column.dtype.kind, "number")


def clean(column: pd.Series, name: str, wanted: Kind | None, notes: list[str]) -> pd.Series:
    """A column as floats, booleans, a categorical, dates or durations.

    `wanted` is the kind it must have, or None to go by what it holds.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        if wanted in (None, "label"):
            return column.cat.rename_categories(as_level).copy()
        column = column.astype(object)
    if wanted == "label":
        return _labels(column, name)
    column = typed(column, name)
    if column.dtype == "str":
        column = _interpret(column, name, wanted, notes)
    if wanted and kind_of(column) != wanted and column.notna().any():
        at = column.notna().argmax()
        raise BayeslmError(
            f"Column '{name}' must hold {wanted}s, "
            f"but has '{column.iloc[at]}' in row {column.index[at]}."
        )
    return column


def _labels(column: pd.Series, name: str) -> pd.Series:
    """Return a categorical. Whole numbers never pass through floats, which would round long ids."""
    if column.dtype == object:
        column = column if pd.api.types.infer_dtype(column) == "integer" else typed(column, name)
    elif column.dtype.kind not in "iu" and column.dtype != "str":
        column = typed(column, name)
    if column.dtype == "str":
        codes, distinct = _distinct(column)
    else:
        codes, found = pd.factorize(column)
        distinct = pd.Series([as_level(value) for value in found], dtype=object)
    return pd.Series(distinct.astype("category").array.take(codes, allow_fill=True), column.index)


def typed(column: pd.Series, name: str) -> pd.Series:
    """One dtype for each sort of content, whether it came as objects, nullable or Arrow."""
    content = pd.api.types.infer_dtype(column) if column.notna().any() else "empty"
    if content == "boolean":
        return column.astype("boolean")
    if content in _NUMERIC:
        values = column.astype(object).where(column.notna()) if content == "empty" else column
        return pd.Series(values.to_numpy(float, na_value=np.nan), column.index, copy=True)
    if content == "period":
        column = column.dt.to_timestamp()
    if content in ("datetime64", "datetime", "date", "period"):
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    if content in ("timedelta64", "timedelta"):
        return pd.to_timedelta(column).astype("timedelta64[ns]")
    nested = content != "string" and column.map(pd.api.types.is_list_like).any()
    if content == "complex" or nested:
        raise BayeslmError(f"Column '{name}' must hold one real number or label in each row.")
    codes, text = _distinct(column.astype("str"))
    return pd.Series(text.array.take(codes, allow_fill=True), column.index)


def _distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each row's place among the distinct values, and those tidied."""
    codes, distinct = column.array.factorize()
    text = pd.Series(distinct).str.strip().str.normalize("NFC")  # One é, however it was typed.
    return codes, text.mask(text == "")


def _interpret(text: pd.Series, name: str, wanted: Kind | None, notes: list[str]) -> pd.Series:
    if wanted is None and spelling.all_words(text):
        return text.astype("category")
    found = spelling.readings(text)
    if len(found) == 2 and text.str.contains(",").any():
        raise BayeslmError(spelling.ambiguity(name, text))
    if found:
        notes.append(
            f"Column '{name}' holds numbers as text, and is read as numbers. "
            f"If they are labels, fit it as C({_in_formula(name)})."
        )
        return pd.Series(next(iter(found.values())), text.index, float)
    if (truths := spelling.truth_values(text)) is not None:
        return truths
    present = spelling.without_blanks(text)
    distinct = present.dropna().drop_duplicates()
    if spelling.written_as_dates(distinct).mean() > 0.5:
        return _dates(present, name)
    numeric = ~np.isnan(spelling.best_numbers(distinct))
    if wanted == "number" or numeric.mean() > 0.5 or present.isin(distinct[numeric]).mean() > 0.5:
        raise _stray(distinct, ~numeric, name, "number")
    return text.astype("category")


def _dates(text: pd.Series, name: str) -> pd.Series:
    found = spelling.dates(text)
    if len(found) != 1:
        example = text.dropna().head(1)
        raise BayeslmError(
            f"Column '{name}' has dates such as '{example.iloc[0]}' (row {example.index[0]}) that "
            "do not show whether the day or the month comes first. Write them as 2024-01-31, "
            "or convert them with pandas.to_datetime(column, dayfirst=...)."
        )
    if (unread := (found[0].isna() & text.notna()).to_numpy()).any():
        raise _stray(text, unread, name, "date")
    return found[0].dt.tz_localize(None)


def _stray(text: pd.Series, stray: np.ndarray, name: str, kind: Kind) -> BayeslmError:
    at = int(stray.argmax())
    return BayeslmError(
        f"Column '{name}' should hold {kind}s, but has '{text.iloc[at]}' in row {text.index[at]}. "
        "Correct it, leave the cell empty, or list it with --missing or read(path, missing=...). "
        f"If the column holds labels, fit it as C({_in_formula(name)})."
    )


def _in_formula(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"
