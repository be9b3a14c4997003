"""Start the sampler that the user named, or the one that the routing table prefers."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayeslm.errors import BayeslmError
from bayeslm.mcmc.base import Progress, Sampler, Unsuitable, silent
from bayeslm.mcmc.rotated import Rotated
from bayeslm.mcmc.routes import ROUTES, Request
from bayeslm.spec.draws import Draws
from bayeslm.spec.existence import require_posterior
from bayeslm.spec.problem import Problem
from bayeslm.threads import one_blas_thread


class FirstSuitable:
    """Run one sampler after another until one suits the posterior, and take on its name.

    The draws of a sampler that raises `Unsuitable` are all discarded.
    """

    def __init__(self, candidates: Iterator[Sampler]):
        self.candidates = candidates
        self._take_next()

    def _take_next(self) -> None:
        self.current = current = next(self.candidates)
        self.name, self.reason, self.independent = current.name, current.reason, current.independent

    def run(self, draws: int, progress: Progress) -> Draws:
        while True:
            try:
                return self.current.run(draws, progress)
            except Unsuitable:
                self._take_next()


def structured_sampler(
    problem: Problem,
    chains: int,
    seed: np.random.SeedSequence,
    route: str = "auto",
    names: Sequence[str] = (),
) -> Sampler:
    """Return the sampler of a route, or under "auto" the fastest that the model allows."""
    # The Gaussian samplers without groups have their own way with wide data.
    rotates = route != "nuts" and (problem.groups or not problem.family.least_squares)
    if rotates and Rotated.applies(problem):
        inner, outer = seed.spawn(2)
        return Rotated(problem, lambda less: structured_sampler(less, chains, inner, route), outer)
    request = Request(problem, chains, seed, route != "auto", names)
    return FirstSuitable(_named(route, request) if request.named else _preferred(request))


def _preferred(request: Request) -> Iterator[Sampler]:
    for route in ROUTES.values():
        if route.obstacle(request) is None and route.preferred(request):
            yield from route.samplers(request)


def _named(name: str, request: Request) -> Iterator[Sampler]:
    route = ROUTES[name]
    if (obstacle := route.obstacle(request)) is None:
        for sampler in route.samplers(request):
            sampler.reason = f'The sampler "{name}" was asked for. {route.method}'
            yield sampler
        obstacle = "it found no approximation of the posterior to start from"
    raise BayeslmError(
        f'sampler="{name}" cannot run this model: {obstacle}. Use sampler="auto", which picks one '
        "that can."
    )


def brief_run(problem: Problem) -> Draws:
    """A run that is short where draws are costly, and whose seed never changes."""
    require_posterior(problem)
    work, most = (
        len(problem.R) ** 2 * problem.size,
        4000 if problem.family.least_squares and not problem.groups else 1000,
    )
    with one_blas_thread():
        sampler = structured_sampler(problem, 2, np.random.SeedSequence(0))
        return sampler.run(int(np.clip(2e9 / max(work, 1), 400, most)), silent)
