"""Starts for the search for modes that rows of high leverage cannot pull away.

Under heavy tails they come from least trimmed squares, by the concentration steps of Rousseeuw and
Van Driessen (2006): fit a subset of the rows, take the half of all rows that it fits best, and
repeat. The best are refined under Student's t. All the candidates are fitted together, as arrays.
"""

from dataclasses import replace

import numpy as np

from bayeslm.spec.problem import Problem

_MOST_SUBSETS, _SUBSET_BUDGET = 300, 3e6
"""Random subsets are tried until their rows × columns² add up to the budget."""
_REFINED, _MOST_STARTS = 6, 4
ROBUST_DF = 2.0
_APART = 3.0
"""Two fits differ if they do so by this many scales in some row."""


def robust_starts(problem: Problem, mode: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Return θ and σ of fits that resist outliers, other than the one at `mode`."""
    if 2 * problem.size > len(problem.y) or not problem.size:
        return []  # Half of the rows could be fitted exactly in many ways.
    X, y, thetas = _trimmed_fits(problem)
    thetas = np.vstack([mode, _most_different(X, y, thetas)])
    half = (len(y) + problem.size + 1) // 2
    least = 1e-12 * problem.factor.y_sd
    for _ in range(8):
        residuals = y - thetas @ X.T
        scales = np.maximum(np.partition(np.abs(residuals), half - 1)[:, [half - 1]], least)
        thetas = _weighted_fits(X, y, 1 / (ROBUST_DF + (residuals / scales) ** 2))
    fits, starts = [X @ mode], []
    for theta, scale in zip(thetas, scales[:, 0], strict=True):
        if all(np.abs(X @ theta - other).max() > _APART * scale for other in fits):
            fits.append(X @ theta)
            starts.append((theta, float(scale)))
    return starts[:_MOST_STARTS]


def bulk_spreads(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and the median distance from it of the values that differ from it."""
    some = X[:: 1 + len(X) // 1000]
    medians = np.median(some, axis=0)
    distances = np.abs(some - medians).T
    return medians, np.array([np.median(d[d > 0]) if d.any() else np.inf for d in distances])


def without_remote_rows(problem: Problem) -> Problem | None:
    """The problem with no weight on rows that lie far out in some column, if there are a few."""
    medians, spreads = bulk_spreads(problem.X)
    near = np.all(np.abs(problem.X - medians) <= 10 * spreads, axis=1)
    return replace(problem, weights=problem.row_weights * near) if 0.5 < near.mean() < 1 else None


def exact_fits(problem: Problem) -> np.ndarray:
    """Which rows lie on the hyperplane that the search finds to hold the most of them."""
    X, y, thetas = _trimmed_fits(problem, share=1 / 3)
    best = thetas[np.argmax(_on_the_fit(X, y, thetas).sum(axis=1))]
    return _on_the_fit(problem.matrix(), _response(problem), best[None])[0]


def _on_the_fit(X: np.ndarray, y: np.ndarray, thetas: np.ndarray) -> np.ndarray:
    return np.abs(y - thetas @ X.T) <= 1e-11 * (np.abs(y) + np.abs(thetas) @ np.abs(X).T)


def _response(problem: Problem) -> np.ndarray:
    return problem.y if problem.offset is None else problem.y - problem.offset


def _trimmed_fits(problem: Problem, share: float = 0.5) -> tuple[np.ndarray, ...]:
    """A sample of the rows, and fits that each keep about `share` of it."""
    rng, (n, p) = np.random.default_rng(0), (len(problem.y), problem.size)
    rows, most = np.arange(n), max(400, 10 * p)
    if n > most or problem.weights is not None:  # Systematic sampling, in proportion to weight.
        count = int(min(most, max(problem.n, n)))
        order = rng.permutation(n)
        marks = (np.arange(count) + 0.5) / count * problem.n
        rows = order[np.searchsorted(problem.row_weights[order].cumsum()[:-1], marks)]
    X, y, n = problem.matrix(rows), _response(problem)[rows], len(rows)

    # A small random subset is seldom clean when the columns are many, so also start from the rows
    # that are nearest the middle of the columns, and of the response.
    table = np.column_stack([X, y])
    distances = np.abs(table - np.median(table, axis=0))
    distances /= np.maximum(distances.mean(axis=0), 1e-300)
    remoteness = [distances[:, :-1].max(axis=1), np.sum(distances**2, axis=1), distances[:, -1]]
    subsets = [_least(np.array(remoteness), int(kept * n)) for kept in (share, 0.8)]
    count = int(min(_MOST_SUBSETS, _SUBSET_BUDGET / (n * p**2)))
    subsets.append(_least(rng.random((count, n)), p))
    thetas = _weighted_fits(X, y, np.vstack(subsets))
    for _ in range(3):
        kept = _least(np.abs(y - thetas @ X.T), int(p + share * (n - p + 1)))
        thetas = _weighted_fits(X, y, kept)
    return X, y, thetas


def _most_different(X: np.ndarray, y: np.ndarray, thetas: np.ndarray) -> np.ndarray:
    """The fits of least trimmed loss, passing over any that keeps the same rows as a better one."""
    squares = (y - thetas @ X.T) ** 2
    kept = _least(squares, (len(y) + X.shape[1] + 1) // 2)
    order = np.argsort(np.sum(squares * kept, axis=1))
    chosen: list[int] = []
    while len(order) and len(chosen) < _REFINED:
        chosen.append(order[0])
        order = order[kept[order] @ kept[order[0]] < 0.7 * kept[order[0]].sum()]
    return thetas[chosen]


def _least(values: np.ndarray, count: int) -> np.ndarray:
    """For each row of `values`, weights of 1 on its `count` least entries and 0 on the others."""
    weights = np.zeros(values.shape)
    np.put_along_axis(weights, np.argpartition(values, count - 1)[:, :count], 1.0, axis=1)
    return weights


def _weighted_fits(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least squares for each row of `weights`. A coefficient that it leaves open is about 0."""
    weighted = X.T * weights[:, None]
    gram = weighted @ X
    lengths = np.sqrt(np.maximum(np.diagonal(gram, 0, 1, 2), 1e-300))
    scaled = gram / lengths[:, None] / lengths[:, :, None] + 1e-13 * np.eye(X.shape[1])
    return np.linalg.solve(scaled, (weighted @ y / lengths)[..., None])[..., 0] / lengths
