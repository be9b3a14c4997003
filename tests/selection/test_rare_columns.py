"""Selection and cross-validation when a fold's training rows lack some column or level."""

import numpy as np
import pandas as pd
import pytest

import bayeslm as blm


def table(rows=90):
    """Only a and b matter. The first row alone has the level 'alone' and the indicator."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    first = data.index == 0
    return data.assign(
        y=3 * data.a + 2 * data.b + rng.normal(size=rows),
        f=np.where(first, "alone", np.where(data.index % 2, "p", "q")),
        rare=first.astype(float),
        usual=(data.index != 1).astype(float),
    )


@pytest.mark.parametrize(
    "prior",
    [None, blm.Flat(), blm.Laplace(), pytest.param(blm.Horseshoe(), marks=pytest.mark.proof)],
    ids=repr,
)
@pytest.mark.parametrize("terms", ["f", "rare + usual", "0 + f"])
def test_selection_finds_the_true_terms(terms, prior):
    selection = blm.Model(f"y ~ a + b + c + {terms}", table(), prior=prior).sample(seed=1).select()
    assert selection.selected[:2] == ["a", "b"]
    assert np.isfinite(selection.table["loss"]).all()
    assert selection.table["loss"][2] < 1.5  # The noise has a variance of 1, and y of 14.


@pytest.mark.parametrize("formula", ["y ~ rare", "y ~ 0 + rare"])
def test_a_fold_with_no_predictor_left(formula):
    table_ = blm.Model(formula, table()).sample(seed=1).select().table
    assert np.isfinite(table_["loss"]).all()


@pytest.mark.proof
def test_more_rare_indicators_than_rows():
    data = table(60)[["y", "a", "b"]]
    rare = pd.DataFrame(np.eye(60)[:, np.arange(80) % 60]).add_prefix("r")
    fit = blm.Model("y ~ .", data.join(rare), prior=blm.Horseshoe()).sample(seed=1)
    assert fit.select(max_terms=5).selected == ["a", "b"]


@pytest.mark.parametrize(
    ("terms", "keywords"),
    [
        ("rare + usual", {}),
        ("f", {}),
        ("C(f, Treatment('alone'))", {}),
        ("relevel(f, 'alone')", {}),
        ("C(rare > 0)", {}),
        ("poly(usual, 1)", {}),
        ("rare", {"term_priors": {"rare": blm.Flat()}}),
    ],
)
@pytest.mark.parametrize("prior", [blm.Normal(), blm.Laplace()], ids=repr)
def test_cross_validation_of_the_penalty_scores_the_true_model_well(terms, keywords, prior):
    choice = blm.Model(f"y ~ a + b + {terms}", table(), prior=prior, **keywords).choose_penalty()
    assert np.isfinite(choice.curve).all(axis=None)
    assert choice.curve["loss"].min() < 1.5


def test_cross_validation_scores_rows_whose_levels_are_all_rare():
    """Every row is the only "yes" of some column, so no fold has seen its test rows' levels."""
    data = table(40)[["y", "a", "b"]]
    data = data.join(pd.DataFrame(np.where(np.eye(40), "yes", "no")).add_prefix("r"))
    choice = blm.Model("y ~ .", data, prior=blm.Laplace()).choose_penalty()
    assert choice.curve["loss"].iloc[0] > 0.8 * data.y.var()  # No slopes at the largest penalty.
    assert choice.curve["loss"].min() < 2
