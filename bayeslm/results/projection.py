"""Forward search for the submodel that best imitates a reference fit (Piironen et al. 2020).

In a Gaussian model the projection of a fit on some columns is least squares on its fitted values,
so everything happens in the dimension of R.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from bayeslm.solvers.factor import norms
from bayeslm.spec.problem import Problem


def training_problem(problem: Problem, rows: np.ndarray) -> tuple[Problem, np.ndarray]:
    """Return the problem of some rows under the same priors, and the entries of θ that it keeps.

    It leaves out each column that these rows say nothing about: one that is constant in them, such
    as a rare indicator, and one with a flat prior that the other such columns already span.
    """
    first, X = int(problem.has_intercept), problem.X[rows]
    keep = np.ones(problem.size, bool)
    keep[first:] = np.any((X[0] if first else 0.0) != X, axis=0)
    flat = np.intersect1d(problem.flat_columns, np.flatnonzero(keep))
    if len(flat := flat[flat >= first]):
        columns = X[:, flat - first]
        columns = columns - columns.mean(axis=0) if first else columns
        triangle, order = linalg.qr(columns / norms(columns), mode="r", pivoting=True)
        rank = np.sum(np.abs(np.diag(triangle)) > problem.factor.tolerance)
        keep[flat[order[rank:]]] = False

    place, blocks = np.cumsum(keep) - 1, []
    for block in problem.blocks:
        if (stay := keep[block.columns]).any():
            blocks.append(replace(block, columns=place[block.columns[stay]], unit=block.unit[stay]))
    names = ("y", "weights", "offset", "trials", "known_sd")
    by_row = {name: getattr(problem, name) for name in names}
    smaller = replace(
        problem,
        X=X[:, keep[first:]],
        origin=None if problem.origin is None else problem.origin[keep[first:]],
        blocks=tuple(blocks),
        **{name: values[rows] for name, values in by_row.items() if values is not None},
    )
    return smaller.refactorised(), np.flatnonzero(keep)


def forward_search(
    problem: Problem, theta: np.ndarray, terms: Sequence[np.ndarray], most: int
) -> list[int]:
    """The terms in the order in which they enter. The intercept is always in."""
    left, fit = problem.R / problem.lengths, problem.R @ theta
    single = np.array([len(term) == 1 for term in terms])
    firsts = np.array([term[0] for term in terms])

    def basis(columns: np.ndarray) -> np.ndarray:
        U, values, _ = np.linalg.svd(left[:, columns], full_matrices=False)
        return U[:, values > 1e-9]

    order: list[int] = []
    entering = np.arange(int(problem.has_intercept))
    while True:
        Q = basis(entering)
        left, fit = left - Q @ (Q.T @ left), fit - Q @ (fit @ Q)
        if len(order) == most:
            return order
        gains = (np.abs(fit @ left) / np.maximum(norms(left), 1e-9))[firsts]
        for i in np.flatnonzero(~single).tolist():
            gains[i] = np.linalg.norm(fit @ basis(terms[i]))
        gains[order] = -1
        order.append(int(gains.argmax()))
        entering = terms[order[-1]]


def project(problem: Problem, theta: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each row of θ, projected on `columns` and the intercept."""
    columns = np.r_[np.arange(int(problem.has_intercept)), columns].astype(int)
    projected, lengths = np.zeros(theta.shape), problem.lengths[columns]
    solved = np.linalg.lstsq(problem.R[:, columns] / lengths, problem.R @ theta.T, rcond=1e-10)[0]
    projected[:, columns] = solved.T / lengths
    return projected
