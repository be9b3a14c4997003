"""Metropolis steps across the long tails that quasi-complete separation gives a factor's levels.

A level with no events, or only events, has a likelihood that is flat on one side, so its posterior
has the prior's tail there. Steps that suit the bulk would take thousands of sweeps to cross a heavy
tail, where a few doublings do. The proposal here multiplies the coefficient's distance d from its
prior's centre by a log-Normal factor. That is a symmetric random walk in log |d|, so the acceptance
ratio has the Jacobian |d|.

The local variance ψ is integrated out for these steps and drawn afresh after them, which together
leave the joint posterior invariant. Which levels get the steps depends on the data alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.spec.problem import Problem

_STEPS, _MOST_SETS = 2, 8


@dataclass(frozen=True)
class SeparatedLevels:
    """Separated columns of one block that have no row in common.

    They are independent given the other parameters, so each is accepted on its own. The columns are
    centred, so a flat intercept moves with them to leave the other rows' predictions as they are.
    """

    model: VectorisedModel  # of their rows
    block: int  # among the penalised ones
    places: np.ndarray  # in the block
    X: sparse.csr_array
    sums: sparse.csr_array  # each column's rows, with their weights
    origin: np.ndarray

    def move(
        self, theta: np.ndarray, psi: np.ndarray, h: np.ndarray, rng: np.random.Generator
    ) -> None:
        """Update these coefficients and their local variances in place, for a chain in each row."""
        from bayeslm.mcmc.native import draw_variances  # Loads numba.

        model, problem = self.model, self.model.problem
        block, y = problem.penalised[self.block], problem.y[model.rows]
        columns, loc = block.columns[self.places], block.loc[self.places]
        prior_scale = model.prior_scales(h)[self.block][..., self.places]
        start, given = theta[:, columns] - loc, model.given(model.eta(theta), h)

        def log_density(distance: np.ndarray) -> np.ndarray:
            moved = given._replace(eta=given.eta + (self.X @ (distance - start).T).T)
            likelihood = (self.sums @ problem.family.log_likelihood(y, moved).T).T
            prior = block.prior.log_kernel(distance / prior_scale, block.prior.standard[2])
            return likelihood + prior + np.log(np.abs(distance))

        with np.errstate(all="ignore"):
            distance, current = start, log_density(start)
            for _ in range(_STEPS):
                tried = distance * np.exp(rng.standard_normal(distance.shape))
                proposed = log_density(tried)
                accepted = current - proposed < rng.standard_exponential(distance.shape)
                distance = np.where(accepted, tried, distance)
                current = np.where(accepted, proposed, current)
        theta[:, columns] = loc + distance
        theta[:, 0] += (distance - start) @ self.origin
        psi[:, columns] = draw_variances(block.prior, distance / prior_scale, rng)


def separated_levels(problem: Problem) -> list[SeparatedLevels]:
    """Find the separated levels that have heavy-tailed priors, in sets with no row in common.

    Tails heavier than Cauchy's are left out. They reach so far that the intercept would be lost in
    rounding error.
    """
    extremes = problem.family.saturation(problem.y, problem.trials_or_one)
    first = int(problem.has_intercept)
    origin = np.zeros(problem.X.shape[1]) if problem.origin is None else problem.origin
    found = []
    for number, block in enumerate(problem.penalised):
        if not 1 <= block.prior.tail < np.inf or block.columns[0] < first or not extremes.any():
            continue
        sets: list[tuple[list[int], np.ndarray]] = []
        for place, j in enumerate(block.columns - first):
            signs = np.sign(problem.X[:, j])
            rows = signs != 0
            separated = 0 < rows.sum() == abs(extremes @ signs)
            if separated and (not origin[j] or 0 in problem.flat_columns):
                disjoint = next((s for s in sets if not s[1][rows].any()), None)
                if disjoint is None:
                    sets.append(disjoint := ([], np.zeros(len(rows), bool)))
                disjoint[0].append(place)
                disjoint[1][rows] = True
        for places, rows in sets[:_MOST_SETS]:
            at = block.columns[places] - first
            X = sparse.csr_array(problem.X[np.ix_(rows, at)])
            sums = sparse.csr_array((X != 0).T * problem.row_weights[rows])
            model = VectorisedModel(problem, rows=np.flatnonzero(rows))
            found.append(SeparatedLevels(model, number, np.array(places), X, sums, origin[at]))
    return found
