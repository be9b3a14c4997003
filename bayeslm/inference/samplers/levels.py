"""Metropolis steps for the long tails of a factor's levels that have no events, or only events.

The likelihood of such a level is flat on one side, so its tail is the prior's. Steps that suit the
bulk would take thousands of sweeps to cross a heavy one, where a few doublings do.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bayeslm.inference.problem import Problem
from bayeslm.inference.samplers.batch import Batch

_STEPS, _MOST_SETS = 2, 8


@dataclass(frozen=True)
class Levels:
    """One block's columns that share no row, each with its responses at one end of their range.

    Given the rest they are independent, so each has its own acceptance. A flat intercept goes along
    with them, to leave the other rows as they are.
    """

    batch: Batch  # of their rows
    block: int  # among the penalised ones
    places: np.ndarray  # in the block
    X: sparse.csr_array
    sums: sparse.csr_array  # each column's rows, with their weights
    origin: np.ndarray

    def move(
        self, theta: np.ndarray, psi: np.ndarray, h: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Multiply each one's distance from its prior's centre with ψ summed out, and redraw ψ."""
        from bayeslm.inference.samplers.native import draw_variances  # Loads numba.

        batch, problem = self.batch, self.batch.problem
        block, y = problem.penalised[self.block], problem.y[batch.rows]
        columns, loc = block.columns[self.places], block.loc[self.places]
        spread = batch.spreads(h)[self.block][..., self.places]
        start, given = theta[:, columns] - loc, batch.given(batch.eta(theta), h)

        def height(gap: np.ndarray) -> np.ndarray:
            moved = given._replace(eta=given.eta + (self.X @ (gap - start).T).T)
            likelihood = (self.sums @ problem.family.log_likelihood(y, moved).T).T
            prior = block.prior.log_kernel(gap / spread, block.prior.standard[2])
            return likelihood + prior + np.log(np.abs(gap))

        with np.errstate(all="ignore"):
            gap, current = start, height(start)
            for _ in range(_STEPS):
                proposed = height(tried := gap * np.exp(rng.standard_normal(gap.shape)))
                accepted = current - proposed < rng.standard_exponential(gap.shape)
                gap, current = np.where(accepted, tried, gap), np.where(accepted, proposed, current)
        theta[:, columns] = loc + gap
        theta[:, 0] += (gap - start) @ self.origin
        psi[:, columns] = draw_variances(block.prior, gap / spread, rng)


def lopsided_levels(problem: Problem) -> list[Levels]:
    """Those under heavy-tailed priors, in sets whose columns share no row.

    Tails heavier than Cauchy's reach so far that the intercept would be lost in rounding error.
    """
    ends = problem.family.saturation(problem.y, problem.trials_or_one)
    first = int(problem.has_intercept)
    origin = np.zeros(problem.X.shape[1]) if problem.origin is None else problem.origin
    found = []
    for number, block in enumerate(problem.penalised):
        if not 1 <= block.prior.tail < np.inf or block.columns[0] < first or not ends.any():
            continue
        sets: list[tuple[list[int], np.ndarray]] = []
        for place, j in enumerate(block.columns - first):
            signs = np.sign(problem.X[:, j])
            rows = signs != 0
            if 0 < rows.sum() == abs(ends @ signs) and (not origin[j] or 0 in problem.flat_columns):
                apart = next((s for s in sets if not s[1][rows].any()), None)
                if apart is None:
                    sets.append(apart := ([], np.zeros(len(rows), bool)))
                apart[0].append(place)
                apart[1][rows] = True
        for places, rows in sets[:_MOST_SETS]:
            at = block.columns[places] - first
            X = sparse.csr_array(problem.X[np.ix_(rows, at)])
            sums = sparse.csr_array((X != 0).T * problem.row_weights[rows])
            batch = Batch(problem, rows=np.flatnonzero(rows))
            found.append(Levels(batch, number, np.array(places), X, sums, origin[at]))
    return found
