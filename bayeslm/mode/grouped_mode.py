"""The joint mode of the coefficients, the group effects and σ, with each Σ held."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from bayeslm.mode.newton import best_nuisance
from bayeslm.mode.point import Point
from bayeslm.solvers.factor import factorise
from bayeslm.solvers.penalised import solve_penalised
from bayeslm.spec.grouping import root_of, spans
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem


def conditioned(problem: Problem, effects: np.ndarray) -> Problem:
    """The problem of the other parameters, with the group effects as part of the offset."""
    offset = problem.group_matrix() @ effects
    offset = offset if problem.offset is None else offset + problem.offset
    return replace(problem, offset=offset, groups=()).refactorised()


def grouped_mode(problem: Problem, held: np.ndarray) -> Point:
    """Newton steps in which the effects u = root·v, with v standard Normal, are solved sparsely."""
    from scipy.sparse.linalg import splu

    roots = [
        sparse.kron(sparse.eye_array(group.count), root_of(held[None, span], group.width)[0])
        for group, span in zip(problem.groups, spans(g.size for g in problem.groups), strict=True)
    ]
    root = sparse.block_diag(roots, format="csr")
    Z, X = problem.group_matrix() @ root, problem.matrix()
    theta, shift, v = problem.null_theta, np.zeros(problem.size), np.zeros(Z.shape[1])
    pairs = zip(problem.nuisance, problem.null_nuisance, strict=True)
    values = np.array([start if isinstance(value, Positive) else value for value, start in pairs])
    here, settled = conditioned(problem, root @ v), False
    for _ in range(300):
        working, weights = here.working(theta, *values)
        table = np.column_stack([X, working + Z @ v - X @ problem.loc])
        weighted = Z.T @ sparse.diags_array(weights)
        normal = weighted @ Z + values[0] ** 2 * sparse.eye_array(len(v))
        absorbed = splu(normal.tocsc(), "MMD_AT_PLUS_A").solve(weighted @ table)
        left = np.vstack([(table - Z @ absorbed) * np.sqrt(weights)[:, None], values[0] * absorbed])
        factor = factorise(left[:, :-1], left[:, -1], None, False)
        shift = solve_penalised(factor.R, factor.z, *problem.penalties(theta, values[0]), shift)
        target, aim = problem.loc + shift, absorbed @ np.r_[-shift, 1.0]
        size = np.sqrt(weights @ (X @ (target - theta) + Z @ (aim - v)) ** 2) / values[0]

        height = here.log_density(theta, *values) - v @ v / 2
        for _ in range(60):
            there = conditioned(problem, root @ aim)
            if there.log_density(target, *values) - aim @ aim / 2 >= height - 1e-12 * (
                abs(height) + problem.n
            ):
                theta, v, here = target, aim, there
                break
            target, aim = (theta + target) / 2, (v + aim) / 2
        before, values = values, best_nuisance(here, theta, values)
        if values[0] < 1e-12 * problem.null_nuisance[0]:
            return Point(here, theta, 0.0, np.inf)
        rounding = 1e-14 * np.sqrt(weights @ working**2) / values[0]
        if settled := bool(
            size < 1e-10 + rounding and np.allclose(values, before, 1e-9 + rounding, 0)
        ):
            break
    sigma, shape = map(float, values)
    height = here.log_density(theta, sigma, shape)
    return Point(here, theta, sigma, height, (), shape, root @ v, held, settled)
