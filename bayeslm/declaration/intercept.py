"""The intercept's prior."""

import numpy as np

from bayeslm.declaration.pilot import Pilot
from bayeslm.priors.base import Prior
from bayeslm.priors.bounded_flat import BoundedFlat
from bayeslm.spec.existence import levels_off
from bayeslm.spec.problem import Problem

_REACH = 7.0
"""In units that multiply the mean by e, so about a factor of 1,000."""


def intercept_prior(given: Prior, problem: Problem, grouped: bool) -> Prior:
    """`given`, unless it is flat and the likelihood levels off, which would leave no posterior.

    The flat prior is then cut off far from the fit. The mode stays where it was.
    """
    if given.proper or not levels_off(problem):
        return given
    null = float(problem.null_theta[0])
    unit = min(problem.eta_unit, float(1 / np.abs(problem.family.link.rise(problem.typical_eta))))
    reach = _REACH * unit * (3 if grouped else 1)  # A typical group can be far from the mean.
    if 1 < problem.size < problem.n:  # So can the fit at the column means.
        reach += 3 * abs(float(Pilot.of(problem).point.theta[0]) - null)
    return BoundedFlat(null - reach, null + reach)
