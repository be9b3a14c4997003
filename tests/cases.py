"""Data with known answers, and the comparison of draws with them."""

import json
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd

from bayeslm.families.base import Given
from bayeslm.families.registry import family_named

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"


def orthogonal():
    """Least squares is (10, 3, 0.25), with a residual sum of squares of 8."""
    return pd.DataFrame(
        {
            "x1": [1.0, 1, 1, 1, -1, -1, -1, -1],
            "x2": [1.0, 1, -1, -1, 1, 1, -1, -1],
            "y": [14.25, 12.25, 13.75, 11.75, 8.25, 6.25, 7.75, 5.75],
        }
    )


def synthetic(n, p, seed=0, noise=1.0):
    """Correlated columns of unequal size and mean, three of which matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + 0.6 * rng.standard_normal((n, 1))
    X = X * rng.uniform(0.5, 3, p) + rng.normal(0, 2, p)
    beta = np.r_[2.0, -1.0, 0.5, np.zeros(p)][:p]
    return X, 4 + X @ beta + noise * rng.standard_normal(n)


def frame(X, y):
    return pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])]).assign(y=y)


def reference(name):
    """The data and the expected answers of an outside case."""
    assert REFERENCE, "Mark this test with @pytest.mark.outside, or it fails on a fresh clone."
    data = pd.read_csv(REFERENCE / name / "data.csv")
    return data, json.loads((REFERENCE / name / "expected.json").read_text())


def mcse(values):
    """The Monte Carlo error of the mean of chains × draws."""
    values = np.asarray(values, float)
    return values.std() / np.sqrt(az.ess(values / values.std(), method="mean"))


def z_score(values, expected):
    return (np.mean(values) - expected) / mcse(values)


def assert_same_moments(a, b, count=None):
    """Two fits agree on each mean and variance, within Monte Carlo error; of `count` parameters."""
    for name, x, y in list(
        zip(a.names, a.samples.parameters(), b.samples.parameters(), strict=True)
    )[:count]:
        for power in (1, 2):
            u, v = (x - x.mean()) ** power, (y - x.mean()) ** power
            z = (u.mean() - v.mean()) / np.hypot(mcse(u), mcse(v))
            assert abs(z) < 4.5, (name, power, z)


def quadrature_scores(parameters, grids, log_density):
    """z-scores of the first two moments and both 2% tails of each parameter's draws."""
    weight = np.exp(log_density - log_density.max())
    for axis, grid in enumerate(grids):
        weight = weight * np.expand_dims(np.gradient(grid), tuple(range(1, len(grids) - axis)))
    scores = []
    for axis, (grid, draws) in enumerate(zip(grids, parameters, strict=True)):
        mass = np.moveaxis(weight, axis, 0).reshape(len(grid), -1).sum(axis=1) / weight.sum()
        f = np.log if grid[0] > 0 else np.positive
        scores += [z_score(f(draws) ** k, mass @ f(grid) ** k) for k in (1, 2)]
        for share in (0.02, 0.98):
            i = np.searchsorted(mass.cumsum(), share)
            scores.append(z_score(draws < (grid[i] + grid[i + 1]) / 2, mass.cumsum()[i]))
    return np.abs(scores)


GLMS = [
    ("bernoulli", "logit"),
    ("bernoulli", "probit"),
    ("binomial", "cloglog"),
    ("binomial", "logit"),
    ("poisson", "log"),
    ("negative_binomial", "log"),
    ("gamma", "log"),
    ("student_t", "identity"),
    ("gaussian", "log"),
]


def generalised(family, link, n, p, seed=0):
    """X, y and the keywords of a model that could have produced them."""
    rng, X = np.random.default_rng(seed), synthetic(n, p, seed)[0]
    eta = (X - X.mean(axis=0)) @ np.r_[0.25, -0.15, np.zeros(p)][:p] + (link == "log")
    trials = rng.integers(1, 9, n) if family == "binomial" else None
    y = family_named(family, link).simulate(
        rng, Given(eta, 0.5, 3.0, 1 if trials is None else trials)
    )
    return X, y, {"family": family, "link": link, "trials": trials}
