"""Leave-one-out predictions of a Gaussian model with the coefficients integrated out.

Importance sampling fails for a row that moves the coefficients far, as every row does when p > n.
Given σ and the prior variances the model is conjugate, so that move has a closed form, and only the
small shift in those variances is left to importance weights (Vehtari et al. 2016).
"""

from functools import partial

import numpy as np
from scipy import linalg

from bayeslm.mcmc.collapsed import Collapsed
from bayeslm.mcmc.direct import Direct
from bayeslm.mcmc.variances import prior_variances
from bayeslm.solvers.penalised import rotate
from bayeslm.spec.parameters import columns_of
from bayeslm.spec.problem import Problem
from bayeslm.threads import one_blas_thread, shared


def conditional_predictions(
    problem: Problem,
    which: np.ndarray,
    beta: np.ndarray,
    sigma: np.ndarray,
    scales: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and sd of each row in `which`, given the other rows, under each draw's variances.

    With leverage h and residual e, they are y − e/(1 − h) and σ/√(1 − h). A row that alone
    determines a coefficient with a flat prior has h = 1 and gets NaN.
    """
    with one_blas_thread():
        model, flat = Collapsed.of(problem), problem.flat_columns
        # Each row is a combination of R's rows, so all the work is in R's smaller dimension.
        X = problem.matrix(which)
        basis, upper = linalg.qr((problem.R / problem.lengths).T, mode="economic")
        shares = linalg.solve_triangular(upper, (X / problem.lengths @ basis).T)
        offset = 0.0 if problem.offset is None else problem.offset[which]
        residual = problem.y[which] - offset - problem.z @ shares
        room = 1 - np.sum(shares**2, axis=0)
        table = np.column_stack([rotate(problem.R[:, flat], shares)[1][len(flat) :], model.z])

        variances = prior_variances(problem, problem.parameters(beta), sigma, scales, rng)
        prior_sds = np.sqrt(variances[:, columns_of(problem.penalised)]) / model.size
        ratios = prior_sds / sigma[:, None]
        if model.A.size and Direct.applies(model):  # The draws differ only by a factor.
            U, d, _ = linalg.svd(model.A * ratios[0], full_matrices=False)
            rotated = U.T @ table
            shrunk = 1 / (1 + (d * ratios[:, :1] / ratios[0, 0]) ** 2)
            sums = [shrunk @ (rotated[:, :-1] * rotated[:, at]) for at in (slice(-1), [-1])]
        else:
            sums = list(np.stack(shared(partial(_sums, model.A, table), ratios), axis=1))
    left = room + sums[0]
    left[left < 1e-12] = np.nan
    return (problem.y[which] - (residual + sums[1]) / left).T, sigma / np.sqrt(left).T


def _sums(A: np.ndarray, table: np.ndarray, ratios: np.ndarray) -> np.ndarray:
    """tᵀK⁻¹t and tᵀK⁻¹z for each column t of `table` before the last, z. K = I + A·ratios²·Aᵀ."""
    scaled = A * ratios
    lower = np.linalg.cholesky(scaled @ scaled.T + np.eye(len(scaled)))
    solved = linalg.solve_triangular(lower, table, lower=True, check_finite=False)
    return np.array([np.sum(solved[:, :-1] ** 2, axis=0), solved[:, -1] @ solved[:, :-1]])
