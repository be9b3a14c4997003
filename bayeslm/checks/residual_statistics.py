"""Measures of pattern in residuals. Each takes rows × draws, and gives a value for each draw."""

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from bayeslm.checks.criticism import Replicates
from bayeslm.families.base import Family

_LARGEST = 4.0
MOST_LEVELS = 25


def plain_residuals(family: Family, replicates: Replicates) -> tuple[np.ndarray, np.ndarray]:
    """Return the real and the simulated residuals in which patterns are sought.

    Counts get Pearson's residuals, since the jitter in a quantile residual would hide a pattern.
    """
    real, simulated = replicates.residuals, replicates.simulated_residuals
    if family.discrete:
        given = replicates.given
        mean, sd = family.mean(given), np.sqrt(np.maximum(family.variance(given), 1e-300))
        real, simulated = (replicates.y[:, None] - mean) / sd, (replicates.simulated - mean) / sd
    return real, simulated


def bounded(residuals: np.ndarray) -> np.ndarray:
    """Clip residuals at several times their root mean square, so no outlier makes a pattern."""
    limit = _LARGEST * np.sqrt(np.mean(residuals**2, axis=0))
    return np.clip(residuals, -limit, limit)


def standardised(values: np.ndarray) -> np.ndarray:
    """Centre and scale each column. A constant one becomes zeros."""
    sd = values.std(axis=0)
    varies = sd > 1e-12 * np.abs(values).max(axis=0)
    return (values - values.mean(axis=0)) / np.where(varies, sd, np.inf)


def correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.mean(standardised(a) * standardised(b), axis=0)


def skewness(values: np.ndarray) -> np.ndarray:
    z = standardised(values)
    return np.mean(z * z * z, axis=0)


def curvature(residuals: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """Return the correlation with the part of η² that no straight line in η explains."""
    z = standardised(eta)
    return correlation(residuals, z * z - skewness(eta) * z)


def as_numbers(column: pd.Series) -> np.ndarray | None:
    """Return numbers, dates or durations as floats; None for labels."""
    if column.dtype.kind in "mM":
        return (column - column.min()).dt.total_seconds().to_numpy()
    return column.to_numpy(float) if column.dtype.kind in "iuf" else None


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    return linalg.orth(standardised(columns), rcond=1e-7)


def _line_and_bends(x: np.ndarray) -> np.ndarray:
    return np.column_stack([x, np.abs(x[:, None] - np.quantile(x, [0.25, 0.5, 0.75]))])


def trend_basis(x: np.ndarray) -> np.ndarray:
    """Return orthonormal columns that span the lines in x with bends at its quartiles."""
    return _orthonormal(_line_and_bends(x))


def bend_basis(x: np.ndarray) -> np.ndarray:
    """Return the part of `trend_basis` that is orthogonal to a straight line."""
    trend = trend_basis(x)
    return trend @ linalg.null_space(standardised(x[None].T).T @ trend) if trend.size else trend


def spread_basis(column: pd.Series) -> np.ndarray:
    """Return orthonormal columns for a factor's levels, or for a cubic in a number's rank."""
    if (x := as_numbers(column)) is not None:
        rank = standardised(pd.Series(x).rank().to_numpy())
        return _orthonormal(rank[:, None] ** np.arange(1, 4))
    codes, levels = pd.factorize(column)
    if len(levels) > MOST_LEVELS:
        return np.zeros((len(codes), 0))
    return _orthonormal(np.eye(len(levels))[codes])


def multiple_correlation(z: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Return R of the regression of standardised values on orthonormal, centred columns."""
    return np.linalg.norm(basis.T @ z, axis=0) / np.sqrt(len(z))


def lag_one_correlation(z: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", z[1:], z[:-1]) / len(z)


def intraclass_correlation(z: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the mean product of standardised values over the pairs of rows in one cluster."""
    members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sizes = np.bincount(codes)
    products = np.sum((members @ z) ** 2, axis=0) - np.sum(z**2, axis=0)
    return products / (sizes @ (sizes - 1))


def sorted_by_response(y: np.ndarray, predictors: list[np.ndarray]) -> bool:
    """Whether the rows seem to be sorted by the response, so that their order is no evidence.

    A rising time series looks sorted too, but then a predictor rises as steadily as it does.
    """

    def steadiness(values: np.ndarray) -> float:
        steps = np.sign(np.diff(values))
        return abs(steps.sum()) / max(np.count_nonzero(steps), 1)

    shares = np.unique(y, return_counts=True)[1] / len(y)
    changes, expected_if_shuffled = np.mean(np.diff(y) != 0), 1 - shares @ shares
    if changes < 0.1 * expected_if_shuffled:  # Classes in a few long runs.
        return True
    rivals = [steadiness(x) for x in predictors if np.mean(np.diff(x) != 0) > 0.5]
    return steadiness(y) > max(0.7, max(rivals, default=0) + 0.1)
