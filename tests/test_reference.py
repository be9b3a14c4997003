"""Answers from outside the project. They are deselected where their folder is absent."""

import numpy as np
import pandas as pd
import pytest

import bayeslm as blm
from tests.cases import mcse, reference

pytestmark = pytest.mark.outside

NIST = "filip longley noint1 noint2 norris pontius wampler1 wampler2 wampler3 wampler4 wampler5"
POSTERIORS = (
    "arK-arK diamonds-diamonds earnings-earn_height earnings-logearn_interaction "
    "earnings-logearn_logheight_male kidiq-kidscore_interaction kilpisjarvi_mod-kilpisjarvi "
    "mesquite-logmesquite mesquite-mesquite sblrc-blr sblri-blr"
)


def column(table, field):
    """One field of an expected table, by coefficient, with spaces out of the names."""
    return pd.Series({name.replace(" ", ""): row[field] for name, row in table.items()})


def coefficients(model):
    return model.find_map().coef.rename(lambda name: name.replace(" ", ""))


def standardised(data, response):
    X = data.drop(columns=response)
    return ((X - X.mean()) / X.std(ddof=0)).copy().assign(**{response: data[response]})


@pytest.mark.parametrize("name", NIST.split())
def test_nist_certified_least_squares(name):
    data, expected = reference(f"nist-{name}")
    model = blm.Model(expected["formula"], data, prior=blm.Flat(), sigma=blm.Flat())
    certified = column(expected["coefficients"], "estimate")
    error = (coefficients(model)[certified.index] / certified - 1).abs().max()
    assert error < 10 ** -{"filip": 7, "wampler5": 5.5}.get(name, 7.5)
    unbiased = model.find_map().sigma * np.sqrt(len(data) / expected["df_resid"])
    assert unbiased == pytest.approx(expected["residual_sd"], rel=1e-7, abs=0)


def stan_prior(prior):
    if prior is None or prior["dist"] == "flat":
        return blm.Flat()
    if prior["dist"].endswith("normal"):
        return blm.Normal(scale=prior["sd"], loc=prior.get("mu", 0))
    return blm.StudentT(df=prior.get("nu", 1), scale=prior["scale"], loc=prior.get("mu", 0))


@pytest.mark.parametrize("name", POSTERIORS.split())
def test_posteriordb(name):
    data, expected = reference(f"pdb-{name}")
    priors, answers = expected["priors"], expected["posterior"]
    if (priors["intercept"] or {}).get("on_centered_predictors"):
        data = data - data.mean().mask(data.columns == expected["formula"].split()[0], 0)
        answers["Intercept"] = expected["posterior_extra"]["Intercept_centered"]
    keywords = {"prior": "coefficients", "intercept": "intercept", "sigma": "sigma"}
    model = blm.Model(
        expected["formula"], data, **{k: stan_prior(priors[v]) for k, v in keywords.items()}
    )
    fit = model.sample(draws=5000, seed=1)
    assert set(fit.names) == set(answers)
    for parameter, draws in zip(fit.names, fit.samples.parameters(), strict=True):
        answer = answers[parameter]
        assert abs(draws.mean() - answer["mean"]) < 4 * np.hypot(mcse(draws), answer["mcse_mean"])
        assert draws.std() == pytest.approx(answer["sd"], rel=0.05)


def test_park_and_casellas_bayesian_lasso():
    data, expected = reference("diabetes-park-casella")
    data = standardised(data, "y")
    data.iloc[:, :-1] /= np.sqrt(442)
    prior = blm.Laplace(scale=1 / 0.237, relative=True)
    model = blm.Model(expected["formula"], data, prior=prior, sigma2=blm.Jeffreys())
    summary = model.sample(draws=10_000, seed=1).summary()
    for ours, theirs, limit in (
        ("median", "q50", 0.1),
        ("lower", "q025", 0.2),
        ("upper", "q975", 0.2),
    ):
        figure = column(expected["digitized_from_figure_2"]["posterior"], theirs)
        assert ((summary[ours] - figure) / summary["sd"])[figure.index].abs().max() < limit


