"""A table of the posterior for a paper, in LaTeX, Markdown or HTML."""

import html
import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from bayeslm.results.display import number

type Cells = Sequence[Sequence[str]]

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "×": r"$\times$",
}


def paper_table(
    summary: pd.DataFrame, headings: Mapping[str, str], prob: float, digits: int, style: str
) -> str:
    """Write the columns that `headings` names, and the interval, for each row of `summary`."""
    rows = [["Parameter", *headings.values(), f"{100 * prob:g}% interval"]]
    for name, row in summary.iterrows():
        shown = digits_to_resolve(row["lower"], row["upper"], digits)
        values = [number(row[key], digits if key == "sd" else shown) for key in headings]
        interval = f"[{number(row['lower'], shown)}, {number(row['upper'], shown)}]"
        rows.append([" ".join(str(name).split()), *values, interval])
    return STYLES[style](rows)


def digits_to_resolve(low: float, high: float, least: int = 3) -> int:
    """Return `least` significant digits, or more if the interval's ends need them to differ."""
    if not (np.isfinite(high - low) and high > low):
        return least
    return int(np.clip(np.log10(max(abs(low), abs(high)) / (high - low)) + 2, least, 12))


def _latex(rows: Cells) -> str:
    def line(cells: Sequence[str]) -> str:
        name, *values = (cell.translate(str.maketrans(_LATEX)) for cell in cells)
        # After a line break or a rule, LaTeX would take a leading [ or * for an option.
        name = f"{{}}{name}" if name.startswith(("[", "*")) else name
        return " & ".join([name, *(value.replace("-", "$-$") for value in values)]) + r" \\"

    columns = "l" + "r" * (len(rows[0]) - 1)
    head = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(rows[0]), r"\midrule"]
    return "\n".join([*head, *map(line, rows[1:]), r"\bottomrule", r"\end{tabular}"]) + "\n"


def _markdown(rows: Cells) -> str:
    def line(cells: Sequence[str]) -> str:
        name = html.escape(re.sub(r"([\\`*_\[\]|$~{}])", r"\\\1", cells[0]), quote=False)
        return "| " + " | ".join([name, *cells[1:]]) + " |"

    rule = "|:---|" + "---:|" * (len(rows[0]) - 1)
    return "\n".join([line(rows[0]), rule, *map(line, rows[1:])]) + "\n"


def _html(rows: Cells) -> str:
    header, *body = ([html.escape(cell) for cell in cells] for cells in rows)
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    lines = ["<table>", f"<thead><tr>{head}</tr></thead>", "<tbody>"]
    for name, *values in body:
        cells = "".join(f"<td>{value}</td>" for value in values)
        lines.append(f'<tr><th scope="row">{name}</th>{cells}</tr>')
    return "\n".join([*lines, "</tbody>", "</table>"]) + "\n"


STYLES: dict[str, Callable[[Cells], str]] = {"latex": _latex, "markdown": _markdown, "html": _html}
