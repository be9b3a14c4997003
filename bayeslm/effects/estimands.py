"""Means, contrasts and slopes: set a predictor in every row, predict, and average over the rows.

This is standardisation, or the g-formula. Every function returns posterior draws.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, pairwise, product

import numpy as np
import pandas as pd

from bayeslm.declaration.resolve import own_name
from bayeslm.effects.averaging import Averager, shares_within
from bayeslm.effects.population import Population
from bayeslm.errors import BayeslmError
from bayeslm.formula.rows import Rows
from bayeslm.results.arguments import Value
from bayeslm.results.summary import Estimates

PAIRS = ("reference", "adjacent", "all")
SCALES = ("difference", "ratio", "odds_ratio", "link")
MOST_VALUES = 50_000_000
"""The limit on the rows of a result × its draws, which is 400 MB."""
_QUARTILES = (0.25, 0.5, 0.75)
_RELATIVE_STEP = 1e-6
"""In sds of the predictor. It is small because at the ends of the range the step is one-sided."""

type Setting = Mapping[str, Value | pd.Series]


@dataclass(frozen=True)
class _Difference:
    """The rows with a predictor just below and just above its value, and the gap in each row."""

    low: Rows
    high: Rows
    width: np.ndarray

    def steepness(self, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the absolute derivative of each column of the design."""
        return (weights / self.width) @ np.abs(self.high.X - self.low.X)


@dataclass(frozen=True)
class Question:
    """What an effect is averaged over, and how its result is split."""

    averager: Averager
    population: Population
    by: Sequence[str] = ()
    at: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    """The values to give to predictors. Each combination of them has rows of its own."""

    def values_of(self, name: str) -> list[Value]:
        """Return the values asked for, or else the levels, or else the quartiles."""
        chosen = self.at.get(name) or self.population.levels(name)
        return list(chosen or self.population.quantiles(name, _QUARTILES))

    def reference(self, name: str) -> Value:
        """Return the model's reference level, or else the first value, as for values asked for."""
        values, coded = self.values_of(name), self.population.encoder.references.get(name)
        if name in self.at:
            return values[0]
        return next((value for value in values if str(value) == coded), values[0])

    def means(self, name: str | None) -> Estimates:
        """Average the expected response with `name` set to each of its values."""
        if name is None:
            return self._labelled(self._averages([{}], name), None, ["all"], name)
        values = self.values_of(name)
        return self._labelled(self._averages([{name: v} for v in values], name), name, values, name)

    def contrasts(self, name: str, pairs: str, scale: str) -> Estimates:
        """Compare the means at pairs of values. A number with no values is raised by one unit."""
        if name not in self.at and not self.population.levels(name):
            return self.increase(name, 1, scale)
        values = self.values_of(name)
        if len(values) < 2:
            raise BayeslmError(f"A contrast needs two different values of '{name}'.")
        places = range(len(values))
        if pairs == "reference":
            base = values.index(self.reference(name))
            chosen = [(base, other) for other in places if other != base]
        else:
            chosen = list(pairwise(places) if pairs == "adjacent" else combinations(places, 2))
        self._require_room(len(chosen), name)
        means = self._averages([{name: value} for value in values], name)
        return self._compared(means, chosen, [written(value) for value in values], scale, name)

    def increase(self, name: str, step: float, scale: str) -> Estimates:
        """Compare each row at its own value of `name` with the same row at `step` more."""
        column = self.population.column(name)
        means = self._averages([{}, {name: column + step * _one_unit(column)}], name)
        return self._compared(means, [(0, 1)], [name, f"({name} + {step:g})"], scale, name)

    def slopes(self, name: str) -> Estimates:
        """Average the derivative with respect to `name`, at each row's value or at those asked."""
        encoder = self.population.encoder
        if name in encoder.levels or self.population.column(name).dtype.kind not in "fmM":
            raise BayeslmError(f"'{name}' has levels, and so no slope. Use contrasts('{name}').")
        if name in encoder.parsed.grouping_columns and self.averager.groups == "fitted":
            raise BayeslmError(
                f"'{name}' also names the groups, so a small change in it leaves the row's group. "
                "For its slope across groups, use groups='typical' or groups='new'."
            )
        if name not in self.at:
            return self._labelled(self._derivatives(name, {})[None], None, [name], name)
        found = np.stack([self._derivatives(name, {name: value}) for value in self.at[name]])
        return self._labelled(found, name, self.at[name], name)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, list[tuple[Value, ...]]]:
        return self.population.cells(self.by)

    def _others(self, name: str | None) -> list[dict[str, Value]]:
        """List the combinations of the values given to predictors other than `name`."""
        at = {other: values for other, values in self.at.items() if other != name}
        return [dict(zip(at, values, strict=True)) for values in product(*at.values())]

    def _require_room(self, count: int, name: str | None) -> None:
        count *= len(self._cells[1])
        for other, values in self.at.items():
            count *= 1 if other == name else len(values)
        if count * len(self.averager.predictor.predictive.beta) > MOST_VALUES:
            raise BayeslmError(
                f"The result would have {count:,} rows, which with their draws is more than the "
                f"limit of {MOST_VALUES:,} values. Ask for fewer values, pairs or subgroups."
            )

    def _encode(self, setting: Setting) -> Rows:
        return self.averager.encode(self.population.setting(setting))

    def _averages(self, settings: Sequence[Setting], name: str | None) -> np.ndarray:
        """Return settings × (other values, cells) × draws."""
        self._require_room(len(settings), name)
        cell = self._cells[0]
        shares = shares_within(cell, self.population.weights)
        found = [
            self.averager.totals(self._encode({**other, **setting}), shares, cell)
            for setting in settings
            for other in self._others(name)
        ]
        return np.reshape(found, (len(settings), -1, found[0].shape[1]))

    def _derivatives(self, name: str, setting: Setting) -> np.ndarray:
        """Return (other values, cells) × draws, by central differences."""
        self._require_room(len(self.at.get(name, [name])), name)
        cell, found = self._cells[0], []
        shares = shares_within(cell, self.population.weights)
        observed = self.population.column(name)
        column = self.population.setting(setting).column(name)
        for other in self._others(name):
            fine, coarse = (
                self._difference(name, other, column, observed, size * _RELATIVE_STEP)
                for size in (1, 4)
            )
            _require_smooth(name, fine.steepness(shares), coarse.steepness(shares))
            found.append(self.averager.differences(fine.low, fine.high, shares / fine.width, cell))
        return np.concatenate(found)

    def _difference(
        self, name: str, other: Setting, column: pd.Series, observed: pd.Series, size: float
    ) -> _Difference:
        below, above = _neighbours(column, observed, size)
        low, high = (self._encode({**other, name: end}) for end in (below, above))
        return _Difference(low, high, ((above - below) / _one_unit(column)).to_numpy(float))

    def _compared(
        self,
        means: np.ndarray,
        pairs: Sequence[tuple[int, int]],
        labels: Sequence[str],
        scale: str,
        name: str,
    ) -> Estimates:
        ratio = scale in ("ratio", "odds_ratio")
        first, second = np.transpose(pairs)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if scale == "odds_ratio":
                means = means / (1 - means)
            draws = means[second] / means[first] if ratio else means[second] - means[first]
        if ratio and (means < 0).mean(axis=-1).max() > 0.001:
            raise BayeslmError(
                "A ratio needs positive means, and these may be negative. Compare them by their "
                "difference, or model the logarithm of the response."
            )
        names = [f"{labels[b]} {'/' if ratio else '-'} {labels[a]}" for a, b in pairs]
        return Estimates(
            draws.reshape(-1, draws.shape[-1]), self._index("contrast", names, name), ratio
        )

    def _labelled(
        self, draws: np.ndarray, level: str | None, labels: Sequence[Value], name: str | None
    ) -> Estimates:
        return Estimates(draws.reshape(-1, draws.shape[-1]), self._index(level, labels, name))

    def _index(self, level: str | None, labels: Sequence[Value], name: str | None) -> pd.Index:
        """Label the result's rows. A first level with no name is dropped if there are others."""
        others = self._others(name)
        keys = [
            (label, *other.values(), *cell)
            for label, other, cell in product(labels, others, self._cells[1])
        ]
        columns = (*others[0], *self.by)
        level = level and own_name(level, columns)
        index = pd.MultiIndex.from_tuples(keys, names=[level, *columns])
        if index.nlevels == 1:
            return index.get_level_values(0)
        return index.droplevel(0) if level is None else index


