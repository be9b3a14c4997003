import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import bayeslm as blm
from tests.cases import frame, orthogonal, synthetic, z_score


@pytest.fixture(scope="module")
def ridge():
    return blm.Model("y ~ .", orthogonal(), prior=blm.Normal(scale=0.5), sigma=1).sample(
        25_000, seed=1
    )


def test_one_row_with_reordered_columns_and_no_response(ridge):
    new = {"x2": [0], "x1": [2]}
    assert ridge.model.find_map().predict(new).tolist() == pytest.approx([14])
    row, variance = ridge.predict(new, prob=0.9).iloc[0], 1 / 8 + 4 / 12
    expected = [14, *stats.norm.interval(0.9, 14, variance**0.5)]
    expected += stats.norm.interval(0.9, 14, (1 + variance) ** 0.5)
    # The standard error of a 5% quantile is 2.1 sd/√draws.
    np.testing.assert_allclose(row, expected, atol=4 * 2.1 * 1.21 / np.sqrt(100_000))
    assert list(row.index) == ["mean", "mean_lower", "mean_upper", "lower", "upper"]
    draws = ridge.predict_draws(new).values[..., 0]
    assert abs(z_score((draws - 14) ** 2, 1 + variance)) < 4


def test_a_missing_value_keeps_its_row(ridge):
    new = pd.DataFrame({"x1": [1, np.nan, -1], "x2": 0}, index=[7, 3, 9])
    for predict in (ridge.model.find_map().predict, lambda rows: ridge.predict(rows)["mean"]):
        with pytest.warns(blm.BayeslmWarning, match="1 in 'x1'"):
            found = predict(new)
        assert list(found.index) == [7, 3, 9]
        np.testing.assert_allclose(found, [12, np.nan, 8], atol=4 * 0.46 / np.sqrt(100_000))


def test_levels_come_from_training():
    fit = blm.Model("y ~ g", orthogonal().assign(g=list("aaaabbbb"))).sample(seed=1)
    assert fit.model.find_map().predict({"g": ["b"]})[0] == pytest.approx(7, abs=0.02)
    with pytest.raises(blm.BayeslmError, match=r"'g'.*'z'|'z'.*'g'"):
        fit.predict({"g": ["a", "z", "b"]})


def test_a_rows_prediction_does_not_depend_on_the_other_rows(ridge):
    data = orthogonal()
    np.testing.assert_allclose(
        ridge.predict(data.iloc[::-1]).loc[[5]], ridge.predict(data.iloc[[5]])
    )
    np.testing.assert_allclose(ridge.predict(), ridge.predict(data))


def test_a_logged_response_is_predicted_in_its_own_units():
    data = frame(*synthetic(40, 2)).assign(y=lambda d: np.exp(d.y / 2))
    fit = blm.Model("log(y) ~ .", data).sample(seed=1)
    logged = blm.Model("y ~ .", data.assign(y=np.log(data.y))).sample(seed=1)
    ours, theirs = fit.predict(data[:3]), logged.predict(data[:3])
    np.testing.assert_allclose(ours[["lower", "upper"]], np.exp(theirs[["lower", "upper"]]))
    mu = logged.predict_draws(data[:3], kind="mean").values
    lognormal = np.exp(mu + logged.samples.sigma[..., None] ** 2 / 2)
    np.testing.assert_allclose(ours["mean"], np.median(lognormal, axis=(0, 1)), rtol=1e-9)
    np.testing.assert_allclose(fit.predict_draws(data[:3]), np.exp(logged.predict_draws(data[:3])))
    gap = (
        fit.score(data)["value"]["nlpd"]
        - logged.score(data.assign(y=np.log(data.y)))["value"]["nlpd"]
    )
    assert gap == pytest.approx(np.log(data.y).mean())


def test_a_response_with_no_inverse_says_what_is_predicted():
    fit = blm.Model("I(y / x1) ~ x2", orthogonal()).sample(seed=1)
    with pytest.warns(blm.BayeslmWarning, match="predictions are of I"):
        fit.predict(orthogonal())


