"""Options that several commands share, and the objects that they describe."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import click

import bayeslm as blm
from bayeslm.errors import BayeslmError, unknown

PRIORS = {"normal": "Normal", "laplace": "Laplace", "horseshoe": "Horseshoe", "flat": "Flat"}
READING = ("sep", "decimal", "encoding", "sheet", "header", "missing")


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _penalty(text: str) -> float | str:
    return text if text in ("cv", "loo", "marginal") else float(text)


def _together(*decorators: Callable) -> Callable:
    def apply(command: Callable) -> Callable:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


reading_options = _together(
    click.option("--sep", help="The field separator: a character, tab or space."),
    click.option("--decimal", help="The decimal mark: '.' or ','."),
    click.option("--encoding", help="The text encoding, such as cp1252 or gb18030."),
    click.option("--sheet", help="The sheet of a workbook, or the data frame in an .rda file."),
    click.option("--header", type=int, help="The line that holds the column names."),
    click.option(
        "--missing",
        metavar="NA,-99,...",
        help="What counts as missing besides an empty cell.  [default: NA, N/A, NULL and the like]",
    ),
)
model_options = _together(
    click.argument("data"),
    click.argument("formula"),
    click.option("--family", default="gaussian", show_default=True),
    click.option("--link", help="[default: the family's usual one]"),
    click.option("--prior", metavar="|".join(PRIORS), help="The slopes' prior.  [default: weak]"),
    click.option("--scale", type=float, help="The prior's scale.  [default: learned]"),
    click.option(
        "--penalty",
        type=_penalty,
        metavar="L|cv|loo|marginal",
        help="The λ of RSS + λ·pen(β), or how to choose it.",
    ),
    click.option("--sigma", type=_number_or_name, metavar="S|COLUMN", help="The noise's known sd."),
    click.option(
        "--standardize/--no-standardize",
        default=None,
        help="Whether the prior applies to standardised columns.  [default: if learned]",
    ),
    click.option("--weights", metavar="COLUMN", help="Frequency weights."),
    click.option("--offset", metavar="COLUMN", help="Added to the linear predictor."),
    click.option("--trials", metavar="COLUMN", help="The binomial family's number of trials."),
    click.option("--event", help="The class of a two-class response to model."),
    click.option("--df", type=float, help="Fix the student_t family's degrees of freedom."),
    reading_options,
)
format_option = click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table"
)


def read_data(path: str, options: dict[str, Any]) -> os.PathLike[str]:
    """Return a file that is yet to be read. The reading options are taken out of `options`."""
    from bayeslm.tables.content import Options
    from bayeslm.tables.files import File

    reading = {name: options.pop(name) for name in READING}
    if reading["missing"] is not None:
        reading["missing"] = tuple(word.strip() for word in reading["missing"].split(","))
    return File(path, Options(**reading))


def columns_from(data: os.PathLike[str], names: list[str]) -> dict[str, Any]:
    """Return some columns of what `read_data` gave, as they are written."""
    from bayeslm.tables.columns import require_columns
    from bayeslm.tables.frames import as_frame, source_of
    from bayeslm.tables.labels import numbers_if_unchanged

    if not names:
        return {}
    # Whatever reading the file warns of is said when the file is read for the model.
    with warnings.catch_warnings(action="ignore"):
        if source := source_of(data):
            require_columns(names, source.header)
        frame = source.collect(names) if source else as_frame(data, lambda header: names)
    require_columns(names, frame.columns)
    return {name: numbers_if_unchanged(frame[name]) for name in names}


def build_model(data: str, formula: str, **options: Any) -> blm.Model:
    """The model that `model_options` describe."""
    penalty = options.pop("penalty")
    prior = _prior(options.pop("prior"), options.pop("scale"), penalty)
    model = blm.Model(formula, read_data(data, options), prior=prior, **options)
    if isinstance(penalty, str):
        choice = model.choose_penalty(penalty)
        click.echo(f"{choice}\n", err=True)
        return choice.model
    return model


def _prior(name: str | None, scale: float | None, penalty: float | str | None) -> Any:
    given = {key: v for key, v in (("scale", scale), ("penalty", penalty)) if v is not None}
    if len(given) == 2:
        raise BayeslmError("Give --scale or --penalty, not both.")
    if given and name in (None, "flat"):
        raise BayeslmError(f"--{next(iter(given))} needs --prior normal or --prior laplace.")
    if name is None:
        return None
    if name not in PRIORS:
        raise unknown("prior", name, PRIORS)
    if name == "horseshoe" and penalty is not None:
        raise BayeslmError("The horseshoe has no mode, and so no penalty.")
    return getattr(blm, PRIORS[name])(**({} if isinstance(penalty, str) else given))
