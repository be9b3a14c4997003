"""Tables from files: CSV and its kin, workbooks and Parquet."""

import io
import os
import sys
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from bayeslm.data import frames, grid, layout, limits
from bayeslm.errors import BayeslmError, listing, unknown

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "gb18030"]
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file. Whatever is not given is worked out from the file.

    Parameters
    ----------
    path
        The file, a folder of Parquet files, or "-" for standard input.
    sep
        The character between fields. "tab" is a tab.
    decimal
        The decimal mark, "." or ",".
    encoding
        The encoding of a text file, such as "cp1251".
    sheet
        A workbook's sheet, by name or by position from 1.
    header
        The row that holds the names, counted from 1. With 0 the file has none, and the columns
        are called column1, column2, ...

    Returns
    -------
    pandas.DataFrame
        Indexed by the row numbers that a spreadsheet shows for the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "doses.csv"
    >>> _ = path.write_text("dose;effect\\n0,5;12\\n1,5;19\\n")
    >>> read_table(path)["dose"].tolist()
    [0.5, 1.5]
    """
    if decimal not in (None, ".", ","):
        raise BayeslmError(f"The decimal mark must be '.' or ',', not '{decimal}'.")
    if source := frames.source_of(path):
        return source.collect(source.header)
    name = "standard input" if path == "-" else f"'{os.fspath(path)}'"
    content = _content(path, name)
    if content.startswith(b"PAR1"):
        return _parquet(content, name)
    if content.startswith(_WORKBOOK):
        return layout.table(
            grid.Grid.of(_sheet(content, name, sheet, decimal)), name, header, decimal, None
        )
    text = _decode(content, name, encoding)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BayeslmError(f"Line {line} of {name} has a NUL byte: it is damaged, or is not text.")
    sep = {"tab": "\t", r"\t": "\t"}.get(sep, sep) if sep else _separator(text)
    return layout.table(grid.split(text, name, sep), name, header, decimal, sep)


def _content(path: str | os.PathLike[str], name: str) -> bytes:
    def limit(size: int) -> None:
        limits.require(size, limits.FILE_BYTES, f"{name} has", "bytes", "Pass a frame instead.")

    size = 0
    try:
        if path != "-":
            path = Path(path).expanduser()
            limit(size := path.stat().st_size)
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
            step = max(size, 10**6)  # A pipe has no size, and may have no end.
            parts = iter(lambda: stream.read(step), b"")
            content = b"".join(islice(parts, limits.FILE_BYTES // step + 1))
    except OSError as error:
        raise BayeslmError(f"Cannot read {name}: {error.strerror}.") from None
    limit(len(content))
    if not content or content.isspace():
        raise BayeslmError(f"There is nothing in {name}.")
    return content


def _parquet(content: bytes, name: str) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from bayeslm.data.parquet import categoricals, with_categories

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        cells = file.metadata.num_rows * file.metadata.num_columns
        limits.require(cells, limits.CELLS, f"{name} has", "cells", "Pass a folder that holds it.")
        frame = with_categories(file.read().to_pandas(), categoricals(file.schema_arrow))
    except (pa.ArrowException, OSError) as error:
        raise BayeslmError(f"Cannot read {name} as Parquet: {error}") from None
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    return frame.rename(columns=str)


def _sheet(content: bytes, name: str, sheet: str | int | None, decimal: str | None) -> pd.DataFrame:
    """The cells of the sheet asked for, or of the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        if sheet is None:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            sheets = [load(title) for title in shown]
            tables = [s.name for s in sheets if s.height > 2 and s.width > 1]
            if len(tables) > 1:
                raise BayeslmError(
                    f"{name} has tables on the sheets {listing(tables)}. Choose one with --sheet, "
                    "or read(path, sheet=...) in Python."
                )
            sheet = tables[0] if tables else max(sheets, key=lambda s: s.height).name
        titles = {str(number): title for number, title in enumerate(book.sheet_names, 1)}
        titles |= {title: title for title in book.sheet_names}
        if str(sheet) not in titles:
            raise unknown("sheet", sheet, book.sheet_names)
        rows = load(titles[str(sheet)]).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise BayeslmError(f"Cannot read {name} as a workbook: {error}") from None

    def text(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal or ".")
        return str(cell)

    return pd.DataFrame([[text(cell) for cell in row] for row in rows], dtype="str")


def _decode(content: bytes, name: str, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    advice = "If it is text, name its encoding with --encoding, or read(path, encoding=...)."
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise BayeslmError(f"Cannot read {name} as {encoding}: {error}. {advice}") from None
    best = from_bytes(content, cp_isolation=_ENCODINGS).best()
    if best is None:
        raise BayeslmError(f"{name} is not CSV, Excel or Parquet. {advice}")
    return str(best)


def _separator(text: str) -> str:
    from clevercsv import Detector
    from clevercsv.exceptions import Error

    lines = list(islice(io.StringIO(text[:100_000], newline=None), 60))
    sample = "".join(lines)[: max(8000, sum(map(len, lines[:5])))]  # Each 1,000 cost a millisecond.
    try:
        dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    except Error as error:
        raise BayeslmError(f"Cannot tell the separator ({error}). Give it with --sep.") from None
    return (dialect and dialect.delimiter) or ","
