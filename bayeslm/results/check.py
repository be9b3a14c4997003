"""The MAP set beside independent computations of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeslm.errors import BayeslmError
from bayeslm.mode import pymc_mode
from bayeslm.mode.closed_form import closed_form
from bayeslm.mode.peer_mode import peer_mode
from bayeslm.mode.point import Point
from bayeslm.mode.pymc_mode import Found
from bayeslm.results.display import Checked, Table, Verdict
from bayeslm.results.mode import Mode
from bayeslm.solvers.factor import EPS
from bayeslm.spec import graph
from bayeslm.spec.existence import require_posterior
from bayeslm.threads import one_blas_thread

CLOSED_FORM_TOLERANCE = 1e-8
GRADIENT_TOLERANCE = 1e-6
FIND_MAP_TOLERANCE = 1e-5

_CAUSES = {
    "units": "the data's units",
    "tolerance": "its default tolerances",
    "kink": "the prior's kink at zero",
}
_REMEDIES = {
    "units": "in standardised units",
    "tolerance": "with tolerances of zero as well",
    "kink": "with the kink removed too",
}


@dataclass(frozen=True, repr=False, eq=False)
class MapCheck(Checked):
    """The MAP beside the closed form and `pm.find_MAP`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each coefficient; columns `map`, `closed_form`, `find_MAP`, `find_MAP_plain`.
        In a GLM `closed_form` is scikit-learn's fit, or NaN where it has none.
    ok : bool
        The closed form agrees, PyMC's gradient shows no ascent, and neither `find_MAP` got higher.
    differences : dict
        Each other column's largest difference from `map`, relative to the largest coefficient,
        with all coefficients on standardised columns.
    optimality_gap : float
        The steepest ascent of PyMC's log density at the MAP, in posterior sds.
    cause : {"units", "kink", "tolerance"} or None
        The main reason that plain `pm.find_MAP` stops short, found by removing each in turn. None
        if it does not stop short, or if removing all three does not help.
    """

    mode: Mode
    differences: dict[str, float]
    optimality_gap: float
    cause: str | None = None

    _digits = 7


def check_mode(mode: Mode) -> MapCheck:
    """Compute the mode three other ways, and judge."""
    point, names = mode.point, mode.declaration.names
    problem = point.problem
    if not problem.size:
        raise BayeslmError("The model has group effects alone, so it has no coefficients to check.")
    if not point.sigma:
        require_posterior(mode.declaration.problem)
    with one_blas_thread():
        reference, agrees, remark = _reference(point)
        model = graph.build(problem, names)
        gap = pymc_mode.optimality_gap(point, model)
        smooth = pymc_mode.find_smooth(problem, names)
        plain = pymc_mode.find_plain(problem, model)
        misses = _misses(point, names, plain, smooth)
    columns = {
        "closed_form": reference,
        "find_MAP": smooth.beta,
        "find_MAP_plain": plain.beta,
    }
    differences = {name: _difference(point, beta) for name, beta in columns.items()}
    stationary = gap <= GRADIENT_TOLERANCE
    beaten = any(_height_above(point, found) > 1e-6 for found in (smooth, plain))
    ok = bool(agrees and stationary and not beaten and mode.converged)

    details = [
        remark,
        "The gradient of PyMC's own log density confirms that it is a maximum."
        if stationary
        else f"PyMC's log density still rises from this point, by {gap:.1e} per posterior sd.",
        "pm.find_MAP, given a form that it can solve, " + _outcome(point, smooth),
        "pm.find_MAP as it is usually called " + _outcome(point, plain),
    ]
    if zeros := mode.zeros:
        found = sum(plain.beta[names.index(name)] == mode.coef[name] for name in zeros)
        details[-1] += f" It finds {found} of the {len(zeros):,} exact zeros."
    cause = _cause(misses)
    if cause:
        steps = ", ".join(f"{miss:.0e} {_REMEDIES[name]}" for name, miss in misses[1:])
        details[-1] += f" The main cause is {_CAUSES[cause]}: the miss is {steps}."
    headline = (
        f"The check passes: the MAP equals the {mode.estimator} estimate."
        if ok
        else "The check FAILS: the independent computations do not confirm this MAP."
    )
    verdict = Verdict("pass" if ok else "fail", headline, (*details, *mode.notes))
    table = Table({"map": mode.coef.to_numpy(), **columns}, index=list(names))
    return MapCheck(table, verdict, mode, differences, gap, cause)


def _misses(
    point: Point, names: Sequence[str], plain: Found, smooth: Found
) -> list[tuple[str, float]]:
    """How far plain `pm.find_MAP` is from the mode, and then as each obstacle is removed in turn.

    The list ends where the miss is negligible. It is empty if there is no miss to explain.
    """
    problem, miss = point.problem, _difference(point, plain.beta)
    solvable = _difference(point, smooth.beta) <= FIND_MAP_TOLERANCE
    if not (solvable and FIND_MAP_TOLERANCE < miss < np.inf) or _elsewhere(point, plain):
        return []
    runs = {"units": lambda: pymc_mode.find_standardised(problem, names, smooth=False)}
    if problem.penalties(point.theta, point.sigma)[0].any():
        runs["kink"] = lambda: pymc_mode.find_standardised(problem, names, smooth=True)
    runs["tolerance"] = lambda: smooth
    misses = [("plain", miss)]
    for name, run in runs.items():
        if not misses[-1][1] <= FIND_MAP_TOLERANCE:
            misses.append((name, _difference(point, run().beta)))
    return misses


def _cause(misses: list[tuple[str, float]]) -> str | None:
    """The first obstacle whose removal takes away nine tenths of the miss."""
    for name, miss in misses[1:]:
        if miss <= max(misses[0][1] / 10, FIND_MAP_TOLERANCE):
            return name
    return None


def _reference(point: Point) -> tuple[np.ndarray, bool, str]:
    """The `closed_form` column, whether it leaves the mode standing, and a sentence on it."""
    problem = point.problem
    penalties = problem.penalties(point.theta, point.sigma)
    if problem.family.least_squares:
        formula = closed_form(problem, *penalties, np.sign(point.theta - problem.loc))
        beta = problem.coefficients(formula.theta)
        difference = _difference(point, beta)
        allowed = max(CLOSED_FORM_TOLERANCE, 100 * EPS * formula.condition)
        agrees = formula.valid and difference <= allowed
        remark = f"The closed form {'agrees to' if agrees else 'differs by'} {difference:.0e}"
        failure = ", and its conditions on the signs and the zeros fail" * (not formula.valid)
        return beta, agrees, f"{remark}{failure}."
    theirs = peer_mode(problem, *penalties)
    if theirs is None:
        remark = "There is no closed form, and scikit-learn does not have this model."
        return np.full(problem.size, np.nan), True, remark
    found = Found(theirs, point.sigma, point.shape, False, np.nan, 0)
    remark = f"There is no closed form. In its place, scikit-learn's {problem.family.peer_name} "
    return theirs, not _height_above(point, found) > 1e-6, remark + _outcome(point, found)


def _difference(point: Point, beta: np.ndarray) -> float:
    """The largest difference from the mode, in units that do not depend on the data's."""
    problem, ours = point.problem, point.problem.coefficients(point.theta)
    factor, first = problem.factor, int(problem.has_intercept)
    size = np.max(np.abs(ours[first:]) * factor.sd, initial=0.0) or problem.eta_unit
    gaps = np.abs(beta - ours)[first:] * factor.sd / size
    if first:  # The intercept, at the column means.
        shift = beta[0] - ours[0] + factor.mean @ (beta - ours)[1:]
        reach = abs(ours[0]) + np.abs(factor.mean) @ np.abs(ours[1:])
        gaps = np.r_[gaps, abs(shift) / max(size, reach)]
    return float(gaps.max())


