"""What a fit of data in blocks can do, and prediction in blocks."""

import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayeslm as blm
from bayeslm.cli.commands import main

FORMULA = "log(y) ~ x + z + g"


@pytest.fixture(scope="module")
def fits(data, folder):
    keywords = {"prior": blm.Laplace(scale=0.05), "weights": "w"}
    return [blm.Model(FORMULA, d, **keywords).sample(250, seed=1) for d in (folder, data)]


pytestmark = pytest.mark.filterwarnings("ignore:250 draws")


def test_a_seed_gives_the_draws_that_memory_gives(fits):
    ours, memory = fits
    np.testing.assert_allclose(ours.samples.parameters(), memory.samples.parameters(), 1e-8, 1e-10)
    np.testing.assert_allclose(ours.sensitivity().table, memory.sensitivity().table, atol=1e-5)
    assert "observed_data" not in ours.idata.children


def test_predictions_of_blocks_are_those_of_the_frame(data, write, fits):
    new = data.drop(columns="y").iloc[:3000].assign(z=lambda d: d["z"].mask(d.index % 500 == 0))
    fit, mode = fits[0], fits[0].model.find_map()
    with pytest.warns(blm.BayeslmWarning):
        expected, plugged = fit.predict(new), mode.predict(new)
    with pytest.warns(blm.BayeslmWarning, match="Left out 6 of 3,000 rows") as caught:
        found = fit.predict(write(new))
    assert len(caught) == 1
    pd.testing.assert_frame_equal(found, expected, rtol=1e-10, check_index_type=False)

    lazy = dd.from_pandas(new, 4)
    assert isinstance(fit.predict(lazy), dd.DataFrame)
    with pytest.warns(blm.BayeslmWarning, match="Left out"):
        found, series = dd.compute(fit.predict(lazy), mode.predict(lazy), scheduler="sync")
    np.testing.assert_allclose(found, expected, rtol=1e-10)
    pd.testing.assert_series_equal(series, plugged, check_index_type=False)


def test_loo_from_a_sample_matches_loo_of_every_row(folder, data):
    keywords = {"sigma": "sd", "weights": "w"}
    ours, memory = (
        {f: blm.Model(f, d, **keywords).sample(250, seed=1) for f in ("log(y) ~ x", "log(y) ~ z")}
        for d in (folder, data)
    )
    found, expected = blm.compare(ours).table, blm.compare(memory).table
    np.testing.assert_allclose(
        found[["elpd", "elpd_diff"]], expected[["elpd", "elpd_diff"]], 0, 0.2
    )
    np.testing.assert_allclose(found[["se", "dse", "p_loo"]], expected[["se", "dse", "p_loo"]], 0.1)
    with pytest.raises(blm.BayeslmError, match="only one was read in blocks"):
        blm.compare({"a": ours["log(y) ~ x"], "b": memory["log(y) ~ x"]})


def test_a_saved_fit_is_whole_without_the_folder(data, fits, tmp_path):
    fit = fits[0]
    loaded = blm.load(fit.save(tmp_path / "fit.nc"))
    assert repr(loaded.model) == repr(fit.model)
    pd.testing.assert_frame_equal(loaded.summary(), fit.summary())
    assert loaded.loo().elpd == pytest.approx(fit.loo().elpd, abs=1e-6)
    np.testing.assert_allclose(loaded.score(data[:200]), fits[1].score(data[:200]), rtol=1e-6)
    page = loaded.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "uses 30,000 of the 30,000 rows" in page
    assert "use a random 10,000" in page
    assert "The check passes" in page


def test_the_commands_take_folders(data, folder, write, tmp_path):
    def run(*words):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    assert "read in blocks" in run("fit", folder, "y ~ x + g", "--save", tmp_path / "fit.nc")
    text = run("predict", tmp_path / "fit.nc", write(data[:300]), "--keep", "z", "--format", "csv")
    found = pd.read_csv(io.StringIO(text))
    np.testing.assert_allclose(found["z"], data["z"][:300])
    expected = blm.load(tmp_path / "fit.nc").predict(data[:300])
    np.testing.assert_allclose(found["mean"], expected["mean"])
