"""K-fold and leave-one-group-out cross-validation, and stacking."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayeslm as blm
from bayeslm.validation.kfold import Folds
from tests.cases import frame, synthetic


def clustered():
    rng = np.random.default_rng(0)
    g, x = np.arange(48) // 6, rng.normal(size=48)
    return pd.DataFrame({"g": g, "x": x, "y": x + rng.normal(size=8)[g] + rng.normal(0, 0.5, 48)})


def test_each_fold_is_predicted_as_least_squares_on_the_others_predicts_it():
    X, y = synthetic(60, 2)
    found = blm.Model.from_arrays(X, y, prior=blm.Flat(), sigma=1).sample(seed=1).kfold(4)
    design, exact = np.column_stack([np.ones(60), X]), np.zeros(60)
    for fold in range(4):
        out = found.fold.to_numpy() == fold
        inverse = np.linalg.inv(design[~out].T @ design[~out])
        mean = design[out] @ inverse @ design[~out].T @ y[~out]
        sd = np.sqrt(1 + np.sum(design[out] @ inverse * design[out], axis=1))
        exact[out] = stats.norm.logpdf(y[out], mean, sd)
    assert found.fold.value_counts().tolist() == [15] * 4
    np.testing.assert_allclose(found.elpd_i, exact, atol=0.05)


def test_a_group_that_is_left_out_is_predicted_as_a_new_group():
    data = clustered()
    priors = {"prior": blm.Flat(), "sigma": 0.5, "group_sd": blm.InverseGamma(10_000, 10_000)}
    fit = blm.Model("y ~ x + (1 | g)", data, **priors).sample(seed=1)
    found = fit.loo_group("g")
    X, y, g = np.column_stack([np.ones(48), data.x]), data.y.to_numpy(), data.g.to_numpy()
    precision, exact = np.linalg.inv(np.equal.outer(g, g)[6:, 6:] + 0.25 * np.eye(42)), np.zeros(48)
    for out in np.equal.outer(range(8), g):
        inverse = np.linalg.inv(X[~out].T @ precision @ X[~out])
        mean = X[out] @ inverse @ X[~out].T @ precision @ y[~out]
        sd = np.sqrt(1.25 + np.sum(X[out] @ inverse * X[out], axis=1))
        exact[out] = stats.norm.logpdf(y[out], mean, sd)
    assert found.n_folds == 8
    np.testing.assert_allclose(found.elpd_i, exact, atol=0.25)
    by_group = pd.Series(found.elpd_i.values).groupby(g).sum()
    assert found.se == pytest.approx(np.sqrt(8) * by_group.std())
    assert found.elpd < fit.loo().elpd - 10


def test_groups_help_for_their_own_rows_and_not_for_new_groups():
    fits = {f: blm.Model(f, clustered()).sample(seed=1) for f in ("y ~ x", "y ~ x + (1 | g)")}
    assert blm.compare(fits).table.loc["y ~ x", "elpd_diff"] < -10
    by_group = blm.compare(fits, by="g")
    assert by_group.method == "leave-one-group-out"
    assert len(by_group.ties) == 1


def table_of_noise():
    """Counts of 3,000 events and failures in 30 groups that do not differ."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"g": rng.integers(30, size=3000), "y": rng.random(3000) < 0.4})
    table = rows.groupby(["g", "y"]).size().rename("n").reset_index()
    return blm.Model("y ~ C(g)", table, family="bernoulli", weights="n").sample(seed=1)


def test_the_repeats_of_a_weighted_row_are_held_out_as_separate_rows_would_be():
    fit = table_of_noise()
    folds = Folds.of(fit.model.declaration.design, 5, None, 0)
    np.testing.assert_allclose(sum(folds.share(fold) for fold in range(5)), 1)
    # Each of the 30 coefficients costs about 9/8, and the sum has an sd of about 4.
    assert fit.kfold(5).p == pytest.approx(34, abs=12)


def test_a_true_model_of_a_weighted_table_is_calibrated():
    assert table_of_noise().check_calibration().status == "pass"


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_level_that_a_fold_removes_is_predicted_from_the_prior(family):
    data = clustered().assign(y=lambda d: np.round(np.exp(d.y / 2) + 2), f=["a"] + ["b"] * 47)
    found = blm.Model("y ~ x + f", data, family=family, prior=blm.Normal(scale=1)).sample(seed=1)
    assert found.kfold(3).elpd_i[0] == pytest.approx(found.loo().elpd_i[0], abs=0.5)
    flat = blm.Model("y ~ x + f", data, family=family, prior=blm.Flat()).sample(seed=1)
    with pytest.raises(blm.BayeslmError, match="Without fold"):
        flat.kfold(3)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 49}, "as many rows"),
        ({"by": np.arange(48) // 6}, "as many groups"),
        ({"by": "school"}, "no column 'school'"),
        ({"by": [1, 2]}, "each of the 48 rows"),
        ({"by": [None] + [1] * 47}, "missing in 1"),
    ],
)
def test_impossible_folds_are_refused(keywords, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model("y ~ x", clustered()).sample(seed=1).kfold(**keywords)


def test_stacking_weights_are_arvizs():
    data = frame(*synthetic(150, 3, noise=4))
    fits = {f: blm.Model(f"y ~ {f}", data).sample(seed=1) for f in ("x0 + x1", "x0 + x2", "1")}
    ours = blm.compare(fits).table["weight"]
    theirs = az.compare({name: fit.loo() for name, fit in fits.items()}, round_to="none")["weight"]
    assert 0.05 < ours.max() < 0.95
    np.testing.assert_allclose(ours, theirs[ours.index].astype(float), atol=0.01)
