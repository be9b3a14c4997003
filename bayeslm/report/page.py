"""The report: one HTML file that needs no network."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from matplotlib import pyplot

from bayeslm.errors import listing
from bayeslm.report import check_sections, prediction_sections, sections, structure_sections
from bayeslm.report.blocks import Block, Bullets, Section, Text
from bayeslm.report.findings import findings, opening
from bayeslm.results.atomic import replacing
from bayeslm.results.comparison import Comparison
from bayeslm.results.display import Verdict
from bayeslm.results.mode import separated_columns

if TYPE_CHECKING:
    from bayeslm.fit import Fit

BADGES = {"pass": "Passed", "note": "Note", "caution": "Caution", "fail": "Failed"}


def write_report(
    fit: Fit,
    path: Path,
    title: str | None,
    code: str | None,
    comparison: Comparison | None,
    new: Any,
    select: bool | None,
) -> Path:
    """Render the report and write it in one step."""
    with replacing(path, ".html", ".htm") as temporary, pyplot.ioff():
        problem, rows = fit.model.declaration.problem, len(fit.model.declaration.problem.y)
        if select is None:
            select = (
                not problem.has_mode
                and problem.family.least_squares
                and not problem.groups
                and rows >= 20
                and not fit.model.declaration.design.whole
            )
        mode = (
            [sections.map_against_posterior, sections.map_check]
            if problem.has_mode
            else [sections.no_mode]
        )
        body = [
            sections.data_used(fit),
            sections.effects(fit),
            *([structure_sections.groups(fit)] if problem.groups else []),
            *([structure_sections.selection(fit)] if select else []),
            *([] if new is None else [prediction_sections.predictions(fit, new)]),
            *([] if comparison is None else [prediction_sections.comparison(comparison)]),
            *(section(fit) for section in mode),
            check_sections.model_checks(fit),
            *(
                [prediction_sections.cross_validation(fit), check_sections.prior_checks(fit)]
                if len(fit.predictive.beta) >= 100
                else []
            ),
            check_sections.sampling_diagnostics(fit),
            sections.model_equations(fit),
            sections.reproduction(fit, code),
        ]
        response = fit.model.declaration.design.encoder.response.name
        title = title or f"A Bayesian regression of {response}"
        temporary.write_text(
            render(title, [_findings(fit, body, comparison), *body]), encoding="utf-8"
        )
    return path


def render(title: str, parts: list[Section]) -> str:
    """A page of sections."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayeslm.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("report.html").render(
        title=title, sections=parts, badges=BADGES
    )


def _findings(fit: Fit, body: list[Section], comparison: Comparison | None) -> Section:
    """The findings, under any verdict from further down that undermines them."""
    doubts = [
        Verdict(block.status, f"{block.headline} See “{section.title}”.")
        for status in ("fail", "caution")
        for section in body
        for block in section.blocks
        if isinstance(block, Verdict) and block.status == status
    ]
    if separated := separated_columns(fit.model.declaration):
        headline = f"The data cannot bound the size of {listing(separated)}: only the prior does."
        doubts.append(Verdict("caution", headline))
    declaration = fit.model.declaration
    if any(role.default and role.scaling != "unexplained" for role in declaration.roles):
        headline = (
            "The data alone cannot determine these coefficients, so the default prior shrinks them "
            "all alike. If only a few predictors matter, compare with prior=Laplace()."
        )
        doubts.append(Verdict("caution", headline))
    clean = Verdict("pass", "No check of the model or of the computation raised a doubt.")
    notes = fit.model.declaration.design.notes
    left_out = [Verdict("note", "The data were not used quite as given.", notes)] if notes else []
    sentences = findings(fit) + ([] if comparison is None else [comparison.verdict.headline])
    leads = (section.blocks[0] for section in body if section.anchor == "selection")
    sentences += [lead.headline for lead in leads if isinstance(lead, Verdict)]
    blocks: list[Block] = [*(doubts or [clean]), *left_out, Text(opening(fit)), Bullets(sentences)]
    return Section("findings", "Findings", blocks)
