"""The PyMC model on new rows, and its log likelihood."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import special, stats

import bayeslm as blm

INTERPRETED = {"mode": "FAST_COMPILE"}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    trials = rng.integers(3, 9, rows) * 10**seed
    return pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "g": rng.permutation(np.arange(rows) % 3),
            "n": trials,
            "hits": rng.binomial(trials, 0.4),
            "w": rng.integers(1, 4, rows),
        }
    )


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("rows", [12, 5])
def test_new_rows_bring_their_own_trials_groups_offsets_and_weights(rows, weights):
    formula = "hits ~ x + offset(x / 2) + (1 | g)"
    training, new = table(12, 0), table(rows, 3)
    model = blm.Model(formula, training, family="binomial", trials="n", weights=weights)
    graph, effects = model.to_pymc(), np.array([-1.0, 0.0, 2.0])
    values = model.pymc_data(new)
    assert set(values) == {variable.name for variable in graph.data_vars}
    pm.set_data(values, model=graph, coords={"row": range(rows)})
    fixed = {"slopes": [0.5], "group_1_sd_1": 1.0, "group_1_standard": effects[:, None]}
    graph = pm.do(graph, {"intercept_at_means": 0.2, **fixed})

    centre = np.average(training.x, weights=training[weights] if weights else None)
    p = special.expit(0.2 + 0.5 * (new.x - centre) + new.x / 2 + effects[new.g])
    expected = stats.binom.logpmf(new.hits, new.n, p) * (new.w if weights else 1)
    (found,) = graph.compile_logp(graph["y"], sum=False, **INTERPRETED)({})
    np.testing.assert_allclose(found, expected)
    drawn = pm.draw(graph["y"], random_seed=1, **INTERPRETED)
    assert np.all(np.abs(drawn - new.n * p) < 5 * np.sqrt(new.n * p * (1 - p)))


@pytest.mark.parametrize(
    ("family", "log_density"),
    [("gaussian", stats.norm(1.0, 2.0).logpdf), ("poisson", stats.poisson(np.e).logpmf)],
)
def test_pymcs_log_likelihood_has_the_weights(family, log_density):
    data = table(12, 0)
    graph = blm.Model("hits ~ 1", data, family=family, weights="w").to_pymc()
    draw = {"intercept": (("chain", "draw"), [[1.0]]), "sigma": (("chain", "draw"), [[2.0]])}
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(draw, {"chain": [0], "draw": [0]})})
    pm.compute_log_likelihood(tree, model=graph, progressbar=False, compile_kwargs=INTERPRETED)
    np.testing.assert_allclose(tree["log_likelihood"]["y"][0, 0], data.w * log_density(data.hits))


def test_new_rows_need_no_response_and_bring_their_known_sds():
    model = blm.Model("hits ~ x", table(12, 0), sigma="w")
    values = model.pymc_data({"x": [0.5, 1.0], "w": [7, 8]})
    assert set(values) == {variable.name for variable in model.to_pymc().data_vars}
    assert values["sigma"].tolist() == [7, 8]


@pytest.mark.parametrize(
    ("new", "message"),
    [({"x": [1.0], "g": [9]}, "new groups 'g=9'"), ({"x": [1, None], "g": [0, 0]}, "missing")],
)
def test_rows_that_the_graph_cannot_take_are_refused(new, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model("hits ~ x + (1 | g)", table(12, 0)).pymc_data(new)
