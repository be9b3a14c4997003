"""The samplers against closed forms and against quadrature."""

import numpy as np
import pytest
from scipy import stats

import bayeslm as blm
from bayeslm.mcmc.collapsed import Collapsed
from bayeslm.mcmc.envelope import draw_by_rejection, envelope_of
from tests import cases
from tests.cases import orthogonal, synthetic, z_score

LIMIT = 4.5


@pytest.mark.parametrize("route", ["direct", "gibbs"])
@pytest.mark.parametrize("shape", [(40, 4), (6, 12)], ids=["tall", "wide"])
def test_the_conjugate_posterior(shape, route):
    X, y = synthetic(*shape)
    model = blm.Model.from_arrays(X, y, prior=blm.Normal(penalty=3), sigma2=blm.InverseGamma(6, 4))
    fit = model.sample(draws=10_000, seed=1, sampler=route)
    assert fit.sampler.name == route
    design = np.column_stack([np.ones(len(y)), X])
    inverse = np.linalg.inv(design.T @ design + np.diag([0] + [3] * shape[1]))
    mean = inverse @ design.T @ y
    variance = stats.invgamma(6 + (len(y) - 1) / 2, scale=4 + (y @ y - y @ design @ mean) / 2)
    centred = fit.samples.beta - mean
    scores = [z_score(fit.samples.sigma ** (2 * k), variance.moment(k)) for k in (1, 2)]
    for j in range(len(mean)):
        scores.append(z_score(centred[..., j], 0))
        for k in {j, 0, 1}:
            scores.append(
                z_score(centred[..., j] * centred[..., k], variance.mean() * inverse[j, k])
            )
    assert np.abs(scores).max() < LIMIT


def test_moments_known_by_hand():
    def sample(**keywords):
        return blm.Model("y ~ .", orthogonal(), **keywords).sample(draws=20_000, seed=1).samples

    ridge, lasso = (
        sample(prior=p, sigma=1) for p in (blm.Normal(scale=0.5), blm.Laplace(scale=0.25))
    )
    flat = sample(prior=blm.Flat(), sigma2=blm.InverseGamma(2, 1))
    scores = [
        z_score(ridge.beta[..., 2], 1 / 6),
        z_score((ridge.beta[..., 1] - 2) ** 2, 0.288675**2),
        z_score(lasso.beta[..., 1], 2.5),
        z_score(lasso.beta[..., 2], 0.093106),
        z_score(flat.sigma**2, 10 / 7),
    ]
    assert np.abs(scores).max() < LIMIT


def quadrature_scores(fit, grids, log_density):
    """Of each parameter after the intercept."""
    return cases.quadrature_scores(fit.samples.parameters()[1:], grids, log_density)


def log_likelihood(x, y, slope, sigma):
    """With a flat intercept integrated out."""
    x, y = x - x.mean(), y - y.mean()
    rss = y @ y - 2 * slope * (x @ y) + slope**2 * (x @ x)
    return -(len(y) - 1) * np.log(sigma) - rss / (2 * sigma**2)


X1, Y1 = np.array([-1.0, -0.6, 0.1, 0.4, 0.9, 1.6]), np.array([0.2, -0.9, 0.7, 0.1, 1.9, 1.1])
SLOPE, SIGMA = np.sinh(np.linspace(-5, 5, 601)) / 8, np.geomspace(0.05, 40, 301)
NOISE = {
    "sigma": (blm.Normal(scale=1, loc=0.5), lambda s: stats.norm.logpdf(s, 0.5, 1)),
    "sigma2": (blm.Laplace(scale=2), lambda s: stats.expon.logpdf(s**2, scale=2) + np.log(s)),
}


def one_slope_scores(prior, density, noise):
    fit = blm.Model.from_arrays(X1, Y1, prior=prior, **{noise: NOISE[noise][0]})
    b, s = np.ix_(SLOPE, SIGMA)
    log_density = log_likelihood(X1, Y1, b, s) + density(b, s) + NOISE[noise][1](s)
    return quadrature_scores(fit.sample(draws=20_000, seed=2), [SLOPE, SIGMA], log_density)


ONE_SLOPE = [
    (blm.Normal(scale=0.4, loc=-0.2), lambda b, s: stats.norm.logpdf(b, -0.2, 0.4)),
    (blm.Normal(penalty=2), lambda b, s: stats.norm.logpdf(b, 0, s / np.sqrt(2))),
    (blm.Laplace(scale=0.3), lambda b, s: stats.laplace.logpdf(b, 0, 0.3)),
    (blm.Laplace(scale=0.3, relative=True), lambda b, s: stats.laplace.logpdf(b, 0, 0.3 * s)),
    (blm.Laplace(penalty=3), lambda b, s: stats.laplace.logpdf(b, 0, 2 * s**2 / 3)),
]


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize(("prior", "density"), ONE_SLOPE, ids=[repr(p) for p, _ in ONE_SLOPE])
def test_one_slope_against_quadrature(prior, density, noise):
    assert one_slope_scores(prior, density, noise).max() < LIMIT


