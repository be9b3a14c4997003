"""The mass matrix of `hmc`, and the Gaussian approximation behind its transport updates.

The mass matrix is the posterior's curvature XᵀWX + D⁻¹, where W holds the rows' information and D
the prior variances. Both change from sweep to sweep. One eigendecomposition at typical values is
therefore adjusted to each chain, which is far cheaper than a new one. Any positive definite mass
matrix gives exact draws, so the error of that adjustment costs only speed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from bayeslm.spec.problem import Problem

_MOST_RATIO, _FLAT_RATIO = 1e10, 1e7
"""How many times the data's precision may exceed a prior's, and is taken to exceed a flat one's."""


@dataclass(frozen=True)
class Mass:
    """M = L·Lᵀ with L = diag(g)·(I + V·diag(e)·Vᵀ)^½, and a g and an e for each chain."""

    bases: dict[type, tuple[np.ndarray, np.ndarray]]  # V and Vᵀ in each precision; or a V a chain
    g: np.ndarray
    e: np.ndarray

    def power(self, *exponents: float, dtype: type = np.float64) -> Callable[..., np.ndarray]:
        """x ↦ (I + V·diag(e)·Vᵀ)^exponent·x, computed in `dtype`.

        Given several exponents it takes an x for each, and sums the results in fewer products.
        """
        V, Vt = self.bases[dtype]
        square = V.shape[-2] == V.shape[-1]
        factors: np.ndarray = np.array([(1 + self.e) ** k - (not square) for k in exponents], dtype)

        def apply(*xs: np.ndarray) -> np.ndarray:
            x: np.ndarray = np.array(xs, dtype)
            if V.ndim == 3:
                return np.matvec(V, np.sum(np.vecmat(x, V) * factors, axis=0))
            along = (x.reshape(-1, len(V)) @ V).reshape(*x.shape[:-1], -1) * factors
            product = sum(along[1:], along[0]) @ Vt
            return product if square else sum(xs, product)

        return apply

    @property
    def single_suffices(self) -> bool:
        """Whether single precision leaves M⁻¹x a few digits. Cancellation makes a thin V worse."""
        V, _ = self.bases[np.float32]
        return bool(self.e.max() < (1e9 if V.shape[-2] == V.shape[-1] else 1e4))

    def whiten(self, x: np.ndarray) -> np.ndarray:
        """Lᵀx."""
        return self.power(0.5)(x * self.g)

    @property
    def log_determinant(self) -> np.ndarray:
        """log det L."""
        return np.log(self.g).sum(axis=1) + 0.5 * np.log1p(self.e).sum(axis=1)


class Curvature:
    """One decomposition, at typical weights W and prior precisions D⁻¹.

    When all of D, or all of W, is multiplied by a number, only the eigenvalues change. Other
    changes of D are followed on the diagonal.
    """

    def __init__(
        self, problem: Problem, weights: np.ndarray, precision: np.ndarray, moving: np.ndarray
    ):
        """Only the `moving` entries of D change."""
        sqrt_weights = np.sqrt(weights)[:, None]
        scaled = (problem.matrix() * sqrt_weights).T
        wide = len(scaled) > 1.5 * scaled.shape[1] and not problem.groups
        gram = None if wide else scaled @ scaled.T
        if problem.groups:
            Z = problem.group_matrix().multiply(sqrt_weights).tocsr()
            across = Z.T @ scaled.T
            gram = np.block([[gram, across.T], [across, (Z.T @ Z).toarray()]])
        self.data = np.einsum("ij,ij->i", scaled, scaled) if gram is None else np.diag(gram)
        self.moving, self.gram = moving, gram
        self.precision = np.maximum(
            precision, self.data / np.where(precision, _MOST_RATIO, _FLAT_RATIO)
        )
        sds = self.precision[:, None] ** -0.5
        if gram is None:
            V, singular_values, _ = linalg.svd(scaled * sds, full_matrices=False)
            values = singular_values**2
        else:
            values, V = linalg.eigh(gram * sds * sds.T, driver="evd")
        self.values = np.maximum(values, 0)
        self.diagonal = V**2 @ self.values
        self.bases: dict[type, tuple[np.ndarray, np.ndarray]] = {
            dtype: (np.ascontiguousarray(V, dtype), np.ascontiguousarray(V.T, dtype))
            for dtype in (np.float32, np.float64)
        }

    def exact_mass(self, precision: np.ndarray, weight: np.ndarray) -> Mass:
        """Return `mass` by a new decomposition for each chain, for erratic prior precisions."""
        assert self.gram is not None
        g = np.sqrt(weight * self.data + precision)
        matrix = weight[:, :, None] * self.gram / (g[:, :, None] * g[:, None, :])
        matrix[:, *np.diag_indices(len(self.gram))] = 1.0
        values, V = np.linalg.eigh(np.nan_to_num(matrix))
        bases: Any = dict.fromkeys((np.float32, np.float64), (V, V.mT))
        return Mass(bases, g, np.maximum(values, 1 / _MOST_RATIO) - 1)

    def mass(self, precision: np.ndarray, weight: np.ndarray) -> Mass:
        """Return the mass at each chain's prior precisions, with W multiplied by its `weight`."""
        multiplier = weight
        if self.moving.any():
            change = np.log(self.precision[self.moving] / precision[:, self.moving])
            multiplier = weight * np.exp(change.mean(axis=1, keepdims=True))
        g = np.sqrt((weight * self.data + precision) / (1 + multiplier * self.diagonal))
        return Mass(self.bases, g, multiplier * self.values)


@dataclass(frozen=True)
class GaussianApproximation:
    """A Gaussian approximation of the likelihood, which says roughly where θ lies given h.

    Its log has the gradient `score` at `centre`. The information depends on σ and the shape, so
    `weight(h)` multiplies both the score and the curvature.
    """

    curvature: Curvature
    centre: np.ndarray
    score: np.ndarray
    weight: Callable[[np.ndarray], np.ndarray]
