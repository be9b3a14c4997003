import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import bayeslm as blm
from tests.cases import frame, synthetic

HERE = Path(__file__).parent


def table(seed=0):
    data = frame(*synthetic(30, 2, seed))
    return data.assign(
        y=np.exp(data.y / 10),
        g=["a/b", "房", "c"] * 10,
        w=np.arange(30) % 3 + 1,
        flag=np.arange(30) % 4 == 0,
        day=pd.date_range("2020-01-01", periods=30, tz="Europe/Paris"),
        secret="do not copy",
    )


def assert_same(a, b, new):
    pd.testing.assert_frame_equal(a.summary(), b.summary())
    pd.testing.assert_frame_equal(a.predict(new), b.predict(new))
    pd.testing.assert_frame_equal(a.score(new), b.score(new))


@pytest.mark.filterwarnings("ignore:Column 'day'")
@settings(max_examples=12)
@given(
    seed=st.integers(0, 99),
    formula=st.sampled_from(
        ["log(y) ~ g + bs(x0, df=4)", "y ~ 0 + g + flag + offset(x1)", "y ~ day + g * x0"]
    ),
    prior=st.sampled_from([None, blm.Normal(), blm.Laplace(penalty=2), blm.Flat()]),
    extras=st.sampled_from(
        [
            {},
            {"weights": "w", "sigma": 0.5},
            {"term_priors": {"g": blm.Laplace()}, "offset": "w", "standardize": True},
        ]
    ),
    index=st.sampled_from(
        [range(30), [f"row {i // 2}" for i in range(30)], pd.date_range("2001", periods=30)]
    ),
)
def test_a_loaded_fit_equals_the_fresh_one(tmp_path_factory, seed, formula, prior, extras, index):
    data = table(seed).set_axis(index)
    fit = blm.Model(formula, data, prior=prior, **extras).sample(seed=seed)
    loaded = blm.load(fit.save(tmp_path_factory.mktemp("fits") / "fit.nc"))
    assert_same(fit, loaded, data)
    assert (str(loaded.model), str(loaded.model.find_map())) == (
        str(fit.model),
        str(fit.model.find_map()),
    )
    ours, theirs = loaded.model.declaration, fit.model.declaration
    assert (loaded.sampler, ours.priors, ours.roles) == (fit.sampler, theirs.priors, theirs.roles)
    assert loaded.outline.encoder == fit.outline.encoder
    assert list(loaded.predict().index) == list(index)
    np.testing.assert_allclose(loaded.loo().elpd_i, fit.loo().elpd_i)
    np.testing.assert_allclose(loaded.model.sample(seed=seed).samples.beta, fit.samples.beta)
    xr.testing.assert_equal(loaded.idata, fit.idata)


@pytest.fixture(scope="module")
def fit():
    return blm.Model("log(y) ~ g + bs(x0, df=4)", table(), prior=blm.Laplace()).sample(seed=1)


def test_a_new_process_predicts_with_no_data_passed_in(fit, tmp_path):
    new = {"g": ["c"], "x0": [float(table().x0.mean())]}
    code = f"import bayeslm, sys; print(bayeslm.load(sys.argv[1]).predict({new}).to_csv())"
    out = subprocess.check_output(
        [sys.executable, "-c", code, fit.save(tmp_path / "f.nc")], text=True
    )
    expected = fit.predict(new)
    np.testing.assert_allclose(pd.read_csv(io.StringIO(out), index_col=0), expected)


def test_arviz_opens_the_file_and_unused_columns_are_not_in_it(fit, tmp_path):
    path = fit.save(tmp_path / "f.nc")
    with az.from_netcdf(path) as tree:
        xr.testing.assert_equal(tree.posterior, fit.idata.posterior)
    assert b"do not copy" not in path.read_bytes()
    assert table().x1.to_numpy()[:1].tobytes() not in path.read_bytes()
    assert table().x0.to_numpy()[:1].tobytes() in path.read_bytes()


