"""A mode's penalty in other libraries' conventions, and the calls that give the same fit there."""

import numpy as np

from bayeslm.families.base import Given
from bayeslm.priors.base import PenaltyPrior
from bayeslm.results.display import number
from bayeslm.spec.problem import Problem


def _prior(problem: Problem) -> PenaltyPrior:
    prior = problem.penalised[0].prior
    assert isinstance(prior, PenaltyPrior)
    return prior


def equivalents(problem: Problem, penalty: float) -> dict[str, float]:
    """Return λ as each library has it, for a problem whose slopes share the only proper prior."""
    prior, family = _prior(problem), problem.family
    if family.least_squares:
        return prior.equivalents(penalty, problem.factor.n, problem.factor.y_sd)
    lasso = prior.exponent == 1
    given = Given(0.0, trials=problem.trials_or_one)
    found = family.equivalents(penalty, lasso, problem.row_weights, given)
    if problem.offset is not None:  # scikit-learn takes no offset.
        found.pop("sklearn_alpha", None)
    # statsmodels divides a GLM's log likelihood by its rows, whatever their weights. In the other
    # families its objective also depends on an estimated dispersion.
    if family.binary or (family.name == "poisson" and family.has_link("log")):
        found["statsmodels_alpha"] = penalty / (2 if lasso else 1) / len(problem.y)
    return found


def advice(problem: Problem, found: dict[str, float], estimator: str) -> str:
    """Say how to get the same fit from each library in `found`."""
    values = {key: number(value, 6).replace(",", "") for key, value in found.items()}
    lasso, calls = int(_prior(problem).exponent == 1), []
    if alpha := values.get("sklearn_alpha"):
        peer = estimator.title() if problem.family.least_squares else problem.family.peer_name
        ratio = " and l1_ratio = 1" if lasso and problem.family.binary else ""
        calls.append(f"alpha = {alpha}{ratio} in scikit-learn's {peer}")
    if alpha := values.get("statsmodels_alpha"):
        # Given one number, statsmodels would penalise the intercept too.
        alpha = f"[0] + [{alpha}] * {problem.X.shape[1]}" if problem.has_intercept else alpha
        calls.append(f"fit_regularized(alpha={alpha}, L1_wt={lasso}) in statsmodels")
    if strength := values.get("glmnet_lambda"):
        calls.append(f"lambda = {strength} in glmnet (alpha = {lasso}, standardize = FALSE)")
    conditions = []
    if np.any(problem.penalised[0].unit != 1):
        conditions.append("the columns divided by column_scales")
    if problem.known_sd is not None:
        conditions.append("each row weighted by 1/sd²")
    if problem.weights is not None:
        conditions.append("the same weights")
    opening = f"With {' and '.join(conditions)}, the" if conditions else "The"
    return f"{opening} same fit has {'; '.join(calls)}."
