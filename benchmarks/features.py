"""What a user calls besides `sample`, on inputs of every shape, beside what they would use instead.

Usage: python -m benchmarks.features [--ours] [--seed N] [--shapes A,B] [--tasks A,B]

A cell is bayeslm's seconds and, in brackets, how many times as long the peer took.
"""

import argparse
import logging
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import arviz as az
import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm
from sklearn import linear_model as skl

import bayeslm as blm
from benchmarks import inputs

SHAPES = inputs.SHAPES | {"large": partial(inputs.table, 200_000, 50)}
PEER_ROWS = 10_000
"""Peers that hold draws × rows get this many rows, and their time is scaled up to all."""
type Job = Callable[[], Any]


class Case:
    """One input. Each task gives bayeslm's job and the peer's, with the preparation done."""

    def __init__(self, shape: str, seed: int, folder: Path):
        self.data, self.folder = SHAPES[shape]("gaussian", seed), folder
        self.classes = SHAPES[shape]("bernoulli", seed)
        self.X, self.y = self.matrix(self.data), self.data["y"].to_numpy()
        centred = self.X - self.X.mean(axis=0)
        self.penalty = 0.02 * np.abs(2 * self.y @ centred).max()
        self.share = min(1.0, PEER_ROWS / len(self.y))

    @staticmethod
    def matrix(data: pd.DataFrame) -> np.ndarray:
        return pd.get_dummies(data.drop(columns="y"), drop_first=True).to_numpy(float)

    def lasso(self, rows: int | None = None) -> blm.Model:
        prior = blm.Laplace(penalty=self.penalty)
        return blm.Model.from_arrays(self.X[:rows], self.y[:rows], prior=prior)

    @cached_property
    def fit(self) -> blm.Fit:
        return blm.Model.from_arrays(self.X, self.y).sample(1000, seed=1)

    def fresh(self) -> blm.Fit:
        """The fit with nothing cached."""
        fit = self.fit
        return blm.Fit(blm.Model.of(fit.model.declaration), fit.outline, fit.samples, fit.sampler)

    def peer_model(self) -> tuple[pm.Model, Any]:
        """A plain PyMC model of the first rows, and the fit's draws under its names."""
        X, y, draws = self.X[:PEER_ROWS], self.y[:PEER_ROWS], self.fit.samples
        with pm.Model() as model:
            beta = pm.Flat("beta", shape=X.shape[1] + 1)
            pm.Normal("y", beta[0] + X @ beta[1:], pm.HalfFlat("sigma"), observed=y)
        return model, az.from_dict({"posterior": {"beta": draws.beta, "sigma": draws.sigma}})

    def read_csv(self) -> tuple[Job, Job]:
        self.data.to_csv(path := self.folder / "data.csv", index=False)
        return partial(blm.read, path), partial(pd.read_csv, path)

    def read_parquet(self) -> tuple[Job, Job]:
        self.data.to_parquet(path := self.folder / "data.parquet")
        return partial(blm.read, path), partial(pd.read_parquet, path)

    def declare(self) -> tuple[Job, Job]:
        formula = "y ~ " + " + ".join(self.data.columns.drop("y"))
        return partial(blm.Model, formula, self.data), partial(bmb.Model, formula, self.data)

    def map_ridge(self) -> tuple[Job, Job]:
        return (
            lambda: blm.Model.from_arrays(self.X, self.y, prior=blm.Normal(penalty=3)).find_map(),
            lambda: skl.Ridge(3).fit(self.X, self.y),
        )

    def map_lasso(self) -> tuple[Job, Job]:
        peer = skl.Lasso(self.penalty / 2 / len(self.y), tol=1e-8, max_iter=100_000)
        return lambda: self.lasso().find_map(), lambda: peer.fit(self.X, self.y)

    def map_logistic(self) -> tuple[Job, Job]:
        X, y, prior = self.matrix(self.classes), self.classes["y"], blm.Normal(penalty=3)
        peer = skl.LogisticRegression(alpha=3, solver="newton-cholesky", tol=1e-8)
        return (
            lambda: blm.Model.from_arrays(X, y, family="bernoulli", prior=prior).find_map(),
            lambda: peer.fit(X, y),
        )

    def check_map(self) -> tuple[Job, Job]:
        def plain() -> None:
            pm.find_MAP(model=self.lasso().to_pymc(), progressbar=False)

        return lambda: self.lasso().check_map(), plain

    def path(self) -> tuple[Job, Job]:
        alphas = self.lasso().path().penalties / 2 / len(self.y)

        def peer() -> None:
            X, y = self.X - self.X.mean(axis=0), self.y - self.y.mean()
            skl.lasso_path(X, y, alphas=alphas, tol=1e-6, max_iter=10_000)

        return lambda: self.lasso().path(), peer

    def choose_penalty(self) -> tuple[Job, Job]:
        peer = skl.LassoCV(cv=10)
        return lambda: self.lasso().choose_penalty(), lambda: peer.fit(self.X, self.y)

    def summary(self) -> tuple[Job, Job]:
        return lambda: self.fresh().summary(), partial(az.summary, self.fit.idata)

    def predict(self) -> tuple[Job, Job, float]:
        model, tree = self.peer_model()

        def peer() -> None:
            found = pm.sample_posterior_predictive(tree, model, progressbar=False)
            found["posterior_predictive"]["y"].quantile([0.025, 0.975], ["chain", "draw"])

        return partial(self.fit.predict, self.X), peer, self.share

    def loo(self) -> tuple[Job, Job, float]:
        model, tree = self.peer_model()

        def peer() -> None:
            az.loo(pm.compute_log_likelihood(tree.copy(), model=model, progressbar=False))

        return lambda: self.fresh().loo(), peer, self.share

    def report(self) -> tuple[Job]:
        return (lambda: self.fresh().report(self.folder / "report.html"),)

    def save(self) -> tuple[Job, Job]:
        """The peer writes the draws and the data."""
        tree = self.fit.idata.copy()
        tree["constant_data"] = az.dict_to_dataset({"X": self.X}, sample_dims=[])
        return (
            lambda: self.fresh().save(self.folder / "fit.nc"),
            partial(tree.to_netcdf, self.folder / "peer.nc"),
        )

    def load(self) -> tuple[Job, Job]:
        for job in self.save():
            job()

        def peer() -> None:
            with az.from_netcdf(self.folder / "peer.nc") as tree:
                tree.load()

        return partial(blm.load, self.folder / "fit.nc"), peer

    def estimator_fit(self) -> tuple[Job, Job]:
        ours, peer = blm.BayesianRegressor(blm.Normal(), random_state=1), skl.BayesianRidge()
        return partial(ours.fit, self.X, self.y), partial(peer.fit, self.X, self.y)

    def estimator_predict(self) -> tuple[Job, ...]:
        return tuple(
            partial(fit().predict, self.X, return_std=True) for fit in self.estimator_fit()
        )

    def classifier_fit(self) -> tuple[Job, Job]:
        X, y = self.matrix(self.classes), self.classes["y"]
        ours = blm.BayesianClassifier(blm.Normal(penalty=3), draws=1000, random_state=1)
        return partial(ours.fit, X, y), partial(skl.LogisticRegression(alpha=3).fit, X, y)


