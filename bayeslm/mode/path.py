"""The mode along a sequence of penalties on one block."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from bayeslm.mode import newton
from bayeslm.mode.point import Point
from bayeslm.mode.search import Sample, find_mode
from bayeslm.priors.base import PenaltyPrior
from bayeslm.solvers.homotopy import lasso_path
from bayeslm.solvers.penalised import Recover, eliminate
from bayeslm.spec.parameters import Block
from bayeslm.spec.problem import Problem
from bayeslm.threads import one_blas_thread

COUNT = 100


def _prior(block: Block) -> PenaltyPrior:
    assert isinstance(block.prior, PenaltyPrior)
    return block.prior


def with_prior(problem: Problem, b: int, prior: PenaltyPrior) -> Problem:
    """The problem with another prior on block b, whose columns keep their scaling."""
    block = replace(problem.blocks[b], prior=prior, scale=prior.standard[1])
    return replace(problem, blocks=(*problem.blocks[:b], block, *problem.blocks[b + 1 :]))


def with_penalty(problem: Problem, b: int, penalty: float) -> Problem:
    prior = replace(_prior(problem.blocks[b]), scale=None, relative=False, penalty=float(penalty))
    return with_prior(problem, b, prior)


def _is_plain(problem: Problem) -> bool:
    return problem.family.least_squares and len(problem.penalised) == 1


def _reduced(problem: Problem, b: int) -> tuple[np.ndarray, np.ndarray, Recover]:
    """A and z of ‖z − Aη‖² in the block's scaled coefficients, with flat ones eliminated."""
    block = problem.blocks[b]
    table = np.column_stack(
        [problem.R[:, block.columns] / block.unit, problem.z - problem.R @ problem.loc]
    )
    table, recover = eliminate(problem.R[:, problem.flat_columns], table)
    return table[:, :-1], table[:, -1], recover


def default_penalties(problem: Problem, b: int, sample: Sample) -> np.ndarray:
    """From where the block is, or is nearly, zero down to where the penalty hardly acts."""
    block = problem.blocks[b]
    with one_blas_thread():
        if not _is_plain(problem):
            lengths = problem.linearised(problem.null_theta, *problem.null_nuisance).lengths
            huge = 1e12 * np.sum((lengths[block.columns] / block.unit) ** 2)
            null = find_mode(with_penalty(problem, b, huge * max(1.0, problem.eta_unit)), sample)
            local, force = null.local, null.force[block.columns] / block.unit
            A = _reduced(local, b)[0]
        else:
            A, z, _ = _reduced(problem, b)
            force = z @ A
        if _prior(block).exponent == 1:
            top = 2 * np.abs(force).max() * (1 + 1e-8) or 1.0
            return top * np.geomspace(1, 1e-3 if len(A) < A.shape[1] else 1e-4, COUNT)
        squares = linalg.svdvals(A) ** 2
        return np.geomspace(100 * squares[0], max(squares[-1], 1e-10 * squares[0]) / 100, COUNT)


def path_points(
    problem: Problem, b: int, penalties: np.ndarray, sample: Sample
) -> tuple[np.ndarray, np.ndarray]:
    """θ, and (σ, shape), at each of the decreasing `penalties`. Plain least squares gives σ = 1."""
    with one_blas_thread():
        if _is_plain(problem):
            return _least_squares_path(problem, b, penalties), np.ones((len(penalties), 2))
        points: list[Point] = []
        for penalty in penalties:
            here = with_penalty(problem, b, penalty)
            warm = points and not problem.family.least_squares and not here.learned
            point = newton.climb(here, points[-1]) if warm else None
            points.append(point if point and point.sigma else find_mode(here, sample))
    return np.array([p.theta for p in points]), np.array([(p.sigma, p.shape) for p in points])


def _least_squares_path(problem: Problem, b: int, penalties: np.ndarray) -> np.ndarray:
    block, (A, z, recover) = problem.blocks[b], _reduced(problem, b)
    if _prior(block).exponent == 1:
        eta = lasso_path(A, z, penalties)
    else:
        U, d, Vt = linalg.svd(A, full_matrices=False)
        eta = (z @ U * d / (d**2 + penalties[:, None])) @ Vt
    theta = np.tile(problem.loc, (len(penalties), 1))
    theta[:, block.columns] += eta / block.unit
    if len(problem.flat_columns):
        theta[:, problem.flat_columns] = recover(np.vstack([-eta.T, np.ones(len(eta))])).T
    return theta


def ridge_loo_residuals(problem: Problem, b: int, penalties: np.ndarray) -> np.ndarray | None:
    """eᵢ/(1 − hᵢ) as rows × penalties (Allen 1974); None unless the problem is plain ridge."""
    block = problem.blocks[b]
    if not _is_plain(problem) or _prior(block).exponent != 2 or problem.known_sd is not None:
        return None
    root = np.sqrt(problem.row_weights)
    X = problem.matrix() * root[:, None]
    y = (problem.y - (0.0 if problem.offset is None else problem.offset)) * root - X @ problem.loc
    Q = linalg.orth(X[:, problem.flat_columns] / problem.lengths[problem.flat_columns], 1e-14)
    table = np.column_stack([X[:, block.columns] / block.unit, y])
    table -= Q @ (Q.T @ table)
    U, d, _ = linalg.svd(table[:, :-1], full_matrices=False)
    kept = (d**2 / (d**2 + penalties[:, None])).T
    residuals = table[:, -1:] - U @ (kept * (table[:, -1] @ U)[:, None])
    leverage = np.sum(Q**2, axis=1, keepdims=True) + U**2 @ kept
    # One copy of a repeated row is left out, and it has its share of the leverage.
    room = 1 - leverage / np.maximum(problem.row_weights, 1)[:, None]
    return residuals / root[:, None] / np.where(room > 1e-12, room, np.nan)
