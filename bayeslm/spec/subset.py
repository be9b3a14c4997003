"""The same model fitted to fewer rows, as cross-validation needs it."""

from dataclasses import replace

import numpy as np

from bayeslm.spec.draws import Draws
from bayeslm.spec.grouping import Grouping, root_of, spans
from bayeslm.spec.problem import Problem

_NEGLIGIBLE = 1e-12


def constant_columns(problem: Problem, weights: np.ndarray) -> np.ndarray:
    """Return the columns of X that say nothing in the rows with a weight above 0."""
    X = problem.X[weights > 0]
    return np.flatnonzero(np.all((X[0] if problem.has_intercept else 0) == X, axis=0))


def keeping_every_column(problem: Problem, weights: np.ndarray) -> np.ndarray:
    """Give a negligible weight to one row for each column that the others leave constant.

    The samplers need every column to vary. Such a column's coefficient still follows its prior.
    """
    constant, weights = constant_columns(problem, weights), weights.copy()
    level = problem.X[np.argmax(weights > 0), constant] if problem.has_intercept else 0
    weights[np.argmax(problem.X[:, constant] != level, axis=0)] = _NEGLIGIBLE
    return weights


def reweighted(problem: Problem, weights: np.ndarray) -> Problem:
    """Return the problem with new row weights and the same priors.

    Rows of weight 0 are dropped, and so are the groups that they leave empty.
    """
    kept = weights > 0
    columns = {
        name: values[kept]
        for name in ("X", "y", "offset", "trials", "known_sd")
        if (values := getattr(problem, name)) is not None
    }
    groups = tuple(_without_empty_groups(group, kept) for group in problem.groups)
    remaining = None if np.all(weights[kept] == 1) else weights[kept]
    return replace(problem, **columns, weights=remaining, groups=groups).refactorised()


def _without_empty_groups(group: Grouping, kept: np.ndarray) -> Grouping:
    present, codes = np.unique(group.codes[kept], return_inverse=True)
    return replace(group, codes=codes, values=group.values[kept], count=len(present))


def with_every_group(
    problem: Problem, weights: np.ndarray, draws: Draws, rng: np.random.Generator
) -> Draws:
    """Complete draws of `reweighted(problem, weights)`: an emptied group's effects are N(0, Σ)."""
    if draws.effects is None or draws.groups is None:
        return draws
    sample, terms, start = draws.beta.shape[:2], [], 0
    for group, span in zip(problem.groups, spans(g.size for g in problem.groups), strict=True):
        roots = root_of(draws.groups[..., span].reshape(-1, group.size), group.width)
        effects = rng.standard_normal((len(roots), group.count, group.width)) @ roots.mT
        present = np.unique(group.codes[weights > 0])
        fitted = draws.effects[..., start : start + len(present) * group.width]
        effects[:, present] = fitted.reshape(len(roots), len(present), group.width)
        terms.append(effects.reshape(*sample, -1))
        start += fitted.shape[-1]
    return replace(draws, effects=np.concatenate(terms, axis=-1))
