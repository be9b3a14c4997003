"""The posterior applied to rows, a block at a time, so that draws × rows is never held whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from bayeslm.families.base import Family, Given
from bayeslm.formula.encoder import Encoder
from bayeslm.formula.gaps import unseen_effects
from bayeslm.formula.rows import GroupRows, Rows
from bayeslm.solvers.factor import triangle
from bayeslm.spec.draws import Draws
from bayeslm.spec.grouping import root_of, spans
from bayeslm.threads import one_blas_thread, shared

_BLOCK_VALUES = 250_000
_SHARES = 16
_unseen_effects = lru_cache(maxsize=2)(unseen_effects)  # Every block of rows asks for them.
Part = slice | np.ndarray
type Groups = Literal["fitted", "typical", "new"]
GROUPS = ("fitted", "typical", "new")


@dataclass(frozen=True)
class GroupDraws:
    """Of one term such as (x | g). The draws are the last axis."""

    effects: np.ndarray
    """Groups × effects × draws."""
    roots: np.ndarray
    """Of Σ, from which a new group's effects are drawn."""

    def share(self, rows: GroupRows, part: Part, term: int) -> np.ndarray:
        """Of η. A new group's draws depend on its name alone, so all its rows share them."""
        codes, known = rows.codes[part], len(self.effects)
        effects = self.effects[np.minimum(codes, known - 1)]
        for code in np.unique(codes[codes >= known]):
            rng = np.random.default_rng([term, *rows.unseen[code - known].encode()])
            effects[codes == code] = np.sum(
                self.roots * rng.standard_normal(self.roots.shape[1:]), axis=1
            )
        return np.einsum("ij,ijk->ik", rows.values[part], effects)

    def is_new(self, rows: GroupRows) -> np.ndarray:
        """Mark the rows whose group the fit has not seen."""
        return rows.codes >= len(self.effects)

    def variance(self, values: np.ndarray) -> np.ndarray:
        """Return zᵀΣz for each row z of `values`: the variance that a new group adds to η."""
        return np.sum(np.tensordot(values, self.roots, 1) ** 2, axis=1)


