import warnings

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, Ridge

import bayeslm as blm
from tests.cases import orthogonal, synthetic

RIDGE, LASSO = blm.Normal(scale=0.5), blm.Laplace(scale=0.25)


def mode(data=None, prior=RIDGE, **keywords):
    keywords = keywords if "sigma2" in keywords else {"sigma": 1, **keywords}
    data = orthogonal() if data is None else data
    return blm.Model("y ~ .", data, prior=prior, **keywords).find_map()


def assert_coef(found, expected):
    assert found.converged
    np.testing.assert_allclose(found.coef, expected, rtol=1e-12, atol=0)


def test_ridge_and_lasso_by_hand():
    assert_coef(mode(), [10, 2, 1 / 6])
    assert_coef(mode(prior=LASSO), [10, 2.5, 0])
    assert (mode().penalty, mode(prior=LASSO).penalty) == (4, 8)


def test_the_intercept_is_not_penalised():
    data = orthogonal()
    assert_coef(mode(data.assign(y=data.y + 1000)), [1010, 2, 1 / 6])
    assert_coef(mode(data.assign(x1=data.x1 + 100)), [-190, 2, 1 / 6])


def test_no_jacobian_enters_the_mode():
    assert mode(prior=blm.Flat(), sigma2=blm.InverseGamma(2, 1)).sigma ** 2 == pytest.approx(5 / 7)
    assert mode(prior=blm.Flat(), sigma2=blm.Jeffreys()).sigma ** 2 == pytest.approx(8 / 10)
    assert mode(prior=blm.Flat(), sigma=blm.Jeffreys()).sigma ** 2 == pytest.approx(8 / 9)


def test_equivalents_give_the_same_fit_in_other_libraries():
    data, ridge, lasso = orthogonal(), mode(), mode(prior=LASSO)
    assert lasso.equivalents["sklearn_alpha"] == 0.5
    assert (ridge.equivalents["sklearn_alpha"], ridge.equivalents["statsmodels_alpha"]) == (4, 0.5)
    X = sm.add_constant(data[["x1", "x2"]]).to_numpy()
    for found, share in ((ridge, 0), (lasso, 1)):
        alpha = found.equivalents["statsmodels_alpha"] * np.array([0, 1, 1])
        theirs = sm.OLS(data.y.to_numpy(), X).fit_regularized(alpha=alpha, L1_wt=share)
        np.testing.assert_allclose(theirs.params, found.coef, atol=1e-8)


def test_a_learned_scale_is_held_at_its_posterior_median():
    model = blm.Model("y ~ .", orthogonal(), prior=blm.Normal(), sigma=1)
    found, draws = model.find_map(), model.sample(draws=5000, seed=1).idata.posterior["scale"]
    # The median comes from 8,000 independent draws, and this share from 20,000.
    assert abs((draws < found.held["scale"]).mean() - 0.5) < 4 * np.sqrt(0.25 / 8000 + 0.25 / 20000)
    assert found.held == mode(prior=blm.Normal()).held
    assert "no joint mode" in str(found)
    assert_coef(found, [10, *(np.array([24, 2]) / (8 + found.held["scale"] ** -2))])


def test_a_copied_column():
    data = orthogonal().assign(copy=lambda d: d.x1)
    assert_coef(mode(data), [10, 1.2, 1 / 6, 1.2])
    assert mode(data).unique
    lasso = mode(data, LASSO)
    assert lasso.coef[["x1", "copy"]].sum() == pytest.approx(2.5)
    assert "not unique: 'x1', 'copy'" in str(lasso)
    with pytest.raises(blm.BayeslmError, match="'x1', 'copy' are linearly dependent"):
        mode(data, blm.Flat())


def test_more_columns_than_rows_without_an_intercept():
    model = blm.Model.from_arrays(
        [[1, 0, 1], [0, 1, 1]], [1, 2], intercept=False, sigma=1, prior=blm.Normal(scale=1)
    )
    assert_coef(model.find_map(), [0.125, 0.625, 0.75])


def test_a_weight_of_two_is_the_row_twice():
    assert_coef(mode(weights=np.full(8, 2)), [10, 2.4, 0.2])


def test_loc_offset_and_term_priors():
    assert_coef(mode(prior=blm.Laplace(scale=0.25, loc=3)), [10, 3, 0.75])
    assert_coef(mode(offset=orthogonal().x1.to_numpy()), [10, 4 / 3, 1 / 6])
    assert_coef(mode(prior=LASSO, term_priors={"x2": blm.Flat()}), [10, 2.5, 0.25])
    assert_coef(mode(prior=LASSO, term_priors={"x1": RIDGE}), [10, 2, 0])
    assert mode(prior=LASSO, term_priors={"x1": RIDGE}).equivalents == {}


def test_an_intercept_prior_applies_at_zero_or_at_the_means():
    data, prior = orthogonal().assign(x1=lambda d: d.x1 + 1), blm.Normal(scale=0.5)
    X = np.column_stack([np.ones(8), data.x1, data.x2])
    assert_coef(mode(data, intercept=prior), np.linalg.solve(X.T @ X + 4 * np.eye(3), X.T @ data.y))
    assert_coef(mode(data, intercept=prior, standardize=True), [80 / 12 - 2, 2, 1 / 6])


