"""The rows over which an effect is averaged, with their weights."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, unknown, warn
from bayeslm.families.base import Family
from bayeslm.formula.design import Design
from bayeslm.formula.encoder import Encoder
from bayeslm.formula.factors import as_level, observed_levels, position
from bayeslm.formula.parser import columns_of
from bayeslm.formula.rows import Rows, attach, named_columns, usable
from bayeslm.results.arguments import Column, Data, Value, Values
from bayeslm.results.prediction import encode
from bayeslm.results.predictive import Groups, weights_of
from bayeslm.tables import frames
from bayeslm.tables.columns import Columns, require_columns
from bayeslm.tables.kinds import Kind, clean

MOST_GRID_ROWS = 1_000_000
_ROLES = ("offset", "sigma", "trials")


@dataclass(frozen=True)
class Population:
    """Complete rows of raw columns. An array, such as offset=, is the column "offset="."""

    encoder: Encoder
    frame: pd.DataFrame
    weights: np.ndarray

    @classmethod
    def of_training(cls, design: Design, weights: Column | None = None) -> Population:
        """Return the model's own rows. Each counts as often as its weight and its trials."""
        frame = design.frame.assign(**{f"{role}=": v for role, v in design.arrays.items()})
        if weights is not None:
            return cls.of_data(design.encoder, frame, weights, list(design.frame), ())
        trials = 1.0 if design.rows.trials is None else design.rows.trials
        counts = weights_of(design.rows) * trials
        return cls(design.encoder, frame, counts).select(counts > 0)

    @classmethod
    def of_data(
        cls,
        encoder: Encoder,
        data: Data,
        weights: Column | None,
        also: Sequence[str],
        optional: Sequence[str],
    ) -> Population:
        """Read the model's columns and `also` from `data`. Those `optional` may be absent."""
        wanted = [*predictors_of(encoder), *also, *named_columns({"weights": weights})]
        frame = frames.with_names(encoder.frame(data), wanted)
        frame = _with_roles(encoder, frame)
        names = [*predictors_of(encoder), *_array_columns(frame).values()]
        names = [name for name in names if name in frame or name not in optional]
        quantities = columns_of(encoder.parsed.all_atoms[1:])
        kinds: dict[str, Kind] = {name: encoder.kinds.get(name, "number") for name in names}
        kinds |= {n: "label" for n in encoder.parsed.grouping_columns if n not in quantities}
        if weights is None:
            weights = _training_counts(encoder, frame)
        elif isinstance(weights, str):
            require_columns([weights], frame.columns)
            weights = frame[weights]
        columns, roles = attach(
            Columns.gather(frame, [*names, *also], kinds, []), {"weights": weights}
        )
        columns, _, lost = usable(columns, roles)
        for note in lost.notes():
            warn(note)
        if not lost.used:
            raise BayeslmError("No row is complete and has a weight, so there is none to average.")
        counts = np.asarray(columns.values(roles["weights"]), float)
        return cls(encoder, columns.without(roles.values()).frame(), counts)

    def select(self, rows: np.ndarray) -> Population:
        """Return the rows that a mask or an array of positions picks."""
        return replace(self, frame=self.frame.iloc[rows], weights=self.weights[rows])

    def setting(self, values: Mapping[str, Value | pd.Series]) -> Population:
        """Return the same rows with some predictors changed."""
        frame = self.frame.copy(deep=False)
        for name, value in values.items():
            if isinstance(value, str):
                frame[name] = pd.Categorical.from_codes(np.zeros(len(frame), np.int8), [value])
            else:
                frame[name] = value.array if isinstance(value, pd.Series) else value
        return replace(self, frame=frame)

    def levels(self, name: str) -> list[Value] | None:
        """Return a factor's levels, or a column's values if it has two; otherwise None."""
        if name in self.encoder.levels:
            return list(self.encoder.levels[name])
        if name not in columns_of(self.encoder.parsed.all_atoms):
            for term, coding in zip(self.encoder.parsed.groups, self.encoder.groups, strict=True):
                if name in term.factors:
                    return list(coding.parts[term.factors.index(name)])
        column = self.column(name)
        if column.dtype.kind in "mM":
            return None
        few = column.dtype.kind != "f" or column.nunique() == 2
        return list(observed_levels(column)) if few else None

    def column(self, name: str) -> pd.Series:
        require_columns([name], self.frame.columns)
        return self.frame[name]

    def quantiles(self, name: str, shares: Sequence[float]) -> list[Value]:
        """Return the distinct weighted quantiles of a column. Each is a value that occurs."""
        column = self.column(name)
        order = np.argsort(column.to_numpy(), kind="stable")
        reached = np.cumsum(self.weights[order])
        places = np.searchsorted(reached, np.asarray(shares) * reached[-1])
        return list(dict.fromkeys(map(plain, column.iloc[order[places]])))

    def read(self, name: str, values: Values) -> list[Value]:
        """Check the values that a user asks for, and spell them as the model does."""
        require_predictor(self.encoder, name)
        asked = pd.Series(values if pd.api.types.is_list_like(values) else [values])
        if asked.empty or asked.isna().any():
            raise BayeslmError(f"Give one or more values for '{name}', with none missing.")
        if levels := self.encoder.levels.get(name):
            for value in asked:
                if position(value, levels) < 0:
                    raise unknown(f"level of '{name}' called", value, levels)
            return list(dict.fromkeys(levels[position(value, levels)] for value in asked))
        if name not in self.encoder.parsed.grouping_columns:
            asked = clean(asked, name, self.encoder.kinds.get(name, "number"), [])
        return list(dict.fromkeys(map(plain, asked)))

    def balanced(self, by: Sequence[str]) -> Population:
        """Return emmeans' reference grid: every combination of levels once, and numbers at means.

        Of the grouping columns, it has the combinations that occur.
        """
        grouping = [name for name in self.encoder.parsed.grouping_columns if name in self.frame]
        used = dict.fromkeys(
            [*by, *predictors_of(self.encoder), *_array_columns(self.frame).values()]
        )
        parts = [self.frame[grouping].drop_duplicates()] if grouping else []
        means = {}
        for name in (name for name in used if name in self.frame and name not in grouping):
            column = self.frame[name]
            if name in by or (name in self.encoder.variables and self.levels(name)):
                parts.append(column.drop_duplicates().to_frame())
            else:
                least = column.min()
                means[name] = least + ((column - least) * (self.weights / self.weights.sum())).sum()
        if (size := math.prod(map(len, parts))) > MOST_GRID_ROWS:
            raise BayeslmError(
                f"A balanced grid of these factors has {size:,} rows, and the limit is "
                f"{MOST_GRID_ROWS:,}. Leave out balanced=True, or pass a smaller grid as data=."
            )
        grid = pd.DataFrame(means, index=[0])
        for part in parts:
            grid = grid.merge(part, how="cross")
        return Population(self.encoder, grid, np.ones(len(grid)))

    def cells(self, by: Sequence[str]) -> tuple[np.ndarray, list[tuple[Value, ...]]]:
        """Return each row's number among the combinations of the columns `by`, and those."""
        if not by:
            return np.zeros(len(self.frame), int), [()]
        codes, labels = [], []
        for name in by:
            own, distinct = pd.factorize(self.column(name), sort=True)
            values = [plain(value) for value in distinct]
            # The model's own order of levels comes first, whatever order the data have.
            known = self.encoder.levels.get(name, ())
            order = np.argsort([position(v, known) for v in values], kind="stable")
            codes.append(np.argsort(order)[own])
            labels.append([values[i] for i in order])
        cell, found = pd.MultiIndex.from_arrays(codes).factorize(sort=True)
        return cell, [tuple(own[i] for own, i in zip(labels, key, strict=True)) for key in found]

    def encoded(self, family: Family, groups: Groups, response: bool = False) -> Rows:
        """Encode the rows. Without `response` each has one trial, so its mean is a probability."""
        given: dict[str, Column] = {**_array_columns(self.frame), "weights": 1.0}
        if "trials" in self.encoder.sources and not response:
            given["trials"] = 1.0
        frame = self.frame
        return encode(self.encoder, family, frame, None, groups, response=response, **given).rows


