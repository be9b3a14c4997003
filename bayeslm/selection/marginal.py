"""The marginal likelihood: of a model, between two models, and along a prior's scale."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing, warn
from bayeslm.mcmc.choice import brief_run
from bayeslm.results.display import Shown, Table, Verdict, number
from bayeslm.results.outcomes import require_same_outcomes, total_log_jacobian
from bayeslm.selection import evidence
from bayeslm.selection.penalised import shared_prior, with_prior
from bayeslm.spec.parameters import Positive

if TYPE_CHECKING:
    from bayeslm.model import Model

_POINTS = 13
_STRENGTHS = (
    (3, "hardly worth a mention"),
    (20, "positive"),
    (150, "strong"),
    (np.inf, "very strong"),
)
"""The scale of Kass and Raftery (1995)."""


def _improper(declaration: Declaration) -> dict[str, Any]:
    """The parameters that have improper priors."""
    problem = declaration.problem
    found: dict[str, Any] = {declaration.names[j]: None for j in sorted(problem.flat_columns)}
    if isinstance(problem.noise, Positive) and not problem.noise.prior.proper:
        found["σ"] = problem.noise
    return found


def _log_evidence(declaration: Declaration) -> float:
    """Of the response in its own units."""
    problem, response = declaration.problem, declaration.design.encoder.response
    if not evidence.is_exact(problem):
        raise BayeslmError(
            "The marginal likelihood is exact only for a Gaussian model with Normal priors and at "
            "most two unknown scales, σ included, and no groups. Use bayeslm.compare on the fits."
        )
    if any(role.scaling == "unexplained" for role in declaration.roles):
        warn(
            "The marginal likelihood falls as a prior widens, and the default prior is wide on "
            "purpose. Give a prior that you believe."
        )
    jacobian, whole = 0.0, declaration.design.whole
    if response.invertible:
        jacobian = total_log_jacobian(declaration.design)
    if whole and problem.known_sd is not None:
        # The condensed rows have the likelihood of all the rows, but not its constant.
        jacobian += problem.row_weights @ np.log(problem.known_sd) - whole.log_sds
    return evidence.log_evidence(problem) + float(jacobian)


def log_marginal_likelihood(declaration: Declaration) -> float:
    """See `Model.marginal_likelihood`."""
    if improper := _improper(declaration):
        raise BayeslmError(
            f"An improper prior has no normaliser, so with one on {listing(improper)} the "
            "marginal likelihood is meaningless. Give each a proper prior; or use "
            "bayeslm.bayes_factor, in which a shared flat intercept cancels."
        )
    return _log_evidence(declaration)


@dataclass(frozen=True, repr=False)
class BayesFactor(Shown):
    """p(y | first model) / p(y | second model), as `value` and as its natural `log`."""

    log: float

    @property
    def value(self) -> float:
        return float(np.exp(min(self.log, 709.0))) if self.log < 709 else np.inf

    def __float__(self) -> float:
        return self.value

    def _shown(self) -> tuple[None, Verdict]:
        size = abs(self.log)
        strength = next(word for limit, word in _STRENGTHS if size < np.log(limit))
        ratio = number(np.exp(size), 3) if size < 700 else f"e^{size:.0f}"
        side = "first" if self.log > 0 else "second"
        return None, Verdict(
            "note", f"The data favour the {side} model by {ratio} to 1: {strength} evidence."
        )


def bayes_factor(first: Model, second: Model) -> BayesFactor:
    """Compute the exact Bayes factor of two Gaussian models with Normal priors.

    A flat intercept, or an improper prior on σ, is allowed where both models have it, because it
    cancels.

    Parameters
    ----------
    first, second : Model
        Two models of the same rows.

    Returns
    -------
    BayesFactor
        Its `log` is above zero where the data favour `first`.

    Examples
    --------
    >>> import bayeslm as blm
    >>> data, prior = blm.datasets.load("diabetes"), blm.Normal(scale=10)
    >>> first, second = (blm.Model(f, data, prior=prior) for f in ("y ~ bmi", "y ~ age"))
    >>> blm.bayes_factor(first, second).log > 50
    True
    """
    try:
        a, b = (getattr(model, "model", model).declaration for model in (first, second))
    except AttributeError:
        raise BayeslmError("bayes_factor takes two models.") from None
    require_same_outcomes("first", a, "second", b)
    improper = [_improper(a), _improper(b)]
    slopes = [
        name
        for d, found in zip((a, b), improper, strict=True)
        for name in found
        if name in d.design.encoder.names
    ]
    same_units = a.design.encoder.response.name == b.design.encoder.response.name
    if slopes or improper[0] != improper[1] or (improper[0] and not same_units):
        raise BayeslmError(
            f"The improper priors on {listing(slopes or improper[0] | improper[1])} do not cancel "
            "between the models, so the Bayes factor is meaningless. Give them proper priors."
        )
    return BayesFactor(_log_evidence(a) - _log_evidence(b))


def marginal_curve(declaration: Declaration) -> tuple[Table, float, dict[str, Any]]:
    """log p(y) along the shared prior's scale or penalty, its peak, and the keywords there."""
    from scipy.interpolate import CubicSpline

    prior = shared_prior(declaration)
    name = "scale" if prior.penalty is None else "penalty"

    def form(log_value: float) -> dict[str, Any]:
        return {name: float(np.exp(log_value)), "relative": prior.relative}

    # The posterior of a learned scale shows where the peak is.
    standardize = with_prior(declaration, scale=1.0).priors.standardize or False
    fixed = with_prior(declaration, scale=1.0, relative=prior.relative)
    pilot = with_prior(
        replace(fixed, priors=replace(fixed.priors, standardize=standardize)),
        relative=prior.relative,
    )
    if len(pilot.problem.learned) > 1:
        raise BayeslmError(
            "The marginal likelihood chooses one scale, so term_priors must fix theirs."
        )
    draws = brief_run(pilot.problem)
    located: Any = draws.scales[..., 0]
    if name == "penalty":
        sigma = pilot.problem.noise if draws.sigma is None else draws.sigma
        located = replace(prior, penalty=None).implied_penalty(located, sigma)  # type: ignore[arg-type]
    low, high = np.log(np.quantile(located, [0.002, 0.998]))
    grid = np.linspace(low - (high - low) / 6, high + (high - low) / 6, _POINTS)

    b = declaration.shared
    assert b is not None
    exact = evidence.is_exact(fixed.problem)
    grid = np.linspace(grid[0], grid[-1], 4 * _POINTS) if exact else grid
    problems = [with_prior(declaration, **form(value)).problem for value in grid]
    if exact:
        spline = CubicSpline(grid, [evidence.log_evidence(problem) for problem in problems])
    else:
        per_step = 1.0 if name == "scale" else -1 / prior.exponent
        spline = CubicSpline(
            grid, [per_step * evidence.evidence_slope(p, b) for p in problems]
        ).antiderivative()
    candidates = np.r_[grid[[0, -1]], spline.derivative().roots(extrapolate=False)]
    peak = candidates[np.argmax(spline(candidates))]
    if peak in (grid[0], grid[-1]):
        warn(f"The marginal likelihood has no peak in a plausible range: the {name} is at its end.")
    fine = np.linspace(grid[0], grid[-1], 100)
    curve = Table({"log_marginal": spline(fine) - spline(peak)}, pd.Index(np.exp(fine), name=name))
    return curve, float(np.exp(peak)), form(peak)
