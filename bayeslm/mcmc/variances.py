"""The prior variance of each coefficient, drawn given the coefficient."""

import numpy as np

from bayeslm.spec.parameters import Block, Positive
from bayeslm.spec.problem import Problem


def redraw(
    block: Block, theta: np.ndarray, spread: np.ndarray, psi: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """New local variances ψ for a block's values `theta`.

    Without a cap the draw is exact. With one it is a Metropolis proposal, whose ratio is that of
    the capped and uncapped Normals' constants.
    """
    if block.prior.draw_variance is None:
        return psi
    from bayeslm.mcmc.native import draw_variances  # Loads numba.

    drawn = draw_variances(block.prior, (theta - block.loc) / spread, rng)
    if np.isinf(block.prior.cap):
        return drawn
    ratio = spread**2 * block.cap_precision
    return np.where(rng.random(psi.shape) ** 2 * (1 + ratio * psi) < 1 + ratio * drawn, drawn, psi)


def prior_variances(
    problem: Problem,
    theta: np.ndarray,
    sigma: np.ndarray,
    scales: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Draws × parameters; infinite under a flat prior."""
    variances, learned = np.full(theta.shape, np.inf), iter(scales.T)
    for block in problem.penalised:
        scale = next(learned)[:, None] if isinstance(block.scale, Positive) else None
        spread, psi = block.spread(sigma[:, None], scale), np.ones((len(theta), len(block.columns)))
        for _ in range(1 if np.isinf(block.prior.cap) else 12):
            psi = redraw(block, theta[:, block.columns], spread, psi, rng)
        variances[:, block.columns] = 1 / block.precision(spread, psi)
    return variances
