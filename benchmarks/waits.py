"""Whole processes on the diabetes data, beside a Bambi script that fits and prints a summary.

Usage: python -m benchmarks.waits

A first run has empty caches for numba, PyTensor and matplotlib.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bayeslm as blm

BAMBI = """
import arviz as az, bambi as bmb, pandas as pd
data = pd.read_csv("data.csv")
model = bmb.Model("y ~ " + " + ".join(data.columns.drop("y")), data)
print(az.summary(model.fit(random_seed=1, progressbar=False)))
"""
BAYESLM = [sys.executable, "-m", "bayeslm"]
FIT = [*BAYESLM, "fit", "data.csv", "y ~ .", "--seed", "1"]
LASSO = ["--prior", "laplace"]
COMMANDS = {
    "Bambi": [sys.executable, "-c", BAMBI],
    "`--help`": [*BAYESLM, "--help"],
    "`fit`": FIT,
    "`fit --prior laplace`": [*FIT, *LASSO],
    "`fit --report`": [*FIT, "--report", "report.html"],
    "`fit --prior laplace --report`": [*FIT, *LASSO, "--report", "report.html"],
    "`fit --save`": [*FIT, "--save", "fit.nc"],
    "`map`": [*BAYESLM, "map", "data.csv", "y ~ .", *LASSO, "--penalty", "2000"],
    "`predict`": [*BAYESLM, "predict", "fit.nc", "data.csv"],
}


def first_and_later(command: list[str], folder: Path) -> tuple[float, float]:
    """The seconds of a first run, and the median of the next three."""
    caches = Path(tempfile.mkdtemp(dir=folder))
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(caches / "numba"),
        "PYTENSOR_FLAGS": f"base_compiledir={caches / 'pytensor'}",
        "MPLCONFIGDIR": str(caches / "matplotlib"),
    }
    times = []
    for _ in range(4):
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return times[0], statistics.median(times[1:])


def main() -> None:
    print("| Command | Seconds | Share of Bambi's | First run | Share of Bambi's |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        blm.datasets.load("diabetes").to_csv(Path(folder) / "data.csv", index=False)
        peer = None
        for name, command in COMMANDS.items():
            first, later = first_and_later(command, Path(folder))
            peer = peer or (first, later)
            cells = f"{later:.2f} | {later / peer[1]:.2f} | {first:.2f} | {first / peer[0]:.2f}"
            print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
