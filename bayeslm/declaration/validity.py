"""Data that a family cannot have produced, and flat priors that leave no estimate."""

import numpy as np

from bayeslm.errors import BayeslmError, listing
from bayeslm.families.base import Family, is_count
from bayeslm.formula.design import Rows
from bayeslm.solvers.factor import dependent_columns
from bayeslm.spec.problem import Problem
from bayeslm.spec.separation import separating

_ADVICE = "give them a Normal or Laplace prior"


def require_possible(family: Family, rows: Rows, response: str) -> None:
    """Name the first value of the trials or the response that is impossible."""
    if rows.trials is not None:
        if not family.takes_trials:
            raise BayeslmError(f'trials= is for family="binomial", not for {family.name}.')
        _require(is_count(rows.trials), rows.trials, rows, "The trials must be whole numbers")
    if rows.y is not None:
        valid = family.possible(rows.y, 1.0 if rows.trials is None else rows.trials)
        _require(
            valid,
            rows.y,
            rows,
            f"In the {family.name} family '{response}' must be {family.support}",
        )


def _require(valid: np.ndarray, values: np.ndarray, rows: Rows, rule: str) -> None:
    if not valid.all():
        first = int(np.argmin(valid))
        raise BayeslmError(f"{rule}, but row {rows.index[first]} has {values[first]:.12g}.")


def require_varying(problem: Problem, response: str) -> None:
    """A constant response would make σ zero."""
    factor = problem.factor
    varies = problem.offset is not None and not problem.family.has_link("identity")
    if problem.family.noise and not varies and factor.y_sd <= 1e-14 * abs(factor.y_mean):
        raise BayeslmError(
            f"The response '{response}' is constant, {factor.y_mean:g} in every row, so there is "
            "no variation to explain."
        )


def require_both_outcomes(problem: Problem, response: str) -> None:
    """A flat intercept has no estimate if no row has an event, or if every row has only events."""
    if len(separating(problem, np.zeros(1, int))):
        raise BayeslmError(
            f"Every row of '{response}' has the same extreme outcome, so under a flat prior the "
            "intercept has no estimate. Give it a prior, such as intercept=Normal(scale=5)."
        )


def require_identified(problem: Problem, names: tuple[str, ...], response: str) -> None:
    """Flat priors need independent columns, and a likelihood that peaks."""
    flat = problem.flat_columns
    if problem.factor.unexplained is None and len(flat) > problem.has_intercept:
        if len(flat) > len(problem.y):
            raise BayeslmError(
                f"{len(flat):,} coefficients have flat priors, but there are only "
                f"{len(problem.y):,} rows, so the data cannot determine them: {_ADVICE}."
            )
        if len(tied := flat[dependent_columns(problem.R[:, flat], problem.factor.tolerance)]):
            raise BayeslmError(
                f"The columns {listing(names[j] for j in sorted(tied))} are linearly dependent, so "
                f"under flat priors their effects cannot be told apart. Drop one, or {_ADVICE}."
            )
    if len(runaway := separating(problem, flat)):
        raise BayeslmError(
            f"There is separation: {listing(names[j] for j in runaway)} can predict '{response}' "
            f"perfectly in some rows, so under flat priors the estimates are infinite: {_ADVICE}."
        )
