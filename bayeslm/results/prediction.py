"""Predictions for new rows, in the response's own units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.blocks.prediction import predict_blocks
from bayeslm.data import frames
from bayeslm.data.design import Rows
from bayeslm.data.encoder import Encoder
from bayeslm.data.rows import Losses
from bayeslm.data.sources import Source
from bayeslm.declaration.validity import require_possible
from bayeslm.errors import BayeslmError, unknown, warn, whole
from bayeslm.families.base import Family, Given
from bayeslm.results.display import Table, count
from bayeslm.results.predictive import Predictive
from bayeslm.results.summary import tails

MOST_DRAWN = 250_000_000
"""The limit on draws × rows when the draws themselves are asked for, which is 2 GB."""
_MOST_SHARE = 0.03
"""An average is not reported if one draw makes up more of it than this."""
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(16)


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
    **columns: Any,
) -> NewRows:
    for name in columns.keys() - {"offset", "trials", "sigma", "weights", "response", "y"}:
        raise unknown("keyword", name, ("offset", "trials", "sigma", "weights"))
    new = frames.source_of(new) or new
    if frames.is_path(new) or isinstance(new, Source) or encoder.inputs is None:
        new = frames.as_frame(new)
    rows = encoder.encode(new, losses=losses, **columns)
    require_possible(family, rows, encoder.response.name)
    labelled = isinstance(new, pd.DataFrame | pd.Series) and len(new) == len(rows.kept)
    return NewRows(rows, new.index if labelled else pd.RangeIndex(len(rows.kept)))


@dataclass(frozen=True)
class Predictor:
    """A posterior, and the way from its scale back to the response's."""

    predictive: Predictive
    encoder: Encoder
    seed: int

    @property
    def undoes(self) -> bool:
        """Whether there is a transform to undo. One with no inverse is left in place."""
        response = self.encoder.response
        return response.transformed and response.invertible and not self.predictive.family.discrete

    @property
    def unit(self) -> str:
        """What the predictions are of."""
        response = self.encoder.response
        return str(response.column) if self.undoes else response.name

    def raw(self, values: np.ndarray) -> np.ndarray:
        return self.encoder.response.inverse(values) if self.undoes else values

    def expected(self, given: Given) -> np.ndarray:
        """E[y] under each draw. The inverse of the mean would understate it: for log y by e^(σ²/2).

        Gauss–Hermite quadrature averages the inverse over the noise.
        """
        family = self.predictive.family
        mean = family.mean(given)
        if not (self.undoes and family.normal):
            return self.raw(mean)
        sd = np.sqrt(family.variance(given))
        terms = (w * self.raw(mean + z * sd) for z, w in zip(_NODES, _WEIGHTS, strict=True))
        return sum(terms, np.zeros_like(mean)) / _WEIGHTS.sum()

    def intervals(self, rows: Rows, prob: float) -> np.ndarray:
        """Rows × (mean, its interval, the interval of a new observation)."""
        ends, family = np.array(tails(prob)), self.predictive.family
        unbounded = self.undoes or not (family.binary or family.has_link("identity"))

        def summarise(part: slice, given: Given) -> np.ndarray:
            expected = self.expected(given)
            mean, wild = expected.mean(axis=1), np.zeros(len(expected), bool)
            if unbounded:
                # exp() of a heavy-tailed posterior has no mean, and its draws' average is noise.
                size = np.abs(expected)
                share = size.max(axis=1) / np.maximum(size.sum(axis=1), 1e-300)
                wild = ~(share <= max(_MOST_SHARE, 40 / expected.shape[1]))
                mean[wild] = np.median(expected[wild], axis=1)
            if family.binary and rows.trials is None:  # Its probability says all about a yes or no.
                observed = 1.0 * (mean[:, None] > 1 - ends)
            else:
                simulated = family.simulate_alike(self.seed, given)
                observed = np.sort(self.raw(_ends(simulated, ends, family.discrete)), axis=1)
            return np.column_stack([mean, _ends(expected, ends), observed, wild])

        found = self.predictive.by_row(rows, summarise)
        replaced = int(found[:, 5].sum())
        if replaced:
            warn(
                f"For {count(replaced, 'row')} the expected response is too uncertain to have a "
                "stable average, so 'mean' is its posterior median there."
            )
        return found[:, :5]

    def apply(self, method: Callable[[NewRows], Any], new: Any, **columns: Any) -> Any:
        """`method` of the rows of `new`, a block at a time if it comes in blocks."""
        self._explain_units()
        encoder, family = self.encoder, self.predictive.family
        if not (source := frames.source_of(new)):
            known = isinstance(new, NewRows)
            return method(new if known else encode(encoder, family, new, **columns))

        def predict(frame: pd.DataFrame, losses: list[Losses] | None) -> Any:
            return method(encode(encoder, family, frame, losses, **columns))

        return predict_blocks(predict, source, encoder, columns)

    def table(self, new: NewRows, prob: float) -> Table:
        columns = ["mean", "mean_lower", "mean_upper", "lower", "upper"]
        return Table(new.spread(self.intervals(new.rows, prob)), new.index, columns)

    def plug_in(self, new: NewRows) -> pd.Series:
        """The prediction of a single draw."""
        values = self.expected(self.predictive.at(new.rows, slice(None)))[:, 0]
        return pd.Series(new.spread(values), index=new.index, name="map")

    def draws(self, new: NewRows, kind: str, chains: int, seed: int | None) -> Any:
        """A `DataArray` of chain × draw × row."""
        import xarray as xr

        size = len(self.predictive.beta)
        if size * len(new.index) > MOST_DRAWN:
            raise BayeslmError(
                f"{size:,} draws for each of {len(new.index):,} rows are more than the limit of "
                f"{MOST_DRAWN:,} values. Pass fewer rows at a time, or use predict()."
            )
        self._explain_units()
        entropy = [self.seed, 1] if seed is None else [whole("seed", seed, 0), 2]
        family, rows = self.predictive.family, new.rows

        def draw(part: slice, given: Given) -> np.ndarray:
            if kind == "log_likelihood" and rows.y is not None:
                return family.log_likelihood(rows.y[part, None], given)
            if kind == "mean":
                return self.expected(given)
            rng = np.random.default_rng([*entropy, part.start])
            return self.raw(family.simulate(rng, given))

        values = self.predictive.by_row(rows, draw)
        cube = new.spread(values).T.reshape(chains, size // chains, -1)
        coords = {
            "chain": range(chains),
            "draw": range(size // chains),
            "row": new.index.to_numpy(),
        }
        return xr.DataArray(cube, coords, name=kind)

    def _explain_units(self) -> None:
        if self.encoder.response.transformed and not (self.undoes or self.predictive.family.binary):
            warn(f"The predictions are of {self.unit}, not of a column in its own units.")
        response = self.encoder.response
        curved = any(name not in ("add", "multiply") for name, _ in response.steps or ())
        if curved and not self.predictive.family.normal:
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
