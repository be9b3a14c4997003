"""Tables from files: the public `read`, decompression, and the reader that each format needs."""

import os
import sys
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path

import pandas as pd

from bayeslm.errors import BayeslmError, listing
from bayeslm.tables import delimited, formats, frames, limits, parquet, spelling
from bayeslm.tables.columns import require_columns
from bayeslm.tables.content import Content, LabelChooser, Options, reading

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}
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

    def read(self, labels: LabelChooser) -> pd.DataFrame:
        return spelling.mask_missing(self._table(labels), self.options.missing)

    def _table(self, labels: LabelChooser) -> pd.DataFrame:
        if source := frames.source_of(self.path):
            return source.collect(source.header)
        file = self._content
        if file.suffix in formats.READERS:
            return formats.READERS[file.suffix](file)
        with reading(file.name), file.open() as stream:
            signature = stream.read(4)
        if signature == parquet.SIGNATURE:
            return parquet.read_file(file)
        reader = formats.read_workbook if signature in _WORKBOOK_SIGNATURES else delimited.read
        return reader(file, labels)

    @cached_property
    def _content(self) -> Content:
        """The file, decompressed. It is kept, because standard input can be read only once."""
        path, name = Path(self.path).expanduser(), f"'{self.path}'"
        suffix = path.suffix.lower()
        with reading(name), ExitStack() as opened:
            if self.path == "-":
                name, stream = "standard input", sys.stdin.buffer
            elif suffix == ".zip":
                archive = opened.enter_context(zipfile.ZipFile(path))
                # macOS adds a hidden companion for each file.
                files = [f for f in archive.namelist() if f[-1] != "/" and Path(f).name[0] != "."]
                if len(files) != 1:
                    raise BayeslmError(f"Unpack {name}, which holds the files {listing(files)}.")
                path, stream = Path(files[0]), opened.enter_context(archive.open(files[0]))
            elif suffix in _COMPRESSIONS:
                library = import_module(f"compression.{_COMPRESSIONS[suffix]}")
                path, stream = Path(path.stem), opened.enter_context(library.open(path))
            elif path.is_file():
                _require_size(path.stat().st_size, name)
                return Content(name, suffix, path, self.options)
            else:
                stream = opened.enter_context(path.open("rb"))  # A pipe, such as <(command).
            data = bytearray()
            while chunk := stream.read(2**20):
                data += chunk
                _require_size(len(data), name)
        return Content(name, path.suffix.lower(), bytes(data), self.options)


def _require_size(size: int, name: str) -> None:
    limits.require(size, limits.FILE_BYTES, f"{name} has", "bytes", "Pass a frame instead.")
