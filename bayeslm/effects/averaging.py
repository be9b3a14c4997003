"""The expected response averaged over rows, draw by draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from bayeslm.effects.population import Population
from bayeslm.formula.rows import GroupRows, Rows
from bayeslm.results.prediction import Predictor
from bayeslm.results.predictive import Groups
from bayeslm.threads import one_blas_thread, shared

_BLOCK_VALUES = 40_000
"""Rows × draws in one block, which then stays in the processor's cache. Blocks three times as
large ran five times as slowly."""
_SHARES = 16


@dataclass(frozen=True)
class Averager:
    """A posterior, with what group effects do and the scale on which to average."""

    predictor: Predictor
    groups: Groups = "fitted"
    link_scale: bool = False

    @property
    def linear(self) -> bool:
        """Whether the quantity is linear in η, so that the rows can be averaged first."""
        return self.link_scale or self.predictor.expectation.linear

    def thinned(self, most: int) -> Averager:
        """Return the same with at most `most` draws."""
        predictive = self.predictor.predictive.thinned(most)
        return replace(self, predictor=replace(self.predictor, predictive=predictive))

    def encode(self, population: Population) -> Rows:
        rows = population.encoded(self.predictor.predictive.family, self.groups)
        if self.groups == "fitted":
            return rows
        return self.predictor.predictive.regrouped(rows, self.groups)

    def totals(self, rows: Rows, weights: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """Return cells × draws: the weighted sum of the expected response in each cell.

        The weights are positive, and every cell has a row. Only one block of rows × draws for each
        core is held at a time.
        """
        rows, merge, cell = _condensed(rows, weights, cell, self.linear)
        return self._sums(partial(self._values, rows), merge @ weights[:, None], cell)[:, 0]

    def differences(
        self, low: Rows, high: Rows, weights: np.ndarray, cell: np.ndarray
    ) -> np.ndarray:
        """Return `totals` of `high` less those of `low`, for rows that differ very slightly.

        In a GLM where only X differs, the chain rule gives Σ w·μ′(η)·ΔX·β with half the work.
        """
        predictive, expectation = self.predictor.predictive, self.predictor.expectation
        beside_x = any(part is not None for part in (low.offset, low.unseen, high.unseen))
        if self.linear or expectation.undoes or predictive.groups or beside_x:
            return self.totals(high, weights, cell) - self.totals(low, weights, cell)
        change = high.X - low.X
        moved = np.flatnonzero(change.any(axis=0))
        rows, merge, cell = _condensed(replace(low, X=low.X + change / 2), weights, cell, False)
        sums = self._sums(
            lambda part: expectation.link_slope(predictive.at(rows, part).eta),
            merge @ (weights[:, None] * change[:, moved]),
            cell,
        )
        slopes = predictive.beta[:, moved + self.predictor.encoder.intercept]
        return np.einsum("cjd,dj->cd", sums, slopes)

    def _sums(
        self, values: Callable[[slice], np.ndarray], weights: np.ndarray, cell: np.ndarray
    ) -> np.ndarray:
        """Sum `values` in each cell under each column of `weights`: cells × columns × draws."""
        shape = weights.shape[1], len(self.predictor.predictive.beta)
        step = max(8, _BLOCK_VALUES // shape[1])
        length = step * -(-len(cell) // (step * _SHARES))

        def share(first: int) -> np.ndarray:
            last = min(first + length, len(cell))
            sums = np.zeros((cell[last - 1] - cell[first] + 1, *shape))
            for start in range(first, last, step):
                part = slice(start, start + step)
                own = cell[part] - cell[first]
                members = own == np.arange(own[0], own[-1] + 1)[:, None]
                factors = (members[:, None] * weights[part].T).reshape(-1, len(own))
                found = np.dot(factors, values(part)).reshape(len(members), *shape)
                sums[own[0] : own[-1] + 1] += found
            return sums

        firsts, total = range(0, len(cell), length), np.zeros((cell[-1] + 1, *shape))
        with one_blas_thread():
            for first, sums in zip(firsts, shared(share, firsts), strict=True):
                total[cell[first] : cell[first] + len(sums)] += sums
        return total

    def _values(self, rows: Rows, part: slice) -> np.ndarray:
        predictive, expectation = self.predictor.predictive, self.predictor.expectation
        if self.groups == "new" and predictive.groups:
            given, variance = predictive.marginal(rows, part)
            return given.eta if self.link_scale else expectation.over_groups(given, variance)
        given = predictive.at(rows, part)
        return given.eta if self.link_scale else expectation.given_groups(given)

    def representative(self, population: Population, by: Sequence[str], most: int) -> Population:
        """Return at most `most` rows of each cell, for a figure or a report on many rows.

        The rows are ordered by their fitted value and cut into strata of equal weight, and the
        middle row stands for each stratum. That is far more accurate than a random sample.
        """
        if len(population.frame) <= most:
            return population
        few = self.predictor.predictive.thinned(20)
        fitted = few.at(self.encode(population), slice(None)).eta.mean(axis=1)
        cell, labels = population.cells(by)
        kept, weights = [], []
        for number in range(len(labels)):
            own = np.flatnonzero(cell == number)
            if len(own) <= most:
                kept.append(own)
                weights.append(population.weights[own])
                continue
            own = own[np.argsort(fitted[own], kind="stable")]
            reached = np.cumsum(population.weights[own])
            stratum = reached[-1] / most
            kept.append(own[np.searchsorted(reached, (np.arange(most) + 0.5) * stratum)])
            weights.append(np.full(most, stratum))
        return replace(population.select(np.concatenate(kept)), weights=np.concatenate(weights))


def shares_within(cell: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weights scaled to add up to one in each cell."""
    return weights / np.bincount(cell, weights)[cell]


def _condensed(
    rows: Rows, weights: np.ndarray, cell: np.ndarray, linear: bool
) -> tuple[Rows, sparse.csr_array, np.ndarray]:
    """Return fewer rows with the same totals, in order of their cells.

    Identical rows are merged. For a linear quantity, so are all the rows of one cell and group.
    With the rows come the matrix that adds up the old rows' weights for each, and their cells.
    """
    labels = [cell, *(term.codes for term in rows.groups)]
    if not linear:
        labels += [rows.X, *(term.values for term in rows.groups)]
        labels += [
            column for column in (rows.offset, rows.sigma, rows.unseen) if column is not None
        ]
    keys = np.ascontiguousarray(np.column_stack(labels))
    as_bytes = keys.view(np.dtype((np.void, keys.itemsize * keys.shape[1]))).ravel()
    _, first, merged = np.unique(as_bytes, return_index=True, return_inverse=True)
    order = np.argsort(cell[first], kind="stable")
    first, merged = first[order], np.argsort(order)[merged]
    places = merged, np.arange(len(cell))
    mean = sparse.csr_array((shares_within(merged, weights), places))
    fewer = replace(
        rows,
        X=mean @ rows.X,
        offset=None if rows.offset is None else mean @ rows.offset,
        sigma=None if rows.sigma is None else mean @ rows.sigma,
        unseen=None if rows.unseen is None else mean @ rows.unseen,
        trials=None,
        groups=tuple(GroupRows(t.codes[first], mean @ t.values, t.unseen) for t in rows.groups),
    )
    return fewer, sparse.csr_array((np.ones(len(cell)), places)), cell[first]
