"""The Gibbs sampler's passes over single coefficients, and its draws of the active block."""

from dataclasses import dataclass

import numpy as np
import pytest

import bayeslm as blm
from bayeslm.mcmc import gibbs, gibbs_kernel, gibbs_layout
from bayeslm.mcmc.collapsed import Collapsed
from tests.cases import assert_same_moments, synthetic
from tests.joint import LIMIT, gibbs_step
from tests.mcmc.test_joint import MIXED, gaussian_scores

ALONE = {"collapse_above": np.inf, "partial_below": np.inf}
"""The coefficients are never all drawn at once."""


def force(monkeypatch, passes, active_size, **limits):
    monkeypatch.setattr(gibbs_layout, "plan", lambda model: (passes, active_size))
    monkeypatch.setattr(gibbs, "target_of", lambda m: gibbs_layout.target_of(m)._replace(**limits))


@pytest.mark.proof
@pytest.mark.parametrize(
    ("shape", "limits", "priors"),
    [
        ((8, 5), {}, MIXED),
        ((8, 5), {}, {"prior": blm.Horseshoe(), "intercept": blm.Flat()}),
        ((4, 9), ALONE, MIXED),
        ((4, 9), ALONE, {"prior": blm.Horseshoe(slab=0.3), "term_priors": {"x0": blm.StudentT(3)}}),
    ],
    ids=["mixed", "horseshoe", "mixed, alone", "slab, alone"],
)
def test_the_joint_distribution_is_kept(shape, limits, priors, monkeypatch):
    force(monkeypatch, 2, 2, **limits)
    assert gaussian_scores(gibbs_step, shape, 6000, **priors).max() < LIMIT


@dataclass(frozen=True, repr=False)
class NarrowProposals(blm.Laplace):
    """Its proposals, which are single draws, have half the variance that they should."""

    @staticmethod
    def standard_variances(size, shape, rng):
        return rng.exponential(1.0 if size is None else 2.0, size)


@pytest.mark.proof
def test_proposals_from_another_prior_fail(monkeypatch):
    force(monkeypatch, 2, 2)
    assert gaussian_scores(gibbs_step, (4, 9), 2000, prior=NarrowProposals(scale=0.1)).max() > LIMIT


@pytest.mark.proof
@pytest.mark.parametrize("slab", [None, 2])
def test_a_sparse_posterior_is_the_same_with_and_without_an_active_block(slab, monkeypatch):
    X, y = synthetic(40, 70)
    model = blm.Model.from_arrays(X, y, prior=blm.Horseshoe(slab=slab))
    fit = model.sample(4000, seed=1)
    force(monkeypatch, 0, 0)
    assert_same_moments(fit, model.sample(16_000, seed=2))


def test_the_active_block_has_the_coefficients_of_greatest_variance_ratio():
    model = blm.Model.from_arrays(*synthetic(60, 100), prior=blm.Horseshoe())
    target = gibbs_layout.target_of(Collapsed.of(model.declaration.problem))
    state, rng = gibbs_layout.empty_state(target), np.random.default_rng(0)
    gibbs_kernel.advance(target, state, rng, 1, True, np.empty((50, 100)), np.empty((50, 2)))
    ratios = state.raw_psi * target.squared_norms
    order = np.argsort(-ratios)
    assert state.active.columns.tolist() == order[: target.active_size].tolist()
    assert state.inactive_variances[0] == pytest.approx(ratios[order[target.active_size :]].sum())


@pytest.mark.parametrize("prior", [blm.Horseshoe(), blm.StudentT(1)], ids=repr)
def test_sigma_is_found_when_it_is_a_billionth_of_a_sparse_signal(prior):
    X, y = synthetic(80, 120, noise=1e-9)
    summary = blm.Model.from_arrays(X, y, prior=prior).sample(seed=1).summary()
    oracle = blm.Model.from_arrays(X[:, :3], y, prior=blm.Flat()).find_map()
    assert summary.loc["sigma", "lower"] < oracle.sigma < summary.loc["sigma", "upper"] < 2e-9
    np.testing.assert_allclose(summary["mean"].iloc[1:4], [2, -1, 0.5], rtol=0, atol=1e-9)
