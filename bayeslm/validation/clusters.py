"""The groups that a user names with `by=`, as a code for each training row."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, listing
from bayeslm.formula.design import Design
from bayeslm.formula.repeats import Repeats

type Labels = str | pd.Series | np.ndarray | Sequence[object]
"""A column's name, or a label for each row."""


def known_columns(design: Design) -> dict[str, pd.Series]:
    """Return the model's columns, and the codes of the unused ones that cover every row."""
    unused = {
        column.name: pd.Series(column.codes).where(column.codes >= 0)
        for column in design.repeats
        if len(column.codes) == len(design.frame)
    }
    return unused | {str(name): column for name, column in design.frame.items()}


def clusters_of(design: Design, by: Labels) -> Repeats:
    """Code the groups. Labels may be given for the rows that were used, or for all the rows."""
    rows, name = design.rows, by if isinstance(by, str) else getattr(by, "name", None) or "group"
    if isinstance(by, str):
        columns = known_columns(design)
        if by not in columns:
            raise BayeslmError(
                f"The fit has no column '{by}': it holds {listing(columns)}. Pass the labels "
                f"themselves, as by=data[{by!r}]."
            )
        labels = columns[by]
    elif isinstance(by, pd.Series) and by.index.is_unique and rows.index.isin(by.index).all():
        labels = by.loc[rows.index]
    else:
        if np.ndim(np.asarray(by, object)) != 1 or len(by) not in (len(rows.X), len(rows.kept)):
            raise BayeslmError(
                f"by= must be a column's name, or one label for each of the {len(rows.X):,} rows."
            )
        labels = pd.Series(by) if len(by) == len(rows.X) else pd.Series(by)[rows.kept]
    codes, distinct = pd.factorize(labels)
    if missing := np.sum(codes < 0):
        raise BayeslmError(f"'{name}' is missing in {missing:,} rows, and each row needs a group.")
    if len(distinct) < 2:
        raise BayeslmError(f"'{name}' has one value in every row, and two groups are needed.")
    return Repeats(str(name), codes)
