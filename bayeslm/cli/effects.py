"""The command that prints means, contrasts and slopes."""

from collections.abc import Mapping
from typing import Any

import click

import bayeslm as blm
from bayeslm.cli.options import format_option, read_data, reading_options
from bayeslm.cli.output import emit
from bayeslm.errors import BayeslmError


@click.command()
@click.argument("saved", metavar="FIT.nc")
@click.argument("predictor", required=False)
@click.option(
    "--kind",
    type=click.Choice(["means", "contrasts", "slopes"]),
    help="[default: contrasts of levels or of --at values, a number's slope, or else means]",
)
@click.option(
    "--at",
    metavar="[COLUMN=]A,B,...",
    multiple=True,
    help="The values to give PREDICTOR, or another predictor.",
)
@click.option("--by", metavar="COLUMN", multiple=True, help="Average within each subgroup.")
@click.option("--pairs", metavar="reference|adjacent|all", help="[default: reference]")
@click.option("--scale", metavar="difference|ratio|odds_ratio|link", help="[default: difference]")
@click.option("--rope", type=float, nargs=2, metavar="LOW HIGH", help="Practical equivalence.")
@click.option("--data", metavar="DATA", help="Average over these rows, not the model's own.")
@click.option("--weights", metavar="COLUMN", help="How much each row counts.")
@click.option("--balanced", is_flag=True, help="Weight every combination of levels equally.")
@click.option("--groups", default="fitted", metavar="fitted|typical|new", show_default=True)
@click.option("--prob", type=float, default=0.95, show_default=True, help="Of the intervals.")
@reading_options
@format_option
def effects(
    saved: str,
    predictor: str | None,
    kind: str | None,
    at: tuple[str, ...],
    data: str | None,
    style: str,
    **options: Any,
) -> None:
    """Estimate what PREDICTOR does to the response, in the response's own units."""
    from bayeslm.effects.curves import response_words
    from bayeslm.effects.population import predictors_of

    fit, rows = blm.load(saved), read_data(data or "", options)
    encoder = fit.outline.encoder
    settings = _settings(predictor, at, predictors_of(encoder), encoder.levels)
    keywords = {name: value for name, value in options.items() if value is not None}
    keywords |= {"at": settings, "data": rows if data else None}
    kind = kind or _usual_kind(fit, predictor, keywords)
    if predictor is None and kind != "means":
        raise BayeslmError(f"Name the predictor whose {kind} you want.")
    if "pairs" in keywords and kind != "contrasts":
        raise BayeslmError(f"--pairs is for contrasts, not for {kind}.")
    table = getattr(fit, kind)(predictor, **keywords)
    response = response_words(fit.predictor)
    scale = keywords.get("scale", "difference" if kind == "contrasts" else "response")
    subject = "the linear predictor" if scale == "link" else f"the {response}"
    if scale != "link" and not fit.outline.family.binary:
        subject = f"the expected {response}"
    caption = f"{kind.capitalize()} of {subject}, with {100 * options['prob']:g}% intervals."
    labels = [name or "quantity" for name in table.index.names]
    facts = {"kind": kind, "scale": scale, "response": response, "prob": options["prob"]}
    emit(style, table, labels, [caption], **facts)


def _usual_kind(fit: blm.Fit, predictor: str | None, keywords: Mapping[str, Any]) -> str:
    """Choose contrasts for whatever has values to compare, and slopes for a measurement."""
    if predictor is None:
        return "means"
    encoder = fit.outline.encoder
    if predictor in encoder.parsed.grouping_columns and predictor not in encoder.levels:
        return "means"
    compares = "pairs" in keywords or keywords.get("scale") in ("difference", "ratio", "odds_ratio")
    if compares or predictor in (*encoder.levels, *keywords["at"]):
        return "contrasts"
    frame = fit.model.declaration.design.frame if fit.has_data else {}
    return "contrasts" if predictor in frame and frame[predictor].nunique() == 2 else "slopes"


def _settings(
    predictor: str | None,
    texts: tuple[str, ...],
    known: tuple[str, ...],
    levels: Mapping[str, tuple],
) -> dict[str, list[str]]:
    """Read each --at. A level that itself has a comma or an equals sign is given on its own."""
    settings: dict[str, list[str]] = {}
    for text in texts:
        name, sign, values = text.partition("=")
        if not sign or (name not in known and text in levels.get(predictor or "", ())):
            if predictor is None:
                raise BayeslmError(f"Say whose values these are, as in --at age={text}.")
            name, values = predictor, text
        parts = [values] if values in levels.get(name, ()) else values.split(",")
        settings.setdefault(name, []).extend(part.strip() for part in parts)
    return settings
