"""Sample wide data under one Normal prior in the dimension of the rows.

Let X = U·diag(d)·Vᵀ. The likelihood depends on the slopes θ only through a = Vᵀθ, which has at most
as many entries as there are rows. A Normal prior with one scale is the same in every direction, so
a has that same prior, and is independent of the rest of θ given the scale. Another sampler
therefore draws a and the scales. The rest of θ, which the data do not see, is then drawn exactly
from its prior.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import linalg

from bayeslm.mcmc.base import Progress, Sampler
from bayeslm.spec.draws import Draws
from bayeslm.spec.problem import Problem

_WIDEST_RANGE = 1e8
"""Of the columns' lengths. Past it the rotation would lose the short ones in rounding error."""


class Rotated:
    """Wraps the sampler of the smaller problem, whose slopes are a = Vᵀ·(unit·θ)."""

    independent = False

    def __init__(
        self, problem: Problem, inner: Callable[[Problem], Sampler], seed: np.random.SeedSequence
    ):
        self.problem, self.seed, self.block = problem, seed, problem.blocks[-1]
        first = int(problem.has_intercept)
        U, d, Vt = linalg.svd(problem.matrix()[:, first:] / self.block.unit, full_matrices=False)
        rank = int(np.sum(d > 1e-12 * d[0]))
        self.Vt = Vt[:rank]
        block = replace(self.block, columns=first + np.arange(rank), unit=np.ones(rank))
        smaller = replace(
            problem,
            X=U[:, :rank] * d[:rank],
            origin=np.zeros(rank) if first else None,
            blocks=(*problem.blocks[:-1], block),
        )
        self.inner = inner(smaller.refactorised())
        self.name, self.reason = self.inner.name, self.inner.reason

    @staticmethod
    def applies(problem: Problem) -> bool:
        rows, columns = problem.X.shape
        if columns <= rows:
            return False
        block = problem.blocks[-1]
        normal = block.prior.proper and block.prior.draw_variance is None and not block.loc.any()
        if not (normal and columns == len(block.columns)):
            return False
        lengths = problem.lengths[block.columns] / block.unit
        return bool(lengths.max() < _WIDEST_RANGE * lengths.min())

    def run(self, draws: int, progress: Progress) -> Draws:
        found, problem = self.inner.run(draws, progress), self.problem
        self.name, self.reason = self.inner.name, self.inner.reason
        first, (chains, count, _) = int(problem.has_intercept), found.beta.shape
        sigma = problem.noise if found.sigma is None else found.sigma[..., None]
        spread = (
            self.block.spread(sigma, found.scales if problem.learned else None) * self.block.unit
        )
        noise = np.random.default_rng(self.seed).standard_normal((chains, count, self.Vt.shape[1]))
        slopes = spread * noise
        slopes += (found.beta[..., first:] - slopes @ self.Vt.T) @ self.Vt
        theta = np.concatenate([found.beta[..., :first], slopes / self.block.unit], axis=-1)
        return replace(found, beta=problem.coefficients(theta))
