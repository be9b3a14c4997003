import _thread
import threading

import arviz as az
import numpy as np
import pytest
import xarray as xr

import bayeslm as blm
from bayeslm.mcmc import chains, sampling
from tests.cases import frame, orthogonal, synthetic


def lasso(n=40, p=5):
    return blm.Model.from_arrays(*synthetic(n, p), prior=blm.Laplace())


def test_a_seed_gives_the_same_draws_on_any_number_of_cores(monkeypatch):
    first = lasso().sample(seed=5)
    monkeypatch.setattr(chains, "cores", lambda: 1)
    np.testing.assert_array_equal(
        lasso().sample(seed=5).samples.parameters(), first.samples.parameters()
    )
    assert not np.array_equal(lasso().sample(seed=6).samples.beta, first.samples.beta)


def test_the_recorded_seed_repeats_an_unseeded_run():
    first = lasso().sample()
    np.testing.assert_array_equal(
        lasso().sample(seed=first.sampler.seed).samples.beta, first.samples.beta
    )


def test_sampling_goes_on_until_the_diagnostics_pass(monkeypatch):
    monkeypatch.setattr(sampling, "FIRST_DRAWS", 20)
    fit = lasso().sample(seed=1)
    assert fit.sampler.draws > 20
    assert fit.diagnose().ok
    again = lasso().sample(draws=fit.sampler.draws, seed=1)
    np.testing.assert_array_equal(again.samples.parameters(), fit.samples.parameters())


def test_a_run_that_falls_short_warns_once(monkeypatch):
    monkeypatch.setattr(sampling, "FIRST_DRAWS", 20)
    monkeypatch.setattr(sampling, "MOST_DRAWS", 50)
    with pytest.warns(blm.BayeslmWarning, match="50 draws a chain are too few") as caught:
        fit = lasso().sample(seed=1)
    assert len(caught) == 1
    assert not fit.diagnose().ok


def test_ctrl_c_stops_the_chains():
    done = [0, 0]

    def advance(chain, start, stop):
        if start == 0 == chain:
            _thread.interrupt_main()
        threading.Event().wait(0.001 * (stop - start))
        done[chain] = stop

    with pytest.raises(KeyboardInterrupt):
        chains.run_chains([lambda *a: advance(0, *a), lambda *a: advance(1, *a)], 60_000, "", print)
    assert max(done) < 60_000


def test_progress_goes_to_standard_error(capsys):
    lasso().sample(seed=1, progress=True)
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)
    lasso().sample(seed=1)
    assert capsys.readouterr().err == ""


def test_the_tree_is_ordinary_arviz():
    data = frame(*synthetic(40, 3)).rename(
        columns={"x0": "chain", "x1": "sigma", "x2": "Intercept"}
    )
    fit = blm.Model("y ~ .", data, prior=blm.Laplace(), term_priors={"chain": blm.Normal()}).sample(
        seed=1
    )
    assert isinstance(fit.idata, xr.DataTree)
    assert fit.idata.posterior["beta"].dims == ("chain", "draw", "coef")
    assert list(fit.summary().index) == [
        *["(Intercept)", "chain", "sigma", "Intercept"],
        *["(sigma)", "scale", "scale[chain]"],
    ]
    theirs = az.summary(fit.idata, round_to="none", ci_prob=0.95, ci_kind="eti")
    pairs = {"mean": "mean", "sd": "sd", "lower": "eti95_lb", "mcse": "mcse_mean", "r_hat": "r_hat"}
    for ours, name in pairs.items():
        np.testing.assert_allclose(fit.summary()[ours], theirs[name].astype(float), rtol=1e-9)


def test_one_signal_among_many_columns():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 200))
    fit = blm.Model.from_arrays(
        X, 5 * X[:, 0] + rng.normal(0, 0.5, 40), prior=blm.Laplace()
    ).sample(seed=1)
    assert np.argmax(fit.samples.beta.mean(axis=(0, 1))[1:]) == 0
    assert fit.diagnose().ok


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"draws": 0}, "draws must be a whole number"),
        ({"chains": 1.5}, "chains must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"sampler": "nut"}, "Did you mean 'nuts'"),
        ({"draws": 10**10}, "more than the limit"),
    ],
)
def test_bad_keywords_are_named(keywords, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model("y ~ .", orthogonal()).sample(**keywords)
