"""Numbers, truth values, dates and missing values as people write them."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Missing in any column of a file. The second set could be labels, so it counts only among numbers.
MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", r"\N"}
_NO_NUMBER = {spelling.lower() for spelling in MISSING} | {
    *("-", "--", "–", "—", ".", "..", "?", "none", "missing", "n.a.", "nat"),
    *("#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?"),
}
_CURRENCY = "[$€£¥￥₹]"
_FLOAT = pa.float64()
_OTHER_MARK = {".": ",", ",": "."}
# A dot that cannot mark thousands.
_DECIMAL_POINT = re.compile(r"\.(\d{0,2}|\d{4,})$|^[+-]?(0\d*)?\.|\d{4}\.|\..*[eE]")
_TIME = r"([ T]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.](\d{4}|\d\d)"
_MONTH = "(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_MONTH_NAMED = rf"(\d{{1,2}}[- ]{_MONTH}|{_MONTH}\.? \d{{1,2}}),?[- ](\d{{4}}|\d\d)"
_WORD = re.compile(f"(?!(?i:inf|nan|true|false|{_MONTH}))[A-Za-z]")


def mask_missing(frame: pd.DataFrame, given: Collection[str] | None) -> pd.DataFrame:
    """Make the `given` values missing, as text and as numbers, so that -99 covers -99.0."""
    if not given:
        return frame
    values = best_numbers(pd.Series(list(given), dtype="str"))
    listed = [*given, *values[~np.isnan(values)]]
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "fiuO" and (found := column.isin(listed)).any():
            frame.isetitem(j, column.mask(found))
    return frame


def without_blanks(text: pd.Series) -> pd.Series:
    """`text` with every spelling of "no number here" made missing."""
    return text.mask(text.str.lower().isin(_NO_NUMBER))


def numbers(text: pd.Series, decimal: str) -> np.ndarray:
    """Read stripped text with the given decimal mark, giving NaN for what is not a number."""
    if decimal == ".":
        with suppress(ValueError):
            return _cast(pa.array(text))
    if not text.str.fullmatch("[^A-Za-z]*([eE][^A-Za-z]*)?|.*(?i:inf).*").any():
        return np.full(len(text), np.nan)
    if text.str.contains("[０-９]").any():
        text = text.str.normalize("NFKC")
    text = text.str.replace("[−–]", "-", regex=True)
    if (symbol := re.search(_CURRENCY, "".join(text.dropna().head(100)))) is not None:
        text = text.str.replace(f"[ \u00a0]?[{symbol[0]}][ \u00a0]?", "", regex=True)
    text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    percent = text.str.endswith("%").to_numpy(bool)
    text = text.str.replace("[ \u00a0\u202f]?%$", "", regex=True)
    group = f"[{_OTHER_MARK[decimal]} '’\u00a0\u202f]"
    whole = f"([1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[0-9]+)"
    digits = f"({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?"
    text = text.where(text.str.fullmatch(f"[+-]?({digits}|(?i:inf|infinity))"))
    values = _cast(pa.array(text.str.replace(group, "", regex=True).str.replace(",", ".")))
    return np.where(percent, values / 100, values)


def best_numbers(text: pd.Series) -> np.ndarray:
    """Read text with whichever decimal mark makes more of it numbers."""
    if not np.isnan(dotted := numbers(text, ".")).any():
        return dotted
    return min(dotted, numbers(text, ","), key=lambda values: np.isnan(values).sum())


def _cast(text: pa.Array, to: pa.DataType = _FLOAT) -> np.ndarray:
    if len(text) > 10_000:
        text[:1000].cast(to)  # A cast that fails still reads to the end, so try a part first.
    return text.cast(to).to_numpy(zero_copy_only=False)


def bare_readings(text: pa.Array) -> dict[str, np.ndarray]:
    """Return the `readings` of a column that Arrow can cast as it stands, and none otherwise."""
    with suppress(ValueError):
        if any(_DECIMAL_POINT.search(cell.as_py() or "") for cell in text[:3]):
            return {".": _cast(text)}
        _cast(text[:100])  # This rules out words early, and 0x1F, which would pass for an integer.
        with suppress(ValueError):
            return {"": _cast(text, pa.int64())}
        values = _cast(text)
        if pc.any(pc.match_substring_regex(text, _DECIMAL_POINT.pattern)).as_py():
            return {".": values}
        if (dotted := np.asarray(pc.match_substring(text, "."), bool)).any():
            return {".": values, ",": np.where(dotted, np.round(1000 * values), values)}
        return {"": values}
    return {}


def readings(text: pd.Series) -> dict[str, np.ndarray]:
    """Return the column as numbers, under each decimal mark that reads all of it.

    Two readings mean that it is ambiguous, as 1,234 is. The key is "" where no mark occurs.
    """
    cells = pa.array(text.array)
    if (found := bare_readings(cells)) or all_words(text.head(1)):
        return found
    if not text.str.contains(".", regex=False).any():
        swapped = bare_readings(pc.replace_substring(cells, ",", "."))
        if swapped:
            return {_OTHER_MARK[mark]: values for mark, values in swapped.items()}
    text = without_blanks(text)
    marked = text.str.contains("[.,]").any()
    for mark in ".," if marked else ".":
        for part in (text.head(100), text):  # The first rows rule out most text at no cost.
            if np.isnan(values := numbers(part, mark)).sum() > part.isna().sum():
                break
        else:
            found[mark if marked else ""] = values
    return found


def ambiguity(name: str, text: pd.Series) -> str:
    """The message for a column that has two readings."""
    at = text.str.contains(r"\d[.,]\d").argmax()
    return (
        f"Column '{name}' has '{text.iloc[at]}' in row {text.index[at]}, where the mark could "
        "separate decimals or thousands. Name the decimal mark: --decimal on the command line, "
        'or read(path, decimal=",") or decimal="." in Python.'
    )


def all_words(text: pd.Series) -> bool:
    """A shortcut for the usual factor: nothing in it could be a number, a date or a truth value."""
    distinct = text.dropna().unique().tolist()
    return all(map(_WORD.match, distinct)) and any(w.lower() not in _NO_NUMBER for w in distinct)


def truth_values(text: pd.Series) -> pd.Series | None:
    """The column as booleans, if it holds only true and false."""
    if all_words(text.head(1)):
        return None
    lower = without_blanks(text).str.lower()
    if lower.isna().all() or not lower.dropna().isin(["true", "false"]).all():
        return None
    return (lower == "true").astype("boolean").mask(lower.isna())


def written_as_dates(text: pd.Series) -> np.ndarray:
    pattern = f"({_YEAR_FIRST}|{_YEAR_LAST}|{_MONTH_NAMED}){_TIME}"
    return text.str.fullmatch(pattern).to_numpy(bool)


def dates(text: pd.Series) -> list[pd.Series]:
    """The column as dates, with NaT for what is not one: twice if day and month could swap."""
    text = text.where(written_as_dates(text))
    year_last = text.str.fullmatch(_YEAR_LAST + _TIME)

    def read(part: pd.Series, dayfirst: bool) -> pd.Series:
        return pd.to_datetime(part, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)

    rest = read(text.mask(year_last), dayfirst=False)
    if not year_last.any():
        return [rest]
    parts = text.where(year_last).str.extract(r"(\d+)\D(\d+)").astype(float)
    # With dots the day always comes first.
    dotted = text[year_last].str.match(r"\d+\.").all()
    orders = [True] * (not (parts[1] > 12).any()) + [False] * (not (dotted or parts[0].max() > 12))
    found = [rest.mask(year_last, read(text.where(year_last), order)) for order in orders]
    return found[:1] if len(found) == 2 and found[0].equals(found[1]) else found
