import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from bayeslm.errors import BayeslmError, BayeslmWarning
from bayeslm.formula.design import from_arrays, from_formula

DATA = pd.DataFrame({"y": [1.0, 2, 4, 3], "x": [1.0, 2, 3, 6], "g": list("abab")})


def noted(message, *args, **options):
    with pytest.warns(BayeslmWarning, match=message) as caught:
        design = from_formula(*args, **options)
    assert design.notes == tuple(str(warning.message) for warning in caught)
    return design


@pytest.mark.parametrize(
    "data",
    [
        DATA.to_dict("list"),
        DATA.convert_dtypes(),
        DATA.convert_dtypes(dtype_backend="pyarrow"),
        DATA.astype(object),
        DATA.astype({"g": pd.CategoricalDtype(["unused", "a", "b"])}),
        pl.from_pandas(DATA),
        pl.from_pandas(DATA).cast({"g": pl.Categorical}).lazy(),
    ],
)
def test_every_kind_of_frame_gives_the_same_design(data):
    design = from_formula("y ~ .", data)
    assert design.encoder.names == ("x", "g[T.b]")
    assert design.rows.X.tolist() == [[1, 0], [2, 1], [3, 0], [6, 1]]


def test_a_row_with_a_missing_value_feeds_nothing():
    data = DATA.assign(y=[1, 2, 4, None], g=list("abac"), w=[1, 2, 3, 4], unused=None)
    design = noted("1 of 4 rows.*1 in 'y'", "y ~ center(x) + g", data, weights="w", offset=data.x)
    assert design.rows.X.tolist() == [[-1, 0], [0, 1], [1, 0]]
    assert design.rows.weights.tolist() == design.rows.offset.tolist() == [1, 2, 3]
    assert design.rows.kept.tolist() == [True, True, True, False]
    assert set(design.frame) == {"y", "x", "g", "w"}


def test_the_dot_leaves_out_columns_with_another_role():
    data = DATA.assign(train=[None, "?", 1, 2], w=1, t=1.0, n=9, o=2)
    formula = "log(y) ~ . - train + offset(log(t))"
    design = from_formula(formula, data, weights="w", trials="n", offset="o")
    assert design.encoder.variables == ("x", "g")
    assert design.rows.offset.tolist() == [2] * 4


def test_weights_are_repeated_rows():
    weights = [2, 0, 1, 3]
    rows = noted("weight of 0", "y ~ x * g", DATA, weights=weights).rows
    repeated = from_formula("y ~ x * g", DATA.loc[DATA.index.repeat(weights)]).rows
    assert_array_equal(rows.X.repeat(rows.weights.astype(int), axis=0), repeated.X)


def test_fractional_weights_above_the_rows_are_said_to_be_repeats():
    noted("add up to 9.5.*repeats.*4 rows", "y ~ x", DATA, weights=[2, 2.5, 2, 3])
    assert from_formula("y ~ x", DATA, weights=[0.5, 1.5, 0.75, 1.25]).notes == ()
    assert from_formula("y ~ x", DATA, weights=[2, 0.1 * 30, 5, 9]).notes == ()


@pytest.mark.parametrize(
    "c", [7, [0.3, 0.1 + 0.2, 0.3, 0.3], "same", list("pqrs"), np.nan], ids=str
)
def test_constant_empty_and_identifying_columns_are_named_and_left_out(c):
    design = noted("Left out 'c'", "y ~ .", DATA.assign(c=c)[["y", "c", "x"]])
    assert (design.encoder.names, design.encoder.terms["x"]) == (("x",), (0,))
    assert_array_equal(design.encoder.encode(design.frame).X, DATA[["x"]])


def test_without_an_intercept_only_zeros_are_left_out():
    assert noted("'z'", "y ~ 0 + c + z", DATA.assign(c=1, z=0)).encoder.names == ("c",)


def test_columns_of_any_size_are_kept():
    data = DATA.assign(small=DATA.x * 1e-12, stamp=DATA.x + 1e12)
    assert from_formula("y ~ small + stamp", data).encoder.names == ("small", "stamp")


@pytest.mark.parametrize(
    ("x", "message", "expected"),
    [
        (["1", " 2.5", "3", "1e1"], "numbers as text", [1, 2.5, 3, 10]),
        (["1970-01-02", "1970-01-03", "1970-02-01", "1971-01-01"], "days", [1, 2, 31, 365]),
        (["02/01/1970", "03/01/1970", "01/02/1970", "31/01/1970"], "days", [1, 2, 31, 30]),
        (pd.date_range("1970-01-01", periods=4, freq="12h", tz="UTC"), "days", [0, 0.5, 1, 1.5]),
        (pd.to_timedelta([1, 2, 3, 4], unit="D"), "days", [1, 2, 3, 4]),
    ],
)
def test_text_numbers_and_times_are_converted(x, message, expected):
    design = noted(message, "y ~ x", DATA.assign(x=x))
    assert design.rows.X[:, 0].tolist() == expected
    assert_array_equal(design.encoder.encode(design.frame).X, design.rows.X)


