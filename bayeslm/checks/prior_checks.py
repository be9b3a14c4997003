"""What the prior says before the data, and how much the results owe to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslm.checks import criticism
from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import listing
from bayeslm.priors.base import Prior
from bayeslm.results.display import Checked, Table, Verdict, number
from bayeslm.results.posterior import Outline, shape_name
from bayeslm.results.predictive import Predictive
from bayeslm.spec.draws import Draws
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem
from bayeslm.spec.simulate import draw_prior

SENSITIVE = 0.05
"""The threshold of Kallioinen et al. (2024)."""


@dataclass(frozen=True, repr=False, eq=False)
class PriorCheck(Checked):
    """The response's mean and sd beside those of data simulated from the prior alone."""

    y: np.ndarray
    simulated: np.ndarray
    """Rows × simulations."""


def check_prior(declaration: Declaration, seed: int) -> PriorCheck:
    """The prior predictive check."""
    problem, rows, rng = declaration.problem, declaration.design.rows, np.random.default_rng(seed)
    predictive = Predictive.of(
        problem.family, declaration.design.encoder, draw_prior(problem, criticism.DRAWS, rng)
    )
    assert rows.y is not None
    part = criticism.representative(rows, rng)
    y, simulated = rows.y[part], problem.family.simulate(rng, predictive.at(rows, part))
    features: dict[str, Any] = {"mean": np.mean, "standard deviation": np.std}
    table, flagged = criticism.feature_table(
        {name: (f(y), f(simulated, axis=0)) for name, f in features.items()}
    )
    feature = "mean" if problem.yes_or_no else "standard deviation"
    observed, low, high, _ = table.loc[feature]
    near_the_edge = feature not in flagged and not low <= observed <= high
    details = [
        f"In 95% of simulations from the prior, the response has a {feature} between "
        f"{number(low, 3)} and {number(high, 3)}. In the data it is {number(observed, 3)}"
        + (", which is outside that range but not extreme." if near_the_edge else ".")
    ]
    held = [declaration.names[j] for j in sorted(problem.flat_columns)]
    held += ["sigma"] * (isinstance(problem.noise, Positive) and not problem.noise.prior.proper)
    if held:
        details.append(
            f"An improper prior cannot be simulated, so these were held at the fit with no slopes: "
            f"{listing(held)}."
        )
    if _conflicts(problem, table, flagged):
        headline = "Data like these are very unlikely under the prior. Check its scale and units."
        details.append("Widen or move the prior with prior=, intercept= or sigma=.")
        verdict = Verdict("caution", headline, tuple(details))
    elif flagged:
        headline = "The prior is weak, so few of its simulations resemble the data."
        verdict = Verdict("note", headline, tuple(details))
    else:
        verdict = Verdict("pass", "Data like these are plausible under the prior.", tuple(details))
    return PriorCheck(table, verdict, y, simulated)


def _conflicts(problem: Problem, table: Table, flagged: list[str]) -> bool:
    """Whether the prior rules the data out, and is not merely wide or held for being flat."""
    free_mean = problem.has_intercept and 0 in problem.flat_columns
    free_spread = len(problem.flat_columns) > free_mean
    too_high = table["p"] < criticism.EXTREME
    if problem.yes_or_no:  # Its sd follows from its mean.
        return "mean" in flagged and not (free_mean or free_spread)
    if too_high["standard deviation"] and not free_spread:
        return True
    # Under a log link a wide prior raises both the mean and the sd, which is no conflict.
    return not free_mean and bool(too_high["mean"] or flagged == ["mean"])


