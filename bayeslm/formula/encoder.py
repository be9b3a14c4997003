"""What a model learned about its data's form, and the encoding of new rows in the same way."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, warn
from bayeslm.formula import groups, matrix
from bayeslm.formula.expression import State
from bayeslm.formula.gaps import Gaps
from bayeslm.formula.groups import GroupCoding
from bayeslm.formula.parser import Formula, columns_of
from bayeslm.formula.response import Response
from bayeslm.formula.rows import Losses, Rows, attach, extras, known_sds, named_columns, usable
from bayeslm.tables import frames
from bayeslm.tables.columns import Columns, label_chooser
from bayeslm.tables.kinds import Kind


@dataclass(frozen=True)
class Encoder:
    """Turns rows of data into rows of the design. It holds none of either."""

    parsed: Formula = field(repr=False)
    response: Response
    names: tuple[str, ...]  # one for each column of X
    terms: dict[str, tuple[int, ...]]  # the columns of each term; none if all were left out
    levels: dict[str, tuple]  # by raw column
    references: dict[str, str]  # by raw column, where treatment coded
    kinds: dict[str, Kind]  # of the raw columns that do not hold numbers
    sources: dict[
        str, str | float | None
    ]  # weights, offset, trials: column, number or None (array)
    inputs: tuple[str, ...] | None  # the columns of X in order, for a model made from arrays
    left_out: tuple[int, ...] = field(repr=False)  # the constant ones among the terms' columns
    state: State = field(repr=False)
    groups: tuple[GroupCoding, ...] = field(repr=False)
    gaps: Gaps = field(repr=False, default=Gaps())

    @property
    def formula(self) -> str:
        return self.parsed.text

    @property
    def intercept(self) -> bool:
        return self.parsed.intercept

    @property
    def variables(self) -> tuple[str, ...]:
        """The raw columns that the terms read."""
        return self.parsed.variables

    @property
    def _only_groups(self) -> set[str]:
        """The grouping columns that no term reads."""
        in_terms = columns_of([*self.parsed.atoms, *self.parsed.group_atoms])
        return set(self.parsed.grouping_columns).difference(in_terms)

    def encode(
        self,
        new: Any,
        *,
        response: bool = False,
        offset: Any = None,
        trials: Any = None,
        weights: Any = None,
        sigma: Any = None,
        y: Any = None,
        losses: list[Losses] | None = None,
    ) -> Rows:
        """Encode new rows, leaving out those with a missing value.

        With `response`, the response is encoded too, from `new` or else from the raw values `y`,
        and weights apply: those passed, or the training weights' column if `new` has it. What was
        left out is added to `losses` if that is given, and otherwise warned of.
        """
        formula, frame = self.parsed, self.frame(new)
        outcome = columns_of([formula.response]) if response else ()
        if response and y is not None:
            frame = frames.with_column(
                frame.drop(columns=outcome[0], errors="ignore"), outcome[0], y
            )
        given = self._given({"offset": offset, "trials": trials, "sigma": sigma})
        if response and weights is None and isinstance(column := self.sources.get("weights"), str):
            frame = frames.with_names(frame, [*formula.variables, column])
            weights = column if column in frame.columns else None
        if response and weights is not None:
            given["weights"] = weights
        named = named_columns(given)
        needed = [*formula.variables, *columns_of(formula.offsets), *outcome, *named]
        frame = frames.with_names(frame, needed)
        kinds = {name: self.kinds.get(name, "number") for name in needed}
        # A new group may be named in any way, whatever the old ones were.
        kinds |= dict.fromkeys(self._only_groups, "label")
        columns, roles = attach(Columns.gather(frame, needed, kinds, []), given)
        columns, kept, lost = usable(columns, roles)
        if losses is not None:
            losses.append(lost)
        for note in lost.notes() if losses is None else ():
            warn(note)
        return self.rows(columns, roles, kept, response)

    def rows(
        self,
        columns: Columns,
        roles: dict[str, str],
        kept: np.ndarray,
        response: bool,
        X: np.ndarray | None = None,
    ) -> Rows:
        """Encode usable rows. `X` is every column that their terms give, if that is at hand."""
        formula = self.parsed
        pairs = zip(formula.groups, self.groups, strict=True)
        grouped = tuple(
            groups.encode(term, coding, columns, self.state, self.kinds) for term, coding in pairs
        )
        if not kept.any():
            empty = {role: np.empty(0) for role in [*roles, *["offset"] * len(formula.offsets)]}
            return Rows(
                np.empty((0, len(self.names))),
                np.empty(0) if response else None,
                empty.get("weights"),
                empty.get("offset"),
                empty.get("trials"),
                index=columns.index,
                kept=kept,
                sigma=empty.get("sigma"),
                groups=grouped,
            )
        X = matrix.build(formula, columns, self.state).X if X is None else X
        return Rows(
            np.delete(X, self.left_out, axis=1) if self.left_out else X,
            self.response.encode(formula.response, columns, self.state) if response else None,
            *extras(formula, columns, roles, self.state),
            index=columns.index,
            kept=kept,
            sigma=known_sds(columns, roles),
            unseen=self.gaps.unseen(X[:, list(self.left_out)]),
            groups=grouped,
        )

    def frame(self, new: Any) -> pd.DataFrame:
        """Return new data as a frame. A file's factors and groups are read as they are written."""
        labelled_row = isinstance(new, pd.Series) and set(self.variables) <= set(new.index)
        if self.inputs is None or frames.has_names(new) or labelled_row:
            labels = {name for name, kind in self.kinds.items() if kind == "label"}
            labels |= self._only_groups
            return frames.as_frame(new, label_chooser([*self.variables, *labels], labels))
        return frames.array_frame(new, self.inputs)

    def _given(self, passed: dict[str, Any]) -> dict[str, Any]:
        """What was passed, or else what the model was fitted with."""
        given = {}
        for role, value in passed.items():
            if (source := self.sources.get(role) if value is None else value) is not None:
                given[role] = source
            elif role in self.sources:
                raise BayeslmError(
                    f"The model was fitted with an array as {role}=, so new rows need one too."
                )
        return given
