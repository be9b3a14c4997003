"""Effects against emmeans and marginaleffects, and the coverage of their intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayeslm as blm
from tests.cases import reference


@pytest.mark.outside
def test_warpbreaks():
    data, expected = reference("fit-effects-factorial-warpbreaks")
    data["tension"] = pd.Categorical(data["tension"], expected["data"]["levels"]["tension"])
    fit = blm.Model("breaks ~ wool * tension", data).sample(seed=1)
    by_wool = fit.contrasts("tension", pairs="all", by="wool", draws=True).swaplevel(axis=1)
    comparisons = [fit.contrasts(name, draws=True) for name in ("tension", "wool")]
    # emmeans subtracts the later level from the earlier one, hence the signs.
    ours = {
        "cells": fit.means("tension", by="wool", draws=True),
        "equal_weights": fit.means("tension", balanced=True, draws=True),
        "proportional_weights": fit.means("tension", draws=True),
        "pairs": -fit.contrasts("tension", pairs="all", balanced=True, draws=True),
        "pairs_by_wool": -pd.concat([by_wool["A"], by_wool["B"]], axis=1),
        "interaction": by_wool["B"] - by_wool["A"],
        "average_comparisons": pd.concat(comparisons, axis=1)[["H - L", "M - L", "B - A"]],
    }
    for name, draws in ours.items():
        table = expected["models"][name]["table"]
        error = np.array(table.get("SE") or table["std.error"])
        gap = (draws.mean().to_numpy() - (table.get("emmean") or table["estimate"])) / error
        assert np.abs(gap).max() < 0.2, name
        np.testing.assert_allclose(draws.std(), error, rtol=0.1, err_msg=name)


def interaction(rng, data):
    data["y"] = data.t * (1 + data.x) + 0.5 * data.x + rng.normal(size=len(data))
    return "y ~ t * x", {}, "fitted", [1 + data.x.mean(), 0.5 + data.t.mean()]


def logit(rng, data):
    chance = expit(data.t + data.x - 0.5)
    data["y"] = rng.random(len(data)) < chance
    truth = [np.mean(expit(data.x + 0.5) - expit(data.x - 0.5)), np.mean(chance * (1 - chance))]
    return "y ~ t + x", {"family": "bernoulli"}, "fitted", truth


def log_response(rng, data):
    data["y"] = np.exp(0.5 * data.t + 0.4 * data.x + 0.8 * rng.normal(size=len(data)))
    untreated = np.exp(0.4 * data.x + 0.8**2 / 2)
    truth = [np.expm1(0.5) * untreated.mean(), 0.4 * np.mean(untreated * np.exp(0.5 * data.t))]
    return "log(y) ~ t + x", {}, "fitted", truth


def groups(rng, data):
    level, slope = rng.normal(size=(2, 20))[:, data.g]
    data["y"] = level + data.t + (0.5 + 0.6 * slope) * data.x + rng.normal(size=len(data))
    return "y ~ t + x + (x | g)", {}, "new", [1, 0.5]


@pytest.mark.proof
@pytest.mark.parametrize(
    ("simulate", "repeats"), [(interaction, 500), (logit, 300), (log_response, 300), (groups, 80)]
)
def test_ninety_percent_intervals_cover_ninety_percent(simulate, repeats):
    rng, covered = np.random.default_rng(0), []
    for seed in range(repeats):
        data = pd.DataFrame({"t": rng.permutation(160) % 2, "x": rng.normal(size=160)})
        data["g"] = np.arange(160) // 8
        formula, keywords, population, truth = simulate(rng, data)
        fit = blm.Model(formula, data, **keywords).sample(seed=seed)
        asked = {"prob": 0.9, "groups": population}
        found = pd.concat([fit.contrasts("t", **asked), fit.slopes("x", **asked)])
        covered.append((found["lower"] < truth) & (truth < found["upper"]))
    print(simulate.__name__, np.mean(covered, axis=0))
    for hits in np.sum(covered, axis=0):
        assert stats.binomtest(int(hits), repeats, 0.9).pvalue > 0.001
