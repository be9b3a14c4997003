"""The methods of a model that give it, and new rows for it, to PyMC."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing
from bayeslm.formula.parser import columns_of
from bayeslm.formula.rows import Losses
from bayeslm.spec import graph
from bayeslm.tables import frames

if TYPE_CHECKING:
    import pymc


class PymcExport:
    """A model as PyMC sees it."""

    declaration: Declaration

    def to_pymc(self) -> pymc.Model:
        """Build a new PyMC model of this one, to sample, draw or extend.

        Everything that has a value for each row is a `pm.Data` variable, and `pymc_data` gives
        those values for new rows. With weights, each row's log likelihood includes its weight.

        Returns
        -------
        pymc.Model

        Examples
        --------
        >>> import bayeslm as blm
        >>> blm.Model("y ~ bmi", blm.datasets.load("diabetes")).to_pymc().observed_RVs
        [y]
        """
        return graph.build(self.declaration.problem, self.declaration.names)

    def pymc_data(
        self,
        new: object,
        *,
        offset: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
    ) -> dict[str, np.ndarray]:
        """Encode new rows for `pm.set_data` on the model that `to_pymc` builds.

        Parameters
        ----------
        new : DataFrame, dict, array or path
            Rows with no missing value and no new group. If they lack the response it is set to
            zero, which does not affect predictions.
        offset, trials, weights, sigma : array, optional
            The new rows' values, where the model was given an array and not a column's name.

        Returns
        -------
        dict
            An array for each of the model's `pm.Data` variables.

        Examples
        --------
        >>> import bayeslm as blm
        >>> import pymc as pm
        >>> model = blm.Model("y ~ bmi", blm.datasets.load("diabetes"))
        >>> with model.to_pymc():
        ...     pm.set_data(model.pymc_data({"bmi": [20, 30]}), coords={"row": [0, 1]})
        """
        columns = {"offset": offset, "trials": trials, "weights": weights, "sigma": sigma}
        return _encoded(self.declaration, new, columns)


def _encoded(
    declaration: Declaration, new: object, columns: dict[str, ArrayLike | None]
) -> dict[str, np.ndarray]:
    """Return new rows' arrays under the names that `graph.build` declares."""
    encoder, problem = declaration.design.encoder, declaration.problem
    outcome = set(columns_of([encoder.parsed.response]))
    has_response = frames.has_names(new) and outcome <= set(frames.as_frame(new).columns)
    losses: list[Losses] = []
    rows = encoder.encode(new, response=has_response, losses=losses, **columns)
    if notes := losses[0].notes():
        raise BayeslmError(f"PyMC needs every row to be usable. {' '.join(notes)}")

    count = len(rows.X)
    values = {"response": np.zeros(count) if rows.y is None else rows.y}
    if rows.X.shape[1]:
        values["X"] = rows.X
    if problem.weights is not None:
        values["weights"] = np.ones(count) if rows.weights is None else rows.weights
    optional = {"offset": rows.offset, "trials": rows.trials, "sigma": rows.sigma}
    values |= {name: column for name, column in optional.items() if column is not None}
    for number, group in enumerate(rows.groups, 1):
        if group.unseen:
            raise BayeslmError(
                f"The PyMC model has no effects for the new groups {listing(group.unseen)}. "
                "Use fit.predict or fit.predict_draws, which draw them."
            )
        values[f"group_{number}_index"] = group.codes
        values[f"group_{number}_X"] = group.values
    return values
