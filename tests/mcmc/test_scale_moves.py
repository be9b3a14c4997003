"""Each update of a scale, and group effects in every family, against the joint test."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import bayeslm as blm
from bayeslm.mcmc import hamiltonian
from bayeslm.mcmc.hamiltonian_kernel import CENTRED, NON_CENTRED, TRANSPORT
from bayeslm.mcmc.metric import Mass
from bayeslm.mcmc.rotated import Rotated
from bayeslm.mcmc.short_chains import ShortChains
from benchmarks.inputs import SHAPES, table
from tests.cases import assert_same_moments, generalised, reference
from tests.joint import LIMIT, hamiltonian_step, joint_scores, problem_of


def grouped(family, prior):
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=9) / 2 for name in "xz"}
    data = pd.DataFrame(columns).assign(a=np.arange(9) % 3, b=np.arange(9) // 5, y=np.arange(9) + 1)
    noise = {"sigma": blm.InverseGamma(5, 3)} if family == "gamma" else {}
    model = blm.Model(
        "y ~ x + z + (x | a) + (1 | b)",
        data,
        family=family,
        prior=prior,
        intercept=blm.Normal(scale=1),
        group_sd=blm.Normal(scale=0.7),
        **noise,
    )
    return problem_of(model, 0.5)


def scale_scores(problem, update, replications=3000):
    return joint_scores(problem, hamiltonian_step(problem, 1, update), replications)


@pytest.mark.proof
@pytest.mark.parametrize(
    "update", [CENTRED, NON_CENTRED, TRANSPORT], ids=["centred", "non-centred", "transport"]
)
@pytest.mark.parametrize(
    ("family", "prior"), [("poisson", blm.Normal()), ("gamma", blm.Laplace())], ids=repr
)
def test_the_joint_test(family, prior, update):
    assert scale_scores(grouped(family, prior), update).max() < LIMIT


@pytest.mark.proof
def test_the_joint_test_fails_a_transport_update_without_its_jacobian(monkeypatch):
    monkeypatch.setattr(Mass, "log_determinant", 0.0)
    assert scale_scores(grouped("poisson", blm.Normal()), TRANSPORT, 1000).max() > LIMIT


@pytest.mark.proof
@pytest.mark.filterwarnings("ignore:NUTS diverged")
@pytest.mark.parametrize("groups", ["(1 | herd)", "(period | herd)"])
@pytest.mark.outside
def test_groups_in_a_binomial_model_agree_with_nuts(groups):
    data, _ = reference("r-cbpp")
    model = blm.Model(f"incidence ~ period + {groups}", data, family="binomial", trials="size")
    fit = model.sample(4000, seed=1)
    assert fit.sampler.name == "hmc"
    assert_same_moments(fit, model.sample(4000, seed=1, sampler="nuts"))


@pytest.mark.parametrize("prior", [None, blm.Laplace()], ids=repr)
def test_both_samplers_of_gaussian_groups_agree(prior):
    rng, a, b = np.random.default_rng(0), np.arange(120) % 12, np.arange(120) // 12
    x = rng.normal(size=120)
    y = 1e3 + x + rng.normal(size=12)[a] + rng.normal(size=10)[b] + rng.normal(0, 0.5, 120)
    data = {"y": y, "x": x, "a": a, "b": b, "w": 1 + a % 2}
    model = blm.Model("y ~ x + (1 | a) + (1 | b)", data, prior=prior, weights="w")
    exact = model.sample(seed=1)
    general = model.sample(seed=1, sampler="hmc")
    assert (exact.sampler.name, general.sampler.name) == ("grouped", "hmc")
    assert_same_moments(exact, general)


@pytest.mark.proof
@pytest.mark.parametrize("family", ["student_t", "negative_binomial"])
def test_proposals_widened_for_a_long_tail_agree_with_trajectories(family):
    model = blm.Model("y ~ .", SHAPES["correlated"](family, 11), family=family)
    fit = model.sample(3000, seed=1)
    general = model.sample(3000, seed=1, sampler="hmc")
    assert (fit.sampler.name, general.sampler.name) == ("metropolis", "hmc")
    assert_same_moments(fit, general)


@pytest.mark.proof
def test_a_decomposition_for_each_chain_gives_the_same_posterior(monkeypatch):
    X, y, keywords = generalised("poisson", "log", 60, 9)
    model = blm.Model.from_arrays(X, y, prior=blm.Horseshoe(), **keywords)
    fit = model.sample(2000, seed=1)
    monkeypatch.setattr(hamiltonian, "_MOST_EXACT", 0)
    assert_same_moments(fit, model.sample(2000, seed=1), 10)


@pytest.mark.proof
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_wide_data_with_groups_in_the_rows_dimension_give_the_same_posterior(family, monkeypatch):
    data = table(12, 16, family, groups=4)
    priors = {"sigma2": blm.InverseGamma(3, 2)} if family == "gaussian" else {}
    model = blm.Model("y ~ . + (x0 | g)", data, family=family, prior=blm.Normal(), **priors)
    assert Rotated.applies(model.declaration.problem)
    rotated = model.sample(4000, seed=1)
    monkeypatch.setattr(Rotated, "applies", staticmethod(lambda problem: False))
    assert_same_moments(rotated, model.sample(4000, seed=2))


def test_columns_of_far_different_sizes_are_not_rotated():
    data = table(12, 16, "poisson")
    for size, expected in ((1e3, True), (1e13, False)):
        stretched = data.assign(x0=size * data.x0)
        model = blm.Model("y ~ .", stretched, family="poisson", prior=blm.Normal(scale=1))
        assert Rotated.applies(model.declaration.problem) == expected


@pytest.mark.parametrize("size", [3, 8], ids=["thin", "square"])
def test_several_powers_of_the_mass_add_up(size):
    rng = np.random.default_rng(0)
    V, e = np.linalg.qr(rng.normal(size=(8, size)))[0], rng.uniform(0, 50, (1, size))
    mass, (a, b) = Mass({np.float64: (V, V.T)}, np.ones((1, 8)), e), rng.normal(size=(2, 1, 8))
    matrix = np.eye(8) + V * e @ V.T
    expected = a @ linalg.sqrtm(matrix) + b @ linalg.inv(matrix)
    np.testing.assert_allclose(mass.power(0.5, -1.0)(a, b), expected, atol=1e-12)


def test_student_t_slopes_compile_without_complaint(caplog):
    data = blm.datasets.load("stackloss")
    blm.Model("stackloss ~ .", data, prior=blm.StudentT(3)).to_pymc().compile_dlogp()
    assert "Rewrite failure" not in caplog.text


def test_a_chain_is_its_own_short_chains_end_to_end():
    short_chains, sweeps = ShortChains(4, 0.01, False), iter(range(1000))
    assert short_chains.per_superchain > 1

    def sweep():
        return np.column_stack(
            [np.arange(short_chains.total), np.full(short_chains.total, next(sweeps))]
        ), h

    h = np.zeros((short_chains.total, 1))
    for length in (3, 5):
        found, _ = short_chains.draws(length * short_chains.per_superchain, sweep, lambda *_: None)
        assert (
            found[..., 0].ravel().tolist()
            == np.repeat(np.arange(short_chains.total), length).tolist()
        )
        assert found[..., 1].ravel().tolist() == list(range(length)) * short_chains.total


def test_short_chains_that_never_meet_fail_the_diagnostics():
    """Two equal modes far apart, as when a prior's tail and the data disagree."""
    from bayeslm.mcmc.diagnostics import diagnose

    short_chains, rng = ShortChains(4, 1e-3, True), np.random.default_rng(0)
    modes = 6.0 * (np.arange(short_chains.total)[:, None] % 2)
    found, _ = short_chains.draws(4000, lambda: (rng.normal(modes), modes), lambda *_: None)
    assert diagnose(np.moveaxis(found, 2, 0)).failing.all()


@pytest.mark.parametrize(("family", "groups"), [("poisson", "(1 | a)"), ("gaussian", "(x | a)")])
def test_a_run_that_went_on_is_repeated_by_its_number_of_draws(family, groups, monkeypatch):
    from bayeslm.mcmc import sampling

    monkeypatch.setattr(sampling, "FIRST_DRAWS", 30)
    rng = np.random.default_rng(0)
    data = {"y": rng.poisson(3, 40), "x": rng.normal(size=40), "a": np.arange(40) % 8}
    model = blm.Model(f"y ~ x + {groups}", data, family=family)
    fit = model.sample(seed=1)
    assert fit.sampler.draws > 30
    np.testing.assert_array_equal(
        model.sample(fit.sampler.draws, seed=1).samples.beta, fit.samples.beta
    )
