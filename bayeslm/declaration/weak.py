"""The default prior on the slopes, which leaves to the data whatever they determine."""

from dataclasses import replace

import numpy as np

from bayeslm.declaration.pilot import Pilot
from bayeslm.errors import listing
from bayeslm.formula.design import Design
from bayeslm.solvers.factor import Factor, dependent_columns, inverse_root, norms
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem
from bayeslm.spec.robust_starts import bulk_spreads

_WIDTH = 10.0
"""The prior sd, as a multiple of the largest slope that the data could give."""
_UNITS_OF_ETA = 2.5
"""The change in η that a slope's prior expects, where the data put no bound on it."""


def large_effect(design: Design, problem: Problem) -> float:
    """A large change in η, to which the default priors of slopes and group sds are scaled.

    Under the identity link it is sd(y). Noise whose size is given counts too, because responses
    that happen to agree do not show that the effects are smaller than their noise.
    """
    if not (problem.family.noise and problem.family.has_link("identity")):
        return problem.eta_unit
    spread, noise = problem.factor.y_sd, problem.noise
    if problem.known_sd is None:
        if isinstance(noise, Positive):
            return max(spread, noise.landmarks.max(initial=0.0))
        return max(spread, noise)
    if not design.encoder.groups:
        return max(spread, float(np.sqrt(problem.n / problem.factor.n)))
    # Once groups may differ, one very precise row no longer outweighs the others.
    equally_weighted = replace(problem, known_sd=None).refactorised().factor.y_sd
    return max(equally_weighted, float(np.median(problem.known_sd)))


def why_shrink(problem: Problem) -> str | None:
    """Why these columns are too many for a weak prior, or None if they are not."""
    if isinstance(problem.noise, Positive):
        if len(problem.R) < problem.n:
            return None
        return (
            f"{problem.size:,} coefficients can fit {problem.n:,g} rows exactly, which leaves "
            "nothing to estimate σ from"
        )
    rows = np.sum(problem.row_weights * problem.trials_or_one)
    return (
        f"{problem.size:,} coefficients outnumber {rows:,g} rows" if problem.size > rows else None
    )


def weak_sds(problem: Problem, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Each slope's prior sd, and whether the prior is all that bounds the slope.

    Least squares never gives slope j more than sd(y)/uⱼ, where uⱼ is the sd of what the other
    columns leave of column j. Its standard error is σ/(uⱼ√n). So under the identity link, a prior
    sd of `_WIDTH`·sd(y)/uⱼ changes neither. Other links take the two from a `Pilot`.
    """
    factor, family = problem.factor, problem.family
    unexplained = unexplained_sds(factor)
    if family.has_link("identity"):
        if family.heavy_tailed:  # Such a fit can set rows aside, however far out they lie.
            unexplained = unexplained * bulk_share(problem.X, factor.sd)
        return _WIDTH * size / unexplained, np.zeros(len(unexplained), bool)

    pilot = Pilot.of(problem)
    largest = np.hypot(pilot.slopes, np.sqrt(len(unexplained)) * pilot.errors)
    # A rare dummy has a small sd, but its rows are a whole step from the others.
    steps = np.maximum(1.0, bulk_spreads(problem.X)[1] / (2 * factor.sd))
    sds = np.maximum(_WIDTH * largest, _UNITS_OF_ETA * size / (unexplained * steps))
    if pilot.unbounded.any():
        sds[pilot.unbounded] = _separated_sds(pilot)
    return sds, pilot.unbounded


def _separated_sds(pilot: Pilot) -> np.ndarray:
    """The prior sds of the slopes that have no finite estimate."""
    # Slopes that can only move together, as against a reference level with no events, would add
    # their priors' precisions in that direction.
    sds = (_UNITS_OF_ETA * pilot.sensitivity * np.sqrt(pilot.partners))[pilot.unbounded]
    # With many such slopes, those sds would put η in the thousands. So they are narrowed until a
    # typical draw is about 2.5 times as long as the slopes that separate the rows by 2.5.
    length = np.linalg.norm(_UNITS_OF_ETA * pilot.separating_slopes / sds)
    return sds * min(1.0, _UNITS_OF_ETA * length / np.sqrt(pilot.open_directions))


def unexplained_sds(factor: Factor) -> np.ndarray:
    """The sd of what is left of each column after regressing it on the others.

    An aliased column, of which nothing is left, gets the value that the pseudo-inverse implies.
    """
    if factor.unexplained is not None:
        return factor.unexplained
    return np.minimum(1 / norms(inverse_root(factor.R).T) / np.sqrt(factor.n), factor.sd)


def bulk_share(X: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """The spread of each column's bulk as a share of its sd: 1, unless a few rows are far out."""
    return 1 / np.maximum(sds / (2 * bulk_spreads(X)[1]), 1.0)


def undetermined(problem: Problem, names: list[str], unbounded: list[str]) -> list[str]:
    """Sentences that name the slopes which the data do not determine."""
    notes, factor = [], problem.factor
    if factor.unexplained is None:
        aliased = listing(names[j] for j in dependent_columns(factor.R, factor.tolerance))
        notes.append(
            f"The columns {aliased} are linearly dependent, so the data cannot tell their effects "
            "apart, and their intervals are as wide as the prior. The other coefficients are not "
            "affected. Leave out a redundant column, or an interaction that has an empty cell."
        )
    if unbounded:
        notes.append(
            f"There is separation: the data put no bound on {listing(unbounded)}, so the size of "
            "each depends on its prior. The data may still show its direction."
        )
    return notes