def group_draws(encoder: Encoder, effects: Any, reported: Any) -> tuple[GroupDraws, ...]:
    """Split draws of all the effects and of all the sds and correlations by term."""
    shapes = [(len(coding.cells), len(coding.effects)) for coding in encoder.groups]
    places = spans(g * d for g, d in shapes), spans(d * (d + 1) // 2 for _, d in shapes)
    return tuple(
        GroupDraws(
            np.ascontiguousarray(effects[..., own].reshape(-1, g * d).T).reshape(g, d, -1),
            np.moveaxis(root_of(reported.reshape(-1, reported.shape[-1])[:, scales], d), 0, -1),
        )
        for (g, d), own, scales in zip(shapes, *places, strict=True)
    )


@dataclass(frozen=True)
class Predictive:
    """A family with draws of its parameters, the chains pooled."""

    family: Family
    beta: np.ndarray
    noise: np.ndarray
    shape: np.ndarray
    groups: tuple[GroupDraws, ...] = ()

    @classmethod
    def of(
        cls, family: Family, encoder: Encoder, draws: Draws, fixed: Sequence[float | None] = (1, 1)
    ) -> Predictive:
        """`fixed` holds σ and the shape, for use where they were not drawn."""
        noise, shape = (
            np.broadcast_to(
                np.asarray(value if drawn is None else drawn, float), draws.beta.shape[:2]
            ).ravel()
            for drawn, value in zip((draws.sigma, draws.shape), fixed, strict=True)
        )
        groups = () if draws.effects is None else group_draws(encoder, draws.effects, draws.groups)
        return cls(family, draws.beta.reshape(len(noise), -1), noise, shape, groups)

    def thinning(self, most: int) -> np.ndarray:
        """The positions of at most `most` evenly spaced draws."""
        return np.linspace(0, len(self.beta) - 1, min(most, len(self.beta))).astype(int)

    def thinned(self, most: int) -> Predictive:
        keep = self.thinning(most)
        groups = tuple(GroupDraws(g.effects[..., keep], g.roots[..., keep]) for g in self.groups)
        return replace(
            self,
            beta=self.beta[keep],
            noise=self.noise[keep],
            shape=self.shape[keep],
            groups=groups,
        )

    @cached_property
    def _by_coefficient(self) -> np.ndarray:
        return np.ascontiguousarray(self.beta.T)

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients' mean, and a root of their covariance: rootᵀ·root."""
        mean = self.beta.mean(axis=0)
        return mean, triangle(self.beta - mean) / np.sqrt(len(self.beta))

    def at(self, rows: Rows, part: Part) -> Given:
        """The parameters of some of the rows (first axis) under each draw (second axis)."""
        first = self.beta.shape[1] - rows.X.shape[1]
        eta = rows.X[part] @ self._by_coefficient[first:]
        if first:
            eta += self._by_coefficient[0]
        if rows.offset is not None:
            eta += rows.offset[part, None]
        if rows.unseen is not None:
            eta += rows.unseen[part] @ _unseen_effects(rows.unseen.shape[1], len(self.beta))
        for term, group in enumerate(self.groups):
            eta += group.share(rows.groups[term], part, term)
        noise = self.noise if rows.sigma is None else rows.sigma[part, None]
        return Given(
            eta, noise, self.shape, 1.0 if rows.trials is None else rows.trials[part, None]
        )

    def regrouped(self, rows: Rows, groups: Groups) -> Rows:
        """Return the rows with no group effects ("typical"), or all in one new group ("new").

        Under "fitted", only the rows of unseen groups are put in that one new group. They then
        share their random numbers, so that rows that are alike get the same summary.
        """
        terms = []
        for draws, term in zip(self.groups, rows.groups, strict=False):
            new = len(draws.effects)
            if groups == "typical":
                terms.append(GroupRows(np.zeros_like(term.codes), np.zeros_like(term.values), ()))
            else:
                codes = np.minimum(term.codes, new)
                if groups == "new":
                    codes[:] = new
                terms.append(GroupRows(codes, term.values, ("a new group",)))
        return replace(rows, groups=tuple(terms))

    def in_new_group(self, rows: Rows) -> np.ndarray:
        """Mark the rows that are in a new group of any term."""
        marks = np.zeros(len(rows.X), bool)
        for draws, term in zip(self.groups, rows.groups, strict=False):
            marks |= draws.is_new(term)
        return marks

    def marginal(self, rows: Rows, part: Part) -> tuple[Given, np.ndarray]:
        """Return `at` without the effects of new groups, and the variance that those add to η."""
        given = self._without_groups.at(rows, part)
        eta, variance = given.eta, np.zeros_like(given.eta)
        for draws, term in zip(self.groups, rows.groups, strict=True):
            some = GroupRows(term.codes[part], term.values[part], ())
            new = draws.is_new(some)
            variance[new] += draws.variance(some.values[new])
            eta[~new] += draws.share(some, ~new, 0)
        return given, variance

    @cached_property
    def _without_groups(self) -> Predictive:
        return replace(self, groups=())

    @property
    def _step(self) -> int:
        return max(16, _BLOCK_VALUES // len(self.beta))

    def by_row(self, rows: Rows, function: Callable[[slice, Given], np.ndarray]) -> np.ndarray:
        """What `function` gives for each row, computed a few rows at a time on every core."""
        parts = [slice(i, i + self._step) for i in range(0, len(rows.X) or 1, self._step)]
        with one_blas_thread():
            return np.concatenate(shared(lambda part: function(part, self.at(rows, part)), parts))

    def total(self, rows: Rows, function: Callable[[slice, Given], np.ndarray]) -> np.ndarray:
        """For each draw, the weighted sum over the rows of a function that gives rows × draws."""
        weights, total, step = weights_of(rows), np.zeros(len(self.beta)), self._step

        def share(first: int) -> np.ndarray:
            starts = range(first * step, len(weights), _SHARES * step)
            parts = (slice(start, start + step) for start in starts)
            return sum((np.dot(weights[p], function(p, self.at(rows, p))) for p in parts), total)

        with one_blas_thread():
            return np.sum(shared(share, range(min(_SHARES, len(weights) // step + 1))), axis=0)


def weights_of(rows: Rows) -> np.ndarray:
    return np.ones(len(rows.X)) if rows.weights is None else rows.weights


def mean_and_error(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The mean over rows, each counted as often as its weight, and its standard error."""
    n = weights.sum()
    mean = weights @ values / n
    variance = weights @ (values - mean) ** 2 / (n - 1) if n > 1 else np.nan
    return float(mean), float(np.sqrt(variance / n))


def total_and_error(values: np.ndarray, weights: np.ndarray, n: float) -> tuple[float, float]:
    """The total over n rows and its standard error, from those rows or from a sample of them."""
    mean, error = mean_and_error(values, weights)
    return n * mean, float(error * np.sqrt(n * weights.sum()))


def log_mean_exp(values: np.ndarray) -> np.ndarray:
    """The log of each row's mean of exp(values)."""
    top = values.max(axis=1)
    return top + np.log(np.mean(np.exp(values - top[:, None]), axis=1))
