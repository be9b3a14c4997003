import arviz as az
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import bayeslm as blm
from bayeslm.validation import loo as module
from tests.cases import frame, synthetic

CONJUGATE = {"prior": blm.Normal(penalty=2), "sigma2": blm.InverseGamma(3, 2)}


def exact_loo(X, y):
    """Refit the Normal–inverse-gamma model without each row; its predictive is Student's t."""
    design, laws = np.column_stack([np.ones(len(y)), X]), []
    for i in range(len(y)):
        A, b = np.delete(design, i, axis=0), np.delete(y, i)
        inverse = np.linalg.inv(A.T @ A + np.diag([0] + [2] * X.shape[1]))
        mean, shape = inverse @ A.T @ b, 3 + (len(b) - 1) / 2
        variance = (2 + (b @ b - b @ A @ mean) / 2) / shape * (1 + design[i] @ inverse @ design[i])
        laws.append((2 * shape, design[i] @ mean, np.sqrt(variance)))
    law = stats.t(*np.transpose(laws))
    return law.logpdf(y), law.cdf(y)


@pytest.mark.parametrize("shape", [(60, 4), (20, 50)], ids=["tall", "wide"])
def test_loo_is_exact_leave_one_out(shape):
    X, y = synthetic(*shape)
    runs = [blm.Model.from_arrays(X, y, **CONJUGATE).sample(seed=seed).loo() for seed in range(8)]
    elpd, pit = exact_loo(X, y)
    totals = [run.elpd for run in runs]
    assert np.std(totals) < 0.15
    assert abs(np.mean(totals) - elpd.sum()) < 5 * stats.sem(totals)
    np.testing.assert_allclose(np.mean([run.pit for run in runs], axis=0), pit, atol=0.01)
    assert not any(run.warning for run in runs)


def test_the_repair_holds_for_a_laplace_prior_against_refits():
    X, y = synthetic(12, 20)
    priors = {"prior": blm.Laplace(scale=0.3), "sigma2": blm.InverseGamma(6, 6)}
    found = blm.Model.from_arrays(X, y, **priors).sample(seed=1).loo()
    refits = [
        blm.Model.from_arrays(np.delete(X, i, 0), np.delete(y, i), **priors).sample(5000, seed=1)
        for i in range(12)
    ]
    exact = [-fit.score(X[[i]], y[[i]])["value"]["nlpd"] for i, fit in enumerate(refits)]
    assert found.influential
    np.testing.assert_allclose(found.elpd_i, exact, atol=0.15)


def with_likelihood(fit):
    tree, problem = fit.idata.copy(), fit.model.declaration.problem
    mean = fit.predict_draws(kind="mean")
    density = stats.norm.logpdf(problem.y, mean, fit.samples.sigma[..., None])
    np.testing.assert_allclose(fit.log_likelihood(), density)
    tree["log_likelihood"] = xr.Dataset({"y": fit.log_likelihood()})
    return tree


def test_loo_and_compare_are_arvizs():
    data = frame(*synthetic(200, 3))
    fits = {name: blm.Model(f"y ~ {name}", data).sample(seed=1) for name in (".", "x0 + x1", "x0")}
    theirs = {
        name: az.loo(with_likelihood(fit), reff=1.0, pointwise=True) for name, fit in fits.items()
    }
    ours = fits["."].loo()
    assert (ours.elpd, ours.se, ours.p) == pytest.approx(
        (theirs["."].elpd, theirs["."].se, theirs["."].p)
    )
    np.testing.assert_allclose(ours.pareto_k, theirs["."].pareto_k, atol=1e-6)
    columns = ["elpd", "elpd_diff", "dse"]
    expected = az.compare(theirs, round_to="none")[columns].astype(float)
    expected["dse"] *= np.sqrt(200 / 199)  # ArviZ divides by n here, and by n − 1 in `se`.
    np.testing.assert_allclose(blm.compare(fits).table[columns], expected, rtol=1e-6)


def test_leaving_flat_weights_unsmoothed_changes_nothing(monkeypatch):
    model = blm.Model.from_arrays(*synthetic(400, 3))
    smoothed = model.sample(seed=1).loo()
    monkeypatch.setattr(module, "SMOOTH_ALL_UP_TO", 0)
    quick = model.sample(seed=1).loo()
    assert np.isnan(quick.pareto_k).mean() > 0.8
    assert quick.elpd == pytest.approx(smoothed.elpd, abs=0.01)


def test_an_influential_row_is_named():
    data = frame(*synthetic(40, 1)).rename(index=lambda i: f"player {i}")
    data.loc["player 7"] = [40, 0]
    found = blm.Model("y ~ .", data).sample(seed=1).loo()
    assert found.influential[0] == "player 7"
    assert "'player 7'" in str(found)


def test_a_tie_is_called_a_tie():
    data = frame(*synthetic(100, 3))
    formulas = {
        "ridge": ("y ~ .", blm.Normal()),
        "lasso": ("y ~ .", blm.Laplace()),
        "poor": ("y ~ x2", None),
    }
    found = blm.compare(
        {k: blm.Model(f, data, prior=p).sample(seed=1) for k, (f, p) in formulas.items()}
    )
    assert {found.best, *found.ties} == {"ridge", "lasso"}
    assert "It is a tie" in str(found)
    assert "clearly worse" in found.verdict.details[1]


def test_transformed_responses_are_compared_in_raw_units():
    data = frame(*synthetic(100, 2)).assign(y=lambda d: np.exp(d.y / 4))
    fits = {
        y: blm.Model(f"{y} ~ .", data).sample(seed=1)
        for y in ("y", "I(y / 1000)", "log(y)", "log10(y)")
    }
    elpd = blm.compare(fits).table["elpd"]
    assert elpd["y"] == pytest.approx(elpd["I(y / 1000)"])
    assert elpd["log(y)"] == pytest.approx(elpd["log10(y)"])
    assert elpd["log(y)"] > elpd["y"] + 50


@pytest.mark.parametrize(
    ("formula", "rows", "message"),
    [
        ("y ~ x0", slice(1, None), "30 and 29 rows"),
        ("y ~ x0", slice(None, None, -1), "different rows"),
        ("x1 ~ x0", slice(None), "different responses"),
        ("I(y / x1) ~ x0", slice(None), "same units"),
    ],
)
def test_fits_of_different_things_are_refused(formula, rows, message):
    data = frame(*synthetic(30, 2))
    a, b = blm.Model("y ~ x0", data), blm.Model(formula, data[rows])
    with pytest.raises(blm.BayeslmError, match=message):
        blm.compare({"a": a.sample(seed=1), "b": b.sample(seed=1)})


def test_calibration_fails_when_sigma_is_wrong():
    X, y = synthetic(300, 2)
    statuses = [
        blm.Model.from_arrays(X, y, sigma=s).sample(seed=1).check_calibration().status
        for s in (1, 2)
    ]
    assert statuses == ["pass", "caution"]
