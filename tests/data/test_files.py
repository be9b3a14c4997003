import io

import pandas as pd
import pytest

from bayeslm.data import limits
from bayeslm.data.design import from_formula
from bayeslm.data.files import read_table
from bayeslm.errors import BayeslmError, BayeslmWarning

CLEAN = "price,größe,town\n1250.5,54,Köln\n990.25,35,Zürich\n2750,80,None\n"
EXPECTED = {
    "price": [1250.5, 990.25, 2750],
    "größe": [54, 35, 80],
    "town": ["Köln", "Zürich", "None"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return tmp_path / "data.csv"

    return save


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", ",\n\n"), "utf-8"),
        (CLEAN.replace("1250.5", '"$1,250.50"'), "utf-8"),
        ("Sales, by town, 2024\n\n" + CLEAN, "utf-8"),
        (GERMAN.replace("1250", "1.250"), "utf-8"),
        ("sep=;\n" + GERMAN, "utf-8"),
        ("Verkäufe;;\n;;\n" + GERMAN, "cp1252"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, text, encoding):
    assert read_table(saved(text, encoding)).to_dict("list") == EXPECTED


def test_chinese_text_is_decoded(saved):
    frame = read_table(saved("房价,面积,城市\n1.5,54,北京\n2.5,80,上海\n", "gbk"))
    assert frame["城市"].tolist() == ["北京", "上海"]


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert read_table("-").to_dict("list") == EXPECTED


def test_parquet_is_read(tmp_path):
    pd.DataFrame(EXPECTED).to_parquet(tmp_path / "data.parquet")
    assert read_table(tmp_path / "data.parquet").to_dict("list") == EXPECTED


def test_a_workbook_with_two_tables_asks_for_the_sheet(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "data.xlsx") as book:
        pd.DataFrame(EXPECTED).head(2).to_excel(book, sheet_name="old", index=False)
        pd.DataFrame(EXPECTED).to_excel(book, sheet_name="new", index=False, startrow=2, startcol=1)
    with pytest.raises(BayeslmError, match="--sheet"):
        read_table(path)
    frame = read_table(path, sheet="new")
    assert (frame.to_dict("list"), frame.index.tolist()) == (EXPECTED, [4, 5, 6])


def test_missing_values_have_many_spellings(saved):
    frame = read_table(saved("y,x\n1,NA\n2,n/a\n3,-\n4,#DIV/0!\n5,\n6,7\n"))
    assert frame.x.dropna().tolist() == [7]


def test_an_ambiguous_mark_matters_only_where_it_is_used(saved):
    path = saved("y;x;z\n1;1.234;5\n2;2.500;7\n")
    assert from_formula("y ~ z", path).source == str(path)
    with pytest.raises(BayeslmError, match=r"'1.234' in row 2.*--decimal"):
        from_formula("y ~ x", path)
    assert read_table(path, decimal=",").x.tolist() == [1234, 2500]


def test_a_row_of_totals_is_left_out(saved):
    with pytest.warns(BayeslmWarning, match="row 4"):
        assert read_table(saved("town,y\na,1\nb,2\nTotal,3\n")).y.tolist() == [1, 2]


def test_row_labels_without_a_name_do_not_shift_the_columns(saved):
    for corner in ("", ","):
        assert read_table(saved(corner + "y,x\n1,5.5,7\n2,6.5,9\n")).x.tolist() == [7, 9]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nothing in"),
        ("1,2\n3,4\n", "--header"),
        ("y,x\n1,2\n3,4,5\n6,7\n", "Row 3 .* more fields"),
        ("y,x\n1,2\n3,a\0b\n", "NUL"),
        ("PAR1 cut short", "as Parquet"),
        ("PK\x03\x04 cut short", "as a workbook"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(BayeslmError, match=message):
        read_table(saved(text))


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    with pytest.raises(BayeslmError, match="limit is 10"):
        read_table(saved(CLEAN))


def test_the_separator_of_a_wide_file_whose_names_hold_commas(tmp_path):
    names = [f"Length {j}, cm" for j in range(600)]
    table = pd.DataFrame([range(i, i + 600) for i in range(20)], columns=names)
    table.to_csv(tmp_path / "wide.txt", sep="\t", index=False)
    assert read_table(tmp_path / "wide.txt").to_numpy().tolist() == table.to_numpy().tolist()
