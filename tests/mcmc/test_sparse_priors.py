"""The horseshoe and Student's t on the slopes, and selection from the posterior."""

import numpy as np
import pytest
from scipy import special, stats
from sklearn.linear_model import LassoCV

import bayeslm as blm
from tests.cases import GLMS, assert_same_moments, frame, generalised, quadrature_scores, synthetic

LIMIT = 4.5
X, Y = np.array([-1.0, -0.6, 0.1, 0.4, 0.9, 1.6]), np.array([0, 0, 1, 0, 1, 1])
SLOPE = np.sinh(np.linspace(-17, 17, 1200)) / 1e5


def horseshoe_density(beta, scale, slab):
    """From the definition, by quadrature over the half-Cauchy local scale."""
    local = np.exp(np.linspace(-22, 18, 3000))
    sd = ((scale * local) ** -2 + slab**-2.0) ** -0.5
    return stats.norm.pdf(beta[:, None], 0, sd) @ (stats.halfcauchy.pdf(local) * local)


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (blm.Horseshoe(scale=0.3), lambda b: horseshoe_density(b, 0.3, np.inf)),
        (blm.Horseshoe(scale=0.3, slab=0.7), lambda b: horseshoe_density(b, 0.3, 0.7)),
        (blm.StudentT(df=2, scale=0.3), lambda b: stats.t.pdf(b, 2, 0, 0.3)),
    ],
    ids=["horseshoe", "slab", "t"],
)
def test_one_coefficient_against_quadrature(prior, density, family):
    eta, keywords = SLOPE[:, None] * X, {"sigma": 0.6} if family == "gaussian" else {}
    likelihood = (
        stats.norm.logpdf(Y, eta, 0.6) if keywords else special.log_expit((2 * Y - 1) * eta)
    )
    model = blm.Model.from_arrays(X, Y, intercept=False, family=family, prior=prior, **keywords)
    count, route = (20_000, "gibbs") if keywords else (3000, "hmc")
    draws = model.sample(count, seed=1, sampler=route).samples.parameters()
    log_density = likelihood.sum(axis=1) + np.log(density(SLOPE) + 1e-300)
    assert quadrature_scores(draws, [SLOPE], log_density).max() < LIMIT


def test_the_horseshoe_says_that_it_has_no_mode(tmp_path):
    data = frame(*synthetic(60, 8)).assign(g=list("abc") * 20)
    model = blm.Model("y ~ .", data, prior=blm.Horseshoe(signals=3, slab=10))
    with pytest.raises(blm.BayeslmError, match="has no mode"):
        model.check_map()
    fit = blm.load(model.sample(seed=1).save(tmp_path / "fit.nc"))
    assert fit.summary()["map"].isna().all()
    assert fit.shrinkage()[["x0", "x1"]].max() < 0.1 < 0.3 < fit.shrinkage()["x5"]
    text = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "has no mode" in text
    assert "predict as well as all" in text


def test_shrinkage_under_a_normal_prior_is_the_ridge_factor():
    X, y = synthetic(30, 2)
    fit = blm.Model.from_arrays(X, y, prior=blm.Normal(penalty=40)).sample(seed=1)
    np.testing.assert_allclose(fit.shrinkage(), 40 / (40 + 30 * X.var(axis=0)))


def test_selection_keeps_a_factor_whole_and_projects_by_least_squares():
    data = frame(*synthetic(200, 6)).assign(g=list("abcd") * 50)
    data["y"] += 3 * (data.g == "c")
    fit = blm.Model("y ~ .", data, prior=blm.Flat()).sample(seed=1)
    found = fit.select()
    assert set(found.selected) == {"x0", "x1", "x2", "g"}
    imitated = data.assign(y=fit.predict()["mean"])
    expected = (
        blm.Model("y ~ x0 + x1 + x2 + g", imitated, prior=blm.Flat(), sigma=1).find_map().coef
    )
    np.testing.assert_allclose(found.coef["mean"][expected.index], expected)


@pytest.mark.parametrize(("family", "link"), [("gaussian", None), ("poisson", "log")])
def test_student_t_slopes_have_a_checked_mode(family, link):
    X, y, keywords = generalised(family, link, 80, 4)
    check = blm.Model.from_arrays(
        X, y, prior=blm.StudentT(df=3, scale=0.05), **keywords
    ).check_map()
    assert check.ok
    assert check.mode.penalty is None


@pytest.mark.proof
def test_on_sparse_wide_data_the_horseshoe_beats_the_lasso_and_finds_the_signals():
    from benchmarks.workloads import synthetic as sparse

    data, truth = sparse(200, 1000), np.zeros(1000)
    truth[np.linspace(0, 999, 8).astype(int)] = [1, -1] * 4
    fit = blm.Model("y ~ .", data, prior=blm.Horseshoe()).sample(seed=1)
    ours = np.linalg.norm(fit.summary()["mean"].iloc[1:1001] - truth)
    theirs = np.linalg.norm(LassoCV().fit(data.drop(columns="y"), data["y"]).coef_ - truth)
    print(ours, theirs, fit.sampler.draws)
    assert fit.diagnose().ok
    assert ours < theirs
    assert set(fit.select().selected) == {f"x{j}" for j in np.flatnonzero(truth)}


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore:NUTS diverged")
@pytest.mark.parametrize(
    ("family", "prior"),
    [
        ("gaussian", blm.Horseshoe(slab=1)),
        ("bernoulli", blm.Horseshoe(signals=2, slab=1)),
        ("gaussian", blm.StudentT(3)),
    ],
    ids=repr,
)
def test_agreement_with_nuts(family, prior):
    X, y, keywords = generalised(family, None, 40, 5)
    model = blm.Model.from_arrays(X, y, prior=prior, **keywords)
    assert_same_moments(
        model.sample(4000, seed=1), model.sample(4000, seed=1, sampler="nuts"), len(X.T) + 1
    )


@pytest.mark.proof
@pytest.mark.parametrize(("family", "link"), GLMS[2:])
def test_the_horseshoe_converges_in_every_family(family, link):
    X, y, keywords = generalised(family, link, 100, 8)
    summary = (
        fit := blm.Model.from_arrays(X, y, prior=blm.Horseshoe(), **keywords).sample(seed=1)
    ).summary()
    assert fit.diagnose().ok
    assert abs(summary.loc["x0", "mean"] - 0.25) < 4 * summary.loc["x0", "sd"]