def test_the_data_can_be_left_out(fit, tmp_path):
    path = fit.save(tmp_path / "f.nc", data=False)
    for value in (table().x0[3], table().y[3], np.log(table().y[3])):
        assert value.tobytes() not in path.read_bytes()
    loaded = blm.load(blm.load(path).save(tmp_path / "again.nc", data=False))
    assert_same(fit, loaded, table())
    with pytest.raises(blm.BayeslmError, match="saved without"):
        loaded.loo()


def test_array_keywords_and_dropped_rows_survive(tmp_path):
    X, y = synthetic(30, 2)
    X[4, 0] = np.nan
    with pytest.warns(blm.BayeslmWarning):
        fit = blm.Model.from_arrays(X, y, offset=np.arange(30.0), weights=np.full(30, 2)).sample(
            seed=1
        )
    loaded = blm.load(fit.save(tmp_path / "f.nc"))
    assert "29 of 30" in str(loaded.model)
    pd.testing.assert_frame_equal(loaded.predict(), fit.predict())
    assert (
        loaded.report(tmp_path / "a.html").read_text()
        == fit.report(tmp_path / "b.html").read_text()
    )


def test_a_fit_pickles(fit):
    assert_same(fit, pickle.loads(pickle.dumps(fit)), table())


def test_files_that_are_not_whole_fits(fit, tmp_path):
    whole, path = fit.save(tmp_path / "f.nc").read_bytes(), tmp_path / "bad.nc"
    at = whole.index(fit.samples.sigma[0, :1].tobytes())
    for content in (
        whole[: len(whole) // 2],
        b"",
        b"x,y\n1,2\n",
        whole[:at] + b"12345678" + whole[at + 8 :],
    ):
        path.write_bytes(content)
        with pytest.raises(blm.BayeslmError, match="damaged or cut short"):
            blm.load(path)
    for attrs, message in (
        ({}, "not a fit that bayeslm saved"),
        ({"bayeslm_format": 99}, "Upgrade"),
    ):
        xr.Dataset({"a": 1}, attrs=attrs).to_netcdf(path)
        with pytest.raises(blm.BayeslmError, match=message):
            blm.load(path)


def test_a_formula_in_a_file_is_checked_again(fit, tmp_path):
    with xr.open_datatree(fit.save(tmp_path / "f.nc")) as tree:
        tree.attrs["bayeslm"] = tree.attrs["bayeslm"].replace("bs(x0, df=4)", "print(x0)")
        tree.to_netcdf(tmp_path / "edited.nc")
    with pytest.raises(blm.BayeslmError, match="print"):
        blm.load(tmp_path / "edited.nc")


def test_a_failed_save_leaves_the_old_file_whole(fit, tmp_path, monkeypatch):
    before = fit.save(tmp_path / "f.nc").read_bytes()

    def half_write(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half_write)
    with pytest.raises(blm.BayeslmError, match="No space left"):
        fit.save(tmp_path / "f.nc")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_format_1_opens_whole(tmp_path):
    """The file and its answers were written by the version that introduced the format."""
    fit, answers = blm.load(HERE / "format-1.nc"), json.loads((HERE / "format-1.json").read_text())
    np.testing.assert_allclose(fit.summary()[["map", "mean", "sd"]], answers["summary"])
    assert fit.names == answers["names"]
    # That version's `mean` was the mean of these draws. For a logged response it is now the median.
    mean = fit.predict_draws(answers["new"], "mean").mean(["chain", "draw"])
    bounds = fit.predict(answers["new"])[["mean_lower", "mean_upper"]]
    np.testing.assert_allclose(np.column_stack([mean, bounds]), answers["means"])
    np.testing.assert_allclose(
        fit.model.declaration.problem.matrix().sum(axis=1), answers["row_sums"]
    )
    assert fit.loo().elpd == pytest.approx(answers["elpd"], abs=0.5)
    assert fit.model.check_map().ok
    assert "The check passes" in fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
