"""Scoring proposals in single precision must not change any decision of `metropolis`."""

from copy import copy

import numpy as np
import pytest

import bayeslm as blm
from bayeslm.mcmc.independence import Independence
from bayeslm.mcmc.vectorised import VectorisedModel
from tests.cases import generalised

ERROR = 0.02


class Inaccurate(VectorisedModel):
    """Its log likelihood is wrong by up to `ERROR`, far more than single precision's."""

    def log_likelihood_at(self, theta, h):
        return super().log_likelihood_at(theta, h) + ERROR * np.sin(1e6 * theta[:, 0])


def sampler_for(X, y, **keywords):
    model = VectorisedModel(blm.Model.from_arrays(X, y, **keywords).declaration.problem)
    return Independence(model, model.modes()[0], 4, np.random.SeedSequence(0))


@pytest.fixture(scope="module")
def sampler():
    X, y, keywords = generalised("poisson", "log", 3000, 3)
    return sampler_for(X, y, **keywords)


def draws(sampler, fast_model, margin):
    """The draws from one fixed sequence of proposals and uniforms, scored by `fast_model`."""
    sampler = copy(sampler)
    sampler.rng, sampler.seen = np.random.default_rng(1), []
    sampler.fast_model, sampler.margin = fast_model, margin
    sampler.weight = sampler._log_weights(sampler.u, fast_model)
    return np.concatenate([sampler._advance(250) for _ in range(6)], axis=1)


def test_single_precision_gives_the_draws_of_double_precision(sampler):
    assert sampler.fast_model.dtype is np.float32
    single = draws(sampler, sampler.fast_model, sampler.margin)
    np.testing.assert_array_equal(single, draws(sampler, sampler.model, 0.0))


def test_the_margin_covers_the_errors_of_many_more_proposals_than_set_it(sampler):
    u = np.random.default_rng(2).standard_normal((5000, len(sampler.centre)))
    errors = sampler._log_weights(u, sampler.fast_model) - sampler._log_weights(u, sampler.model)
    assert 0 < np.ptp(errors) < sampler.margin


def test_close_calls_are_settled_exactly_and_would_otherwise_go_wrong(sampler):
    exact, inaccurate = draws(sampler, sampler.model, 0.0), Inaccurate(sampler.model.problem)
    np.testing.assert_array_equal(draws(sampler, inaccurate, 2 * ERROR), exact)
    assert not np.array_equal(draws(sampler, inaccurate, 0.0), exact)


def test_double_precision_is_kept_where_single_would_lose_the_noise():
    X, y, keywords = generalised("student_t", "identity", 500, 2)
    sampler = sampler_for(X, y + 1e6 * X[:, 0], prior=blm.Flat(), df=4, **keywords)
    assert sampler.safe
    assert (sampler.fast_model.dtype, sampler.margin) == (np.float64, 0.0)
