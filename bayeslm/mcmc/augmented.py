"""The `augmented` sampler: Pólya-Gamma Gibbs sampling for a logistic model under a horseshoe.

Give each row a latent precision ω with a Pólya-Gamma distribution. Given ω, the logistic likelihood
is that of a weighted Gaussian regression with σ = 1, and integrating ω out returns the logistic
likelihood exactly (Polson, Scott and Windle 2013). A sweep has four steps:

1. Draw each ω given the linear predictor.
2. Make a sweep of `gibbs_kernel` on the weighted regression, with the flat-prior coefficients
   integrated out, and then draw those.
3. Propose to multiply the coefficients and their learned scales by one factor, and accept by
   Metropolis.
4. Move any separated levels, as `levels` describes.

Steps 3 and 4 use the logistic likelihood itself, with ω integrated out. That is exact because step
1 draws ω afresh before it is used again.
"""

from functools import partial

import numpy as np
from scipy.linalg import lapack

from bayeslm.families.base import Given, Latent
from bayeslm.mcmc import native
from bayeslm.mcmc.base import Progress, Unsuitable
from bayeslm.mcmc.chains import run_chains
from bayeslm.mcmc.collapsed import Collapsed
from bayeslm.mcmc.gibbs_kernel import advance
from bayeslm.mcmc.gibbs_layout import empty_state, target_of
from bayeslm.mcmc.levels import separated_levels
from bayeslm.mcmc.native import add_scaled, call, dot, entry
from bayeslm.spec.draws import Draws
from bayeslm.spec.parameters import Positive, columns_of
from bayeslm.spec.problem import Problem

_WARM_UP = 200


class Augmented:
    """Chains that alternate the rows' latent precisions with a sweep of `gibbs_kernel`.

    If the warm-up finds the posterior too dense for that, it raises `Unsuitable`, unless it is told
    to `persist`.
    """

    name = "augmented"
    reason = (
        "The prior is sparse and the likelihood is Normal given a latent precision for each row, "
        "so a Gibbs sampler draws the large coefficients together and the small ones singly."
    )
    independent = False

    def __init__(
        self,
        problem: Problem,
        latent: Latent,
        chains: int,
        seed: np.random.SeedSequence,
        persist: bool,
    ):
        self.problem, self.persist = problem, persist
        layout = Layout(problem, latent)
        self.chains = [Chain(layout, np.random.default_rng(child)) for child in seed.spawn(chains)]
        self.kept = np.empty((chains, 0, problem.size + len(problem.learned)))

    def run(self, draws: int, progress: Progress) -> Draws:
        if not self.kept.size:
            self._advance(_WARM_UP, True, progress)
            if not (self.persist or any(chain.is_sparse for chain in self.chains)):
                raise Unsuitable
        more = self._advance(draws - self.kept.shape[1], False, progress)
        self.kept = np.concatenate([self.kept, more], axis=1)
        theta, logs = np.split(self.kept, [self.problem.size], axis=2)
        return Draws(self.problem.coefficients(theta), None, np.exp(logs))

    def _advance(self, draws: int, tune: bool, progress: Progress) -> np.ndarray:
        found = np.empty((len(self.chains), draws, self.kept.shape[2]))

        def step(i: int, start: int, stop: int) -> None:
            for draw in range(start, stop):
                found[i, draw] = self.chains[i].sweep(tune)

        steps = [partial(step, i) for i in range(len(self.chains))]
        run_chains(steps, draws, "Warming up" if tune else "Sampling", progress)
        return found


class Layout:
    """What the chains share. The linear predictor is `fixed` + Aη + F·flat, as in `Collapsed`."""

    def __init__(self, problem: Problem, latent: Latent):
        self.problem, self.latent, self.model = problem, latent, Collapsed.of(problem)
        self.draw = native.address(latent.draw, native.DRAW_LATENT)
        X, self.columns = problem.matrix(), columns_of(problem.penalised)
        self.At = np.ascontiguousarray((X[:, self.columns] * self.model.size).T)
        self.Ft = np.ascontiguousarray(X[:, problem.flat_columns].T)
        self.fixed = X @ problem.loc + (0.0 if problem.offset is None else problem.offset)
        self.target = target_of(self.model)._replace(rss=0.0, passes=2, partial_below=np.inf)
        if len(self.target.gram) or len(X) > 2 * len(self.target.z) + 2:
            # The Gram matrix changes with the precisions, so drawing all of η would cost too much.
            self.target = self.target._replace(gram=np.zeros((1, 1)), collapse_above=np.inf)
        free = [isinstance(b.scale, Positive) and np.isinf(b.prior.cap) for b in problem.penalised]
        self.rescaled = np.array(free)[self.target.block_of]
        self.rescaled_logs = 1.0 * self.model.powers[free].any(axis=0)
        self.rescaled_logs[0] = 0.0
        self.levels = separated_levels(problem)


