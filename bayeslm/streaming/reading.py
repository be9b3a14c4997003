"""How each block is read: the same columns, as the same kinds, with the same rows left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError
from bayeslm.formula.parser import Formula, columns_of
from bayeslm.formula.rows import Losses, attach, named_columns, usable
from bayeslm.tables.columns import Columns
from bayeslm.tables.examples import Examples
from bayeslm.tables.kinds import Kind


@dataclass(frozen=True)
class Reading:
    """`given` holds the weights, the offset and the known sds, each a column's name or a number."""

    formula: Formula
    kinds: Mapping[str, Kind]
    given: Mapping[str, Any]
    examples: Examples = field(default_factory=lambda: Examples({}))

    @cached_property
    def names(self) -> list[str]:
        return list(columns_of([*self.formula.all_atoms, *named_columns(self.given)]))

    def usable(self, frame: pd.DataFrame) -> tuple[Columns, dict[str, str], np.ndarray, Losses]:
        """The usable rows' columns, each role's column, the mask of those rows, and the rest."""
        kinds = {name: self.kinds.get(name, "number") for name in self.names}
        frame = self.examples.read(frame, kinds)
        columns, roles = attach(
            Columns.gather(frame, self.names, kinds, [], borrow=True), self.given
        )
        columns, kept, losses = usable(columns, roles)
        return columns, roles, kept, losses


def require_single(given: Mapping[str, Any]) -> None:
    """An array could not be matched with the rows of a block."""
    for role, value in given.items():
        if np.ndim(value):
            raise BayeslmError(f"With data in blocks, {role}= is a column's name or one number.")
