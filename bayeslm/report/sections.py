"""The report's sections on the data, the MAP and the model."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bayeslm.declaration.code import reproducing_code
from bayeslm.declaration.describe import equations, shortened
from bayeslm.formula.factors import as_level
from bayeslm.report.blocks import Block, Bullets, Code, Equations, Section, Text, grid, picture
from bayeslm.report.effect_sections import in_order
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
    references = design.encoder.references.items()
    levels += [
        f"The other levels of {name} are compared with {level}." for name, level in references
    ]
    return Section("data", "The data used", [*blocks, Bullets(levels)])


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
    call = keywords | {"sampler": sampler.name}
    blocks: list[Block] = [
        Text(f"Seed {sampler.seed}. Python {platform.python_version()}, {versions}."),
        Code(code or reproducing_code(fit.model.declaration, call)),
    ]
    return Section("reproduce", "Reproducing this report", blocks)
