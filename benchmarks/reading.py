"""The time to read a CSV file, beside that of pandas.read_csv.

Usage: python -m benchmarks.reading [ROWS]

Files of 50 columns are written to a temporary folder: 1 GB for the longest, at the default of
200,000 rows. The readers take turns, and each time is the best of several by the clock.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import bayeslm as blm

COLUMNS = 50


def tables(rows: int) -> Iterator[tuple[str, pd.DataFrame]]:
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(rows, COLUMNS))).add_prefix("x")
    rounded = numbers.round(6)
    yield "Numbers of 17 digits", numbers
    yield "Numbers of 6 decimals", rounded
    yield "The same, ten times as long", pd.concat([rounded] * 10)
    yield "Integers", (1000 * numbers).astype(int)
    yield "Numbers with 1% missing", rounded.mask(rng.random(rounded.shape) < 0.01)
    words = {f"x{j}": rng.choice(["north", "south", "east", "west"], rows) for j in range(5)}
    yield "Five columns of words", rounded.assign(**words)
    yield "3,000 columns", pd.DataFrame(rng.normal(size=(100, 3000)).round(4)).add_prefix("x")


def seconds(reader: Callable[[Path], pd.DataFrame], path: Path) -> float:
    start = time.perf_counter()
    reader(path)
    return time.perf_counter() - start


def main(rows: int) -> None:
    print("| File | Rows | bayeslm, s | pandas, s | Speed, as a multiple of pandas' |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for name, table in tables(rows):
            pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)
            turns = range(7 if len(table) <= rows else 3)
            times = [(seconds(blm.read, path), seconds(pd.read_csv, path)) for _ in turns]
            ours, theirs = np.min(times, axis=0)
            print(f"| {name} | {len(table):,} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
