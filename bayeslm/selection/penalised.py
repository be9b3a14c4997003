"""A model with its slopes' penalty left open."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslm.declaration.resolve import Declaration, declare
from bayeslm.errors import BayeslmError
from bayeslm.mcmc.choice import brief_run
from bayeslm.mode.path import default_penalties
from bayeslm.priors.base import PenaltyPrior
from bayeslm.priors.normal import Normal


def shared_prior(declaration: Declaration) -> PenaltyPrior:
    """The prior whose penalty varies. With none given it is ridge on standardised columns."""
    prior = declaration.priors.prior or Normal()
    if declaration.problem.groups or (
        not declaration.problem.has_mode and isinstance(prior, PenaltyPrior)
    ):
        raise BayeslmError(
            "Penalties are not traced or chosen beside group effects or a horseshoe."
        )
    if declaration.shared is None or not isinstance(prior, PenaltyPrior):
        raise BayeslmError("A penalty needs slopes that share a Normal or a Laplace prior.")
    return prior


def with_prior(declaration: Declaration, **form: Any) -> Declaration:
    """The declaration with the shared prior's scale or penalty set, and its scaling kept."""
    prior, priors = shared_prior(declaration), declaration.priors
    standardize = priors.standardize
    if standardize is None and np.isnan(prior.standard[1]):
        others = [priors.intercept, *(priors.term_priors or {}).values()]
        if any(other.proper and not np.isnan(other.standard[1]) for other in others):
            raise BayeslmError(
                "The learned scale applies to standardised columns, but other priors here do not. "
                "Pass standardize=True or False to say which the penalty should follow."
            )
        standardize = True
    prior = replace(prior, **{"scale": None, "penalty": None, "relative": False, **form})
    priors = replace(priors, prior=prior, standardize=standardize)
    return declare(declaration.design, declaration.problem.family, priors, declaration.problem)


def penalties_for(declaration: Declaration, given: Any) -> np.ndarray:
    """The user's penalties, or the default ones, from the largest down."""
    assert declaration.shared is not None
    if given is None:
        return default_penalties(declaration.problem, declaration.shared, brief_run)
    try:
        values = np.unique(np.asarray(given, float))[::-1]
    except TypeError, ValueError:
        values = np.zeros(0)
    if not (len(values) and np.all(np.isfinite(values) & (values > 0))):
        raise BayeslmError("penalties must be one or more positive numbers.")
    return values
