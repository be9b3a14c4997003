"""Compressed files, and those of Stata, SPSS, SAS and R."""

import sys
import zipfile
from compression import bz2, gzip, lzma

import pandas as pd
import pyreadstat
import pytest
import rdata

import bayeslm as blm
from bayeslm.tables import limits

TEXT = b"y,g\n1.5,a\n2.5,b\n"
SURVEY = pd.DataFrame({"y": [1.5, 2.5, 4], "mood": [2.0, 1, 3], "zip": ["02134", "", "00501"]})
MOODS = {1: "low", 2: "fair", 3: "high"}
WRITERS = {"a.dta": pyreadstat.write_dta, "a.sav": pyreadstat.write_sav}


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(suffix, library, tmp_path):
    path = tmp_path / f"a.csv.{suffix}"
    path.write_bytes(library.compress(TEXT))
    assert blm.read(path).to_dict("list") == {"y": [1.5, 2.5], "g": ["a", "b"]}
    path.write_bytes(library.compress(TEXT)[:-12])
    with pytest.raises(blm.BayeslmError, match=r"Cannot read .*a\.csv"):
        blm.read(path)


def test_the_limit_is_on_the_decompressed_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(TEXT * 10_000))
    with pytest.raises(blm.BayeslmError, match="limit is 10,000"):
        blm.read(tmp_path / "a.gz")


def test_a_zip_archive_of_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("data/a.csv", TEXT)
        archive.writestr("__MACOSX/data/._a.csv", b"\0")
    assert blm.read(path).y.tolist() == [1.5, 2.5]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", TEXT)
    with pytest.raises(blm.BayeslmError, match=r"Unpack .* holds the files"):
        blm.read(path)


@pytest.mark.parametrize("name", WRITERS)
def test_value_labels_are_levels_in_the_order_of_their_codes(name, tmp_path):
    WRITERS[name](SURVEY, tmp_path / name, variable_value_labels={"mood": MOODS})
    frame = blm.read(tmp_path / name)
    assert frame.mood.tolist() == ["fair", "low", "high"]
    assert frame.mood.cat.categories.tolist() == ["low", "fair", "high"]
    assert frame.zip.dropna().to_dict() == {1: "02134", 3: "00501"}


@pytest.mark.parametrize("name", WRITERS)
def test_a_few_labels_among_numbers_do_not_make_a_factor(name, tmp_path):
    ages = pd.DataFrame({"age": [34.0, 99, 51]})
    WRITERS[name](ages, tmp_path / name, variable_value_labels={"age": {99: "refused"}})
    with pytest.warns(blm.BayeslmWarning, match="99 = refused.*--missing"):
        assert blm.read(tmp_path / name).age.tolist() == [34, 99, 51]
    assert blm.read(tmp_path / name, missing=99).age.dropna().tolist() == [34, 51]


def test_a_sas_transport_file(tmp_path):
    pyreadstat.write_xport(SURVEY, tmp_path / "a.xpt")
    assert blm.read(tmp_path / "a.xpt").y.tolist() == [1.5, 2.5, 4]


def test_r_data_frames_keep_their_factors(tmp_path):
    frame = SURVEY[["y"]].assign(mood=pd.Categorical(["fair", "low", "high"], MOODS.values()))
    rdata.write_rds(tmp_path / "a.rds", frame)
    assert blm.read(tmp_path / "a.rds").mood.cat.categories.tolist() == ["low", "fair", "high"]
    rdata.write_rda(tmp_path / "a.RData", {"first": frame.head(1), "second": frame})
    with pytest.raises(blm.BayeslmError, match=r"'first', 'second'.*--sheet"):
        blm.read(tmp_path / "a.RData")
    assert blm.read(tmp_path / "a.RData", sheet="second").y.tolist() == [1.5, 2.5, 4]


@pytest.mark.parametrize(("name", "package"), [("a.sav", "pyreadstat"), ("a.rds", "rdata")])
def test_a_damaged_file_and_a_missing_reader_are_explained(name, package, tmp_path, monkeypatch):
    (tmp_path / name).write_bytes(TEXT)
    with pytest.raises(blm.BayeslmError, match="Cannot read"):
        blm.read(tmp_path / name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(blm.BayeslmError, match=f"pip install {package}"):
        blm.read(tmp_path / name)