def sensitivity(
    declaration: Declaration, draws: Draws, predictive: Predictive, names: list[str]
) -> Checked:
    """How far each posterior moves when the prior or the likelihood is raised to a power near 1."""
    problem, rows = declaration.problem, declaration.design.rows
    if problem.family.least_squares and not problem.groups:
        theta = problem.parameters(predictive.beta)
        likelihood = problem.log_likelihood(theta, predictive.noise, 1.0)
    else:
        family, y = problem.family, problem.y[:, None]
        likelihood = predictive.total(rows, lambda at, given: family.log_likelihood(y[at], given))
    parameters = draws.parameters()
    prior = np.sum(list(log_priors(declaration, draws, predictive).values()), axis=0)
    columns = {
        "prior": _power_scale(parameters, prior),
        "likelihood": _power_scale(parameters, likelihood),
    }
    table = Table(columns, index=names)
    moved = table["prior"].iloc[: len(names) - len(problem.learned)].loc[lambda s: s >= SENSITIVE]
    moved = moved.sort_values(ascending=False).index
    # A prior that swamps strong data leaves the posterior insensitive to them, like no data.
    overruled = table.index[_overruled(problem, predictive)]
    conflict = moved[(table.loc[moved, "likelihood"] >= SENSITIVE) | moved.isin(overruled)]
    details = []
    if len(conflict):
        details.append(
            f"The prior and the data pull in different directions on {listing(conflict)}."
        )
    if len(weak := moved.difference(conflict, sort=False)):
        details.append(f"The data say little about {listing(weak)}, so the prior decides.")
    if len(moved) and not moved.isin(declaration.names).any() and _default_spreads(declaration):
        # Data seldom pin down a shape or a group sd, and that is no doubt about the effects.
        headline = f"The default prior has a say in {listing(moved, 4)}, but in no coefficient."
        advice = "If you report those values, try another prior for them."
        return Checked(table, Verdict("note", headline, (advice,)))
    if details:
        headline = f"The results for {listing(moved, 4)} depend on the prior."
        details.append(
            "If the prior does not say what you believe, widen or move it with prior=, "
            "term_priors=, sigma=, df=, alpha= or group_sd=. If it does, "
            "report it with the results."
        )
        return Checked(table, Verdict("caution", headline, tuple(details)))
    headline = "A somewhat stronger or weaker prior would not change the results."
    return Checked(table, Verdict("pass", headline))


def _default_spreads(declaration: Declaration) -> bool:
    """Whether the user left the priors of σ, the shape and the group sds to the defaults."""
    priors = declaration.priors
    given = [priors.sigma, priors.sigma2, priors.df, priors.alpha, priors.group_sd]
    given += [prior for term, prior in (priors.term_priors or {}).items() if "|" in term]
    return not any(isinstance(prior, Prior) for prior in given)


def _overruled(problem: Problem, predictive: Predictive) -> np.ndarray:
    """The coefficients that are over three standard errors from where the data alone put them."""
    if problem.factor.unexplained is None or problem.groups:
        return np.zeros(0, int)
    theta, sigma = problem.parameters(predictive.beta.mean(axis=0)), np.median(predictive.noise)
    local = problem.linearised(theta, float(sigma), float(np.median(predictive.shape)))
    inverse = np.linalg.pinv(local.R / local.lengths)
    inverse = problem.coefficients((inverse / local.lengths[:, None]).T)
    pull = (local.z - local.R @ theta) @ inverse
    return np.flatnonzero(np.abs(pull) > 3 * sigma * np.linalg.norm(inverse, axis=0))


def log_priors(
    declaration: Declaration, draws: Draws, predictive: Predictive
) -> dict[str, np.ndarray]:
    """Return each draw's log prior, up to constants, under the posterior's variable names.

    These are the priors that were chosen. Where a scale is learned, that is the scale's own prior.
    """
    problem, zero = declaration.problem, np.zeros(len(predictive.beta))
    fixed = [block for block in problem.penalised if not isinstance(block.scale, Positive)]
    theta = problem.parameters(predictive.beta)
    parts = {"beta": zero + problem.log_prior(theta, predictive.noise, blocks=fixed)}
    terms = Outline.of(declaration).learned_terms
    names = ["sigma", shape_name(problem.family)]
    names += ["scale" if term is None else "term_scale" for term in terms]
    unknowns = [*problem.nuisance, *(block.scale for block in problem.learned)]
    drawn = [predictive.noise, predictive.shape, *draws.pooled_scales.T]
    for name, unknown, values in zip(names, unknowns, drawn, strict=True):
        if isinstance(unknown, Positive):
            parts[name] = parts.get(name, zero) + unknown.log_density(values)
    for group, effects in zip(problem.groups, predictive.groups, strict=True):
        for prior, sd in zip(group.sds, np.linalg.norm(effects.roots, axis=1), strict=True):
            parts["group_parameter"] = parts.get("group_parameter", zero) + prior.log_density(sd)
    return parts


def _power_scale(parameters: np.ndarray, log_density: np.ndarray) -> np.ndarray:
    from arviz_stats.base import array_stats

    from bayeslm.results.psis import smoothed_weights

    if np.ptp(log_density) < 1e-9:
        return np.zeros(len(parameters))
    with np.errstate(all="ignore"):
        # Weights of density^(α − 1) are the inverse of a likelihood of density^(1 − α).
        weights = (smoothed_weights((1 - alpha) * log_density, 1.0)[0] for alpha in (0.99, 1.01))
        lower, upper = (
            np.broadcast_to(np.exp(w).reshape(parameters.shape[1:]), parameters.shape)
            for w in weights
        )
        return array_stats.power_scale_sense(parameters, lower, upper, 0.99, 1.01)