def test_an_array_offset_is_needed_again():
    X, y = synthetic(30, 2)
    fit = blm.Model.from_arrays(X, y, offset=np.arange(30.0)).sample(seed=1)
    shifted = fit.predict(X[:2], offset=[5, 5]) - fit.predict(X[:2], offset=[0, 0])
    np.testing.assert_allclose(shifted, 5)
    with pytest.raises(blm.BayeslmError, match="offset"):
        fit.predict(X[:2])


def test_scores_match_their_definitions(ridge):
    test = pd.DataFrame({"x1": [1.0, 0, -2], "x2": 0.0, "y": [12.5, 14, 5]})
    found, mean = ridge.score(test, prob=0.9), 10 + 2 * test.x1
    density = stats.norm.logpdf(test.y, mean, np.sqrt(1 + 1 / 8 + test.x1**2 / 12))
    squares = (test.y - ridge.predict(test)["mean"]) ** 2
    assert found.loc["squared_loss", ["value", "se"]].tolist() == pytest.approx(
        [squares.mean(), squares.sem()]
    )
    assert found.loc["nlpd", "value"] == pytest.approx(-density.mean(), abs=0.01)
    assert found.loc["coverage", "value"] == pytest.approx(2 / 3)
    assert found.loc["squared_loss", "baseline"] == pytest.approx(
        ((test.y - 10) ** 2).mean(), rel=0.02
    )


@pytest.mark.proof
@pytest.mark.parametrize("prior", [blm.Normal(scale=1), blm.Laplace(scale=1)], ids=repr)
def test_ninety_percent_intervals_cover_ninety_percent(prior):
    rng, covered = np.random.default_rng(0), []
    for seed in range(600):
        X, beta = rng.standard_normal((60, 4)), prior.law().rvs(4, random_state=rng)
        y = X @ beta + np.sqrt(2 / rng.gamma(3)) * rng.standard_normal(60)
        model = blm.Model.from_arrays(X[:10], y[:10], prior=prior, sigma2=blm.InverseGamma(3, 2))
        found = model.sample(seed=seed).predict(X[10:], prob=0.9)
        hits = [(found.lower < y[10:]) & (y[10:] < found.upper)]
        hits.append((found.mean_lower < X[10:] @ beta) & (X[10:] @ beta < found.mean_upper))
        covered.append(np.mean(hits, axis=1))
    print(np.mean(covered, axis=0), stats.sem(covered))
    assert np.abs(stats.ttest_1samp(covered, 0.9).statistic).max() < 3.5


@given(
    seed=st.integers(0, 999), prior=st.sampled_from([None, blm.Normal(), blm.Laplace(penalty=3)])
)
def test_row_order_and_weights_against_repeated_rows(seed, prior):
    rng = np.random.default_rng(seed)
    data = frame(*synthetic(20, 2, seed)).assign(
        g=rng.permutation(list("ab") * 10), w=rng.integers(1, 4, 20)
    )
    repeated = data.loc[data.index.repeat(data.w)].sample(frac=1, random_state=seed)
    weighted = blm.Model("y ~ x0 * g + x1", data, prior=prior, weights="w").sample(seed=1)
    plain = blm.Model("y ~ x0 * g + x1", repeated, prior=prior).sample(seed=1)
    a, b = weighted.summary(), plain.summary()
    np.testing.assert_allclose(a["map"], b["map"], rtol=1e-6, atol=1e-12)
    assert np.all(np.abs(a["mean"] - b["mean"]) < 5 * np.hypot(a["mcse"], b["mcse"]))
    assert weighted.loo().elpd == pytest.approx(plain.loo().elpd, abs=1.0)