def test_a_heavy_tailed_intercept_prior_far_from_the_data_has_two_modes():
    found = mode(intercept=blm.StudentT(df=3, scale=0.001, loc=8))
    grid = np.linspace(7, 11, 400_001)
    height = -4 * (grid - 10) ** 2 - 2 * np.log1p(((grid - 8) / 0.001) ** 2 / 3)
    assert found.coef["Intercept"] == pytest.approx(grid[np.argmax(height)], abs=2e-5)
    assert len(found.other_modes) == 1


FORMS = [
    lambda prior: prior(scale=0.3),
    lambda prior: prior(scale=0.3, relative=True),
    lambda prior: prior(penalty=12),
    lambda prior: prior(),
    lambda prior: prior(relative=True),
]


@pytest.mark.parametrize("shape", [(80, 12), (25, 60)], ids=["tall", "wide"])
@pytest.mark.parametrize("kind", [blm.Normal, blm.Laplace])
@pytest.mark.parametrize("form", range(len(FORMS)))
@pytest.mark.parametrize("standardize", [False, True])
def test_the_mode_is_scikit_learns_ridge_or_lasso(shape, kind, form, standardize):
    X, y = synthetic(*shape)
    prior = FORMS[form](kind)
    found = blm.Model.from_arrays(X, y, prior=prior, standardize=standardize).find_map()
    sigma, scale = found.sigma, found.held.get("scale", prior.scale)
    if prior.penalty:
        penalty = prior.penalty
    else:
        scale *= sigma if prior.relative else 1
        penalty = sigma**2 / scale**2 if kind is blm.Normal else 2 * sigma**2 / scale
    assert found.penalty == pytest.approx(penalty, rel=1e-12)
    unit = X.std(axis=0) if standardize else 1
    peer = Ridge(penalty, solver="svd")
    if kind is blm.Laplace:
        peer = Lasso(penalty / (2 * len(y)), tol=1e-15, max_iter=2_000_000)
    with warnings.catch_warnings(action="ignore"):
        peer.fit(X / unit, y)
    expected = np.r_[peer.intercept_, peer.coef_ / unit]
    assert found.converged
    assert np.abs(found.coef - expected).max() < 1e-8 * np.abs(expected[1:]).max()
    assert list(found.coef == 0) == list(expected == 0)


@given(
    n=st.integers(4, 30),
    p=st.integers(1, 40),
    seed=st.integers(0, 999),
    penalty=st.floats(1e-4, 1e3),
    binary=st.booleans(),
)
def test_the_lasso_is_optimal_even_with_ties(n, p, seed, penalty, binary):
    X, y = synthetic(n, p, seed)
    if binary:
        X, y = (np.median(X, axis=0) < X).astype(float), np.round(3 * y) + np.eye(n)[0] / 2
    found = blm.Model.from_arrays(X, y, prior=blm.Laplace(penalty=penalty)).find_map()
    slopes = found.coef.to_numpy()[1:]
    force = 2 * X.T @ (y - found.coef.iloc[0] - X @ slopes)
    assert np.all(np.abs(force) <= penalty + 1e-8)
    np.testing.assert_allclose(
        force[slopes != 0], penalty * np.sign(slopes[slopes != 0]), atol=1e-8
    )


@pytest.mark.parametrize("scale", [0.3, 0.5, 0.6, 0.7, 1.0])
def test_the_search_over_sigma_is_global(scale):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(30)
    x, noise = x - x.mean(), rng.standard_normal(30)
    y = 8 * x + noise - noise.mean()
    found = blm.Model.from_arrays(x, y, prior=blm.Normal(scale=scale), sigma=blm.Flat()).find_map()
    sigma = np.geomspace(0.3, 30, 200_001)
    slope = x @ y / (x @ x + sigma**2 / scale**2)
    rss = y @ y - 2 * slope * (x @ y) + slope**2 * (x @ x)
    height = -30 * np.log(sigma) - rss / (2 * sigma**2) - slope**2 / (2 * scale**2)
    peaks = np.sum((height[1:-1] > height[2:]) & (height[1:-1] > height[:-2]))
    assert found.sigma == pytest.approx(sigma[np.argmax(height)], rel=1e-4)
    assert 1 + len(found.other_modes) == peaks


def test_sigma_is_held_where_the_density_is_unbounded():
    found = blm.Model.from_arrays(*synthetic(15, 40), prior=blm.Laplace(scale=0.1)).find_map()
    assert found.held == {"sigma": found.sigma}
    assert found.sigma > 0.1


def test_an_exact_fit_has_coefficients_and_no_posterior():
    model = blm.Model("y ~ .", orthogonal().assign(y=lambda d: 1 + 2 * d.x1 - 0.1 * d.x2))
    assert_coef(model.find_map(), [1, 2, -0.1])
    assert model.find_map().sigma == 0
    for call in (model.sample, model.check_map):
        with pytest.raises(blm.BayeslmError, match="no residual"):
            call()


def test_improper_posteriors_are_refused():
    wide = blm.Model.from_arrays(*synthetic(10, 30), prior=RIDGE, sigma=blm.Jeffreys())
    with pytest.raises(blm.BayeslmError, match="does not keep σ from 0"):
        wide.sample()
    few = blm.Model.from_arrays(*synthetic(4, 2), prior=blm.Flat(), sigma=blm.Flat())
    with pytest.raises(blm.BayeslmError, match="leaves σ unbounded"):
        few.sample()
