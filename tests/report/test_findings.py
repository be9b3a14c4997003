"""The report speaks of effects in the reader's terms."""

import html
import re

import numpy as np
import pytest
from scipy.special import expit

import bayeslm as blm
from bayeslm.report.findings import Reading, findings

TRIAL = blm.datasets.load("trial")


def points(formula, data, **keywords):
    fit = blm.Model(formula, data, **keywords).sample(seed=1)
    return fit, findings(fit, Reading.of(fit))


def figures_in(text):
    return [float(word) for word in re.findall(r"-?\d+\.?\d*", text.replace("95%", ""))]


def test_an_interaction_is_given_on_average_and_by_level():
    fit, found = points("change ~ arm * age", TRIAL)
    dose = next(
        point for point in found if point.text.startswith("Where arm is high, change is lower")
    )
    expected = -fit.contrasts("arm").loc["high - placebo", ["mean", "upper", "lower"]]
    assert figures_in(dose.text) == pytest.approx(expected.tolist(), rel=0.005)
    age = next(point for point in found if "unit of age" in point.text)
    slopes = [figures_in(line)[0] * (-1 if "lower by" in line else 1) for line in age.details]
    assert slopes == pytest.approx(fit.slopes("age", by="arm")["mean"].tolist(), rel=0.005)


def test_a_large_odds_ratio_is_so_many_times():
    rng, treated = np.random.default_rng(0), np.arange(600) % 2
    data = {"t": treated, "y": rng.random(600) < expit(4.3 * treated - 2)}
    fit, found = points("y ~ t", data, family="bernoulli")
    ratio = np.exp(fit.draws()["t"]).median()
    assert f"The odds are {ratio:.1f} times as high" in found[0].text
    assert figures_in(found[0].text)[1] == pytest.approx(
        100 * fit.contrasts("t")["mean"].item(), 0.005
    )


def test_a_curve_is_given_at_its_peak():
    x = np.linspace(0, 10, 101)
    data = {"x": x, "y": 20 - (x - 5) ** 2 + np.random.default_rng(0).normal(size=101)}
    text = points("y ~ cr(x, df=5)", data)[1][0].text
    assert figures_in(text)[4:6] == pytest.approx([5, 20], abs=0.6)


def test_no_internal_name_is_in_prose_or_on_an_axis(tmp_path):
    formula = "change ~ C(arm) * cr(age, df=4)"
    text = blm.Model(formula, TRIAL).sample(seed=1).report(tmp_path / "a.html").read_text("utf-8")
    anchors = re.findall('<section id="(.*?)"', text)
    assert anchors.index("effects") < anchors.index("checks") < anchors.index("map")
    prose = re.sub('<(table|pre|style).*?</\\1>|<section id="model">.*', "", text, flags=re.S)
    prose = html.unescape(re.sub("<.*?>", " ", prose, flags=re.S))
    assert not re.findall(r"\S*(?:\[T\.|cr\(age)\S*", prose)


def test_a_predictor_that_cannot_change_alone_is_said_to_be_so():
    data = TRIAL.assign(ceiling=TRIAL.age + 1 + TRIAL.index % 3)
    assert "cannot be averaged" in points("change ~ log(ceiling - age)", data)[1][0].text


def test_a_threshold_is_stated_as_a_step():
    x = np.arange(100.0)
    data = {"x": x, "y": 3 * (x > 40) + np.random.default_rng(0).normal(size=100)}
    fit, found = points("y ~ I(x > 40)", data)
    assert "in steps" in found[0].text
    _, below, above, _, step, *_ = figures_in(found[0].text)
    assert below <= 40 < above
    assert step == pytest.approx(fit.summary()["mean"].iloc[1], rel=0.005)


def test_decimal_years_keep_their_decimals():
    data = {"t": 2009 + np.arange(24) / 12, "y": np.sin(np.arange(24) / 4) + np.arange(24) % 2 / 9}
    years = re.findall(r"20\d\d\.?\d*", points("y ~ cr(t, df=6)", data)[1][0].text)
    assert len(set(years)) == len(years) >= 3


@pytest.mark.parametrize(
    ("formula", "family"), [("y ~ x + offset(log(x))", "poisson"), ("log(y) ~ x", "gamma")]
)
def test_no_ratio_is_given_where_the_link_is_not_all_that_changes(formula, family):
    x = np.arange(5.0, 45)
    data = {"x": x, "y": np.random.default_rng(0).poisson(4 * x)}
    assert "times as high" not in points(formula, data, family=family)[1][0].text


def test_the_points_of_a_rate_plot_are_rates():
    years = np.arange(100.0, 140)
    data = {"x": years % 7, "years": years, "y": np.random.default_rng(0).poisson(0.2 * years)}
    fit = blm.Model("y ~ x + offset(log(years))", data, family="poisson").sample(seed=1)
    dots = fit.plot_effect("x", points=True, years=1).axes[0].collections[-1].get_offsets()
    np.testing.assert_allclose(dots[:, 1], data["y"] / years)
