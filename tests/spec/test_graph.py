import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayeslm as blm
from tests.cases import frame, synthetic


def test_the_pymc_model_is_the_density_written_out_by_hand():
    X, y = synthetic(12, 3)
    rng = np.random.default_rng(1)
    weights, offset = rng.integers(1, 4, 12), rng.normal(size=12)
    model = blm.Model(
        "y ~ .",
        frame(X, y),
        prior=blm.Laplace(scale=0.5, relative=True),
        term_priors={"x1": blm.Normal(scale=2, loc=1)},
        intercept=blm.StudentT(df=3, scale=5),
        sigma2=blm.Laplace(scale=3),
        weights=weights,
        offset=offset,
    ).to_pymc()
    alpha, beta, variance = 1.5, np.array([0.3, -0.7, 1.1]), 2.2
    point = {"intercept": alpha, "slopes": beta[[0, 2]], "slopes_2": beta[[1]]}
    value = model.compile_logp(jacobian=False, mode="FAST_COMPILE")(
        {k: np.asarray(v) for k, v in point.items()} | {"sigma2_log__": np.log(variance)}
    )
    expected = (
        weights @ stats.norm.logpdf(y, alpha + X @ beta + offset, np.sqrt(variance))
        + stats.laplace.logpdf(beta[[0, 2]], scale=0.5 * np.sqrt(variance)).sum()
        + stats.norm.logpdf(beta[1], 1, 2)
        + stats.t.logpdf(alpha, 3, scale=5)
        + stats.expon.logpdf(variance, scale=3)
    )
    assert value == pytest.approx(expected, rel=1e-7)


def test_the_pymc_model_is_labelled_and_can_be_transformed():
    X, y = synthetic(12, 2)
    model = blm.Model.from_arrays(X, y, prior=blm.Laplace()).to_pymc()
    assert {rv.name for rv in model.free_RVs} == {"intercept_at_means", "slopes", "scale", "sigma"}
    assert model.coords["coef"] == ("Intercept", "x0", "x1")
    fixed = pm.do(model, {"intercept_at_means": 1.0, "slopes": np.array([2.0, 3.0])})
    beta = pm.draw(fixed["beta"], mode="FAST_COMPILE")
    np.testing.assert_allclose(beta, [1 - X.mean(axis=0) @ [2, 3], 2, 3])
