"""The table within the cells of a text file or a workbook: its header, its rows and its totals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeslm.errors import BayeslmError
from bayeslm.tables import cells, footers, spelling
from bayeslm.tables.content import Content, LabelChooser, advice

HEAD_ROWS = 200  # The header is looked for among these.
_HEADER_ADVICE = f"the header's row {advice('header')}; 0 means that there is none"


@dataclass(frozen=True)
class Sheet:
    """Every cell as text, from the file's first row on. A workbook has only `file` and `text`."""

    file: Content
    text: pa.Table
    sep: str | None = None
    fields: Sequence[int] = ()  # how many each of the first rows has
    quoted: bool = False  # whether the rows begin with a quotation mark


def table(sheet: Sheet, labels: LabelChooser) -> pd.DataFrame:
    """Return the observations, labelled by the numbers of their rows in the file."""
    file, text = sheet.file, sheet.text
    blank = [""] * text.num_columns
    header = _find_header(sheet) if file.options.header is None else file.options.header
    if header > len(text):
        raise BayeslmError(f"{file.name} has no row {header} to be the header.")
    titles = cells.row(text, header - 1).tolist() if header else blank
    # Files that were joined end to end repeat their header.
    text = text[header:]
    kept = np.flatnonzero(~(_rows_equal_to(blank, text) | _rows_equal_to(titles, text)))
    text = text[: len(kept)] if len(kept) and kept[-1] < len(kept) else text.take(kept)
    rows = pd.Index(kept + header + 1, name="row")
    count = footers.count_observations(text, rows, file.name)
    text, rows = text[:count], rows[:count]
    used = [j for j, title in enumerate(titles) if title or _filled(text[j]).any()]
    names = [" ".join(titles[j].split()) for j in used]
    if sheet.sep and header and used and used[-1] >= sheet.fields[header - 1]:
        if not (all(names[:-1]) and _has_row_names(sheet, text.select(used))):
            raise _ragged(sheet, rows[_filled(text[used[-1]])][0], "more")
        names = ["", *names[:-1]]
    if sheet.sep == " " and used and (short := ~_filled(text[used[-1]])).any():
        raise _ragged(sheet, rows[short][0], "fewer")
    names = [n or (f"Unnamed: {k}" if header else f"column{k + 1}") for k, n in enumerate(names)]
    text = text.select(used).rename_columns(names)
    return cells.typed(text, rows, labels(names), file.options, sheet.sep)


def _filled(column: pa.ChunkedArray) -> np.ndarray:
    return pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() > 0


def _rows_equal_to(row: Sequence[str], text: pa.Table) -> np.ndarray:
    equal = np.ones(len(text), bool)
    for j, cell in enumerate(row):
        if equal.any():
            column = text[j] if equal.all() else text[j].filter(equal)
            equal[equal] = pc.equal(pc.utf8_trim_whitespace(column), cell).to_numpy()
    return equal


def _find_header(sheet: Sheet) -> int:
    """Return the number of the first row that reaches across the table, as titles do not."""
    head = cells.strings(sheet.text[:HEAD_ROWS])
    counts = (head != "").sum(axis=1)
    if not counts.any():
        raise BayeslmError(f"There is nothing in {sheet.file.name}.")
    rows = np.flatnonzero(counts)
    if sheet.sep == " ":  # Between spaces, a title can have more words than a row has cells.
        rows = rows[counts[rows] <= np.quantile(counts[rows], 0.5, method="higher")]
    usual = np.quantile(counts[rows], 0.75, method="higher")  # A stray long row has no say.
    width = np.median(counts[rows][counts[rows] > usual / 2])
    has_numbers = cells.are_numbers(head[rows[counts[rows] >= width][-1]]).any()
    # A column of row labels often has no name, which leaves the header one cell short.
    first, *later = rows[counts[rows] >= width - (1 if has_numbers or width > 3 else 0)][:10]
    # A title can be nearly as wide. Then a fuller row of words follows, or one after a gap.
    for row in later if has_numbers else ():
        if cells.are_numbers(head[row]).any():
            break
        if counts[row] > counts[first] or counts[row - 1] == 0:
            first = row
    if cells.are_numbers(head[first]).all():
        raise BayeslmError(
            f"Row {first + 1} of {sheet.file.name} holds numbers where the columns' names should "
            f"be. Give {_HEADER_ADVICE}."
        )
    return int(first) + 1


def _has_row_names(sheet: Sheet, text: pa.Table) -> bool:
    """Whether each row starts with a name that has no heading, as from R's write.table."""
    first = text[0].to_pandas()
    measured = first.str.fullmatch(r"-?\d*[.,]\d+").any()
    if measured or not first.is_unique or not _filled(text[-1]).all():
        return False
    # Between commas, a decimal comma gives each row one more field as well.
    counted = np.array_equal(spelling.numbers(first, "."), np.arange(len(first)) + 1)
    return counted or sheet.quoted or sheet.sep != ","


def _ragged(sheet: Sheet, row: int, comparison: str) -> BayeslmError:
    return BayeslmError(
        f"Row {row} of {sheet.file.name} has {comparison} fields than the table has columns. Put "
        f"quotes around a value that contains '{sheet.sep}' and write NA for one that is missing, "
        f"or give the separator with --sep or {_HEADER_ADVICE}."
    )
