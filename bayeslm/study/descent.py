"""The MAP as gradient descent finds it."""

from dataclasses import dataclass, replace

import pandas as pd

from bayeslm.declaration.resolve import own_name
from bayeslm.errors import BayeslmError, warn, whole
from bayeslm.mode.descent import Descent
from bayeslm.priors.base import checked
from bayeslm.results.display import Table, number
from bayeslm.results.mode import Mode

MOST_VALUES = 50_000_000


@dataclass(frozen=True, repr=False, eq=False)
class DescendedMode(Mode):
    """Where gradient descent stopped. `converged` says whether that is the mode.

    Attributes
    ----------
    trajectory : pandas.DataFrame
        The coefficients and the `objective` at each step.
    learning_rate_limit : float
        Above this rate the steps overshoot, and descent cannot settle at the mode.
    """

    trajectory: Table
    learning_rate_limit: float


def descend(exact: Mode, learning_rate: float | None, steps: int) -> DescendedMode:
    """See `Model.find_map`."""
    point, names = exact.point, exact.declaration.names
    problem = point.problem
    if (whole("steps", steps, 1) + problem.size) * problem.size > MOST_VALUES:
        raise BayeslmError("That is too many steps or coefficients to keep. Use method='exact'.")
    descent = Descent(point)
    if problem.origin is not None and problem.origin.any() and descent.l1[0]:
        raise BayeslmError("Gradient descent cannot threshold an intercept that sits at the means.")
    limit = descent.rate_limit
    rate = limit / 2 if learning_rate is None else checked("learning_rate", learning_rate)
    path, values = descent.run(rate, steps)
    trajectory = Table(path, pd.RangeIndex(len(path), name="step"), list(names))
    trajectory[own_name("objective", names)] = values
    found = DescendedMode(
        exact.declaration,
        replace(point, theta=problem.parameters(path[-1]), others=()),
        trajectory,
        limit,
    )
    if not found.converged and (rate > limit or not values[-1] <= values[0]):
        warn(f"Gradient descent diverged. The learning rate must be below {number(limit)}.")
    elif not found.converged:
        warn(f"Gradient descent has not reached the mode after {len(path) - 1:,} steps.")
    return found
