import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

import bayeslm as blm
from bayeslm.mcmc.arrowhead import Arrowhead
from bayeslm.spec.grouping import Grouping
from benchmarks import inputs
from tests.cases import assert_same_moments, mcse, quadrature_scores, reference, z_score

LIMIT = 4.5
FORMULAS = ["(1 | a)", "(x | a)", "(x || a) + (1 | b)", "(1 | b/a)", "(0 + x | a) + (x | b)"]


def table(n=60, seed=0):
    rng = np.random.default_rng(seed)
    a, b, x = rng.integers(9, size=n), rng.integers(4, size=n), rng.normal(1, 1, n)
    y = 50 + rng.normal(size=9)[a] + (1 + 0.5 * rng.normal(size=9)[a]) * x + rng.normal(size=n)
    return pd.DataFrame(
        {"y": y, "x": x, "a": a, "b": np.array(list("pqrs"))[b], "w": np.arange(n) % 2 + 1}
    )


def dense(problem, roots):
    """Z, and the covariance of all the effects."""
    Z = np.hstack([group.matrix().toarray() for group in problem.groups])
    blocks = [np.kron(np.eye(g.count), r @ r.T) for g, r in zip(problem.groups, roots, strict=True)]
    return Z, linalg.block_diag(*blocks)


@pytest.mark.parametrize("groups", FORMULAS)
def test_the_elimination_is_the_dense_algebra(groups):
    priors = {"prior": blm.Normal(scale=2, loc=1), "intercept": blm.Normal(scale=30)}
    problem = blm.Model(f"y ~ x + {groups}", table(), **priors).declaration.problem
    rng, system, X = np.random.default_rng(1), Arrowhead(problem), problem.matrix()
    roots = [group.root(rng.normal(0, 0.5, (2, group.size))) for group in problem.groups]
    sigma, variances = np.array([0.8, 1.7]), np.array([900.0, 4.0])
    found = system.factor(sigma, np.tile(1 / variances, (2, 1)), roots)
    for chain in range(2):
        Z, covariance = dense(problem, [root[chain] for root in roots])
        marginal = sigma[chain] ** 2 * np.eye(60) + Z @ covariance @ Z.T + X * variances @ X.T
        expected = stats.multivariate_normal.logpdf(problem.y, X @ problem.loc, marginal)
        assert found.log_marginal[chain] - 30 * np.log(2 * np.pi) == pytest.approx(
            expected, abs=1e-8
        )

    many, both = [np.repeat(root[1:], 4000, axis=0) for root in roots], np.hstack([X, Z])
    found = system.factor(np.full(4000, 1.7), np.tile(1 / variances, (4000, 1)), many)
    draws = np.hstack(system.draw(found, np.full(4000, 1.7), many, rng))
    precision = both.T @ both / 1.7**2 + linalg.block_diag(
        np.diag(1 / variances), np.linalg.inv(covariance)
    )
    pull = both.T @ problem.y / 1.7**2 + np.r_[problem.loc / variances, np.zeros(Z.shape[1])]
    white = (draws - np.linalg.solve(precision, pull)) @ np.linalg.cholesky(precision)
    assert np.abs(white.mean(axis=0)).max() < LIMIT / np.sqrt(4000)
    assert np.abs(np.cov(white.T) - np.eye(len(pull))).max() < LIMIT * np.sqrt(2 / 4000)


def assert_same_means(first, second):
    for a, b in zip(first, second, strict=True):
        assert abs(a.mean() - b.mean()) < LIMIT * np.hypot(mcse(a), mcse(b))


def test_a_column_too_small_to_matter_keeps_its_prior():
    data = table().assign(tiny=1e-10 * np.sin(np.arange(60)))
    fit, plain = (
        blm.Model(f"y ~ x + (1 | a) {more}", data, prior=blm.Normal(scale=2)).sample(seed=1)
        for more in ("+ tiny", "")
    )
    assert_same_means(np.delete(fit.samples.parameters(), 2, axis=0), plain.samples.parameters())
    assert abs(z_score(fit.samples.beta[..., 2] ** 2, 4)) < LIMIT


def test_wide_data_with_a_column_far_from_zero():
    data = inputs.table(14, 20, groups=4)
    keywords = {"prior": blm.Normal(scale=1), "sigma2": blm.InverseGamma(3, 2)}
    near, far = (
        blm.Model("y ~ . + (1 | g)", data.assign(x0=data.x0 + shift), **keywords).sample(seed=1)
        for shift in (0, 1e6)
    )
    assert_same_means(near.samples.parameters()[1:], far.samples.parameters()[1:])


