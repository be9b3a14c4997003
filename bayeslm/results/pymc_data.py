"""New rows as values for the `pm.Data` variables of a model's PyMC graph."""

import numpy as np
from numpy.typing import ArrayLike

from bayeslm.data import frames
from bayeslm.data.formula import columns_of
from bayeslm.data.rows import Losses
from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing


def pymc_data(
    declaration: Declaration, new: object, columns: dict[str, ArrayLike | None]
) -> dict[str, np.ndarray]:
    """See `Model.pymc_data`. The names are those that `graph.build` declares."""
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
