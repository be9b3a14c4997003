"""The `hmc` sampler: Hamiltonian Monte Carlo (Neal 2011) for any family, with or without groups.

`hamiltonian_kernel` defines a sweep and shows why it is exact. This module starts the chains, tunes
the sweep and collects the draws. The mass matrix is the posterior's average curvature, worked out
from the model and not estimated from the draws. The posterior is then nearly a standard Normal, for
which a trajectory of length π/2 gives an independent draw.

The warm-up has four windows. All of them adapt the step sizes, and the first three refit the
Gaussian approximation. The trajectories are lengthened to span the posterior's widest direction,
and each hyperparameter keeps those of its updates that go furthest for their cost. Nothing adapts
after the warm-up, whose draws are discarded, so the kept draws come from one fixed Markov kernel.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslm.families.base import Given
from bayeslm.mcmc.base import Progress
from bayeslm.mcmc.group_kernel import GroupKernel
from bayeslm.mcmc.hamiltonian_kernel import CENTRED, TRANSPORT, Kernel, State
from bayeslm.mcmc.metric import GaussianApproximation, Mass
from bayeslm.mcmc.mode_jumps import ModeJumps
from bayeslm.mcmc.short_chains import ShortChains
from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.mode.point import Point
from bayeslm.spec.draws import Draws

_WINDOWS = (30, 50, 70, 50)
"""The sweeps in each window of the warm-up, whose draws tune the next."""
_ACCEPTANCE = 0.75
_MOST_STEPS = 400
_MOST_EXACT = 64
"""The most coefficients for which each chain may have its own decomposition at every sweep."""


class _Snapshot(NamedTuple):
    """The chains at one moment of the warm-up."""

    information: np.ndarray  # of each row, averaged over the chains
    precision: np.ndarray
    h: np.ndarray
    theta: np.ndarray
    score: np.ndarray  # the gradient of the log likelihood


class Hamiltonian:
    """Chains of `Kernel` sweeps, which start around `modes`."""

    name = "hmc"
    reason = (
        "The posterior is not close to Normal, or has learned scales or groups, so Hamiltonian "
        "Monte Carlo ran, preconditioned by the model's own curvature."
    )
    independent = False

    def __init__(
        self, model: VectorisedModel, modes: list[Point], chains: int, seed: np.random.SeedSequence
    ):
        self.model, self.rng = model, np.random.default_rng(seed)
        self.kernel = (GroupKernel if model.problem.groups else Kernel)(model, self.rng)
        self.varies = bool(model.free) or self.kernel.has_mixtures
        (n, p), size = model.problem.X.shape, len(self.kernel.loc)
        work = n * (40 + p / 3) + size * (200 + min(n, size))
        # A spike at zero makes the prior precisions too erratic for one decomposition to follow.
        self.kernel.exact_mass = not model.problem.has_mode and 8 < size <= min(n, _MOST_EXACT)
        work += 100 * size**2 * self.kernel.exact_mass
        cost = 0.003 + work / (1e6 if self.varies else 3e5)
        self.short_chains = ShortChains(chains, cost, self.varies)
        self.jumps = ModeJumps(self.kernel, modes) if len(modes) > 1 else None
        starts = [modes[chain % len(modes)] for chain in self.short_chains.superchains]
        theta = np.array(
            [np.r_[point.theta, np.zeros(size - len(point.theta))] for point in starts]
        )
        hs = np.array([model.h_at(point) for point in starts])
        self.state = State(theta, hs, np.ones(theta.shape), np.full((3, hs.shape[1]), 0.3))
        self.step, self.length = 0.5, math.pi / 2
        with np.errstate(all="ignore"):
            self._fit_approximation([first := self._snapshot()])
            single = replace(model, dtype=np.float32)
            error = first.score - single.score_at(theta, hs)
            if np.abs(self.mass.power(-0.5)(error / self.mass.g)).max() < 1e-3:
                self.kernel.trajectory_model = single
            self._disperse()

    def _disperse(self) -> None:
        """Start each superchain at its own point, about two sds from the centre.

        R-hat can then show a chain that has not forgotten its start. A start that the likelihood
        all but rules out is drawn back towards the centre.
        """
        state, model, owner = self.state, self.model, self.short_chains.superchains
        shape = (owner.max() + 1, state.theta.shape[1])
        steps = 2 * self.mass.power(-0.5)(self.rng.standard_normal(shape)[owner]) / self.mass.g
        h_steps = np.zeros(state.h.shape)
        h_steps[:, model.free] = self.rng.uniform(-1, 1, (shape[0], len(model.free)))[owner]
        # Every row informs σ and the shape, so their posteriors narrow as the rows grow.
        h_steps[:, :2] *= min(1.0, 4 / math.sqrt(model.problem.n))
        floor = model.log_likelihood_at(state.theta, state.h) - 3 * shape[1] - 20
        for _ in range(30):
            theta, h = state.theta + steps, state.h + h_steps
            likely = model.log_likelihood_at(theta, h) > floor
            poor = ~(likely & np.isfinite(model.log_hyperprior(h)))
            if not poor.any():
                state.theta, state.h = theta, h
                return
            steps[poor] /= 2
            h_steps[poor] /= 2

    def _information(self, given: Given) -> np.ndarray:
        information = self.model.problem.family.information(given)
        return np.broadcast_to(information, given.eta.shape)

    def _snapshot(self) -> _Snapshot:
        state = self.state
        given = self.model.given(self.model.eta(state.theta), state.h)
        self.typical_eta = np.median(given.eta[0])
        curvature = self.model.problem.family.curvature(self.model.problem.y, given)
        return _Snapshot(
            np.broadcast_to(curvature, given.eta.shape).mean(axis=0),
            self.kernel.precision(state, state.h),
            state.h.copy(),
            state.theta.copy(),
            self.model.score(given),
        )

    def _fit_approximation(self, snapshots: list[_Snapshot]) -> None:
        """Fit the Gaussian approximation of the likelihood to the snapshots' averages."""
        information, precision, h, theta, score = map(np.vstack, zip(*snapshots, strict=True))
        curvature = self.kernel.curvature(information.mean(axis=0), np.median(precision, axis=0))
        eta, constant = self.typical_eta, not {0, 1} & set(self.model.free)

        def information_at(h: np.ndarray) -> np.ndarray:
            given = self.model.given(np.full((len(h), 1), eta), h)
            return np.maximum(self._information(given._replace(trials=1.0)), 1e-300)

        typical = information_at(h).mean()

        def weight(h: np.ndarray) -> np.ndarray:
            """How the information changes with σ and the shape."""
            return np.ones((len(h), 1)) if constant else information_at(h) / typical

        # Chains with a small σ lie closest to the fit, so they count for most.
        centre = np.average(theta, 0, weight(h)[:, 0])
        score = score.sum(axis=0) / weight(h).sum()
        self.kernel.approximation = GaussianApproximation(curvature, centre, score, weight)
        self.mass = self.kernel.mass(self.state, self.state.h)

    def _sweep(self, tuning: float) -> np.ndarray:
        """Make one sweep, and return each trajectory's error in energy."""
        if self.jumps:
            self.jumps.move(self.state)
        if self.varies:
            self.kernel.move_scales(self.state, tuning)
            self.mass = self.kernel.mass(self.state, self.state.h)
        # Now and then take much shorter steps, so that no sharply curved region is out of reach.
        step = self.step * (0.25 if self.rng.random() < 0.05 else 1.0)
        steps = min(math.ceil(self.length * self.rng.uniform(0.6, 1.4) / step - 0.3), _MOST_STEPS)
        sizes = step * self.rng.uniform(0.7, 1.15, (len(self.state.h), 1))
        return self.kernel.move_coefficients(self.state, self.mass, sizes, max(steps, 1))

    def _warm_up(self, progress: Progress) -> None:
        done, spacing = 0, 3 if self.short_chains.total < 16 else 6
        for window, sweeps in enumerate(_WINDOWS, 1):
            snapshots, path, masses, log_steps = [], [], [], []
            for sweep in range(sweeps):
                rate = 2 / math.sqrt(4 + sweep)
                acceptance = np.exp(-np.maximum(self._sweep(rate), 0)).mean()
                self.step = min(self.step * math.exp(rate * (acceptance - _ACCEPTANCE)), 1.0)
                log_steps.append(math.log(self.step))
                path.append(self.state.theta.copy())
                masses.append(self.mass)
                if sweep % spacing == 0 and sweep > 10 and window < len(_WINDOWS):
                    snapshots.append(self._snapshot())
                progress("Warming up", done := done + 1, sum(_WINDOWS))
            self.step = math.exp(np.mean(log_steps[sweeps // 3 :]))
            if window < len(_WINDOWS):
                self._fit_approximation(snapshots)
            if window in (1, 2) and {0, 1} <= set(self.model.free):
                covariance = np.cov(np.vstack([s.h[:, :2] for s in snapshots]).T)
                slope = covariance[0, 1] / covariance[1, 1]
                self.kernel.sigma_on_shape = float(np.nan_to_num(slope))
            if window == 2:
                self.kernel.moves += [(i, TRANSPORT) for i in self.model.free]
                self.state.step_sizes[TRANSPORT] = self.state.step_sizes[:TRANSPORT].min(axis=0)
            if window == 3:
                self.kernel.moves = _worthwhile(self.kernel.moves, self.state.step_sizes)
            if window > 1 and not self.kernel.exact_mass:
                # Separated levels have their own steps, so trajectories need not span their tails.
                largest_sd = _largest_sd(np.array(path), masses)
                self.length = math.pi / 2 * min(largest_sd, 2.0 if self.kernel.levels else 8.0)

    def _draw(self) -> tuple[np.ndarray, np.ndarray]:
        self._sweep(0.0)
        return self.state.theta, self.state.h

    def run(self, draws: int, progress: Progress) -> Draws:
        with np.errstate(all="ignore"):
            if not self.short_chains.kept:
                self._warm_up(progress)
            theta, h = self.short_chains.draws(draws, self._draw, progress)
            return self.model.draws(theta, h, self.short_chains.stats(draws))


def _worthwhile(moves: list[tuple[int, int]], step_sizes: np.ndarray) -> list[tuple[int, int]]:
    """Return the updates that go far for their cost.

    A centred update of a scale is cheap, because it does not evaluate the likelihood, and is always
    kept.
    """

    def worth(i: int, update: int) -> float:
        if update == TRANSPORT:
            return 0.7 * step_sizes[update, i]
        if update == CENTRED and i > 1:
            return 1.5 * step_sizes[update, i]
        return step_sizes[update, i]

    best = {i: max(worth(i, CENTRED), *(worth(*m) for m in moves if m[0] == i)) for i, _ in moves}
    return [(i, w) for i, w in moves if (i > 1 and w == CENTRED) or worth(i, w) > 0.6 * best[i]]


def _largest_sd(path: np.ndarray, masses: list[Mass]) -> float:
    """The posterior's largest sd in the metric's units; 1 if the posterior is Normal.

    The direction is found on half of the chains and measured on the others, so that the noise of
    many dimensions does not inflate it.
    """
    typical = masses[len(masses) // 2]
    g = np.median([mass.g for mass in masses], axis=(0, 1))
    e = np.median([mass.e for mass in masses], axis=(0, 1))
    mass = Mass(typical.bases, g, e)
    whitened = mass.whiten(path - path.mean(axis=(0, 1)))
    halves = [whitened[:, side::2].reshape(-1, whitened.shape[2]) for side in (0, 1)]
    leading = [np.linalg.svd(half, full_matrices=False)[2][0] for half in halves]
    sd = np.sqrt(np.mean([np.mean((halves[1 - i] @ leading[i]) ** 2) for i in (0, 1)]))
    return max(float(sd), 1.0)
