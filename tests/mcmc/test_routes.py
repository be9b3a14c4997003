"""`sampler=` names a route, which runs the model or is refused with the reason."""

import numpy as np
import pytest

import bayeslm as blm
from bayeslm.mcmc.routes import ROUTES
from benchmarks.inputs import table
from tests.cases import assert_same_moments, synthetic
from tests.mcmc.test_several_modes import two_lines

SHORT_RUNS = pytest.mark.filterwarnings("ignore:.*draws a chain are too few")


def model(family="gaussian", groups="", rows=60, columns=2, **keywords):
    data = table(rows, columns, family, groups=5 if groups else 0)
    return blm.Model(f"y ~ . {groups}", data, family=family, **keywords)


MODELS = {
    "direct": model,
    "gibbs": lambda: model(prior=blm.Laplace()),
    "grouped": lambda: model(groups="+ (1 | g)"),
    "augmented": lambda: model("bernoulli", columns=40, prior=blm.Horseshoe(signals=2)),
    "metropolis": lambda: model("poisson", rows=500),
    "hmc": lambda: model("poisson", prior=blm.Laplace()),
}
"""A model for which "auto" takes each route."""


def test_every_route_but_nuts_has_a_model():
    assert [*MODELS, "nuts"] == list(ROUTES)


@SHORT_RUNS
@pytest.mark.parametrize("route", MODELS)
def test_naming_the_route_that_auto_took_repeats_its_draws(route):
    auto, named = (MODELS[route]().sample(20, 2, 1, sampler) for sampler in ("auto", route))
    assert auto.sampler.name == named.sampler.name == route
    assert "asked for" in named.sampler.reason
    assert "asked for" not in auto.sampler.reason
    np.testing.assert_array_equal(auto.samples.parameters(), named.samples.parameters())


@pytest.mark.parametrize("route", ["gibbs", "metropolis", "hmc"])
@pytest.mark.parametrize("prior", [blm.Flat(), blm.Normal(penalty=30)], ids=repr)
def test_a_route_that_auto_passes_over_gives_the_same_posterior(route, prior):
    gaussian = model(rows=400, prior=prior, weights=1 + np.arange(400) % 3)
    fit = gaussian.sample(seed=1, sampler=route)
    assert fit.sampler.name == route
    assert_same_moments(fit, gaussian.sample(4000, seed=2, sampler="direct"))


def unequal_columns():
    X, y = synthetic(30, 3)
    return blm.Model.from_arrays(X * [1e12, 1, 1e-12], y, prior=blm.Normal(scale=1), sigma=1)


@pytest.mark.parametrize(
    ("route", "build", "reason"),
    [
        ("direct", MODELS["gibbs"], "Normal or flat priors"),
        ("direct", unequal_columns, "lose accuracy"),
        ("gibbs", MODELS["hmc"], "Gaussian family"),
        ("gibbs", MODELS["grouped"], "group effects"),
        ("gibbs", lambda: model("poisson", rows=8, columns=12, prior=blm.Normal()), "Gaussian"),
        ("grouped", model, "needs group effects"),
        ("augmented", lambda: model("bernoulli"), "horseshoe"),
        ("augmented", lambda: model("poisson", prior=blm.Horseshoe()), "logit link"),
        ("metropolis", MODELS["hmc"], "scale is learned"),
        ("metropolis", lambda: two_lines()[0], "several modes"),
        ("metropolis", lambda: model(rows=9, columns=5), "no approximation"),
        ("metropolis", lambda: model(sigma=np.linspace(1, 2, 60)), "known sd"),
        ("hmc", lambda: model(sigma=np.linspace(1, 2, 60)), "known sd"),
    ],
)
def test_a_route_that_cannot_run_the_model_says_why(route, build, reason):
    with pytest.raises(blm.BayeslmError, match=f'"{route}" cannot run this model: .*{reason}'):
        build().sample(seed=1, sampler=route)


def test_named_proposals_that_fit_poorly_warn_and_do_not_hand_over():
    data = {"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}
    separated = blm.Model("y ~ 0 + x", data, family="bernoulli", prior=blm.Normal(scale=10))
    assert separated.sample(seed=1).sampler.name == "hmc"
    with pytest.warns(blm.BayeslmWarning, match="too far from Normal"):
        assert separated.sample(seed=1, sampler="metropolis").sampler.name == "metropolis"
