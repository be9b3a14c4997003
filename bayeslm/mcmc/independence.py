"""The `metropolis` sampler: independence Metropolis–Hastings (Tierney 1994).

It suits a posterior that is nearly Normal. The proposal q is Laplace's approximation at the mode,
shifted and widened by a pilot sample, and mixed with a small share of a Student t. With the
importance weight w = posterior/q, a chain at x moves to a proposal x′ with probability min(1,
w(x′)/w(x)).

That rule leaves the posterior invariant for any q, and q is fixed before the first draw. The
proposals do not depend on the chain, so one matrix product scores a whole batch. But the chain
sticks wherever w is large, and may never find a tail that q misses. So the pilot measures the
spread of w, probes look at the tails, and the run itself is watched for large weights.

Weights are computed in single precision where a trial shows the error to be small. A decision that
is within eight times the largest error of that trial is made again in double precision.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from bayeslm.mcmc.base import Progress, Unsuitable
from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.mode.point import Point
from bayeslm.spec.draws import Draws

_HEAVY_DF, _HEAVY_SCALE = 4.0, 1.5
"""A share of the proposals comes from a Student t, whose tails outlast the posterior's."""
_STICKIEST = 20
"""The most draws that a chain may be expected to spend at one point."""
_LEAST_EFFICIENCY, _CLOSE = 0.3, 0.8
_CHUNK = 250
"""Draws are made this many at a time, so a longer run begins as a shorter one does."""


