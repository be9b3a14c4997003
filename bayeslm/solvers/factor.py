"""One pass over the rows, after which least squares costs nothing in n."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import linalg

from bayeslm.threads import one_blas_thread

EPS = float(np.finfo(float).eps)
# A Gram matrix squares the condition number. Up to this one it still leaves eleven digits.
_GRAM_CONDITION = 300.0
_CACHE_VALUES = 350_000


@dataclass(frozen=True)
class Factor:
    """Σ wᵢ(yᵢ − ȳ − (xᵢ − x̄)ᵀβ)² = ‖z − Rβ‖² + rss for every β, with R of full row rank.

    Without an intercept x̄ and ȳ are 0. `y_sd` is the root mean square of y − ȳ, `sd` is each
    column's standard deviation (divisor n), and `unexplained` is the root mean square of the part
    of each column that the others leave, or None where columns are dependent.
    """

    n: float
    mean: np.ndarray
    sd: np.ndarray
    y_mean: float
    y_sd: float
    R: np.ndarray
    z: np.ndarray
    rss: float
    unexplained: np.ndarray | None
    tolerance: float
    """The share of a column below which what is left of it is rounding error."""


def norms(matrix: np.ndarray) -> np.ndarray:
    """The length of each column."""
    return np.sqrt(np.einsum("ij,ij->j", matrix, matrix))


def factorise(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, centre: bool) -> Factor:
    """Reduce the rows to a `Factor`."""
    rows, p = X.shape
    w = np.ones(rows) if weights is None else weights
    n = float(w.sum())
    with one_blas_thread():
        average, table = reduced(X, y, weights, centre)
        rms = norms(table) / np.sqrt(n)
        mean = average if centre else np.zeros(p + 1)
        sd = rms if centre else _sd(X, w, average[:p], rms[:p])
        tolerance = 256 * EPS * float(np.max(np.hypot(mean, rms)[:p] / rms[:p], initial=1.0))
        unexplained = None
        if rows > p:
            unexplained = _unexplained(table[:p, :p], tolerance)
        if unexplained is None:
            R, z, rss = compress(table[:, :p], table[:, p], tolerance)
        else:
            R, z, rss = table[:p, :p], table[:p, p], float(table[p, p] ** 2)
            unexplained /= np.sqrt(n)
    return Factor(
        n, mean[:p], sd[:p], float(mean[p]), float(rms[p]), R, z, rss, unexplained, tolerance
    )


def reduced(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, centre: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The mean of [X y], and the `triangle` of √w·[X y], less that mean if `centre`.

    The median of a few rows is taken off first, which is exact for timestamps and constants. A
    column of ones then finds the rest of the mean in the same pass.
    """
    rows, p = X.shape
    step, shares = max(_CACHE_VALUES // (p + 2), 8 * (p + 2)), np.arange(0.5, 33) / 33
    few = (shares * rows).astype(int)
    if weights is not None:
        few = np.searchsorted(weights.cumsum()[:-1], shares * weights.sum())
    some = np.sort(np.column_stack([X[few], y[few]]), axis=0)
    shift = some[len(some) // 2] * centre
    buffer = np.empty((min(rows, step), p + 2), order="F")

    def chunks() -> Iterator[np.ndarray]:
        for start in range(0, rows, step):
            part, table = slice(start, start + step), buffer
            if rows - start < len(buffer):  # BLAS would be given a copy of a slice.
                table = np.ndarray((rows - start, p + 2), buffer=buffer.T, order="F")
            np.subtract(X[part], shift[:p], out=table[:, :p])
            np.subtract(y[part], shift[p], out=table[:, p])
            table[:, -1] = 1.0
            if weights is not None:
                table *= np.sqrt(weights[part])[:, None]
            yield table

    # For a small result `@` holds the GIL, and `dot` does not.
    gram: Any = sum(np.dot(t.T, t if rows > p else t[:, -1:]) for t in chunks())
    gap, upper = gram[:-1, -1] / gram[-1, -1], None
    if rows > p:
        centred = gram[:-1, :-1] - centre * np.outer(gap, gram[:-1, -1])
        if np.all(np.diag(centred) >= 0.2 * np.diag(gram)[:-1]):  # So nothing has cancelled.
            upper = root_of_gram(centred)
    if upper is None:
        tables = (t[:, :-1] - t[:, -1:] * (centre * gap) for t in chunks())
        upper = reduce(triangle, tables, buffer[:0, :-1])
    return shift + gap, upper


def compress(
    R: np.ndarray, z: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Rotate ‖z − Rβ‖² so that R has full row rank; also return the part that no β can fit."""
    Q, T, order = linalg.qr(R / norms(R), mode="economic", pivoting=True, check_finite=False)
    rank = int(np.sum(np.abs(np.diag(T)) > tolerance))
    fitted = Q[:, :rank].T @ z
    rss = float(np.sum((z - Q[:, :rank] @ fitted) ** 2))
    return T[:rank, np.argsort(order)] * norms(R), fitted, rss


def dependent_columns(R: np.ndarray, tolerance: float) -> np.ndarray:
    """The columns that take part in some exact linear relation among the columns of R."""
    if R.shape[1] == 0:
        return np.zeros(0, int)
    _, values, Vt = linalg.svd(R / norms(R), full_matrices=False)
    row_space = Vt[values > tolerance]
    return np.flatnonzero(1 - norms(row_space) ** 2 > 1e-10)


def inverse_root(R: np.ndarray) -> np.ndarray:
    """B such that BBᵀ is (RᵀR)⁻¹, for R of full row rank.

    Where columns are dependent it is the pseudo-inverse, taken with the columns at unit length so
    that it does not depend on their units.
    """
    lengths = norms(R)
    Q, upper = linalg.qr((R / lengths).T, mode="economic", check_finite=False)
    return linalg.solve_triangular(upper, Q.T, check_finite=False).T / lengths[:, None]


def _sd(X: np.ndarray, w: np.ndarray, mean: np.ndarray, rms: np.ndarray) -> np.ndarray:
    """Standard deviations; a constant column stands in for an intercept and keeps its size."""
    sd = np.sqrt(w @ (X - mean) ** 2 / w.sum())
    return np.where(sd > 1e-12 * rms, sd, rms)


def triangle(*tables: np.ndarray) -> np.ndarray:
    """The R of the QR decomposition of tables stacked; or the stack itself, if it is wide."""
    table = np.vstack(tables)
    rows, width = table.shape
    if rows < width:
        return table
    packed, _, _ = linalg.lapack.dgeqrt(min(width, 32), table, overwrite_a=True)
    return np.triu(packed[:width])


def root_of_gram(gram: Any) -> np.ndarray | None:
    """The faster way to a `triangle`, where it is accurate."""
    # A column of zeros, such as a level that a block of rows lacks, is no sign of dependence.
    empty = np.flatnonzero(np.diag(gram) == 0)
    gram[empty, empty] = 1.0
    upper, failed = linalg.lapack.dpotrf(gram)
    if failed:
        return None
    inverse, _ = linalg.lapack.dtrtri(upper / norms(upper))
    upper[empty, empty] = 0.0
    return upper if norms(inverse.T).max() < _GRAM_CONDITION else None


def _unexplained(upper: np.ndarray, tolerance: float) -> np.ndarray | None:
    """1 / √((XᵀX)⁻¹)ⱼⱼ, the length of column j's residual on the others."""
    length = norms(upper)
    if length.size == 0:
        return length
    if np.any(np.abs(np.diag(upper)) <= tolerance * length):
        return None
    inverse, _ = linalg.lapack.dtrtri(upper / length)
    share = 1 / norms(inverse.T)
    return share * length if share.min() > tolerance else None
