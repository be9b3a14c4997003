import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayeslm as blm
from bayeslm.cli.commands import main


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, trial = tmp_path_factory.mktemp("effects"), blm.datasets.load("trial")
    trial.to_csv(folder / "trial.csv", index=False)
    fit = blm.Model("change ~ arm * sex + age", trial).sample(seed=1)
    fit.save(folder / "bare.nc", data=False)
    return fit, fit.save(folder / "fit.nc")


def run(path, line, *more):
    arguments = ["effects", str(path), *line.split(), *map(str, more)]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "method", "name", "keywords"),
    [
        ("arm --by sex --rope -2 2", "contrasts", "arm", {"by": "sex", "rope": (-2, 2)}),
        ("arm --kind means --balanced", "means", "arm", {"balanced": True}),
        ("age --prob 0.9", "slopes", "age", {"prob": 0.9}),
        (
            "age --at 40,60 --at arm=low",
            "contrasts",
            "age",
            {"at": {"age": [40, 60], "arm": "low"}},
        ),
        ("--by arm", "means", None, {"by": "arm"}),
    ],
)
def test_the_command_gives_what_the_method_gives(saved, line, method, name, keywords):
    fit, path = saved
    expected = getattr(fit, method)(name, **keywords)
    found = pd.read_csv(io.StringIO(run(path, f"{line} --format csv").stdout))
    np.testing.assert_allclose(found[expected.columns], expected)
    assert json.loads(run(path, f"{line} --format json").stdout)["kind"] == method


def test_a_fit_without_its_data_needs_a_file(saved):
    path = saved[1]
    refused = run(path.with_name("bare.nc"), "arm")
    assert (refused.exit_code, "--data" in refused.stderr) == (2, True)
    given = run(path.with_name("bare.nc"), "arm --by sex --data", path.with_name("trial.csv"))
    assert given.stdout == run(path, "arm --by sex").stdout
    assert "high - placebo" in given.stdout


def test_compare_takes_folds(saved):
    fit, path = saved
    other = blm.Model("change ~ arm", blm.datasets.load("trial")).sample(seed=1)
    files = [str(path), str(other.save(path.with_name("other.nc")))]
    result = CliRunner().invoke(main, ["compare", *files, "--folds", "3", "--format", "json"])
    expected = blm.compare({"fit": fit, "other": other}, folds=3).table["elpd"]
    found = [row["elpd"] for row in json.loads(result.stdout)["table"]]
    assert found == pytest.approx(expected.tolist())
