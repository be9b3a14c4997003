import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayeslm as blm
from bayeslm.cli.commands import main
from tests.cases import orthogonal, reference

LASSO = ["--prior", "laplace", "--scale", "0.25", "--sigma", "1"]


@pytest.fixture
def data(tmp_path):
    orthogonal().to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


def run(*arguments, **keywords):
    return CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False, **keywords)


def test_map_prints_the_check(data):
    result = json.loads(run("map", data, "y ~ .", *LASSO, "--format", "json").stdout)
    assert [row["map"] for row in result["table"]] == pytest.approx([10, 2.5, 0])
    assert (result["ok"], result["penalty"]) == (True, 8)
    assert "equals the lasso" in run("map", "-", "y ~ .", *LASSO, input=data.read_text()).stdout


def test_fit_writes_a_report_that_names_no_folder(data, tmp_path):
    report = tmp_path / "out" / "a.html"
    result = run("fit", data, "y ~ .", *LASSO, "--report", report, "--format", "csv")
    table = pd.read_csv(io.StringIO(result.stdout), index_col=0)
    assert list(table["map"]) == pytest.approx([10, 2.5, 0])
    assert "Wrote" in result.stderr
    assert "bayeslm fit a.csv" in report.read_text()
    assert str(tmp_path) not in report.read_text()


def test_demo(tmp_path):
    assert "The check passes" in run("demo", "--out", tmp_path).stdout
    assert "unit of bmi, y is higher" in (tmp_path / "diabetes.html").read_text()


def test_names_in_a_csv_never_become_formulas(data):
    orthogonal().rename(columns={"x1": "=1+1", "x2": "@x"}).to_csv(data, index=False)
    lines = run("fit", data, "y ~ .", "--format", "csv").stdout.splitlines()
    assert [line.split(",")[0] for line in lines[2:4]] == ["'=1+1", "'@x"]


def test_a_warning_is_one_line_on_standard_error(data):
    orthogonal().assign(c=1).to_csv(data, index=False)
    result = run("fit", data, "y ~ .")
    assert result.stderr.startswith("Warning:")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["y ~ x11"], "Did you mean 'x1'"),
        (["y ~ .", "--prior", "laplas"], "Did you mean 'laplace'"),
        (["y ~ .", "--scale", "1"], "needs --prior"),
        (["y ~ .", *LASSO, "--penalty", "1"], "not both"),
        (["y ~ .", "--report", "DATA"], "already used"),
        (["y ~ .", "--report", "FOLDER"], "Cannot write"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(data, arguments, message):
    before = data.read_text()
    result = run("fit", data, *({"DATA": data, "FOLDER": data.parent}.get(a, a) for a in arguments))
    assert result.exit_code == 2
    assert message in result.stderr
    assert data.read_text() == before


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_libraries_load_only_when_needed():
    assert not loaded_by("import bayeslm.cli.commands") & {"numpy", "pandas"}
    fit = "import bayeslm as b; b.Model('y ~ x', {'x': [1, 2, 3, 4], 'y': [1, 3, 2, 5]}).sample()"
    assert not loaded_by(fit) & {"pymc", "arviz", "matplotlib", "sklearn", "numba"}


@pytest.mark.outside
def test_the_consultants_job(tmp_path, monkeypatch):
    data, _ = reference("r-hitters")
    monkeypatch.chdir(tmp_path)
    data.to_csv("hitters.csv", index=False)
    new = data[data.Salary.isna()].assign(Name="=HYPERLINK(1)")
    new.to_csv("new.csv", index=False)
    for prior in ("flat", "normal", "laplace"):
        run(
            "fit",
            "hitters.csv",
            "log(Salary) ~ .",
            "--prior",
            prior,
            "--seed",
            1,
            "--save",
            f"{prior}.nc",
        )
    ranked = json.loads(
        run("compare", "flat.nc", "normal.nc", "laplace.nc", "--format", "json").stdout
    )
    assert ranked["table"][-1]["fit"] == "flat"
    run("predict", "laplace.nc", "new.csv", "--keep", "Name", "--out", "salaries.csv")
    found = pd.read_csv("salaries.csv")
    assert set(found.Name) == {"'=HYPERLINK(1)"}
    with pytest.warns(blm.BayeslmWarning, match="59 in 'Salary'"):
        fit = blm.Model("log(Salary) ~ .", data, prior=blm.Laplace()).sample(seed=1)
    np.testing.assert_allclose(found.iloc[:, 2:], fit.predict(new), rtol=1e-6)
    run("report", "laplace.nc", "r.html", "--compare", "flat.nc", "--predict", "new.csv")
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert all(f'id="{name}"' in text for name in ("comparison", "predictions", "loo", "prior"))


def test_a_fit_saved_without_data_predicts_and_explains_its_limits(data, tmp_path):
    run("fit", data, "y ~ .", "--save", tmp_path / "f.nc", "--without-data")
    rows = json.loads(run("predict", tmp_path / "f.nc", data, "--format", "json").stdout)["table"]
    assert rows[0]["mean"] == pytest.approx(13.25, abs=0.15)
    result = run("report", tmp_path / "f.nc", tmp_path / "r.html")
    assert (result.exit_code, "saved without" in result.stderr) == (2, True)


def test_a_report_never_replaces_a_saved_fit(data, tmp_path):
    for name in "ab":
        run("fit", data, "y ~ .", "--save", tmp_path / f"{name}.nc")
    assert run("report", tmp_path / "a.nc", tmp_path / "b.nc").exit_code == 2
    assert blm.load(tmp_path / "b.nc").names[0] == "Intercept"
