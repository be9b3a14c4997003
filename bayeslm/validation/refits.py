"""Fitting a model again with rows left out."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from bayeslm.declaration.resolve import Declaration
from bayeslm.declaration.validity import require_identified
from bayeslm.errors import BayeslmError, listing
from bayeslm.families.base import Given
from bayeslm.mcmc.base import silent
from bayeslm.mcmc.sampling import sample
from bayeslm.results.posterior import Outline
from bayeslm.results.predictive import Predictive
from bayeslm.spec import subset

_LEAST_OVERLAP = 0.01
"""Two posteriors are bridged when about this share of their draws could belong to either."""


def refit(declaration: Declaration, weights: np.ndarray, seed: int) -> tuple[Predictive, bool]:
    """Return the posterior under other row weights, and whether its draws passed diagnostics.

    The columns and the priors stay as they were declared, so it is the same model.
    """
    problem, outline = declaration.problem, Outline.of(declaration)
    constant = subset.constant_columns(problem, weights) + problem.has_intercept
    if len(free := np.intersect1d(constant, problem.flat_columns)):
        raise BayeslmError(
            f"The other rows say nothing about {listing(declaration.names[j] for j in free)}, and "
            "the prior is flat. Use a proper prior."
        )
    weights = subset.keeping_every_column(problem, weights)
    fewer = subset.reweighted(problem, weights)
    response = declaration.design.encoder.response.name
    require_identified(fewer, declaration.names, response)
    run = sample(fewer, declaration.names, "auto", None, 4, seed, silent)
    draws = subset.with_every_group(problem, weights, run.draws, np.random.default_rng([seed, 1]))
    return Predictive.of(outline.family, outline.encoder, draws, outline.fixed), run.converged


@dataclass(frozen=True)
class RefittedRow:
    """One row's leave-one-out prediction, from refits."""

    elpd: float
    given: Given
    """The row's distribution under each draw of the fit without it."""
    reliable: bool
    refits: int


def refit_row(
    declaration: Declaration, full: Predictive, row: int, most: int, seed: int
) -> RefittedRow:
    """Estimate log p(yᵢ | y₋ᵢ) from at most `most` refits.

    It is the log ratio of the marginal likelihoods with and without the row. For a gross outlier,
    the draws without the row never reach the values that explain it, so their average density is
    far too low. The ratio is therefore found by bridge sampling, through fits in which the row has
    part of its weight wherever two posteriors overlap too little (Meng and Wong 1996).
    """
    problem, rows, part = declaration.problem, declaration.design.rows, np.array([row])
    share = min(problem.row_weights[row], 1.0)
    converged: list[bool] = []

    def given_at(power: float) -> Given:
        weights = problem.row_weights.copy()
        weights[row] -= share - power
        predictive, passed = refit(declaration, weights, seed + len(converged))
        converged.append(passed)
        return predictive.at(rows, part)

    def log_likelihood(given: Given) -> np.ndarray:
        return problem.family.log_likelihood(problem.y[row], given)[0]

    without = given_at(0.0)
    # The row's log likelihood under posteriors that hold it to each power.
    ladder = {0.0: log_likelihood(without), share: log_likelihood(full.at(rows, part))}
    while True:
        steps = list(pairwise(sorted(ladder)))
        ratios, overlaps = np.transpose(
            [_bridge((b - a) * ladder[a], (b - a) * ladder[b]) for a, b in steps]
        )
        if overlaps.min() >= _LEAST_OVERLAP or len(converged) >= most:
            break
        low, high = steps[overlaps.argmin()]
        power = low + (high - low) / (8 if low == 0 else 3)  # The first weight moves it the most.
        ladder[power] = log_likelihood(given_at(power))
    elpd = ratios.sum()
    if share < 1:  # A part of an observation was left out, and a whole one is predicted.
        elpd += np.logaddexp.reduce((1 - share) * ladder[share]) - np.log(len(ladder[share]))
    reliable = all(converged) and overlaps.min() >= _LEAST_OVERLAP
    return RefittedRow(float(elpd), without, bool(reliable), len(converged))


def _bridge(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Return log(Z₂/Z₁) and the overlap, from log(q₂/q₁) at draws of each of two densities."""

    def imbalance(ratio: float) -> float:
        return expit(first - ratio).mean() - expit(ratio - second).mean()

    ratio = brentq(
        imbalance,
        min(first.max(), second.min()) - 50,
        max(first.max(), second.max()) + 50,
        disp=False,
    )
    return ratio, 2 * expit(ratio - second).mean()
