import numpy as np
import pytest
from scipy import integrate, optimize, stats

import bayeslm as blm
from bayeslm.selection import evidence
from tests.cases import frame, reference, synthetic


@pytest.mark.parametrize("shape", [(30, 3), (8, 20)], ids=["tall", "wide"])
def test_the_conjugate_marginal_likelihood_is_a_multivariate_t(shape):
    X, y = synthetic(*shape)
    priors = {
        "prior": blm.Normal(penalty=2),
        "intercept": blm.Normal(scale=3, loc=1, relative=True),
    }
    model = blm.Model.from_arrays(X, y, sigma2=blm.InverseGamma(3, 2), **priors)
    law = stats.multivariate_t(np.ones(len(y)), 2 / 3 * (np.eye(len(y)) + X @ X.T / 2 + 9), df=6)
    assert model.marginal_likelihood() == pytest.approx(law.logpdf(y), abs=1e-6)


def test_priors_whose_scales_move_apart():
    X, y = synthetic(15, 2)

    def density(sigma, scale=1.0):
        return stats.multivariate_normal.pdf(
            y, None, sigma**2 * (np.eye(15) + scale**2 * X @ X.T) + 25
        )

    priors = {"prior": blm.Normal(scale=1, relative=True), "intercept": blm.Normal(scale=5)}
    expected = integrate.quad(
        lambda s: density(s) * stats.halfnorm.pdf(s, scale=2), 0.1, 9, epsabs=0
    )[0]
    found = blm.Model.from_arrays(X, y, sigma=blm.Normal(scale=2), **priors).marginal_likelihood()
    assert found == pytest.approx(np.log(expected), abs=1e-6)
    fixed = blm.Model.from_arrays(X, y, sigma=1.5, **priors).marginal_likelihood()
    assert fixed == pytest.approx(np.log(density(1.5)))


def test_a_shared_flat_intercept_is_the_limit_of_a_wide_one():
    data = frame(*synthetic(25, 3, noise=3))

    def factor(**keywords):
        models = (blm.Model(f, data, prior=blm.Normal(), **keywords) for f in ("y ~ .", "y ~ x0"))
        return blm.bayes_factor(*models)

    assert factor(sigma=3).log == pytest.approx(
        factor(sigma=3, intercept=blm.Normal(scale=1e5)).log, abs=1e-5
    )
    assert "The data favour the" in str(factor(sigma=blm.Jeffreys()))


def test_meaningless_and_inexact_cases_are_refused():
    data, prior = frame(*synthetic(25, 2)), blm.Normal(scale=1)
    base = blm.Model("y ~ x0", data, prior=prior)
    with pytest.raises(
        blm.BayeslmError, match="'Intercept' the marginal likelihood is meaningless"
    ):
        base.marginal_likelihood()
    for keywords, message in [
        ({"prior": blm.Flat()}, "'x0', 'x1' do not cancel"),
        ({"prior": prior, "sigma": blm.Jeffreys()}, "do not cancel"),
        ({"prior": blm.Laplace(scale=1)}, "exact only"),
    ]:
        with pytest.raises(blm.BayeslmError, match=message):
            blm.bayes_factor(base, blm.Model("y ~ .", data, **keywords))


@pytest.mark.parametrize("exact", [True, False])
def test_the_best_ridge_penalty_by_quadrature_and_by_sampling(exact, monkeypatch):
    X, y = synthetic(40, 6, noise=3)
    centred, residual = X - X.mean(axis=0), y - y.mean()

    def loss(log_penalty):
        covariance = np.eye(40) + centred @ centred.T / np.exp(log_penalty)
        return np.linalg.slogdet(covariance)[1] + 39 * np.log(
            residual @ np.linalg.solve(covariance, residual)
        )

    monkeypatch.setattr(evidence, "is_exact", lambda problem: exact)
    model = blm.Model.from_arrays(X, y, prior=blm.Normal(penalty=1), sigma=blm.Jeffreys())
    expected = np.exp(optimize.minimize_scalar(loss).x)
    assert model.choose_penalty("marginal").penalty == pytest.approx(
        expected, rel=1e-4 if exact else 0.03
    )


@pytest.mark.outside
def test_park_and_casellas_lambda():
    data, expected = reference("diabetes-park-casella")
    columns = data.drop(columns="y")
    X = (columns - columns.mean()) / columns.std(ddof=0) / np.sqrt(442)
    model = blm.Model.from_arrays(
        X, data.y, prior=blm.Laplace(scale=1, relative=True), sigma2=blm.Jeffreys()
    )
    choice, printed = model.choose_penalty("marginal"), expected["printed_in_paper"]
    print(1 / choice.chosen)
    assert 1 / choice.chosen == pytest.approx(printed["lambda_marginal_ml"], abs=0.01)
    inside = 1 / choice.curve.index[choice.curve["log_marginal"] > -1.92]
    assert [inside.min(), inside.max()] == pytest.approx(
        printed["lambda_likelihood_ratio_ci95"], abs=0.02
    )
