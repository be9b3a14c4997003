"""Tables from files: which reader a file needs, and the public `read`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from bayeslm.data import content, delimited, formats, frames, parquet, spelling
from bayeslm.data.columns import require_columns
from bayeslm.data.options import LabelChooser, Options

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    missing: str | float | Iterable[str | float] | None = None,
    labels: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Read a text, Excel, Parquet, Stata, SPSS, SAS or R file, which may be compressed.

    Parameters
    ----------
    path
        The file, a folder of Parquet files, or "-" for standard input.
    sep
        The character between fields. "tab" is a tab, and "space" or " " is any white space.
    decimal
        The decimal mark, "." or ",".
    encoding
        The encoding of the text, such as "cp1251".
    sheet
        A workbook's sheet, by name or by position from 1, or a data frame in an .rda file.
    header
        The row that holds the names, counted from 1. With 0 the file has none, and the columns
        are called column1, column2, ...
    missing
        What counts as missing besides an empty cell, in place of NA, N/A, NULL and the like.
    labels
        Columns to read as categoricals, exactly as they are written.

    Returns
    -------
    pandas.DataFrame
        Indexed by the row numbers that a spreadsheet shows for the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp()) / "doses.csv"
    >>> _ = path.write_text("dose;effect\\n0,5;12\\n1,5;-99\\n")
    >>> read_table(path, missing=[-99]).to_dict("list")
    {'dose': [0.5, 1.5], 'effect': [12.0, nan]}
    """
    if missing is not None:
        missing = tuple(map(str, [missing] if isinstance(missing, str | int | float) else missing))
    names = [labels] if isinstance(labels, str) else list(labels)
    options = Options(sep, decimal, encoding, sheet, header, missing)
    frame = File(os.fspath(path), options).read(lambda _: names)
    require_columns(names, frame.columns)
    return frame.astype(dict.fromkeys(names, "category")) if names else frame


@dataclass(frozen=True)
class File(os.PathLike[str]):
    """A path with its options. It is read once a model can say which columns hold labels."""

    path: str
    options: Options = field(default_factory=Options)

    def __fspath__(self) -> str:
        return self.path

    @cached_property
    def _content(self) -> content.Content:
        """Standard input can be read only once, so it is kept."""
        return content.load(self.path)

    def read(self, labels: LabelChooser) -> pd.DataFrame:
        return spelling.mask_missing(self._table(labels), self.options.missing)

    def _table(self, labels: LabelChooser) -> pd.DataFrame:
        if source := frames.source_of(self.path):
            return source.collect(source.header)
        file = self._content
        if file.suffix in formats.READSTAT:
            return formats.read_statistical(file, self.options)
        if file.suffix in (".rds", ".rda", ".rdata"):
            return formats.read_r(file, self.options)
        with file.open() as stream:
            signature = stream.read(4)
        if signature == parquet.SIGNATURE:
            return parquet.read_file(file)
        if signature in _WORKBOOK_SIGNATURES:
            return formats.read_workbook(file, self.options, labels)
        return delimited.read(file, self.options, labels)
