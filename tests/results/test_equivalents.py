"""Following the printed advice in another library gives the MAP."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import linear_model

import bayeslm as blm
from tests.cases import generalised

WEIGHTS = np.arange(90) % 3 + 1.0
OFFSET = np.sin(np.arange(90)) / 2
LINKS = {"logit": "Logit", "probit": "Probit", "cloglog": "CLogLog"}


def statsmodels_model(family, link, X, y, keywords):
    weights, offset = keywords.get("weights", np.ones(90)), keywords.get("offset", np.zeros(90))
    if family == "gaussian":
        return sm.WLS(y - offset, X, weights / keywords.get("sigma", 1) ** 2)
    distribution = sm.families.Poisson()
    if family != "poisson":
        distribution = sm.families.Binomial(getattr(sm.families.links, LINKS[link])())
    if family == "binomial":
        y = np.column_stack([y, keywords["trials"] - y])
    return sm.GLM(y, X, distribution, offset=offset, freq_weights=weights)


@pytest.mark.parametrize("prior", [blm.Normal(penalty=25), blm.Laplace(penalty=12)], ids=repr)
@pytest.mark.parametrize(
    ("family", "link", "keywords"),
    [
        ("gaussian", None, {}),
        ("gaussian", None, {"weights": WEIGHTS, "standardize": True}),
        ("gaussian", None, {"sigma": WEIGHTS, "offset": OFFSET}),
        ("gaussian", None, {"intercept": False}),
        ("bernoulli", "logit", {"weights": WEIGHTS}),
        ("bernoulli", "probit", {"offset": OFFSET}),
        ("binomial", "cloglog", {"weights": WEIGHTS}),
        ("poisson", None, {"weights": WEIGHTS, "offset": OFFSET, "standardize": True}),
    ],
)
def test_statsmodels(family, link, keywords, prior):
    X, y, extra = generalised(family, link, 90, 3)
    X, keywords = X - X.mean(axis=0), extra | keywords | {"family": family, "link": link}
    mode = blm.Model.from_arrays(X, y, prior=prior, **keywords).find_map()
    scales = mode.column_scales.to_numpy()
    if keywords.get("intercept", True):
        X, scales = sm.add_constant(X), np.r_[1, scales]
    other = statsmodels_model(family, link, X / scales, y, keywords)
    (call,) = re.findall(r"fit_regularized\(.*?\)", " ".join(mode.notes))
    found = eval(f"other.{call}", {"other": other}).params / scales
    np.testing.assert_allclose(found, mode.coef, atol=1e-3)  # Its optimisers stop near 1e-4.


@pytest.mark.parametrize("prior", [blm.Normal(penalty=25), blm.Laplace(penalty=12)], ids=repr)
@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
def test_scikit_learn_with_weights(family, prior):
    X, y, _ = generalised(family, None, 90, 3)
    mode = blm.Model.from_arrays(X, y, family=family, prior=prior, weights=WEIGHTS).find_map()
    found = re.search(r"has (.*?) in scikit-learn's (\w+)", " ".join(mode.notes))
    settings = eval(f"dict({found[1].replace(' and ', ', ')})")
    solver = {"solver": "saga"} if family == "bernoulli" else {}
    other = getattr(linear_model, found[2])(**settings, **solver, tol=1e-10, max_iter=100_000)
    np.testing.assert_allclose(np.ravel(other.fit(X, y, WEIGHTS).coef_), mode.coef[1:], atol=1e-5)


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_scikit_learn_is_not_advised_with_an_offset(family):
    X, y, _ = generalised(family, None, 90, 3)
    model = blm.Model.from_arrays(X, y, family=family, prior=blm.Normal(penalty=9), offset=OFFSET)
    assert set(model.find_map().equivalents) == {"statsmodels_alpha", "glmnet_lambda"}