def predictors_of(encoder: Encoder) -> tuple[str, ...]:
    """Return the columns on which the expected response may depend."""
    named = named_columns({role: encoder.sources.get(role) for role in ("offset", "sigma")})
    return tuple(dict.fromkeys([*encoder.variables, *columns_of(encoder.parsed.offsets), *named]))


def require_predictor(encoder: Encoder, name: str) -> None:
    if name not in (known := [*predictors_of(encoder), *named_columns(encoder.sources)]):
        raise unknown("predictor", name, known)


def plain(value: Value) -> Value:
    """Return a value as it is best shown: 4.0 as 4, and a date as it is."""
    return value if isinstance(value, pd.Timestamp | pd.Timedelta) else as_level(value)


def _array_columns(frame: pd.DataFrame) -> dict[str, str]:
    return {role: f"{role}=" for role in _ROLES if f"{role}=" in frame}


def _with_roles(encoder: Encoder, frame: pd.DataFrame) -> pd.DataFrame:
    """Add to a user's rows the columns that stand for the model's offset, sds and trials."""
    for role in _ROLES:
        source = encoder.sources.get(role, 1.0)
        if isinstance(source, float) or (name := source or f"{role}=") in frame:
            continue
        if source is None and role in frame:
            frame = frame.assign(**{name: frame[role]})
        elif role == "sigma" and not encoder.response.transformed:
            frame = frame.assign(**{name: 1.0})  # The expected response does not depend on it.
        elif role != "trials":
            raise BayeslmError(
                f"The model has {role}=, so the data need a column '{source or role}'."
            )
    return frame


def _training_counts(encoder: Encoder, frame: pd.DataFrame) -> pd.Series:
    """Return the product of the model's columns of weights and trials, where `frame` has them."""
    counts = pd.Series(1.0, frame.index)
    for role in ("weights", "trials"):
        if isinstance(name := encoder.sources.get(role) or f"{role}=", str) and name in frame:
            counts *= clean(frame[name], name, "number", []).to_numpy(float)
    return counts
