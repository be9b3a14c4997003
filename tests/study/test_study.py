import numpy as np
import pytest
from scipy import stats

import bayeslm as blm
from bayeslm.mcmc.collapsed import Collapsed
from tests.cases import frame, generalised, orthogonal, synthetic

NOISE = {"sigma2": blm.InverseGamma(3, 2)}


def test_a_simulation_is_consistent_with_its_parameters():
    data = frame(*synthetic(2000, 2)).assign(y=lambda d: np.exp(d.y / 10))
    simulation = blm.Model("log(y) ~ .", data, prior=blm.Normal(scale=1), **NOISE).simulate(seed=1)
    refit = blm.Model("log(y) ~ .", simulation.data, prior=blm.Normal(scale=1), **NOISE)
    np.testing.assert_allclose(simulation.model.find_map().coef, refit.find_map().coef)
    summary = refit.sample(seed=1).summary()
    assert ((summary["mean"] - simulation.parameters) / summary["sd"]).abs().max(skipna=False) < 4


def test_calibration_passes_a_right_model_and_fails_a_wrong_prior():
    X, y = synthetic(8, 3)
    model = blm.Model.from_arrays(X, y, prior=blm.Normal(scale=1), **NOISE)
    found = model.calibrate(400)
    assert found.ok
    assert (found.table["plug_in_coverage"].dropna() < found.table["coverage"][:4]).all()
    assert len(found.plot().axes) >= 5
    narrow = blm.Model.from_arrays(X, y, prior=blm.Normal(scale=0.3), **NOISE)
    assert not model.calibrate(200, fit_with=narrow).ok
    with pytest.raises(blm.BayeslmError, match="proper"):
        blm.Model.from_arrays(X, y, prior=blm.Flat()).calibrate()


@pytest.mark.proof
@pytest.mark.parametrize("prior", [blm.Normal(), blm.Laplace(), blm.Laplace(penalty=3)], ids=repr)
@pytest.mark.parametrize("shape", [(12, 3), (5, 9)], ids=["tall", "wide"])
def test_the_samplers_are_calibrated_warm_up_included(prior, shape):
    assert blm.Model.from_arrays(*synthetic(*shape), prior=prior, **NOISE).calibrate().ok


@pytest.mark.proof
def test_a_generalised_model_is_calibrated():
    X, y, keywords = generalised("bernoulli", "logit", 60, 2)
    model = blm.Model.from_arrays(
        X,
        y,
        prior=blm.Normal(scale=0.5),
        intercept=blm.Normal(scale=1),
        standardize=True,
        **keywords,
    )
    assert model.calibrate().ok


@pytest.mark.proof
def test_calibration_fails_a_planted_bug(monkeypatch):
    monkeypatch.setattr(Collapsed, "dof", property(lambda self: self.problem.n + 1))
    assert not blm.Model.from_arrays(*synthetic(12, 3), prior=blm.Laplace(), **NOISE).calibrate().ok


@pytest.mark.parametrize(
    "prior", [blm.Flat(), blm.Normal(scale=0.5), blm.Laplace(scale=0.25)], ids=repr
)
def test_gradient_descent_arrives_below_its_limit_and_diverges_above(prior):
    model = blm.Model("y ~ .", orthogonal().assign(x1=lambda d: d.x1 + 1), prior=prior, sigma=1)
    exact, found = model.find_map(), model.find_map("gradient_descent")
    assert found.converged
    np.testing.assert_allclose(found.coef, exact.coef, atol=1e-9)
    assert found.zeros == exact.zeros
    assert (found.trajectory["objective"].diff().dropna() <= 1e-12).all()
    assert model.find_map(
        "gradient_descent", learning_rate=0.98 * found.learning_rate_limit
    ).converged
    with pytest.warns(blm.BayeslmWarning, match="diverged"):
        assert not model.find_map(
            "gradient_descent", learning_rate=1.02 * found.learning_rate_limit
        ).converged
    with pytest.warns(blm.BayeslmWarning, match="after 3 steps"):
        model.find_map("gradient_descent", steps=3)


def test_gradient_descent_on_a_logistic_model():
    X, y, keywords = generalised("bernoulli", "logit", 80, 2)
    model = blm.Model.from_arrays(stats.zscore(X), y, prior=blm.Laplace(scale=0.3), **keywords)
    np.testing.assert_allclose(
        model.find_map("gradient_descent").coef, model.find_map().coef, atol=1e-9
    )
