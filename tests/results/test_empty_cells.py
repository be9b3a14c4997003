"""A result that the training rows say nothing about is wide, and warns."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bayeslm as blm


def fit_without(cell, formula, **keywords):
    grid = pd.MultiIndex.from_product([list("ABC"), list("uvw"), range(8)], names=["a", "b", "i"])
    data = grid.to_frame(index=False).loc[lambda d: d.a + d.b != cell]
    data["y"] = np.random.default_rng(0).poisson(20 + 5 * (data.a == "B"))
    with warnings.catch_warnings(action="ignore", category=blm.BayeslmWarning):
        return blm.Model(formula, data, **keywords).sample(seed=1)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("cell", ["Au", "Av", "Cw"])
@pytest.mark.parametrize("formula", ["y ~ 0 + a:b", "y ~ a * b"])
def test_only_the_empty_cell_is_wide(formula, cell, family, tmp_path):
    fit = fit_without(cell, formula, family=family)
    fit = blm.load(fit.save(tmp_path / "fit.nc", data=False))
    full = fit.predict({"a": ["B"], "b": ["v"]}).iloc[0]
    assert full["mean_upper"] - full["mean_lower"] < 10
    with pytest.warns(blm.BayeslmWarning, match="empty cell"):
        empty = fit.predict({"a": [cell[0]], "b": [cell[1]]}).iloc[0]
    assert empty["mean_lower"] < 5
    assert empty["mean_upper"] > 50


@pytest.mark.parametrize("prior", [None, blm.Flat(), blm.Laplace()], ids=str)
def test_a_contrast_with_an_empty_cell_is_wide(prior):
    fit = fit_without("Cw", "y ~ a * b", prior=prior)
    with pytest.warns(blm.BayeslmWarning, match="empty cell"):
        sds = fit.contrasts("a", by="b")["sd"].to_numpy()
    assert np.sort(sds)[-1] > 20 * np.sort(sds)[-2]


def test_a_predictor_that_never_varied_is_unknown_unless_the_prior_shrinks_it():
    data = {"x": np.arange(10.0), "z": np.zeros(10), "y": np.arange(10.0) % 3}
    new = {"x": [1, 1], "z": [0, 1]}
    with pytest.warns(blm.BayeslmWarning, match="Left out 'z'"):
        weak, lasso = (blm.Model("y ~ .", data, prior=p) for p in (None, blm.Laplace(scale=1)))
    with pytest.warns(blm.BayeslmWarning, match="say nothing"):
        seen, unseen = weak.sample(seed=1).predict(new)["mean_upper"]
    assert unseen > 10 * seen
    assert np.ptp(lasso.sample(seed=1).predict(new)["mean_upper"]) == 0


def test_the_report_turns_the_warning_into_one_caution(tmp_path):
    fit = fit_without("Cw", "y ~ a * b")
    page = fit.report(tmp_path / "a.html", predict={"a": ["C"], "b": ["w"]})
    assert page.read_text(encoding="utf-8").count("such as an empty cell. Those come from") == 1
