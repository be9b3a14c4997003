"""The random sample of rows that is kept beside the condensed ones."""

from functools import reduce
from operator import add

import numpy as np
import pandas as pd
from scipy import stats

from bayeslm.streaming.sample import ROWS, Bar, Sample

BLOCKS, SIZE = 30, 100_000


def drawn(bar_of, order=range(BLOCKS)):
    """Row numbers from 3,000,000, of which every third is not eligible."""
    parts = {}
    for i in order:
        rows = np.arange(i * SIZE, (i + 1) * SIZE)
        parts[i] = Sample.of(bar_of(), pd.DataFrame({"row": rows}), (i, 0), rows % 3 > 0)
        if len(parts) % 10 == 0:  # Merging lowers the bar, as it does while threads read on.
            reduce(add, parts.values())
    return reduce(add, (parts[i] for i in range(BLOCKS))).frame()["row"].to_numpy()


def test_it_is_uniform_over_the_eligible_rows():
    rows = drawn(Bar)
    assert len(np.unique(rows)) == len(rows) == ROWS
    assert (rows % 3 > 0).all()
    assert stats.kstest(rows / (BLOCKS * SIZE), "uniform").pvalue > 1e-3
    assert stats.kstest(rows % SIZE / SIZE, "uniform").pvalue > 1e-3


def test_sharing_the_bar_changes_nothing_in_whatever_order_blocks_are_read():
    bar = Bar()
    np.testing.assert_array_equal(drawn(lambda: bar, range(BLOCKS)[::-1]), drawn(Bar))
    assert bar.height < 0.01
