"""The `direct` sampler: independent draws from a Gaussian model whose priors are Normal.

In the notation of `Collapsed`, z ~ N(Aη, σ²I) and η ~ N(0, t²I). Take the singular value
decomposition A = U·diag(d)·Vᵀ. With η integrated out, the entries of u = Uᵀz are independent, and
uᵢ ~ N(0, σ² + t²dᵢ²). That gives the marginal posterior of σ and t in closed form, up to a
constant. A draw has two steps:

1. Draw whichever of log σ and log t are unknown from that marginal, by rejection sampling under the
   envelope that `envelope` builds from secants (Gilks 1992).
2. Draw η given them. The entries of Vᵀη are independent Normals, with the means and variances of
   ridge regression.

A draw from a marginal followed by one from the conditional is a draw from the joint posterior, so
there is no Markov chain and no warm-up.
"""

from typing import Any

import numpy as np
from scipy import linalg

from bayeslm.mcmc.base import Progress
from bayeslm.mcmc.collapsed import Collapsed
from bayeslm.mcmc.envelope import draw_by_rejection, envelope_of
from bayeslm.spec.draws import Draws


class Direct:
    """The decomposition of A, and the envelope of the scales' marginal posterior."""

    name = "direct"
    reason = (
        "With Normal or flat priors the coefficients integrate out exactly, so the draws are "
        "independent and no Markov chain is needed."
    )
    independent = True

    def __init__(self, model: Collapsed, chains: int, seed: np.random.SeedSequence):
        self.model, self.chains, self.seed = model, chains, seed
        U, self.d, self.Vt = linalg.svd(model.A, full_matrices=False, check_finite=False)
        self.u = model.z @ U
        self.powers = model.powers[0] if len(model.powers) else np.zeros(1)
        self.envelope = (
            envelope_of(self.log_marginal, coarse_knots(model, self.powers[0]))
            if model.unknowns
            else None
        )

    @staticmethod
    def applies(model: Collapsed) -> bool:
        """Whether every prior is Normal and all their scales move together."""
        normal = all(block.prior.draw_variance is None for block in model.problem.penalised)
        return normal and bool(np.all(model.powers == model.powers[:1]))

    @property
    def accurate(self) -> bool:
        """Whether there is an envelope, and the SVD's rounding error is far below the noise."""
        if self.model.unknowns and self.envelope is None:
            return False
        signal = max(1.0, np.linalg.norm(self.u) / self.model.sigma_range[0])
        return len(self.d) == 0 or self.d[0] * signal < 1e12 * self.d[-1]

    def log_marginal(self, *free: np.ndarray) -> np.ndarray:
        """The log posterior density of log σ and log t, or the unknown one, up to a constant."""
        model = self.model
        h = self._fill(free)
        log_t = free[-1] if len(h) > 1 else self._log_scale(h)
        noise, prior = np.exp(2 * h[0]), np.exp(2 * log_t)
        total = -(model.dof - len(self.d)) * h[0] - 0.5 * model.rss / noise
        for i, unknown in model.unknowns.items():
            total = total + unknown.log_density_of_log(h[i])
        for d, u in zip(self.d, self.u, strict=True):
            variance = noise + prior * d**2
            total -= 0.5 * (np.log(variance) + u**2 / variance)
        return total

    def run(self, draws: int, progress: Progress) -> Draws:
        rng, count = np.random.default_rng(self.seed), self.chains * draws
        free: Any = ()
        if self.envelope:
            free = draw_by_rejection(self.envelope, count, rng).T
        h = np.column_stack([np.broadcast_to(entry, count) for entry in self._fill(free)])
        sigma, scale = np.exp(h[:, :1]), np.exp(self._log_scale(h.T))[:, None]

        ratio = scale / np.sqrt(sigma**2 + (scale * self.d) ** 2)
        noise = rng.standard_normal(ratio.shape)
        rotated = ratio * (ratio * self.d * self.u + sigma * noise)
        rank, p = self.Vt.shape
        if rank < p:  # Directions that the data do not see keep their prior.
            eta = scale * rng.standard_normal((count, p))
            eta += (rotated - eta @ self.Vt.T) @ self.Vt
        else:
            eta = rotated @ self.Vt
        shape = (self.chains, draws)
        return self.model.draws(eta.reshape(*shape, p), h.reshape(*shape, -1), rng)

    def _fill(self, free: Any) -> list[Any]:
        """Return all of h, given whichever of log σ and log t are unknown.

        The data inform t itself, so a grid in t lines up with the density where one in t/σ would
        cut across it.
        """
        fixed = [] if 0 in self.model.unknowns else [np.log(self.model.sigma_range[0])]
        log_sigma, *log_t = fixed + list(free)
        return [log_sigma, *(entry - self.powers[0] * log_sigma for entry in log_t)]

    def _log_scale(self, h: Any) -> Any:
        return sum(power * entry for power, entry in zip(self.powers, h, strict=True))


def coarse_knots(model: Collapsed, shear: float) -> list[np.ndarray]:
    """A grid for the log of each unknown, so wide that the mass outside is below rounding error.

    A learned scale is taken times σ^`shear`.
    """
    knots, sigmas = [], np.array(model.sigma_range)
    outward = np.array([0.5, 1, 2, 3, 5, 7, 10, 14, 19, 25, 32, 40])
    for i, unknown in model.unknowns.items():
        known = (
            np.outer(unknown.landmarks, sigmas**shear) if i else np.r_[unknown.landmarks, sigmas]
        )
        marks = np.log(known).ravel()
        inner = np.r_[marks, np.arange(marks.min(), marks.max(), 0.5)]
        points = np.sort(np.r_[marks.min() - outward, inner, marks.max() + outward])
        knots.append(points[np.r_[True, np.diff(points) > 1e-9]])
    return knots
