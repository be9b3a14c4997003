import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayeslm as blm
from tests.cases import frame, orthogonal, synthetic


def test_the_default_leaves_a_curve_in_years_at_least_squares():
    year = np.arange(1990.0, 2021)
    y = 0.05 * (year - 2005) ** 2 + np.random.default_rng(0).normal(0, 0.5, len(year))
    data, formula = pd.DataFrame({"year": year, "y": y}), "y ~ year + I(year**2)"
    model = blm.Model(formula, data)
    summary = model.sample(seed=1).summary()
    least_squares = blm.Model(formula, data, prior=blm.Flat()).find_map().coef
    assert ((summary["map"] - least_squares) / summary["sd"]).abs().max() < 0.02
    assert "weak prior" in str(model)


@given(
    powers=st.lists(st.integers(-12, 12), min_size=4, max_size=4),
    shift=st.sampled_from([0, 1e3]),
    prior=st.sampled_from([None, blm.Normal(), blm.Laplace()]),
)
def test_units_change_nothing_but_units(powers, shift, prior):
    X, y = synthetic(30, 3)
    units, unit = 10.0 ** np.array(powers[:3]), 10.0 ** powers[3]
    before, after = (
        blm.Model.from_arrays(*data, prior=prior).sample(seed=1).summary().loc["x0":"sigma"]
        for data in ((X, y), ((X + shift) * units, (y + shift) * unit))
    )
    back = np.r_[units, 1] / unit
    np.testing.assert_allclose(after["map"] * back, before["map"], rtol=1e-6)
    assert np.all(np.abs(after["mean"] * back - before["mean"]) < 5 * np.sqrt(2) * before["mcse"])


def test_the_printed_model_has_the_priors_the_rows_and_the_reference_levels():
    data = frame(*synthetic(20, 1)).assign(g=list("abcd") * 5)
    data.loc[3, "x0"] = np.nan
    with pytest.warns(blm.BayeslmWarning, match="1 in 'x0'"):
        model = blm.Model(
            "y ~ .",
            data,
            prior=blm.Laplace(penalty=4),
            term_priors={"g": blm.Flat()},
            sigma2=blm.InverseGamma(2, 1),
        )
    for text in ("Laplace(0, 0.5·σ²)", "term g", "σ² ~ InverseGamma(2, 1)", "19 of 20", "g = a"):
        assert text in str(model)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"term_priors": {"x11": blm.Flat()}}, "Did you mean 'x1'.*'x1', 'x2'"),
        ({"family": "gausian"}, "Did you mean 'gaussian'"),
        ({"prior": "laplace"}, "takes a prior"),
        ({"prior": blm.Laplace}, "takes a prior"),
        ({"prior": blm.Jeffreys()}, "prior for the noise"),
        ({"intercept": blm.Normal()}, "needs a scale"),
        ({"sigma": blm.Normal(penalty=1)}, "plain scale"),
        ({"sigma": 0}, "positive number"),
        ({"sigma": 1, "sigma2": 1}, "not both"),
        ({"standardize": "yes"}, "True, False or None"),
        ({"trials": np.full(8, 20)}, "trials"),
    ],
)
def test_a_mistaken_keyword_is_named(keywords, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model("y ~ .", orthogonal(), **keywords)


def test_a_constant_response_is_refused():
    with pytest.raises(blm.BayeslmError, match="'y' is constant"):
        blm.Model("y ~ .", orthogonal().assign(y=0.1))


@pytest.mark.parametrize("prior", [blm.Normal, blm.Laplace, lambda *given: blm.StudentT(3, *given)])
def test_a_location_and_a_scale_must_be_named(prior):
    for arguments in ([5], [5, 0.5]):
        with pytest.raises(blm.BayeslmError, match=r"loc=\.\.\., scale=\.\.\."):
            prior(*arguments)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_group_effects_need_no_coefficient_beside_them(family, tmp_path):
    rng, g = np.random.default_rng(0), np.arange(400) % 8
    data = pd.DataFrame({"g": g, "y": rng.poisson(np.exp(rng.normal(size=8))[g])})
    fit = blm.Model("y ~ 0 + (1 | g)", data, family=family).sample(seed=1)
    means = fit.predict({"g": np.arange(8)})["mean"]
    np.testing.assert_allclose(means, data.groupby("g").y.mean(), atol=0.1)
    assert "sd(1|g)" in fit.report(tmp_path / "report.html").read_text()
    with pytest.raises(blm.BayeslmError, match="no coefficients to check"):
        fit.model.check_map()
