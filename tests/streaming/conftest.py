import numpy as np
import pandas as pd
import pytest

ROWS = 30_000


@pytest.fixture(scope="session")
def data():
    """Sorted, so that no block is like the whole: levels, means and gaps all drift."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": np.sort(rng.gamma(2, size=ROWS)),
            "z": rng.standard_normal(ROWS),
            "stamp": 1.7e9 + 1e4 * rng.standard_normal(ROWS),
            "code": rng.integers(3, size=ROWS) + 2 * (np.arange(ROWS) > 20_000),
            "w": rng.integers(1, 4, ROWS),
            "sd": rng.uniform(0.5, 2, ROWS),
        },
        pd.RangeIndex(1, ROWS + 1, name="row"),
    )
    frame["g"] = np.where(frame["x"] > 4, "a", rng.choice(["m", "k", "t"], ROWS))
    frame.loc[29_000, "g"] = "lone"
    signal = 0.3 * frame["x"] + 0.2 * (frame["g"] == "k") + 0.01 * frame["z"]
    return frame.assign(y=np.exp(signal + 0.5 * rng.standard_normal(ROWS)))


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Saves a frame as twelve files of unequal sizes, one of them empty."""

    def save(frame):
        folder = tmp_path_factory.mktemp("parquet")
        edges = [0, 1, 1, *np.linspace(100, len(frame), 10).astype(int)]
        for i in range(len(edges) - 1):
            part = frame.iloc[edges[i] : edges[i + 1]]
            part.to_parquet(folder / f"part.{i}.parquet", index=False, row_group_size=1500)
        return folder

    return save


@pytest.fixture(scope="session")
def folder(data, write):
    return write(data)
