"""Both samplers, for every family, against quadrature, the joint test and NUTS."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslm as blm
from bayeslm import threads
from bayeslm.mcmc import independence
from bayeslm.mcmc.rotated import Rotated
from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.spec.parameters import Positive
from tests.cases import (
    GLMS,
    assert_same_moments,
    generalised,
    quadrature_scores,
    reference,
    z_score,
)
from tests.joint import LIMIT, hamiltonian_step, joint_scores, problem_of

X = np.array([-1.2, -0.7, -0.2, 0.1, 0.5, 0.9, 1.6])
INVERSES = {
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda eta: -np.expm1(-np.exp(eta)),
    "log": np.exp,
    "identity": np.positive,
}
SIGMA = {"sigma": blm.InverseGamma(5, 3)}
# The response, the keywords, and SciPy's log density given μ and the third parameter.
SMALL = {
    "bernoulli": ([0, 0, 0, 1, 0, 1, 1], {}, lambda y, mu, s: stats.bernoulli.logpmf(y, mu)),
    "binomial": (
        [0, 0, 0, 0, 1, 0, 2],
        {"trials": 3},
        lambda y, mu, s: stats.binom.logpmf(y, 3, mu),
    ),
    "poisson": ([0, 0, 0, 1, 0, 0, 3], {}, lambda y, mu, s: stats.poisson.logpmf(y, mu)),
    "negative_binomial": (
        [0, 2, 0, 1, 0, 7, 3],
        {"alpha": SIGMA["sigma"]},
        lambda y, mu, s: stats.nbinom.logpmf(y, s, s / (s + mu)),
    ),
    "gamma": (
        [0.2, 0.9, 0.4, 2, 0.7, 1.5, 4],
        SIGMA,
        lambda y, mu, s: stats.gamma.logpdf(y, s**-2, scale=mu * s**2),
    ),
    "student_t": (
        [-0.5, -0.8, 3, 0.1, 0.2, 0.9, 1],
        SIGMA | {"df": 3},
        lambda y, mu, s: stats.t.logpdf(y, 3, mu, s),
    ),
    "gaussian": (
        [1.2, 1.9, 1.4, 3, 2.2, 3.5, 5],
        SIGMA,
        lambda y, mu, s: stats.norm.logpdf(y, mu, s),
    ),
}


BOTH_ROUTES = pytest.mark.parametrize("route", ["metropolis", "hmc"])
FAR_FROM_NORMAL = pytest.mark.filterwarnings("ignore:The posterior is too far from Normal")


def small_scores(family, link, draws, route, response=None):
    y, keywords, density = SMALL[family]
    y = response or y
    priors = {"prior": blm.Laplace(scale=0.8), "intercept": blm.Normal(scale=1.5)}
    fit = blm.Model.from_arrays(X, y, family=family, link=link, **priors, **keywords).sample(
        draws, seed=1, sampler=route
    )
    assert fit.sampler.name == ("hmc" if route == "auto" else route)
    third = len(fit.names) == 3
    grids = [np.sinh(np.linspace(-3, 3, 161 if third else 601))] * 2 + [
        np.geomspace(0.08, 12, 121)
    ] * third
    a, b, s = (*np.ix_(*grids), 1.0)[:3]
    total = (
        stats.norm.logpdf(a, 0, 1.5)
        + stats.laplace.logpdf(b, 0, 0.8)
        + stats.invgamma.logpdf(s, 5, scale=3)
    )
    for x, value in zip(X, y, strict=True):
        total = total + density(value, INVERSES[link](a + b * x), s)
    return quadrature_scores(fit.samples.parameters(), grids, total)


@pytest.mark.proof
@pytest.mark.parametrize(("family", "link"), GLMS)
@BOTH_ROUTES
@FAR_FROM_NORMAL
def test_a_small_skewed_posterior_against_quadrature(family, link, route):
    assert small_scores(family, link, 8000, route).max() < LIMIT


@BOTH_ROUTES
@FAR_FROM_NORMAL
def test_quadrature_passes_the_samplers_and_fails_a_planted_bug(route, monkeypatch):
    assert small_scores("poisson", "log", 2000, route).max() < LIMIT
    right = VectorisedModel.log_likelihood
    monkeypatch.setattr(
        VectorisedModel, "log_likelihood", lambda *arguments: 0.7 * right(*arguments)
    )
    assert small_scores("poisson", "log", 2000, route).max() > LIMIT


@pytest.mark.proof
def test_a_log_link_near_zero_is_kept_from_independent_proposals():
    """The likelihood levels off as μ goes to 0, a tail that Normal proposals do not cover."""
    assert (
        small_scores("gaussian", "log", 8000, "auto", [0.2, 0.9, 0.4, 2, 0.7, 1.5, 4]).max() < LIMIT
    )


def test_separated_data():
    data = {"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}
    fit = blm.Model("y ~ 0 + x", data, family="bernoulli", prior=blm.Normal(scale=2.5)).sample(
        5000, seed=1
    )
    assert abs(z_score(fit.samples.beta[..., 0], 2.6459)) < LIMIT


def test_one_event_in_a_rare_group_has_its_long_tail():
    """With flat priors each group's log rate is the log of a gamma variable."""
    data = pd.DataFrame({"g": np.arange(2000) % 20, "y": np.random.default_rng(0).poisson(2, 2000)})
    data.loc[data.g == 19, "y"] = np.eye(100, dtype=int)[0]
    fit = blm.Model("y ~ 0 + C(g)", data, family="poisson", prior=blm.Flat()).sample(seed=1)
    rate = 100 * np.exp(fit.samples.beta[..., 19])
    assert fit.sampler.name == "hmc"
    for share in (0.02, 0.5, 0.98):
        assert abs(z_score(rate < stats.expon.ppf(share), share)) < LIMIT


