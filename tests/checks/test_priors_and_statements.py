import arviz as az
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import bayeslm as blm
from bayeslm.report.figures.effect import effect_table
from bayeslm.spec.simulate import draw_prior
from tests.cases import frame, orthogonal, synthetic


def test_prior_draws_follow_the_priors():
    priors = {"prior": blm.Laplace(penalty=4), "sigma2": blm.Normal(scale=2, loc=1)}
    problem = blm.Model("y ~ .", orthogonal(), **priors).declaration.problem
    draws = draw_prior(problem, 5000, np.random.default_rng(0))
    variance = draws.sigma[0] ** 2
    assert stats.kstest(variance, stats.truncnorm(-0.5, np.inf, 1, 2).cdf).pvalue > 1e-3
    assert stats.kstest(draws.beta[0, :, 1] / (variance / 2), "laplace").pvalue > 1e-3
    np.testing.assert_allclose(draws.beta[0, :, 0], 10)


def test_the_prior_check_flags_a_prior_in_the_wrong_units():
    X, y = synthetic(50, 2)
    assert blm.Model.from_arrays(X, y).check_prior().ok
    assert "'Intercept'" in str(blm.Model.from_arrays(X, y).check_prior())
    tight = {"prior": blm.Normal(scale=1), "sigma": blm.Normal(scale=1)}
    assert not blm.Model.from_arrays(X, 1000 * y, **tight).check_prior().ok


def test_sensitivity_is_arvizs_and_finds_a_conflict():
    X, y = synthetic(30, 2)
    fit = blm.Model.from_arrays(X, y, prior=blm.Normal(scale=0.1), sigma=1).sample(seed=1)
    tree, mean = fit.idata.copy(), fit.predict_draws(kind="mean")
    slopes = tree.posterior["beta"].isel(coef=[1, 2])
    tree["log_likelihood"] = xr.Dataset({"y": mean.copy(data=stats.norm.logpdf(y, mean))})
    tree["log_prior"] = xr.Dataset({"beta": slopes.copy(data=stats.norm.logpdf(slopes, 0, 0.1))})
    found = fit.sensitivity()
    for group in ("prior", "likelihood"):
        np.testing.assert_allclose(
            found.table[group], az.psense(tree, group=group)["beta"], rtol=1e-3
        )
    assert not found.ok
    assert "different directions" in str(found)
    assert blm.Model.from_arrays(X, y).sample(seed=1).sensitivity().ok
    assert blm.Model.from_arrays(X, y, prior=blm.Flat(), sigma=1).sample(seed=1).sensitivity().ok


@pytest.fixture(scope="module")
def fit():
    data = (
        frame(*synthetic(30, 3))
        .assign(g=list("abc") * 10)
        .rename(columns={"x1": "unit price", "x2": "x0 2"})
    )
    return blm.Model("y ~ . + I(x0**2)", data).sample(seed=1)


def test_statements(fit):
    draws = dict(zip(fit.names, fit.samples.parameters(), strict=True))
    b, c, square = draws["g[T.b]"], draws["g[T.c]"], draws[fit.names[-2]]
    expected = {
        "g[T.b] > g[T.c]": b > c,
        "-0.2 < g[T.b] - g[T.c] <= 0.3": (b - c > -0.2) & (b - c <= 0.3),
        "abs(`unit price`) > 1 or x0 2 > 0.5": (abs(draws["unit price"]) > 1)
        | (draws["x0 2"] > 0.5),
        f"not {fit.names[-2]} / sigma > 1e-2": square / draws["sigma"] <= 0.01,
    }
    for claim, holds in expected.items():
        assert 0 < fit.probability(claim) == holds.mean() < 1


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("x00 > 0", "Did you mean 'x0'"),
        ("g[T.z] > 0", "no parameter"),
        ("x0", "compares"),
        ("x0 == 0", "compares"),
        ("print(1) > 0", "compares"),
    ],
)
def test_unreadable_statements(fit, claim, message):
    with pytest.raises(blm.BayeslmError, match=message):
        fit.probability(claim)


def test_an_effect_follows_all_the_terms_of_its_predictor(fit):
    table, mean = effect_table(fit, "x0", 0.9, {"g": "b"}), fit.summary()["mean"]
    curve = np.polynomial.polynomial.polyfit(table.index, table["mean"], 2)
    np.testing.assert_allclose(curve[1:], mean[["x0", fit.names[-2]]])
    levels = effect_table(fit, "g", 0.9, {})["mean"]
    assert levels["c"] - levels["a"] == pytest.approx(mean["g[T.c]"])
    assert fit.plot_effect("g").axes[0].get_xlabel() == "y"
    with pytest.raises(blm.BayeslmError, match="Did you mean 'unit price'"):
        fit.plot_effect("unit prize")


def test_a_prior_that_swamps_strong_data_is_a_conflict():
    fit = blm.Model.from_arrays(*synthetic(80, 1), prior=blm.Normal(scale=1e-3)).sample(seed=1)
    assert "different directions on 'x0'" in " ".join(fit.sensitivity().verdict.details).replace(
        "'Intercept', ", ""
    )
