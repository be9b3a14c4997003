"""Every formulation of every prior is tied to PyMC's log density."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, stats

import bayeslm as blm
from bayeslm.priors.base import Prior
from bayeslm.spec.parameters import Positive

EXAMPLES = [
    blm.Normal(scale=1.5),
    blm.Normal(scale=1.5, loc=0.7),
    blm.Laplace(scale=0.8),
    blm.Laplace(scale=0.8, loc=0.7),
    blm.StudentT(df=3, scale=2),
    blm.StudentT(df=1, scale=2, loc=0.7),
    blm.InverseGamma(2, 1.5),
    blm.Jeffreys(),
    blm.Flat(),
]
ON_COEFFICIENTS = [prior for prior in EXAMPLES if prior.roles != ("noise",)]
MIXTURES = [*(prior for prior in EXAMPLES if prior.draw_variance), blm.Horseshoe(scale=1)]
POINTS = np.array([0.2, 0.9, 1.7, 4.0])


def logp(model, name, values):
    function = model.compile_logp(jacobian=False, mode="FAST_COMPILE")
    return np.array([function({name: np.asarray(value)}) for value in values])


def test_every_prior_has_an_example():
    exported = (getattr(blm, name) for name in blm.__all__)
    shipped = {item for item in exported if isinstance(item, type) and issubclass(item, Prior)}
    assert shipped == {type(prior) for prior in [*EXAMPLES, *MIXTURES]}


@pytest.mark.parametrize("prior", ON_COEFFICIENTS, ids=repr)
def test_kernel_is_pymcs_density_on_a_coefficient(prior):
    loc, scale, shape = prior.standard
    with pm.Model() as model:
        prior.declare("x", loc, scale)
    points = np.r_[POINTS, -POINTS]
    gap = logp(model, "x", points) - prior.log_kernel((points - loc) / scale, shape)
    assert np.ptp(gap) < 1e-12


@pytest.mark.parametrize("prior", EXAMPLES, ids=repr)
def test_kernel_is_pymcs_density_on_a_positive_quantity(prior):
    with pm.Model() as model:
        prior.declare_positive("x")
    gap = logp(model, model.value_vars[0].name, np.log(POINTS)) - Positive(prior).log_density(
        POINTS
    )
    assert np.ptp(gap) < 1e-12


@pytest.mark.parametrize("prior", EXAMPLES, ids=repr)
def test_slope_is_the_kernels_derivative(prior):
    shape, step = prior.standard[2], 1e-6
    rise = prior.log_kernel(POINTS + step, shape) - prior.log_kernel(POINTS - step, shape)
    assert prior.slope(POINTS) + 0 * POINTS == pytest.approx(rise / (2 * step), abs=1e-6)


@pytest.mark.parametrize("prior", MIXTURES, ids=repr)
def test_the_mixture_update_leaves_the_prior_invariant(prior):
    rng, shape = np.random.default_rng(0), prior.standard[2]
    grid = np.sinh(np.linspace(-28, 28, 80000)) / 1e6
    cdf = integrate.cumulative_trapezoid(np.exp(prior.log_kernel(grid, shape)), grid, initial=0)
    z = np.interp(rng.random(30000) * cdf[-1], cdf, grid)
    variances = np.array([prior.draw_variance(value, shape, rng) for value in z])
    assert stats.kstest(z / np.sqrt(variances), "norm").pvalue > 1e-3
    again = np.sqrt(variances) * rng.standard_normal(len(z))
    assert stats.kstest(np.interp(again, grid, cdf / cdf[-1]), "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: blm.Normal(scale=-1), "scale must be a positive number"),
        (lambda: blm.Normal(scale=float("nan")), "scale must be a positive number"),
        (lambda: blm.Laplace(scale="1"), "scale must be a positive number"),
        (lambda: blm.Laplace(scale=1, penalty=2), "without scale"),
        (lambda: blm.Laplace(penalty=0), r"Flat\(\)"),
        (lambda: blm.StudentT(df=0, scale=1), "df must be a positive"),
        (lambda: blm.InverseGamma(1, None), "scale must be a positive"),
    ],
)
def test_bad_parameters_are_named(make, message):
    with pytest.raises(blm.BayeslmError, match=message):
        make()


@pytest.mark.parametrize("prior", MIXTURES, ids=repr)
def test_the_prior_variances_give_pymcs_draws(prior):
    rng = np.random.default_rng(0)
    with pm.Model():
        theirs = pm.draw(
            prior.declare("x", 0.0, 1.0, shape=20_000), mode="FAST_COMPILE", random_seed=1
        )
    variances = prior.standard_variances(20_000, prior.standard[2], rng)
    ours = np.sqrt(variances) * rng.standard_normal(20_000)
    assert stats.ks_2samp(ours, theirs).pvalue > 1e-3
    grid = np.sinh(np.linspace(-28, 28, 80000)) / 1e6
    cdf = integrate.cumulative_trapezoid(
        np.exp(prior.log_kernel(grid, prior.standard[2])), grid, initial=0
    )
    assert stats.kstest(np.interp(theirs, grid, cdf / cdf[-1]), "uniform").pvalue > 1e-3


@pytest.mark.parametrize("z", [np.nan, np.inf])
def test_the_horseshoes_rejection_sampler_ends_on_an_overflowed_value(z):
    assert not np.isfinite(blm.Horseshoe.draw_variance(z, 0.0, np.random.default_rng(0)))
