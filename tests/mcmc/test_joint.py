"""The joint test of the samplers for Gaussian models without groups."""

from dataclasses import dataclass

import numpy as np
import pytest

import bayeslm as blm
from bayeslm.spec.parameters import Positive
from tests.cases import synthetic
from tests.joint import LIMIT, direct_step, gibbs_step, joint_scores, problem_of

pytestmark = pytest.mark.proof


def gaussian_scores(step, shape, replications, **priors):
    priors = {"intercept": blm.Normal(scale=2), "sigma2": blm.InverseGamma(3, 2), **priors}
    model = blm.Model.from_arrays(*synthetic(*shape), **priors)
    return joint_scores(problem_of(model, 1), step, replications)


MIXED = {
    "prior": blm.Laplace(),
    "term_priors": {"x0": blm.Normal(relative=True), "x1": blm.Laplace(scale=0.5, loc=1)},
    "intercept": blm.StudentT(df=4, scale=1),
}


@pytest.mark.parametrize("shape", [(40, 3), (8, 4), (4, 9)], ids=["tall", "square", "wide"])
@pytest.mark.parametrize(
    "priors",
    [
        {"prior": blm.Laplace(scale=0.5)},
        {"prior": blm.Laplace(scale=0.5, relative=True), "intercept": blm.Flat()},
        {"prior": blm.Laplace(penalty=4)},
        {"prior": blm.Laplace(), "intercept": blm.Flat()},
        MIXED,
        {"prior": blm.Horseshoe(), "intercept": blm.Flat()},
        {"prior": blm.Horseshoe(slab=0.8), "term_priors": {"x0": blm.StudentT(3)}},
    ],
    ids=["absolute", "relative", "penalty", "learned", "mixed", "horseshoe", "slab"],
)
def test_gibbs(shape, priors):
    assert gaussian_scores(gibbs_step, shape, 8000, **priors).max() < LIMIT


@pytest.mark.parametrize("shape", [(12, 3), (4, 9)], ids=["tall", "wide"])
@pytest.mark.parametrize(
    "prior",
    [blm.Normal(scale=0.5), blm.Normal(penalty=2), blm.Normal(), blm.Normal(relative=True)],
    ids=repr,
)
def test_direct(shape, prior):
    assert (
        gaussian_scores(direct_step, shape, 2500, prior=prior, intercept=blm.Flat()).max() < LIMIT
    )


@dataclass(frozen=True, repr=False)
class OneRootLaplace(blm.Laplace):
    """Forgets the second root of the inverse Gaussian draw."""

    @staticmethod
    def draw_variance(z, shape, rng):
        half = 0.5 * rng.standard_normal() ** 2
        return abs(z) + half + np.sqrt(half * (half + 2 * abs(z)))


@pytest.mark.parametrize("shape", [(8, 4), (4, 9)])
def test_a_wrong_mixing_draw_fails(shape):
    assert gaussian_scores(gibbs_step, shape, 8000, prior=OneRootLaplace(scale=0.5)).max() > LIMIT


def test_a_missing_jacobian_fails(monkeypatch):
    monkeypatch.setattr(Positive, "log_density_of_log", lambda self, u: self.log_density(np.exp(u)))
    scores = gaussian_scores(
        direct_step, (12, 3), 2500, prior=blm.Normal(scale=0.5), intercept=blm.Flat()
    )
    assert scores.max() > LIMIT
