"""What the training rows say nothing about, such as an empty cell of an interaction."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayeslm.formula.rows import Rows

GAP_WARNING = (
    "Some rows have a combination of predictors that the training data say nothing about, such as "
    "an empty cell of an interaction. A result that depends on those rows comes from the prior, so "
    "its interval is very wide."
)


class ConstantColumn(NamedTuple):
    """A column of the design that had one value in every training row."""

    value: float
    step: float
    """The size of a typical change in it, judged by the other columns of its term."""
    in_interaction: bool


@dataclass(frozen=True)
class Gaps:
    """A column that was constant in training has no coefficient in the fit, but a new row in which
    it differs still depends on that coefficient. The row then gets a draw from its prior."""

    columns: tuple[ConstantColumn, ...] = ()
    sds: tuple[float, ...] = ()
    """The prior sd of each one's coefficient; 0 where it is taken to have no effect."""
    relation: tuple[float, ...] = ()
    """Where columns are aliased, v such that v₀ + Σ vⱼxⱼ = 0 in every training row."""

    def unseen(self, left_out: np.ndarray) -> np.ndarray | None:
        """`Rows.unseen`, from the values that the left-out columns have in some rows."""
        if not any(self.sds):
            return None
        constants = [column.value for column in self.columns]
        differs = ~np.isclose(left_out, constants, rtol=1e-9, atol=0)
        found = (left_out - constants) * differs * self.sds
        return found if found.any() else None

    def undetermined(self, rows: Rows) -> np.ndarray:
        """Mark the rows whose expected response the training data do not determine."""
        marked = np.zeros(len(rows.X), bool) if rows.unseen is None else rows.unseen.any(axis=1)
        if self.relation and rows.X.size:
            constant, slopes = self.relation[0], np.array(self.relation[1:])
            size = abs(constant) + np.abs(rows.X) @ np.abs(slopes)
            marked |= np.abs(constant + rows.X @ slopes) > 1e-7 * size + 1e-7
        return marked


def unseen_effects(columns: int, draws: int) -> np.ndarray:
    """Columns × draws of standard Normal values, the same on every call. One draw is 0."""
    quantiles = np.tile(ndtri((np.arange(draws) + 0.5) / draws), (columns, 1))
    return np.random.default_rng(0).permuted(quantiles, axis=1)
