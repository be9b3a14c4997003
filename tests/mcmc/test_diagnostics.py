import arviz as az
import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

import bayeslm as blm
from bayeslm.mcmc.choice import structured_sampler
from bayeslm.mcmc.diagnostics import diagnose, monte_carlo_error, suspects, time_order


@pytest.mark.parametrize("length", [300, 301])
def test_diagnostics_are_arvizs(length):
    rng = np.random.default_rng(0)
    draws = rng.standard_normal((4, 4, length))
    draws[1] = draws[1].cumsum(axis=1)
    draws[2] = draws[2].round(1)
    draws[3] *= [[1], [1], [1], [3]]
    tree = az.from_dict({"posterior": {"x": np.moveaxis(draws, 0, -1)}})
    ours = diagnose(draws)
    np.testing.assert_allclose(ours.r_hat, az.rhat(tree)["x"], rtol=1e-10)
    np.testing.assert_allclose(ours.ess_bulk, az.ess(tree, method="bulk")["x"], rtol=1e-10)
    np.testing.assert_allclose(ours.ess_tail, az.ess(tree, method="tail")["x"], rtol=1e-10)
    np.testing.assert_allclose(monte_carlo_error(draws * 1e-20) * 1e20, az.mcse(tree)["x"])
    assert list(ours.failing) == [False, True, False, True]


def test_the_screen_clears_good_draws_and_never_a_failing_parameter():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((600, 4, 1000))
    assert len(suspects(noise)) < 10
    sticky = np.array(
        [
            lfilter([1], [1, -rho], x)
            for rho, x in zip(np.linspace(0.5, 0.95, 600), noise, strict=True)
        ]
    )
    shifted = noise + np.linspace(0, 0.6, 600)[:, None, None] * [[1], [0], [0], [0]]
    stretched = noise * np.linspace(1, 1.6, 600)[:, None, None] ** np.array([[1], [0], [0], [0]])
    for draws in (sticky, shifted, stretched, np.exp(2 * sticky), shifted**3, stretched**3):
        failing = np.flatnonzero(diagnose(draws).failing)
        assert len(failing) > 30
        assert set(failing) <= set(suspects(draws))


def short_chains(drift):
    """Four superchains of 16 short chains of 60 draws, and their stats."""
    draws = np.random.default_rng(0).normal(size=(4, 16, 60)) + drift * np.linspace(0, 1, 60)
    return draws, {"short_chain": np.tile(np.repeat(np.arange(16), 60), (4, 1))}


def test_nested_r_hat_sees_a_drift_that_all_short_chains_share():
    draws, stats = short_chains(0.9)
    joined, order = draws.reshape(1, 4, -1), time_order(stats)
    assert diagnose(joined).r_hat[0] < 1.01 < diagnose(joined, order).r_hat[0]
    assert list(suspects(joined, order)) == [0]
    halves = np.concatenate(np.split(draws, 2, axis=2)).reshape(128, 30)
    theirs = array_stats.rhat_nested(halves, np.repeat(np.arange(8), 16), method="identity")
    assert diagnose(joined, order).r_hat[0] == pytest.approx(theirs, abs=0.003)
    assert diagnose(short_chains(0)[0].reshape(1, 4, -1), order).r_hat[0] < 1.01


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_each_superchain_starts_at_a_point_of_its_own(family):
    data = {"g": np.arange(40) % 5, "y": np.random.default_rng(0).poisson(3, 40)}
    problem = blm.Model("y ~ (1 | g)", data, family=family).declaration.problem
    sampler = structured_sampler(problem, 4, np.random.SeedSequence(0))
    starts = sampler.current.state.h[:, -1].reshape(4, -1)
    assert starts.shape[1] > 1
    assert np.ptp(starts, axis=1).max() == 0
    assert len(set(starts[:, 0])) == 4
