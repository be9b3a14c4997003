import numpy as np
import pytest

import bayeslm as blm
from bayeslm.mode import search as engine
from bayeslm.spec.problem import Problem
from tests.cases import frame, orthogonal, reference, synthetic

PRIORS = [
    blm.Normal(scale=0.3),
    blm.Normal(penalty=30),
    blm.Laplace(scale=0.1),
    blm.Laplace(scale=0.1, relative=True),
    blm.Laplace(penalty=30),
    blm.Laplace(),
    blm.Flat(),
    None,
]


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
@pytest.mark.parametrize("name", [pytest.param("prostate", marks=pytest.mark.outside), "diabetes"])
def test_find_map_agrees_on_real_data(name, prior):
    if name == "prostate":
        model = blm.Model("lpsa ~ . - train", reference("esl-prostate")[0], prior=prior)
    else:
        model = blm.Model("y ~ .", blm.datasets.load("diabetes"), prior=prior)
    check = model.check_map()
    table = check.table
    assert check.ok
    assert list(table) == ["map", "closed_form", "find_MAP", "find_MAP_plain"]
    assert check.differences["closed_form"] < 1e-8
    assert check.differences["find_MAP"] < 1e-6
    assert (table["find_MAP"] - table["map"]).abs().max() < 1e-6 * table["map"].abs().max()
    assert list(table["find_MAP"] == 0) == list(table["map"] == 0)


@pytest.mark.parametrize(
    "prior", [blm.Normal(), blm.Laplace(scale=0.1), blm.Laplace(penalty=9)], ids=repr
)
def test_wide_data(prior):
    check = blm.Model.from_arrays(*synthetic(20, 50), prior=prior).check_map()
    assert check.ok
    assert check.differences["closed_form"] < 1e-8


@pytest.mark.parametrize(
    "keywords",
    [
        {"intercept": blm.StudentT(df=3, scale=1), "sigma2": blm.Normal(scale=1, loc=2)},
        {"intercept": blm.Laplace(scale=0.01), "sigma": blm.Laplace(scale=0.01, loc=1.5)},
        {"term_priors": {"x1": blm.Normal(scale=0.1, loc=1), "x2": blm.Flat()}, "sigma": 2},
        {
            "weights": np.arange(40) % 3 + 1,
            "offset": np.cos(np.arange(40)),
            "sigma": blm.Jeffreys(),
        },
    ],
)
def test_every_keyword_reaches_all_four_computations(keywords):
    model = blm.Model("y ~ .", frame(*synthetic(40, 5)), prior=blm.Laplace(scale=0.1), **keywords)
    assert model.check_map().ok


@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_the_check_does_not_depend_on_units(factor):
    X, y = synthetic(40, 3)
    check = blm.Model.from_arrays(
        X * [1, 1 / factor, 1], y * factor, prior=blm.Laplace()
    ).check_map()
    assert check.ok
    assert check.differences["find_MAP"] < 1e-6


def test_a_mode_that_is_not_unique_passes_and_says_so():
    data = orthogonal().assign(copy=lambda d: d.x1)
    check = blm.Model("y ~ .", data, prior=blm.Laplace(scale=0.25), sigma=1).check_map()
    assert check.ok
    assert "not unique" in str(check)


@pytest.mark.parametrize("prior", [blm.Normal(scale=0.3), blm.Laplace(scale=0.1)], ids=repr)
def test_a_wrong_penalty_shared_with_the_closed_form_is_caught_by_pymc(prior, monkeypatch):
    right = Problem.penalties
    monkeypatch.setattr(Problem, "penalties", lambda *a: tuple(1.001 * v for v in right(*a)))
    check = blm.Model.from_arrays(*synthetic(40, 5), prior=prior).check_map()
    assert check.differences["closed_form"] < 1e-8
    assert not check.ok
    assert "FAILS" in str(check)


def test_a_wrong_solver_is_caught_by_the_closed_form(monkeypatch):
    right = engine.solve_penalised
    monkeypatch.setattr(engine, "solve_penalised", lambda R, z, l1, *a: right(R, z, 2 * l1, *a))
    check = blm.Model.from_arrays(*synthetic(40, 5), prior=blm.Laplace(scale=0.1)).check_map()
    assert check.differences["closed_form"] > 1e-3
    assert not check.ok


@pytest.mark.parametrize(
    ("prior", "standardised", "cause"),
    [
        (blm.Laplace(), False, "units"),
        (blm.Normal(), False, "units"),
        (blm.Laplace(penalty=100), True, "kink"),
    ],
    ids=repr,
)
def test_the_cause_of_plain_find_maps_miss(prior, standardised, cause):
    data = blm.datasets.load("diabetes")
    data = (data - data.mean()) / data.std() if standardised else data.assign(y=100 * data.y)
    check = blm.Model("y ~ .", data, prior=prior).check_map()
    assert check.differences["find_MAP_plain"] > 0.01
    assert check.cause == cause
    assert f"main cause is the {'prior' if cause == 'kink' else 'data'}'s {cause}" in " ".join(
        check.verdict.details
    )
