"""Answers from algebra, from other libraries and from papers, on shipped or simulated data.

These cover the same kinds of model as the tests marked `outside`, and run on every clone.
"""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from click.testing import CliRunner
from scipy import stats
from sklearn.linear_model import LassoLars, Ridge

import bayeslm as blm
from bayeslm.cli.commands import main
from tests.cases import assert_same_moments, quadrature_scores, synthetic

FLAT = {"prior": blm.Flat(), "sigma": blm.Flat()}


@pytest.mark.parametrize("noise", [1, 100])
def test_an_ill_conditioned_polynomial(noise):
    """Sixth differences are orthogonal to every quintic, so each coefficient is exactly 1."""
    x = np.arange(21.0)
    residuals = noise * np.tile([1, -6, 15, -20, 15, -6, 1], 3)
    data = {"x": x, "y": np.polyval(np.ones(6), x) + residuals}
    mode = blm.Model("y ~ poly(x, 5, raw=True)", data, **FLAT).find_map()
    np.testing.assert_allclose(mode.coef, 1, rtol=1e-7)
    assert mode.sigma == pytest.approx(np.sqrt(np.mean(residuals**2)), rel=1e-9)


@pytest.mark.parametrize("rows", [60, 80, 100])
def test_powers_whose_cross_products_are_singular_to_rounding_error(rows):
    """Chebyshev polynomials span the same curves as the powers, and are well conditioned."""
    x = np.linspace(-9, -3, rows)
    data = {"x": x, "y": np.sin(x) + np.random.default_rng(0).normal(0, 0.01, rows)}
    mode = blm.Model("y ~ poly(x, 10, raw=True)", data, **FLAT).find_map()
    expected = np.polynomial.Chebyshev.fit(x, data["y"], 10)(x)
    np.testing.assert_allclose(mode.predict(data), expected, atol=1e-6)


@pytest.mark.parametrize("formula", ["invest ~ value * capital + firm", "invest ~ 0 + value"])
def test_least_squares_with_factors_and_missing_values(formula):
    data = blm.datasets.load("grunfeld")
    data.loc[::10, "invest"] = np.nan
    with pytest.warns(blm.BayeslmWarning, match="Left out 22 of 220 rows"):
        mode = blm.Model(formula, data, **FLAT).find_map()
    theirs = smf.ols(formula, data).fit()
    np.testing.assert_allclose(mode.coef[theirs.params.index], theirs.params, rtol=1e-6)
    assert mode.sigma == pytest.approx(np.sqrt(theirs.ssr / theirs.nobs))


def assert_is_maximum_likelihood(model, theirs):
    mode = model.find_map()
    np.testing.assert_allclose(mode.coef[theirs.params.index], theirs.params, rtol=1e-6)
    assert mode.point.log_density == pytest.approx(theirs.llf)
    assert model.check_map().ok


def test_poisson_regression_with_an_exposure():
    data = blm.datasets.load("randhie")
    formula, keywords = "mdvis ~ physlm + offset(log(disea))", {"family": "poisson"}
    with pytest.raises(blm.BayeslmError, match="'disea' is 0"):
        blm.Model(formula, data, **keywords)
    data = data[data["disea"] > 0]
    theirs = smf.glm("mdvis ~ physlm", data, family=sm.families.Poisson(), exposure=data["disea"])
    model = blm.Model(formula, data, prior=blm.Flat(), **keywords)
    assert_is_maximum_likelihood(model, theirs.fit(tol=1e-12))


def dizzy_patients():
    """The events and the trials in each arm of each clinic."""
    by_cell = blm.datasets.load("trial").groupby(["clinic", "arm"])["dizzy"]
    return by_cell.agg(dizzy="sum", patients="size").reset_index()


def test_binomial_regression():
    data = dizzy_patients()
    theirs = smf.glm("dizzy + I(patients - dizzy) ~ arm", data, family=sm.families.Binomial())
    model = blm.Model("dizzy ~ arm", data, family="binomial", trials="patients", prior=blm.Flat())
    assert_is_maximum_likelihood(model, theirs.fit(tol=1e-12))


@pytest.mark.parametrize(
    ("prior", "estimator"),
    [(blm.Normal(penalty=5), Ridge(5)), (blm.Laplace(penalty=2 * 30 * 0.2), LassoLars(0.2))],
    ids=["ridge", "lasso"],
)
def test_wide_ridge_and_lasso(prior, estimator):
    X, y = synthetic(30, 120)
    slopes = blm.Model.from_arrays(X, y, prior=prior).find_map().coef.drop("Intercept")
    np.testing.assert_allclose(slopes, estimator.fit(X, y).coef_, atol=1e-8)
    assert list(slopes == 0) == list(estimator.coef_ == 0)


def test_the_plot_of_the_map_marks_the_lassos_zeros():
    data = blm.datasets.load("diabetes")
    model = blm.Model("y ~ .", data, prior=blm.Laplace(penalty=2000), standardize=True)
    drawn = model.sample(seed=1).plot_map().axes[0].collections
    (marks,) = (points for points in drawn if points.get_label() == "MAP on the kink")
    assert marks.get_offsets()[:, 0].tolist() == [0, 0, 0]  # age, s2 and s4


