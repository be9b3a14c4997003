"""Time and peak memory of a fit, its LOO and its predictions, each size in its own process.

Usage: python -m benchmarks.memory [ROWS]
"""

import resource
import subprocess
import sys
import time

import numpy as np

import bayeslm as blm


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(rows: int) -> None:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 10))
    y = X @ rng.standard_normal(10) + rng.standard_normal(rows)
    blm.Model.from_arrays(X[:99], y[:99], prior=blm.Laplace()).sample(seed=1).loo()
    marks = [time.perf_counter()]
    fit = blm.Model.from_arrays(X, y, prior=blm.Laplace()).sample(draws=1000, seed=1)
    for step in (lambda: None, fit.loo, lambda: fit.predict(X)):
        step()
        marks.append(time.perf_counter())
    seconds = " | ".join(f"{value:.2f}" for value in np.diff(marks))
    print(f"| {rows:,} | {seconds} | {peak_megabytes():.0f} | {(X.nbytes + y.nbytes) / 1e6:.0f} |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure(int(sys.argv[1]))
    else:
        print("| Rows | Fit, s | LOO, s | Predict, s | Peak, MB | Data, MB |", flush=True)
        print("|--:" * 6 + "|", flush=True)
        for size in (50_000, 500_000):
            subprocess.run([sys.executable, "-m", "benchmarks.memory", str(size)], check=True)
