"""The benchmark's posteriors, each declared in bayeslm and written plainly in PyMC."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm

import bayeslm as blm
from bayeslm.families.base import Given
from bayeslm.families.registry import family_named

_TRIALS = 10
# At p > n the default prior lets σ approach 0, where NUTS does not converge at all.
_AWAY_FROM_ZERO = blm.InverseGamma(2, 1)


@dataclass(frozen=True)
class Workload:
    title: str
    data: Callable[[], pd.DataFrame]
    prior: Any
    goal: float
    family: str = "gaussian"
    link: str | None = None
    sigma2: Any = None
    also_counted: tuple[str, ...] = ()

    def ours(self, data: pd.DataFrame) -> blm.Model:
        return blm.Model(
            "y ~ . + (1 | g)" if "g" in data else "y ~ .",
            data,
            prior=self.prior,
            family=self.family,
            link=self.link,
            sigma2=self.sigma2,
            trials=_TRIALS if self.family == "binomial" else None,
        )

    def peer(self, data: pd.DataFrame) -> pm.Model:
        X, y = data.drop(columns=["y", "g"], errors="ignore").to_numpy(), data["y"].to_numpy()
        with pm.Model() as model:
            eta = pm.Flat("intercept") + X @ _slopes(self.prior, X, y)
            if "g" in data:  # Centred, which is the better form with 40 rows a group.
                sd = pm.HalfStudentT("group_parameter", nu=3, sigma=y.std())
                eta += pm.Normal("effects", 0, sd, shape=data["g"].nunique())[data["g"].to_numpy()]
            if self.sigma2:
                variance = pm.InverseGamma("sigma2", self.sigma2.shape, self.sigma2.scale)
                pm.Normal("y", eta, pm.Deterministic("sigma", variance**0.5), observed=y)
            else:
                _observe(self.family, self.link, eta, y)
        return model


def _slopes(prior: Any, X: np.ndarray, y: np.ndarray) -> Any:
    if not isinstance(prior, blm.Horseshoe):
        kind = pm.Laplace if isinstance(prior, blm.Laplace) else pm.Normal
        return kind("beta", 0, prior.scale, shape=X.shape[1])
    scales = pm.HalfCauchy("scale", y.std()) * pm.HalfCauchy("local", 1, shape=X.shape[1])
    return pm.Deterministic("beta", scales * pm.Normal("z", shape=X.shape[1]) / X.std(axis=0))


def _observe(family: str, link: str | None, eta: Any, y: np.ndarray) -> None:
    """The likelihood, with bayeslm's default priors on its other parameters."""
    if family in ("gaussian", "student_t", "gamma"):
        sigma = pm.HalfStudentT("sigma", nu=3, sigma=1 if family == "gamma" else y.std())
    match family, link:
        case "gaussian", _:
            pm.Normal("y", pm.math.exp(eta) if link else eta, sigma, observed=y)
        case "student_t", _:
            pm.StudentT("y", pm.InverseGamma("nu", 2, 10), mu=eta, sigma=sigma, observed=y)
        case "gamma", _:
            pm.Gamma("y", sigma**-2, sigma**-2 / pm.math.exp(eta), observed=y)
        case "bernoulli", None:
            pm.Bernoulli("y", logit_p=eta, observed=y)
        case "bernoulli", "probit":
            pm.Bernoulli("y", pm.math.invprobit(eta), observed=y)
        case "bernoulli", "cloglog":
            pm.Bernoulli("y", 1 - pm.math.exp(-pm.math.exp(eta)), observed=y)
        case "binomial", _:
            pm.Binomial("y", _TRIALS, logit_p=eta, observed=y)
        case "poisson", _:
            pm.Poisson("y", pm.math.exp(eta), observed=y)
        case "negative_binomial", _:
            alpha = pm.InverseGamma("alpha", 0.4, 0.3)
            pm.NegativeBinomial("y", pm.math.exp(eta), alpha, observed=y)


def diabetes() -> pd.DataFrame:
    """With standardised columns, which suits NUTS best."""
    data = blm.datasets.load("diabetes")
    return ((data - data.mean()) / data.std(ddof=0)).assign(y=data["y"])


