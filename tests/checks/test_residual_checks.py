"""The checks find the textbook violations, name a remedy that works, and seldom cry wolf."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import signal

import bayeslm as blm
from bayeslm.families.base import Given
from bayeslm.families.registry import family_named


def noise(n, columns=3):
    return np.random.default_rng(0).standard_normal((columns, n))


def checked(formula, data, **keywords):
    return blm.Model(formula, data, **keywords).sample(seed=1).check_residuals()


@pytest.mark.parametrize("n", [100, 20_000])
def test_autocorrelation_is_found_and_a_lagged_response_answers_it(n):
    y = signal.lfilter([1], [1, -0.6], noise(n)[0])
    data = pd.DataFrame({"t": range(n), "y": y, "before": np.r_[0, y[:-1]]})
    found = checked("y ~ t", data)
    assert "no model of autocorrelated noise" in found.verdict.details[-1]
    assert found.table.loc["correlation in row order", "observed"] == pytest.approx(0.6, abs=0.15)
    assert checked("y ~ t + before", data).ok


def test_rows_sorted_by_the_response_are_no_sign_of_autocorrelation():
    x, e, _ = noise(200)
    data = pd.DataFrame({"x": x, "y": x + e}).sort_values("y")
    assert checked("y ~ x", data).ok
    assert checked("y ~ x", data.assign(y=data.y > 0), family="bernoulli").ok


def test_spread_is_tested_along_a_predictor_that_has_no_effect():
    x, z, e = noise(200)
    found = checked("y ~ x + z", {"x": x, "z": z, "y": x + e * np.where(np.abs(z) < 0.6, 3, 1)})
    assert "spread changes with 'z'" in found.verdict.details[0]
    assert found.predictors[0] == "z"


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
def test_the_spline_that_a_caution_names_removes_the_curvature(family):
    x, z, e = noise(400)
    y = x + 0.7 * (z**2 - 1) + e
    data = {"x": x, "my z": z, "y": y > 0 if family == "bernoulli" else y}
    advice = checked("y ~ x + `my z`", data, family=family).verdict.details[0]
    spline = re.search(r"cr\(.*?\)", advice)[0]
    assert checked(f"y ~ x + {spline}", data, family=family).ok


@pytest.mark.parametrize("name", [int, "s{}".format], ids=["numbers", "text"])
def test_shuffled_repeats_are_found_in_a_column_that_the_model_leaves_out(name):
    x, u, e = noise(150)
    g = np.random.default_rng(1).permutation(150) // 5
    data = pd.DataFrame({"x": x, "subject": map(name, g.tolist()), "y": x + u[g] + e})
    assert "(1 | subject)" in checked("y ~ x", data).verdict.details[-1]
    assert "within" not in checked("y ~ x + (1 | subject)", data).verdict.headline
    unaware = blm.Model("y ~ x", data[["x", "y"]]).sample(seed=1)
    assert "within" not in unaware.check_residuals().verdict.headline
    assert "within 'group'" in unaware.check_residuals(by=g).verdict.headline


def test_a_predictor_that_is_left_out_is_not_taken_for_clusters():
    x, z, e = noise(300)
    age = np.round(40 + 10 * z)
    assert checked("y ~ x", {"x": x, "age": age, "y": x + age / 10 + e}).ok


def test_excess_zeros_are_named_and_have_their_own_bar():
    rng = np.random.default_rng(0)
    y = rng.poisson(60 * rng.gamma(8, 1 / 8, 300)) * (rng.random(300) > 0.2)
    y[:3] = 1
    fit = blm.Model("y ~ 1", {"y": y}, family="negative_binomial").sample(seed=1)
    assert "no zero-inflated or hurdle model" in fit.check_predictive().verdict.details[-1]
    figure = fit.plot_rootogram()
    assert figure.axes[0].patches[0].get_height() == np.sum(y == 0)
    pyplot.close(figure)


def test_binned_residuals_are_the_bins_means():
    e, f = noise(90)[0], np.arange(90) % 3
    data = pd.DataFrame({"f": np.array(list("abc"))[f], "y": e * (1 + f)})
    fit = blm.Model("y ~ f", data, sigma=3).sample(seed=1)
    figure = fit.plot_binned_residuals("f")
    sizes = (data.y - data.y.groupby(f).transform("mean")).abs().groupby(f).mean() / 3
    np.testing.assert_allclose(figure.axes[1].collections[1].get_offsets()[:, 1], sizes, atol=0.05)
    pyplot.close(figure)
    with pytest.raises(blm.BayeslmError, match="no predictor 'g'"):
        fit.plot_binned_residuals("g")


def test_r_squared_prints_a_summary_and_is_an_array_of_draws():
    x, e, _ = noise(200)
    draws = blm.Model.from_arrays(x, x + e).sample(seed=1).r_squared()
    assert f"R² {np.median(draws):.3f}, with 95% interval" in str(draws)
    assert isinstance(draws, np.ndarray)
    assert isinstance(draws.mean(), float)
    for derived in (draws[:5], 1 - draws, np.quantile(draws, [0.1, 0.9]), draws.round(2)):
        assert type(derived) is np.ndarray


def test_a_shape_that_leans_on_its_default_prior_is_only_noted():
    x, e, _ = noise(100)
    fits = (
        blm.Model.from_arrays(x, x + e, family="student_t", df=df).sample(seed=1)
        for df in (None, blm.InverseGamma(2, 10))
    )
    assert [fit.sensitivity().verdict.status for fit in fits] == ["note", "caution"]


@pytest.mark.parametrize("prior", [None, blm.Flat()], ids=["default", "flat"])
def test_a_wide_prior_is_no_conflict_with_rare_events_or_strong_effects(prior):
    x, z, e = noise(400)
    counts = np.random.default_rng(1).poisson(np.exp(1 + x))
    for family, y in {"bernoulli": x + e > 2, "poisson": counts}.items():
        model = blm.Model("y ~ x + z", {"x": x, "z": z, "y": y}, family=family, prior=prior)
        assert model.check_prior().ok


def test_an_intercept_prior_that_rules_out_rare_events_is_a_conflict():
    y, intercept = noise(400)[0] > 1.5, blm.Normal(scale=0.2)
    assert (
        not blm.Model("y ~ 1", {"y": y}, family="bernoulli", intercept=intercept).check_prior().ok
    )


def true_model(family, n, rng):
    """Three numbers and a factor as predictors, and two unused columns that could mark clusters."""
    X, g = rng.standard_normal((n, 3)), rng.permutation(n) // 5
    X[:, 2] = rng.uniform(-2, 2, n)
    data = pd.DataFrame(X, columns=list("abc")).assign(f=rng.permutation(n) % 3, g=g)
    data["site"] = rng.choice(list("stuvwxyz"), n)
    eta = X @ [0.5, -0.3, 0] + 0.3 * (data.f == 1).to_numpy()
    formula, keywords = "y ~ a + b + c + C(f)", {"family": family}
    if family == "groups":
        formula, keywords = f"{formula} + (1 | g)", {"family": "gaussian"}
        eta += rng.normal(0, 0.5, n)[g]
    if family == "binomial":
        keywords["trials"] = 8
    law = family_named(keywords["family"], None)
    given = Given(eta + law.has_link("log"), 0.5, 4.0, keywords.get("trials", 1))
    return blm.Model(formula, data.assign(y=law.simulate(rng, given)), **keywords)


FAMILIES = ["gaussian", "student_t", "gamma", "bernoulli", "binomial", "poisson"]
FAMILIES += ["negative_binomial", "groups"]


def doubts(fit):
    """The cautions and failures among the verdicts that a report on a true model shows."""
    checks = [fit.check_predictive(), fit.check_residuals(), fit.sensitivity(), fit.diagnose()]
    checks += [fit.model.check_prior(fit.sampler.seed), fit.loo(), fit.compare_map()]
    if fit.outline.family.discrete and not fit.model.declaration.problem.yes_or_no:
        checks.append(fit.check_dispersion())
    verdicts = [fit.check_calibration(), *(check.verdict for check in checks)]
    return [v.headline for v in verdicts if v.status in ("caution", "fail")]


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore::bayeslm.BayeslmWarning")
def test_under_a_tenth_of_reports_on_true_models_raise_a_doubt():
    rng = np.random.default_rng(0)
    cases = [(family, n) for family in FAMILIES for n in (40, 40, 100, 100, 400)] * 3
    found = {
        (*case, seed): doubts(true_model(*case, rng).sample(seed=seed))
        for seed, case in enumerate(cases)
    }
    alarms = {case: headlines for case, headlines in found.items() if headlines}
    print(f"{len(alarms)} of {len(found)} reports raise a doubt", *alarms.items(), sep="\n")
    assert len(alarms) < 0.1 * len(found)