class Independence:
    """Proposals are centre + u·scale_matrix, where u is mostly standard Normal.

    It is `safe` if a pilot run finds that the proposals fit, and `close` if they fit all but the
    tails. Should the run itself show that they do not fit, it raises `Unsuitable`.
    """

    name = "metropolis"
    reason = (
        "The posterior is close to Normal, so proposals come from its Normal approximation, with "
        "heavier tails, and a Metropolis step makes the draws exact."
    )
    independent = False

    def __init__(
        self,
        model: VectorisedModel,
        point: Point,
        chains: int,
        seed: np.random.SeedSequence,
        widening: float = 1.0,
        pilot: bool = True,
    ):
        """`widening` multiplies the proposals' sd for σ and the shape, whose tails are often long.

        Without a `pilot`, the proposals come from Laplace's approximation however poorly it fits.
        """
        self.model, self.chains, self.h = model, chains, model.h_at(point)
        self.rng, self.free = np.random.default_rng(seed), list(model.unknowns)
        self.centre, self.pilot = point.coordinates, pilot
        self.kept: list[np.ndarray] = []
        self.seen: list[np.ndarray] = []
        self.safe = self.close = False
        with np.errstate(all="ignore"):
            self.scale_matrix = point.normal_root.copy()
            if point.free != self.free or not np.isfinite(self.scale_matrix).all():
                return
            self._choose_precision()
            efficiency = self._run_pilot(widening) if pilot else _LEAST_EFFICIENCY
        if efficiency >= _LEAST_EFFICIENCY:
            self._warm_up(efficiency)
            self.safe = not self._sticks()

    def _run_pilot(self, widening: float) -> float:
        """Fit the proposal, and return its efficiency, or 0 if it misses the posterior's tails."""
        efficiency = self._tune()
        self.scale_matrix[self.model.problem.size :] *= widening
        self.close = efficiency > _CLOSE
        if widening > 1 and efficiency:
            # A low estimate comes from a stray weight in the tail that the widening will cover.
            efficiency = max(efficiency, _CLOSE)
        efficiency *= (math.sqrt(2 * widening**2 - 1) / widening**2) ** len(self.free)
        return efficiency if efficiency > _LEAST_EFFICIENCY and self._tails_are_covered() else 0.0

    def _warm_up(self, efficiency: float) -> None:
        """Set the share of heavy-tailed proposals and the thinning, and start the chains."""
        # Make several proposals a draw where they are often rejected or cost next to nothing.
        cheap = len(self.model.problem.y) * self.model.problem.size < 5000
        self.heavy_share = 0.015 if efficiency > 0.95 else 0.25 if cheap else 0.08
        self.thin = math.ceil((2.9 if cheap else 0.85) / efficiency**1.5)
        self.u = self.rng.standard_normal((self.chains, len(self.centre)))
        self.weight = self._log_weights(self.u, self.fast_model)
        self._advance(_CHUNK if cheap else 20)

    def _choose_precision(self) -> None:
        """Score proposals in single precision if its error is small.

        That settles nearly every acceptance. Those within `margin` are settled in double precision.
        """
        self.fast_model, self.margin = replace(self.model, dtype=np.float32), 0.0
        u = 1.5 * self.rng.standard_normal((24, len(self.centre)))
        exact, rough = (self._log_posterior(u, b) for b in (self.model, self.fast_model))
        errors = exact - rough  # Their common part cancels in every acceptance.
        if (margin := 8 * np.abs(errors - errors.mean()).max()) < 0.05:
            self.margin = float(margin)
        else:
            self.fast_model = self.model

    def _tune(self) -> float:
        """Shift and widen the proposal to fit the posterior; return its importance efficiency.

        A regression of the pilot's log weights on u and ‖u‖²/2 gives the shift and the width.
        """
        size = len(self.centre)
        for _ in range(3):
            u = self.rng.standard_normal((60 + 3 * size, size))
            u = np.vstack([u, -u])
            squares = np.sum(u * u, axis=1)
            weights = self._log_posterior(u, self.fast_model) + squares / 2
            usable = weights > np.median(weights) - 20
            if not usable.mean() > 0.9:
                return 0.0
            terms = np.column_stack([u, squares / 2, np.ones(len(u))])[usable]
            fitted = np.linalg.lstsq(terms, weights[usable])[0]
            precision = np.clip(1 - fitted[size], 0.5, 1.0)
            self.centre = self.centre + fitted[:size] / precision @ self.scale_matrix
            self.scale_matrix = self.scale_matrix / np.sqrt(precision)
            residuals = weights[usable] - terms @ fitted
            if (np.linalg.norm(fitted[:size]) < 0.7 and precision > 0.8) or residuals.std() > 2:
                break
        else:
            return 0.0  # The fit does not settle, so the posterior is far from Normal.
        ratios = np.exp(residuals - residuals.max())
        return float(ratios.sum() ** 2 / (ratios @ ratios) / len(u))

    def _tails_are_covered(self) -> bool:
        """Whether, far out along each parameter, the proposal still has its share of the mass.

        A few events for one coefficient give it a long tail that no pilot sample would reach.
        """
        directions = (self.scale_matrix / np.linalg.norm(self.scale_matrix, axis=0)).T
        probes = np.vstack([r * directions for r in (4, -4, 6, -6, 0)])[: 4 * len(directions) + 1]
        weights = self._log_posterior(probes, self.fast_model) + np.sum(probes**2, axis=1) / 2
        near, far = (weights[:-1] - weights[-1]).reshape(2, -1).max(axis=1)
        return bool(near < 3.5 and far < 13)

    def _sticks(self) -> bool:
        """Whether a proposal so far has shown mass that the others, and so the pilot, missed."""
        if not self.pilot:
            return False
        weights = np.concatenate(self.seen)
        return bool(1 / np.mean(np.exp(weights - weights.max())) > _STICKIEST * self.thin)

    def _points(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, size = self.centre + u @ self.scale_matrix, self.model.problem.size
        h = np.broadcast_to(self.h, (*u.shape[:-1], len(self.h))).copy()
        h[..., self.free] = values[..., size:]
        return values[..., :size], h

    def _log_posterior(self, u: np.ndarray, model: VectorisedModel) -> np.ndarray:
        theta, h = self._points(u)
        with np.errstate(all="ignore"):
            prior = model.problem.log_prior(theta, np.exp(h[:, 0])) + model.log_hyperprior(h)
            return model.log_likelihood_at(theta, h) + prior

    def _log_weights(self, u: np.ndarray, model: VectorisedModel) -> np.ndarray:
        """log posterior − log proposal, up to a constant."""
        squares, size, df = np.sum(u * u, axis=1), u.shape[1], _HEAVY_DF
        heavy = (
            gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df / 2 * _HEAVY_SCALE**2)
        )
        heavy -= (df + size) / 2 * np.log1p(squares / (df * _HEAVY_SCALE**2))
        share = self.heavy_share
        proposal = np.logaddexp(np.log1p(-share) - squares / 2, np.log(share) + heavy)
        return self._log_posterior(u, model) - proposal

    def _advance(self, draws: int) -> np.ndarray:
        """Make `draws` draws in each chain, and return their u."""
        rng, shape = self.rng, (self.chains, draws * self.thin)
        u = rng.standard_normal((*shape, len(self.centre)))
        heavy = rng.random(shape) < self.heavy_share
        u[heavy] *= _HEAVY_SCALE * np.sqrt(_HEAVY_DF / rng.chisquare(_HEAVY_DF, (heavy.sum(), 1)))
        weights = self._log_weights(u.reshape(-1, u.shape[2]), self.fast_model).reshape(shape)
        self.seen.append(weights.ravel())
        exponentials = rng.standard_exponential(shape).tolist()
        points = np.concatenate([self.u[:, None], u], axis=1)
        rough = np.column_stack([self.weight, weights])
        exact = np.full(rough.shape, np.nan)
        while True:  # Score the close calls together. Settling one seldom leads to another.
            walks = map(self._walk, rough.tolist(), exact.tolist(), exponentials, strict=False)
            paths, close_calls = zip(*walks, strict=True)
            wanted = [(chain, i) for chain, found in enumerate(close_calls) for i in found]
            if not wanted:
                break
            at = tuple(np.transpose(wanted))
            exact[at] = np.nan_to_num(self._log_weights(points[at], self.model), nan=-np.inf)
        at = np.arange(self.chains)[:, None], np.array(paths)[:, self.thin - 1 :: self.thin]
        kept = points[at]
        self.u, self.weight = kept[:, -1], rough[at][:, -1]
        return kept

    def _walk(
        self, weights: list[float], exact: list[float], exponentials: list[float]
    ) -> tuple[list[int], list[int]]:
        """Run one chain through its proposals, starting at index 0.

        Return its index after each proposal, and the indices whose `exact` weight it needed but did
        not have.
        """
        at, path, close_calls, margin = 0, [], [], self.margin
        for i, exponential in enumerate(exponentials, 1):
            # Accept if log U is below the log ratio of the weights. −log U is exponential.
            excess = weights[i] - weights[at] + exponential
            if -margin < excess < margin:
                if unknown := [j for j in (at, i) if math.isnan(exact[j])]:
                    close_calls += unknown
                else:
                    excess = exact[i] - exact[at] + exponential
            if excess > 0:
                at = i
            path.append(at)
        return path, close_calls

    def run(self, draws: int, progress: Progress) -> Draws:
        chunks = math.ceil(draws / _CHUNK)
        while len(self.kept) < chunks:
            self.kept.append(self._advance(_CHUNK))
            progress("Sampling", len(self.kept), chunks)
            if self._sticks():
                raise Unsuitable
        return self.model.draws(*self._points(np.concatenate(self.kept, axis=1)[:, :draws]))