def synthetic(
    n: int,
    p: int,
    family: str = "gaussian",
    link: str | None = None,
    signal: float = 1,
    intercept: float = 0,
    seed: int = 0,
) -> pd.DataFrame:
    """Columns with correlation 0.7^|i − j|, eight signals of alternating sign, and σ = 1."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = 0.7 * X[:, j - 1] + np.sqrt(1 - 0.7**2) * X[:, j]
    beta = np.zeros(p)
    beta[np.linspace(0, p - 1, 8).astype(int)] = [signal, -signal] * 4
    given = Given(intercept + X @ beta, 1.0, 4.0, _TRIALS if family == "binomial" else 1)
    y = family_named(family, link).simulate(rng, given)
    return pd.DataFrame(np.column_stack([X, y]), columns=[*(f"x{j}" for j in range(p)), "y"])


def grouped(n: int = 20_000, groups: int = 500) -> pd.DataFrame:
    rng, data = np.random.default_rng(1), synthetic(n, 8)
    codes = rng.integers(groups, size=n)
    return data.assign(y=data["y"] + rng.standard_normal(groups)[codes], g=codes)


def glm(
    title: str,
    family: str,
    goal: float = 1,
    link: str | None = None,
    *,
    shape: tuple[int, int] = (5000, 30),
    prior: Any = None,
    intercept: float = 0,
) -> Workload:
    signal = 0.5 if family in ("bernoulli", "student_t") else 0.2
    data = partial(synthetic, *shape, family, link, signal, intercept)
    return Workload(
        f"{title}, {shape[0]:,} × {shape[1]:,}",
        data,
        prior or blm.Normal(scale=1),
        goal,
        family,
        link,
    )


WORKLOADS = {
    "normal": Workload("Normal(scale=10), diabetes, 442 × 10", diabetes, blm.Normal(scale=10), 100),
    "laplace": Workload(
        "Laplace(scale=10), diabetes, 442 × 10", diabetes, blm.Laplace(scale=10), 30
    ),
    "tall": Workload(
        "Laplace(scale=1), 20,000 × 50", partial(synthetic, 20_000, 50), blm.Laplace(scale=1), 50
    ),
    "wide": Workload(
        "Laplace(scale=0.05), 200 × 1,000",
        partial(synthetic, 200, 1000),
        blm.Laplace(scale=0.05),
        40,
        sigma2=_AWAY_FROM_ZERO,
    ),
    "horseshoe": Workload(
        "Horseshoe, 200 × 1,000",
        partial(synthetic, 200, 1000),
        blm.Horseshoe(),
        20,
        sigma2=_AWAY_FROM_ZERO,
    ),
    "groups": Workload("(1 \\| g), 20,000 × 8 in 500 groups", grouped, blm.Normal(scale=1), 20),
    "logistic": glm("Logistic", "bernoulli", 30),
    "poisson": glm("Poisson", "poisson", 20),
    "probit": glm("Probit", "bernoulli", link="probit"),
    "cloglog": glm("Cloglog", "bernoulli", link="cloglog", intercept=-2),
    "binomial": glm("Binomial, 10 trials", "binomial"),
    "negative_binomial": glm("Negative binomial", "negative_binomial"),
    "gamma": glm("Gamma", "gamma"),
    "student_t": glm("Student t", "student_t"),
    "gaussian_log": glm("Gaussian, log link", "gaussian", link="log", intercept=1),
    "logistic_laplace": glm(
        "Logistic, Laplace(scale=0.1)", "bernoulli", prior=blm.Laplace(scale=0.1)
    ),
    "rare": glm("Logistic, 1% events", "bernoulli", intercept=-5.3),
    "logistic_wide": glm("Logistic", "bernoulli", shape=(100, 300)),
    "laplace_wide": glm(
        "Logistic, Laplace(scale=0.1)", "bernoulli", shape=(100, 300), prior=blm.Laplace(scale=0.1)
    ),
    "poisson_wide": glm(
        "Poisson, Normal(scale=0.1)",
        "poisson",
        shape=(100, 300),
        prior=blm.Normal(scale=0.1),
        intercept=1,
    ),
}