def written(value: Value) -> str:
    """Return a predictor's value as a label."""
    if isinstance(value, pd.Timestamp):
        return str(value.date() if value == value.normalize() else value)
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _one_unit(column: pd.Series) -> float | pd.Timedelta:
    """Dates and durations are counted in days."""
    return pd.Timedelta(days=1) if column.dtype.kind in "mM" else 1.0


def _neighbours(column: pd.Series, observed: pd.Series, size: float) -> tuple[pd.Series, pd.Series]:
    """Return values just below and above each row's, within the observed range if the row is.

    Keeping to that range keeps a spline from extrapolating, and a logarithm's argument positive.
    """
    least, most = observed.min(), observed.max()
    if column.dtype.kind in "mM":
        step = max(size * (most - least), pd.Timedelta(seconds=size / _RELATIVE_STEP))
        column = column.dt.as_unit("us")
    else:
        column = column.astype(float)
        step = size * (observed.std(ddof=0) if least < most else abs(most) or 1.0)
        if least > 0:  # A logarithm bends on the scale of the value itself.
            step = np.clip(10 * size * column.abs(), step * 1e-4, step)
    below, above = column - step, column + step
    if least == most:
        return below, above
    inside = column.between(least, most)
    return below.mask(inside & (below < least), least), above.mask(inside & (above > most), most)


def _require_smooth(name: str, fine: np.ndarray, coarse: np.ndarray) -> None:
    """Refuse a derivative that depends on the step, as it does at a jump or at the root of 0."""
    if (fine > 1.2 * coarse + 1e-6 * coarse.max(initial=0)).any():
        raise BayeslmError(
            f"The formula jumps or is infinitely steep at some of these values of '{name}', so it "
            f"has no slope there. Compare two values with contrasts('{name}', at=[a, b])."
        )
