"""Hamiltonian Monte Carlo for a generalised linear model: its warm-up and its draws."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayeslm.families.base import Given
from bayeslm.inference.point import Point
from bayeslm.inference.samplers.base import Draws, Progress
from bayeslm.inference.samplers.batch import Batch
from bayeslm.inference.samplers.group_kernel import GroupKernel
from bayeslm.inference.samplers.hamiltonian_kernel import GUIDED, HELD, Kernel, State
from bayeslm.inference.samplers.metric import Guide, Mass
from bayeslm.inference.samplers.mode_jumps import ModeJumps
from bayeslm.inference.samplers.strands import Strands

_WINDOWS = (30, 50, 70, 50)
"""After each but the last, the curvature and the trajectory's length are set from its draws."""
_ACCEPTANCE = 0.75
_MOST_STEPS = 400
_MOST_EXACT = 64


class _Snapshot(NamedTuple):
    """The chains at one moment of the warm-up."""

    information: np.ndarray  # of each row, averaged over the chains
    precision: np.ndarray
    h: np.ndarray
    theta: np.ndarray
    slope: np.ndarray  # of the log likelihood


class Hamiltonian:
    """The mass matrix is the posterior's average curvature, so trajectories are short."""

    name = "hmc"
    reason = (
        "The posterior is not close to Normal, or has learned scales or groups, so Hamiltonian "
        "Monte Carlo ran, preconditioned by the model's own curvature."
    )
    independent = False

    def __init__(
        self, batch: Batch, centres: list[Point], chains: int, seed: np.random.SeedSequence
    ):
        self.batch, self.rng = batch, np.random.default_rng(seed)
        self.kernel = (GroupKernel if batch.problem.groups else Kernel)(batch, self.rng)
        self.varies = bool(batch.free) or self.kernel.mixed
        (n, p), size = batch.problem.X.shape, len(self.kernel.loc)
        work = n * (40 + p / 3) + size * (200 + min(n, size))
        # A spike at zero makes the prior precisions too erratic for one decomposition to follow.
        self.kernel.exact_mass = not batch.problem.has_mode and 8 < size <= min(n, _MOST_EXACT)
        work += 100 * size**2 * self.kernel.exact_mass
        self.strands = Strands(chains, 0.003 + work / (1e6 if self.varies else 3e5), self.varies)
        self.jumps = ModeJumps(self.kernel, centres) if len(centres) > 1 else None
        starts = [centres[chain % len(centres)] for chain in self.strands.superchains]
        theta = np.array(
            [np.r_[point.theta, np.zeros(size - len(point.theta))] for point in starts]
        )
        hs = np.array([batch.h_at(point) for point in starts])
        self.state = State(theta, hs, np.ones(theta.shape), np.full((3, hs.shape[1]), 0.3))
        self.step, self.length = 0.5, math.pi / 2
        with np.errstate(all="ignore"):
            self._fit_guide([first := self._snapshot()])
            quick = replace(batch, dtype=np.float32)
            error = first.slope - quick.slopes(theta, hs)
            if np.abs(self.mass.power(-0.5)(error / self.mass.g)).max() < 1e-3:
                self.kernel.force = quick
            self._disperse()

    def _disperse(self) -> None:
        """Start each chain, with all its strands, at its own point: about two sds from the centre.

        R-hat can then show a chain that has not forgotten its start. A start that the likelihood
        all but rules out is drawn back towards the centre.
        """
        state, batch, owner = self.state, self.batch, self.strands.superchains
        shape = (owner.max() + 1, state.theta.shape[1])
        steps = 2 * self.mass.power(-0.5)(self.rng.standard_normal(shape)[owner]) / self.mass.g
        h_steps = np.zeros(state.h.shape)
        h_steps[:, batch.free] = self.rng.uniform(-1, 1, (shape[0], len(batch.free)))[owner]
        h_steps[:, :2] *= min(1.0, 4 / math.sqrt(batch.problem.n))  # All rows inform these two.
        floor = batch.heights(state.theta, state.h) - 3 * shape[1] - 20
        for _ in range(30):
            theta, h = state.theta + steps, state.h + h_steps
            poor = ~((batch.heights(theta, h) > floor) & np.isfinite(batch.log_hyperprior(h)))
            if not poor.any():
                state.theta, state.h = theta, h
                return
            steps[poor] /= 2
            h_steps[poor] /= 2

    def _information(self, given: Given) -> np.ndarray:
        information = self.batch.problem.family.information(given)
        return np.broadcast_to(information, given.eta.shape)

    def _snapshot(self) -> _Snapshot:
        state = self.state
        given = self.batch.given(self.batch.eta(state.theta), state.h)
        self.typical_eta = np.median(given.eta[0])
        curvature = self.batch.problem.family.curvature(self.batch.problem.y, given)
        return _Snapshot(
            np.broadcast_to(curvature, given.eta.shape).mean(axis=0),
            self.kernel.precision(state, state.h),
            state.h.copy(),
            state.theta.copy(),
            self.batch.gradient(given),
        )

    def _fit_guide(self, snapshots: list[_Snapshot]) -> None:
        information, precision, h, theta, slope = map(np.vstack, zip(*snapshots, strict=True))
        curvature = self.kernel.curvature(information.mean(axis=0), np.median(precision, axis=0))
        eta, constant = self.typical_eta, not {0, 1} & set(self.batch.free)

        def information_at(h: np.ndarray) -> np.ndarray:
            given = self.batch.given(np.full((len(h), 1), eta), h)
            return np.maximum(self._information(given._replace(trials=1.0)), 1e-300)

        typical = information_at(h).mean()

        def weight(h: np.ndarray) -> np.ndarray:
            """How the information changes with σ and the shape."""
            return np.ones((len(h), 1)) if constant else information_at(h) / typical

        # Chains with a small σ lie closest to the fit, so they count for most.
        centre = np.average(theta, 0, weight(h)[:, 0])
        self.kernel.guide = Guide(curvature, centre, slope.sum(axis=0) / weight(h).sum(), weight)
        self.mass = self.kernel.mass(self.state, self.state.h)

    def _sweep(self, tuning: float) -> np.ndarray:
        if self.jumps:
            self.jumps.move(self.state)
        if self.varies:
            self.kernel.move_scales(self.state, tuning)
            self.mass = self.kernel.mass(self.state, self.state.h)
        # Now and then much shorter steps, so that no sharply curved region is out of reach.
        step = self.step * (0.25 if self.rng.random() < 0.05 else 1.0)
        steps = min(math.ceil(self.length * self.rng.uniform(0.6, 1.4) / step - 0.3), _MOST_STEPS)
        sizes = step * self.rng.uniform(0.7, 1.15, (len(self.state.h), 1))
        return self.kernel.move_coefficients(self.state, self.mass, sizes, max(steps, 1))

    def _warm_up(self, progress: Progress) -> None:
        done, spacing = 0, 3 if self.strands.rows < 16 else 6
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
                self._fit_guide(snapshots)
            if window in (1, 2) and {0, 1} <= set(self.batch.free):
                covariance = np.cov(np.vstack([s.h[:, :2] for s in snapshots]).T)
                self.kernel.tilt = float(np.nan_to_num(covariance[0, 1] / covariance[1, 1]))
            if window == 2:
                self.kernel.moves += [(i, GUIDED) for i in self.batch.free]
                self.state.strides[GUIDED] = self.state.strides[:GUIDED].min(axis=0)
            if window == 3:
                self.kernel.moves = _worthwhile(self.kernel.moves, self.state.strides)
            if window > 1 and not self.kernel.exact_mass:
                # Levels' long tails have their own steps, so trajectories need not span them.
                widest = _widest(np.array(path), masses)
                self.length = math.pi / 2 * min(widest, 2.0 if self.kernel.levels else 8.0)

    def _draw(self) -> tuple[np.ndarray, np.ndarray]:
        self._sweep(0.0)
        return self.state.theta, self.state.h

    def run(self, draws: int, progress: Progress) -> Draws:
        with np.errstate(all="ignore"):
            if not self.strands.kept:
                self._warm_up(progress)
            theta, h = self.strands.draws(draws, self._draw, progress)
            return self.batch.draws(theta, h, self.strands.stats(draws))


