"""Products with the design of θ and of any group effects, which is sparse where that is faster."""

from typing import Any

import numpy as np
from scipy import sparse

from bayeslm.inference.problem import Problem

_SPARSE_COST, _VALUE_COST = 40, 16
"""A sparse product's overhead, and each value in its rows, in dense columns of the same cost."""


class Product:
    """Points are rows. A factor of many levels is left uncentred, so that it stays sparse."""

    def __init__(self, problem: Problem, rows: Any, dtype: type):
        X, first = problem.X[rows], int(problem.has_intercept)
        costs = _VALUE_COST * np.count_nonzero(X, axis=0) / len(X)
        thin = costs < 1
        thin &= np.sum(1 - costs[thin]) > _SPARSE_COST
        self.dtype, self.size = dtype, problem.size + problem.effects
        self.dense = np.flatnonzero(np.r_[np.ones(first), ~thin])
        self.thin = np.setdiff1d(np.arange(self.size), self.dense, assume_unique=True)
        origin = np.zeros(X.shape[1]) if problem.origin is None else problem.origin
        self.Xt: np.ndarray = np.ones((len(self.dense), len(X)), dtype)
        self.Xt[first:] = ((X[:, ~thin] if thin.any() else X) - origin[~thin]).T
        self.shift = np.r_[origin[thin], np.zeros(problem.effects)] if origin[thin].any() else None
        self.S: Any = None
        if len(self.thin):
            parts = [sparse.csr_array(X[:, thin]), problem.group_matrix(rows)]
            self.S = sparse.hstack(parts, "csr", dtype)
            self.St = self.S.T

    def times(self, theta: np.ndarray) -> np.ndarray:
        """θ·Xᵀ."""
        if self.S is None:
            return np.dot(theta.astype(self.dtype, copy=False), self.Xt)
        dense, thin = theta[:, self.dense], theta[:, self.thin]
        if self.shift is not None:
            dense[:, 0] -= thin @ self.shift
        eta = np.dot(dense.astype(self.dtype), self.Xt)
        eta += (self.S @ thin.T.astype(self.dtype, order="C")).T
        return eta

    def back(self, score: np.ndarray) -> np.ndarray:
        """score·X."""
        dense = np.dot(score, self.Xt.T).astype(float, copy=False)
        if self.S is None:
            return dense
        thin, found = (self.St @ score.T).T, np.empty((len(score), self.size))
        found[:, self.dense] = dense
        found[:, self.thin] = thin if self.shift is None else thin - dense[:, :1] * self.shift
        return found
