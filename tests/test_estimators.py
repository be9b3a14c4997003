import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayeslm as blm
from tests.cases import generalised, synthetic


def cannot_apply(estimator):
    return {
        "check_sample_weight_equivalence_on_dense_data": (
            "It demands equal predictions to 1e-7, and these carry Monte Carlo error. Weights "
            "are tested against repeated rows through the mode, and within that error."
        )
    }


@pytest.mark.filterwarnings("ignore::bayeslm.errors.BayeslmWarning")
@parametrize_with_checks(
    [blm.BayesianRegressor(), blm.BayesianClassifier(draws=100, chains=2)],
    expected_failed_checks=cannot_apply,
)
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # The check of array API input skips without it.
    check(estimator)


def test_the_regressor_is_the_model():
    X, y = synthetic(40, 3)
    X = pd.DataFrame(X, columns=["a", "b c", "y"]).assign(constant=1.0)
    with pytest.warns(blm.BayeslmWarning, match="constant"):
        fitted = blm.BayesianRegressor(
            blm.Laplace(), term_priors={"a": blm.Flat()}, random_state=1
        ).fit(X, y)
    means = fitted.fit_.summary()["mean"]
    assert [fitted.intercept_, *fitted.coef_] == pytest.approx(
        [*means[["Intercept", "a", "b c", "y"]], 0]
    )
    mean, sd = fitted.predict(X, return_std=True)
    np.testing.assert_allclose(mean, fitted.predict(X))
    draws = fitted.fit_.predict_draws(X).stack(sample=["chain", "draw"])
    np.testing.assert_allclose(sd, draws.std("sample"), rtol=5 / np.sqrt(2 * 4000))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(X), fitted.predict(X))


def test_a_pipeline_in_a_grid_search():
    X, y, _ = generalised("bernoulli", None, 300, 2)
    priors = [blm.Normal(scale=1e-4), blm.Normal(scale=1)]
    pipeline = make_pipeline(StandardScaler(), blm.BayesianClassifier(random_state=0))
    search = GridSearchCV(
        pipeline, {"bayesianclassifier__prior": priors}, scoring="neg_log_loss", cv=3
    )
    search.fit(X, np.where(y, "yes", "no"))
    assert search.best_params_["bayesianclassifier__prior"] == priors[1]
    assert list(search.classes_) == ["no", "yes"]
