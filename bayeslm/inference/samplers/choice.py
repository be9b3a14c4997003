"""Which exact sampler suits a model."""

from functools import partial

import numpy as np

from bayeslm.inference.existence import require_posterior
from bayeslm.inference.problem import Problem
from bayeslm.inference.samplers.base import Draws, Sampler, silent
from bayeslm.inference.samplers.batch import Batch
from bayeslm.inference.samplers.collapsed import Collapsed
from bayeslm.inference.samplers.direct import Direct
from bayeslm.inference.samplers.grouped import Grouped
from bayeslm.inference.samplers.hamiltonian import Hamiltonian
from bayeslm.inference.samplers.independence import Independence
from bayeslm.inference.samplers.nuts import Nuts
from bayeslm.inference.samplers.rotated import Rotated
from bayeslm.inference.threads import one_blas_thread

_MOST_FOR_INDEPENDENCE = 300
_MOST_FOR_GROUPS = 2000
_MOST_TO_FACTORISE = 200
_MOST_TO_COPY = 20_000_000
_FEW, _COUNTS_EACH = 33, 10


def structured_sampler(problem: Problem, chains: int, seed: np.random.SeedSequence) -> Sampler:
    """The fastest exact sampler that the model's structure allows."""
    if (problem.groups or not problem.family.least_squares) and Rotated.applies(problem):
        first, second = seed.spawn(2)
        return Rotated(problem, lambda smaller: structured_sampler(smaller, chains, first), second)
    if problem.groups:
        return _with_groups(problem, chains, seed)
    if not problem.family.least_squares:
        return _sparse(problem, chains, seed) or _without_groups(problem, chains, seed)
    model = Collapsed.of(problem)
    if Direct.applies(model) and (direct := Direct(model, chains, seed)).accurate:
        return direct
    from bayeslm.inference.samplers.gibbs import Gibbs  # Loads numba.

    return Gibbs(model, chains, seed)


def _sparse(problem: Problem, chains: int, seed: np.random.SeedSequence) -> Sampler | None:
    """`Augmented`, for many coefficients under a spike at zero, if the family allows it."""
    if problem.has_mode or problem.size <= _FEW or problem.X.size > _MOST_TO_COPY:
        return None
    latent = problem.family.latent(problem.y, problem.row_weights, problem.trials_or_one)
    if latent is None or latent.counts.mean() > problem.size / _COUNTS_EACH:  # Each costs a draw.
        return None
    from bayeslm.inference.samplers.augmented import Augmented  # Loads numba.

    first, second = seed.spawn(2)
    fallback = partial(_without_groups, problem, chains, second)
    return Augmented(problem, latent, chains, first, fallback)


def _without_groups(problem: Problem, chains: int, seed: np.random.SeedSequence) -> Sampler:
    """Independent proposals; else wider ones for σ and the shape; else `Hamiltonian`."""
    batch = Batch(problem)
    centres, (first, second, third) = batch.centres(), seed.spawn(3)
    general = partial(Hamiltonian, batch, centres, chains, second)
    tall = problem.size < min(problem.n, _MOST_FOR_INDEPENDENCE) and not problem.learned
    # Neither a spike at zero nor a second mode is anything like a Normal.
    if not (tall and problem.has_mode) or len(centres) > 1:
        return general()

    def fallback() -> Sampler:
        if batch.free and plain.close:
            wider = Independence(batch, centres[0], chains, third, general, 2.0)
            if wider.safe:
                return wider
        return general()

    plain = Independence(batch, centres[0], chains, first, fallback)
    return plain if plain.safe else fallback()


def _with_groups(problem: Problem, chains: int, seed: np.random.SeedSequence) -> Sampler:
    """`Grouped` factorises all but the largest term at each step. `Hamiltonian` does so seldom."""
    total = problem.size + problem.effects
    dense = total - max(group.count * group.width for group in problem.groups)
    general = total <= _MOST_FOR_GROUPS and problem.known_sd is None
    # Far more coefficients than rows leave trajectories too stiff to follow.
    large = _MOST_TO_FACTORISE < dense < 2 * len(problem.y)
    if problem.family.least_squares and not (large and general):
        return Grouped(problem, chains, seed)
    if general:
        batch = Batch(problem)
        return Hamiltonian(batch, batch.centres(), chains, seed)
    nuts = Nuts(problem, [str(j) for j in range(problem.size)], chains, seed)
    nuts.reason = "So many group effects have no faster exact route in this family, so NUTS ran."
    return nuts


def brief_run(problem: Problem) -> Draws:
    """A run that is short where draws are costly, and whose seed never changes."""
    require_posterior(problem)
    work, most = (
        len(problem.R) ** 2 * problem.size,
        4000 if problem.family.least_squares and not problem.groups else 1000,
    )
    with one_blas_thread():
        sampler = structured_sampler(problem, 2, np.random.SeedSequence(0))
        return sampler.run(int(np.clip(2e9 / max(work, 1), 400, most)), silent)


def posterior_medians(problem: Problem) -> tuple[float | None, np.ndarray]:
    """The medians of σ and of the learned scales, the same on every call."""
    draws = brief_run(problem)
    sigma = None if draws.sigma is None else float(np.median(draws.sigma))
    return sigma, np.median(draws.pooled_scales, axis=0)
