"""The default prior leaves to the data whatever they determine, and says what they do not."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayeslm as blm
from bayeslm.families.base import Given
from bayeslm.families.registry import family_named
from tests.cases import GLMS, reference, synthetic

FAMILIES = [("gaussian", "identity"), *GLMS]


def quietly(*arguments, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", blm.BayeslmWarning)
        return blm.Model(*arguments, **keywords)


def estimates(model):
    """The slopes' mode, and their sds in the Normal approximation there."""
    mode = model.find_map()
    sds = np.linalg.norm(mode.point.normal_root, axis=0)[: len(mode.coef)]
    return pd.DataFrame({"map": mode.coef, "sd": sds}).drop("Intercept", errors="ignore")


def assert_left_at_maximum_likelihood(default, flat, names=slice(None)):
    ours, theirs = estimates(default).loc[names], estimates(flat).loc[names]
    assert ((ours["map"] - theirs["map"]) / theirs["sd"]).abs().max() < 0.05
    np.testing.assert_allclose(ours["sd"], theirs["sd"], rtol=0.02)


def awkward(kind, rng, n=120):
    """Data, η, a formula, one without its redundant columns, and the slopes that both share."""
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "a", "b"])
    eta, shared = 0.5 * data.x, slice(None)
    formula = plain = "x + a + b"
    if kind == "aliased":
        data["total"], formula, shared = data.a + data.b, "x + a + b + total", ["x"]
    elif kind == "empty cell":
        data["cell"] = np.arange(n) % 5 + 1
        data["f"], data["g"] = data.cell // 3, data.cell % 3
        formula, plain, shared = "x + C(f) * C(g)", "x + C(cell)", ["x"]
    elif kind == "polynomial":
        data["year"] = rng.integers(1990, 2020, n)
        eta, formula = 0.006 * (data.year - 2005) ** 2 - 0.5, "year + I(year**2)"
    elif kind == "skewed":
        data["x"] = -np.exp(2.5 * rng.normal(size=n))
        eta = 1 + 0.8 * data.x.clip(lower=-200)
    elif kind == "wild value":
        data.loc[0, "x"] = -1e6
        eta = 0.5 * data.x.clip(lower=-200)
    elif kind == "rare reference":
        data["f"], formula = np.r_[np.zeros(6), np.arange(n - 6) % 8 + 1], "x + C(f)"
    elif kind == "no intercept":
        data["f"], formula = np.arange(n) % 3, "0 + C(f) + x"
    return data, eta.to_numpy(), formula, formula if shared == slice(None) else plain, shared


@pytest.mark.parametrize(
    "kind",
    [
        "aliased",
        "empty cell",
        "polynomial",
        "skewed",
        "wild value",
        "rare reference",
        "no intercept",
    ],
)
@pytest.mark.parametrize(("family", "link"), FAMILIES)
def test_what_the_data_determine_stays_at_maximum_likelihood(family, link, kind):
    compared = 0
    for seed in range(4):
        rng = np.random.default_rng(seed)
        data, eta, formula, plain, shared = awkward(kind, rng)
        trials = 5 if family == "binomial" else None
        level = {"log": 12.0 if kind == "no intercept" else 1.0}.get(link, 0.0)
        given = Given(eta + level, 0.5, 3.0, trials or 1)
        data["y"] = family_named(family, link).simulate(rng, given)
        keywords = {"family": family, "link": link, "trials": trials}
        try:
            flat = blm.Model(f"y ~ {plain}", data, prior=blm.Flat(), **keywords)
        except blm.BayeslmError as error:
            if "separation" in str(error):
                continue
            raise
        assert_left_at_maximum_likelihood(quietly(f"y ~ {formula}", data, **keywords), flat, shared)
        compared += 1
    assert compared >= 2


@pytest.mark.parametrize("columns", [10, 13, 17, 20])
def test_many_columns_for_the_rows_are_not_shrunk(columns):
    X, y = synthetic(24, columns, noise=5)
    default, flat = (
        blm.Model.from_arrays(X, y, prior=prior).sample(4000, seed=1).summary()
        for prior in (None, blm.Flat())
    )
    error = np.hypot(default["mcse"], flat["mcse"])
    assert ((default["mean"] - flat["mean"]).abs() / error).max() < 4.5
    widths = [table["upper"] - table["lower"] for table in (default, flat)]
    np.testing.assert_allclose(*widths, rtol=0.08)


@pytest.mark.parametrize(
    ("case", "formula", "family"),
    [
        ("esl-prostate", "lpsa ~ . - train", "gaussian"),
        ("esl-saheart", "chd ~ sbp + tobacco + ldl + famhist + alcohol + age", "bernoulli"),
        ("r-default", "default ~ student + balance + income", "bernoulli"),
        ("r-warpbreaks", "breaks ~ wool * tension", "poisson"),
        ("r-warpbreaks", "breaks ~ wool * tension", "negative_binomial"),
        ("r-warpbreaks", "breaks ~ wool * tension", "gamma"),
    ],
)
@pytest.mark.outside
def test_the_reference_data_stay_at_maximum_likelihood(case, formula, family):
    data, _ = reference(case)
    models = (blm.Model(formula, data, family=family, prior=p) for p in (None, blm.Flat()))
    assert_left_at_maximum_likelihood(*models)


