"""Factors of many levels in other families: sparse products, and the tails of separated levels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayeslm as blm
from bayeslm.mcmc import augmented, hamiltonian_kernel, levels
from bayeslm.mcmc.design_operator import DesignOperator
from benchmarks.inputs import table
from tests.cases import z_score

LIMIT = 4.5


@pytest.mark.parametrize("formula", ["y ~ . + (x0 | g)", "y ~ 0 + f", "y ~ f + x0:f"])
@pytest.mark.parametrize("rows", [slice(None), slice(100, 700)], ids=["all", "some"])
def test_sparse_products_are_the_dense_ones(formula, rows):
    data = table(3000, 2, "poisson", levels=120, groups=5)
    problem = blm.Model(formula, data, family="poisson").declaration.problem
    X = np.hstack([problem.matrix(rows), *(g.matrix(rows).toarray() for g in problem.groups)])
    design, rng = DesignOperator(problem, rows, np.float64), np.random.default_rng(0)
    assert len(design.sparse_columns) > 100
    theta, score = rng.normal(size=(3, X.shape[1])), rng.normal(size=(3, len(X)))
    np.testing.assert_allclose(design.times(theta), theta @ X.T, atol=1e-11)
    np.testing.assert_allclose(design.transpose_times(score), score @ X, atol=1e-11)


COUNTS = {"a": (12, 9), "b": (0, 5), "c": (4, 0)}
"""Each level's events and other rows."""


def separated(**keywords):
    rows = [(g, y) for g, counts in COUNTS.items() for y in np.repeat([1, 0], counts)]
    data = pd.DataFrame(rows, columns=["g", "y"])
    keywords = {"prior": blm.Horseshoe(scale=0.7), **keywords}
    return blm.Model("y ~ g", data, family="bernoulli", **keywords)


def test_which_levels_get_steps_of_their_own():
    def places(**keywords):
        found = levels.separated_levels(separated(**keywords).declaration.problem)
        return [each.places.tolist() for each in found]

    assert places() == places(intercept=blm.Normal(scale=3)) == [[0, 1]]
    assert places(prior=blm.Horseshoe(slab=2)) == places(prior=blm.Laplace()) == []
    assert places(prior=blm.StudentT(0.2, scale=1)) == []
    # This intercept's prior is at the column means, so it could not go along freely.
    assert places(intercept=blm.Normal(scale=3), standardize=True) == []


def test_columns_that_share_rows_move_in_turn():
    data = {"u": [1, 1, 0, 0, 0, 0], "v": [0, 1, 1, 0, 0, 0], "y": [0, 0, 0, 1, 0, 2]}
    model = blm.Model("y ~ u + v", data, family="poisson", prior=blm.StudentT(3, scale=1))
    found = levels.separated_levels(model.declaration.problem)
    assert [each.places.tolist() for each in found] == [[0], [1]]


def tail_scores(route, draws):
    """Given the intercept the levels are independent, so each needs a double integral."""
    fit = separated().sample(draws, seed=1, sampler=route)
    assert fit.sampler.name == route

    def likelihood(level, eta):
        return special.expit(eta) ** COUNTS[level][0] * special.expit(-eta) ** COUNTS[level][1]

    a, edges = np.linspace(-4, 4, 201)[:, None], np.logspace(-7, 8, 1501)
    edges = np.r_[-edges[::-1], edges]
    b = (edges[1:] + edges[:-1]) / 2 + 1e-9
    prior = np.exp(blm.Horseshoe.log_kernel(b / 0.7, 0)) * np.diff(edges)
    joint = {level: likelihood(level, a + b) * prior for level in "bc"}
    scores = []
    for j, (level, other) in enumerate(["bc", "cb"], 1):
        mass = (likelihood("a", a[:, 0]) * joint[other].sum(axis=1)) @ joint[level]
        for size in (1, 10, 100):
            share = mass[np.abs(b) > size].sum() / mass.sum()
            beyond = np.abs(fit.samples.beta[..., j]) > size
            scores.append(z_score(beyond, share) if beyond.any() else np.inf)
    return np.abs(scores), fit


@pytest.mark.proof
@pytest.mark.parametrize("route", ["hmc", "augmented"])
def test_the_tails_match_quadrature(route):
    scores, fit = tail_scores(route, 8000)
    assert scores.max() < LIMIT
    assert fit.diagnose().ok


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore::bayeslm.BayeslmWarning")
@pytest.mark.parametrize("route", ["hmc", "augmented"])
def test_a_step_that_leaves_the_intercept_behind_fails(route, monkeypatch):
    def planted(problem):
        return [replace(each, origin=0 * each.origin) for each in levels.separated_levels(problem)]

    for module in (augmented, hamiltonian_kernel):
        monkeypatch.setattr(module, "separated_levels", planted)
    assert tail_scores(route, 8000)[0].max() > LIMIT
