"""The pieces that a report is made of. The template has a rule for each, and escapes their text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayeslm.declaration.describe import Equation
from bayeslm.report.figures.style import to_svg
from bayeslm.results.display import Status, Verdict, formatter

FIRST_ROWS = 25


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Point:
    """A bullet, with bullets of its own."""

    text: str
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str | Point]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Equations:
    lines: Sequence[Equation]


@dataclass(frozen=True)
class Picture:
    svg: str
    caption: str


@dataclass(frozen=True)
class Grid:
    """A table of text. `more` rows are folded away."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    more: Sequence[Sequence[str]] = ()
    caption: str = ""


@dataclass(frozen=True)
class Doubt:
    """A verdict's headline, with a link to the section that explains it."""

    status: Status
    headline: str
    anchor: str
    title: str


Block = Doubt | Text | Bullets | Code | Equations | Picture | Grid | Verdict


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]


def picture(figure: Figure, caption: str) -> Picture:
    return Picture(to_svg(figure), caption)


def grid(
    table: pd.DataFrame,
    headers: Mapping[str, str],
    caption: str = "",
    digits: int = 3,
    first: int = FIRST_ROWS,
) -> Grid:
    """The columns of `table` that `headers` names, under those headings."""
    formats: list[Callable[[Any], str]] = [formatter(table[name], digits) for name in headers]
    rows = [
        [str(name), *(show(value) for show, value in zip(formats, values, strict=True))]
        for name, *values in table[list(headers)].itertuples()
    ]
    first = first if len(rows) > first + 5 else len(rows)
    return Grid(["", *headers.values()], rows[:first], rows[first:], caption)
