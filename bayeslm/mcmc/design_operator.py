"""Products with the design matrix of θ and any group effects, sparse where that is faster."""

from typing import Any

import numpy as np
from scipy import sparse

from bayeslm.spec.problem import Problem

_SPARSE_COST, _VALUE_COST = 40, 16
"""A sparse product's overhead, and each value in its rows, in dense columns of the same cost."""


class DesignOperator:
    """The design X, split into dense columns and columns that are rarely nonzero.

    Centring would fill in the sparse columns, so their means are taken from the intercept instead.
    """

    def __init__(self, problem: Problem, rows: Any, dtype: type):
        X, first = problem.X[rows], int(problem.has_intercept)
        costs = _VALUE_COST * np.count_nonzero(X, axis=0) / len(X)
        rare = costs < 1
        rare &= np.sum(1 - costs[rare]) > _SPARSE_COST
        self.dtype, self.size = dtype, problem.size + problem.effects
        self.dense_columns = np.flatnonzero(np.r_[np.ones(first), ~rare])
        self.sparse_columns = np.setdiff1d(
            np.arange(self.size), self.dense_columns, assume_unique=True
        )
        origin = np.zeros(X.shape[1]) if problem.origin is None else problem.origin
        self.Xt: np.ndarray = np.ones((len(self.dense_columns), len(X)), dtype)
        self.Xt[first:] = ((X[:, ~rare] if rare.any() else X) - origin[~rare]).T
        self.shift = np.r_[origin[rare], np.zeros(problem.effects)] if origin[rare].any() else None
        self.S: Any = None
        if len(self.sparse_columns):
            parts = [sparse.csr_array(X[:, rare]), problem.group_matrix(rows)]
            self.S = sparse.hstack(parts, "csr", dtype)
            self.St = self.S.T

    def times(self, theta: np.ndarray) -> np.ndarray:
        """Return θ·Xᵀ, for a θ in each row."""
        if self.S is None:
            return np.dot(theta.astype(self.dtype, copy=False), self.Xt)
        dense, rare = theta[:, self.dense_columns], theta[:, self.sparse_columns]
        if self.shift is not None:
            dense[:, 0] -= rare @ self.shift
        eta = np.dot(dense.astype(self.dtype), self.Xt)
        eta += (self.S @ rare.T.astype(self.dtype, order="C")).T
        return eta

    def transpose_times(self, score: np.ndarray) -> np.ndarray:
        """Return score·X, for a score in each row."""
        dense = np.dot(score, self.Xt.T).astype(float, copy=False)
        if self.S is None:
            return dense
        rare, found = (self.St @ score.T).T, np.empty((len(score), self.size))
        found[:, self.dense_columns] = dense
        if self.shift is not None:
            rare = rare - dense[:, :1] * self.shift
        found[:, self.sparse_columns] = rare
        return found
