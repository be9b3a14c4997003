"""Run a sampler until its draws can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeslm.errors import BayeslmError, unknown
from bayeslm.mcmc.base import Progress, Sampler
from bayeslm.mcmc.choice import structured_sampler
from bayeslm.mcmc.diagnostics import diagnose, suspects, time_order
from bayeslm.mcmc.routes import ROUTES
from bayeslm.spec.draws import Draws
from bayeslm.spec.existence import require_posterior
from bayeslm.spec.problem import Problem
from bayeslm.threads import one_blas_thread

SAMPLERS = ("auto", *ROUTES)
FIRST_DRAWS = 1000
MOST_DRAWS = 16_000
"""The cap on each chain's draws when their number is left open."""
MOST_VALUES = 250_000_000
"""The cap on chains × draws × coefficients, which is 2 GB."""


@dataclass(frozen=True)
class Run:
    sampler: Sampler
    draws: Draws
    converged: bool


def sample(
    problem: Problem,
    names: Sequence[str],
    kind: str,
    draws: int | None,
    chains: int,
    seed: int,
    progress: Progress,
) -> Run:
    """Draw `draws` times in each chain or, if that is None, until the diagnostics pass."""
    if kind not in SAMPLERS:
        raise unknown("sampler", kind, SAMPLERS)
    require_posterior(problem, names)
    sequence = np.random.SeedSequence(seed)
    count = draws or FIRST_DRAWS
    size = problem.size + problem.effects
    cap = draws or min(MOST_DRAWS, MOST_VALUES // (chains * size))
    if (values := chains * count * size) > MOST_VALUES:
        raise BayeslmError(
            f"Chains × draws × coefficients comes to {values:,}, more than the limit of "
            f"{MOST_VALUES:,}. Ask for fewer draws or chains."
        )
    with one_blas_thread():
        sampler = structured_sampler(problem, chains, sequence, kind, names)
        while True:
            result = sampler.run(count, progress)
            if sampler.independent:
                return Run(sampler, result, True)
            parameters, order = result.parameters(), time_order(result.stats)
            doubtful = parameters[suspects(parameters, order)]
            if not len(doubtful) or not (diagnostics := diagnose(doubtful, order)).failing.any():
                return Run(sampler, result, not np.any(result.stats.get("diverging", False)))
            if count >= cap:
                return Run(sampler, result, False)
            growth = np.clip(np.nan_to_num(1.25 * diagnostics.shortfall, nan=4), 1.5, 4)
            count = min(cap, 500 * math.ceil(count * growth / 500))
