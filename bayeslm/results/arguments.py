"""The forms that the arguments of predictions and effects may take."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

import numpy as np
import pandas as pd

from bayeslm.errors import unknown

type Data = object
"""A pandas, Polars, Arrow or Dask table, a dict of columns, an array, or the path of a file."""
type Column = str | float | Sequence[float] | np.ndarray | pd.Series
"""A column's name, one number for every row, or a number for each row."""
type Value = str | float | date | timedelta
type Values = Value | Sequence[Value] | np.ndarray | pd.Series | pd.Index
type At = Values | Mapping[str, Values]
"""The values to give the predictor in question, or those to give each of several predictors."""
type By = str | Sequence[str]


def require_choice(kind: str, choice: object, valid: Sequence[str]) -> None:
    """Refuse a keyword's value that is not one of `valid`."""
    if not isinstance(choice, str) or choice not in valid:
        raise unknown(kind, choice, valid)


def passed(**columns: Column | None) -> dict[str, Column]:
    """Keep the columns that the caller gave."""
    return {role: column for role, column in columns.items() if column is not None}
