"""The routing table: which samplers can run a model, and which of them "auto" prefers.

A route is one name that `sampler=` accepts. "auto" goes down `ROUTES` and takes the first route
that has no obstacle and is preferred. A route that the user names needs only to have no obstacle.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeslm.errors import warn
from bayeslm.families.base import Latent
from bayeslm.mcmc.base import Sampler
from bayeslm.mcmc.collapsed import Collapsed
from bayeslm.mcmc.direct import Direct
from bayeslm.mcmc.grouped import Grouped
from bayeslm.mcmc.hamiltonian import Hamiltonian
from bayeslm.mcmc.independence import Independence
from bayeslm.mcmc.nuts import Nuts
from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.mode.point import Point
from bayeslm.spec.problem import Problem

_MOST_CELLS_FOR_AUGMENTED = 20_000_000
"""Each of its chains keeps a weighted copy of the design."""
_MOST_FOR_HMC_WITH_GROUPS = 2000
"""Its mass matrix is dense in the coefficients and group effects."""
_MOST_FOR_METROPOLIS = 300
"""With more coefficients than this, independent proposals are seldom accepted."""
_MOST_FOR_GROUPED = 200
"""The order of the dense matrix that `grouped` factorises at every step, past which `hmc` wins."""
_FEW_COEFFICIENTS = 33
"""Up to this many, `hmc` is faster than `augmented`."""
_COEFFICIENTS_PER_TRIAL = 10
"""Each trial in a row costs a Pólya-Gamma draw, which is about the cost of this many columns."""

_NOT_GAUSSIAN = "it needs the Gaussian family with the identity link"
_HAS_GROUPS = "it does not handle group effects"
_HAS_KNOWN_SDS = "it does not handle a known sd for each row"


@dataclass(frozen=True)
class Request:
    """A posterior to sample, with the work that several routes share, each done at most once."""

    problem: Problem
    chains: int
    seed: np.random.SeedSequence
    named: bool = False
    """Whether the user named the route, which then may not give way to another."""
    names: Sequence[str] = ()
    """The coefficients' labels in the PyMC model."""

    @cached_property
    def collapsed(self) -> Collapsed:
        return Collapsed.of(self.problem)

    @cached_property
    def direct(self) -> Direct:
        return Direct(self.collapsed, self.chains, self.seed)

    @cached_property
    def latent(self) -> Latent | None:
        problem = self.problem
        return problem.family.latent(problem.y, problem.row_weights, problem.trials_or_one)

    @cached_property
    def vectorised(self) -> VectorisedModel:
        return VectorisedModel(self.problem)

    @cached_property
    def modes(self) -> list[Point]:
        return self.vectorised.modes()

    @cached_property
    def seeds(self) -> dict[str, np.random.SeedSequence]:
        """A seed for each of the samplers that may follow one another.

        None depends on which ran before, so naming the route that "auto" took repeats its draws.
        """
        augmented = others = self.seed
        if _augmented_obstacle(self) is None and _prefers_augmented(self):
            augmented, others = self.seed.spawn(2)
        metropolis, hmc, widened = others.spawn(3)
        return {"augmented": augmented, "metropolis": metropolis, "hmc": hmc, "widened": widened}


@dataclass(frozen=True)
class Route:
    method: str
    """What it does, in a sentence for the user who named it."""
    obstacle: Callable[[Request], str | None]
    """Why it cannot run the model, or None if it can."""
    samplers: Callable[[Request], Iterator[Sampler]]
    """Its samplers. Each is built only if the one before has raised `Unsuitable`."""
    preferred: Callable[[Request], bool] = lambda request: True
    """Whether "auto" takes it rather than a later route."""


def _gibbs_obstacle(request: Request) -> str | None:
    if not request.problem.family.least_squares:
        return _NOT_GAUSSIAN
    return _HAS_GROUPS if request.problem.groups else None


def _gibbs(request: Request) -> Iterator[Sampler]:
    from bayeslm.mcmc.gibbs import Gibbs  # Loads numba.

    yield Gibbs(request.collapsed, request.chains, request.seed)


def _direct_obstacle(request: Request) -> str | None:
    if obstacle := _gibbs_obstacle(request):
        return obstacle
    if not Direct.applies(request.collapsed):
        return "it needs Normal or flat priors on the coefficients, whose scales move together"
    if not request.direct.accurate:
        return "it would lose accuracy on these data"
    return None


def _direct(request: Request) -> Iterator[Sampler]:
    yield request.direct


def _grouped_obstacle(request: Request) -> str | None:
    if not request.problem.family.least_squares:
        return _NOT_GAUSSIAN
    return None if request.problem.groups else "it needs group effects"


