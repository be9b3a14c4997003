import numpy as np
import pytest
from sklearn import linear_model as linear
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import bayeslm as blm
from tests.cases import generalised

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
NEWTON = {"solver": "newton-cholesky", **TIGHT}
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.mark.filterwarnings("ignore:The weights are not whole")  # class_weight times the weights
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("family", "estimator"),
    [
        ("gaussian", linear.Ridge(30)),
        ("gaussian", linear.Ridge(30, fit_intercept=False)),
        ("gaussian", linear.RidgeCV([3.0, 30.0])),
        ("gaussian", linear.Lasso(0.1, **TIGHT)),
        ("gaussian", linear.LassoCV(**TIGHT)),
        ("gaussian", GridSearchCV(linear.Ridge(), {"alpha": [3, 300]})),
        ("gaussian", linear.LinearRegression()),
        ("bernoulli", linear.LogisticRegression(**NEWTON)),
        ("bernoulli", linear.LogisticRegression(C=0.05, class_weight="balanced", **NEWTON)),
        ("bernoulli", linear.LogisticRegression(alpha=6, l1_ratio=1, solver="saga", **TIGHT)),
        ("bernoulli", linear.LogisticRegression(alpha=6, solver="liblinear", **TIGHT)),
        ("bernoulli", linear.LogisticRegressionCV(**NEWTON)),
        ("poisson", linear.PoissonRegressor(alpha=0.5, **NEWTON)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_map_is_the_estimators_fit(family, estimator, weighted):
    X, y, _ = generalised(family, None, 90, 4)
    y = np.where(y, 7, 3) if family == "bernoulli" else y
    weights = np.arange(90) % 3 + 1.0 if weighted else None
    fitted = clone(estimator).fit(X, y, sample_weight=weights)
    best = getattr(fitted, "best_estimator_", fitted)
    for given in (fitted, estimator):
        coef = blm.Model.from_sklearn(given, X, y, weights).find_map().coef
        np.testing.assert_allclose(coef[-4:], np.ravel(best.coef_), atol=1e-6)
        assert coef.get("Intercept", 0) == pytest.approx(np.ravel(best.intercept_)[0], abs=1e-6)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (linear.ElasticNet(), "not ElasticNet"),
        (linear.Lasso(positive=True), "constraint"),
        (linear.LogisticRegression(l1_ratio=0.5, solver="saga"), "elastic net"),
        (linear.LogisticRegressionCV(refit=False), "refit=False"),
        (GridSearchCV(linear.Ridge(), {"alpha": [3, 300]}, refit=False), "refit=False"),
    ],
)
def test_fits_that_no_prior_gives_are_refused(estimator, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model.from_sklearn(estimator, *generalised("bernoulli", None, 30, 2)[:2])
