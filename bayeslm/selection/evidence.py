"""The marginal likelihood p(y): exact for Normal priors, and its slope in a scale for any prior."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy.special import logsumexp

from bayeslm.mcmc.choice import brief_run
from bayeslm.mcmc.collapsed import Collapsed
from bayeslm.mcmc.direct import Direct, coarse_knots
from bayeslm.mcmc.envelope import envelope_of
from bayeslm.spec.existence import require_posterior
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem
from bayeslm.threads import one_blas_thread

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)


def is_exact(problem: Problem) -> bool:
    """Whether the coefficients integrate out, and leave at most two scales to quadrature."""
    normal = all(block.prior.draw_variance is None for block in problem.penalised)
    unknowns = len(problem.learned) + isinstance(problem.noise, Positive)
    return problem.family.least_squares and normal and unknowns <= 2 and not problem.groups


def log_evidence(problem: Problem) -> float:
    """log p(y). An improper prior counts as a density of 1, or of 1/x."""
    require_posterior(problem)
    with one_blas_thread():
        model = Collapsed.of(problem)
        constant = (
            -model.dof / 2 * np.log(2 * np.pi) - np.log(np.abs(np.diag(model.flat_upper))).sum()
        )
        if problem.known_sd is not None:
            constant -= problem.row_weights @ np.log(problem.known_sd)
        constant += sum(unknown.log_normaliser() for unknown in model.unknowns.values())
        if (
            Direct.applies(model)
            and (direct := Direct(model, 1, np.random.SeedSequence(0))).accurate
        ):
            density, envelope = direct.log_marginal, direct.envelope
        else:
            density = _general_marginal(model)
            envelope = envelope_of(density, coarse_knots(model, 0)) if model.unknowns else None
        if not model.unknowns:
            return float(constant + density())
        if envelope is None:
            raise FloatingPointError("The marginal density of the scales could not be bounded.")
        # Gauss–Legendre in each cell of a grid that is already fine wherever there is mass.
        axes = [
            (k[:-1, None] + np.diff(k)[:, None] * (1 + _NODES) / 2).ravel() for k in envelope.knots
        ]
        weights = reduce(
            np.multiply.outer, [np.outer(np.diff(k), _WEIGHTS / 2).ravel() for k in envelope.knots]
        )
        return float(constant + logsumexp(density(*np.ix_(*axes)), b=weights))


def _general_marginal(model: Collapsed) -> Callable:
    """`Direct.log_marginal` for priors whose scales move apart: one factorisation a point."""
    counts = [len(block.columns) for block in model.problem.penalised]
    rows, p = model.A.shape
    stacked = np.zeros((rows + p, p + 1))
    stacked[:rows, p], stacked[rows:, :p] = model.z, np.eye(p)

    def at(*free: float) -> float:
        h = np.r_[[] if 0 in model.unknowns else np.log(model.sigma_range[0]), free]
        stacked[:rows, :p] = model.A * np.repeat(np.exp(model.powers @ h - h[0]), counts)
        pivots = np.abs(np.diag(np.linalg.qr(stacked, mode="r")))
        total = sum(unknown.log_density_of_log(h[i]) for i, unknown in model.unknowns.items())
        misfit = (np.sum(pivots[p:] ** 2) + model.rss) * np.exp(-2 * h[0])
        return total - model.dof * h[0] - np.log(pivots[:p]).sum() - misfit / 2

    return np.vectorize(at) if model.unknowns else lambda: at()


def evidence_slope(problem: Problem, b: int) -> float:
    """d log p(y) / d log(scale of block b), as the posterior mean of the prior's own derivative.

    This is Fisher's identity, on which Park and Casella (2008) base their choice of λ.
    """
    block, draws = problem.blocks[b], brief_run(problem)
    sigma = problem.noise if draws.sigma is None else draws.sigma[..., None]
    z = (problem.parameters(draws.beta)[..., block.columns] - block.loc) / block.spread(sigma)
    return float(-np.mean(np.sum(1 + z * block.prior.slope(z), axis=-1)))
