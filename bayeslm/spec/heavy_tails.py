"""Whether priors with heavy tails still bound coefficients that separate the outcomes.

Suppose that the likelihood stays high on a cone of dimension d, in which the flat coefficients and
k heavy-tailed ones move. At distance r the cone's volume grows as r^d, and a prior with tails of
order ν has density r^−(ν + 1). So there is no posterior if d − k is at least the sum of the k
orders (compare Ghosh, Li and Mitra 2018). That takes flat priors, since otherwise d ≤ k.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bayeslm.solvers.factor import norms
from bayeslm.spec.problem import Problem
from bayeslm.spec.separation import cone_dimension, logistic_steps, splitting

_MOST_SETS = 300
"""Past this many sets of columns, forward selection chooses the columns whose sets are tried."""


def unbounded_columns(problem: Problem) -> np.ndarray:
    """A smallest set of heavy-tailed slopes that leaves no posterior; empty if there is none."""
    flat, orders = problem.flat_columns, np.full(problem.size, np.inf)
    for block in problem.penalised:
        orders[block.columns] = block.prior.tail
    heavy = np.flatnonzero(orders <= len(flat))
    side = problem.family.saturation(problem.y, problem.trials_or_one)
    if not len(heavy) or not side.any():
        return heavy[:0]
    most = int(len(flat) / orders[heavy].min())
    if most == 1 and problem.has_intercept and list(flat) == [0]:
        return splitting(problem, heavy)

    tried = np.broadcast_to(problem.trials_or_one, side.shape) > 0
    X, side = problem.matrix()[tried], side[tried]
    X = X / np.abs(X).max(axis=0)
    for columns in _sets(X, side, flat, heavy, most):
        needed = orders[columns].sum()
        if needed <= len(flat):
            dimension = cone_dimension(X[:, np.r_[flat, columns]], side)
            if dimension - len(columns) >= needed:
                return columns
    return heavy[:0]


def _sets(
    X: np.ndarray, side: np.ndarray, flat: np.ndarray, heavy: np.ndarray, most: int
) -> Iterator[np.ndarray]:
    """Sets of up to `most` heavy-tailed columns, the smaller sets first."""
    pool = 1
    while pool < len(heavy) and _count(pool + 1, most) <= _MOST_SETS:
        pool += 1
    ranked = heavy if pool == len(heavy) else _forward(X, side, flat, heavy, max(pool, most))
    for size in range(1, most + 1):
        sets = combinations(ranked[:pool], size) if size <= pool else [tuple(ranked[:size])]
        yield from map(np.array, sets)


def _count(pool: int, most: int) -> int:
    return sum(math.comb(pool, size) for size in range(1, most + 1))


def _forward(
    X: np.ndarray, side: np.ndarray, flat: np.ndarray, heavy: np.ndarray, count: int
) -> np.ndarray:
    """Columns in the order that forward selection by the score test of a logistic fit adds them."""
    chosen: list[int] = []
    while len(chosen) < min(count, len(heavy)):
        inside, outside = X[:, np.r_[flat, chosen].astype(int)], np.setdiff1d(heavy, chosen)
        *_, (residuals, weights, _) = logistic_steps(inside, side)
        root = np.sqrt(weights)[:, None]
        candidates = X[:, outside] * root
        candidates -= inside * root @ np.linalg.lstsq(inside * root, candidates)[0]
        scores = np.abs(residuals / root[:, 0] @ candidates) / (norms(candidates) + 1e-300)
        chosen.append(int(outside[np.argmax(scores)]))
    return np.array(chosen)