@pytest.mark.parametrize("case", [0, 2])
def test_quadrature_catches_a_lost_degree_of_freedom(case, monkeypatch):
    monkeypatch.setattr(Collapsed, "dof", property(lambda self: self.problem.n))
    assert one_slope_scores(*ONE_SLOPE[case], "sigma").max() > LIMIT


@pytest.mark.parametrize(("kind", "law"), [(blm.Normal, stats.norm), (blm.Laplace, stats.laplace)])
def test_a_learned_scale_against_quadrature(kind, law):
    fit = blm.Model.from_arrays(X1, Y1, prior=kind()).sample(draws=20_000, seed=3)
    grids = [np.sinh(np.linspace(-13, 13, 701)) / 1e4, SIGMA[::3], np.geomspace(1e-4, 300, 151)]
    b, s, t = np.ix_(*grids)
    log_density = log_likelihood(X1, Y1, b, s) + law.logpdf(b, 0, t / X1.std())
    log_density += stats.t.logpdf(s / Y1.std(), 3) + stats.t.logpdf(t / Y1.std(), 3)
    assert quadrature_scores(fit, grids, log_density).max() < LIMIT


def test_dependent_columns_against_quadrature():
    X = np.column_stack([X1, -2 * X1])
    model = blm.Model.from_arrays(X, Y1, prior=blm.Laplace(scale=0.3), sigma=NOISE["sigma"][0])
    fit = model.sample(draws=20_000, seed=4)
    assert "rows" in fit.sampler.reason
    grids = [SLOPE[::2], SLOPE[::2], SIGMA[::3]]
    a, b, s = np.ix_(*grids)
    log_density = log_likelihood(X1, Y1, a - 2 * b, s) - (np.abs(a) + np.abs(b)) / 0.3
    assert quadrature_scores(fit, grids, log_density + NOISE["sigma"][1](s)).max() < LIMIT


@pytest.mark.parametrize(("scale", "small"), [(0.02, False), (0.1, True)])
def test_a_prior_at_odds_with_the_data_leads_to_the_heavier_mode(scale, small):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(200)
    y = 40 * x + rng.standard_normal(200)
    model = blm.Model.from_arrays(x, y, prior=blm.Laplace(scale=scale), sigma=blm.Jeffreys())
    grids = [np.linspace(-1, 41, 21_001), np.geomspace(0.6, 70, 601)]
    b, s = np.ix_(*grids)
    log_density = log_likelihood(x, y, b, s) - np.abs(b) / scale - np.log(s)
    fit = model.sample(draws=5000, seed=1)
    assert (fit.samples.sigma.max() < 2) == small
    assert quadrature_scores(fit, grids, log_density).max() < LIMIT


@pytest.mark.parametrize(
    "prior", [None, blm.Normal(), blm.Laplace(), blm.Laplace(scale=5)], ids=repr
)
def test_sigma_is_not_biased_when_it_is_a_billionth_of_the_response(prior):
    X, y = synthetic(30, 3, noise=1e-9)
    fit = blm.Model.from_arrays(X, y, prior=prior).sample(draws=5000, seed=1)
    design = np.column_stack([np.ones(30), X])
    rss = np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)
    # With a prior that is flat in σ near 0, RSS/σ² is χ² with n − p − 1 degrees of freedom.
    assert abs(z_score(rss / fit.samples.sigma**2, 30 - 4 - 1)) < LIMIT


def test_columns_of_wildly_different_sizes():
    X, y = synthetic(30, 3)
    sizes = np.array([1e12, 1, 1e-12])
    model = blm.Model.from_arrays(X * sizes, y, prior=blm.Normal(scale=1), sigma=1)
    beta = model.sample(draws=5000, seed=1).samples.beta[..., 1:]
    centred = X[:, :2] - X[:, :2].mean(axis=0)
    covariance = np.linalg.inv(centred.T @ centred + np.diag([0, 1]))
    means, variances = [*(covariance @ centred.T @ y), 0], [*np.diag(covariance), 1]
    for draws, mean, variance in zip((beta * [1e12, 1, 1]).T, means, variances, strict=True):
        assert abs(z_score(draws.T, mean)) < LIMIT
        assert abs(z_score((draws.T - mean) ** 2, variance)) < LIMIT


def test_rejection_finds_two_narrow_modes_between_coarse_knots():
    def log_density(x):
        return np.logaddexp(stats.norm.logpdf(x, -3.3, 0.001), stats.norm.logpdf(x, 4.1, 0.01))

    draws = draw_by_rejection(
        envelope_of(log_density, [np.arange(-9.0, 10)]), 20_000, np.random.default_rng(0)
    )
    mixture = lambda x: (stats.norm.cdf(x, -3.3, 0.001) + stats.norm.cdf(x, 4.1, 0.01)) / 2  # noqa: E731
    assert stats.kstest(draws[:, 0], mixture).pvalue > 1e-3
