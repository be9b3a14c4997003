"""The same answers from two worker processes, on the loopback interface."""

import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

import bayeslm as blm


@pytest.fixture(scope="module")
def client():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as connected:
        yield connected


def workers(stream):
    return {task["worker"] for task in stream.data}


def test_a_fit_and_its_predictions_match_memory(client, data, folder):
    def fitted(given):
        prior = blm.Laplace(penalty=300)
        model = blm.Model("y ~ scale(x) * g + z + stamp", given, prior=prior, standardize=True)
        return model.sample(seed=1)

    expected = fitted(data)
    with get_task_stream(client) as frames:
        fits = [fitted(dd.read_parquet(folder))]
    with get_task_stream(client) as files, joblib.parallel_config(backend="dask"):
        fits.append(fitted(folder))
    assert len(workers(frames)) == len(workers(files)) == 2
    new = data.iloc[::100]
    for fit in fits:
        assert fit.model.declaration.design.whole
        columns = ["map", "mean", "sd", "lower", "upper"]
        np.testing.assert_allclose(fit.summary()[columns], expected.summary()[columns], rtol=1e-8)
    found = fits[0].predict(dd.from_pandas(new, 3)).compute()
    np.testing.assert_allclose(found, expected.predict(new), rtol=1e-8)


def test_cross_validation_and_calibration_spread_and_do_not_change(client):
    model = blm.Model(
        "y ~ bmi + bp + age", blm.datasets.load("diabetes"), prior=blm.Laplace(scale=3)
    )
    curve, ranks = model.choose_penalty().curve, model.calibrate(20).ranks
    with get_task_stream(client) as stream, joblib.parallel_config(backend="dask"):
        pd.testing.assert_frame_equal(model.choose_penalty().curve, curve, rtol=1e-10)
        pd.testing.assert_frame_equal(model.calibrate(20).ranks, ranks)
    assert len(workers(stream)) == 2
