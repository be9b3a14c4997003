"""Means, contrasts and slopes, against algebra and against predictions averaged by hand."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.special import expit, logit

import bayeslm as blm
from tests.cases import GLMS, frame, generalised

TRIAL = blm.datasets.load("trial")


@pytest.fixture(scope="module")
def linear():
    return blm.Model("change ~ arm * age + sex + I(baseline**2)", TRIAL).sample(seed=1)


@pytest.fixture(scope="module")
def logistic():
    return blm.Model("dizzy ~ arm + age", TRIAL, family="bernoulli").sample(seed=1)


def by_hand(fit, rows, weights=None):
    draws = fit.predict_draws(rows, "mean").values.reshape(-1, len(rows))
    return np.average(draws, axis=1, weights=weights)


def test_an_interaction_is_averaged_over_the_rows(linear):
    b, found = linear.draws(), linear.contrasts("arm", draws=True)
    assert list(found) == ["low - placebo", "high - placebo"]
    expected = b["arm[T.high]"] + b["arm[T.high]:age"] * TRIAL.age.mean()
    np.testing.assert_allclose(found["high - placebo"], expected)
    row = linear.contrasts("arm", rope=(-9, -7), prob=0.8).loc["high - placebo"]
    ends = expected.quantile([0.1, 0.5, 0.9])
    shares = (expected > 0).mean(), expected.between(-9, -7).mean()
    np.testing.assert_allclose(row, [expected.mean(), expected.std(), *ends, *shares])
    assert list(row.index) == ["mean", "sd", "lower", "median", "upper", "p_positive", "in_rope"]


def test_slopes_are_derivatives(linear):
    b = linear.draws()
    found = linear.slopes("age", by="arm", draws=True)
    np.testing.assert_allclose(found["low"], b["age"] + b["arm[T.low]:age"], atol=1e-8)
    square = b[next(name for name in b if "baseline" in name)]
    found = linear.slopes("baseline", draws=True)["baseline"]
    np.testing.assert_allclose(found, 2 * square * TRIAL.baseline.mean(), rtol=1e-6)
    np.testing.assert_allclose(linear.slopes("baseline", at=100, draws=True)[100], 200 * square)


def test_pairs_and_their_labels(linear):
    assert list(linear.contrasts("arm", pairs="adjacent").index) == ["low - placebo", "high - low"]
    assert len(linear.contrasts("arm", pairs="all")) == 3
    assert list(linear.contrasts("age", at=[60, 40.5]).index) == ["40.5 - 60"]
    assert linear.means("arm", at={"age": [40, 60]}, by="sex").index[1] == ("placebo", 40, "male")
    np.testing.assert_allclose(linear.contrasts("age"), linear.slopes("age"), atol=1e-7)


def test_each_scale_of_a_logistic_contrast(logistic):
    low, high = (by_hand(logistic, TRIAL.assign(arm=arm)) for arm in ("placebo", "high"))
    expected = {
        "difference": high - low,
        "ratio": high / low,
        "odds_ratio": np.exp(logit(high) - logit(low)),
        "link": logistic.draws()["arm[T.high]"],
    }
    for scale, draws in expected.items():
        np.testing.assert_allclose(
            logistic.contrasts("arm", scale=scale, draws=True).iloc[:, 1], draws
        )
    ratio = logistic.contrasts("arm", scale="ratio")["p_positive"]
    assert ratio["low / placebo"] == logistic.contrasts("arm")["p_positive"]["low - placebo"]
    chance = expit(logistic.predict_draws(kind="link").values.reshape(-1, len(TRIAL)))
    slope = (chance * (1 - chance)).mean(axis=1) * logistic.draws()["age"]
    np.testing.assert_allclose(logistic.slopes("age", draws=True)["age"], slope, rtol=1e-5)


@pytest.mark.parametrize(("family", "link"), GLMS)
def test_every_family_fresh_loaded_and_without_its_data(family, link, tmp_path):
    X, y, keywords = generalised(family, link, 80, 2)
    trials = keywords["trials"]
    data = frame(X, y).assign(n=1 if trials is None else trials)
    keywords["trials"] = None if trials is None else "n"
    fit = blm.Model("y ~ x0 * x1", data, **keywords).sample(seed=1)
    # Events in all rows, over trials in all rows.
    expected = by_hand(fit, data.assign(x0=1.0)) / data.n.mean()
    bare = blm.load(fit.save(tmp_path / "bare.nc", data=False))
    for found in (
        fit.means("x0", at=1, draws=True),
        blm.load(fit.save(tmp_path / "fit.nc")).means("x0", at=1, draws=True),
        bare.means("x0", at=1, data=data.drop(columns=["y", "x0"]), draws=True),
    ):
        np.testing.assert_allclose(found[1], expected)
    step = by_hand(fit, data.assign(x0=data.x0 + 1e-4)) - by_hand(
        fit, data.assign(x0=data.x0 - 1e-4)
    )
    slope = fit.slopes("x0", draws=True)["x0"]
    np.testing.assert_allclose(slope, step / 2e-4 / data.n.mean(), atol=1e-6)
    with pytest.raises(blm.BayeslmError, match="data="):
        bare.slopes("x0")
    assert bare.plot_effect("x0", data=data, points=True).axes[0].get_xlabel() == "x0"


def test_a_logged_response_with_weights_and_an_offset():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.lognormal(size=60), "w": rng.integers(1, 4, 60)})
    offset = rng.normal(size=60)
    data["y"] = np.exp(offset + rng.normal(size=60)) * data.x
    fit = blm.Model("log10(y) ~ log(x)", data, weights="w", offset=offset).sample(seed=1)
    b = fit.draws()
    noise = np.exp((np.log(10) * b["sigma"]) ** 2 / 2)
    expected = 10 ** b["Intercept"] * noise * np.average(10**offset, weights=data.w)
    np.testing.assert_allclose(fit.means("x", at=1, draws=True)[1], expected)
    given = fit.means("x", at=1, data=data.assign(offset=offset), draws=True)
    np.testing.assert_allclose(given[1], expected)
    slope = expected * np.log(10) * b["log(x)"]
    np.testing.assert_allclose(fit.slopes("x", at=1, draws=True)[1], slope, rtol=1e-6)


def test_post_stratification_with_a_state_that_was_not_polled():
    poll, census = blm.datasets.load("poll").iloc[:400], blm.datasets.load("census")
    model = blm.Model("support ~ age + (1 | state)", poll[poll.state != "Oak"], family="bernoulli")
    fit = model.sample(seed=1)
    found = fit.means(by="state", data=census, weights="N", draws=True)
    for state, cells in census.groupby("state"):
        np.testing.assert_allclose(found[state], by_hand(fit, cells, cells.N))
    assert found.std().idxmax() == "Oak"


def test_groups_are_fitted_typical_or_new():
    rng = np.random.default_rng(0)
    g, x = np.divmod(np.arange(120), 10)
    y = np.r_[4.0, np.ones(11)][g] * x + rng.normal(size=120)
    fit = blm.Model("y ~ x + (x | g)", {"g": g, "x": x, "y": y}).sample(seed=1)
    slope, own = fit.draws()["x"], fit.group_effects(total=True, draws=True)["x|g"]
    np.testing.assert_allclose(
        own.sub(slope, axis=0), fit.group_effects(draws=True)["x|g"], atol=1e-12
    )
    np.testing.assert_allclose(fit.slopes("x", by="g", draws=True), own, atol=1e-7)
    np.testing.assert_allclose(fit.slopes("x", draws=True)["x"], own.mean(axis=1), atol=1e-7)
    for groups in ("typical", "new"):
        np.testing.assert_allclose(
            fit.slopes("x", groups=groups, draws=True)["x"], slope, atol=1e-7
        )
    for held, expected in (({}, slope), ({"g": 0}, own["0"])):
        line = fit.plot_effect("x", **held).axes[0].lines[0].get_ydata()
        assert (line[-1] - line[0]) / 9 == pytest.approx(expected.mean())


def test_a_balanced_grid_weights_the_cells_equally():
    data = TRIAL[(TRIAL.sex == "male") | (TRIAL.index % 3 == 0)]
    fit = blm.Model("change ~ arm * sex", data, prior=blm.Flat()).sample(seed=1)
    cells = data.groupby(["arm", "sex"]).change.mean().unstack()
    for balanced, shares in ((True, 0.5), (False, data.sex.value_counts(normalize=True))):
        found = fit.means("arm", balanced=balanced)
        error = found["sd"] / np.sqrt(len(fit.draws()))
        assert ((found["mean"] - (cells * shares).sum(axis=1)).abs() < 4 * error).all()


def test_dates_and_truth_values():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40), "on": [True, False] * 20})
    data["y"] = 0.5 * np.arange(40) + data.on + rng.normal(size=40)
    with pytest.warns(blm.BayeslmWarning, match="days"):
        fit = blm.Model("y ~ day + on", data).sample(seed=1)
    b = fit.draws()
    np.testing.assert_allclose(fit.slopes("day", draws=True)["day"], b["day"], rtol=1e-5)
    week = fit.contrasts("day", at=["2024-01-01", "2024-01-08"], draws=True)
    np.testing.assert_allclose(week["2024-01-08 - 2024-01-01"], 7 * b["day"])
    np.testing.assert_allclose(fit.contrasts("on", draws=True)["True - False"], b.iloc[:, 2])
    assert len(fit.plot_effect("day", by="on", points=True).axes[0].lines) == 2


def test_a_plot_shows_the_means_in_the_given_axes(linear, logistic):
    figure, ax = pyplot.subplots()
    assert linear.plot_effect("age", by="arm", points=True, ax=ax, sex="male") is figure
    ends = linear.means("age", at={"age": 79, "sex": "male"}, by="arm")["mean"]
    np.testing.assert_allclose([line.get_ydata()[-1] for line in ax.lines], ends)
    points = [c for c in ax.collections if type(c).__name__ == "PathCollection"]
    assert sum(len(c.get_offsets()) for c in points) == (TRIAL.sex == "male").sum()
    assert logistic.plot_effect("age").axes[0].get_ylabel() == "probability of dizzy"


@pytest.mark.parametrize(
    ("method", "name", "keywords", "message"),
    [
        ("means", "armm", {}, "Did you mean 'arm'"),
        ("means", "change", {}, "no predictor 'change'"),
        ("means", "arm", {"at": ["hihg"]}, "Did you mean 'high'"),
        ("means", "age", {"at": ["old"]}, "numbers"),
        ("means", "age", {"at": []}, "one or more"),
        ("means", "arm", {"by": "arm"}, "cannot split"),
        ("means", "arm", {"by": "clinic"}, "pass data="),
        ("means", "arm", {"groups": "all"}, "fitted"),
        ("means", "arm", {"weights": -1}, "negative"),
        ("means", "arm", {"data": TRIAL[["arm"]]}, "no column"),
        ("contrasts", "age", {"at": [40]}, "two different"),
        ("contrasts", "arm", {"rope": (2, -2)}, "lower and an upper"),
        ("contrasts", "arm", {"scale": "odds_ratio"}, "probabilities"),
        ("contrasts", "arm", {"scale": "ratio"}, "positive means"),
        ("slopes", "arm", {}, "contrasts"),
    ],
)
def test_a_mistake_is_named(linear, method, name, keywords, message):
    with pytest.raises(blm.BayeslmError, match=message):
        getattr(linear, method)(name, **keywords)


def test_a_jump_has_no_slope():
    fit = blm.Model("change ~ age + I(age > 60)", TRIAL).sample(seed=1)
    with pytest.raises(blm.BayeslmError, match="jumps"):
        fit.slopes("age")


def test_a_column_that_also_names_groups_has_a_slope_only_across_them():
    fit = blm.Model("change ~ age + (1 | age)", TRIAL).sample(seed=1)
    with pytest.raises(blm.BayeslmError, match="names the groups"):
        fit.slopes("age")
    found = fit.slopes("age", groups="new", draws=True)
    np.testing.assert_allclose(found["age"], fit.draws()["age"], atol=1e-8)


def test_memory_does_not_grow_with_draws_by_rows(logistic):
    rows = pd.DataFrame({"age": np.linspace(35, 79, 20_000)})
    tracemalloc.start()
    logistic.contrasts("arm", at=["placebo", "high"], data=rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * len(logistic.draws()) * 8 / 20


def test_estimates_and_names_in_quotes():
    fit = blm.Model("change ~ arm + I(sex == 'male')", TRIAL).sample(seed=1)
    b = fit.draws()
    assert list(b) == list(fit.summary().index)
    found = fit.estimate("exp('arm[T.high]' - \"arm[T.low]\")", draws=True).iloc[:, 0]
    np.testing.assert_allclose(found, np.exp(b["arm[T.high]"] - b["arm[T.low]"]))
    male = b.columns[3]
    for spelling in (male, male.replace("'", '"'), f"'{male}'", f'"{male}"', f"`{male}`"):
        assert fit.probability(f"{spelling} > 0") == (b[male] > 0).mean()
    with pytest.raises(blm.BayeslmError, match="not a finite number"):
        fit.estimate("log(arm[T.high])")


def test_exponentiated_summaries_and_tables(logistic, linear):
    ratios = np.exp(logistic.draws())
    summary = logistic.summary(exp=True)
    np.testing.assert_allclose(summary[["mean", "median"]], np.c_[ratios.mean(), ratios.median()])
    line = logistic.table("latex", exp=True).splitlines()[6]
    assert line.startswith(f"arm high vs placebo & {ratios['arm[T.high]'].median():.2f} & [")
    with pytest.warns(blm.BayeslmWarning, match="not a ratio"):
        assert linear.summary(exp=True).loc["sigma"].equals(linear.summary().loc["sigma"])


def test_names_in_a_table_stay_text():
    data = TRIAL.rename(columns={"age": r"<b>a_b|\input{c}&%"}).iloc[:, [3, 5]]
    fit = blm.Model("change ~ .", data).sample(seed=1)
    assert r"b\textgreater{}a\_b\textbar{}\textbackslash{}input\{c\}\&\% &" in fit.table("latex")
    assert r"| &lt;b&gt;a\_b\|\\input\{c\}&amp;% |" in fit.table("markdown")
    assert "<b>" not in fit.table("html")
