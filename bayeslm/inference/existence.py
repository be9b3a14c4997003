"""Whether a model has a posterior, and whether it has a mode.

Both mostly turn on how the density behaves as σ goes to 0 or to infinity, which is a power of σ.
"""

from collections.abc import Sequence

import numpy as np

from bayeslm.errors import BayeslmError, listing
from bayeslm.inference.factor import EPS, compress
from bayeslm.inference.parameters import Positive, columns_of
from bayeslm.inference.problem import Problem
from bayeslm.inference.separation import splitting

NO_RESIDUAL = (
    "The model fits the response exactly, with no residual, so σ would be 0 and there is no "
    "posterior. Look for a predictor computed from the response, or for repeated rows; or fix the "
    "noise with sigma=<number>. For a Gaussian model find_map() gives the exact fit's coefficients."
)


def exact_fit_rank(problem: Problem) -> int | None:
    """The rank of the columns that fit y exactly as σ goes to 0; None if they leave a residual.

    A prior whose fixed scale shrinks with σ pins its coefficients, so those columns do not count.
    """
    factor = problem.factor
    pinned = columns_of(
        [b for b in problem.blocks if b.prior.sigma_power and not isinstance(b.scale, Positive)]
    )
    rank, rss = len(problem.R), factor.rss
    if not problem.family.has_link("identity") and rank < len(problem.y):
        return None  # The linear fit says nothing of this link's.
    size = np.hypot(factor.y_mean, factor.y_sd) * np.sqrt(problem.n)
    if np.sqrt(rss) > 1e-6 * size:
        return None
    if len(pinned):
        z = problem.z - problem.R[:, pinned] @ problem.loc[pinned]
        R, _, extra = compress(np.delete(problem.R, pinned, axis=1), z, factor.tolerance)
        rank, rss = len(R), rss + extra
    if factor.unexplained is not None and len(factor.z):
        # Large terms that cancel leave a rounding error in proportion to their own size.
        slopes = np.linalg.solve(factor.R, factor.z)
        size += np.sqrt(problem.n) * np.abs(slopes) @ np.hypot(factor.mean, factor.sd)
    return rank if np.sqrt(rss) <= 16 * EPS * size or rank >= problem.n else None


def _orders(problem: Problem, noise: Positive) -> tuple[float, float]:
    """The powers of σ that the prior's declared density behaves as, near 0 and near infinity."""
    known = np.r_[noise.landmarks, problem.factor.y_sd or 1.0]
    return noise.elasticity(known.min() * 1e-30), noise.elasticity(known.max() * 1e30)


def mode_is_unbounded(problem: Problem) -> bool:
    """Whether the joint density of θ and σ grows without bound as σ goes to 0."""
    if not isinstance(problem.noise, Positive) or exact_fit_rank(problem) is None:
        return False
    powers = sum(block.prior.sigma_power * len(block.columns) for block in problem.blocks)
    return _orders(problem, problem.noise)[0] < problem.n + powers


def no_residual(problem: Problem) -> bool:
    """Whether the posterior piles up at σ = 0 because an exact fit has rows to spare."""
    return _rows_to_spare_at_zero(problem) > 0.5


def _rows_to_spare_at_zero(problem: Problem) -> float:
    """n − rank where the posterior cannot be normalised near σ = 0, and otherwise −1."""
    noise = problem.noise
    if not isinstance(noise, Positive) or (rank := exact_fit_rank(problem)) is None:
        return -1
    spare = problem.n - rank
    return spare if _orders(problem, noise)[0] + noise.power - spare < 1e-9 else -1


def _require_bounded_slopes(problem: Problem, names: Sequence[str] | None) -> None:
    """Where a slope β splits the classes, each flat parameter has a range that grows as β does."""
    flat = len(problem.flat_columns)
    heavy = columns_of([block for block in problem.penalised if block.prior.tail <= flat])
    if len(found := splitting(problem, heavy[heavy >= problem.has_intercept])):
        culprit = listing(names[j] for j in found) if names else "one column"
        raise BayeslmError(
            f"There is separation: {culprit} can predict every row perfectly. Beside a flat prior, "
            "such as the intercept's, a prior with such heavy tails then leaves no posterior. Use "
            "Horseshoe(slab=2) or Laplace(), or replace flat priors: intercept=Normal(scale=5)."
        )


def require_posterior(problem: Problem, names: Sequence[str] | None = None) -> None:
    """Raise, naming the cause, unless the posterior can be normalised."""
    _require_bounded_slopes(problem, names)
    noise = problem.noise
    if not isinstance(noise, Positive):
        return
    if no_residual(problem):
        raise BayeslmError(NO_RESIDUAL)
    if _rows_to_spare_at_zero(problem) >= 0:
        raise BayeslmError(
            f"There are enough coefficients to fit every row exactly, and {noise.prior!r} does "
            "not keep σ from 0, so there is no posterior. Use the default prior on σ, an "
            "InverseGamma, or a prior on the slopes with relative=True."
        )
    flat = len(problem.flat_columns)
    if _orders(problem, noise)[1] + noise.power - (problem.n - flat) > -1e-9:
        raise BayeslmError(
            f"With {problem.n:g} rows and {flat} coefficients that have flat priors, "
            f"{noise.prior!r} leaves σ unbounded, so there is no posterior. Give σ or the "
            "coefficients a proper prior."
        )
