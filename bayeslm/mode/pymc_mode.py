"""What PyMC says of a mode: `pm.find_MAP` in two forms, and the gradient of its log density."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslm.mode.point import Point
from bayeslm.solvers.factor import EPS
from bayeslm.spec import graph
from bayeslm.spec.parameters import Block, Positive
from bayeslm.spec.problem import Problem


def _mode() -> Any:
    """Interpreted NumPy: a few thousand evaluations cost less than compiling the graph would."""
    from pytensor.compile import get_mode

    # These rewrites turn log(1 − sigmoid) and the like into forms that do not underflow.
    return get_mode("FAST_COMPILE").including("canonicalize", "stabilize")


@dataclass(frozen=True)
class Found:
    """Where an optimiser stopped."""

    beta: np.ndarray
    sigma: float
    shape: float
    success: bool
    """The optimiser's own claim."""
    loss: float
    iterations: int


def _find(problem: Problem, model: Any, **options: Any) -> tuple[Found, Any]:
    import pymc as pm

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # A failure to converge is reported as a result.
        idata = pm.find_MAP(
            model=model,
            jitter=False,
            return_inferencedata=True,
            progressbar=False,
            compile_kwargs={"mode": _mode()},
            **options,
        )
    values = idata.posterior.to_dataset().isel(chain=0, draw=0)
    sigma = values["sigma"] if isinstance(problem.noise, Positive) else problem.noise
    shape = (
        values[graph.shape_name(problem)] if isinstance(problem.shape, Positive) else problem.shape
    )
    outcome = (idata.optimizer_result[name].item() for name in ("success", "fun", "nit"))
    return Found(values["beta"].values, float(sigma), float(shape), *outcome), values


def find_plain(problem: Problem, model: Any) -> Found:
    """`pm.find_MAP` with its default optimiser, start and tolerances.

    A link such as the square root has no density at PyMC's start, η = 0. The search then starts
    from the fit with no slopes.
    """
    from pymc.exceptions import SamplingError

    try:
        return _find(problem, model)[0]
    except SamplingError:
        null = graph.point_of(problem, problem.null_theta, *problem.null_nuisance)
        start = {variable.name: null[variable.name] for variable in model.free_RVs}
        return _find(problem, model, initvals=start)[0]


def _step(problem: Problem) -> np.ndarray:
    """For each coefficient, the unit that gives the log likelihood a curvature of 1."""
    sigma, shape = problem.null_nuisance
    return sigma / problem.linearised(problem.null_theta, sigma, shape).lengths


def _in_units(
    problem: Problem, names: Sequence[str], step: np.ndarray, smooth: bool
) -> tuple[Any, dict[str, Any], list[tuple[float | None, None]]]:
    """The same density in θ/step, a start at the fit with no slopes, and the variables' bounds.

    With `smooth`, a coefficient whose prior has a kink is split into two bounded parts.
    """
    sigma, shape = problem.null_nuisance
    bounded: list[Any] = []

    def declare(block: Block, name: str, scale: Any, shape: dict[str, Any]) -> Any:
        size = step[block.columns] if shape else step[0]
        loc, unit = graph.compact(block.loc), graph.compact(block.unit)
        if not smooth:
            return (
                block.prior.declare(name, loc / size, scale * (1 / (unit * size)), **shape) * size
            )
        value, parts = block.prior.declare_smooth(name, loc / size, scale / (unit * size), **shape)
        bounded.extend(parts)
        return value * size

    model = graph.build(problem, names, declare)
    null = graph.point_of(problem, problem.null_theta / step, sigma, shape)
    start: dict[str, Any] = {}
    bounds: list[tuple[float | None, None]] = []
    for value_variable in model.value_vars:
        variable = model.values_to_rvs[value_variable]
        sizes = [len(model.coords[dim]) for dim in model.named_vars_to_dims.get(variable.name, ())]
        start[variable.name] = np.zeros(sizes) if variable in bounded else null[variable.name]
        bounds += [(0 if variable in bounded else None, None)] * int(np.prod(sizes))
    return model, start, bounds


def find_standardised(problem: Problem, names: Sequence[str], smooth: bool) -> Found:
    """`pm.find_MAP` with its default tolerances, as if X and y had been standardised."""
    model, start, bounds = _in_units(problem, names, _step(problem) * np.sqrt(problem.n), smooth)
    return _find(problem, model, initvals=start, bounds=bounds)[0]


def find_smooth(problem: Problem, names: Sequence[str]) -> Found:
    """`pm.find_MAP` given a form that it can solve.

    The units are well scaled, there is no kink, and the tolerances are zero, so L-BFGS-B stops at
    rounding.
    """
    model, start, bounds = _in_units(problem, names, _step(problem), smooth=True)
    options = {"ftol": 0, "gtol": 0, "maxcor": 40, "maxiter": 4000, "maxfun": 6000, "maxls": 40}
    # One step that gains nothing ends a run, at times early. A restart from there tells.
    lowest = np.inf
    for _ in range(5):
        found, values = _find(problem, model, initvals=start, bounds=bounds, **options)
        if not found.loss < lowest - 1e-9 or found.iterations >= options["maxiter"]:
            break
        lowest, start = found.loss, {name: values[name].values for name in start}
    return found


def optimality_gap(point: Point, model: Any) -> float:
    """The steepest ascent of PyMC's log density from `point`, in conditional posterior sds.

    The gradient is taken just above and just below each coefficient, so a kink is judged by its
    one-sided slopes. The part that rounding error could explain is taken off.
    """
    problem, sigma = point.problem, point.sigma
    _, l2 = problem.penalties(point.theta, sigma)
    sd = sigma / np.sqrt(point.local.lengths**2 + l2)
    gradient = model.compile_fn(model.dlogp(jacobian=False), inputs=model.value_vars, mode=_mode())
    variables = [model.values_to_rvs[value] for value in model.value_vars]
    logged = [model.rvs_to_transforms[variable] is not None for variable in variables]
    sds = graph.point_of(problem, sd, 1.0, 1.0)
    units = np.hstack(
        [
            (2 * problem.n) ** -0.5 if log else sds[v.name]
            for v, log in zip(variables, logged, strict=True)
        ]
    )
    nudge = np.maximum(1e-12 * sd, 2 * EPS * np.abs(point.theta))
    ascent = 0.0
    for side in (1, -1):
        nuisance = np.array([sigma, point.shape]) * (1 + side * 1e-12)
        nuisance[1] -= problem.least_shape  # PyMC moves the log of the shape's excess over that.
        at = graph.point_of(problem, point.theta + side * nudge, *nuisance)
        values = {
            value.name: np.asarray(np.log(at[variable.name]) if log else at[variable.name])
            for value, variable, log in zip(model.value_vars, variables, logged, strict=True)
        }
        with np.errstate(all="ignore"):
            slopes = side * gradient(values) * units
        ascent = max(ascent, float(np.nan_to_num(slopes, nan=np.inf).max()))
    return max(ascent - 100 * EPS * point.size / sigma, 0.0)
