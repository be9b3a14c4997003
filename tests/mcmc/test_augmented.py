"""The Gibbs sampler for sparse logistic models, and when their posterior exists."""

from functools import partial

import numpy as np
import pytest
from scipy import special

import bayeslm as blm
from bayeslm.mcmc import chains, gibbs_layout
from tests.cases import assert_same_moments, frame, generalised, synthetic
from tests.joint import LIMIT, augmented_step, joint_scores, problem_of


def binomial_problem(shape, **keywords):
    X, rng = synthetic(*shape)[0], np.random.default_rng(0)
    keywords |= {"trials": rng.integers(1, 4, len(X)), "offset": rng.normal(size=len(X))}
    model = blm.Model.from_arrays(
        X, np.arange(len(X)) % 2, family="binomial", intercept=blm.Normal(scale=2), **keywords
    )
    return problem_of(model, 0.3)


@pytest.mark.proof
@pytest.mark.parametrize(
    ("shape", "keywords"),
    [
        ((20, 6), {"prior": blm.Horseshoe()}),
        ((4, 9), {"prior": blm.Horseshoe(), "term_priors": {"x0": blm.Laplace(scale=0.5, loc=1)}}),
        ((4, 9), {"prior": blm.Horseshoe(slab=0.8)}),
    ],
    ids=["tall", "wide", "slab"],
)
def test_the_joint_distribution_is_kept(shape, keywords, monkeypatch):
    monkeypatch.setattr(gibbs_layout, "plan", lambda model: (2, 2))
    assert joint_scores(binomial_problem(shape, **keywords), augmented_step, 6000).max() < LIMIT


def mean_precision(eta, rng):
    return 0.25


@pytest.mark.proof
def test_precisions_that_ignore_the_fit_fail(monkeypatch):
    monkeypatch.setattr(gibbs_layout, "plan", lambda model: (2, 2))
    wrong = partial(augmented_step, draw=mean_precision)
    assert joint_scores(binomial_problem((20, 6), prior=blm.Horseshoe()), wrong, 1500).max() > LIMIT


@pytest.mark.proof
def test_flat_priors_and_weights_give_the_hamiltonian_samplers_moments():
    X, y, keywords = generalised("bernoulli", "logit", 150, 36)
    priors = {"prior": blm.Horseshoe(), "term_priors": {"x1": blm.Flat()}}
    model = blm.Model.from_arrays(X, y, weights=1 + np.arange(150) % 2, **priors, **keywords)
    fit = model.sample(6000, seed=1)
    other = model.sample(6000, seed=2, sampler="hmc")
    assert (fit.sampler.name, other.sampler.name) == ("augmented", "hmc")
    assert_same_moments(fit, other)


@pytest.mark.filterwarnings("ignore::bayeslm.BayeslmWarning")
def test_a_seed_gives_the_same_draws_on_any_number_of_cores(monkeypatch):
    X, y, keywords = generalised("bernoulli", "logit", 80, 40)
    model = blm.Model.from_arrays(X, y, prior=blm.Horseshoe(signals=2), **keywords)
    fit = model.sample(50, seed=1)
    monkeypatch.setattr(chains, "cores", lambda: 1)
    assert fit.sampler.name == "augmented"
    np.testing.assert_array_equal(model.sample(50, seed=1).samples.beta, fit.samples.beta)


@pytest.mark.filterwarnings("ignore::bayeslm.BayeslmWarning")
def test_a_dense_posterior_is_handed_over_unless_the_route_was_named():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((3000, 40))
    y = rng.random(3000) < special.expit(X @ np.full(40, 0.5))
    model = blm.Model.from_arrays(X, y, family="bernoulli", prior=blm.Horseshoe())
    assert model.sample(8, seed=1).sampler.name == "hmc"
    assert model.sample(8, chains=1, seed=1, sampler="augmented").sampler.name == "augmented"


@pytest.mark.filterwarnings("ignore::bayeslm.BayeslmWarning")
def test_the_scale_stays_finite_where_many_columns_separate_the_classes():
    X, y, keywords = generalised("bernoulli", "logit", 20, 60)
    fit = blm.Model.from_arrays(X, y, prior=blm.Horseshoe(), **keywords).sample(1000, seed=1)
    assert np.quantile(fit.samples.scales, 0.9) < 10


FLAT_SLOPE = {"term_priors": {"x2": blm.Flat()}}


@pytest.mark.parametrize(
    ("formula", "keywords"),
    [
        ("y ~ .", {"prior": blm.Horseshoe()}),
        ("y ~ .", {"prior": blm.StudentT(1, scale=2)}),
        ("y ~ .", {"prior": blm.StudentT(2, scale=2), **FLAT_SLOPE}),
        ("y ~ 0 + .", {"prior": blm.Horseshoe(), **FLAT_SLOPE}),
        ("y ~ .", {"prior": blm.Horseshoe(), "trials": np.r_[0, np.ones(29)]}),
    ],
    ids=["horseshoe", "cauchy", "two flat", "no intercept", "a row of no trials"],
)
def test_heavy_tails_on_a_column_that_splits_the_classes_leave_no_posterior(formula, keywords):
    X = synthetic(30, 3)[0]
    X[:, 1] -= np.median(X[:, 1])
    data = frame(X, (X[:, 1] > 0) * keywords.get("trials", 1))
    with pytest.raises(blm.BayeslmError, match=r"'x1' can predict rows.*no posterior"):
        blm.Model(formula, data, family="binomial", **keywords).sample(seed=1)


@pytest.mark.filterwarnings("ignore::bayeslm.BayeslmWarning")
@pytest.mark.parametrize(
    "keywords",
    [
        {"prior": blm.Horseshoe(slab=2)},
        {"prior": blm.Horseshoe(), "intercept": blm.Normal(scale=5)},
    ],
    ids=["slab", "intercept"],
)
def test_the_advised_priors_give_one(keywords):
    X = synthetic(30, 3)[0]
    data = frame(X, X[:, 1] > np.median(X[:, 1]))
    fit = blm.Model("y ~ .", data, family="bernoulli", **keywords).sample(200, seed=1)
    assert fit.summary().loc["x1", "lower"] > 0
