"""Group effects: for each group, a vector u ~ N(0, Σ) with Σ = diag(sd)·correlation·diag(sd)."""

from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from bayeslm.spec.parameters import Positive


@dataclass(frozen=True)
class Grouping:
    """Row i gains valuesᵢ·u of its group. The correlation matrix is uniform: LKJ with η = 1.

    Its reported parameters are the sds and then the correlations, pair by pair. Samplers move the
    logs of the sds and the inverse tanh of partial correlations (Lewandowski et al. 2009).
    """

    codes: np.ndarray
    values: np.ndarray
    count: int
    sds: tuple[Positive, ...]

    @property
    def width(self) -> int:
        return len(self.sds)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.width), 2))

    @property
    def size(self) -> int:
        """How many parameters Σ has."""
        return self.width + len(self.pairs)

    @property
    def beta_shapes(self) -> np.ndarray:
        """Each partial correlation is 2·Beta(b, b) − 1, with these b."""
        return np.array([(self.width - first) / 2 for first, _ in self.pairs])

    def matrix(self, rows: slice = slice(None)) -> sparse.csr_array:
        """Z, with each group's effects side by side."""
        values = self.values[rows]
        count, width = values.shape
        columns = (self.codes[rows, None] * width + np.arange(width)).ravel()
        starts = np.arange(count + 1) * width
        return sparse.csr_array((values.ravel(), columns, starts), (count, self.count * width))

    def root_rows(self, sds: Any, partials: Any) -> list[list[Any]]:
        """The entries of Σ's Cholesky factor, from arrays or tensors indexed first by entry."""
        place, rows = {pair: i for i, pair in enumerate(self.pairs)}, []
        for row in range(self.width):
            left, entries = sds[row], []
            for column in range(row):
                entries.append(left * (partial := partials[place[column, row]]))
                left = left * (1 - partial**2) ** 0.5
            rows.append([*entries, left, *[0 * left] * (self.width - row - 1)])
        return rows

    def root(self, free: np.ndarray) -> np.ndarray:
        """The Cholesky factor of Σ for each row of a sampler's coordinates."""
        if self.width == 1:
            return np.exp(free)[:, None]
        rows = self.root_rows(np.exp(free.T[: self.width]), np.tanh(free.T[self.width :]))
        return np.moveaxis(np.array(rows), -1, 0)

    def log_prior(self, free: np.ndarray) -> np.ndarray:
        total = sum(prior.log_density_of_log(free[:, i]) for i, prior in enumerate(self.sds))
        if self.width == 1:
            return np.asarray(total)
        return total - 2 * np.log(np.cosh(free[:, self.width :])) @ self.beta_shapes

    def reported(self, root: np.ndarray) -> np.ndarray:
        """The sds and correlations of Cholesky factors."""
        sds = np.linalg.norm(root, axis=-1)
        unit = root / sds[..., None]
        return np.column_stack(
            [sds, *(np.sum(unit[:, i] * unit[:, j], axis=1) for i, j in self.pairs)]
        )


def root_of(reported: np.ndarray, width: int) -> np.ndarray:
    """A square root of Σ for each row of sds and correlations."""
    correlation = np.tile(np.eye(width), (len(reported), 1, 1))
    for place, (i, j) in enumerate(combinations(range(width), 2)):
        correlation[:, i, j] = correlation[:, j, i] = reported[:, width + place]
    values, vectors = np.linalg.eigh(correlation)
    # Medians of correlations, taken one by one, need not form a positive definite matrix.
    root = vectors * np.sqrt(np.maximum(values, 1e-8))[:, None] @ np.swapaxes(vectors, 1, 2)
    return reported[:, :width, None] * root


def spans(sizes: Any) -> list[slice]:
    """Consecutive slices of these lengths."""
    edges = np.cumsum([0, *sizes])
    return [slice(int(a), int(b)) for a, b in pairwise(edges)]
