"""The mode of a generalised linear model, by penalised iteratively reweighted least squares.

Each step solves a ridge or lasso problem exactly, so the answer has true zeros (the proximal Newton
method of Lee, Sun and Saunders 2014). σ and the shape are maximised between the steps.
"""

from dataclasses import replace

import numpy as np

from bayeslm.mode.point import Point
from bayeslm.solvers.penalised import solve_penalised
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem
from bayeslm.spec.robust_starts import ROBUST_DF, robust_starts, without_remote_rows

_STEPS = 500
_COLLAPSED = 1e-9
"""A σ that falls to this share of its start is on its way to 0."""


def climb(problem: Problem, start: Point | None = None, tolerance: float = 1e-10) -> Point:
    """The local mode above `start`, or above the fit with no slopes. σ is 0 if it collapses."""
    theta = problem.null_theta if start is None else start.theta
    values = np.array(problem.null_nuisance if start is None else (start.sigma, start.shape))
    for i, value in enumerate(problem.nuisance):
        values[i] = values[i] if isinstance(value, Positive) else value
    shift, floor = np.zeros(problem.size), _COLLAPSED * values[0]
    with np.errstate(all="ignore"):
        for _ in range(_STEPS):
            local = problem.linearised(theta, *values)
            l1, l2 = problem.penalties(theta, values[0])
            shift = solve_penalised(local.R, local.z - local.R @ problem.loc, l1, l2, shift)
            step = problem.loc + shift - theta
            size = np.linalg.norm(local.R @ step) + np.linalg.norm(np.sqrt(l2) * step)
            theta = _advance(problem, theta, problem.loc + shift, values)
            before, values = values, best_nuisance(problem, theta, values)
            if values[0] < floor:
                return Point(problem, theta, 0.0, np.inf, shape=values[1])
            rounding = 1e-15 * (np.linalg.norm(local.z) + np.abs(theta) @ local.lengths)
            settled = np.allclose(values, before, rtol=tolerance * 10, atol=0)
            if settled and size <= tolerance * values[0] + rounding:
                break
    sigma, shape = map(float, values)
    return Point(problem, theta, sigma, problem.log_density(theta, sigma, shape), shape=shape)


def local_modes(problem: Problem, tolerance: float = 1e-10) -> list[Point]:
    """The mode or, where there can be several, all that the search finds."""
    found = [climb(problem, tolerance=tolerance)]
    if not found[0].sigma:
        return found
    starts = []
    if problem.family.heavy_tailed:
        for theta, sigma in robust_starts(problem, found[0].theta):
            starts.append(Point(problem, theta, sigma, -np.inf, shape=ROBUST_DF))
    elif not problem.family.log_concave and (bulk := without_remote_rows(problem)):
        starts.append(climb(bulk, tolerance=0.1))
    if any(np.isfinite(block.prior.tail) for block in problem.penalised):
        # A heavy-tailed prior that is at odds with the data can have a mode near each.
        wide = tuple(replace(block, scale=1e6 * block.scale) for block in problem.blocks)  # type: ignore[operator]
        starts.append(climb(replace(problem, blocks=wide), tolerance=0.1))
    for start in starts:
        if start.sigma and (point := climb(problem, start, tolerance)).sigma:
            steps = (point.theta - other.theta for other in found)
            gap = min(np.linalg.norm(point.local.R @ step) for step in steps)
            if gap > max(1e-4, 50 * tolerance) * point.sigma:
                found.append(point)
    return found


def _advance(
    problem: Problem, theta: np.ndarray, target: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """`target`, or a point on the way there, whichever first does not lower the density."""
    height = problem.log_density(theta, *values)
    slack = 1e-13 * (abs(height) + problem.n)
    for _ in range(60):
        if problem.log_density(target, *values) >= height - slack:
            return target
        target = (theta + target) / 2
    return theta


def best_nuisance(problem: Problem, theta: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Damped Newton steps on the logs of σ and the shape, given θ."""
    free = np.flatnonzero([isinstance(value, Positive) for value in problem.nuisance])
    if not len(free):
        return values
    if len(free) == 2 and values[1] <= problem.least_shape:
        # At its lower limit the shape stays, unless the density rises away from there.
        free = free if problem.nuisance_rise(theta, *values)[1] > 0 else free[:1]
    nudges = np.exp(1e-6 * np.eye(2)[free])
    for _ in range(3):
        rise = problem.nuisance_rise(theta, *values)[free]
        change = [rise - problem.nuisance_rise(theta, *(values * n))[free] for n in nudges]
        curvatures, axes = np.linalg.eigh(np.nan_to_num(np.array(change) / 1e-6))
        step = np.zeros(2)
        step[free] = axes @ (rise @ axes / np.maximum(np.abs(curvatures), 1e-8))
        step /= max(1.0, np.abs(step).max())
        height = problem.log_density(theta, *values)
        while np.abs(step).max() > 1e-6:
            if problem.log_density(theta, *(values * np.exp(step))) >= height - 1e-13 * abs(height):
                break
            step /= 2
        values = np.maximum(values * np.exp(step), [0.0, problem.least_shape])
        if np.abs(step).max() < 0.1:
            break
    return values
