"""Posteriors with more than one mode, against quadrature."""

import warnings

import numpy as np
import pytest
from scipy import stats

import bayeslm as blm
from bayeslm.mcmc import mode_jumps, vectorised
from bayeslm.mode.newton import climb
from tests.cases import quadrature_scores, synthetic, z_score


def leveraged(n, p, outliers, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    y = X[:, 0] + 0.3 * rng.normal(size=n)
    X[:outliers, 0], y[:outliers] = rng.normal(10, 0.3, outliers), rng.normal(-5, 0.3, outliers)
    return X, y


@pytest.mark.parametrize(("n", "p"), [(60, 1), (200, 8), (2000, 25)])
@pytest.mark.parametrize("prior", [None, blm.Laplace(scale=1)], ids=str)
def test_outliers_of_high_leverage_do_not_capture_the_fit(n, p, prior):
    model = blm.Model.from_arrays(*leveraged(n, p, n // 15, p), family="student_t", prior=prior)
    fit = model.sample(seed=1)
    slope = fit.summary().loc["x0"]
    assert fit.diagnose().ok
    assert abs(slope["mean"] - 1) < 4 * slope["sd"] < 0.3
    assert abs(slope["map"] - slope["mean"]) < slope["sd"]


def two_lines():
    """A fit through the origin to two lines, and the posterior of its slope and σ on a grid."""
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(1, 2, 14), rng.uniform(4, 8, 9)]
    y = np.r_[x[:14], -x[14:]] + 0.1 * rng.normal(size=23)
    keywords = {"family": "student_t", "df": 1, "sigma": blm.InverseGamma(40, 8)}
    model = blm.Model.from_arrays(x[:, None], y, intercept=False, prior=blm.Flat(), **keywords)
    grids = np.linspace(-1.4, 1.4, 2000), np.geomspace(0.08, 1.5, 120)
    slope, scale = np.meshgrid(*grids, indexing="ij")
    density = stats.t.logpdf(y, 1, slope[..., None] * x, scale[..., None]).sum(axis=-1)
    return model, grids, density + stats.invgamma.logpdf(scale, 40, scale=8)


def conflict():
    """Counts whose heavy-tailed prior is far from their likelihood, with a mode near each."""
    prior = blm.StudentT(8, scale=0.0012)
    X, y = np.ones((4, 1)), [8, 9, 10, 12]
    model = blm.Model.from_arrays(X, y, intercept=False, family="poisson", prior=prior)
    grid = np.linspace(-0.1, 3.2, 40_000)
    return model, [grid], 39 * grid - 4 * np.exp(grid) + stats.t.logpdf(grid, 8, scale=0.0012)


def share_score(case, boundary):
    """The z-score of the share of draws above `boundary`, which lies between the modes."""
    model, grids, density = case()
    mass = np.exp(density - density.max())
    mass = mass @ np.gradient(grids[1]) if len(grids) > 1 else mass
    share = mass[grids[0] > boundary].sum() / mass.sum()
    assert 0.03 < share < 0.97
    fit = model.sample(seed=1)
    assert fit.diagnose().ok
    return abs(z_score(fit.samples.beta[..., 0] > boundary, share))


@pytest.mark.parametrize(("case", "boundary"), [(two_lines, 0), (conflict, 1)])
def test_modes_of_comparable_mass_get_their_shares(case, boundary):
    assert share_score(case, boundary) < 4


@pytest.mark.proof
def test_the_draws_of_two_modes_match_quadrature():
    model, grids, density = two_lines()
    draws = model.sample(10_000, seed=1).samples.parameters()
    assert quadrature_scores(draws, grids, density).max() < 4.5


def test_a_jump_without_its_jacobian_is_caught(monkeypatch):
    start = mode_jumps.ModeJumps.__init__

    def planted(self, *arguments):
        start(self, *arguments)
        self.log_volumes *= 0

    monkeypatch.setattr(mode_jumps.ModeJumps, "__init__", planted)
    assert share_score(two_lines, 0) > 6


def test_a_fit_whose_mode_is_far_outside_its_draws_fails(monkeypatch):
    monkeypatch.setattr(vectorised, "local_modes", lambda problem, tolerance: [climb(problem)])
    model = blm.Model.from_arrays(*leveraged(400, 1, 32, 0), family="student_t")
    with warnings.catch_warnings(action="ignore"):  # A short run may also be too short.
        verdict = model.sample(300, seed=1).diagnose().verdict
    assert verdict.status == "fail"
    assert "far outside the draws" in verdict.headline


def test_a_density_that_is_unbounded_at_small_sigma_still_has_its_posterior_sampled():
    """Half of these rows can be fitted exactly, so the search for the mode ends at σ = 0."""
    X, y = synthetic(16, 7, seed=1)
    fit = blm.Model.from_arrays(X, y, family="student_t").sample(seed=1)
    residual_sd = np.sqrt(np.linalg.lstsq(np.c_[np.ones(16), X], y)[1].item() / 8)
    assert fit.diagnose().ok
    lower, upper = np.quantile(fit.samples.sigma, [0.1, 0.9])
    assert lower < residual_sd < upper
