"""Invented data sets, for examples that need a known truth. No person in them is real."""

import numpy as np
import pandas as pd
from scipy.special import expit

_ARMS = ["placebo", "low", "high"]
_STATES = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple", "Oak", "Pine"]
_AGES = ["18-29", "30-44", "45-64", "65+"]
_EDUCATION = ["school", "college"]


def trial() -> pd.DataFrame:
    """Return a randomised trial of two doses of a drug for blood pressure, in 12 clinics."""
    rng, size = np.random.default_rng(1), 360
    arm, clinic = rng.permutation(size) % 3, rng.integers(12, size=size)
    age, baseline = rng.integers(35, 80, size), np.round(rng.normal(155, 10, size))
    effect = np.array([0.0, -3.0, -9.0])[arm] * (1 + (age - 57) / 40)
    change = -2 + effect - 0.3 * (baseline - 155) + rng.normal(0, 2, 12)[clinic]
    dizzy = rng.random(size) < expit(np.array([-2.5, -2.2, -1.0])[arm] + (age - 57) / 25)
    return pd.DataFrame(
        {
            "clinic": [f"clinic {number + 1:02}" for number in clinic],
            "arm": pd.Categorical.from_codes(arm, _ARMS),
            "sex": rng.choice(["female", "male"], size),
            "age": age,
            "baseline": baseline,
            "change": np.round(change + rng.normal(0, 7, size)),
            "dizzy": dizzy.astype(int),
        }
    )


def census() -> pd.DataFrame:
    """Return the adults in each cell of state × age × education, and their true support."""
    rng = np.random.default_rng(2)
    names = ["state", "age", "education"]
    cells = pd.MultiIndex.from_product([_STATES, _AGES, _EDUCATION], names=names)
    state, age, college = np.unravel_index(np.arange(len(cells)), cells.levshape)
    people = rng.lognormal(11, 0.5, len(_STATES))[state] * rng.gamma(8, 1 / 8, len(cells))
    support = expit(0.4 - 0.45 * age + 0.8 * college + rng.normal(0, 0.4, len(_STATES))[state])
    people = np.round(people * np.where(college, 0.5, 1.0)).astype(int)
    return cells.to_frame(index=False).assign(N=people, true_support=np.round(support, 4))


def poll() -> pd.DataFrame:
    """Return a sample from `census` in which graduates are four times as likely to answer."""
    rng, cells = np.random.default_rng(3), census()
    answering = cells["N"] * np.where(cells["education"] == "college", 4.0, 1.0)
    people = cells.iloc[rng.choice(len(cells), 1500, p=answering / answering.sum())]
    support = rng.random(len(people)) < people["true_support"]
    people = people[["state", "age", "education"]].assign(support=support.to_numpy(int))
    return people.reset_index(drop=True)


GENERATORS = {"trial": trial, "poll": poll, "census": census}
