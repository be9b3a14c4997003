"""The report: one HTML file that needs no network."""

import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from matplotlib import pyplot

from bayeslm.errors import listing, warn
from bayeslm.formula.encoder import Encoder
from bayeslm.formula.gaps import GAP_WARNING
from bayeslm.report import (
    check_sections,
    effect_sections,
    prediction_sections,
    sections,
    structure_sections,
)
from bayeslm.report.blocks import Block, Bullets, Doubt, Grid, Picture, Point, Section, Text
from bayeslm.report.findings import Reading, findings, opening
from bayeslm.results.atomic import replacing
from bayeslm.results.display import Verdict
from bayeslm.results.labels import reader_names, reworded
from bayeslm.results.mode import separated_columns
from bayeslm.validation.comparison import Comparison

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
        mode = [] if problem.has_mode else [sections.no_mode(fit)]
        if problem.has_mode and problem.size:
            mode = [sections.map_against_posterior(fit), sections.map_check(fit)]
        with warnings.catch_warnings(record=True, action="always") as caught:
            reading = Reading.of(fit)
            points = findings(fit, reading)
            effects = effect_sections.effects(fit, reading)
            # The report chose those rows itself, so their warnings are not the caller's concern.
            own = len(caught)
            predictions = [] if new is None else [prediction_sections.predictions(fit, new)]
        gaps = [found for found in caught if str(found.message) == GAP_WARNING]
        for found in caught[own:]:
            if found not in gaps:
                warn(str(found.message))
        answers = [
            sections.data_used(fit),
            *([effects] if effects.blocks else []),
            *([structure_sections.groups(fit)] if problem.groups else []),
            *([structure_sections.selection(fit)] if select else []),
            *predictions,
            *([] if comparison is None else [prediction_sections.comparison(comparison)]),
            effect_sections.coefficients(fit, reading),
        ]
        checks = [check_sections.model_checks(fit)]
        if len(fit.predictive.beta) >= 100:
            checks += [prediction_sections.cross_validation(fit), check_sections.prior_checks(fit)]
        checks.append(check_sections.sampling_diagnostics(fit))
        # The penalty that a prior implies is of interest to someone who chose the prior.
        roles = fit.model.declaration.roles
        chosen = any(role.kind != "intercept" and not role.default for role in roles)
        body = [*answers, *mode, *checks] if chosen else [*answers, *checks, *mode]
        body += [sections.model_equations(fit), sections.reproduction(fit, code)]
        lead = _findings(fit, body, comparison, opening(fit, reading), points, bool(gaps))
        parts = [_in_readers_words(part, fit.outline.encoder) for part in (lead, *body)]
        response = fit.model.declaration.design.encoder.response.name
        title = title or f"A Bayesian regression of {response}"
        temporary.write_text(render(title, parts), encoding="utf-8")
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


def _in_readers_words(section: Section, encoder: Encoder) -> Section:
    """Reword the coefficients' names in a section's prose. Tables and code keep them."""
    names = reader_names(encoder)
    # A bare name without brackets, such as a:b, may be part of a formula that a check suggests.
    words = {
        name: text
        for name, text in names.items()
        if "[" in name or name.startswith(("sd(", "cor("))
    }
    words |= {f"'{name}'": f"'{text}'" for name, text in names.items()}
    say = partial(reworded, names=words)

    def in_words(block: Block) -> Block:
        match block:
            case Verdict():
                details = tuple(map(say, block.details))
                return replace(block, headline=say(block.headline), details=details)
            case Doubt():
                return replace(block, headline=say(block.headline))
            case Text():
                return Text(say(block.text))
            case Bullets():
                return Bullets(
                    [say(item) if isinstance(item, str) else item for item in block.items]
                )
            case Picture() | Grid():
                return replace(block, caption=say(block.caption))
        return block

    return replace(section, blocks=[in_words(block) for block in section.blocks])


def _undetermined(fit: Fit, gaps: bool) -> list[str]:
    """Say what the data leave to the prior. `gaps` is whether a result rests on an empty cell."""
    declaration = fit.model.declaration
    defaults = [role for role in declaration.roles if role.default]
    # After its first sentence, the weak default's reason names aliased and separated columns.
    weak = [str(role.default) for role in defaults if role.scaling == "unexplained"]
    texts = [notes for reason in weak if (notes := reason.partition(". ")[2])]
    if not texts and (separated := separated_columns(declaration)):
        texts.append(
            f"The data cannot bound the size of {listing(separated)}: only the prior does."
        )
    if len(weak) < len(defaults):
        texts.append(
            "The data alone cannot determine these coefficients, so the default prior shrinks them "
            "all alike. If only a few predictors matter, compare with prior=Laplace()."
        )
    if gaps:
        texts.append(
            "Some results below involve a combination of predictors that the data do not have, "
            "such as an empty cell. Those come from the prior, so their intervals are very wide."
        )
    return texts


def _findings(
    fit: Fit,
    body: list[Section],
    comparison: Comparison | None,
    intro: str,
    points: list[Point],
    gaps: bool,
) -> Section:
    """The findings, under any verdict from further down that undermines them."""
    doubts: list[Block] = [
        Doubt(block.status, block.headline, section.anchor, section.title)
        for status in ("fail", "caution")
        for section in body
        for block in section.blocks
        if isinstance(block, Verdict) and block.status == status
    ]
    doubts += [Verdict("caution", text) for text in _undetermined(fit, gaps)]
    clean = Verdict("pass", "No check of the model or of the computation raised a doubt.")
    notes = fit.model.declaration.design.notes
    left_out = [Verdict("note", "The data were not used quite as given.", notes)] if notes else []
    sentences = [] if comparison is None else [comparison.verdict.headline]
    leads = (section.blocks[0] for section in body if section.anchor == "selection")
    sentences += [lead.headline for lead in leads if isinstance(lead, Verdict)]
    blocks: list[Block] = [
        *(doubts or [clean]),
        *left_out,
        Text(intro),
        Bullets([*points, *sentences]),
    ]
    return Section("findings", "Findings", blocks)
