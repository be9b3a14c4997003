import io

import numpy as np
import pandas as pd
import pytest

from bayeslm.errors import BayeslmError, BayeslmWarning
from bayeslm.formula.design import from_formula
from bayeslm.tables import limits
from bayeslm.tables.files import read_table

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
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", "   "), "utf-8"),
        (CLEAN.replace(",", ", "), "utf-8"),
        (CLEAN.replace("80,None\n", "80,None\n" + CLEAN.partition("\n")[0]), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace("\n", ",\n\n"), "utf-8"),
        (CLEAN.replace("1250.5", '"$1,250.50"'), "utf-8"),
        ("Sales, by town, 2024\n\n" + CLEAN, "utf-8"),
        (GERMAN.replace("1250", "1.250"), "utf-8"),
        ("sep=;\n" + GERMAN, "utf-8"),
        ("Verkäufe;;\n;;\n" + GERMAN, "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, text, encoding):
    assert read_table(saved(text, encoding)).to_dict("list") == EXPECTED


def towns(names, rows=30):
    return "town,y\n" + "".join(f"{names[k % len(names)]},{k % 7}.25\n" for k in range(rows))


@pytest.mark.parametrize("name", ["A×B", "Å", "20°C", "Boë"])
@pytest.mark.parametrize("before", [0, 40_000])
def test_utf_8_is_read_as_utf_8_however_late_it_shows(saved, name, before):
    assert read_table(saved(towns(["a"], before) + f"{name},1\n")).town.iloc[-1] == name


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Köln", "Zürich", "Genève"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("euc_kr", ["서울", "부산", "대구"]),
        ("gbk", ["北京", "上海", "广州"]),
    ],
)
def test_another_encoding_is_read_and_named(saved, encoding, names):
    path = saved(towns(names), encoding)
    with pytest.warns(BayeslmWarning, match=f"not Unicode.*'{names[0]}'.*--encoding"):
        assert read_table(path).town.tolist()[:3] == names
    assert read_table(path, encoding=encoding).town.tolist()[:3] == names
    with pytest.raises(BayeslmError, match="--encoding"):
        read_table(path, encoding="utf-8")


@pytest.mark.parametrize(
    "text",
    [
        "  x    y\n1.5    7\n 12 -2.5\n",
        "# Some numbers from the book\nx y\n1.5 7\n12 -2.5\n",
        "x\t y\n1.5 \t7\n12 -2.5\n",
        '"x" "y"\n"2" 1.5 7\n"5" 12 -2.5\n',
        '"x"\t"y"\n"2"\t1.5\t7\n"5"\t12\t-2.5\n',
        '"x","y"\n"2",1.5,7\n"5",12,-2.5\n',
    ],
)
def test_white_space_and_the_tables_that_r_writes(saved, text):
    assert read_table(saved(text))[["x", "y"]].to_dict("list") == {"x": [1.5, 12], "y": [7, -2.5]}


def test_spaces_within_a_single_column_do_not_split_it(saved):
    assert read_table(saved("unit price\n1.5\n2\n")).to_dict("list") == {"unit price": [1.5, 2]}
    assert read_table(saved("town\nNew York\nSan Jose\n")).town.tolist() == ["New York", "San Jose"]


def test_columns_that_run_together_point_to_the_separator(saved):
    path = saved("y x\tcar\n" + "".join(f'{k}.5 {k * k}\t"van {k % 2}"\n' for k in range(6)))
    with pytest.raises(BayeslmError, match="--sep"):
        from_formula("y ~ x", read_table(path, sep="tab"))
    assert read_table(path, sep="space").x.tolist() == [0, 1, 4, 9, 16, 25]


def test_what_counts_as_missing_can_be_set(saved):
    path = saved("country,y,z\nNA,-99.0,NA\nZA,2.5,1\n,3,-99\n")
    assert read_table(path).country.isna().tolist() == [True, False, True]
    frame = read_table(path, missing=[-99])
    assert frame.dropna(subset="country").country.tolist() == ["NA", "ZA"]
    assert (frame.y.dropna().tolist(), frame.z.dropna().tolist()) == ([2.5, 3], [1])


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("min,0,5\nmax,1,1\nmedian,2,4\nmean,3,2\n", 4),
        ("a,1,5\nb,2,1\nc,4,4\nTotaal,7,10\n", 4),
        ("Total,7,10\na,1,5\nb,2,1\nc,4,4\n", 4),
        ("a,1,5\nb,2,1\nTotal,3,6\nc,4,4\nd,1,1\nTotal,5,5\n", 6),
    ],
)
def test_a_row_that_may_be_data_or_a_total_is_kept_and_pointed_out(saved, rows, kept):
    with pytest.warns(BayeslmWarning, match="may hold totals"):
        assert len(read_table(saved("g,x,y\n" + rows))) == kept


