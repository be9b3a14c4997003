"""Leave-one-out where importance sampling fails, against algebra and against refits."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayeslm as blm
from bayeslm.results import psis
from bayeslm.results.predictive import log_mean_exp
from bayeslm.validation import loo_repair
from tests.cases import synthetic
from tests.validation.test_loo import CONJUGATE, exact_loo


def overdispersed_counts(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    y = rng.poisson(np.exp(2 + 0.5 * x + 0.8 * rng.normal(size=n)))
    return pd.DataFrame({"x": x, "row": range(n), "y": y})


def with_an_outlier(size):
    X, y = synthetic(40, 2)
    y[3] += size
    return X, y


def switch_off_repairs(monkeypatch):
    monkeypatch.setattr(loo_repair, "integrate", lambda *given: np.zeros(0, int))


def assert_mean_matches(runs, exact):
    """Estimates from several seeds agree with the exact total, within their Monte Carlo error."""
    totals = [run.elpd for run in runs]
    assert not any(run.warning for run in runs)
    assert abs(np.mean(totals) - exact.sum()) < stats.t.isf(1e-3, len(runs) - 1) * stats.sem(totals)


def test_an_effect_for_each_row_matches_quadrature(monkeypatch):
    """With the row effects integrated out, two parameters remain, and a grid holds them."""
    data = overdispersed_counts(30)
    priors = {"group_sd": blm.Normal(scale=1), "intercept": blm.Normal(scale=5)}
    model = blm.Model("y ~ 1 + (1 | row)", data, family="poisson", **priors)
    mean, sd = np.linspace(0.8, 3.2, 60)[:, None], np.linspace(0.3, 2.2, 60)
    eta = np.linspace(-8, 8, 1601)
    effects = stats.norm.pdf(eta, mean[..., None], sd[:, None]) * (eta[1] - eta[0])
    likelihood = np.log(effects @ stats.poisson.pmf(data.y.to_numpy(), np.exp(eta)[:, None]))
    joint = likelihood.sum(axis=2) + stats.norm.logpdf(mean, 0, 5) + stats.norm.logpdf(sd)
    exact = special.logsumexp(joint) - special.logsumexp(joint[..., None] - likelihood, axis=(0, 1))

    runs = [model.sample(seed=seed).loo() for seed in range(5)]
    assert_mean_matches(runs, exact)
    np.testing.assert_allclose(runs[0].elpd_i, exact, atol=0.25)
    assert stats.kstest(runs[0].pit, "uniform").pvalue > 0.01
    switch_off_repairs(monkeypatch)
    assert model.sample(seed=0).loo(refits=0).elpd > exact.sum() + 3


def test_a_meta_analysis_matches_quadrature():
    rng = np.random.default_rng(0)
    s = rng.uniform(0.1, 0.5, 25)
    y = rng.normal(0, np.hypot(s, 1))
    data = {"y": y, "s": s, "study": range(25)}
    model = blm.Model("y ~ 1 + (1 | study)", data, sigma="s", group_sd=blm.Normal(scale=1))
    mean, sd = np.linspace(-2, 2, 200)[:, None, None], np.linspace(0.2, 3, 200)[:, None]
    likelihood = stats.norm.logpdf(y, mean, np.hypot(s, sd))
    joint = likelihood.sum(axis=2, keepdims=True) + stats.norm.logpdf(sd)
    exact = special.logsumexp(joint) - special.logsumexp(joint - likelihood, axis=(0, 1))
    assert_mean_matches([model.sample(seed=seed).loo() for seed in range(5)], exact)


@pytest.mark.parametrize("size", [15, 100])
def test_a_gross_outlier_is_bridged_to_its_exact_density(size):
    X, y = with_an_outlier(size)
    fits = [blm.Model.from_arrays(X, y, **CONJUGATE).sample(seed=seed) for seed in range(6)]
    exact = exact_loo(X, y)[0]
    assert_mean_matches([fit.loo() for fit in fits], exact)
    assert fits[0].loo().refitted == [3]
    assert fits[0].loo(refits=0).unreliable == [3]
    assert fits[0].loo(refits=0).elpd > exact.sum() + 5


def test_an_unreliable_estimate_is_never_called_clear():
    X, y = synthetic(200, 2)
    y[3] += 30
    fits = {
        "both": blm.Model.from_arrays(X, y, family="student_t").sample(seed=1),
        "one": blm.Model.from_arrays(X[:, 1:], y).sample(seed=1),
    }
    assert "clearly worse" in str(blm.compare(fits))
    fits["one"].loo().warning = True
    doubted = blm.compare(fits)
    assert doubted.table["reliable"].to_dict() == {"both": True, "one": False}
    assert "clearly" not in str(doubted)
    assert doubted.verdict.status == "caution"


def test_a_row_that_alone_determines_a_flat_coefficient_stays_unreliable():
    data = overdispersed_counts(31).assign(f=["a"] + ["b", "c"] * 15)
    for family in ("gaussian", "negative_binomial"):
        found = blm.Model("y ~ f", data, family=family, prior=blm.Flat()).sample(seed=1).loo()
        assert found.unreliable == [0]


def test_weights_with_a_tied_tail_raise_no_error():
    assert psis.smoothed_weights(np.repeat([-9.0, -1.0], 500), 1.0)[1] == np.inf


@pytest.mark.filterwarnings("ignore::bayeslm.BayeslmWarning")
def test_counts_of_1e14_have_the_elpd_of_their_normal_limit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=40)
    y = rng.poisson(1e14 * np.exp(0.3 * x)).astype(float)
    fit = blm.Model.from_arrays(x, y, family="poisson").sample(1000, seed=1)
    limit = blm.Model.from_arrays(x, np.log(y), sigma=y**-0.5, prior=blm.Flat()).sample(seed=1)
    assert fit.loo().elpd == pytest.approx(limit.loo().elpd - np.log(y).sum(), abs=0.5)
    assert fit.sensitivity().ok


def refitted(formula, data, **keywords):
    """Each row's log density under a new model of the other rows, with its Monte Carlo variance."""
    found = []
    for row in range(len(data)):
        fit = blm.Model(formula, data.drop(index=row), **keywords).sample(3000, seed=row)
        rows = fit.outline.encoder.encode(data.loc[[row]], response=True)
        likelihood = fit.outline.family.log_likelihood(rows.y, fit.predictive.at(rows, slice(None)))
        density = log_mean_exp(likelihood)[0]
        batches = np.exp(likelihood - density).reshape(20, -1).mean(axis=1)
        found.append((density, stats.sem(batches) ** 2))
    return np.transpose(found)