def _prefers_grouped(request: Request) -> bool:
    """`grouped` factorises all but the largest group term at every step, and `hmc` seldom does."""
    problem = request.problem
    largest = max(group.count * group.width for group in problem.groups)
    dense = problem.size + problem.effects - largest
    # With far more coefficients than rows, the trajectories of `hmc` need very small steps.
    hmc_is_faster = _MOST_FOR_GROUPED < dense < 2 * len(problem.y)
    return not (hmc_is_faster and _hmc_obstacle(request) is None)


def _grouped(request: Request) -> Iterator[Sampler]:
    yield Grouped(request.problem, request.chains, request.seed)


def _augmented_obstacle(request: Request) -> str | None:
    problem = request.problem
    if problem.groups:
        return _HAS_GROUPS
    if problem.has_mode:
        return "it needs a horseshoe prior"
    if problem.X.size > _MOST_CELLS_FOR_AUGMENTED:
        return f"the design has more than {_MOST_CELLS_FOR_AUGMENTED:,} cells"
    if request.latent is None:
        return "it needs a logit link, and a whole number of trials, at least one, in each row"
    return None


def _prefers_augmented(request: Request) -> bool:
    assert request.latent is not None
    size, trials = request.problem.size, request.latent.counts.mean()
    return size > _FEW_COEFFICIENTS and trials <= size / _COEFFICIENTS_PER_TRIAL


def _augmented(request: Request) -> Iterator[Sampler]:
    from bayeslm.mcmc.augmented import Augmented  # Loads numba.

    assert request.latent is not None
    seed = request.seeds["augmented"]
    yield Augmented(request.problem, request.latent, request.chains, seed, persist=request.named)


def _metropolis_obstacle(request: Request) -> str | None:
    problem = request.problem
    if problem.groups:
        return _HAS_GROUPS
    if problem.known_sd is not None:
        return _HAS_KNOWN_SDS
    if problem.learned:
        return "it does not handle a prior whose scale is learned"
    if not problem.has_mode:
        return "a horseshoe's spike at zero has no Normal approximation"
    if problem.size >= problem.n:
        return "it needs more rows than coefficients"
    if len(request.modes) > 1:
        return "the posterior has several modes, and it would visit only one"
    return None


def _prefers_metropolis(request: Request) -> bool:
    return request.problem.size < _MOST_FOR_METROPOLIS


def _metropolis(request: Request) -> Iterator[Sampler]:
    """Try proposals tuned by a pilot run, and then wider ones for σ and the shape."""
    common, seeds = (request.vectorised, request.modes[0], request.chains), request.seeds
    if (tuned := Independence(*common, seeds["metropolis"])).safe:
        yield tuned
    if request.vectorised.free and tuned.close:
        widened = Independence(*common, seeds["widened"], widening=2.0)
        if widened.safe:
            yield widened
    if request.named and (untuned := Independence(*common, seeds["metropolis"], pilot=False)).safe:
        warn(
            'The posterior is too far from Normal for sampler="metropolis", which may miss its '
            'tails even if the diagnostics pass. Use sampler="auto".'
        )
        yield untuned


def _hmc_obstacle(request: Request) -> str | None:
    problem = request.problem
    if problem.known_sd is not None:
        return _HAS_KNOWN_SDS
    if problem.groups and problem.size + problem.effects > _MOST_FOR_HMC_WITH_GROUPS:
        return f"there are more than {_MOST_FOR_HMC_WITH_GROUPS:,} coefficients and group effects"
    return None


def _hmc(request: Request) -> Iterator[Sampler]:
    seed = request.seed if request.problem.groups else request.seeds["hmc"]
    yield Hamiltonian(request.vectorised, request.modes, request.chains, seed)


def _nuts(request: Request) -> Iterator[Sampler]:
    names = request.names or [str(j) for j in range(request.problem.size)]
    yield Nuts(request.problem, names, request.chains, request.seed)


ROUTES = {
    "direct": Route(
        "It integrates the coefficients out, and its draws are independent.",
        _direct_obstacle,
        _direct,
    ),
    "gibbs": Route(
        "It draws the coefficients exactly, given their prior variances.",
        _gibbs_obstacle,
        _gibbs,
    ),
    "grouped": Route(
        "It samples the scales with all the effects integrated out, and then the effects exactly.",
        _grouped_obstacle,
        _grouped,
        _prefers_grouped,
    ),
    "augmented": Route(
        "It is a Gibbs sampler with a Pólya-Gamma precision for each row.",
        _augmented_obstacle,
        _augmented,
        _prefers_augmented,
    ),
    "metropolis": Route(
        "It proposes from a Normal approximation, and a Metropolis step makes the draws exact.",
        _metropolis_obstacle,
        _metropolis,
        _prefers_metropolis,
    ),
    "hmc": Route(
        "It is Hamiltonian Monte Carlo, preconditioned by the model's own curvature.",
        _hmc_obstacle,
        _hmc,
    ),
    "nuts": Route("It ran on the PyMC model, through nutpie.", lambda request: None, _nuts),
}
