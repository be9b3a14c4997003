"""Time and memory of effects, beside Bambi's `interpret` on the same model and number of draws.

Fitting is not timed. Bambi holds draws × rows in memory, so the comparison is on few enough rows
for that to fit, and the run on 100,000 rows is ours alone.

Usage: python -m benchmarks.effects [--ours] [--rows N]
"""

import argparse
import logging
import time
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import bayeslm as blm

CHAINS, DRAWS, MANY_ROWS = 4, 1000, 100_000
FORMULA = "y ~ treat * age + sex + x"

type Calls = dict[str, Callable[[], object]]


def simulated(rows: int, family: str) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.normal(size=rows), "x": rng.normal(size=rows)})
    data["treat"], data["sex"] = rng.choice(["a", "b"], rows), rng.choice(["f", "m"], rows)
    eta = (data["treat"] == "b") * (0.5 + 0.3 * data["age"]) + 0.4 * data["x"]
    if family == "bernoulli":
        return data.assign(y=(rng.random(rows) < expit(eta)).astype(int))
    return data.assign(y=eta + rng.normal(size=rows))


def ours(data: pd.DataFrame, family: str) -> Calls:
    fit = blm.Model(FORMULA, data, family=family).sample(DRAWS, CHAINS, 1, progress=False)
    return {
        "contrasts": partial(fit.contrasts, "treat", by="sex"),
        "slopes": partial(fit.slopes, "age", by="sex"),
    }


def bambi(data: pd.DataFrame, family: str) -> Calls:
    import bambi as bmb

    logging.disable(logging.INFO)
    warnings.simplefilter("ignore", FutureWarning)
    model = bmb.Model(FORMULA, data, family=family)
    draws = model.fit(draws=DRAWS, chains=CHAINS, random_seed=1, progressbar=False)
    return {
        "contrasts": partial(bmb.interpret.comparisons, model, draws, "treat", average_by="sex"),
        "slopes": partial(bmb.interpret.slopes, model, draws, "age", average_by="sex"),
    }


def measure(call: Callable[[], object]) -> tuple[float, float]:
    """Return the least of two times in seconds, after a first call traced for its peak in MB."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return min(seconds), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", action="store_true", help="Leave Bambi out.")
    parser.add_argument("--rows", type=int, default=5000, help="For the comparison.")
    options = parser.parse_args()
    for family in ("gaussian", "bernoulli"):
        for rows in (options.rows, MANY_ROWS):
            data = simulated(rows, family)
            peers = {} if options.ours or rows == MANY_ROWS else bambi(data, family)
            for name, call in ours(data, family).items():
                seconds, peak = measure(call)
                line = f"{family:10}{rows:8,} rows  {name:10}{seconds:8.3f} s {peak:6.0f} MB"
                if peers:
                    theirs, peak = measure(peers[name])
                    line += (
                        f"   Bambi {theirs:7.2f} s {peak:6.0f} MB   ratio {theirs / seconds:.1f}"
                    )
                print(line, flush=True)


if __name__ == "__main__":
    main()
