"""The log likelihood, its score and the hyperprior, evaluated at many points at once.

`metropolis` scores a batch of proposals, and `hmc` moves all its chains, with one matrix product.
Each point is a row of two arrays:

- θ holds the coefficients, followed by any group effects.
- h holds the hyperparameters on an unconstrained scale: log σ, the log of the shape, the log of
  each learned prior scale, and then each group term's covariance Σ in the coordinates of
  `Grouping`. Entries that the model fixes keep their place.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslm.errors import BayeslmError
from bayeslm.families.base import Given
from bayeslm.mcmc.design_operator import DesignOperator
from bayeslm.mode.newton import local_modes
from bayeslm.mode.point import Point
from bayeslm.priors.base import PenaltyPrior
from bayeslm.spec.draws import Draws
from bayeslm.spec.existence import NO_RESIDUAL, too_many_ties
from bayeslm.spec.grouping import spans
from bayeslm.spec.parameters import Block, Positive
from bayeslm.spec.problem import Problem
from bayeslm.threads import shared

_TILE_ROWS, _TILE_VALUES = 6000, 160_000
"""Rows, and points × rows, that one core takes at a time: about what its cache holds."""
_NEGLIGIBLE = 12.0
"""A mode whose log mass is this far below another's is left out. It allows for Laplace's error."""


@dataclass(frozen=True, repr=False)
class _Quadratic(PenaltyPrior):
    """A Normal prior that stands in for any other, to find roughly where the posterior is."""

    @staticmethod
    def log_kernel(z: Any, shape: float) -> Any:
        return -0.5 * z * z

    def penalty_weights(self, z: Any) -> tuple[Any, Any]:
        return 0.0, 1.0


@dataclass(frozen=True)
class VectorisedModel:
    """A problem's density on all its rows, or on `rows` alone, computed in `dtype`."""

    problem: Problem
    dtype: type = np.float64
    """Single precision is four times as fast. Samplers use it only where it cannot bias them."""
    rows: Any = field(default_factory=lambda: slice(None))

    @cached_property
    def _design(self) -> DesignOperator:
        return DesignOperator(self.problem, self.rows, self.dtype)

    @cached_property
    def _columns(self) -> list[Any]:
        problem = self.problem
        values = problem.y, problem.row_weights, problem.trials_or_one, problem.offset
        return [v[self.rows].astype(self.dtype) if isinstance(v, np.ndarray) else v for v in values]

    @cached_property
    def _row_chunks(self) -> list[VectorisedModel]:
        if (count := -(-len(self.problem.y) // _TILE_ROWS)) == 1:
            return [self]
        edges = np.linspace(0, len(self.problem.y), count + 1).astype(int)
        return [replace(self, rows=rows) for rows in spans(np.diff(edges))]

    @cached_property
    def unknowns(self) -> dict[int, Positive]:
        """The prior of σ, the shape and each learned scale in h, unless it is fixed."""
        values = [*self.problem.nuisance, *(block.scale for block in self.problem.learned)]
        return {i: value for i, value in enumerate(values) if isinstance(value, Positive)}

    @cached_property
    def group_spans(self) -> list[slice]:
        """The place of each group term's Σ in h."""
        sizes = [2 + len(self.problem.learned), *(group.size for group in self.problem.groups)]
        return spans(sizes)[1:]

    @cached_property
    def free(self) -> list[int]:
        """The entries of h that are not fixed."""
        return [*self.unknowns, *(i for s in self.group_spans for i in range(s.start, s.stop))]

    def cholesky_factors(self, h: np.ndarray) -> list[np.ndarray]:
        """Return the Cholesky factor of each group term's Σ."""
        pairs = zip(self.problem.groups, self.group_spans, strict=True)
        return [group.root(h[:, span]) for group, span in pairs]

    def eta(self, theta: np.ndarray) -> np.ndarray:
        """Return the linear predictor, as points × rows."""
        eta, offset = self._design.times(theta), self._columns[3]
        if offset is not None:
            eta += offset
        return eta

    def given(self, eta: np.ndarray, h: np.ndarray) -> Given:
        """Return the parameters of each row's distribution at each point."""
        values: np.ndarray = np.exp(h[:, :2]).astype(self.dtype)
        return Given(eta, values[:, :1], values[:, 1:], self._columns[2])

    def log_likelihood(self, given: Given) -> np.ndarray:
        """Sum over the rows. It is −∞ where the link takes the mean out of the family's range."""
        y, weights, *_ = self._columns
        total = self.problem.family.total(y, weights, given)
        return np.where(np.isnan(total), -np.inf, total).astype(float)

    def score(self, given: Given) -> np.ndarray:
        """Return the gradient of the log likelihood with respect to θ."""
        y, weights, *_ = self._columns
        by_row: np.ndarray = self.problem.family.score(y, given).astype(self.dtype, copy=False)
        if self.problem.weights is not None:
            by_row = by_row * weights
        return self._design.transpose_times(by_row)

    def log_likelihood_at(self, theta: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Return `log_likelihood` at each point, and −∞ past any limits of the intercept."""
        total = self._tiled(VectorisedModel.log_likelihood, theta, h)
        if self.problem.has_intercept and np.isfinite(self.problem.blocks[0].prior.limits[0]):
            lower, upper = self.problem.blocks[0].prior.limits
            total[(theta[:, 0] < lower) | (theta[:, 0] > upper)] = -np.inf
        return total

    def score_at(self, theta: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Return `score` at each point."""
        return self._tiled(VectorisedModel.score, theta, h)

    def _tiled(self, method: Callable, theta: np.ndarray, h: np.ndarray) -> np.ndarray:
        """Sum `method` over tiles of rows and points, on threads.

        The tiles do not depend on the number of cores, so neither does the rounding.
        """
        chunks = self._row_chunks
        step = _TILE_VALUES // len(chunks[0]._columns[0])
        if len(theta) <= step and len(chunks) == 1:
            return method(self, self.given(self.eta(theta), h))

        def tile(place: tuple[VectorisedModel, slice]) -> np.ndarray:
            chunk, points = place
            return method(chunk, chunk.given(chunk.eta(theta[points]), h[points]))

        point_chunks = [slice(start, start + step) for start in range(0, len(theta), step)]
        found = np.concatenate(
            shared(tile, [(s, points) for s in chunks for points in point_chunks])
        )
        return found.reshape(len(chunks), len(theta), *found.shape[1:]).sum(axis=0)

    def log_hyperprior(self, h: np.ndarray) -> Any:
        """Return log p(h), with the Jacobian of the unconstrained scale."""
        total = sum(unknown.log_density_of_log(h[:, i]) for i, unknown in self.unknowns.items())
        if least := self.problem.least_shape:
            total = np.where(h[:, 1] < np.log(least), -np.inf, total)
        for group, span in zip(self.problem.groups, self.group_spans, strict=True):
            total = total + group.log_prior(h[:, span])
        return total

    def prior_scales(self, h: np.ndarray) -> list[np.ndarray]:
        """The prior scales of each penalised block, as points × parameters."""
        values, learned = np.exp(h), iter(range(2, h.shape[1]))
        return [
            block.spread(
                values[:, :1],
                values[:, [next(learned)]] if isinstance(block.scale, Positive) else None,
            )
            for block in self.problem.penalised
        ]

    def draws(self, theta: np.ndarray, h: np.ndarray, stats: dict | None = None) -> Draws:
        """Turn chains × draws of θ and h into the parameters that the user sees."""
        problem, size = self.problem, self.problem.size
        sigma, shape = (np.exp(h[..., i]) if i in self.unknowns else None for i in (0, 1))
        collapsed = sigma is not None and np.median(sigma) < 1e-13 * problem.factor.y_sd
        if collapsed and problem.family.heavy_tailed:
            # Ties that only the group effects can fit cannot be detected before sampling.
            raise too_many_ties("too many")
        scales = np.exp(h[..., 2 : 2 + len(problem.learned)])
        draws = Draws(problem.coefficients(theta[..., :size]), sigma, scales, stats or {}, shape)
        if not problem.groups:
            return draws
        pairs = zip(problem.groups, self.cholesky_factors(h.reshape(-1, h.shape[2])), strict=True)
        reported = np.hstack([group.reported(factor) for group, factor in pairs])
        return replace(draws, groups=reported.reshape(*h.shape[:2], -1), effects=theta[..., size:])

    def scale_starts(self) -> list[float]:
        """Typical values of what follows σ and the shape in h."""
        problem = self.problem
        scales = [block.scale.landmarks.max() for block in problem.learned]  # type: ignore[union-attr]
        for group in problem.groups:
            scales += [sd.landmarks.max(initial=0) or problem.eta_unit for sd in group.sds]
            scales += [2.0] * len(group.pairs)
        return np.log(np.array(scales) / 2).tolist()

    def h_at(self, point: Point) -> np.ndarray:
        """h with a point's σ and shape, and typical scales."""
        return np.r_[np.log([point.sigma, point.shape]), self.scale_starts()]

    def modes(self) -> list[Point]:
        """Return a point well inside each mode that holds a share of the posterior, heaviest first.

        As a rule there is one. It is the mode under Normal priors as wide as the real ones, because
        that has no kink and no spike at 0. Group effects are left out.
        """
        problem = self.problem
        scales = self.scale_starts()
        fixed_scales = replace(problem.holding(np.exp(scales)), groups=())
        sigma = problem.null_nuisance[0]

        def smooth(block: Block) -> Block:
            if not block.prior.proper:
                return block
            size = block.spread(sigma) * block.unit * block.prior.width
            return replace(block, prior=_Quadratic(loc=block.prior.standard[0]), scale=size[0])

        smoothed = replace(fixed_scales, blocks=tuple(map(smooth, fixed_scales.blocks)))
        if 2 * problem.size > problem.n:  # σ may have no mode, so fix it.
            smoothed = replace(smoothed, noise=sigma / 2 if 0 in self.unknowns else sigma)
        points = local_modes(smoothed, 0.01)
        if not points[0].sigma and problem.family.heavy_tailed:
            # The density can be unbounded as σ → 0 on a few rows although the posterior is proper.
            # `require_posterior` has ruled out real ties, and `draws` catches any that are left.
            residual_sd = np.sqrt(problem.factor.rss / max(problem.n - problem.size, 1))
            smoothed = replace(smoothed, noise=float(residual_sd) or sigma)
            points = local_modes(smoothed, 0.01)
        if not points[0].sigma:
            raise BayeslmError(NO_RESIDUAL)
        fixed = [block for block in problem.penalised if not isinstance(block.scale, Positive)]
        conflict = problem.has_mode and any(np.isfinite(block.prior.tail) for block in fixed)
        if (
            conflict
            and len(found := local_modes(replace(fixed_scales, noise=smoothed.noise), 0.01)) > 1
        ):
            points = found
        if len(points) == 1:
            return points
        with np.errstate(all="ignore"):
            masses = np.array([point.log_mass for point in points])
        if np.isnan(masses).any():  # A mode on a limit has no Normal approximation.
            return [max(points, key=lambda point: point.log_density)]
        return [points[i] for i in np.argsort(-masses) if masses[i] > masses.max() - _NEGLIGIBLE]
