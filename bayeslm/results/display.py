"""How results print, in a terminal and in a notebook."""

import html
import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd


def number(value: float, digits: int = 4) -> str:
    """`value` to `digits` significant digits. Zero is "0", and a missing value a dash."""
    if math.isnan(value):
        return "–"
    if value == 0 or math.isinf(value):
        return f"{abs(value) if value == 0 else value:g}"
    rounded = float(f"{value:.{digits - 1}e}")
    magnitude = math.floor(math.log10(abs(rounded)))
    if -4 <= magnitude < 7:
        return f"{value:.{max(digits - 1 - magnitude, 0)}f}"
    return f"{value:.{digits - 1}e}"


def count(amount: float, noun: str) -> str:
    """ "1 row", "1,200 rows"."""
    return f"{amount:,.0f} {noun}{'s' * (amount != 1)}"


def probability(value: float) -> str:
    """A share of the draws, which can never show that something is certain."""
    return "< 0.001" if value < 0.001 else "> 0.999" if value > 0.999 else f"{value:.3f}"


_COLUMN_FORMATS: dict[str, Callable[[Any], str]] = {
    "mcse": lambda value: number(value, 2),
    "ess_bulk": "{:.0f}".format,
    "ess_tail": "{:.0f}".format,
    "r_hat": "{:.3f}".format,
    "gap": "{:+.2f}".format,
    "elpd": "{:.1f}".format,
    "elpd_diff": "{:.1f}".format,
    "weight": "{:.2f}".format,
    "prior": "{:.3f}".format,
    "likelihood": "{:.3f}".format,
    "p": probability,
    "p_side": probability,
    "p_positive": probability,
    "in_rope": probability,
}


def formatter(column: pd.Series, digits: int) -> Callable[[Any], str]:
    """How to show a column's values."""
    if column.dtype.kind != "f":
        return str
    show = _COLUMN_FORMATS.get(str(column.name), lambda value: number(value, digits))
    return lambda value: "–" if math.isnan(value) else show(value)


class Table(pd.DataFrame):
    """A data frame that prints significant digits. Its values are not rounded."""

    @property
    def _constructor(self) -> type[Table]:
        return Table

    def _formatters(self, digits: int) -> list[Callable[[Any], str]]:
        return [formatter(column, digits) for _, column in self.items()]

    def text(self, digits: int = 4, max_rows: int | None = None) -> str:
        """The table as plain text."""
        with pd.option_context("display.unicode.east_asian_width", True):
            return self.to_string(
                formatters=self._formatters(digits), max_rows=max_rows, na_rep="–"
            )

    def __repr__(self) -> str:
        return self.text(max_rows=pd.get_option("display.max_rows"))

    def _repr_html_(self, digits: int = 4) -> str:
        rows = pd.get_option("display.max_rows")
        return self.to_html(formatters=self._formatters(digits), max_rows=rows, na_rep="–")


Status = Literal["pass", "note", "caution", "fail"]


@dataclass(frozen=True)
class Verdict:
    """A check's outcome in plain words. A "note" informs; it neither passes nor fails."""

    status: Status
    headline: str
    details: tuple[str, ...] = ()

    def __str__(self) -> str:
        bullets = (
            textwrap.fill(d, 96, initial_indent="- ", subsequent_indent="  ") for d in self.details
        )
        return "\n".join([textwrap.fill(self.headline, 96), *bullets])


class Shown:
    """A result that prints as a table followed by a verdict."""

    _digits = 4

    def _shown(self) -> tuple[Table | None, Verdict]:
        raise NotImplementedError

    def __repr__(self) -> str:
        table, verdict = self._shown()
        rows = pd.get_option("display.max_rows")
        return ("" if table is None else table.text(self._digits, rows) + "\n\n") + str(verdict)

    def _repr_html_(self) -> str:
        table, verdict = self._shown()
        details = "".join(f"<li>{html.escape(detail)}</li>" for detail in verdict.details)
        words = f"<p><b>{html.escape(verdict.headline)}</b></p><ul>{details}</ul>"
        return ("" if table is None else table._repr_html_(self._digits)) + words


@dataclass(frozen=True, repr=False, eq=False)
class Checked(Shown):
    """The numbers of a check, and the verdict computed from them."""

    table: Table
    verdict: Verdict

    @property
    def ok(self) -> bool:
        """Whether the check raises no doubt."""
        return self.verdict.status in ("pass", "note")

    def _shown(self) -> tuple[Table, Verdict]:
        return self.table, self.verdict