@pytest.mark.parametrize(
    ("formula", "data", "options", "message"),
    [
        ("y ~ x", DATA.head(0), {}, "no rows"),
        ("y ~ x", DATA.head(1), {}, "only one"),
        ("y ~ x", DATA.assign(x=np.nan), {}, "no usable rows.*4 in 'x'"),
        ("y ~ x", DATA.assign(x=[1, 2, np.inf, 4]), {}, "'x' is infinite in row 2"),
        ("y ~ log(x)", DATA.assign(x=[1, 0, 2, 4]), {}, "row 1, where 'x' is 0"),
        ("y ~ .", DATA.assign(x=["1", "2", "oops", "4"]), {}, "'x'.*'oops' in row 2"),
        ("y ~ g", DATA.assign(g=list("pqrs")), {}, "different label"),
        ("y ~ x", DATA.assign(x=["01/02/2024", "01/03/2024"] * 2), {}, "day or the month"),
        ("y ~ x", DATA.set_axis(["y", "x", "x"], axis=1), {}, "More than one column"),
        ("g ~ x", DATA, {}, "holds labels"),
        ("g ~ x", DATA.assign(g=list("abca")), {"binary": True}, "two classes"),
        ("y ~ x", DATA, {"weights": [1, -1, 1, 1]}, "negative.*row 1"),
        ("y ~ x", DATA, {"weights": [1, 1]}, "2 values for 4 rows"),
        ("y ~ x", DATA, {"weights": DATA.x[::-1]}, "another order"),
    ],
)
def test_bad_data_are_refused_with_the_place(formula, data, options, message):
    with pytest.raises(BayeslmError, match=message):
        from_formula(formula, data, **options)


@pytest.mark.parametrize(
    "name", ["unit price", "größe", "房价", "2nd dose", "a-b", "Intercept", "a.b", "yield", "log"]
)
def test_odd_names_are_kept(name):
    design = from_formula(f"y ~ . + I(`{name}`**2)", {"y": DATA.y, name: DATA.x})
    assert design.encoder.names[0] == name
    assert_array_equal(design.rows.X.T, [DATA.x, DATA.x**2])


@pytest.mark.parametrize(
    ("y", "event", "printed"),
    [
        (["no", "yes", "yes", "no"], None, "yes"),
        ([False, True, True, False], None, "True"),
        (["well", "ill", "ill", "well"], "ill", "ill"),
        ([1, 2, 2, 1], "2", "2"),
    ],
)
def test_two_classes_are_coded_zero_and_one(y, event, printed):
    design = from_formula("y ~ x", DATA.assign(y=y), binary=True, event=event)
    assert (design.rows.y.tolist(), design.encoder.response.event) == ([0, 1, 1, 0], printed)
    assert design.encoder.encode({"x": 1, "y": y[1]}, response=True).y.tolist() == [1]


@pytest.mark.parametrize("order", "CF")
def test_changing_the_data_afterwards_changes_nothing(order):
    A = np.array([[1.0, 2], [3, 5], [4, 9]], order=order)
    frame = pd.DataFrame(A, columns=["y", "x"], copy=False)
    designs = from_arrays(A[:, 1], A[:, 0], weights=A[:, 0]), from_formula("y ~ x", frame)
    A[:] = 0
    for design in designs:
        assert design.rows.X[:, 0].tolist() == [2, 5, 9]
        assert design.rows.y.tolist() == design.frame.y.tolist() == [1, 3, 4]


def test_new_rows_with_a_missing_value_are_marked():
    encoder = from_formula("y ~ x + g", DATA).encoder
    new = pd.DataFrame({"g": "b", "x": [1, np.nan, -1]}, index=[7, 3, 9])
    with pytest.warns(BayeslmWarning, match="1 in 'x'"):
        rows, none = encoder.encode(new), encoder.encode(new.loc[[3]])
    assert (rows.X.tolist(), rows.index.tolist()) == ([[1, 1], [-1, 1]], [7, 9])
    assert (none.X.shape, none.kept.tolist()) == ((0, 2), [False])


def test_an_unseen_level_is_an_error():
    with pytest.raises(BayeslmError, match="'g' has the level 'z' in row 1"):
        from_formula("y ~ g", DATA).encoder.encode({"g": ["a", "z", "b"]})


def test_a_model_of_arrays_encodes_arrays_and_asks_again_for_its_offset():
    encoder = from_arrays([[1, 2], [3, 5], [4, 9]], [1, 2, 4], offset=[1, 2, 3]).encoder
    assert encoder.names == ("x0", "x1")
    rows = encoder.encode(np.array([[7, 8]]), offset=[2], response=True, y=[5])
    assert (rows.X.tolist(), rows.offset.tolist(), rows.y.tolist()) == ([[7, 8]], [2], [5])
    with pytest.raises(BayeslmError, match="offset="):
        encoder.encode([[7, 8]])


def test_an_accent_is_one_letter_however_it_was_typed():
    data = pd.DataFrame({"y": [1.0, 2, 4, 3], "g": ["Caf\u00e9", "Cafe\u0301", "Inn", "Inn"]})
    assert list(from_formula("y ~ g", data).encoder.levels["g"]) == ["Caf\u00e9", "Inn"]


@pytest.mark.parametrize("twin", ["INN", "Inn.", "\uff29nn"])
def test_levels_that_look_alike_are_pointed_out(twin):
    data = pd.DataFrame({"y": [1.0, 2, 4, 3, 6], "g": ["Bar", "Bar", "Inn", "Inn", twin]})
    noted("count as different levels", "y ~ g", data)
