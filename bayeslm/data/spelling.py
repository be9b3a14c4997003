"""Numbers, truth values, dates and missing values as people write them."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeslm.data import labels

# Missing in any column of a file. The second set could be labels, so it counts only among numbers.
MISSING = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", r"\N"}
_NO_NUMBER = {spelling.lower() for spelling in MISSING} | {
    *("-", "--", "–", "—", ".", "..", "?", "none", "missing", "n.a.", "nat"),
    *("#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?"),
}
_CURRENCY = "[$€£¥￥₹]"
_TIME = r"([ T]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.](\d{4}|\d\d)"
_MONTH = "(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_MONTH_NAMED = rf"(\d{{1,2}}[- ]{_MONTH}|{_MONTH}\.? \d{{1,2}}),?[- ](\d{{4}}|\d\d)"
_WORD = re.compile(f"(?!(?i:inf|nan|true|false|{_MONTH}))[A-Za-z]")


def missing_words(given: Collection[str] | None) -> Collection[str]:
    """Return what counts as missing in any column, given what `missing=` lists."""
    return MISSING if given is None else given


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
    group = f"[{',' if decimal == '.' else '.'} '’\u00a0\u202f]"
    whole = f"([1-9][0-9]{{0,2}}({group}[0-9]{{3}})+|[0-9]+)"
    digits = f"({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?"
    text = text.where(text.str.fullmatch(f"[+-]?({digits}|(?i:inf|infinity))"))
    values = _cast(pa.array(text.str.replace(group, "", regex=True).str.replace(",", ".")))
    return np.where(percent, values / 100, values)


def best_numbers(text: pd.Series) -> np.ndarray:
    """Read text with whichever decimal mark makes more of it numbers."""
    return min((numbers(text, mark) for mark in ".,"), key=lambda values: np.isnan(values).sum())


def could_be_numbers(cells: list[str]) -> np.ndarray:
    """Return which of some cells are numbers, or stand for a missing one."""
    text = pd.Series(cells, dtype="str")
    # The usual rows, of names or of bare numbers, need none of the patterns.
    if all(_WORD.match(cell) and cell.lower() not in _NO_NUMBER for cell in cells):
        return np.zeros(len(cells), bool)
    with suppress(ValueError):
        return np.ones(len(_cast(pa.array(text.array))), bool)
    return ~np.isnan(best_numbers(text)) | without_blanks(text).isna().to_numpy()


def is_measurement(first: pd.api.extensions.ExtensionArray) -> bool:
    """Whether a column's first cells are bare numbers that give no sign of being codes."""
    text = pc.unique(pa.array(first))
    text = text.filter(pc.invert(pc.is_in(text, pa.array(MISSING, text.type))))
    for mark, values in _plain_reading(text).items() if len(text) else ():
        if labels.numbers_would_alter(text, values):
            return False
        # Later rows could bring plot 1.10 after 1.1 to 1.9, or ZIP code 02134 after 35004.
        widths = pc.unique(pc.binary_length(text)).to_pylist()
        return len(text) > 20 if mark else len(widths) > 1 or widths[0] < 3
    return False


def _cast(text: pa.Array) -> np.ndarray:
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _plain_reading(text: pa.Array) -> dict[str, np.ndarray]:
    """A shortcut for the usual Arrow column: bare numbers, in which no dot could mark thousands."""
    try:
        _cast(text[:100])  # A cast that fails still reads to the end.
        values = _cast(text)
    except ValueError:
        return {}
    for part in (text[:100], text):
        if pc.any(pc.match_substring(part, ".")).as_py():
            if pc.any(pc.match_substring_regex(part, r"\.(?:\d{0,2}|\d{4,})$|^-?0\.")).as_py():
                return {".": values}
        elif part is text:
            return {"": values}
    return {}


def readings(text: pd.Series, marks: str = ".,") -> dict[str, np.ndarray]:
    """The column as numbers, under each decimal mark that reads all of it.

    Two readings mean that it is ambiguous, as 1,234 is. The key is "" where no mark occurs.
    """
    if "." in marks and (plain := _plain_reading(pa.array(text.array))):
        return plain
    if all_words(text.head(1)):
        return {}
    text = without_blanks(text)

    def read(part: pd.Series, mark: str) -> np.ndarray | None:
        values = numbers(part, mark)
        return values if np.isnan(values).sum() == part.isna().sum() else None

    marked = text.str.contains("[.,]").any()
    found = {}
    for mark in marks if marked else ".":
        # The first rows rule out most wrong marks, and most text, at no cost.
        hopeless = len(text) > 1000 and read(text.head(100), mark) is None
        if not hopeless and (values := read(text, mark)) is not None:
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
