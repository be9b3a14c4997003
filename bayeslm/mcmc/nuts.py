"""The `nuts` sampler: the No-U-Turn sampler, run by nutpie on the PyMC model.

NUTS is Hamiltonian Monte Carlo (Neal 2011) that extends each trajectory until it turns back, and
picks a point along it in a way that leaves the posterior invariant. It uses none of the model's
structure, and none of the other samplers' algebra, so the tests hold them to it.
"""

import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout

import numpy as np

from bayeslm.mcmc.base import Progress, silent
from bayeslm.spec import graph
from bayeslm.spec.draws import Draws
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem

_RENAMED = {"maxdepth_reached": "reached_max_treedepth"}


class Nuts:
    """`pm.sample` on `graph.build`. It cannot resume, so a longer run starts again."""

    name = "nuts"
    reason = "So many group effects have no faster exact route in this family, so NUTS ran."
    independent = False

    def __init__(
        self, problem: Problem, names: Sequence[str], chains: int, seed: np.random.SeedSequence
    ):
        self.problem, self.chains, self.seed = problem, chains, int(seed.generate_state(1)[0])
        self.model = graph.build(problem, names)

    def run(self, draws: int, progress: Progress) -> Draws:
        import pymc as pm

        problem = self.problem
        noise = ["sigma"] if isinstance(problem.noise, Positive) else []
        shape = [graph.shape_name(problem)] if isinstance(problem.shape, Positive) else []
        grouped = ["group_parameters", "group_effects"] if problem.groups else []
        scales = graph.scale_names(problem)
        # PyMC draws its own bar, on standard output, where results belong.
        with warnings.catch_warnings(), redirect_stdout(sys.stderr):
            warnings.filterwarnings("ignore", module="pytensor|pymc|nutpie|arviz")
            idata = pm.sample(
                draws,
                tune=1000,
                chains=self.chains,
                random_seed=self.seed,
                model=self.model,
                nuts_sampler="nutpie",
                nuts=self._settings(),
                initvals=self._start(),
                compile_kwargs={"jitter_rvs": self._unit_free_variables()},
                var_names=["beta", *noise, *shape, *scales, *grouped],
                compute_convergence_checks=False,
                quiet=progress is silent,
                progressbar=progress is not silent,
            )
        posterior = idata.posterior
        beta = posterior["beta"].values
        # nutpie catches Ctrl-C and returns what it has, with unfinished chains padded by NaN.
        if beta.shape[:2] != (self.chains, draws) or np.isnan(beta).any():
            raise KeyboardInterrupt
        return Draws(
            beta,
            posterior["sigma"].values if noise else None,
            np.dstack([beta[..., :0], *(posterior[name].values for name in scales)]),
            {
                _RENAMED.get(name, name): values.values
                for name, values in idata.sample_stats.items()
                if values.ndim == 2 and values.dtype.kind in "biuf"
            },
            posterior[shape[0]].values if shape else None,
            *(posterior[name].values for name in grouped),
        )

    def _settings(self) -> dict:
        """Low-rank adaptation pays in few dimensions. Funnels need smaller steps."""
        problem = self.problem
        size = problem.size + problem.effects
        funnels = problem.groups or not problem.has_mode
        return {
            "adaptation": "low_rank" if size <= 200 else "diag",
            "target_accept": 0.95 if funnels else 0.8,
        }

    def _unit_free_variables(self) -> set:
        """Those that PyMC's jitter of ±1 suits: logged or standardised ones."""
        coefficients = graph.variable_names(self.problem)
        return {rv for rv in self.model.free_RVs if rv.name not in coefficients}

    def _start(self) -> dict:
        """Near the fit with no slopes. PyMC's own start, within 1 of 0, ignores the data's units.

        Not exactly there, because nutpie refuses a start at which a gradient is zero.
        """
        problem, (sigma, shape) = self.problem, self.problem.null_nuisance
        steps = sigma / problem.linearised(problem.null_theta, sigma, shape).lengths
        nudge = np.random.default_rng(self.seed).uniform(-0.1, 0.1, problem.size) * steps
        point = graph.point_of(problem, problem.null_theta + nudge, sigma, shape)
        return {rv.name: point[rv.name] for rv in self.model.free_RVs if rv.name in point}
