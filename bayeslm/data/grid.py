"""A file's cells as text, before it is known which of them make the table."""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bayeslm.errors import BayeslmError


class Grid:
    """Stripped cells, in Arrow's columns. pandas costs too much for each of thousands."""

    def __init__(self, columns: Iterable[Any]):
        self.columns = [pc.utf8_trim_whitespace(column) for column in columns]
        lengths = [pc.binary_length(column).to_numpy() > 0 for column in self.columns]
        self.filled = np.array(lengths, bool, ndmin=2).T

    @classmethod
    def of(cls, cells: pd.DataFrame) -> Grid:
        return cls(pa.chunked_array(pa.array(c.fillna(""))) for _, c in cells.items())

    def row(self, row: int, columns: Iterable[int]) -> list[str]:
        return [self.columns[j][row].as_py() for j in columns]

    def equal(self, column: int | np.integer, text: str) -> np.ndarray:
        return pc.equal(self.columns[column], text).to_numpy()


def split(text: str, name: str, sep: str) -> Grid:
    """The fields of delimited text, with a row for each record, blank ones too."""
    if len(sep) != 1:
        raise BayeslmError(f"The separator must be one character or 'tab', not '{sep}'.")
    if grid := _rectangular(text, sep):
        return grid
    try:
        records = csv.reader(io.StringIO(text, newline=""), delimiter=sep, skipinitialspace=True)
        cells = pd.read_csv(
            io.StringIO(text, newline=None),
            sep=sep,
            names=range(max(map(len, records), default=0)),
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        raise BayeslmError(f"Cannot read {name}; a quote may be left open. {error}") from None
    return Grid.of(cells)


def _rectangular(text: str, sep: str) -> Grid | None:
    """Arrow is ten times as fast, but takes only lines that are each one record of one width."""
    content = text.rstrip("\r\n").encode()
    padded = b'"' in content and (content.count(b'"') % 2 or b' "' in content)
    if padded or sep == " " or not sep.isascii() or (end := content.find(b"\n")) < 0:
        return None
    names = (f"f{j}" for j in range(content.count(sep.encode(), 0, end) + 1))
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=2**23),
            pyarrow.csv.ParseOptions(delimiter=sep),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        if len(table) == content.count(b"\n") + 1 and set(table.schema.types) == {pa.string()}:
            return Grid(table.columns)
    return None
