"""The joint mode of θ and σ, as `pm.find_MAP` defines it: no Jacobian, and a global search."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bayeslm.mode import newton
from bayeslm.mode.grouped_mode import grouped_mode
from bayeslm.mode.point import Point
from bayeslm.solvers.penalised import solve_penalised
from bayeslm.spec.draws import Draws
from bayeslm.spec.existence import mode_is_unbounded, no_residual
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem
from bayeslm.threads import one_blas_thread

_STEP = 0.05
"""The spacing in log σ of the search for modes."""


type Sample = Callable[[Problem], Draws]
"""Gives draws from a posterior, the same ones on every call."""


def find_mode(problem: Problem, sample: Sample) -> Point:
    """Return the highest mode.

    A parameter along which the density is unbounded is held at its median under `sample`.
    """
    with one_blas_thread():
        if problem.groups:
            return _with_groups(problem, sample(problem))
        asked, search = (
            problem,
            _local_modes if problem.family.least_squares else newton.local_modes,
        )
        if problem.family.least_squares and no_residual(problem):
            return _exact_fit(problem)
        sigma = None
        if problem.learned or mode_is_unbounded(problem):
            sigma, scales = _medians(sample(problem))
            problem = problem.holding(scales)
        points = [] if mode_is_unbounded(problem) else search(problem)
        if not (points and points[0].sigma):
            points = search(problem.holding((), sigma or _medians(sample(asked))[0]))
        best, *others = sorted(points, key=lambda point: -point.log_density)
        return replace(best, others=tuple(others))


def _medians(draws: Draws) -> tuple[float | None, np.ndarray]:
    """Return the medians of σ and of the learned scales."""
    sigma = None if draws.sigma is None else float(np.median(draws.sigma))
    return sigma, np.median(draws.pooled_scales, axis=0)


def _with_groups(problem: Problem, draws: Draws) -> Point:
    assert draws.groups is not None
    held, problem = (
        np.median(draws.groups, axis=(0, 1)),
        problem.holding(np.median(draws.pooled_scales, axis=0)),
    )
    saturated = problem.size + problem.effects >= problem.n
    if draws.sigma is None:
        return grouped_mode(problem, held)
    if not saturated and (point := grouped_mode(problem, held)).sigma:
        return point
    return grouped_mode(problem.holding((), float(np.median(draws.sigma))), held)


def _exact_fit(problem: Problem) -> Point:
    """The limit of the mode as σ goes to 0."""
    size = problem.factor.y_sd
    held = problem.holding([size] * len(problem.learned))
    theta = _Profile(held, problem.loc).theta_at(1e-20 * size)
    return Point(held, theta, 0.0, np.inf)


class _Profile:
    """The best θ for each σ. It keeps the last answer, as the start for the next."""

    def __init__(self, problem: Problem, start: np.ndarray):
        self.problem, self.theta = problem, start
        self.z = problem.z - problem.R @ problem.loc
        self.shift = np.zeros(problem.size)
        self.solved_for = np.full((2, problem.size), np.nan)

    def theta_at(self, sigma: float) -> np.ndarray:
        # One round settles a Normal or Laplace prior; others have weights that move with θ.
        for _ in range(2000):
            penalties = np.array(self.problem.penalties(self.theta, sigma))
            if np.all(np.abs(penalties - self.solved_for) <= 1e-14 * penalties):
                break
            l1, l2 = penalties
            self.shift = solve_penalised(self.problem.R, self.z, l1, l2, self.shift)
            self.theta, self.solved_for = self.problem.loc + self.shift, penalties
        return self.theta

    def rise(self, log_sigma: float) -> float:
        sigma = np.exp(log_sigma)
        return float(_rise(self.problem, self.theta_at(sigma), np.array([sigma]))[0])

    def point(self, sigma: float) -> Point:
        theta = self.theta_at(sigma)
        return Point(self.problem, theta, float(sigma), self.problem.log_density(theta, sigma))


def _rise(problem: Problem, theta: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    """∂ log p(θ, σ | y) / ∂ log σ. At the best θ it is also the slope of the profile."""
    return problem.rss(theta) / sigma**2 - problem.n + problem.prior_rise(theta, sigma)


def _local_modes(problem: Problem) -> list[Point]:
    """Every local mode, searched from the priors' centres and, if a penalty is not convex, afar."""
    starts = [problem.loc]
    afar = problem.loc + 1e6 * (1 + np.linalg.norm(problem.z)) / problem.lengths
    if not np.array_equal(problem.penalties(afar, 1.0), problem.penalties(problem.loc, 1.0)):
        starts.append(afar)
    found: list[Point] = []
    for start in starts:
        profile, earlier = _Profile(problem, start), tuple(found)
        noise = problem.noise
        for sigma in _peaks(profile, noise) if isinstance(noise, Positive) else [noise]:
            point = profile.point(sigma)
            gaps = (np.abs(point.theta - other.theta) @ problem.lengths for other in earlier)
            if all(gap > 1e-6 * sigma for gap in gaps):
                found.append(point)
    return found


def _peaks(profile: _Profile, noise: Positive) -> Iterator[float]:
    """The values of σ at which the profile peaks, from the largest down.

    A smaller σ means a weaker penalty and so a smaller RSS. The slope with θ held is therefore an
    upper bound on the slope further down, and the search skips ahead while that bound is negative.
    """
    from scipy.optimize import brentq

    problem = profile.problem
    marks = np.log(np.r_[noise.landmarks, np.sqrt(problem.rss(problem.loc) / problem.n) or 1.0])
    grid = np.union1d(np.arange(marks.min() - 45, marks.max() + 25, _STEP), marks)[::-1]
    sigmas = np.exp(grid)
    # No θ has a smaller RSS than least squares, so below this the profile only rises.
    powers = sum(block.prior.sigma_power * len(block.columns) for block in problem.blocks)
    least = problem.factor.rss / sigmas**2 - problem.n - powers + noise.elasticity(sigmas)
    last = min(int(np.flatnonzero(least <= 0).max()) + 1, len(grid) - 1)
    # Where every penalty moves with σ as σ² does or faster, the profile has a single peak.
    single = (
        all(block.prior.sigma_power for block in problem.penalised) and not noise.prior.standard[0]
    )

    i, above = 0, None
    while i <= last:
        if profile.rise(grid[i]) < 0:
            ahead = _rise(problem, profile.theta, sigmas[i + 1 : min(i + 200, last) + 1])
            above, i = i, i + 1 + int(np.argmax(np.r_[ahead[:-1] >= 0, True]))
            continue
        if above is not None:
            yield float(np.exp(brentq(profile.rise, grid[i], grid[above], xtol=1e-14)))
            if single:
                return
        above, i = None, i + 1
