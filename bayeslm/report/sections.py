"""The report's sections on the data, the estimates and the model."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslm.data.factors import as_level
from bayeslm.declaration.code import reproducing_code
from bayeslm.declaration.describe import equations, shortened
from bayeslm.report.blocks import Block, Bullets, Code, Equations, Section, Text, grid, picture
from bayeslm.report.figures import coefficients
from bayeslm.report.findings import ratio_name
from bayeslm.report.prediction_sections import leading_effects
from bayeslm.results.display import count
from bayeslm.results.mode import NO_MODE

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_LIBRARIES = (
    "bayeslm",
    "pymc",
    "arviz",
    "nutpie",
    "numpy",
    "scipy",
    "numba",
    "pandas",
    "formulaic",
)


def in_order(fit: Fit, table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """A long table with its largest effects first, and a sentence that says so."""
    if len(table) <= 30:
        return table, ""
    slopes = coefficients.standardised(fit, 0.95).index
    order = [*table.index.difference(slopes, sort=False), *slopes]
    return table.loc[order], " The largest effects come first."


def data_used(fit: Fit) -> Section:
    design = fit.model.declaration.design
    source = f" of {Path(design.source).name}" if design.source else ""
    given = count(design.counts[1], "row")
    used = f"The model uses {design.counts[0]:,} of the {given}{source}."
    weights = design.rows.weights
    if weights is not None:
        total = fit.model.declaration.problem.n
        used += f" Their weights, which count as repeats, add up to {total:,g}."
    if design.whole:
        used += (
            " They were read in blocks. The estimates use them all, while the rest of this "
            f"section, and the checks of single rows, use a random {len(design.frame):,}."
        )
    blocks: list[Block] = [Text(used), Bullets(design.notes)]
    factors = [
        name
        for name in design.frame
        if name in (*design.encoder.levels, *design.encoder.parsed.grouping_columns)
    ]
    numeric = design.frame.drop(columns=factors).select_dtypes(["number", "bool"]).astype(float)
    if numeric.shape[1]:
        table = pd.DataFrame(
            {how: getattr(numeric, how)() for how in ("mean", "std", "min", "max")}
        )
        headers = {"mean": "Mean", "std": "Sd", "min": "Least", "max": "Greatest"}
        caption = "The numeric columns" + (
            ", with each row counted once." if weights is not None else "."
        )
        blocks.append(grid(table, headers, caption, digits=4))
    levels = []
    for name in factors:
        counts = design.frame[name].value_counts().loc[lambda n: n > 0]
        shown = ", ".join(f"{as_level(level)} ({n:,})" for level, n in counts.iloc[:8].items())
        rest = f" and {len(counts) - 8:,} more" if len(counts) > 8 else ""
        levels.append(f"{name} has {count(len(counts), 'level')}, with these rows: {shown}{rest}.")
    levels += [
        f"{name} is compared with {level}." for name, level in design.encoder.references.items()
    ]
    return Section("data", "The data used", [*blocks, Bullets(levels)])


def effects(fit: Fit) -> Section:
    slopes = len(fit.model.declaration.design.encoder.names)
    which = (
        f"The {coefficients.MOST} largest of {slopes:,}" if slopes > coefficients.MOST else "The"
    )
    caption = (
        f"{which} effects, each for one standard deviation of its column so that they can be "
        "compared. A dot is the posterior mean and a line the 95% interval. Grey ones include zero."
    )
    table = fit.summary()
    positive = (fit.samples.beta > 0).mean(axis=(0, 1))
    table["p"] = np.r_[positive, [np.nan] * (len(table) - len(positive))]
    table, order = in_order(fit, table)
    family = fit.outline.family
    if fit.samples.sigma is not None:
        order += f" Sigma is {family.noise}."
    if family.shape and fit.samples.shape is not None:
        order += f" {family.shape.name.title()} is {family.shape.meaning}."
    if fit.samples.groups is not None:
        order += " An sd is that of the groups' effects about their average."
    if fit.samples.scales.size:
        order += " Scale is the typical size of an effect, which the prior learned from the data."
    headers = {"mean": "Mean", "sd": "Sd", "lower": "2.5%", "upper": "97.5%", "p": "P(> 0)"}
    digits = int(np.clip(np.log10((table["mean"].abs() / table["sd"]).max()) + 2, 3, 10))
    blocks: list[Block] = [picture(fit.plot_effects(), caption)] if slopes else []
    if slopes and (ratio := ratio_name(fit)):
        ratios = np.exp(
            table.loc[
                table.index.isin(fit.outline.encoder.names), ["median", "lower", "upper"]
            ].clip(upper=700)
        )
        headings = {"median": f"{ratio.capitalize()} ratio", "lower": "2.5%", "upper": "97.5%"}
        blocks.append(
            grid(ratios, headings, "For one unit of each column. A ratio of 1 is no effect.", 4)
        )
    scale = (
        "in the data's own units"
        if family.has_link("identity")
        else f"on the {family.link.name} scale"
    )
    blocks.append(grid(table, headers, f"The posterior, {scale}.{order}", digits))
    return Section("effects", "The effects", [*blocks, *leading_effects(fit)])


def map_against_posterior(fit: Fit) -> Section:
    gap = fit.compare_map()
    table, order = in_order(fit, gap.table)
    headers = {"map": "MAP", "mean": "Mean", "sd": "Sd", "gap": "Gap, in sds"}
    blocks: list[Block] = [
        Text(
            "The MAP is the single most probable set of values, which is what ridge and lasso "
            "return. The posterior weighs every set of values by its probability."
        ),
        gap.verdict,
        picture(fit.plot_map(), "The MAP beside the posterior mean and the 95% interval."),
        grid(table, headers, f"In the data's own units.{order}"),
    ]
    return Section("map", "MAP against posterior", blocks)


def no_mode(fit: Fit) -> Section:
    return Section("map", "MAP against posterior", [Text(NO_MODE)])


def map_check(fit: Fit) -> Section:
    check, linear = fit.model.check_map(), fit.outline.family.least_squares
    table, order = in_order(fit, check.table)
    headers = {
        "map": "MAP",
        "closed_form": "Closed form" if linear else "scikit-learn",
        "find_MAP": "find_MAP",
        "find_MAP_plain": "Plain find_MAP",
    }
    blocks: list[Block] = [
        Text(
            f"A prior acts on the MAP as a penalty: it minimises {'RSS' if linear else 'deviance'} "
            "+ λ·pen(β). To confirm the computation, it is repeated by independent routes."
        ),
        check.verdict,
        grid(table, headers, f"Independent computations of the MAP.{order}", digits=6),
    ]
    return Section("check", f"The {check.mode.estimator} check", blocks)


def model_equations(fit: Fit) -> Section:
    declaration = fit.model.declaration
    formula = Code(shortened(declaration.design.encoder.formula, 2000))
    return Section("model", "The model", [formula, Equations(equations(declaration))])


def reproduction(fit: Fit, code: str | None) -> Section:
    sampler = fit.sampler
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    keywords = {"draws": sampler.draws, "chains": sampler.chains, "seed": sampler.seed}
    call = keywords | ({"sampler": "nuts"} if sampler.name == "nuts" else {})
    blocks: list[Block] = [
        Text(f"Seed {sampler.seed}. Python {platform.python_version()}, {versions}."),
        Code(code or reproducing_code(fit.model.declaration, call)),
    ]
    return Section("reproduce", "Reproducing this report", blocks)
