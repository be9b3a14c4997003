"""ArviZ's own functions accept `Fit.to_arviz`, and agree with the fit's."""

import arviz as az
import numpy as np
import pytest
from matplotlib import pyplot

import bayeslm as blm
from bayeslm.checks import arviz_tree
from tests.cases import frame, generalised, synthetic


def models():
    data = frame(*synthetic(60, 2)).assign(g=np.arange(60) % 5, y=lambda d: np.exp(d.y / 8))
    counts = frame(*generalised("negative_binomial", "log", 60, 2)[:2])
    return {
        "transformed": blm.Model("log(y) ~ x0 + x1", data, prior=blm.Laplace()),
        "groups": blm.Model("log(y) ~ x0 + (1 | g)", data),
        "weights": blm.Model("y ~ .", counts, family="negative_binomial", weights=data.g + 1),
    }


@pytest.mark.filterwarnings("ignore::UserWarning:arviz")
@pytest.mark.parametrize("kind", ["transformed", "groups", "weights"])
def test_arviz_gives_the_fits_own_answers(kind):
    fit = models()[kind].sample(seed=1)
    tree = fit.to_arviz()
    assert az.loo(tree).elpd == pytest.approx(fit.loo().elpd, abs=0.1)
    for group in ("prior", "likelihood"):
        theirs = az.psense(tree, group=group, var_names=["beta"])["beta"]
        np.testing.assert_allclose(theirs, fit.sensitivity().table[group][: len(theirs)], atol=1e-4)
    assert set(tree["prior"].data_vars) == set(tree["posterior"].data_vars)
    simulated = tree["posterior_predictive"]["y"].mean("row")
    assert abs(simulated.mean() - tree["observed_data"]["y"].mean()) < simulated.std()
    for group in ("posterior_predictive", "prior_predictive"):
        pyplot.close(az.plot_ppc_dist(tree, group=group, num_samples=5).viz["figure"].item())


def test_arviz_compares_transformed_responses_in_raw_units():
    data = frame(*synthetic(100, 2)).assign(y=lambda d: np.exp(d.y / 40))
    fits = {y: blm.Model(f"{y} ~ .", data).sample(seed=1) for y in ("sqrt(y)", "log(y)")}
    theirs = az.compare({name: fit.to_arviz() for name, fit in fits.items()}, round_to="none")
    np.testing.assert_allclose(theirs["elpd"].astype(float), blm.compare(fits).table.elpd, atol=0.1)


def test_the_tree_is_thinned_to_stay_within_the_limit(monkeypatch):
    fit = blm.Model.from_arrays(*synthetic(100, 2)).sample(seed=1)
    monkeypatch.setattr(arviz_tree, "MOST_DRAWN", 100_000)
    with pytest.warns(blm.BayeslmWarning, match="keeps that many"):
        tree = fit.to_arviz()
    large = ("posterior_predictive", "log_likelihood", "prior_predictive")
    assert 90_000 < sum(tree[group]["y"].size for group in large) <= 100_000
    assert tree["posterior"].sizes["draw"] == tree["log_likelihood"].sizes["draw"]
    with pytest.raises(blm.BayeslmError, match="limit"):
        fit.to_arviz(draws=1000)
