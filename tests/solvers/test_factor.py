"""The one pass over the rows, and results that its rounding must not change."""

import numpy as np
import pytest

from bayeslm.solvers.factor import reduced
from bayeslm.solvers.lasso import solve_lasso


@pytest.mark.parametrize("rows", [3, 1000, 200_001])
def test_timestamps_are_centred_exactly(rows):
    small = np.random.default_rng(0).integers(-1000, 1000, (rows, 3)) / 8
    large = small + 1.7e12
    mean, root = reduced(large[:, :2], large[:, 2], None, True)
    np.testing.assert_allclose(root.T @ root, np.cov(small.T) * (rows - 1), rtol=1e-11)
    np.testing.assert_allclose(mean, small.mean(axis=0) + 1.7e12, rtol=1e-15)


def test_far_rows_of_no_weight_cost_no_digits():
    near = 1e-3 * np.random.default_rng(0).standard_normal((400, 2))
    table, weights = np.vstack([np.full((600, 2), 1e9), near]), np.repeat([1e-60, 1], [600, 400])
    root = reduced(table[:, :1], table[:, 1], weights, True)[1]
    np.testing.assert_allclose(root.T @ root, np.cov(near.T) * 399, rtol=1e-11)


@pytest.mark.parametrize("rounding", [-1e-14, 1e-14])
def test_the_lasso_takes_the_first_of_twin_columns(rounding):
    R = np.array([[1.0, 1 + rounding, 0], [0, 0, 1]])
    found = solve_lasso(R, np.array([3.0, 2]), np.full(3, 2.0), np.zeros(3))
    np.testing.assert_allclose(found, [2, 0, 1])
