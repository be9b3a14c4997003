"""The `grouped` sampler: a collapsed sampler for a Gaussian model with group effects.

Given σ, the prior scales, the group covariances and the local variances ψ, the coefficients and
effects are jointly Normal, so they can be integrated out. `arrowhead` does that algebra. A sweep
has three steps:

1. Draw ψ given the coefficients, if a prior is a scale mixture of Normals.
2. Update each hyperparameter by random-walk Metropolis on its marginal posterior given ψ, with all
   coefficients and effects integrated out.
3. Draw the coefficients and effects from their Normal conditional.

Steps 2 and 3 are together one update of a block given ψ, as in Rajaratnam et al. (2019). It is
exact because nothing uses the old coefficients between the two. The step sizes adapt only in the
warm-up. Since no scale is updated given its own effects, a small group sd makes no funnel.
"""

from dataclasses import replace

import numpy as np

from bayeslm.errors import BayeslmError
from bayeslm.mcmc.arrowhead import Arrowhead, Factored
from bayeslm.mcmc.base import Progress
from bayeslm.mcmc.hamiltonian_kernel import Kernel, State
from bayeslm.mcmc.short_chains import ShortChains
from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.spec.draws import Draws
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem

_WARM_UP = 150


class Grouped:
    """Chains of those sweeps. `VectorisedModel` defines the hyperparameters h."""

    name = "grouped"
    reason = (
        "Given the scales the model is Normal, so the scales are sampled with all the effects "
        "integrated out, and the effects are then drawn exactly, group by group."
    )
    independent = False

    def __init__(self, problem: Problem, chains: int, seed: np.random.SeedSequence):
        self.system, self.model = Arrowhead(problem), VectorisedModel(problem)
        self.rng = np.random.default_rng(seed)
        self.kernel, size = Kernel(self.model, self.rng), self.system.size
        work = self.system.between.size * (20 + size / 4) + size**2 * (40 + size / 10)
        self.short_chains = ShortChains(chains, 0.02 + work / 1e6, True)
        sigma = problem.null_nuisance[0] if isinstance(problem.noise, Positive) else problem.noise
        h = np.tile([np.log(sigma), 0.0, *self.model.scale_starts()], (self.short_chains.total, 1))
        # Each chain starts at its own point, so that R-hat can show one that has not forgotten it.
        steps = self.rng.uniform(-2, 1, (len(h), len(self.model.free)))
        h[:, self.model.free] += steps[self.short_chains.superchains]
        theta = np.tile(self.system.start, (len(h), 1))
        self.state = State(theta, h, np.ones(theta.shape), np.full((1, h.shape[1]), 0.5))
        self.current = self._factor(h)

    def _factor(self, h: np.ndarray) -> Factored:
        """Factorise at h. The result's `log_marginal` includes the hyperprior."""
        precision = self.kernel.precision(self.state, h)
        found = self.system.factor(np.exp(h[:, 0]), precision, self.model.cholesky_factors(h))
        total = found.log_marginal + self.model.log_hyperprior(h)
        return replace(found, log_marginal=np.where(np.isnan(total), -np.inf, total))

    def sweep(self, tuning: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Move every chain once. Returns θ with the group effects, and h."""
        state = self.state
        if self.kernel.has_mixtures:
            self.kernel.move_variances(state)
            self.current = self._factor(state.h)
        for i in self.model.free * (1 if self.short_chains.thin > 1 else 2):
            proposed = self._factor(h := self.kernel.propose(state, i, 0))
            log_ratio = proposed.log_marginal - self.current.log_marginal
            self.current = proposed.where(
                self.kernel.accept(state, h, log_ratio, i, 0, tuning), self.current
            )
        state.theta, effects = self.system.draw(
            self.current, np.exp(state.h[:, 0]), self.model.cholesky_factors(state.h), self.rng
        )
        return np.hstack([state.theta, effects]), state.h

    def run(self, draws: int, progress: Progress) -> Draws:
        with np.errstate(all="ignore"):
            for sweep in range(0 if self.short_chains.kept else _WARM_UP):
                self.sweep(0.6 if sweep < _WARM_UP / 2 else 0.15)
                progress("Warming up", sweep + 1, _WARM_UP)
            if not np.isfinite(self.current.log_marginal).all():
                raise BayeslmError(
                    "The columns are too nearly dependent to fit with group effects."
                )
            theta, h = self.short_chains.draws(draws, self.sweep, progress)
            return self.model.draws(theta, h, self.short_chains.stats(draws))