def _height_above(point: Point, found: Found) -> float:
    """How far `found` is above the mode in log density, beyond what rounding could explain."""
    problem = point.problem
    with np.errstate(all="ignore"):
        excess = (
            problem.log_density(problem.parameters(found.beta), found.sigma, found.shape)
            - point.log_density
        )
    size = point.size / point.sigma
    return float(excess - 100 * EPS * (size * np.sqrt(problem.n) + abs(point.log_density)))


def _elsewhere(point: Point, found: Found) -> str | None:
    """What an optimiser found instead of the mode, unless it merely stopped short."""
    height = _height_above(point, found)
    if height > 1e-6:
        return f"finds a point that is higher by {height:.1e} in log density."
    if any(_difference(other, found.beta) < 1e-3 for other in point.others):
        return "finds the lower mode."
    if len(point.interchangeable) and height > -1e-6:
        return "finds another of the equally high modes."
    return None


def _outcome(point: Point, found: Found) -> str:
    difference = _difference(point, found.beta)
    if difference <= FIND_MAP_TOLERANCE:
        return f"agrees to {difference:.0e}."
    if not np.isfinite(difference):
        return "fails."
    if place := _elsewhere(point, found):
        return place
    claim = "reports success but stops short" if found.success else "stops short"
    return f"{claim}, off by {difference:.0e}."