def hard_cases():
    rng = np.random.default_rng(1)
    X, g = rng.normal(size=(24, 30)), np.arange(24) // 3
    data = pd.DataFrame(X).add_prefix("x")
    signal, effects = X[:, :3].sum(axis=1), rng.normal(size=(8, 2))[g]
    grouped = data[["x0"]].assign(g=g)
    fixed = {"prior": blm.Normal(scale=1), "intercept": blm.Normal(scale=2)}
    by_group = fixed | {"group_sd": blm.Normal(scale=1)}
    slopes = effects[:, 0] + effects[:, 1] * X[:, 0]
    return {
        "wide logistic": (
            "y ~ .",
            data.assign(y=signal + rng.logistic(size=24) > 0),
            fixed | {"family": "bernoulli"},
        ),
        "poisson lasso": (
            "y ~ .",
            data.iloc[:, :12].assign(y=rng.poisson(np.exp(1.5 + 0.5 * signal))),
            fixed | {"family": "poisson", "prior": blm.Laplace(scale=0.3)},
        ),
        "gaussian slopes": (
            "y ~ x0 + (x0 | g)",
            grouped.assign(y=slopes + 0.3 * rng.normal(size=24)),
            by_group | {"sigma": blm.InverseGamma(5, 1.5)},
        ),
        "poisson groups": (
            "y ~ x0 + (1 | g)",
            grouped.assign(y=rng.poisson(np.exp(2 + effects[:, 0] + 0.4 * X[:, 1]))),
            by_group | {"family": "poisson"},
        ),
    }


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore::bayeslm.BayeslmWarning")
@pytest.mark.parametrize("case", list(hard_cases()))
def test_repairs_match_brute_force_refits(case):
    formula, data, keywords = hard_cases()[case]
    exact, variance = refitted(formula, data, **keywords)
    runs = [blm.Model(formula, data, **keywords).sample(seed=seed).loo() for seed in range(6)]
    totals = [run.elpd for run in runs]
    print(f"{case}: refits give {exact.sum():.2f}, loo() {np.mean(totals):.2f}")
    assert all(run.integrated and not run.warning for run in runs)
    error = np.hypot(stats.sem(totals), np.sqrt(variance.sum()))
    assert abs(np.mean(totals) - exact.sum()) < 4.5 * error