def _worthwhile(moves: list[tuple[int, int]], strides: np.ndarray) -> list[tuple[int, int]]:
    """The moves that go far for their cost. A scale's with θ held needs no likelihood."""

    def worth(i: int, way: int) -> float:
        return strides[way, i] * (0.7 if way == GUIDED else 1.5 if i > 1 and way == HELD else 1.0)

    best = {i: max(worth(i, HELD), *(worth(*m) for m in moves if m[0] == i)) for i, _ in moves}
    return [(i, w) for i, w in moves if (i > 1 and w == HELD) or worth(i, w) > 0.6 * best[i]]


def _widest(path: np.ndarray, masses: list[Mass]) -> float:
    """The posterior's largest sd in the metric's units; 1 if the posterior is Normal.

    The direction is found on half of the chains and measured on the others, so that the noise of
    many dimensions does not inflate it.
    """
    typical = masses[len(masses) // 2]
    mass = Mass(typical.bases, *(np.median(part, axis=(0, 1)) for part in (
        np.array([m.g for m in masses]), np.array([m.e for m in masses]),
    )))  # fmt: skip
    white = mass.whiten(path - path.mean(axis=(0, 1)))
    halves = [white[:, side::2].reshape(-1, white.shape[2]) for side in (0, 1)]
    leading = [np.linalg.svd(half, full_matrices=False)[2][0] for half in halves]
    spread = np.sqrt(np.mean([np.mean((halves[1 - i] @ leading[i]) ** 2) for i in (0, 1)]))
    return max(float(spread), 1.0)