def test_the_elements_of_statistical_learning_on_prostate():
    data, expected = reference("esl-prostate")
    for name, centre in expected["scaling"]["center"].items():
        data[name] = (data[name] - centre) / expected["scaling"]["sd"][name]
    train, test = data[data.train == 1], data[data.train == 0]
    table, closest = expected["table_3_3"], expected["checks_made_here"]

    def fitted(prior, **keywords):
        return blm.Model(expected["formula"], train, prior=prior, **keywords)

    lasso = blm.Laplace(penalty=2 * 67 * closest["lasso_restandardized"]["alpha"])
    for name, model in (
        ("least_squares", fitted(blm.Flat())),
        ("lasso", fitted(lasso, standardize=True)),
    ):
        mode, printed = model.find_map(), pd.Series(table[name]["coefficients"])
        assert (mode.coef - printed).abs().max() <= 0.0005
        assert list(mode.coef[printed.index] == 0) == list(printed == 0)
        error = ((mode.predict(test) - test.lpsa) ** 2).mean()
        assert error == pytest.approx(table[name]["test_error"], abs=0.0005)
    ridge = fitted(blm.Normal(penalty=closest["ridge_closest"]["alpha"])).find_map().coef
    assert (ridge - pd.Series(table["ridge"]["coefficients"])).drop("Intercept").abs().max() < 0.002

    # With σ at its unbiased estimate, the posterior sds are the book's standard errors.
    sigma = fitted(blm.Flat(), sigma=blm.Flat()).find_map().sigma * np.sqrt(67 / 58)
    summary = fitted(blm.Flat(), sigma=sigma).sample(draws=50_000, seed=1).summary()
    assert (summary["map"] - column(expected["table_3_2"], "estimate")).abs().max() <= 0.005
    slack = 0.005 + 4 * summary["sd"] / np.sqrt(2 * 200_000)
    assert ((summary["sd"] - column(expected["table_3_2"], "se")).abs() <= slack).all()


@pytest.mark.parametrize("name", ["r-eyedata", "r-gasoline"])
@pytest.mark.parametrize("kind", ["ridge", "lasso"])
def test_wide_ridge_and_lasso(name, kind):
    data, expected = reference(name)
    alpha, answer = expected[kind]["alpha"], pd.Series(expected[kind]["coefficients"])
    prior = (
        blm.Normal(penalty=alpha) if kind == "ridge" else blm.Laplace(penalty=2 * len(data) * alpha)
    )
    data = standardised(data, expected["formula"].split()[0])
    coef = blm.Model(expected["formula"], data, prior=prior).find_map().coef[answer.index]
    assert (coef - answer).abs().max() < 1e-8 * answer.drop("Intercept").abs().max()
    assert list(coef == 0) == list(answer == 0)


def test_both_modes_of_the_eye_data():
    data, _ = reference("r-eyedata")
    priors = {"prior": blm.Laplace(scale=0.0037), "sigma2": blm.InverseGamma(0.001, 0.001)}
    mode = blm.Model("trim32 ~ .", data, standardize=True, **priors).find_map()
    (other,) = mode.other_modes
    assert {200 - len(mode.zeros), 200 - len(other.zeros)} == {19, 116}
    assert mode.point.log_density > other.point.log_density
    assert f"{200 - len(other.zeros)} non-zero slopes" in " ".join(mode.notes)


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize("name", ["r-hitters", "r-penguins", "r-stackloss"])
def test_maximum_likelihood(name):
    data, expected = reference(name)
    model = blm.Model(expected["formula"], data, prior=blm.Flat(), sigma=blm.Flat())
    answer = column(expected["mle"]["coefficients"], "estimate")
    np.testing.assert_allclose(coefficients(model)[answer.index], answer, rtol=1e-6)
    assert model.find_map().sigma == pytest.approx(expected["mle"]["sigma_mle"], rel=1e-6)


@pytest.mark.parametrize("name", ["r-cbpp", "r-default", "r-ships", "r-warpbreaks"])
def test_generalised_maximum_likelihood(name):
    data, expected = reference(name)
    formula, keywords = expected["formula"], {"family": expected["family"], "prior": blm.Flat()}
    if "exposure" in expected:
        formula += f" + offset(log({expected['exposure']}))"
        with pytest.raises(blm.BayeslmError, match="'service' is 0"):
            blm.Model(formula, data, **keywords)
        data = data[data[expected["exposure"]] > 0]
    model = blm.Model(formula, data, trials=expected.get("trials"), **keywords)
    answer = column(expected["mle"]["coefficients"], "estimate")
    np.testing.assert_allclose(coefficients(model)[answer.index], answer, rtol=1e-6)
    assert model.find_map().point.log_density == pytest.approx(expected["mle"]["loglik"])
    assert model.check_map().ok


@pytest.mark.parametrize("table", ["table_4_2", "table_4_3"])
def test_the_elements_of_statistical_learning_on_heart_disease(table):
    data, expected = reference("esl-saheart")
    model = blm.Model(expected[table]["formula"], data, family="bernoulli", prior=blm.Flat())
    printed = column(expected[table]["coefficients"], "estimate")
    assert (coefficients(model) - printed).abs().max(skipna=False) <= 0.0005
    R = (
        model.find_map().point.local.R
        @ model.declaration.problem.parameters(np.eye(len(printed))).T
    )
    errors = pd.Series(np.sqrt(np.diag(np.linalg.inv(R.T @ R))), model.declaration.names)
    assert (errors - column(expected[table]["coefficients"], "se")).abs().max() <= 0.0005
