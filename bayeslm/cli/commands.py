"""The commands."""

import io
import shlex
import sys
import warnings
from pathlib import Path
from typing import Any

import click

import bayeslm as blm
from bayeslm.cli.effects import effects
from bayeslm.cli.options import (
    build_model,
    columns_from,
    format_option,
    model_options,
    read_data,
    reading_options,
)
from bayeslm.cli.output import emit, write
from bayeslm.errors import BayeslmError, BayeslmWarning


class _Mistake(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Shows a mistake as one message, and a warning as one line."""

    def invoke(self, context: click.Context) -> Any:
        # Results hold Greek letters and users' names, which a narrower default cannot write.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8")
        with warnings.catch_warnings():
            warnings.simplefilter("default", BayeslmWarning)
            warnings.showwarning = lambda message, *_: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(context)
            except BayeslmError as error:
                raise _Mistake(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(blm.__version__, prog_name="bayeslm")
def main() -> None:
    """Bayesian linear models: an exact MAP, a fast posterior and a report.

    DATA is a text file (CSV, TSV or separated by spaces, perhaps compressed), a workbook, a
    Parquet, Stata, SPSS, SAS or R file, a folder of Parquet files, or - for standard input.
    A FORMULA is such as "y ~ x + g" or "log(y) ~ . - id".
    """


main.add_command(effects)


@main.command()
@click.option("--out", default="bayeslm-demo", show_default=True, help="The folder to write to.")
def demo(out: str) -> None:
    """Run the whole job on the diabetes data, and write a report."""
    model = blm.Model("y ~ .", blm.datasets.load("diabetes"), prior=blm.Laplace())
    click.echo(f"{model}\n\n{model.check_map()}\n")
    result = model.sample(seed=1)
    _show("table", result)
    title = "Diabetes progression: a Bayesian lasso"
    _wrote(result.report(Path(out) / "diabetes.html", title=title, code="bayeslm demo"))


@main.command()
@model_options
@click.option("--seed", type=int, help="Makes the draws repeatable.")
@click.option("--draws", type=int, help="In each chain.  [default: until converged]")
@click.option(
    "--sampler",
    default="auto",
    metavar="NAME",
    show_default=True,
    help="auto, direct, gibbs, grouped, augmented, metropolis, hmc or nuts.",
)
@click.option("--report", metavar="FILE.html", help="Write the report here.")
@click.option("--save", metavar="FILE.nc", help="Save the fit here.")
@click.option("--without-data", is_flag=True, help="Leave the data out of the saved fit.")
@format_option
def fit(
    seed: int | None,
    draws: int | None,
    sampler: str,
    report: str | None,
    save: str | None,
    without_data: bool,
    style: str,
    **options: Any,
) -> None:
    """Sample the posterior of FORMULA on DATA, and print its summary."""
    _protect([options["data"]], [report, save])
    model = build_model(**options)
    result = model.sample(draws=draws, seed=seed, sampler=sampler)
    if save:
        _wrote(result.save(save, data=not without_data))
    if style == "table":
        click.echo(f"{model}\n")
    _show(style, result)
    if report:
        _wrote(result.report(report, code=_command_line(seed=result.sampler.seed)))


@main.command("map")
@model_options
@format_option
def map_(style: str, **options: Any) -> None:
    """Find the MAP, and check it against ridge or lasso and PyMC."""
    check = build_model(**options).check_map()
    mode = check.mode
    facts = {"sigma": mode.sigma, "penalty": mode.penalty, "equivalents": mode.equivalents}
    emit(style, check.table, "coef", [check.verdict], 7, ok=check.ok, **facts, notes=mode.notes)
    if not check.ok:
        raise click.exceptions.Exit(1)


@main.command()
@click.argument("saved", metavar="FIT.nc")
@click.argument("data", metavar="NEW_DATA")
@click.option("--prob", type=float, default=0.95, show_default=True, help="Of the intervals.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this column beside them.")
@click.option("--out", metavar="FILE.csv", help="Write CSV here, not to standard output.")
@reading_options
@format_option
def predict(
    saved: str,
    data: str,
    prob: float,
    keep: tuple[str, ...],
    out: str | None,
    style: str,
    **options: Any,
) -> None:
    """Predict each row of NEW_DATA, with intervals for its mean and for the row itself."""
    _protect([saved, data], [out])
    result, new = blm.load(saved), read_data(data, options)
    kept = columns_from(new, list(dict.fromkeys(keep)))
    table = result.predict(new, prob)
    for name in reversed(kept):
        table.insert(0, f"{name}_given" if name in (*table, "row") else name, kept[name].array)
    facts: dict[str, Any] = {"response": result.predictor.unit, "prob": prob}
    if out:
        _wrote(write(Path(out), style, table, "row", **facts))
    else:
        emit(style, table, "row", [], **facts)


@main.command()
@click.argument("saved", metavar="FIT.nc FIT.nc ...", nargs=-1, required=True)
@click.option("--folds", type=int, help="Compare by K-fold cross-validation with this many folds.")
@click.option(
    "--by",
    metavar="COLUMN",
    help="Hold out whole groups of this column: one at a time, or in --folds folds.",
)
@click.option("--refits", type=int, help="The most refits for each fit's unreliable rows.")
@format_option
def compare(
    saved: tuple[str, ...], folds: int | None, by: str | None, refits: int | None, style: str
) -> None:
    """Rank saved fits by cross-validation, which by default leaves out one row at a time."""
    if len(set(saved)) < 2:
        raise BayeslmError("Give two or more different saved fits to compare.")
    found = blm.compare(_load_all(saved), folds=folds, by=by, refits=refits)
    emit(style, found.table, "fit", [found.verdict], best=found.best, ties=found.ties)


@main.command()
@click.argument("saved", metavar="FIT.nc")
@click.argument("out", metavar="FILE.html")
@click.option("--compare", "others", metavar="FIT.nc", multiple=True, help="Compare with this fit.")
@click.option("--predict", "data", metavar="NEW_DATA", help="Add predictions for these rows.")
@click.option("--title")
@reading_options
def report(
    saved: str,
    out: str,
    others: tuple[str, ...],
    data: str | None,
    title: str | None,
    **options: Any,
) -> None:
    """Write the report of a saved fit."""
    _protect([saved, *others, *filter(None, [data])], [out])
    fits = _load_all((saved, *others))
    first, new = next(iter(fits.values())), read_data(data, options) if data else None
    _wrote(first.report(out, compare=fits if len(fits) > 1 else None, predict=new, title=title))


def _load_all(paths: tuple[str, ...]) -> dict[str, blm.Fit]:
    """Saved fits, named after their files."""
    paths = tuple(dict.fromkeys(paths))
    stems = [Path(path).stem for path in paths]
    names = stems if len(set(stems)) == len(stems) else paths
    return {name: blm.load(path) for name, path in zip(names, paths, strict=True)}


def _show(style: str, result: blm.Fit) -> None:
    from bayeslm.results.mode import NO_MODE

    diagnosis, sampler = result.diagnose(), result.sampler
    size = f"{sampler.chains} chains of {sampler.draws:,} draws"
    ran = f"Sampler: {sampler.name}, {size}, seed {sampler.seed}."
    gap = result.compare_map().verdict if result.model.has_mode else NO_MODE
    words = [gap, f"{ran}\n{diagnosis.verdict}"]
    emit(style, result.summary(), "parameter", words, ok=diagnosis.ok, sampler=vars(sampler))


def _wrote(path: Path) -> None:
    click.echo(f"Wrote {path}", err=True)


def _protect(inputs: list[str], outputs: list[str | None]) -> None:
    """Refuse to write over an input, or two results to one file."""
    taken = {Path(name).resolve() for name in inputs}
    for name in filter(None, outputs):
        if Path(name).resolve() in taken:
            raise BayeslmError(f"'{name}' is already used in this command: choose another file.")
        taken.add(Path(name).resolve())


def _command_line(**overrides: Any) -> str:
    """This command as it could be typed again. Paths lose their folders, which may be private."""
    context = click.get_current_context()
    words = ["bayeslm", context.info_name or ""]
    for parameter in context.command.params:
        name = parameter.name or ""
        value = overrides.get(name, context.params[name])
        if (
            value is None
            or value == parameter.default
            or (value is False and not parameter.secondary_opts)
        ):
            continue
        if isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
            continue
        text = Path(value).name if name in ("data", "report", "save") else str(value)
        words += [text] if isinstance(parameter, click.Argument) else [parameter.opts[0], text]
    return shlex.join(words)
