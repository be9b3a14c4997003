"""Labels that look like numbers: how they are kept, and how a new value finds its level."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, listing

type Level = str | int | float | bool

EXACT_FLOATS = 2**53  # From here on, a float cannot hold every whole number.
_NEEDLESS_POINT = re.compile(r"(?<=\d)\.0+$")


def as_level(value: object) -> Level:
    """Return a value that JSON can hold. 4.0 is 4, since one blank makes a column of floats."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, str | int | float) else str(value)


def as_float_level(value: Level) -> Level:
    """Return the level that `value` would be in a column of floats, if it is a number."""
    with suppress(ValueError):
        return as_level(float(value))
    return value


def as_integers(column: pd.Series) -> pd.Series:
    """Return a file's labels as integers, if that loses nothing but a final ".0"."""
    if column.dtype != "category" or column.cat.categories.dtype != "str":
        return column
    if not column.cat.categories.str.fullmatch(r"(0|-?[1-9][0-9]*)(\.0+)?").all():
        return column
    integers = [int(_NEEDLESS_POINT.sub("", text)) for text in column.cat.categories]
    return column.cat.rename_categories(integers) if pd.Index(integers).is_unique else column


def numbers_if_unchanged(column: pd.Series) -> pd.Series:
    """Return a file's labels as numbers, if each would be printed as it was written."""
    if column.dtype != "category" or column.cat.categories.dtype != "str":
        return column
    written = column.cat.categories
    numbers = pd.to_numeric(written, errors="coerce")
    printed = numbers.astype("str").str.removesuffix(".0")
    if not (numbers.is_unique and printed.equals(written.str.removesuffix(".0"))):
        return column
    values = pd.api.extensions.take(numbers.to_numpy(), column.cat.codes, allow_fill=True)
    return pd.Series(values, column.index)


def positions(values: Iterable[object], levels: Sequence[Level]) -> list[int]:
    """Return where each value is among `levels`, or −1 if it is none of them.

    A value that is not a level exactly may be one in another form: 3 is "3" and "03", and "TRUE"
    is True. Text does not match other text in that way, so that "1.10" is not "1.1", except that
    "3.0" is "3". A value that could be either of two levels is an error.
    """
    exact = {level: i for i, level in enumerate(levels)}
    by_meaning: dict[Level, list[Level]] = defaultdict(list)
    found = []
    for value in map(as_level, values):
        if value in exact:
            found.append(exact[value])
            continue
        if not by_meaning:
            for level in levels:
                by_meaning[_meaning(level)].append(level)
        alike = [level for level in by_meaning.get(_meaning(value), []) if _same(value, level)]
        if len(alike) > 1:
            raise BayeslmError(
                f"The value {value!r} could be any of the levels {listing(alike)}. Give it as "
                "text, written as the level is. For a file, use read(path, labels=[column])."
            )
        found.append(exact[alike[0]] if alike else -1)
    return found


def _meaning(level: Level) -> Level:
    if not isinstance(level, str):
        return level
    with suppress(ValueError):
        return int(_NEEDLESS_POINT.sub("", level))
    with suppress(ValueError):
        return float(level)
    return {"true": True, "false": False}.get(level.lower(), level)


def _same(value: Level, level: Level) -> bool:
    """Whether two values of one meaning are the same label."""
    if isinstance(value, str) and isinstance(level, str):
        return _NEEDLESS_POINT.sub("", value).lower() == _NEEDLESS_POINT.sub("", level).lower()
    return True
