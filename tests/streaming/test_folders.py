"""Folders as their writers leave them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayeslm as blm
from bayeslm.tables import limits
from bayeslm.tables.folder import Folder


def test_files_are_read_in_the_order_of_their_numbers(data, folder):
    pd.testing.assert_frame_equal(blm.read(folder), data, check_index_type=False)


def test_subfolders_give_their_keys_and_markers_are_passed_over(data, tmp_path):
    root = tmp_path / "run=3"
    data.to_parquet(root, partition_cols=["g", "code"], index=False)
    (root / "_SUCCESS").touch()
    (root / ".checks").mkdir()
    (root / ".checks" / "a.parquet").write_text("no")
    found = blm.read(root).sort_values("x")
    assert set(found) == set(data)
    assert np.array_equal(found[["g", "code"]], data[["g", "code"]])


def test_types_may_widen_and_columns_be_absent_between_files(tmp_path):
    pl.DataFrame({"x": [1, 2], "g": ["a", "b"]}).write_parquet(tmp_path / "000000_0")
    pd.DataFrame({"g": ["c"], "x": [2.5], "new": [1.0]}).to_parquet(tmp_path / "000001_0")
    expected = {"x": [1, 2, 2.5], "g": ["a", "b", "c"], "new": [np.nan, np.nan, 1]}
    np.testing.assert_equal(blm.read(tmp_path).to_dict("list"), expected)


def test_only_named_row_labels_are_kept(tmp_path):
    frame = pd.DataFrame({"x": [1.0, 2.0]}, index=[7, 3])
    for name, labelled in (("plain", frame), ("named", frame.rename_axis("id"))):
        (tmp_path / name).mkdir()
        labelled.to_parquet(tmp_path / name / "a.parquet")
    assert blm.read(tmp_path / "plain")["x"].to_dict() == {1: 1, 2: 2}
    assert blm.read(tmp_path / "named").to_dict() == {"x": {7: 1, 3: 2}}


def test_other_files_are_named_in_a_warning(data, tmp_path):
    data.head().to_parquet(tmp_path / "a.parquet")
    data.tail().to_csv(tmp_path / "b.csv")
    with pytest.warns(blm.BayeslmWarning, match=r"not Parquet: 'b\.csv'"):
        assert len(blm.read(tmp_path)) == 5


def test_faults_name_the_file(data, write, tmp_path):
    with pytest.raises(blm.BayeslmError, match="has no Parquet files"):
        blm.Model("y ~ x", tmp_path)
    folder = write(data.assign(z=data["z"].mask(data.index == 29_999, np.inf)))
    with pytest.raises(blm.BayeslmError, match=r"'z' is infinite in row 29999.*part\.11\.parquet"):
        blm.Model("y ~ z", folder)
    data.assign(x="text").to_parquet(folder / "other.parquet")
    with pytest.raises(blm.BayeslmError, match=r"do not make one table.*\bx\b.*other\.parquet"):
        blm.Model("y ~ x", folder)
    assert blm.Model("y ~ w", folder).declaration.design.counts == (60_000, 60_000)
    (folder / "other.parquet").write_bytes((folder / "part.5.parquet").read_bytes()[:-9])
    with pytest.raises(blm.BayeslmError, match=r"Cannot read .*other\.parquet"):
        blm.Model("y ~ x", folder)


def test_limits_bind_only_what_is_held(data, folder, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "CELLS", 50_000)
    monkeypatch.setattr(limits, "HELD_VALUES", 25_000)
    assert blm.Model("y ~ scale(x)", folder).find_map().converged
    with pytest.raises(blm.BayeslmError, match="Only a Gaussian model"):
        blm.Model("w ~ x", folder, family="poisson")
    with pytest.raises(blm.BayeslmError, match="splines hold their columns"):
        blm.Model("y ~ bs(x, df=4)", folder)


def test_one_file_past_the_limit_is_read_in_blocks(data, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    data.to_parquet(tmp_path / "a.parquet", index=False)
    assert blm.Model("y ~ x", tmp_path / "a.parquet").declaration.design.counts == (30_000,) * 2


def test_polars_partitions_and_categories(data, tmp_path):
    frame = pl.from_pandas(data.iloc[::-1]).with_columns(h=pl.col("g").cast(pl.Categorical))
    frame.write_parquet(tmp_path / "folder", partition_by="g")
    frame.write_parquet(tmp_path / "file.parquet")
    for formula in ("y ~ x + g", "y ~ x + h"):
        expected = blm.Model(formula, frame).find_map().coef
        for name in ("folder", "file.parquet"):
            found = blm.Model(formula, tmp_path / name).find_map().coef
            pd.testing.assert_series_equal(found, expected, rtol=1e-8)


def test_categories_of_numbers_stay_factors(data, write, tmp_path):
    frame = data.iloc[::-1].astype({"code": "category"})
    frame.to_parquet(tmp_path / "keyed", partition_cols=["code"], index=False)
    frame.to_parquet(tmp_path / "file.parquet")
    expected = blm.Model("y ~ code", frame).find_map().coef
    for given in (write(frame), tmp_path / "keyed", tmp_path / "file.parquet"):
        found = blm.Model("y ~ code", given).find_map().coef
        pd.testing.assert_series_equal(found, expected, rtol=1e-8)


def test_a_column_may_be_empty_categorical_or_text_by_turns(tmp_path):
    for i, column in enumerate([[np.nan], pd.Categorical(["b"]), ["a"]]):
        pd.DataFrame({"g": column}).to_parquet(tmp_path / f"{i}.parquet")
    assert blm.read(tmp_path)["g"].dropna().to_dict() == {2: "b", 3: "a"}


def test_row_labels_stored_as_a_range_in_some_files(tmp_path):
    frame = pd.DataFrame({"x": np.arange(7.0)}, pd.RangeIndex(10, 17, name="id"))
    frame[:3].to_parquet(tmp_path / "a.parquet")
    frame.iloc[[3, 4, 6]].to_parquet(tmp_path / "b.parquet")
    assert blm.read(tmp_path).index.tolist() == [10, 11, 12, 13, 14, 16]


def test_small_row_groups_are_joined_into_blocks(tmp_path):
    frame = pd.DataFrame({"x": np.arange(500.0), "g": pd.Categorical(list("ab") * 250, ["b", "a"])})
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=7)
    (block,) = Folder(tmp_path).blocks(["x", "g"])
    pd.testing.assert_frame_equal(block.reset_index(drop=True), frame)