class Chain:
    """One chain, with its own weighted copy of the columns."""

    def __init__(self, layout: Layout, rng: np.random.Generator):
        self.layout, self.rng, self.step_size = layout, rng, 0.3
        At, z, squared_norms = (
            np.empty_like(part) for part in (layout.At, layout.fixed, layout.At[:, 0])
        )
        self.target = layout.target._replace(At=At, z=z, squared_norms=squared_norms)
        self.state, self.flat = empty_state(self.target), np.zeros(len(layout.Ft))
        for i, unknown in layout.model.unknowns.items():
            self.state.h[i] = np.log(unknown.landmarks.max()) - rng.uniform(2, 6)
        self.fit = np.zeros(len(layout.fixed))
        """Aη + F·flat."""

    @property
    def is_sparse(self) -> bool:
        """Whether the chain draws all of η when it must, or can do without that."""
        ratio = self.state.inactive_variances @ self.state.scales**2
        return bool(np.isfinite(self.target.collapse_above) or ratio < 10 * self.target.active_size)

    def sweep(self, tune: bool) -> np.ndarray:
        """Move on, and return θ and the logs of the learned scales."""
        layout, state, rng = self.layout, self.state, self.rng
        sqrt_omega = np.empty(len(self.fit))
        _draw_sqrt_omega(
            layout.draw, layout.latent.counts, layout.fixed + self.fit, rng, sqrt_omega
        )
        z = layout.latent.pull / sqrt_omega - sqrt_omega * layout.fixed
        Q, upper = np.linalg.qr((layout.Ft * sqrt_omega).T)
        Qt = np.ascontiguousarray(Q.T)
        _reweigh(layout.At, sqrt_omega, Qt, self.target.At, self.target.squared_norms)
        self.target.z[:] = z - Q @ (Qt @ z)
        eta, h = np.empty((1, len(state.eta))), np.empty((1, len(state.h)))
        advance(self.target, state, rng, 1, tune, eta, h)
        self.fit = np.dot(state.eta, layout.At)
        if len(self.flat):
            noisy = Qt @ (z - sqrt_omega * self.fit) + rng.standard_normal(len(Qt))
            self.flat = lapack.dtrtrs(upper, noisy)[0]
            self.fit += self.flat @ layout.Ft
        if layout.rescaled.any():
            self._rescale(tune)
        theta = layout.problem.loc.copy()
        theta[layout.columns] += state.eta * layout.model.size
        theta[layout.problem.flat_columns] += self.flat
        if layout.levels:
            self._move_levels(theta)
        return np.concatenate([theta, state.h[1:]])

    def _move_levels(self, theta: np.ndarray) -> None:
        layout, state = self.layout, self.state
        h, psi = np.r_[0.0, 0.0, state.h[1:]], np.zeros(len(theta))
        psi[layout.columns] = state.raw_psi
        for levels in layout.levels:
            levels.move(theta[None], psi[None], h[None], self.rng)
        state.raw_psi[:], distance = psi[layout.columns], theta - layout.problem.loc
        state.eta[:] = distance[layout.columns] / layout.model.size
        self.flat = distance[layout.problem.flat_columns]
        self.fit = np.dot(state.eta, layout.At) + self.flat @ layout.Ft

    def _rescale(self, tune: bool) -> None:
        """Multiply the coefficients and their learned scales by one factor, by a Metropolis step.

        Near separation, ω constrains that direction far more tightly than the data do. The Jacobian
        cancels against the prior for every coefficient but the flat ones.
        """
        layout, state, problem = self.layout, self.state, self.layout.problem
        unscaled = ~layout.rescaled
        unscaled_fit = np.dot(state.eta[unscaled], layout.At[unscaled])
        scaled_fit, jump = self.fit - unscaled_fit, self.rng.standard_normal()
        logs = np.array([0.0, self.step_size * (np.sign(jump) + 0.3 * jump)])
        given = Given(layout.fixed + unscaled_fit + np.exp(logs)[:, None] * scaled_fit, 1.0, 1.0)
        given = given._replace(trials=problem.trials_or_one)
        log_density = problem.family.total(problem.y, problem.row_weights, given)
        log_density += len(self.flat) * logs
        for i, unknown in layout.model.unknowns.items():
            log_density += unknown.log_density_of_log(state.h[i] + layout.rescaled_logs[i] * logs)
        accepted = log_density[0] - log_density[1] < self.rng.standard_exponential()
        if accepted:
            state.eta[layout.rescaled] *= (factor := np.exp(logs[1]))
            state.h[:] += layout.rescaled_logs * logs[1]
            self.flat, self.fit = factor * self.flat, unscaled_fit + factor * scaled_fit
        if tune:
            self.step_size *= np.exp(0.15 * (accepted - 0.35))


@entry
def _draw_sqrt_omega(
    draw: int, counts: np.ndarray, eta: np.ndarray, rng: np.random.Generator, out: np.ndarray
) -> None:
    """Draw each row's latent precision ω, and set `out` to its square root."""
    for i, count in enumerate(counts):
        total = 0.0
        for _ in range(count):
            total += call(draw, (eta[i], rng))
        out[i] = np.sqrt(total)


@entry
def _reweigh(
    At: np.ndarray,
    sqrt_omega: np.ndarray,
    Qt: np.ndarray,
    out: np.ndarray,
    squared_norms: np.ndarray,
) -> None:
    """Weight each column by √ω, and take out its part along the orthonormal rows of `Qt`."""
    for j in range(len(At)):
        column = out[j]
        for i in range(len(sqrt_omega)):
            column[i] = At[j, i] * sqrt_omega[i]
        for k in range(len(Qt)):
            add_scaled(column, -dot(Qt[k], column), Qt[k])
        squared_norms[j] = dot(column, column)