def test_the_notes_on_lower_modes_count_their_slopes():
    X, y = synthetic(30, 60)
    priors = {"prior": blm.Laplace(scale=0.1), "sigma2": blm.InverseGamma(0.001, 0.001)}
    mode = blm.Model.from_arrays(X, y, standardize=True, **priors).find_map()
    assert mode.other_modes
    for other in mode.other_modes:
        assert mode.point.log_density > other.point.log_density
        assert f"{60 - len(other.zeros)} non-zero slope" in " ".join(mode.notes)


def test_park_and_casellas_bayesian_lasso():
    """Park and Casella (2008, p. 683) give λ = 0.237, and medians with 0.59 of the L1 norm."""
    X = blm.datasets.load("diabetes")
    y = X.pop("y")
    X = (X - X.mean()) / X.std(ddof=0) / np.sqrt(len(X))
    prior = blm.Laplace(scale=1, relative=True)
    model = blm.Model.from_arrays(X, y, prior=prior, sigma2=blm.Jeffreys())
    choice = model.choose_penalty("marginal")
    assert 1 / choice.chosen == pytest.approx(0.237, abs=0.01)
    medians = choice.model.sample(10_000, seed=1).summary()["median"][X.columns]
    least_squares = sm.OLS(y - y.mean(), X).fit().params
    assert medians.abs().sum() / least_squares.abs().sum() == pytest.approx(0.59, abs=0.02)


def test_a_meta_analysis_with_known_sds(tmp_path):
    rng, se = np.random.default_rng(0), np.linspace(4, 11, 8)
    data = pd.DataFrame({"study": list("abcdefgh"), "se": se, "y": rng.normal(5, np.hypot(se, 4))})
    priors = {"intercept": blm.Normal(scale=5), "group_sd": blm.StudentT(df=1, scale=5)}
    fit = blm.Model("y ~ (1 | study)", data, sigma="se", **priors).sample(8000, seed=1)
    grids = [np.linspace(-15, 25, 401), np.geomspace(1e-4, 200, 600)]
    mean, sd = np.ix_(*grids)
    density = stats.norm.logpdf(mean, 0, 5) + stats.cauchy.logpdf(sd, 0, 5)
    for study in data.itertuples():
        density = density + stats.norm.logpdf(study.y, mean, np.hypot(study.se, sd))
    assert quadrature_scores(fit.samples.parameters(), grids, density).max() < 4.5
    assert "known for each row" in fit.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_correlated_group_effects_are_near_the_reml_estimates():
    rng, g, x = np.random.default_rng(0), np.arange(300) // 10, np.arange(300) % 10
    effects = rng.multivariate_normal([0, 0], [[9, 1], [1, 1]], 30)[g]
    y = 5 + 2 * x + effects[:, 0] + effects[:, 1] * x + rng.normal(0, 2, 300)
    data = pd.DataFrame({"y": y, "x": x, "g": g})
    theirs = smf.mixedlm("y ~ x", data, groups="g", re_formula="x").fit(method="powell")
    assert theirs.converged
    sds = np.sqrt(np.diag(theirs.cov_re))
    estimates = pd.Series(
        {
            **theirs.fe_params,
            "sigma": np.sqrt(theirs.scale),
            "sd(1|g)": sds[0],
            "sd(x|g)": sds[1],
            "cor(1,x|g)": theirs.cov_re.iloc[0, 1] / sds.prod(),
        }
    )
    summary = blm.Model("y ~ x + (x | g)", data).sample(seed=1).summary(prob=0.8)
    assert estimates[summary.index].between(summary["lower"], summary["upper"]).all()


def test_a_transformed_response_from_the_shell(tmp_path, monkeypatch):
    def run(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    monkeypatch.chdir(tmp_path)
    data = blm.datasets.load("diabetes")[["bmi", "s5", "bp", "y"]]
    data.loc[:9, "y"] = np.nan
    data.to_csv("data.csv", index=False)
    data.head(10).assign(name="=HYPERLINK(1)").to_csv("new.csv", index=False)
    for prior in ("flat", "laplace"):
        run("fit", "data.csv", "log(y) ~ .", f"--prior={prior}", "--seed=1", f"--save={prior}.nc")
    ranked = json.loads(run("compare", "flat.nc", "laplace.nc", "--format", "json"))
    assert {row["fit"]: row["tie"] for row in ranked["table"]} == {"flat": True, "laplace": True}

    run("predict", "laplace.nc", "new.csv", "--keep", "name", "--out", "predictions.csv")
    found = pd.read_csv("predictions.csv")
    assert set(found["name"]) == {"'=HYPERLINK(1)"}
    with pytest.warns(blm.BayeslmWarning, match="10 in 'y'"):
        fit = blm.Model("log(y) ~ .", data, prior=blm.Laplace()).sample(seed=1)
    np.testing.assert_allclose(found.iloc[:, 2:], fit.predict(data.head(10)), rtol=1e-6)

    run("report", "laplace.nc", "r.html", "--compare", "flat.nc", "--predict", "new.csv")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(f'id="{name}"' in page for name in ("comparison", "predictions", "loo", "prior"))


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore:NUTS diverged")
def test_a_binomial_model_with_groups_agrees_with_nuts(tmp_path):
    formula = "dizzy ~ arm + (1 | clinic)"
    model = blm.Model(formula, dizzy_patients(), family="binomial", trials="patients")
    fit = model.sample(4000, seed=1)
    assert_same_moments(fit, model.sample(4000, seed=1, sampler="nuts"))
    assert "The check passes" in fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
