"""Draws from the prior."""

from typing import Any

import numpy as np

from bayeslm.spec.draws import Draws
from bayeslm.spec.grouping import Grouping
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem


def draw_positive(
    unknown: Positive, count: int, rng: np.random.Generator, least: float = 0.0
) -> np.ndarray:
    """Draw from a proper prior that is cut off below at `least`."""
    loc, scale, _ = unknown.prior.standard
    law = unknown.prior.law()
    with np.errstate(all="ignore"):
        z = law.isf((1 - rng.random(count)) * law.sf((least**unknown.power - loc) / scale))
    return np.clip(loc + scale * z, 1e-100, 1e100) ** (1 / unknown.power)


def draw_prior(problem: Problem, count: int, rng: np.random.Generator) -> Draws:
    """One chain of independent draws. What has an improper prior is held at the null fit."""

    def nuisance(unknown: float | Positive, held: float, least: float) -> np.ndarray:
        if not isinstance(unknown, Positive):
            return np.full(count, unknown)
        if not unknown.prior.proper:
            return np.full(count, held)
        return draw_positive(unknown, count, rng, least)

    floors = 0.0, problem.least_shape
    sigma, shape = map(nuisance, problem.nuisance, problem.null_nuisance, floors, strict=False)
    theta, scales = np.tile(problem.null_theta, (count, 1)), [np.zeros((count, 0))]
    for block in problem.penalised:
        scale: Any = block.scale
        if isinstance(scale, Positive):
            scales.append(scale := draw_positive(scale, count, rng)[:, None])
        psi = block.prior.standard_variances(
            (count, len(block.columns)), block.prior.standard[2], rng
        )
        precision = block.precision(block.spread(sigma[:, None], scale), psi)
        theta[:, block.columns] = block.loc + rng.standard_normal(psi.shape) / np.sqrt(precision)
    grouped = [_draw_group(group, count, rng) for group in problem.groups]
    groups = (np.hstack(part)[None] for part in zip(*grouped, strict=True))
    return Draws(
        problem.coefficients(theta)[None],
        sigma[None],
        np.hstack(scales)[None],
        {},
        shape[None],
        *groups,
    )


def _draw_group(
    group: Grouping, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Σ's sds and correlations, and the effects."""
    sds = [draw_positive(sd, count, rng) for sd in group.sds]
    partials = [2 * rng.beta(shape, shape, count) - 1 for shape in group.beta_shapes]
    root = np.moveaxis(np.array(group.root_rows(sds, partials)), -1, 0)
    effects = rng.standard_normal((count, group.count, group.width)) @ np.swapaxes(root, 1, 2)
    return group.reported(root), effects.reshape(count, -1)
