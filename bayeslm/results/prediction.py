"""Predictions for new rows, in the response's own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.declaration.validity import require_possible
from bayeslm.errors import BayeslmError, unknown, warn, whole
from bayeslm.families.base import Family, Given
from bayeslm.formula.design import Rows
from bayeslm.formula.encoder import Encoder
from bayeslm.formula.gaps import GAP_WARNING
from bayeslm.formula.rows import Losses
from bayeslm.results.display import Table, count
from bayeslm.results.expectation import Expectation
from bayeslm.results.predictive import Groups, Predictive
from bayeslm.results.summary import tails
from bayeslm.streaming.prediction import predict_blocks
from bayeslm.tables import frames
from bayeslm.tables.sources import Source

MOST_DRAWN = 250_000_000
"""The limit on draws × rows when the draws themselves are asked for, which is 2 GB."""
_MOST_SHARE = 0.03
"""An average is noisy if one draw makes up more of it than this."""


@dataclass(frozen=True)
class NewRows:
    """The rows that have no missing value, and the labels of all that were given."""

    rows: Rows
    index: pd.Index

    def spread(self, values: np.ndarray) -> np.ndarray:
        """`values` with a row of NaN for each row that was left out."""
        full = np.full((len(self.index), *values.shape[1:]), np.nan)
        full[self.rows.kept] = values
        return full


def encode(
    encoder: Encoder,
    family: Family,
    new: Any,
    losses: list[Losses] | None = None,
    /,
    groups: Groups = "fitted",
    **columns: Any,
) -> NewRows:
    """Encode new rows. They need the grouping columns only if `groups` is "fitted"."""
    for name in columns.keys() - {"offset", "trials", "sigma", "weights", "response", "y"}:
        raise unknown("keyword", name, ("offset", "trials", "sigma", "weights"))
    new = frames.source_of(new) or new
    if frames.is_path(new) or isinstance(new, Source) or encoder.inputs is None:
        new = encoder.frame(new)
    if groups != "fitted" and encoder.groups:
        new = with_any_group(encoder, new)
    rows = encoder.encode(new, losses=losses, **columns)
    require_possible(family, rows, encoder.response.name)
    if encoder.gaps.undetermined(rows).any():
        warn(GAP_WARNING)
    labelled = isinstance(new, pd.DataFrame | pd.Series) and len(new) == len(rows.kept)
    return NewRows(rows, new.index if labelled else pd.RangeIndex(len(rows.kept)))


def without_grouping(encoder: Encoder) -> Encoder:
    """Return an encoder whose `variables` leave out the columns that only name groups."""
    terms = tuple(replace(term, factors=()) for term in encoder.parsed.groups)
    return replace(encoder, parsed=replace(encoder.parsed, groups=terms))


def with_any_group(encoder: Encoder, frame: pd.DataFrame) -> pd.DataFrame:
    """Fill the columns that only name groups, for rows whose own group will not be used."""
    needed = without_grouping(encoder).variables
    return frame.assign(**{name: "any" for name in encoder.variables if name not in needed})


def is_noisy(draws: np.ndarray) -> np.ndarray:
    """Mark the rows of rows × draws whose average rests largely on a single draw."""
    size = np.abs(draws)
    share = size.max(axis=1) / np.maximum(size.sum(axis=1), 1e-300)
    return ~(share <= max(_MOST_SHARE, 40 / draws.shape[1]))


@dataclass(frozen=True)
class Predictor:
    """A posterior, and the way from its scale back to the response's."""

    predictive: Predictive
    encoder: Encoder
    seed: int

    @cached_property
    def expectation(self) -> Expectation:
        return Expectation(self.predictive.family, self.encoder.response)

    @property
    def undoes(self) -> bool:
        """Whether there is a transform of the response to undo."""
        return self.expectation.undoes

    @property
    def unit(self) -> str:
        """What the predictions are of."""
        response = self.encoder.response
        return str(response.column) if self.undoes else response.name

    def raw(self, values: np.ndarray) -> np.ndarray:
        return self.expectation.raw(values)

    def expected(self, given: Given) -> np.ndarray:
        """Return E[y] under each draw."""
        return self.expectation.given_groups(given)

    def has_mean(self, new_groups: bool) -> bool:
        """Whether the expected response has a posterior mean. The model's form decides.

        A learned spread (σ, a shape, or the sd of new groups) gives η tails like Student's t, and
        the exponential of such a variable has no mean. The average of its draws is then noise.
        """
        learned = np.ptp(self.predictive.noise) > 0 or np.ptp(self.predictive.shape) > 0
        return not (self.expectation.exponential and (learned or new_groups))

    def intervals(self, rows: Rows, prob: float, groups: Groups = "fitted") -> np.ndarray:
        """Return rows × (the expected response, its interval, a new observation's interval)."""
        ends, family = np.array(tails(prob)), self.predictive.family
        rows = self.predictive.regrouped(rows, groups)
        new = self.predictive.in_new_group(rows)
        by_median = ~np.where(new, self.has_mean(True), self.has_mean(False))
        if self.expectation.exponential:  # A prior's far tail would make up all of the mean.
            by_median |= self.encoder.gaps.undetermined(rows)

        def summarise(part: slice, given: Given) -> np.ndarray:
            expected = averaged = self.expected(given)
            if new[part].any():
                averaged = self.expectation.over_groups(*self.predictive.marginal(rows, part))
            with np.errstate(over="ignore"):
                mean, noisy = averaged.mean(axis=1), np.zeros(len(expected), bool)
            if by_median[part].any():
                mean = np.where(by_median[part], np.median(averaged, axis=1), mean)
            if self.expectation.exponential and not by_median[part].all():
                noisy = is_noisy(averaged) & ~by_median[part]
            if family.binary and rows.trials is None:  # Its probability says all about a yes or no.
                observed = 1.0 * (mean[:, None] > 1 - ends)
            else:
                simulated = family.simulate_alike(self.seed, given)
                observed = np.sort(self.raw(_ends(simulated, ends, family.discrete)), axis=1)
            interval = _ends(averaged if groups == "new" else expected, ends)
            return np.column_stack([mean, interval, observed, noisy])

        found = self.predictive.by_row(rows, summarise)
        if noisy := int(found[:, 5].sum()):
            warn(
                f"For {count(noisy, 'row')} the data leave the expected response uncertain by "
                "orders of magnitude, so 'mean' has a large Monte Carlo error. Quote the interval."
            )
        return found[:, :5]

    def apply(
        self, method: Callable[[NewRows], Any], new: Any, groups: Groups = "fitted", **columns: Any
    ) -> Any:
        """Apply `method` to the rows of `new`, a block at a time if it comes in blocks."""
        self.explain_units()
        encoder, family = self.encoder, self.predictive.family
        if not (source := frames.source_of(new)):
            known = isinstance(new, NewRows)
            return method(new if known else encode(encoder, family, new, groups=groups, **columns))

        def predict(frame: pd.DataFrame, losses: list[Losses] | None) -> Any:
            return method(encode(encoder, family, frame, losses, groups, **columns))

        reader = encoder if groups == "fitted" else without_grouping(encoder)
        return predict_blocks(predict, source, reader, columns)

    def table(self, new: NewRows, prob: float, groups: Groups = "fitted") -> Table:
        columns = ["mean", "mean_lower", "mean_upper", "lower", "upper"]
        return Table(new.spread(self.intervals(new.rows, prob, groups)), new.index, columns)

    def plug_in(self, new: NewRows) -> pd.Series:
        """The prediction of a single draw."""
        values = self.expected(self.predictive.at(new.rows, slice(None)))[:, 0]
        return pd.Series(new.spread(values), index=new.index, name="map")

    def draws(
        self, new: NewRows, kind: str, chains: int, seed: int | None, groups: Groups = "fitted"
    ) -> Any:
        """A `DataArray` of chain × draw × row."""
        import xarray as xr

        size = len(self.predictive.beta)
        if size * len(new.index) > MOST_DRAWN:
            raise BayeslmError(
                f"{size:,} draws for each of {len(new.index):,} rows are more than the limit of "
                f"{MOST_DRAWN:,} values. Pass fewer rows at a time, or use predict()."
            )
        if kind != "link":
            self.explain_units()
        entropy = [self.seed, 1] if seed is None else [whole("seed", seed, 0), 2]
        family, rows = self.predictive.family, new.rows
        if groups != "fitted":
            rows = self.predictive.regrouped(rows, groups)

        def draw(part: slice, given: Given) -> np.ndarray:
            if kind == "log_likelihood" and rows.y is not None:
                return family.log_likelihood(rows.y[part, None], given)
            rng = np.random.default_rng([*entropy, part.start])
            if groups == "new":
                given, variance = self.predictive.marginal(rows, part)
                if kind == "mean":
                    return self.expectation.over_groups(given, variance)
                if kind == "observation":  # Each row is from a new group of its own.
                    given = given._replace(eta=rng.normal(given.eta, np.sqrt(variance)))
            if kind == "link":
                return given.eta
            if kind == "mean":
                return self.expected(given)
            return self.raw(family.simulate(rng, given))

        values = self.predictive.by_row(rows, draw)
        cube = new.spread(values).T.reshape(chains, size // chains, -1)
        coords = {
            "chain": range(chains),
            "draw": range(size // chains),
            "row": new.index.to_numpy(),
        }
        return xr.DataArray(cube, coords, name=kind)

    def explain_units(self) -> None:
        """Warn if results are not the mean of a column in its own units."""
        if self.encoder.response.transformed and not (self.undoes or self.predictive.family.binary):
            warn(f"The predictions are of {self.unit}, not of a column in its own units.")
        response = self.encoder.response
        if self.expectation.curves and not self.predictive.family.normal:
            warn(
                f"In this family the mean of {self.unit} need not exist, so 'mean' is the centre "
                f"of {response.name}, transformed back."
            )


def _ends(values: np.ndarray, shares: np.ndarray, counts: bool = False) -> np.ndarray:
    """A low and a high quantile of each row, with draw i at the share (i + ½)/size.

    `values` is reordered in place, and only its two tails are sorted.
    """
    size = values.shape[1]
    place = np.clip(shares * size - 0.5, 0, size - 1)
    down, up = np.floor(place).astype(int), np.ceil(place).astype(int)
    low, high = up[0] + 1, down[1]
    if low < high:
        values.partition(high, axis=1)
        values[:, :high].partition(low - 1, axis=1)
        values[:, high:].sort(axis=1)
    values[:, : low if low < high else size].sort(axis=1)
    below, above = values[:, down], values[:, up]
    return np.where(shares < 0.5, below, above) if counts else below + (place % 1) * (above - below)
