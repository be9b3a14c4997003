"""Counts so large that the textbook form of their likelihood cancels."""

import numpy as np
import pytest
from scipy import stats

import bayeslm as blm
from bayeslm.families.base import Given
from bayeslm.families.poisson import LARGE_COUNT
from bayeslm.families.registry import family_named
from tests.cases import z_score


@pytest.mark.parametrize("size", [1e7, 1e10, 1e14])
def test_a_poisson_posterior_is_that_of_weighted_least_squares_on_the_logs(size):
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    y = rng.poisson(size * np.exp(0.3 * x))
    (slope, _), covariance = np.polyfit(x, np.log(y), 1, w=np.sqrt(y), cov="unscaled")
    sd = np.sqrt(covariance[0, 0])
    model = blm.Model("y ~ x", {"x": x, "y": y}, family="poisson")
    assert model.find_map().converged
    assert abs(model.find_map().coef["x"] - slope) < 0.01 * sd
    fit = model.sample(seed=1)
    standard = (fit.samples.beta[..., 1] - slope) / sd
    assert max(abs(z_score(standard, 0)), abs(z_score(standard**2, 1))) < 4
    assert 1 < fit.loo().p < 4


@pytest.mark.parametrize("size", [1e10, 1e14])
def test_a_negative_binomial_of_huge_counts_is_a_gamma_model(size):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    data = {"x": x, "y": np.round(size * np.exp(0.3 * x) * rng.gamma(5, 0.2, 200))}
    counts, amounts = (blm.Model("y ~ x", data, family=f) for f in ("negative_binomial", "gamma"))
    assert counts.find_map().converged
    np.testing.assert_allclose(counts.find_map().coef, amounts.find_map().coef, atol=1e-4)
    assert counts.find_map().shape == pytest.approx(amounts.find_map().sigma ** -2, rel=0.03)
    assert counts.sample(seed=1).diagnose().ok


def test_binomial_counts_of_many_trials_have_the_right_mode():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    data = {"x": x, "y": rng.binomial(10**11, 1 / (1 + np.exp(-0.3 * x)))}
    fit = blm.Model("y ~ x", data, family="binomial", trials=10**11).sample(seed=1)
    slope = fit.summary().loc["x"]
    assert abs(slope["map"] - 0.3) < 4 * slope["sd"] < 1e-5


def test_both_forms_of_a_log_likelihood_agree_where_they_meet():
    y = np.array([0, 3, LARGE_COUNT - 1, LARGE_COUNT, 3 * LARGE_COUNT])
    mean = 1.001 * y + 1
    given = Given(np.log(mean), 1.0, 2.5)
    expected = {
        "poisson": stats.poisson.logpmf(y, mean),
        "negative_binomial": stats.nbinom.logpmf(y, 2.5, 2.5 / (2.5 + mean)),
    }
    for name, values in expected.items():
        found = family_named(name, None).log_likelihood(y, given)
        np.testing.assert_allclose(found, values, atol=1e-7)


@pytest.mark.parametrize("name", ["poisson", "negative_binomial", "gamma"])
def test_a_likelihood_does_not_rise_again_where_its_mean_is_cut_off(name):
    family, y = family_named(name, "log"), np.array([3.0, 300.0])
    given = Given(np.array([[6.0], [200.0], [1e3], [1e6]]) * np.ones(2), 1.0, 2.0, 1.0)
    assert np.all(np.diff(family.total(y, np.ones(2), given)) <= 0)