def test_draws_by_rows_is_never_held_whole():
    X, y = synthetic(20_000, 3)
    fit = blm.Model.from_arrays(X, y).sample(draws=500, seed=1)
    blm.Model.from_arrays(X[:50], y[:50]).sample(seed=1).loo()
    tracemalloc.start()
    fit.loo(), fit.predict(X), fit.score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 2000 * 8 / 8
    with pytest.raises(blm.BayeslmError, match="more than the limit"):
        fit.predict_draws(np.zeros((200_000, 3)))


@pytest.mark.parametrize(
    ("formula", "keywords", "rule"),
    [
        ("y ~ x", {}, np.mean),
        ("sqrt(y) ~ x", {}, np.mean),
        ("y ~ x", {"family": "poisson"}, np.mean),
        ("log(y) ~ x", {"sigma": 0.5}, np.mean),
        ("log(y) ~ x", {}, np.median),
        ("y ~ x", {"family": "gamma"}, np.median),
    ],
)
def test_the_model_decides_whether_mean_is_a_mean_or_a_median(formula, keywords, rule):
    data = {"x": [1, 2, 3, 4, 5, 6], "y": [3, 30, 8, 90, 40, 400]}
    fit, new = blm.Model(formula, data, **keywords).sample(seed=1), {"x": [1, 3.5, 7]}
    expected = rule(fit.predict_draws(new, "mean").values, axis=(0, 1))
    np.testing.assert_allclose(fit.predict(new)["mean"], expected)


def grouped(family):
    rng, g = np.random.default_rng(0), np.arange(150) // 10
    eta = 1 + 1.5 * rng.normal(size=15)[g]
    y = {
        "poisson": rng.poisson(np.exp(eta)),
        "bernoulli": rng.logistic(size=150) < eta,
        "gaussian": np.exp(eta + rng.normal(size=150)),
    }[family]
    formula = "log(y) ~ (1 | g)" if family == "gaussian" else "y ~ (1 | g)"
    return blm.Model(formula, {"g": g, "y": y}, family=family).sample(seed=1)


@pytest.mark.parametrize("family", ["poisson", "bernoulli", "gaussian"])
def test_new_groups_get_one_prediction_which_averages_over_their_distribution(family):
    fit = grouped(family)
    found = fit.predict({"g": [f"new {k}" for k in range(40)]})
    np.testing.assert_allclose(found, np.tile(found.iloc[0], (40, 1)))
    draws = fit.draws()
    centre, sd = draws["Intercept"].to_numpy(), draws["sd(1|g)"].to_numpy()
    if family == "bernoulli":
        z = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)[:, None]
        averaged, rule = special.expit(centre + sd * z).mean(axis=0), np.mean
    else:
        averaged, rule = np.exp(centre + (sd**2 + draws.get("sigma", 0) ** 2) / 2), np.median
    assert found["mean"][0] == pytest.approx(rule(averaged), rel=1e-4)

    anywhere = pd.DataFrame(index=[0])
    population = fit.predict(anywhere, groups="new").iloc[0]
    ends = np.quantile(averaged, [0.025, 0.975], method="hazen")
    np.testing.assert_allclose(population[["mean_lower", "mean_upper"]], ends, rtol=1e-3)
    assert population[["lower", "upper"]].tolist() == found.iloc[0][["lower", "upper"]].tolist()
    typical = fit.predict_draws(anywhere, "link", groups="typical")
    np.testing.assert_allclose(typical.values.ravel(), centre)
    np.testing.assert_allclose(fit.means(groups="new", draws=True)["all"], averaged, rtol=2e-3)


def test_a_mean_that_rests_on_a_few_draws_is_flagged():
    fit = blm.Model("y ~ x", {"x": [0, 1, 2, 3], "y": [2, 1, 3, 2]}, family="poisson").sample(
        seed=1
    )
    with pytest.warns(blm.BayeslmWarning, match="Monte Carlo error"):
        fit.predict({"x": [40]})


def test_weights_that_add_up_to_one_are_questioned():
    with pytest.warns(blm.BayeslmWarning, match="add up to 1,"):
        blm.Model("y ~ .", orthogonal(), weights=np.full(8, 1 / 8), prior=blm.Normal(scale=1))