TASKS = (
    "read_csv read_parquet declare map_ridge map_lasso map_logistic check_map path choose_penalty "
    "summary predict loo report save load estimator_fit estimator_predict classifier_fit"
)


def seconds(job: Job) -> float:
    """The median of the runs after the first. A first run of over ten seconds stands alone."""
    times: list[float] = []
    while not times or (times[0] < 10 and len(times) < 8 and sum(times[1:]) < 0.5):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return float(np.median(times[1:] or times))


def cell(with_peer: bool, ours: Job, peer: Job | None = None, share: float = 1.0) -> str:
    taken = seconds(ours)
    if not (peer and with_peer):
        return f"{taken:.2g}"
    ratio = seconds(peer) / share / taken
    digits = sum(ratio < bound for bound in (10, 0.1, 0.01))
    return f"{taken:.2g} ({ratio:,.{digits}f}×)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", action="store_true", help="leave the peers out")
    parser.add_argument("--seed", type=int, default=7, help="of the data")
    parser.add_argument("--shapes", default=",".join(SHAPES))
    parser.add_argument("--tasks", default=TASKS.replace(" ", ","))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    shapes = arguments.shapes.split(",")
    print(f"| Task | {' | '.join(shapes)} |\n|---{'|--:' * len(shapes)}|")
    with tempfile.TemporaryDirectory() as folder:
        cases = [Case(shape, arguments.seed, Path(folder)) for shape in shapes]
        for task in arguments.tasks.split(","):
            cells = [cell(not arguments.ours, *getattr(case, task)()) for case in cases]
            print(f"| {task} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
