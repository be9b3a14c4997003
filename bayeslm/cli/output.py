"""Results on standard output, as a table, CSV or JSON."""

import json
import math
from pathlib import Path
from typing import Any

import click

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def _inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def _with_labels(table: Any, label: str | list[str]) -> Any:
    """Return `table` with its index as its first columns, named apart from the others."""
    labels = [label] if isinstance(label, str) else label
    return table.rename_axis([f"{n}_given" if n in table else n for n in labels]).reset_index()


def as_csv(table: Any, label: str | list[str]) -> str:
    """`table` with its index as the first column, at full precision."""
    table = _with_labels(table, label)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_inert)
    return table.rename(columns=_inert).to_csv(index=False, lineterminator="\n")


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(table: Any, label: str | list[str], facts: dict[str, Any]) -> str:
    rows = _with_labels(table, label).to_dict("records")
    return json.dumps(_finite({**facts, "table": rows}), indent=2, default=str) + "\n"


def write(path: Path, style: str, table: Any, label: str | list[str], **facts: Any) -> Path:
    """As JSON if the style or the file's name asks for it, and otherwise as CSV."""
    from bayeslm.results.atomic import replacing

    wants_json = style == "json" or (style == "table" and path.suffix == ".json")
    text = as_json(table, label, facts) if wants_json else as_csv(table, label)
    with replacing(path, ".json" if wants_json else ".csv") as temporary:
        temporary.write_text(text, encoding="utf-8")
    return path


def emit(
    style: str, table: Any, label: str | list[str], words: list[Any], digits: int = 4, **facts: Any
) -> None:
    """Print a table and what is said of it. JSON also carries `facts`; CSV is the table alone."""
    if style == "table":
        click.echo("\n\n".join([table.text(digits), *map(str, words)]))
        return
    click.echo(as_csv(table, label) if style == "csv" else as_json(table, label, facts), nl=False)
    for text in words:
        click.echo(str(text), err=True)
