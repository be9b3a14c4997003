"""Fits of every kind that release 0.1.0 saved, and the answers that it gave from them.

`make_format_1.py` lists the models. The archive is never made again.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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
