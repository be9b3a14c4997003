"""Whether a model has a posterior, and whether it has a mode.

Both mostly turn on how the density behaves as σ goes to 0 or to infinity, which is a power of σ.
"""

from collections.abc import Sequence

import numpy as np

from bayeslm.errors import BayeslmError, listing
from bayeslm.families.base import Given
from bayeslm.solvers.factor import EPS, compress, norms
from bayeslm.spec.heavy_tails import unbounded_columns
from bayeslm.spec.parameters import Positive, columns_of
from bayeslm.spec.problem import Problem
from bayeslm.spec.robust_starts import exact_fits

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


def levels_off(problem: Problem) -> bool:
    """Whether the likelihood fails to vanish as all of η goes to infinity, in either direction.

    The Gaussian with a log link is such a case: as η falls the mean tends to 0, and any response
    is still possible there.
    """
    family = problem.family
    if family.named_link and (family.has_link("identity") or not family.normal):
        return False
    far = problem.typical_eta + problem.eta_unit * np.array([[-1e4, 1e4], [-1e8, 1e8]])
    etas = np.broadcast_to(far.reshape(-1, 1), (4, len(problem.y)))
    with np.errstate(all="ignore"):
        rows = family.log_likelihood(
            problem.y, Given(etas, *problem.null_nuisance, problem.trials_or_one)
        )
        nearer, farther = (rows @ problem.row_weights).reshape(2, 2)
        # A likelihood that falls as 1/|η|, or more slowly, has no finite integral.
        return bool(np.any((nearer > -1e100) & (farther - nearer > -1.01 * np.log(1e4))))


def _require_falling_likelihood(problem: Problem, names: Sequence[str] | None) -> None:
    unlimited = [b for b in problem.blocks if not b.prior.proper and np.isinf(b.prior.limits).any()]
    if unlimited and levels_off(problem):
        culprits = listing(names[j] for j in columns_of(unlimited)) if names else "a coefficient"
        raise BayeslmError(
            f"Under the {problem.family.link.name} link this likelihood levels off instead of "
            f"falling to zero, so a flat prior on {culprits} leaves no posterior. Declare the "
            "model with the default priors, or with Normal ones."
        )


def _require_bounded_slopes(problem: Problem, names: Sequence[str] | None) -> None:
    if len(found := unbounded_columns(problem)):
        culprits = listing(names[j] for j in found) if names else "some columns"
        raise BayeslmError(
            f"There is separation: {culprits} can predict rows perfectly. Beside a flat prior, "
            "such as the intercept's, a prior with such heavy tails then leaves no posterior. Use "
            "Horseshoe(slab=2) or Laplace(), or replace flat priors: intercept=Normal(scale=5)."
        )


def too_many_ties(how_many: str) -> BayeslmError:
    """The refusal of a heavy-tailed fit whose σ collapses."""
    return BayeslmError(
        f"The model can fit {how_many} rows exactly, as it does when many responses are tied. "
        "Student's t then treats all the other rows as outliers, σ goes to 0, and there is no "
        "posterior. Use the Gaussian family or one for counts, or give σ a prior that keeps it "
        "from 0, such as sigma=InverseGamma(2, 1) in the response's units."
    )


def _require_few_ties(problem: Problem, noise: Positive) -> None:
    """Near σ = 0 each row that is fitted exactly gives 1/σ, and each of the others σ^ν.

    Integrating over the coefficients that the exact rows determine gives a σ for each (Fernández
    and Steel 1999).
    """
    assert problem.family.shape is not None
    df = problem.family.shape.least if isinstance(problem.shape, Positive) else problem.shape
    order = _orders(problem, noise)[0] + noise.power
    response = problem.y if problem.offset is None else problem.y - problem.offset
    codes = np.unique(response, return_inverse=True)[1]
    candidates = []
    commonest = codes == np.argmax(np.bincount(codes, problem.row_weights))
    if problem.has_intercept or not response[commonest][0]:
        candidates.append(commonest)
    if 0 < 2 * problem.size <= len(problem.y):
        candidates.append(exact_fits(problem))
    for exact in candidates:
        count = problem.row_weights @ exact
        if (spare := count - order - df * (problem.n - count)) > -1e-9:
            X = problem.matrix(exact)
            if np.linalg.matrix_rank(X / np.maximum(norms(X), 1e-300)) <= spare + 1e-9:
                raise too_many_ties(f"{count:,g} of the {problem.n:,g}")


def require_posterior(problem: Problem, names: Sequence[str] | None = None) -> None:
    """Raise, naming the cause, unless the posterior can be normalised."""
    _require_bounded_slopes(problem, names)
    _require_falling_likelihood(problem, names)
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
    if problem.family.heavy_tailed:
        _require_few_ties(problem, noise)
    flat = len(problem.flat_columns)
    if _orders(problem, noise)[1] + noise.power - (problem.n - flat) > -1e-9:
        raise BayeslmError(
            f"With {problem.n:g} rows and {flat} coefficients that have flat priors, "
            f"{noise.prior!r} leaves σ unbounded, so there is no posterior. Give σ or the "
            "coefficients a proper prior."
        )