def test_the_correlation_prior_is_uniform_over_matrices():
    """In d dimensions each correlation is then 2·Beta(d/2, d/2) − 1."""
    group, rng = (
        Grouping(np.zeros(1, int), np.ones((1, 4)), 1, (None,) * 4),
        np.random.default_rng(0),
    )
    partials = np.array([2 * rng.beta(b, b, 5000) - 1 for b in group.beta_shapes]).T
    reported = group.reported(group.root(np.hstack([np.zeros((5000, 4)), np.arctanh(partials)])))
    for correlation in reported.T[4:]:
        assert stats.kstest(correlation, stats.beta(2, 2, -1, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("groups", FORMULAS[:3:2] + FORMULAS[-1:])
def test_the_mode_is_hendersons_with_the_scales_held(groups):
    model = blm.Model(f"y ~ x + {groups}", table(), prior=blm.Flat(), sigma=blm.Flat(), weights="w")
    mode, problem = model.find_map(), model.declaration.problem
    held, roots = list(mode.held.values()), []
    for group in problem.groups:
        sds, correlation, held = (
            held[: group.width],
            held[group.width : group.size],
            held[group.size :],
        )
        roots.append(np.diag(sds) @ np.linalg.cholesky(linalg.toeplitz([1, *correlation])))
    (Z, covariance), w = dense(problem, roots), problem.weights
    both = np.column_stack([np.ones(60), problem.X, Z])
    penalty = linalg.block_diag(np.zeros((2, 2)), mode.sigma**2 * np.linalg.inv(covariance))
    expected = np.linalg.solve(both.T * w @ both + penalty, both.T * w @ problem.y)
    np.testing.assert_allclose(mode.coef, expected[:2], rtol=1e-8)
    np.testing.assert_allclose(mode.predict(table()), both @ expected, rtol=1e-8)
    assert mode.sigma**2 == pytest.approx(w @ (problem.y - both @ expected) ** 2 / w.sum())
    assert "posterior median" in " ".join(mode.notes)
    assert model.check_map().ok


@pytest.fixture(scope="module")
def fit():
    return blm.Model("y ~ x + (x | a) + (1 | b)", table(), prior=blm.Laplace(scale=3)).sample(
        seed=1
    )


def test_a_new_group_adds_its_uncertainty(fit):
    new = pd.DataFrame({"x": 2.0, "a": ["3", "new", "new", "other"], "b": "p"})
    draws = fit.predict_draws(new, "mean").values
    effects, (sd1, sdx, correlation, _) = (
        fit.idata.posterior["group_effect"],
        np.moveaxis(fit.samples.groups, 2, 0),
    )
    base = fit.samples.beta @ [1, 2] + effects.sel(effect="1|b[p]").values
    own = effects.sel(effect="1|a[3]") + 2 * effects.sel(effect="x|a[3]")
    np.testing.assert_allclose(draws[..., 0], base + own)
    np.testing.assert_array_equal(draws[..., 1], draws[..., 2])
    sd = np.sqrt(sd1**2 + 4 * sdx**2 + 4 * correlation * sd1 * sdx)
    first, second = ((draws[..., i] - base) / sd for i in (1, 3))
    assert max(abs(z_score(first**2, 1)), abs(z_score(first * second, 0))) < LIMIT


def test_the_whole_job(fit, tmp_path):
    assert fit.names[3:] == ["sd(1|a)", "sd(x|a)", "cor(1,x|a)", "sd(1|b)"]
    assert fit.probability("sd(1|a) > sd(1|b)") > 0.5
    loaded, new = blm.load(fit.save(tmp_path / "fit.nc")), table(seed=1).assign(a=lambda d: d.a + 4)
    for ask in (blm.Fit.summary, blm.Fit.group_effects, lambda f: f.score(new)):
        pd.testing.assert_frame_equal(ask(loaded), ask(fit))
    text = loaded.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "partial pooling" in text
    assert "The check passes" in text


def schools():
    data, expected = reference("pdb-eight_schools-eight_schools_noncentered")
    priors = {"intercept": blm.Normal(scale=5), "group_sd": blm.StudentT(df=1, scale=5)}
    return blm.Model(expected["formula"], data, sigma="se", **priors), data, expected


@pytest.mark.outside
def test_eight_schools(tmp_path):
    model, data, expected = schools()
    fit = model.sample(8000, seed=1)
    mean, sd = fit.samples.parameters()
    found = {"Intercept": mean, "school_sd": sd}
    found |= {
        f"theta[{name}]": mean + fit.samples.effects[..., i] for i, name in enumerate(data.school)
    }
    found |= {f"offset[{name}]": found[f"theta[{name}]"] - mean for name in data.school}
    for name, answer in (expected["posterior"] | expected["posterior_extra"]).items():
        assert abs(found[name].mean() - answer["mean"]) < 4 * np.hypot(
            mcse(found[name]), answer["mcse_mean"]
        )
        assert found[name].std() == pytest.approx(answer["sd"], rel=0.05)
    grids = [np.linspace(-15, 25, 401), np.geomspace(1e-4, 200, 600)]
    m, t = np.ix_(*grids)
    density = sum(
        stats.norm.logpdf(y, m, np.hypot(s, t)) for y, s in zip(data.y, data.se, strict=True)
    )
    density += stats.norm.logpdf(m, 0, 5) + stats.cauchy.logpdf(t, 0, 5)
    assert quadrature_scores([mean, sd], grids, density).max() < LIMIT
    assert "known for each row" in fit.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_known_sds_give_the_fixed_effect_meta_analysis():
    data = pd.DataFrame({"y": [1.0, 3, 2.5], "se": [1, 2, 0.5]})
    model, weights = blm.Model("y ~ .", data, sigma="se"), data.se**-2
    assert model.check_map().table["map"].item() == pytest.approx(weights @ data.y / weights.sum())
    fit = model.sample(10_000, seed=1)
    row = fit.predict({"se": [3]}).iloc[0]
    assert row["upper"] - row["lower"] == pytest.approx(
        3.92 * np.sqrt(9 + 1 / weights.sum()), rel=0.01
    )


@pytest.mark.parametrize("slopes", [False, True])
@pytest.mark.outside
def test_lme4s_estimates_of_the_sleep_study(slopes):
    data, expected = reference("r-sleepstudy")
    expected = expected["varying_slopes"] if slopes else expected
    summary = blm.Model(expected["formula"], data).sample(seed=1).summary(prob=0.8)
    for method in ("mle", "reml"):
        answer = expected[method]
        values = {name: row["estimate"] for name, row in answer["coefficients"].items()}
        values |= {
            f"sd({k.replace('Intercept', '1')}|Subject)": v for k, v in answer["group_sd"].items()
        }
        values |= {"sigma": answer["sigma"]} | (
            {"cor(1,Days|Subject)": answer["group_corr"]} if slopes else {}
        )
        assert pd.Series(values)[summary.index].between(summary["lower"], summary["upper"]).all()


def test_memory_is_linear_in_rows_and_groups():
    rng = np.random.default_rng(0)
    codes = rng.integers(5000, size=20_000)
    data = {
        "g": codes,
        "x": rng.normal(size=20_000),
        "y": rng.normal(size=5000)[codes] + rng.normal(size=20_000),
    }
    tracemalloc.start()
    with pytest.warns(blm.BayeslmWarning, match="too few"):
        blm.Model("y ~ x + (1 | g)", data).sample(10, chains=2, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 8 / 4


@pytest.mark.parametrize(
    ("formula", "keywords", "message"),
    [
        ("y ~ x + 1 | a", {}, "its own brackets"),
        ("y ~ (1 | log(a))", {}, "its own brackets"),
        ("y ~ (1 | aa)", {}, "Did you mean 'a'"),
        ("y ~ (1 | a) + (x | a)", {}, "twice"),
        ("y ~ (1 | x)", {}, "cannot be told from the noise"),
        ("y ~ (1 | a)", {"group_sd": blm.Jeffreys()}, "proper prior"),
        ("y ~ (1 | a)", {"term_priors": {"1|b": blm.Normal(scale=1)}}, "Did you mean '1|a'"),
        ("y ~ w", {"sigma": "x"}, "must be positive, but 'x'"),
    ],
)
def test_mistakes(formula, keywords, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model(formula, table(), **keywords)


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore:NUTS diverged")
def test_agreement_with_nuts():
    priors = {"prior": blm.Laplace(scale=0.5), "term_priors": {"(1 | b)": blm.Normal(scale=0.5)}}
    model = blm.Model("y ~ x + (x | a) + (1 | b)", table(), weights="w", **priors)
    assert_same_moments(model.sample(4000, seed=1), model.sample(4000, seed=1, sampler="nuts"))


@pytest.mark.proof
@pytest.mark.parametrize("planted", [False, True])
def test_calibration_and_a_planted_bug(planted, monkeypatch):
    priors = {
        "prior": blm.Normal(scale=1),
        "sigma2": blm.InverseGamma(3, 2),
        "group_sd": blm.Normal(scale=1),
    }
    model = blm.Model("y ~ x + (1 | a)", table(20), **priors)
    if planted:  # The Jacobian of log sd, twice.
        right = Grouping.log_prior
        monkeypatch.setattr(
            Grouping, "log_prior", lambda self, free: right(self, free) + free[:, 0]
        )
    assert model.calibrate(150).ok != planted


@pytest.mark.proof
@pytest.mark.outside
def test_a_binomial_model_with_groups(tmp_path):
    data, _ = reference("r-cbpp")
    model = blm.Model("incidence ~ C(period) + (1 | herd)", data, family="binomial", trials="size")
    fit = model.sample(seed=1)
    # lme4's glmer gives an sd of 0.642 and an intercept of −1.398.
    summary = fit.summary(prob=0.8).loc[["sd(1|herd)", "Intercept"]]
    assert (
        pd.Series([0.642, -1.398], summary.index).between(summary["lower"], summary["upper"]).all()
    )
    assert "The check passes" in fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
