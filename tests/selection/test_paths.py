import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LassoCV, Ridge, RidgeCV, lasso_path
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayeslm as blm
from bayeslm.cli.commands import main
from tests.cases import frame, generalised, orthogonal, synthetic

SHAPES = pytest.mark.parametrize("shape", [(200, 15), (30, 80)], ids=["tall", "wide"])


@SHAPES
def test_the_lasso_path_is_scikit_learns(shape):
    X, y = synthetic(*shape)
    path = blm.Model.from_arrays(X, y, prior=blm.Laplace(), standardize=False).path()
    alphas = path.penalties / (2 * len(y))
    expected = lasso_path(
        X - X.mean(axis=0), y - y.mean(), alphas=alphas, tol=1e-14, max_iter=10**6
    )[1].T
    np.testing.assert_allclose(path.coef.iloc[:, 1:], expected, atol=1e-7, rtol=0)
    np.testing.assert_allclose(
        path.coef["Intercept"], y.mean() - expected @ X.mean(axis=0), atol=1e-7
    )
    assert (path.coef.iloc[:2, 1:] != 0).any(axis=1).tolist() == [False, True]


@SHAPES
def test_the_ridge_path_is_scikit_learns(shape):
    X, y = synthetic(*shape)
    prior = None if len(X) > X.shape[1] else blm.Normal()
    for penalty, row in blm.Model.from_arrays(X, y, prior=prior).path().coef.iloc[::11].iterrows():
        expected = Ridge(penalty, solver="svd").fit(X / X.std(axis=0), y).coef_ / X.std(axis=0)
        np.testing.assert_allclose(row[1:], expected, atol=1e-7, rtol=0)


@pytest.mark.parametrize("family", ["bernoulli", "negative_binomial", "gaussian"])
def test_a_path_is_the_map_at_each_penalty(family):
    X, y, _ = generalised(family, None, 80, 4)
    keywords = {"family": family, "term_priors": {"x1": blm.Normal(scale=0.1)}}
    path = blm.Model.from_arrays(X, y, prior=blm.Laplace(scale=1), **keywords).path()
    assert (path.coef.iloc[:2][["x0", "x2", "x3"]] != 0).any(axis=1).tolist() == [False, True]
    for penalty in path.penalties[[5, 40]]:
        mode = blm.Model.from_arrays(
            X, y, prior=blm.Laplace(penalty=penalty), **keywords
        ).find_map()
        np.testing.assert_allclose(path.coef.loc[penalty], mode.coef, atol=1e-8)


def test_the_lasso_reaches_zero_while_the_posterior_only_shrinks():
    path = blm.Model("y ~ .", orthogonal(), prior=blm.Laplace(scale=1), sigma=1).path(
        [8, 2], posterior=True
    )
    assert path.coef["x2"].tolist() == pytest.approx([0, 0.125])
    assert path.mean.loc[8, "x2"] == pytest.approx(0.093106, abs=0.02)
    assert path.lower.loc[8, "x2"] < 0 < path.upper.loc[8, "x2"]
    assert [ax.get_title() for ax in path.plot().axes] == ["MAP", "Posterior"]


def test_k_fold_is_lasso_cv():
    X, y = synthetic(100, 8, noise=4)
    choice = blm.Model.from_arrays(X, y, prior=blm.Laplace(scale=1)).choose_penalty(folds=5, seed=3)
    folds = KFold(5, shuffle=True, random_state=3)
    theirs = LassoCV(alphas=choice.curve.index / 200, cv=folds, tol=1e-12, max_iter=10**5).fit(X, y)
    np.testing.assert_allclose(choice.curve["loss"], theirs.mse_path_.mean(axis=1), rtol=1e-7)
    np.testing.assert_allclose(
        choice.curve["se"], theirs.mse_path_.std(axis=1, ddof=1) / 5**0.5, rtol=1e-6
    )
    np.testing.assert_allclose(choice.model.find_map().coef[1:], theirs.coef_, atol=1e-7)
    cautious = choice.model.choose_penalty(folds=5, seed=3, rule="1se")
    limit = choice.curve.loc[choice.penalty].sum()
    assert (
        cautious.penalty == choice.curve.index[choice.curve["loss"] <= limit].max() > choice.penalty
    )
    assert choice.plot().axes[0].get_ylabel() == "Held-out loss"


@pytest.mark.parametrize(
    ("formula", "standardize"),
    [("y ~ x0 + x1", True), ("y ~ scale(x0, ddof=0) + scale(x1, ddof=0)", False)],
)
def test_scaling_and_formula_state_are_learned_inside_each_fold(formula, standardize):
    X, y = synthetic(30, 2)
    X[0] *= 20
    model = blm.Model(formula, frame(X, y), prior=blm.Normal(), standardize=standardize)
    ours = model.choose_penalty(penalties=[7], folds=5).curve["loss"].item()
    folds, scoring = KFold(5, shuffle=True, random_state=0), "neg_mean_squared_error"
    theirs = cross_val_score(
        make_pipeline(StandardScaler(), Ridge(7)), X, y, cv=folds, scoring=scoring
    )
    assert ours == pytest.approx(-theirs.mean())


@SHAPES
def test_closed_form_leave_one_out_is_ridge_cv(shape):
    X, y = synthetic(*shape)
    choice = blm.Model.from_arrays(X, y, prior=blm.Normal(scale=1)).choose_penalty("loo")
    theirs = RidgeCV(choice.curve.index.to_numpy(), store_cv_results=True).fit(X, y)
    np.testing.assert_allclose(choice.curve["loss"], theirs.cv_results_.mean(axis=0), rtol=1e-6)
    assert choice.penalty == theirs.alpha_


def test_folds_cope_with_rare_levels_arrays_and_classes():
    X, y, _ = generalised("bernoulli", None, 60, 2)
    data = frame(X, np.where(y, "yes", "no")).assign(g=["a", "b"] * 29 + ["c", "a"], note="unused")
    keywords = {"weights": np.arange(60) % 2 + 1, "offset": np.sin(np.arange(60))}
    model = blm.Model("y ~ . - note", data, family="bernoulli", prior=blm.Laplace(), **keywords)
    for method in ("cv", "loo"):
        with pytest.warns(blm.BayeslmWarning, match="at an end"):
            curve = model.choose_penalty(method, penalties=[3, 1e3]).curve
        assert 0.4 < curve["loss"].min() < 0.9


def test_the_command_line_chooses_the_penalty(tmp_path):
    frame(*synthetic(50, 3)).to_csv(path := tmp_path / "a.csv", index=False)
    result = CliRunner().invoke(
        main,
        ["map", str(path), "y ~ .", *["--prior", "laplace", "--penalty", "cv", "--format", "json"]],
    )
    expected = blm.Model("y ~ .", pd.read_csv(path), prior=blm.Laplace()).choose_penalty()
    assert json.loads(result.stdout)["penalty"] == pytest.approx(expected.penalty)
    assert "K-fold" in result.stderr


@pytest.mark.parametrize(
    ("prior", "keywords", "message"),
    [
        (blm.Flat(), {}, "Normal or a Laplace"),
        (None, {"method": "vc"}, "no method"),
        (None, {"penalties": [1, -1]}, "positive"),
        (None, {"folds": 9}, "there are 8"),
    ],
)
def test_mistakes(prior, keywords, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model("y ~ .", orthogonal(), prior=prior).choose_penalty(**keywords)
