"""Metropolis jumps between the modes of a posterior that has several.

Each mode has a Normal approximation. A jump picks an ordered pair of modes at random, and maps a
point to the same place in the second's approximation as it has in the first's (compare Tjelmeland
and Hegstad 2001). The reverse pair undoes the map and is as likely to be picked, so accepting by
the ratio of densities times the map's Jacobian is exact. The chains then weigh the modes rightly.
"""

from collections.abc import Sequence

import numpy as np

from bayeslm.mcmc.hamiltonian_kernel import Kernel, State
from bayeslm.mode.point import Point


class ModeJumps:
    """A jump moves θ and the logs of σ and the shape. Scales and group effects stay."""

    def __init__(self, kernel: Kernel, modes: Sequence[Point]):
        self.kernel, self.free = kernel, modes[0].free
        self.centres = np.array([mode.coordinates for mode in modes])
        self.factors = np.array([mode.normal_root for mode in modes])
        self.inverses = np.linalg.inv(self.factors)
        self.log_volumes = np.linalg.slogdet(self.factors).logabsdet

    def move(self, state: State) -> None:
        """Propose one jump for each chain."""
        rng, size = self.kernel.rng, self.kernel.problem.size
        chains, count = len(state.h), len(self.centres)
        start = rng.integers(count, size=chains)
        end = (start + rng.integers(1, count, size=chains)) % count
        points = np.hstack([state.theta[:, :size], state.h[:, self.free]])
        standard = np.vecmat(points - self.centres[start], self.inverses[start])
        theta, h = state.theta.copy(), state.h.copy()
        moved = self.centres[end] + np.vecmat(standard, self.factors[end])
        theta[:, :size], h[:, self.free] = moved[:, :size], moved[:, size:]

        log_ratio = self.log_volumes[end] - self.log_volumes[start]
        log_ratio += self._log_density(state, theta, h)
        log_ratio -= self._log_density(state, state.theta, state.h)
        accepted = -log_ratio < rng.standard_exponential(chains)
        state.theta[accepted], state.h[accepted] = theta[accepted], h[accepted]
        state.log_likelihood = None
        self.kernel.move_variances(state)

    def _log_density(self, state: State, theta: np.ndarray, h: np.ndarray) -> np.ndarray:
        return self.kernel.model.log_likelihood_at(theta, h) + self._log_prior(state, theta, h)

    def _log_prior(self, state: State, theta: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Integrate the local variances out where possible, since they suit one mode only."""
        kernel, problem = self.kernel, self.kernel.problem
        if any(np.isfinite(block.prior.cap) for block in problem.penalised):
            return kernel.log_prior(state, theta, h)
        prior = problem.log_prior(theta, np.exp(h[:, 0]), np.exp(h[:, 2:].T))
        return prior + kernel.model.log_hyperprior(h)
