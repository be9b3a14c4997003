"""A lasso's MAP and posterior from a folder of Parquet files, beside the time to read them.

Usage: python -m benchmarks.blocks FOLDER [ROWS]

The files are written if the folder is not there: 3.4 GB for 20,000,000 rows. Each measurement has
its own process, and libraries are imported before the clock starts.
"""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

import bayeslm as blm
from benchmarks.memory import peak_megabytes

FILES, COLUMNS = 20, 20
NUMBERS = "y ~ . - g"


def write(folder: Path, rows: int) -> None:
    from benchmarks.inputs import table

    folder.mkdir(parents=True)
    for i in range(FILES):
        part = table(rows // FILES, COLUMNS, seed=i)
        part["g"] = np.random.default_rng(i).choice(list("abcde"), len(part))
        part.to_parquet(folder / f"part-{i}.parquet", index=False)


def read_each(reader: Callable, folder: Path) -> None:
    """Both readers use every core."""
    for path in folder.iterdir():
        reader(path, columns=numbers())


def numbers() -> list[str]:
    return [*(f"x{j}" for j in range(COLUMNS)), "y"]


def fit(data: object, formula: str = NUMBERS) -> None:
    model = blm.Model(formula, data, prior=blm.Laplace(penalty=1e4))
    assert model.find_map().converged
    model.sample(seed=1)


def read_dask(folder: Path) -> None:
    import dask.dataframe as dd

    dd.read_parquet(folder)[numbers()].map_partitions(len).compute()


def fit_dask(folder: Path) -> None:
    import dask.dataframe as dd

    fit(dd.read_parquet(folder))


TASKS = {
    "Reading each file with pyarrow": partial(read_each, pq.read_table),
    "Reading each file with pandas": partial(read_each, pd.read_parquet),
    "Reading each partition with Dask": read_dask,
    "MAP and posterior, from the folder": fit,
    "The same, from a Dask frame": fit_dask,
    "From the folder, with a factor too": lambda folder: fit(folder, "y ~ ."),
}


def measure(folder: Path, task: str) -> None:
    if "Dask" in task:
        import dask.dataframe  # noqa: F401
    if not task.startswith("Reading"):
        fit({"x": [1, 2, 4], "g": [1, 3, 2], "y": [2, 1, 5]})
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        TASKS[task](folder)
        seconds.append(time.perf_counter() - began)
    print(np.median(seconds), peak_megabytes())


def main(folder: Path, rows: int) -> None:
    if not folder.exists():  # Elsewhere, as a child would inherit this process's peak of memory.
        writer = multiprocessing.Process(target=write, args=(folder, rows))
        writer.start()
        writer.join()
    found = {}
    for task in TASKS:
        command = [sys.executable, "-m", "benchmarks.blocks", str(folder), task]
        found[task] = list(map(float, subprocess.check_output(command).split()))
    reading = min(seconds for task, (seconds, _) in found.items() if task.startswith("Reading"))
    print("| Task | Seconds | Times the fastest reading | Peak, MB |\n|---|--:|--:|--:|")
    for task, (seconds, peak) in found.items():
        print(f"| {task} | {seconds:.2f} | {seconds / reading:.1f} | {peak:,.0f} |")


if __name__ == "__main__":
    last = sys.argv[2] if len(sys.argv) > 2 else "20000000"
    if last in TASKS:
        measure(Path(sys.argv[1]), last)
    else:
        main(Path(sys.argv[1]), int(last))
