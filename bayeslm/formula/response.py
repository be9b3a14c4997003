"""The response: its coding as 0 and 1, or its transform and the way back."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, listing, unknown
from bayeslm.formula.expression import State
from bayeslm.formula.factors import Factor, Level, level_codes, observed_levels, position
from bayeslm.formula.inverse import Step, log_slope, steps_of, undo
from bayeslm.formula.parser import Atom, as_written, columns_of
from bayeslm.formula.rows import value_of
from bayeslm.tables.columns import Columns


@dataclass(frozen=True)
class Response:
    """What a model predicts."""

    name: str  # as written: "log(Salary)"
    column: str | None  # "Salary"; None if it uses several
    steps: tuple[Step, ...] | None = ()  # the transform, outermost first; None if it has no inverse
    classes: tuple[Level, ...] | None = None  # the values coded 0 and 1

    @property
    def transformed(self) -> bool:
        return self.steps != ()

    @property
    def invertible(self) -> bool:
        return self.steps is not None

    @property
    def event(self) -> str | None:
        """The class that is coded 1."""
        return str(self.classes[1]) if self.classes else None

    def inverse(self, values: np.ndarray) -> np.ndarray:
        """Transformed values in the column's own units."""
        return undo(self._steps(), np.asarray(values, dtype=float))

    def log_jacobian(self, y: np.ndarray) -> np.ndarray:
        """log |d transformed / d raw| at the transformed values `y`."""
        return log_slope(self._steps(), np.asarray(y, dtype=float))

    def _steps(self) -> tuple[Step, ...]:
        if self.steps is None:
            raise BayeslmError(f"The response '{self.name}' cannot be turned back into a column.")
        return self.steps

    @classmethod
    def learn(cls, atom: Atom, columns: Columns, state: State, binary: bool, event: Any) -> Self:
        used = columns_of([atom])
        response = cls(as_written((atom,)), used[0] if len(used) == 1 else None)
        values = _values(atom, columns, state)
        if event is not None and not binary:
            raise BayeslmError("event= applies only to a response with two classes.")
        if binary and (values.dtype.kind != "f" or event is not None):
            return replace(response, classes=_classes(response.name, values, event))
        if isinstance(values, pd.Categorical):
            raise BayeslmError(
                f"The response '{response.name}' holds labels, not numbers: "
                f"{listing(observed_levels(values))}. For two classes, use a logistic model."
            )
        if isinstance(atom, str):
            return response
        steps = steps_of(atom.tree, state) if response.column else None
        raw = columns.values(used[0])
        # The round trip fails where the transform is not one-to-one on these rows, as y**2 may be.
        if steps and not np.allclose(undo(steps, values), raw, atol=1e-6 * np.abs(raw).max()):
            steps = None
        return replace(response, steps=steps)

    def encode(self, atom: Atom, columns: Columns, state: State) -> np.ndarray:
        values = _values(atom, columns, state)
        if self.classes:
            values = level_codes(values, self.classes, self.name, columns.index)
        return np.array(values, dtype=float)


def _values(atom: Atom, columns: Columns, state: State) -> Any:
    values = value_of(atom, columns, state)
    if isinstance(values, Factor):
        return pd.Categorical(values.data)
    if not isinstance(values, np.ndarray | pd.Categorical):
        raise BayeslmError(f"The response '{atom}' must be one value for each row.")
    return values


def _classes(name: str, values: Any, event: Any) -> tuple[Level, ...]:
    classes = [False, True] if values.dtype.kind == "b" else observed_levels(values)
    if len(classes) != 2:
        raise BayeslmError(
            f"The response '{name}' must have two classes, but has {len(classes):,}: "
            f"{listing(classes)}."
        )
    if event is None:
        return tuple(classes)
    if (at := position(event, classes)) < 0:
        raise unknown(f"class of '{name}' called", event, classes)
    return classes[1 - at], classes[at]
