"""The sampler for a Gaussian model with group effects."""

from dataclasses import replace

import numpy as np

from bayeslm.errors import BayeslmError
from bayeslm.inference.parameters import Positive
from bayeslm.inference.problem import Problem
from bayeslm.inference.samplers.arrowhead import Arrowhead, Factored
from bayeslm.inference.samplers.base import Draws, Progress
from bayeslm.inference.samplers.batch import Batch
from bayeslm.inference.samplers.hamiltonian_kernel import Kernel, State
from bayeslm.inference.samplers.strands import Strands

_WARM_UP = 150


class Grouped:
    """A sweep draws the priors' local variances, then each scale with all coefficients and effects
    integrated out, then those exactly. h is as in `Batch`."""

    name = "grouped"
    reason = (
        "Given the scales the model is Normal, so the scales are sampled with all the effects "
        "integrated out, and the effects are then drawn exactly, group by group."
    )
    independent = False

    def __init__(self, problem: Problem, chains: int, seed: np.random.SeedSequence):
        self.system, self.batch = Arrowhead(problem), Batch(problem)
        self.rng = np.random.default_rng(seed)
        self.kernel, size = Kernel(self.batch, self.rng), self.system.size
        work = self.system.between.size * (20 + size / 4) + size**2 * (40 + size / 10)
        self.strands = Strands(chains, 0.02 + work / 1e6, True)
        sigma = problem.null_nuisance[0] if isinstance(problem.noise, Positive) else problem.noise
        h = np.tile([np.log(sigma), 0.0, *self.batch.scale_starts()], (self.strands.rows, 1))
        # Each chain starts at its own point, so that R-hat can show one that has not forgotten it.
        steps = self.rng.uniform(-2, 1, (len(h), len(self.batch.free)))
        h[:, self.batch.free] += steps[self.strands.superchains]
        theta = np.tile(self.system.start, (len(h), 1))
        self.state = State(theta, h, np.ones(theta.shape), np.full((1, h.shape[1]), 0.5))
        self.current = self._factor(h)

    def _factor(self, h: np.ndarray) -> Factored:
        precision = self.kernel.precision(self.state, h)
        found = self.system.factor(np.exp(h[:, 0]), precision, self.batch.roots(h))
        total = found.log_marginal + self.batch.log_hyperprior(h)
        return replace(found, log_marginal=np.where(np.isnan(total), -np.inf, total))

    def sweep(self, tuning: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Move every chain once. Returns θ with the group effects, and h."""
        state = self.state
        if self.kernel.mixed:
            self.kernel.move_variances(state)
            self.current = self._factor(state.h)
        for i in self.batch.free * (1 if self.strands.thin > 1 else 2):
            proposed = self._factor(h := self.kernel.propose(state, i, 0))
            gain = proposed.log_marginal - self.current.log_marginal
            self.current = proposed.where(
                self.kernel.settle(state, h, gain, i, 0, tuning), self.current
            )
        state.theta, effects = self.system.draw(
            self.current, np.exp(state.h[:, 0]), self.batch.roots(state.h), self.rng
        )
        return np.hstack([state.theta, effects]), state.h

    def run(self, draws: int, progress: Progress) -> Draws:
        with np.errstate(all="ignore"):
            for sweep in range(0 if self.strands.kept else _WARM_UP):
                self.sweep(0.6 if sweep < _WARM_UP / 2 else 0.15)
                progress("Warming up", sweep + 1, _WARM_UP)
            if not np.isfinite(self.current.log_marginal).all():
                raise BayeslmError(
                    "The columns are too nearly dependent to fit with group effects."
                )
            theta, h = self.strands.draws(draws, self.sweep, progress)
            return self.batch.draws(theta, h, self.strands.stats(draws))