def test_aliased_columns_stay_wide_and_are_named():
    data, eta, formula, plain, _ = awkward("aliased", np.random.default_rng(0))
    data["y"] = eta + np.random.default_rng(1).normal(size=len(data))
    with pytest.warns(blm.BayeslmWarning, match="columns 'a', 'b', 'total' are linearly"):
        model = blm.Model(f"y ~ {formula}", data)
    sds = model.sample(seed=1).summary()["sd"]
    assert sds[["a", "b", "total"]].min() > 30 * sds["x"]
    assert "linearly dependent" in str(model)
    assert "linearly dependent" not in str(blm.Model(f"y ~ {plain}", data))


@pytest.mark.parametrize("level", [0, 3])
def test_a_level_that_loses_its_last_event_moves_no_other_result(level):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400), "f": np.arange(400) % 10})
    data["y"] = rng.poisson(np.exp(1 + 0.3 * data.x)) * (data.f != level)
    data.loc[level, "y"] = 1
    before = blm.Model("y ~ x + C(f)", data, family="poisson").find_map()
    with pytest.warns(blm.BayeslmWarning, match=rf"separation.*T\.{level or 1}"):
        after = blm.Model("y ~ x + C(f)", data.drop(level), family="poisson").find_map()
    others = data[data.f != level]
    np.testing.assert_allclose(after.predict(others), before.predict(others), rtol=0.01)
    assert after.predict(data[data.f == level]).sum() < 0.5


def test_a_skewed_predictor_that_separates_the_classes_still_classifies_them():
    dose = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100, 3000], 10)
    with pytest.warns(blm.BayeslmWarning, match="no bound on 'dose'"):
        model = blm.Model("y ~ dose", {"dose": dose, "y": dose > 2}, family="bernoulli")
    fit = model.sample(seed=1)
    low, high = fit.predict({"dose": [1, 3]})["mean"]
    assert low < 0.1 and high > 0.9  # noqa: PT018


def test_a_wild_predictor_value_leaves_a_robust_slope():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    data = {"x": np.r_[99_999, x[1:]], "y": x + 0.3 * rng.normal(size=60)}
    slope = blm.Model("y ~ x", data, family="student_t").sample(seed=1).summary().loc["x"]
    assert slope["lower"] < np.polyfit(x[1:], data["y"][1:], 1)[0] < slope["upper"] < 1.2


@pytest.mark.parametrize(("family", "columns"), [("gaussian", 11), ("poisson", 12)])
def test_shrinkage_begins_only_when_the_rows_run_out(family, columns):
    X, y = synthetic(12, columns)[0], np.arange(1, 13)
    assert "weak prior" in str(blm.Model.from_arrays(X[:, 1:], y, family=family))
    with pytest.warns(blm.BayeslmWarning, match="shrinks the slopes"):
        assert "learned scale" in str(blm.Model.from_arrays(X, y, family=family))


def test_a_term_with_its_own_prior_does_not_use_up_the_rows():
    X, y = synthetic(30, 40)
    terms = {f"x{j}": blm.Normal(scale=0.01) for j in range(3, 40)}
    default, flat = (
        blm.Model.from_arrays(X, y, term_priors=terms, prior=p) for p in (None, blm.Flat())
    )
    assert_left_at_maximum_likelihood(default, flat)


@pytest.mark.parametrize("sigma", ["se", 0.2, blm.Normal(loc=0.2, scale=0.001)], ids=str)
def test_responses_that_agree_leave_a_slope_as_uncertain_as_their_noise(sigma):
    data = {"y": [1.50, 1.51, 1.49, 1.50, 1.51, 1.50], "se": [0.2] * 6, "x": [0, 1] * 3}
    slope = estimates(blm.Model("y ~ x", data, sigma=sigma)).loc["x"]
    assert slope["sd"] == pytest.approx(0.2 * np.sqrt(2 / 3), rel=0.01)


def test_precise_studies_do_not_set_the_priors_for_the_others():
    rng = np.random.default_rng(0)
    se, x = np.r_[1e-4, 1e-4, np.full(18, 0.1)], np.arange(20) % 2
    data = {"s": np.arange(20), "se": se, "x": x, "y": np.r_[0, 0, x[2:] + rng.normal(0, 0.6, 18)]}
    table = blm.Model("y ~ x + (1 | s)", data, sigma="se").sample(seed=1).summary()
    assert table.loc["x", "lower"] < 1 < table.loc["x", "upper"]
    assert table.loc["sd(1|s)", "lower"] < 0.6 < table.loc["sd(1|s)", "upper"]


def test_slopes_of_a_skewed_predictor_can_vary_by_group():
    rng = np.random.default_rng(0)
    g, dose = np.repeat(np.arange(20), 8), np.tile([0, 0.3, 0.6, 1, 1.5, 2, 3, 3000], 20)
    y = rng.binomial(30, expit(rng.normal(1.5, 0.4, 20)[g] * dose - 2))
    model = blm.Model(
        "y ~ dose + (0 + dose | g)", {"g": g, "dose": dose, "y": y}, family="binomial", trials=30
    )
    sd = model.declaration.problem.groups[0].sds[0].prior
    assert 0.2 < sd.scale < 2
