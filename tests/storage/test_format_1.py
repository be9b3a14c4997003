"""Fits of every kind that release 0.1.0 saved, and the answers that it gave from them.

`make_format_1.py` lists the models. The archive is never made again.
"""

import json
import tarfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayeslm as blm
from tests.storage.make_format_1 import softplus

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")
with tarfile.open(ARCHIVE) as archive:
    ANSWERS = json.load(archive.extractfile("answers.json"))

# What a fit warns of may change. What it computes may not.
pytestmark = pytest.mark.filterwarnings("ignore::bayeslm.errors.BayeslmWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder)
    return folder


def load(path):
    link = blm.Link(softplus, "softplus") if path.stem == "own_link" else None
    return blm.load(path, link=link)


def assert_gives(fit, answers, new):
    summary, keywords = fit.summary(), answers["keywords"]
    assert list(summary.index) == answers["names"]
    for column, values in answers["summary"].items():
        np.testing.assert_allclose(summary[column], values, rtol=1e-9, atol=1e-12)

    draws = fit.predict_draws(new, "mean", **keywords).values[0, :3]
    np.testing.assert_allclose(draws, answers["mean_draws"], rtol=1e-7)
    predicted = fit.predict(new, **keywords)
    for column in ("mean_lower", "mean_upper"):
        np.testing.assert_allclose(predicted[column], answers["predictions"][column], rtol=1e-6)

    if "log_likelihood" in answers:
        first_draw = np.asarray(fit.log_likelihood())[0, 0]
        np.testing.assert_allclose(first_draw, answers["log_likelihood"], rtol=1e-7)
    if "group_effects" in answers:
        effects = fit.group_effects()["mean"]
        assert list(effects.index) == [(term, group) for term, group, _ in answers["group_effects"]]
        np.testing.assert_allclose(effects, [mean for *_, mean in answers["group_effects"]])


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_fit_gives_the_same_answers(folder, name):
    fit = load(folder / f"{name}.nc")
    assert_gives(fit, ANSWERS[name], pd.read_parquet(folder / "new.parquet"))
    if not fit.has_data:
        return
    assert str(fit.model)
    problem = fit.model.declaration.problem
    # The mode, found afresh, shows that the priors are the saved ones and not today's defaults.
    # With groups or a learned scale it rests on draws, and so is not exactly repeatable.
    if fit.model.has_mode and not problem.groups and not fit.outline.learned_terms:
        afresh = blm.Model.of(fit.model.declaration).find_map().parameters
        np.testing.assert_allclose(afresh, ANSWERS[name]["summary"]["map"], rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("name", ANSWERS)
def test_saving_it_again_as_format_2_changes_nothing(folder, name, tmp_path):
    old = load(folder / f"{name}.nc")
    path = old.save(tmp_path / f"{name}.nc", data=old.has_data)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit = load(path)
    assert not [warning for warning in caught if "0.1.0" in str(warning.message)]
    assert fit.outline.encoder == old.outline.encoder
    assert_gives(fit, ANSWERS[name], pd.read_parquet(folder / "new.parquet"))


REWRITTEN = {
    "bar_in_comparison": "y ~ x + I(a == (1 | b) == 1)",
    "and_in_comparison": "y ~ I(a == (1 & b) == 1) + center(z * (a == (0 | b) == 0))",
    "tilde_in_comparison": "y ~ I((~a) + 2 * b) + I((x > 0) & ~(z > 0))",
    "double_bar_factor": "y ~ f + (1 | g) + (0 + f | g)",
    "double_bar_factor_alone": "y ~ x + (0 + f | g)",
    "double_bar_basis": "y ~ x + (1 | g) + (0 + poly(x, 2) | g)",
}


@pytest.mark.parametrize("name", REWRITTEN)
def test_a_formula_whose_meaning_has_changed_is_rewritten_with_a_warning(folder, name):
    with pytest.warns(blm.BayeslmWarning, match="keeps that meaning"):
        fit = load(folder / f"{name}.nc")
    design = fit.model.declaration.design
    assert design.encoder.formula == REWRITTEN[name]
    afresh = blm.Model(REWRITTEN[name], design.frame).declaration.design.encoder
    assert (afresh.names, afresh.terms) == (design.encoder.names, design.encoder.terms)
    assert afresh.groups == design.encoder.groups


def test_a_double_bar_of_numbers_is_left_as_it_was_written(folder):
    assert load(folder / "groups_uncorrelated.nc").outline.encoder.formula == "y ~ x + (x || g)"


def test_format_2_has_the_keys_that_the_manual_lists(folder, tmp_path):
    with xr.open_datatree(load(folder / "known_sds.nc").save(tmp_path / "fit.nc")) as tree:
        assert tree.attrs["bayeslm_format"] == 2
        record = json.loads(tree.attrs["bayeslm"])
    encoder, model = record["encoder"], record["model"]
    found = {key: record[key] for key in ("encoder", "family", "sampler", "model", "mode")} | {
        "The top level": record,
        "encoder.response": encoder["response"],
        "encoder.groups": encoder["groups"][0],
        "model.given": model["given"],
        "model.blocks": model["blocks"][0],
    }
    manual = (ARCHIVE.parents[2] / "docs" / "saving.md").read_text(encoding="utf-8")
    rows = [line.split("|") for line in manual.splitlines() if line.startswith("|")]
    listed = {row[1].strip(" `"): set(row[2].split("`")[1::2]) for row in rows}
    assert {name: listed[name] for name in found} == {name: set(v) for name, v in found.items()}
