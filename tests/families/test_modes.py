import numpy as np
import pandas as pd
import pymc as pm
import pytest
import statsmodels.api as sm
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor

import bayeslm as blm
from bayeslm.spec.problem import Problem
from tests.cases import GLMS, generalised

B = {"x": [-1, -1, -1, -1, 1, 1, 1, 1], "y": [1, 0, 0, 0, 1, 1, 1, 0]}
SEPARATED = {"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}


def logistic(data, formula="y ~ x", **keywords):
    return blm.Model(formula, data, family="bernoulli", **keywords)


def test_a_laplace_prior_gives_a_true_zero():
    slopes = [logistic(B, prior=blm.Laplace(scale=s)).find_map().coef["x"] for s in (1, 0.4)]
    assert slopes == [pytest.approx(0.510826, abs=1e-6), 0]


@pytest.mark.parametrize(("classes", "event"), [((False, True), "True"), (("no", "yes"), "yes")])
def test_the_event_is_printed_and_can_be_chosen(classes, event):
    data = {"x": B["x"], "y": [classes[value] for value in B["y"]]}
    model = logistic(data, prior=blm.Flat())
    assert model.find_map().coef["x"] == pytest.approx(np.log(3))
    assert f"probability of {event}" in str(model)
    assert logistic(data, prior=blm.Flat(), event=classes[0]).find_map().coef["x"] == pytest.approx(
        -np.log(3)
    )


def test_separation():
    mode = logistic(SEPARATED, "y ~ 0 + x", prior=blm.Normal(scale=2.5)).find_map()
    assert mode.coef["x"] == pytest.approx(1.981277, abs=1e-6)
    assert "only the prior bounds" in " ".join(mode.notes)
    assert logistic(B).find_map().separated == []
    with pytest.raises(blm.BayeslmError, match="separation: 'x'"):
        logistic(SEPARATED, prior=blm.Flat())
    with pytest.raises(blm.BayeslmError, match="same extreme outcome"):
        logistic({"x": B["x"], "y": [0] * 8})


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_a_level_with_no_events_is_named(family):
    X, y, _ = generalised(family, None, 200, 2)
    data = pd.DataFrame(X, columns=["a", "b"]).assign(
        g=["u", "v"] * 98 + ["w"] * 4, y=y * (np.arange(200) < 196)
    )
    with pytest.raises(blm.BayeslmError, match=r"separation: 'g\[T.w\]' can"):
        blm.Model("y ~ .", data, family=family, prior=blm.Flat())
    with pytest.warns(blm.BayeslmWarning, match=r"no bound on 'g\[T.w\]', so"):
        assert blm.Model("y ~ .", data, family=family).find_map().separated == ["g[T.w]"]


@pytest.mark.parametrize(
    ("y", "keywords", "message"),
    [
        ([0, 1.5, -1, 3], {"family": "poisson"}, "'y' must be a count.*row 1 has 1.5"),
        ([0, 1, 2, 0], {"family": "bernoulli"}, "'y' must be 0 or 1.*row 2 has 2"),
        ([0, 1, 4, 0], {"family": "binomial", "trials": 3}, "row 2 has 4"),
        ([0, 1, 2, 0], {"family": "binomial", "trials": 2.5}, "trials must be whole"),
        ([1, 0, 2, 3], {"family": "gamma"}, "above 0.*row 1 has 0"),
        ([-1, -2, -4, 1], {"link": "log"}, "cannot reach"),
        ([0, 1, 2, 0], {"family": "poisson", "link": "logit"}, "Choose from 'log'"),
        ([0, 1, 2, 0], {"family": "poisson", "sigma": 1}, "has no σ"),
        ([0, 1, 2, 0], {"df": 4}, "does not apply"),
        ([0, 1, 2, 0], {"family": "poisson", "link": np.log}, "bayeslm.Link"),
    ],
)
def test_impossible_input(y, keywords, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model("y ~ x", {"x": [1, 2, 3, 5], "y": y}, **keywords)


@pytest.mark.parametrize(("family", "link"), GLMS)
@pytest.mark.parametrize("prior", [None, blm.Laplace(penalty=40), blm.Normal()], ids=repr)
def test_the_check_passes(family, link, prior):
    X, y, keywords = generalised(family, link, 120, 5)
    check = blm.Model.from_arrays(X, y, prior=prior, **keywords).check_map()
    assert check.ok
    assert check.differences["find_MAP"] < 1e-5
    assert list(check.table["find_MAP"] == 0) == list(check.table["map"] == 0)
    ridge = not isinstance(prior, blm.Laplace)
    if link == "logit" or (ridge and family in ("poisson", "gamma", "gaussian")):
        assert check.differences["closed_form"] < 1e-6
    else:
        assert check.table["closed_form"].isna().all()


@pytest.mark.parametrize(("family", "link"), GLMS)
def test_wide_data_with_weights_and_an_offset(family, link):
    X, y, keywords = generalised(family, link, 20, 40)
    extras = {"weights": np.arange(20) % 2 + 1, "offset": np.sin(np.arange(20)) / 4}
    if family in ("gaussian", "gamma", "student_t"):
        extras["sigma2"] = blm.InverseGamma(3, 1)
    check = blm.Model.from_arrays(
        X, y, prior=blm.Laplace(scale=0.3), **keywords, **extras
    ).check_map()
    assert check.ok
    assert check.mode.zeros


def test_a_wrong_penalty_is_caught(monkeypatch):
    right = Problem.penalties
    monkeypatch.setattr(Problem, "penalties", lambda *a: tuple(1.001 * v for v in right(*a)))
    assert not logistic(B, prior=blm.Laplace(scale=1)).check_map().ok


@pytest.mark.parametrize(
    ("family", "prior", "peer"),
    [
        ("bernoulli", blm.Normal(scale=0.2), LogisticRegression(solver="newton-cholesky")),
        ("bernoulli", blm.Laplace(scale=0.2), LogisticRegression(solver="saga", l1_ratio=1)),
        ("poisson", blm.Normal(penalty=30), PoissonRegressor(solver="newton-cholesky")),
        ("gamma", blm.Normal(scale=0.05), GammaRegressor(solver="newton-cholesky")),
    ],
)
def test_equivalents_give_scikit_learns_fit(family, prior, peer):
    X, y, keywords = generalised(family, None if family == "bernoulli" else "log", 100, 4)
    mode = blm.Model.from_arrays(X, y, prior=prior, **keywords).find_map()
    peer.set_params(alpha=mode.equivalents["sklearn_alpha"], tol=1e-11, max_iter=100_000).fit(X, y)
    np.testing.assert_allclose(mode.coef[1:], np.ravel(peer.coef_), atol=1e-7)


@pytest.mark.filterwarnings("ignore:The .* link function does not respect")
def test_other_links_and_the_negative_binomial_against_statsmodels():
    links, families = sm.families.links, sm.families
    root = blm.Link(lambda eta: eta**2, "sqrt")
    inverse = blm.Link(lambda eta: 1 / eta, "inverse")
    for family, link, extra, theirs in [
        ("bernoulli", "probit", {}, families.Binomial(links.Probit())),
        ("bernoulli", "cloglog", {}, families.Binomial(links.CLogLog())),
        ("negative_binomial", "log", {"alpha": 4}, families.NegativeBinomial(alpha=0.25)),
        ("poisson", "log", {"link": root}, families.Poisson(links.Sqrt())),
        ("gamma", "log", {"link": inverse}, families.Gamma(links.InversePower())),
    ]:
        X, y, keywords = generalised(family, link, 150, 2)
        X = np.tanh(X - X.mean(axis=0))  # Keeps η above 0, where the last two links are monotone.
        ours = blm.Model.from_arrays(X, y, prior=blm.Flat(), **keywords | extra)
        expected = sm.GLM(y, sm.add_constant(X), theirs).fit(tol=1e-13).params
        np.testing.assert_allclose(ours.find_map().coef, expected, rtol=1e-6)
        assert ours.check_map().ok


def test_a_link_that_cannot_be_traced_says_so():
    with pytest.raises(blm.BayeslmError, match=r"pymc\.math"):
        logistic(B, link=blm.Link(lambda eta: max(float(eta), 0)))
    assert logistic(B, link=blm.Link(pm.math.sigmoid), prior=blm.Flat()).find_map().coef[
        "x"
    ] == pytest.approx(np.log(3))


def test_student_t_ignores_an_outlier():
    x = np.arange(20.0)
    y = 2 * x + np.sin(x) / 2 + 500 * (x == 18)
    assert blm.Model.from_arrays(x, y, family="student_t").find_map().coef["x0"] == pytest.approx(
        2, abs=0.05
    )


def test_a_rare_dummy_keeps_the_default_prior_sane():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"x": rng.normal(size=1000), "d": np.arange(1000) < 5, "y": rng.poisson(0.3, 1000)}
    )
    model = blm.Model("y ~ .", data, family="poisson")
    assert np.isfinite(model.check_prior().simulated).all()
    assert model.declaration.problem.blocks[1].spread(1.0)[1] < 20
    assert model.sample(seed=1).diagnose().ok