def test_proposals_that_turn_out_too_narrow_hand_over(monkeypatch):
    def narrow(self):
        self.scale_matrix = self.scale_matrix / 3
        return 0.99

    monkeypatch.setattr(independence.Independence, "_tune", narrow)
    monkeypatch.setattr(independence.Independence, "_tails_are_covered", lambda self: True)
    X, y, keywords = generalised("poisson", "log", 3000, 3)
    fit = blm.Model.from_arrays(X, y, **keywords).sample(seed=1)
    assert (fit.sampler.name, fit.diagnose().ok) == ("hmc", True)


def test_a_tall_problem_takes_the_fast_route_and_a_seed_repeats_it(monkeypatch):
    X, y, keywords = generalised("bernoulli", "logit", 3000, 5)
    model = blm.Model.from_arrays(X, y, **keywords)
    fit = model.sample(seed=1)
    assert fit.sampler.name == "metropolis"
    monkeypatch.setattr(threads, "cores", lambda: 1)
    np.testing.assert_array_equal(
        model.sample(1100, seed=1).samples.beta[:, :1000], fit.samples.beta
    )


def hamiltonian_scores(family, link, prior, shape=(5, 7), count=6000):
    X, y, keywords = generalised(family, link, *shape)
    extra = (
        {"sigma": blm.InverseGamma(5, 3)} if family in ("gamma", "student_t", "gaussian") else {}
    )
    model = blm.Model.from_arrays(
        X / 6, y, prior=prior, intercept=blm.Normal(scale=1), **keywords, **extra
    )
    problem = problem_of(model, 0.4)
    return joint_scores(problem, hamiltonian_step(problem, 2), count)


@pytest.mark.proof
@pytest.mark.parametrize(
    ("family", "link", "prior"),
    [
        ("bernoulli", "logit", blm.Normal()),
        ("negative_binomial", "log", blm.Laplace()),
        ("bernoulli", "probit", blm.Horseshoe()),
        ("student_t", "identity", blm.Laplace(scale=1, relative=True)),
    ],
)
def test_the_hamiltonian_kernel_passes_the_joint_test(family, link, prior):
    assert hamiltonian_scores(family, link, prior).max() < LIMIT


@pytest.mark.proof
def test_the_joint_test_fails_a_missing_jacobian(monkeypatch):
    monkeypatch.setattr(Positive, "log_density_of_log", lambda self, u: self.log_density(np.exp(u)))
    assert hamiltonian_scores("bernoulli", "logit", blm.Normal(), count=2000).max() > LIMIT


REAL = {
    "bernoulli": ("esl-saheart", "chd ~ tobacco + ldl + famhist + age", {}),
    "binomial": ("r-cbpp", "incidence ~ C(period)", {"trials": "size"}),
    "poisson": ("r-warpbreaks", "breaks ~ wool + tension", {}),
    "negative_binomial": ("r-warpbreaks", "breaks ~ wool + tension", {}),
    "gamma": ("r-hitters", "Salary ~ Hits + Years + Division", {}),
    "student_t": ("r-hitters", "Salary ~ Hits + Years + Division", {}),
    "gaussian": ("r-stackloss", "stack_loss ~ .", {}),
}


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize(("family", "link"), GLMS)
@FAR_FROM_NORMAL
@pytest.mark.outside
def test_both_samplers_agree_with_nuts_on_real_data(family, link):
    name, formula, keywords = REAL[family]
    model = blm.Model(formula, reference(name)[0], family=family, link=link, **keywords)
    nuts = model.sample(4000, seed=1, sampler="nuts")
    assert_same_moments(model.sample(4000, seed=1), nuts)
    for route in ("metropolis", "hmc"):
        fit = model.sample(4000, seed=1, sampler=route)
        assert fit.sampler.name == route
        assert_same_moments(fit, nuts)


@pytest.mark.proof
@pytest.mark.parametrize(
    ("family", "link", "shape", "prior"),
    [
        ("bernoulli", "logit", (25, 50), blm.Normal(scale=0.5)),
        ("poisson", "log", (25, 50), blm.Laplace(scale=0.05)),
        ("poisson", "log", (300, 4), blm.Laplace()),
    ],
)
def test_wide_data_and_learned_scales_agree_with_nuts(family, link, shape, prior):
    X, y, keywords = generalised(family, link, *shape)
    model = blm.Model.from_arrays(X, y, prior=prior, **keywords)
    assert_same_moments(model.sample(4000, seed=1), model.sample(4000, seed=1, sampler="nuts"))


@pytest.mark.proof
def test_outliers_in_few_rows_are_kept_from_independent_proposals():
    """The stack loss data have a narrow peak on a broad posterior."""
    model = blm.Model("stackloss ~ .", blm.datasets.load("stackloss"), family="student_t")
    fit = model.sample(4000, seed=1)
    assert fit.sampler.name == "hmc"
    assert_same_moments(fit, model.sample(4000, seed=1, sampler="nuts"))


@pytest.mark.proof
def test_wide_data_in_the_rows_dimension_give_the_same_posterior(monkeypatch):
    X, y, keywords = generalised("poisson", "log", 8, 14)
    model = blm.Model.from_arrays(
        X, y, prior=blm.Normal(), intercept=blm.Normal(scale=3), **keywords
    )
    rotated = model.sample(2500, seed=1)
    monkeypatch.setattr(Rotated, "applies", staticmethod(lambda problem: False))
    assert_same_moments(rotated, model.sample(5000, seed=1))