def test_a_level_may_be_called_total(saved):
    assert len(read_table(saved("knee,y\ntotal,4\npartial,2\npartial,9\ntotal,1\n"))) == 4


def test_totals_means_and_notes_go_together(saved):
    text = 'year,y\n2020,"1,000.5"\n2021,2\n2022,5.5\nTotal,"1,008"\nMean,336\n\nSource: a survey\n'
    with pytest.warns(BayeslmWarning, match="from row 5"):
        assert read_table(saved(text)).year.tolist() == [2020, 2021, 2022]


@pytest.mark.parametrize(
    ("usual", "late"),
    [
        (lambda k: f"{k * 7}", "02134"),
        (lambda k: f"{k / 8}", "038.9"),
        (lambda k: f"{k % 900}.1", "1.10"),
        (lambda k: f"{k}", "123456789012345678901"),
    ],
)
def test_a_code_that_first_appears_late_in_a_large_file_is_kept(saved, usual, late):
    rows = "".join(f"{usual(k)},{k % 7 - 3.5},{'a' * 100}\n" for k in range(50_000))
    frame = read_table(saved(f"code,y,padding\n{rows}{late},1.25,b\n"))
    assert frame.code.iloc[[1, -1]].tolist() == [usual(1), late]
    assert frame.y.tolist() == [k % 7 - 3.5 for k in range(50_000)] + [1.25]


def test_gaps_blank_rows_and_a_second_header_late_in_a_large_file(saved):
    part = "x,n\n" + "".join(f"{k}.25,{k}\n" for k in range(20_000))
    frame = read_table(saved(f"{part}\n-,NA\n{part}"))
    assert frame.index[19_999:20_002].tolist() == [20_001, 20_003, 20_005]
    np.testing.assert_array_equal(frame.n, [*range(20_000), np.nan, *range(20_000)])
    np.testing.assert_array_equal(frame.x, frame.n + 0.25)


def test_a_last_label_with_no_values_is_data_and_a_note_is_not(saved):
    text = "quarter,y\nQ1,4\nQ2,7\nQ3,\n"
    assert read_table(saved(text)).quarter.tolist() == ["Q1", "Q2", "Q3"]
    for note in ("Source: a survey\n", "\nProvisional figures\n"):
        with pytest.warns(BayeslmWarning, match="totals or notes"):
            assert read_table(saved(text + note)).quarter.tolist() == ["Q1", "Q2", "Q3"]


def test_a_last_column_with_no_name_does_not_shift_the_others(saved):
    frame = read_table(saved("id\ty\t\n1\t5\tlate\n2\t9\tearly\n"))
    assert frame.to_dict("list") == {"id": [1, 2], "y": [5, 9], "Unnamed: 2": ["late", "early"]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,z\n1.250,a\n12,b\n", [1.25, 12]),
        ("x;z\n1.250;0,5\n12;1\n", [1250, 12]),
        ("x;z\n1,250;0,5\n12;1\n", [1.25, 12]),
        ("x;z\n1,250;0.5\n12;1\n", [1250, 12]),
        ("x;z\n1.250;a\n1234.567;b\n", [1.25, 1234.567]),
    ],
)
def test_the_decimal_mark_comes_from_the_column_and_then_the_others(saved, text, expected):
    assert read_table(saved(text)).x.tolist() == expected


@pytest.mark.filterwarnings("error")
def test_the_frame_can_be_changed(saved):
    frame = read_table(saved(pd.DataFrame(np.eye(2, 150) / 2).add_prefix("x").to_csv(index=False)))
    frame.loc[2, "x0"] = 7
    frame["new"] = frame.x0 + frame.x1
    assert frame.new.tolist() == [7, 0.5]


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
        ("y,x\n7,2,5\n3,4,5\n", "Row 2 .* more fields"),
        ("town,y\nKöln,2,5\nBonn,3,5\n", "Row 2 .* more fields"),
        ("y,z\n1,a\n2,b\n3,c\n4,one, two, three, four\n5,d\n", "Row 5 .* more fields"),
        ("y x z\n1 2 3\n4 5\n6 7 8\n9 1 2\n", "Row 3 .* fewer fields"),
        ('y,x\n1,"a\n2,b\n', "quote is left open"),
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
