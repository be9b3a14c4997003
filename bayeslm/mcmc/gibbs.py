"""The `gibbs` sampler, for a Gaussian model whose priors are scale mixtures of Normals.

The Laplace, Student t and horseshoe priors are each Normal given a local variance ψⱼ for every
coefficient. Given ψ the model is a ridge regression, as in the Bayesian lasso of Park and Casella
(2008). With the coefficients η and the log scales h of `Collapsed`, a sweep has three steps:

1. Draw ψ given η and h.
2. Update h by slice sampling, first given η, and then with η integrated out.
3. Draw all of η from its Normal conditional. Wide data use the method of Bhattacharya et al.
   (2016), whose factorisation is in the dimension of the rows.

Each step leaves a conditional distribution of the posterior invariant. The collapsed update of h
and step 3 are together one update of the block (h, η) given ψ (Rajaratnam et al. 2019). The slice
widths adapt only in the warm-up. `gibbs_kernel` holds the sweep, and the cheaper steps that large
or sparse models add to it.
"""

from copy import deepcopy
from functools import partial

import numpy as np
from scipy import linalg

from bayeslm.errors import BayeslmError
from bayeslm.mcmc.base import Progress
from bayeslm.mcmc.chains import run_chains
from bayeslm.mcmc.collapsed import Collapsed
from bayeslm.mcmc.gibbs_kernel import advance
from bayeslm.mcmc.gibbs_layout import State, empty_state, target_of
from bayeslm.spec.draws import Draws

_WARM_UP = 120


class Gibbs:
    """Chains of `gibbs_kernel.advance`: their start, their warm-up and their draws."""

    name = "gibbs"
    independent = False

    def __init__(self, model: Collapsed, chains: int, seed: np.random.SeedSequence):
        self.model, self.chains, self.target = model, chains, target_of(model)
        rows, p = model.A.shape
        space = f"{p:,} coefficients" if len(self.target.gram) else f"{rows:,} rows"
        self.reason = (
            "The priors are Normal given their variances, so a Gibbs sampler draws the "
            f"coefficients exactly, working in the dimension of the {space}."
        )
        # A sweep of a small model costs less than diagnosing its draw, so keep one in several.
        self.sweeps = 2 if p <= 32 else 1
        self.last_seed, *seeds = seed.spawn(1 + max(chains, 2))
        self.rngs = [np.random.default_rng(child) for child in seeds]
        self.states = [self._start(rng, tight=i % 2 == 0) for i, rng in enumerate(self.rngs)]
        self.etas, self.hs = np.empty((chains, 0, p)), np.empty((chains, 0, model.powers.shape[1]))

    def run(self, draws: int, progress: Progress) -> Draws:
        if self.hs.shape[1] == 0:
            self._warm_up(progress)
        etas, hs = self._advance(self.chains, draws - self.hs.shape[1], False, progress)
        self.etas = np.concatenate([self.etas, etas], axis=1)
        self.hs = np.concatenate([self.hs, hs], axis=1)
        return self.model.draws(self.etas, self.hs, np.random.default_rng(self.last_seed))

    def _advance(
        self, chains: int, draws: int, tune: bool, progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        etas, hs = (np.empty((chains, draws, kept.shape[2])) for kept in (self.etas, self.hs))

        def step(chain: int, start: int, stop: int) -> None:
            out = etas[chain, start:stop], hs[chain, start:stop]
            advance(self.target, self.states[chain], self.rngs[chain], self.sweeps, tune, *out)

        stage = "Warming up" if tune else "Sampling"
        run_chains([partial(step, chain) for chain in range(chains)], draws, stage, progress)
        if not np.isfinite(etas).all():
            raise BayeslmError(
                "The priors' scales and the columns' sizes are too far apart to compute with. "
                "Pass standardize=True, or give priors in the data's units."
            )
        return etas, hs

    def _start(self, rng: np.random.Generator, tight: bool) -> State:
        """A state that fits the data closely with a small σ, or one that fits nothing."""
        model, state = self.model, empty_state(self.target)
        state.h[0] = np.log(model.sigma_range[0 if tight else 1])
        for i, unknown in model.unknowns.items():
            if i:
                state.h[i] = np.log(unknown.landmarks.max() / (1 if tight else 30))
            state.h[i] += rng.uniform(-0.3, 0.3)
        if tight and len(model.z):
            state.eta[:] = linalg.lstsq(model.A, model.z, lapack_driver="gelsy")[0]
        return state

    def _warm_up(self, progress: Progress) -> None:
        """Tune the chains, and move any that is trapped in a mode of negligible mass.

        A prior at odds with the data makes two modes: large coefficients with a small σ, and the
        reverse. Where their masses may be comparable the chains stay apart, and R-hat shows it.
        """
        etas, hs = self._advance(len(self.states), _WARM_UP, True, progress)
        etas, hs = etas[:, _WARM_UP // 2 :], hs[:, _WARM_UP // 2 :]
        paths = np.concatenate([hs, etas], axis=2)
        if np.all(paths.min(axis=1).max(axis=0) <= paths.max(axis=1).min(axis=0)):
            return
        masses = np.array([self._log_mass(eta, h) for eta, h in zip(etas, hs, strict=True)])
        best = self.states[int(np.argmax(masses))]
        for chain in np.flatnonzero(masses < masses.max() - 7 - etas.shape[2] / 2):
            self.states[chain] = deepcopy(best)
        self._advance(len(self.states), _WARM_UP, True, progress)

    def _log_mass(self, eta: np.ndarray, h: np.ndarray) -> float:
        """Estimate the log mass of the mode that these draws lie in: log density + log volume."""
        model, sigma = self.model, np.exp(h[:, 0])
        theta = model.theta(eta, sigma, np.zeros((len(h), len(model.flat_upper))))
        log_density = -model.dof * h[:, 0] - model.problem.rss(theta) / (2 * sigma**2)
        log_density += model.problem.log_prior(theta, sigma, np.exp(h[:, 1:].T))
        log_density += sum(
            unknown.log_density_of_log(h[:, i]) for i, unknown in model.unknowns.items()
        )
        scales = np.exp(model.powers @ h.mean(axis=0))[self.target.block_of]
        signal = linalg.svdvals(model.A * scales) / sigma.mean()
        return float(log_density.mean() + np.log(scales).sum() - 0.5 * np.log1p(signal**2).sum())
