"""The Bayesian R²."""

import numpy as np

from bayeslm.checks.criticism import Replicates
from bayeslm.families.base import Family


class RSquared(np.ndarray):
    """An array of draws of R² that prints as a summary. What is computed from it is plain."""

    def __array_wrap__(self, array, context=None, return_scalar=False):  # type: ignore[no-untyped-def]
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain

    def __getitem__(self, key):  # type: ignore[no-untyped-def]
        return np.asarray(self)[key]

    def __array_function__(self, function, types, args, kwargs):  # type: ignore[no-untyped-def]
        result = super().__array_function__(function, types, args, kwargs)
        return np.asarray(result) if isinstance(result, RSquared) else result

    def __repr__(self) -> str:
        low, middle, high = np.quantile(np.asarray(self), [0.025, 0.5, 0.975])
        return (
            f"Bayesian R² {middle:.3f}, with 95% interval {low:.3f} to {high:.3f} "
            f"({self.size:,} draws)"
        )

    __str__ = __repr__


def r_squared(family: Family, replicates: Replicates) -> RSquared:
    """Return draws of the explained share of the variance (Gelman et al. 2019)."""
    from arviz_stats.base import array_stats

    given = replicates.given
    unexplained = np.broadcast_to(family.variance(given), given.eta.shape).mean(axis=0)
    return array_stats.bayesian_r2(family.mean(given).T, unexplained, "var").view(RSquared)
