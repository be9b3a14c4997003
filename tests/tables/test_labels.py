"""A label is the same label after reading, fitting, saving and prediction."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayeslm as blm
from bayeslm.cli.options import columns_from
from bayeslm.formula.design import from_formula
from bayeslm.tables.labels import positions

LONG = [10**17 + 10 * k for k in range(12)]
CODES = {
    "plots": [f"1.{k + 1}" for k in range(12)],
    "diagnoses": ["038.9", "38.9", "250", "250.0"],
    "zip codes": ["00501", "02134", "10001"],
    "long ids": [str(number) for number in LONG],
}


def table(labels, rows=48):
    group = np.arange(rows) % len(labels)
    noise = np.random.default_rng(0).normal(size=rows)
    return pd.DataFrame({"g": [labels[k] for k in group], "y": 10.0 * group + 0.1 * noise})


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("labels", CODES.values(), ids=CODES)
@pytest.mark.parametrize("read_first", [False, True])
def test_a_file_keeps_its_labels(labels, read_first, tmp_path):
    path = saved(table(labels), tmp_path / "a.csv")
    data = blm.read(path) if read_first else path
    assert set(from_formula("y ~ (1 | g)", data).encoder.groups[0].labels) == set(labels)
    assert set(from_formula("y ~ 0 + C(g)", data).encoder.names) == {f"C(g)[{g}]" for g in labels}


@pytest.mark.parametrize("labels", CODES.values(), ids=CODES)
def test_a_saved_fit_finds_each_label_in_a_new_file(labels, tmp_path):
    model = blm.Model("y ~ C(g)", saved(table(labels), tmp_path / "a.csv"), prior=blm.Flat())
    encoder = blm.load(
        model.sample(200, seed=1).save(tmp_path / "fit.nc")
    ).model.declaration.design.encoder
    training = model.declaration.design.rows.X
    for k, label in enumerate(labels):
        new = saved(pd.DataFrame({"g": [label]}), tmp_path / "new.csv")
        assert np.array_equal(encoder.encode(new).X[0], training[k])


def test_a_label_that_only_looks_like_a_known_one_is_a_new_group(tmp_path):
    plots = from_formula("y ~ (1 | g)", saved(table(["1.1", "1.2"]), tmp_path / "a.csv")).encoder
    assert plots.encode(saved(table(["1.10"]), tmp_path / "b.csv")).groups[0].unseen == ("g=1.10",)
    ids = from_formula("y ~ (1 | g)", table(LONG)).encoder
    assert ids.encode({"g": [LONG[0], LONG[0] + 1]}).groups[0].codes.tolist() == [0, 12]


def test_numbered_levels_are_in_numerical_order(tmp_path):
    for labels, names in [
        (["10", "2", "1"], [2, 10]),
        (["10.0", "2.0", "1.0"], [2, 10]),
        (["10", "2.50", "1"], ["2.50", 10]),
    ]:
        design = from_formula("y ~ C(g)", saved(table(labels), tmp_path / "a.csv"))
        assert design.encoder.names == tuple(f"C(g)[T.{name}]" for name in names)


@pytest.mark.parametrize("level", [3, 3.0, "3", "3.0"])
@pytest.mark.parametrize("value", [3, 3.0, "3", "3.0"])
def test_three_is_three(level, value):
    other = "4" if isinstance(level, str) else 4
    assert from_formula("y ~ C(g)", table([level, other])).encoder.encode({"g": [value]}).X == [[0]]


def test_a_number_that_could_be_two_levels_is_refused():
    with pytest.raises(blm.BayeslmError, match=r"1\.1 could be any of the levels '1\.1', '1\.10'"):
        positions([1.1], ["1.1", "1.10"])
    assert positions([2134, "2134", "TRUE"], ["02134", True]) == [0, -1, 1]


@pytest.mark.filterwarnings("ignore:Left out 1 of")
def test_long_ids_survive_frames_gaps_and_blocks(tmp_path):
    gappy = pl.DataFrame({"g": [None, *LONG * 900], "y": np.sin(np.arange(10_801))})
    gappy.write_parquet(tmp_path / "a.parquet")
    nullable = table(LONG).astype({"g": "Int64"})
    for data in (
        table(LONG),
        nullable,
        nullable.astype(object),
        gappy,
        tmp_path / "a.parquet",
        tmp_path,
    ):
        assert blm.Model("y ~ C(g)", data).declaration.design.encoder.levels["g"] == tuple(LONG)


def test_long_ids_that_are_already_floats_are_refused():
    with pytest.raises(blm.BayeslmError, match="too large to keep every digit"):
        from_formula("y ~ (1 | g)", table(LONG).astype(float))


def test_read_keeps_the_labels_that_it_is_told_of(tmp_path):
    path = saved(table(["1.10", "1.20"]), tmp_path / "a.csv")
    assert blm.read(path, labels="g").g.cat.categories.tolist() == ["1.10", "1.20"]
    with pytest.raises(blm.BayeslmError, match="no column 'plot'"):
        blm.read(path, labels=["plot"])


def test_a_header_in_another_case_is_taken_if_it_is_the_only_one(tmp_path):
    loud = table(["1.10", "1.20"]).rename(columns=str.upper)
    (tmp_path / "folder").mkdir()
    loud.to_parquet(tmp_path / "folder" / "a.parquet")
    for data in (loud, saved(loud, tmp_path / "a.csv"), tmp_path / "folder"):
        with pytest.warns(blm.BayeslmWarning, match="'Y', 'G' for 'y', 'g'"):
            mode = blm.Model("y ~ C(g)", data).find_map()
        assert mode.coef.index[1] == "C(g)[T.1.20]"
        with pytest.warns(blm.BayeslmWarning, match="'G' for 'g'"):
            assert np.allclose(mode.predict(data)[:2], [0, 10], atol=0.1)
    with pytest.raises(blm.BayeslmError, match="no column 'price'"):
        from_formula("price ~ 1", {"PRICE": [1, 2], "Price": [3, 5]})
    with pytest.raises(blm.BayeslmError, match="no column 'n'"):
        from_formula("N ~ n", {"N": [1, 2], "x": [3, 5]})


def test_a_partition_is_a_factor_however_it_is_read(tmp_path):
    data = table([2020, 2021, 2024])
    data.to_parquet(tmp_path, partition_cols=["g"], index=False)
    for source in (tmp_path, dd.read_parquet(tmp_path), pd.read_parquet(tmp_path)):
        assert list(blm.Model("y ~ g", source).find_map().coef.index[1:]) == [
            "g[T.2021]",
            "g[T.2024]",
        ]
        slope = blm.Model("y ~ I(g)", source, prior=blm.Flat()).find_map().coef.iloc[1]
        assert slope == pytest.approx(np.polyfit(data.g, data.y, 1)[0])


def test_a_partition_keeps_a_leading_zero(tmp_path):
    table(CODES["zip codes"]).to_parquet(tmp_path, partition_cols=["g"], index=False)
    assert blm.read(tmp_path).g.cat.categories.tolist() == CODES["zip codes"]


def test_predict_reads_the_labels_of_a_new_file(tmp_path):
    mode = blm.Model("y ~ C(g)", saved(table(["1.1", "1.10"]), tmp_path / "a.csv")).find_map()
    assert np.allclose(mode.predict(saved(table(["1.10"]), tmp_path / "new.csv")), 10, atol=0.1)


def test_columns_copied_beside_predictions_are_as_written(tmp_path):
    (tmp_path / "a.csv").write_text("plot,x,n\n1.10,2.5,7\n1.20,3,8\n")
    kept = columns_from(tmp_path / "a.csv", ["plot", "x", "n"])
    assert [column.tolist() for column in kept.values()] == [["1.10", "1.20"], [2.5, 3], [7, 8]]
