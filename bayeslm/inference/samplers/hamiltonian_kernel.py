"""One sweep for any family: Hamiltonian Monte Carlo for θ, and Metropolis steps for the scales.

All chains move together, as the rows of each array.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslm.inference.parameters import Positive
from bayeslm.inference.samplers.batch import Batch
from bayeslm.inference.samplers.levels import lopsided_levels
from bayeslm.inference.samplers.metric import Curvature, Guide, Mass
from bayeslm.inference.variances import redraw

HELD, SCALED, GUIDED = range(3)
"""While an entry of h moves, θ stays, keeps its place in the prior, or keeps it in the guide."""


@dataclass
class State:
    theta: np.ndarray
    h: np.ndarray
    psi: np.ndarray
    """Local variances. They stay at 1 under a Normal prior."""
    strides: np.ndarray
    """Of the Metropolis steps of h, with a row for each way in which θ may follow."""
    likelihood: np.ndarray | None = None
    """The log likelihood, while it is known."""


def _selector(columns: np.ndarray) -> Any:
    """A slice where one will do, which NumPy applies several times faster."""
    return slice(columns[0], columns[-1] + 1) if np.all(np.diff(columns) == 1) else columns


class Kernel:
    """Every prior is Normal given ψ, so trajectories meet no kink.

    `force` computes the trajectories. They are reversible however rough it is, and the energy that
    accepts them is exact.
    """

    def __init__(self, batch: Batch, rng: np.random.Generator):
        self.batch, self.force, self.rng, self.problem = batch, batch, rng, batch.problem
        self.blocks = [(block, _selector(block.columns)) for block in batch.problem.penalised]
        self.mixed = any(block.prior.draw_variance for block, _ in self.blocks)
        self.loc = self.problem.loc
        self.guide: Guide | None = None
        self.exact_mass = False
        self.tilt = 0.0
        """How far log σ goes along with each step in the log of the shape."""
        # Where the priors have a known density, ψ is summed out while their scales move.
        known = self.mixed and all(np.isinf(block.prior.cap) for block, _ in self.blocks)
        self.summed = [i for i in batch.unknowns if i > 1 and known]
        self.levels = lopsided_levels(self.problem)
        self.moves = [(i, HELD) for i in batch.free if i not in self.summed]
        self.moves += [(i, SCALED) for i in batch.free if i > 1]

    def precision(self, state: State, h: np.ndarray) -> np.ndarray:
        """Of each parameter's prior, given ψ and h; 0 under a flat prior."""
        precision = np.zeros(state.theta.shape)
        for (block, at), spread in zip(self.blocks, self.batch.spreads(h), strict=True):
            precision[:, at] = block.precision(spread, state.psi[:, at])
        return precision

    def stiffness(self, state: State, h: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Multiplication by the prior's precision matrix."""
        return self.precision(state, h).__mul__

    def log_prior(self, state: State, theta: np.ndarray, h: np.ndarray) -> np.ndarray:
        """log p(θ | ψ, h) + log p(h)."""
        total = self.batch.log_hyperprior(h)
        for (block, at), spread in zip(self.blocks, self.batch.spreads(h), strict=True):
            precision = block.precision(spread, state.psi[:, at])
            squares = precision * (theta[:, at] - self.loc[at]) ** 2
            total = total + 0.5 * (np.log(precision) - squares).sum(axis=1)
        return total

    def scaled(self, state: State, h: np.ndarray) -> np.ndarray:
        """θ with as many prior sds under `h` as it has now."""
        before, after = (self.precision(state, at) for at in (state.h, h))
        return self.loc + (state.theta - self.loc) * np.where(after > 0, np.sqrt(before / after), 1)

    def mass(self, state: State, h: np.ndarray) -> Mass:
        assert self.guide is not None
        curvature = self.guide.curvature
        form = curvature.exact_mass if self.exact_mass else curvature.mass
        return form(self.precision(state, h), self.guide.weight(h))

    def move_coefficients(
        self, state: State, mass: Mass, step: np.ndarray, steps: int
    ) -> np.ndarray:
        """One leapfrog trajectory for each chain (Neal 2011). Returns the errors in energy."""
        force, loc, stiffness = self.force, self.loc, self.stiffness(state, state.h)
        theta = state.theta.copy()
        if state.likelihood is None:
            state.likelihood = self.batch.heights(theta, state.h)

        def gradient() -> np.ndarray:
            return force.slopes(theta, state.h) - stiffness(theta - loc)

        def energy(momentum: np.ndarray, velocity: np.ndarray) -> np.ndarray:
            return 0.5 * (momentum * velocity + stiffness(theta - loc) * (theta - loc)).sum(axis=1)

        noise = self.rng.standard_normal(theta.shape)
        velocity = mass.power(-1.0, dtype=force.dtype if mass.single_suffices else np.float64)
        momentum, stride = mass.power(0.5)(noise), step / mass.g
        before = energy(noise, noise) - state.likelihood
        momentum += 0.5 * stride * gradient()
        for left in range(steps - 1, -1, -1):
            theta += stride * velocity(momentum)
            momentum += (stride if left else 0.5 * stride) * gradient()
        likelihood = self.batch.heights(theta, state.h)
        error = energy(momentum, mass.power(-1.0)(momentum)) - likelihood - before
        error[np.isnan(error)] = np.inf
        accepted = error < self.rng.standard_exponential(len(error))
        state.theta[accepted], state.likelihood[accepted] = theta[accepted], likelihood[accepted]
        return error

    def move_variances(self, state: State) -> None:
        if self.mixed:
            for (block, at), spread in zip(self.blocks, self.batch.spreads(state.h), strict=True):
                state.psi[:, at] = redraw(
                    block, state.theta[:, at], spread, state.psi[:, at], self.rng
                )

    def move_scales(self, state: State, tuning: float) -> None:
        """Update ψ, then each unknown in h. Moving one in several ways lets it mix whether the data
        are strong or weak (Yu and Meng 2011)."""
        for levels in self.levels:
            levels.move(state.theta, state.psi, state.h, self.rng)
            state.likelihood = None
        if self.batch.free and state.likelihood is None:
            state.likelihood = self.batch.heights(state.theta, state.h)
        for i in self.summed:
            self._metropolis(state, i, HELD, tuning)
        self.move_variances(state)
        for i, way in self.moves:
            self._metropolis(state, i, way, tuning)

    def _metropolis(self, state: State, i: int, way: int, tuning: float) -> None:
        assert state.likelihood is not None

        def scaled(h: np.ndarray) -> tuple[np.ndarray, Any]:
            return self.scaled(state, h), self.batch.log_hyperprior(h)

        def held(h: np.ndarray) -> tuple[np.ndarray, Any]:
            if i not in self.summed:
                return state.theta, self.log_prior(state, state.theta, h)
            prior = self.problem.log_prior(state.theta, np.exp(h[:, 0]), np.exp(h[:, 2:].T))
            return state.theta, prior + self.batch.log_hyperprior(h)

        follow = self._guided(state) if way == GUIDED else scaled if way == SCALED else held
        rest = self.batch.log_hyperprior(state.h) if way == SCALED else follow(state.h)[1]
        costly = way != HELD or i < 2
        for _ in range(2 if costly else 3):
            theta, proposed = follow(h := self.propose(state, i, way))
            likelihood = self.batch.heights(theta, h) if costly else state.likelihood
            gain = proposed - rest + likelihood - state.likelihood
            accepted = self.settle(state, h, gain, i, way, tuning)
            for old, new in (
                (state.theta, theta),
                (state.likelihood, likelihood),
                (rest, proposed),
            ):
                old[accepted] = new[accepted]

    def _guided(self, state: State) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """h ↦ the θ = m(h) + L(h)⁻ᵀξ that has the present ξ, and log prior + log Jacobian there.

        m and L·Lᵀ are θ's conditional mean and precision under the guide. Were the guide exact, h
        would move as if θ were integrated out (Kleppe 2019).
        """
        guide = self.guide
        assert guide is not None

        def frame(h: np.ndarray) -> tuple[Mass, np.ndarray]:
            """L, and the guide's gradient at its centre over g."""
            mass = self.mass(state, h)
            prior = self.stiffness(state, h)(np.broadcast_to(guide.centre - self.loc, mass.g.shape))
            return mass, (guide.weight(h) * guide.slope - prior) / mass.g

        start, pull = frame(state.h)
        white = start.power(0.5, -0.5)((state.theta - guide.centre) * start.g, -pull)

        def follow(h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            mass, theta = start, state.theta
            if h is not state.h:
                mass, pull = frame(h)
                theta = guide.centre + mass.power(-0.5, -1.0)(white, pull) / mass.g
            return theta, self.log_prior(state, theta, h) - mass.log_size

        return follow

    def propose(self, state: State, i: int, way: int) -> np.ndarray:
        """A step of nearly fixed length in h[i] beats a Normal one (Yang and Rodríguez 2013)."""
        h, jump = state.h.copy(), self.rng.standard_normal(len(state.h))
        h[:, i] += (step := state.strides[way, i] * (np.sign(jump) + 0.3 * jump))
        if i == 1:
            h[:, 0] += self.tilt * step
        return h

    def settle(
        self, state: State, h: np.ndarray, gain: np.ndarray, i: int, way: int, tuning: float
    ) -> np.ndarray:
        """Accept or refuse each chain's proposal, which gains `gain` in log density."""
        accepted = -gain < self.rng.standard_exponential(len(h))
        state.h[accepted] = h[accepted]
        if tuning:
            state.strides[way, i] *= np.exp(tuning * (accepted.mean() - 0.33))
        return accepted

    def curvature(self, information: np.ndarray, precision: np.ndarray) -> Curvature:
        weights = self.problem.row_weights * information
        moving = np.arange(len(precision)) >= self.problem.size
        for block, at in self.blocks:
            fixed = not (isinstance(block.scale, Positive) or block.prior.sigma_power)
            moving[at] = bool(block.prior.draw_variance) or not fixed
        weights = weights + 1e-12 * weights.mean()
        return Curvature(self.problem, weights, precision, moving)
