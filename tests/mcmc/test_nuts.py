"""The structured samplers against NUTS on the PyMC model."""

import numpy as np
import pytest

import bayeslm as blm
from tests.cases import assert_same_moments, frame, synthetic


def agree(model, draws=4000):
    nuts = model.sample(draws=draws, seed=1, sampler="nuts")
    assert_same_moments(model.sample(draws=draws, seed=1), nuts)
    return nuts


def test_the_bayesian_lasso_on_real_data(tmp_path):
    nuts = agree(blm.Model("y ~ .", blm.datasets.load("diabetes"), prior=blm.Laplace()))
    assert nuts.sampler.name == "nuts"
    assert nuts.diagnose().divergences == 0
    assert {"diverging", "reached_max_treedepth"} <= set(nuts.idata.sample_stats)
    assert set(nuts.idata.posterior) == {"beta", "sigma", "scale"}
    text = (
        blm.load(nuts.save(tmp_path / "fit.nc")).report(tmp_path / "report.html").read_text("utf-8")
    )
    assert "NUTS had 0 divergences" in text


@pytest.mark.proof
@pytest.mark.parametrize(
    ("shape", "keywords"),
    [
        ((60, 5), {}),
        ((60, 5), {"prior": blm.Normal(), "sigma2": blm.Normal(scale=3)}),
        ((60, 5), {"prior": blm.Laplace(penalty=20), "sigma": blm.Jeffreys()}),
        ((15, 30), {"prior": blm.Normal(scale=0.2), "sigma2": blm.InverseGamma(8, 16)}),
        ((15, 30), {"prior": blm.Laplace(scale=0.15), "sigma2": blm.InverseGamma(8, 16)}),
        (
            (60, 5),
            {
                "prior": blm.Laplace(scale=0.3, relative=True),
                "term_priors": {"x0": blm.Flat(), "x3": blm.Normal(loc=0.3, scale=0.1)},
                "intercept": blm.StudentT(df=3, scale=2),
                "weights": np.arange(60) % 3 / 2 + 0.5,
                "offset": np.sin(np.arange(60)),
            },
        ),
    ],
)
def test_every_route(shape, keywords):
    agree(blm.Model("y ~ .", frame(*synthetic(*shape)), **keywords))


@pytest.mark.proof
def test_extreme_units():
    X, y = synthetic(60, 3)
    agree(blm.Model.from_arrays(X * [1e6, 1, 1e-6], y * 1e5))


@pytest.mark.proof
def test_data_on_which_the_null_fit_has_a_zero_gradient():
    agree(blm.Model("y ~ x", {"x": [1, 2, 3, 4, 5, 6] * 4, "y": [1, 3, 2, 5, 4, 3] * 4}))
