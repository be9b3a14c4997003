"""A model in words and equations."""

from dataclasses import dataclass

import numpy as np

from bayeslm.declaration.groups import group_terms
from bayeslm.declaration.keywords import Role
from bayeslm.declaration.resolve import Declaration
from bayeslm.spec.parameters import Block, Positive

_UNITS = {
    "raw": ("", "on the columns as they are"),
    "standardised": ("·sd(xⱼ)", "on standardised columns"),
}


@dataclass(frozen=True)
class Equation:
    """`left` `relation` `right`, such as σ ~ Flat, and a remark on it."""

    left: str
    relation: str
    right: str
    remark: str = ""


def equations(declaration: Declaration) -> list[Equation]:
    """The likelihood, the linear predictor and every prior."""
    problem, design = declaration.problem, declaration.design
    slopes = len(design.encoder.names)
    parts = ["α"] * problem.has_intercept + ["Σ xⱼ·βⱼ"] * bool(slopes)
    parts += [f"({term})" for term in group_terms(design)]
    parts += ["offset"] * (design.rows.offset is not None)
    family, response = problem.family, design.encoder.response
    remarks = ["each row counts as often as its weight"] * (design.rows.weights is not None)
    if family.binary:
        event = response.event or ("1" if problem.trials is None else "an event")
        remarks.insert(0, f"μ is the probability of {event}")
    mean = "μ" if family.has_link("identity") else f"{family.link.name}(μ)"
    lines = [
        Equation(response.name, "~", family.notation, "; ".join(remarks)),
        Equation(mean, "=", " + ".join(parts), f"{slopes:,} column{'s' * (slopes != 1)}"),
    ]
    for block, role in zip(problem.blocks, declaration.roles, strict=True):
        lines += _block(declaration, block, role)
    default = declaration.priors.sigma is None and declaration.priors.sigma2 is None
    sds = (sd for group in problem.groups for sd in group.sds)
    for term, sd in zip(group_terms(design), sds, strict=True):
        lines.append(
            Equation(f"({term})", "~", f"Normal(0, sd({term}))", "one effect for each group")
        )
        lines.append(_positive(f"sd({term})", sd, ""))
    if any(group.pairs for group in problem.groups):
        lines.append(Equation("cor", "~", "LKJ(1)", "effects in one bracket may be correlated"))
    if problem.known_sd is not None:
        lines.append(
            Equation(
                "σ", "=", str(design.encoder.sources["sigma"] or "given"), "known for each row"
            )
        )
    elif family.noise:
        lines.append(_positive("σ", problem.noise, f"{family.noise}{'; the default' * default}"))
    if family.shape:
        shape = family.shape
        lines.append(_positive(shape.symbol, problem.shape, shape.meaning, shape.least))
    return lines


def describe(declaration: Declaration) -> str:
    """What `print(model)` shows."""
    design, problem = declaration.design, declaration.problem
    lines = equations(declaration)
    width = max(len(line.left) for line in lines)
    formula = design.encoder.formula
    text = [f"{problem.family.name.replace('_', ' ').capitalize()} model: {shortened(formula)}", ""]
    for line in lines:
        remark = f"    [{line.remark}]" if line.remark else ""
        text.append(f"  {line.left:>{width}} {line.relation} {line.right}{remark}")
    rows = "Rows used: {:,} of {:,}".format(*design.counts)
    rows += f", of total weight {problem.n:,g}" * (design.rows.weights is not None)
    text += ["", rows + ", read in blocks" * bool(design.whole)]
    if references := design.encoder.references:
        levels = (f"{factor} = {level}" for factor, level in references.items())
        text.append(f"Reference levels: {', '.join(levels)}")
    return "\n".join([*text, *design.notes])


def shortened(text: str, most: int = 200) -> str:
    """`text`, cut with an ellipsis if it is long."""
    return text if len(text) <= most else text[: most - 1] + "…"


def _block(declaration: Declaration, block: Block, role: Role) -> list[Equation]:
    prior, symbol = block.prior, "τ" if role.term is None else f"τ[{role.term}]"
    scale = symbol if isinstance(block.scale, Positive) else f"{block.scale:.4g}"
    scale += ("", "·σ", "·σ²")[prior.sigma_power * bool(declaration.problem.family.noise)]
    right = prior.notation(f"{prior.standard[0]:.6g}", scale)
    if role.kind == "intercept":
        origin = declaration.problem.origin
        informative = prior.proper or np.isfinite(prior.limits).all()
        if informative and origin is not None and origin.any():
            return [Equation("α + Σ x̄ⱼ·βⱼ", "~", right, "the intercept at the column means")]
        where = " where every column is 0" * prior.proper
        return [Equation("α", "~", right, f"the intercept{where}")]

    remarks = [] if role.term is None else [f"term {role.term}"]
    if role.term is None and declaration.priors.term_priors:
        remarks.append("all other terms")
    if role.default:
        remarks.append(f"the default: {role.default}")
    elif prior.proper:
        remarks.append(repr(prior))
    if role.scaling == "unexplained":
        sds = block.spread(1.0)
        ends = " to ".join(dict.fromkeys(f"{sd:.3g}" for sd in (sds.min(), sds.max())))
        return [Equation("βⱼ", "~", "Normal(0, sⱼ)", "; ".join([f"sⱼ is {ends}", *remarks]))]
    unit, scaling = _UNITS[role.scaling]
    remarks += [scaling] * prior.proper
    lines = [Equation(f"βⱼ{unit}", "~", right, "; ".join(remarks))]
    if isinstance(block.scale, Positive):
        lines.append(_positive(symbol, block.scale, "the learned scale"))
    return lines


def _positive(symbol: str, value: float | Positive, remark: str, least: float = 0.0) -> Equation:
    if not isinstance(value, Positive):
        return Equation(symbol, "=", f"{value:.6g}", "fixed")
    loc, scale, _ = value.prior.standard
    right = value.prior.notation(f"{loc:.6g}", f"{scale:.4g}")
    cut = f", above {least:g}" if least or "intercept" in value.prior.roles else ""
    return Equation(symbol + "²" * (value.power == 2), "~", right + cut, remark)
