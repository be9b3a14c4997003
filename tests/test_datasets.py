"""The shipped data sets are faithful copies, are credited, and can be fitted."""

from pathlib import Path

import numpy as np
import pytest
from statsmodels import datasets as originals

import bayeslm as blm

COPIED = sorted(path.stem for path in Path(blm.datasets.__file__).parent.glob("*.csv"))
FAMILIES = {"regression": "gaussian", "binary": "bernoulli", "counts": "negative_binomial"}


@pytest.mark.parametrize("name", COPIED)
def test_a_copy_equals_its_public_domain_original(name):
    module = getattr(originals, name)
    assert "public domain" in module.COPYRIGHT
    assert blm.datasets.describe(name).licence.startswith("Public domain")
    original = module.load_pandas().data.rename(columns=str.lower)
    original = original.iloc[:: 20 if name == "randhie" else 1]
    for column, values in blm.datasets.load(name).items():
        if values.dtype.kind in "if":
            np.testing.assert_allclose(values, original[column.lower()], rtol=1e-14)
        else:
            assert values.tolist() == original[column].tolist()


@pytest.mark.parametrize("name", blm.datasets.names())
def test_a_data_set_is_complete_credited_and_usable(name):
    data, about = blm.datasets.load(name), blm.datasets.describe(name)
    assert data.notna().all(axis=None)
    assert about.source in str(about)
    assert about.licence in str(about)
    response = "petal_width" if name == "iris" else about.response
    model = blm.Model(f"{response} ~ .", data, family=FAMILIES.get(about.kind, "gaussian"))
    assert model.find_map().converged


def test_there_is_a_set_of_every_kind():
    kinds = {blm.datasets.describe(name).kind for name in blm.datasets.names()}
    assert kinds == {*FAMILIES, "groups", "cells"}


def test_changing_a_frame_does_not_change_the_next():
    del blm.datasets.load("engel")["income"]
    assert "income" in blm.datasets.load("engel")


@pytest.mark.parametrize("function", [blm.datasets.load, blm.datasets.describe])
def test_a_wrong_name_gets_the_nearest_one(function):
    with pytest.raises(blm.BayeslmError, match="Did you mean 'engel'"):
        function("engle")
