"""A model has a proper posterior, or is refused with the cause."""

import numpy as np
import pytest
from scipy import stats

import bayeslm as blm
from bayeslm.spec.existence import require_posterior
from tests.cases import quadrature_scores


def test_a_weak_log_link_has_the_posterior_of_its_bounded_intercept():
    noise = np.random.default_rng(0).normal(size=25)
    y = 0.6 + (noise - noise.mean()) / noise.std()
    model = blm.Model("y ~ 1", {"y": y}, link="log", sigma=1.0)
    assert model.find_map().coef.iloc[0] == pytest.approx(np.log(0.6))
    assert "Uniform(" in str(model)
    grid = np.linspace(*model.declaration.problem.blocks[0].prior.limits, 4000)
    density = stats.norm.logpdf(y, np.exp(grid)[:, None]).sum(axis=1)
    draws = model.sample(8000, seed=1).samples.parameters()
    assert quadrature_scores(draws, [grid], density).max() < 4.5


def test_flat_slopes_are_refused_where_the_likelihood_levels_off():
    data = {"x": np.arange(8.0), "y": [1.2, 0.8, 1.9, 2.2, 2.0, 3.1, 4.2, 4.4]}
    model = blm.Model("y ~ x", data, link="log", prior=blm.Flat())
    assert model.find_map().converged
    with pytest.raises(blm.BayeslmError, match=r"levels off.*'x'"):
        model.sample()


def test_a_link_of_your_own_that_levels_off_gets_a_bounded_intercept():
    import pymc as pm

    data = {"y": np.arange(20) % 4 > 0}
    guessing = blm.Link(lambda eta: 0.5 + 0.5 * pm.math.sigmoid(eta))
    assert "Uniform(" in str(blm.Model("y ~ 1", data, family="bernoulli", link=guessing))
    logit = blm.Link(pm.math.sigmoid)
    assert "Uniform(" not in str(blm.Model("y ~ 1", data, family="bernoulli", link=logit))


def separated_by_two(columns):
    X = np.random.default_rng(0).normal(size=(80, columns))
    return X, X[:, 1] + X[:, 2] > 0


@pytest.mark.parametrize("columns", [4, 200])
@pytest.mark.parametrize(
    ("prior", "flat", "named"),
    [
        (blm.StudentT(0.4, scale=1), [], "'x1', 'x2'|'x2', 'x1'"),
        (blm.StudentT(1, scale=1), ["x0"], "'x1', 'x2'|'x2', 'x1'"),
        (blm.Horseshoe(), ["x1"], "'x2'"),
    ],
)
def test_separation_by_several_columns_is_refused(prior, flat, named, columns):
    terms = dict.fromkeys(flat, blm.Flat())
    model = blm.Model.from_arrays(
        *separated_by_two(columns), family="bernoulli", prior=prior, term_priors=terms
    )
    with pytest.raises(blm.BayeslmError, match=f"separation: ({named}) can"):
        model.sample()


@pytest.mark.parametrize("prior", [blm.StudentT(0.6, scale=1), blm.Horseshoe()])
def test_tails_that_together_outweigh_the_flat_priors_are_allowed(prior):
    model = blm.Model.from_arrays(*separated_by_two(4), family="bernoulli", prior=prior)
    assert require_posterior(model.declaration.problem) is None


def test_separation_within_a_level_that_has_a_flat_prior_is_refused():
    rng = np.random.default_rng(0)
    level, x = np.arange(80) < 20, rng.normal(size=80)
    data = {"level": 1.0 * level, "x": x, "y": np.where(level, x > 0.2, rng.random(80) < 0.5)}
    keywords = {"prior": blm.Horseshoe(), "term_priors": {"level": blm.Flat()}}
    with pytest.raises(blm.BayeslmError, match="separation: 'level:x'"):
        blm.Model("y ~ level + level:x", data, family="bernoulli", **keywords).sample()


def tied(share, on_a_line=False):
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    return {"x": x, "y": on_a_line * x + rng.normal(size=100) * (np.arange(100) >= 100 * share)}


@pytest.mark.parametrize("on_a_line", [False, True])
@pytest.mark.parametrize(("share", "df"), [(0.4, None), (0.7, None), (0.85, 4)])
def test_many_tied_responses_are_refused_under_heavy_tails(share, df, on_a_line):
    model = blm.Model("y ~ x", tied(share, on_a_line), family="student_t", df=df)
    with pytest.raises(blm.BayeslmError, match=f"fit {100 * share:.0f} of the 100 rows exactly"):
        model.sample()


@pytest.mark.parametrize(
    ("share", "keywords"), [(0.2, {}), (0.6, {"df": 4}), (0.7, {"sigma": blm.InverseGamma(2, 1)})]
)
def test_ties_that_leave_a_posterior_are_sampled(share, keywords):
    fit = blm.Model("y ~ x", tied(share), family="student_t", **keywords).sample(seed=1)
    assert fit.diagnose().ok
    assert fit.samples.sigma.min() > 1e-3
