"""The table within a sheet of cells: its header, its rows and its columns' names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslm.data import cells, footers, spelling
from bayeslm.data.cells import Grid
from bayeslm.data.options import LabelChooser, Options, advice
from bayeslm.errors import BayeslmError

_HEADER_ADVICE = f"the header's row {advice('header')}; 0 means that there is none"


@dataclass(frozen=True)
class Sheet:
    """The cells of a text file or a workbook as text, from its first row on."""

    name: str
    options: Options
    sep: str | None  # None in a workbook
    quoted: bool  # whether the rows begin with a quotation mark
    text: pd.DataFrame

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.text, first_row=1)

    @cached_property
    def header(self) -> int:
        """The number of the row that holds the names, or 0 if none does."""
        if not self.grid.filled.any():
            raise BayeslmError(f"There is nothing in {self.name}.")
        header = self.options.header
        if header is not None and header > len(self.text):
            raise BayeslmError(f"{self.name} has no row {header} to be the header.")
        return self._find_header() if header is None else header

    @cached_property
    def titles(self) -> list[str]:
        return self.grid.row(self.header - 1) if self.header else [""] * len(self.grid.columns)

    @cached_property
    def body(self) -> Grid:
        return self._data_rows(self.grid.take(np.arange(len(self.text)) >= self.header))

    def table(self, labels: LabelChooser, parsed: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return the table. If the sheet is only a file's first rows, `parsed` is all its body."""
        body = self.body if parsed is None else self._data_rows(Grid.of(parsed, self.header + 1))
        body = footers.without_footers(body, self.name)
        names = self.names(body)
        return cells.typed(body, names, labels(list(names.values())), self.options, self.sep)

    def _data_rows(self, below: Grid) -> Grid:
        """Leave out blank rows, and the header where files joined end to end repeat it."""
        repeated = np.ones(len(below.rows), bool)
        for column, title in zip(below.columns, self.titles, strict=False):
            if title and repeated.any():
                repeated &= column == title
        return below.take(below.filled.any(axis=0) & ~(repeated & any(self.titles)))

    def _find_header(self) -> int:
        """Find the first row that reaches across the table. Titles and notes above it do not."""
        counts = self.grid.filled.sum(axis=0)
        rows = np.flatnonzero(counts)[:200]
        if self.sep == " ":  # Between spaces, a title can have more words than a row has cells.
            rows = rows[counts[rows] <= np.quantile(counts[rows], 0.5, method="higher")]
        width = np.median(counts[rows][counts[rows] > counts[rows].max() / 2])

        def numeric(row: int) -> np.ndarray:
            return spelling.could_be_numbers([cell for cell in self.grid.row(row) if cell])

        has_numbers = numeric(rows[counts[rows] >= width][-1]).any()
        # A column of row labels often has no name, which leaves the header one cell short.
        first, *later = rows[counts[rows] >= width - (1 if has_numbers or width > 3 else 0)][:10]
        # A title can be nearly as wide. Then a fuller row of words follows, or one after a gap.
        for row in later if has_numbers else ():
            if numeric(row).any():
                break
            if counts[row] > counts[first] or counts[row - 1] == 0:
                first = row
        if numeric(first).all():
            raise BayeslmError(
                f"Row {first + 1} of {self.name} holds numbers where the columns' names should "
                f"be. Give {_HEADER_ADVICE}."
            )
        return int(first) + 1

    def names(self, body: Grid) -> dict[int, str]:
        """Return the name of each column that is in use, by its position in the sheet."""
        filled = body.filled.any(axis=1)
        used = [j for j in range(len(filled)) if filled[j] or self.titles[j]]
        titles = [" ".join(self.titles[j].split()) for j in used]
        if self.sep and self.header and used and not titles[-1]:
            if not (all(titles[:-1]) and self._has_row_names(body, used)):
                raise self._ragged(body, body.filled[used[-1]], "more")
            titles = ["", *titles[:-1]]
        if self.sep == " " and used and not body.filled[used[-1]].all():
            raise self._ragged(body, ~body.filled[used[-1]], "fewer")
        if not self.header:
            return {j: f"column{k + 1}" for k, j in enumerate(used)}
        return {j: titles[k] or f"Unnamed: {k}" for k, j in enumerate(used)}

    def _has_row_names(self, body: Grid, used: Sequence[int]) -> bool:
        """Whether each row starts with a name that has no heading, as from R's write.table."""
        first = pd.Series(body.columns[used[0]])
        if not (body.filled[used[-1]].all() and first.is_unique):
            return False
        numbers = pd.to_numeric(first, errors="coerce")
        if numbers.isna().all() or np.array_equal(numbers, np.arange(len(first)) + 1):
            return True
        # Between commas, a decimal comma gives each row one more field as well.
        return bool((numbers % 1 == 0).all()) and (self.quoted or self.sep != ",")

    def _ragged(self, body: Grid, wrong: np.ndarray, comparison: str) -> BayeslmError:
        return BayeslmError(
            f"Row {body.rows[wrong.argmax()]} of {self.name} has {comparison} fields than the "
            f"table has columns. Put quotes around a value that contains '{self.sep}' and write NA "
            f"for one that is missing, or give the separator with --sep or {_HEADER_ADVICE}."
        )
