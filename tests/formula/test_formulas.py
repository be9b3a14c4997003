import json
import pickle

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayeslm.errors import BayeslmError, BayeslmWarning
from bayeslm.formula.design import from_formula
from bayeslm.storage.encoding import encoder_from_json, encoder_to_json

rng = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        **{name: rng.uniform(1, 3, 120) for name in ("y", "x", "z", "my col", "my_col")},
        "g": np.tile(["a", "b", "c"], 40),
        "h": np.repeat(["u", "v"], 60),
        "k": np.tile([4, 6, 8, 10], 30),
    }
)
SHARED_WITH_FORMULAIC = [
    *("1", "x + z - 1", "0 + g + h", "g * h * x", "g:h", "g / x", "(x + z + g)**2", "C(k) + x:g"),
    *("C(g, Sum)", "C(k, contr.poly)", "C(g, Treatment('b'))", "C(g, levels=['c', 'a', 'b'])"),
    *("poly(x, 3)", "poly(x, 2, raw=True)", "bs(x, df=5):h", "cr(x, df=3, constraints='center')"),
    *("center(x) + scale(z)", "np.log(x) + I(x**2) + {z / x}", "`my col` + log(`my col`)"),
]


def assert_matches_formulaic(terms):
    design = from_formula(f"y ~ {terms}", DATA)
    expected = formulaic.model_matrix(terms, DATA)
    assert design.encoder.intercept == ("Intercept" in expected)
    expected = expected.drop(columns="Intercept", errors="ignore")
    assert design.encoder.names == tuple(expected)
    assert_allclose(design.rows.X, expected.to_numpy(float), atol=1e-12)


@pytest.mark.parametrize("terms", SHARED_WITH_FORMULAIC)
def test_names_and_values_are_formulaics(terms):
    assert_matches_formulaic(terms)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.sampled_from(["", "0 + "]),
    st.recursive(
        st.sampled_from("xzgh"),
        lambda part: st.builds("({} {} {})".format, part, st.sampled_from("+*:/"), part),
        max_leaves=5,
    ),
)
def test_any_mix_of_operators_expands_as_in_formulaic(start, terms):
    assert_matches_formulaic(start + terms)


@pytest.mark.parametrize(
    "terms",
    [
        *SHARED_WITH_FORMULAIC,
        *("I(x - np.mean(x))", "scale(`my col`) + scale(my_col)", "cr(x, 4)", "I(g == 'a')"),
    ],
)
def test_a_few_rows_encode_as_in_training_even_after_saving(terms):
    design = from_formula(f"y ~ {terms}", DATA)
    loaded = encoder_from_json(json.loads(json.dumps(encoder_to_json(design.encoder))))
    for encoder in (loaded, pickle.loads(pickle.dumps(design)).encoder):
        assert encoder == design.encoder
        assert_allclose(encoder.encode(DATA.iloc[[4, 1], ::-1]).X, design.rows.X[[4, 1]])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ print(x)", "no transform 'print'"),
        ("y ~ I(x.sum())", "no transform"),
        ("y ~ I((x).real)", "cannot be used"),
        ("y ~ I([v for v in x])", "cannot be used"),
        ("y ~ I(x[0])", "cannot be used"),
        ("y ~ sqrt(x, z)", "takes 1 argument"),
        ("y ~ lgo(x)", "Did you mean 'log'"),
        ("y ~ x * (1 | g)", "its own brackets"),
        ("y ~ . - mycol", "Did you mean 'my"),
        ("y ~ my col", "backticks"),
        ("y ~ x^2", r"I\(x\*\*2\)"),
        ("y ~ x +", "ends too soon"),
        ("y ~ log(x", "never closed"),
        ("x + z", "one '~'"),
        ("y ~ y + x", "also among the predictors"),
        ("y ~ log(g)", "'a' is a label"),
        ("y ~ mean(x)", "one value for each row"),
        ("y ~ C(g, levels=['a', 'b'])", "level 'c' in row 2"),
        ("y ~ poly(k, 4)", "4 distinct"),
        ("y ~ bs(x, df=10000000)", "limit is 100"),
        ("y ~ C(x):C(z):C(y)", "limit is 200,000"),
        ("y ~ " + "*".join(f"I(x + {i})" for i in range(40)), "limit is 10"),
        ("y ~ I(x * 9**9**9)", "not a finite number"),
        ("y ~ " + "(" * 2000 + "x" + ")" * 2000, "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_formula_is_refused_with_its_cause(formula, message):
    with pytest.raises(BayeslmError, match=message):
        from_formula(formula, DATA)


def test_a_saved_formula_is_checked_on_loading():
    saved = encoder_to_json(from_formula("y ~ x", DATA).encoder)
    saved["formula"] = "y ~ print(x)"
    with pytest.raises(BayeslmError, match="no transform 'print'"):
        encoder_from_json(saved)


def test_integers_do_not_overflow():
    X = from_formula("y ~ I(x**10)", {"y": [1, 2], "x": [1000, 2000]}).rows.X
    assert_allclose(X[:, 0], [1e30, 1024e30])


def test_a_natural_spline_is_not_collinear_with_the_intercept():
    X = from_formula("y ~ cr(x, df=4)", DATA).rows.X
    assert np.linalg.matrix_rank(np.column_stack([np.ones(120), X])) == X.shape[1] + 1 == 4


def test_a_spline_warns_when_it_is_extrapolated():
    encoder = from_formula("y ~ bs(x, df=1, degree=1)", {"y": [1, 2, 4], "x": [0, 1, 2]}).encoder
    with pytest.warns(BayeslmWarning, match="extrapolated in 1 row"):
        assert_allclose(encoder.encode({"x": [1, 4]}).X[:, 0], [0.5, 2])


def test_thousands_of_terms_can_be_written_out():
    names = [f"x{j}" for j in range(3000)]
    frame = pd.DataFrame(np.arange(9003.0).reshape(3, -1), columns=[*names, "y"])
    assert_array_equal(from_formula("y ~ " + " + ".join(names), frame).rows.X, frame[names])


def test_terms_levels_and_references_are_described():
    encoder = from_formula("y ~ I(x**2) + C(k, Treatment(6)) + C(g, Sum)", DATA).encoder
    assert encoder.terms == {"I(x**2)": (0,), "C(k, Treatment(6))": (1, 2, 3), "C(g, Sum)": (4, 5)}
    assert encoder.levels == {"k": (4, 6, 8, 10), "g": ("a", "b", "c")}
    assert encoder.references == {"k": "6"}


@pytest.mark.parametrize(
    "name",
    [
        *("y", "log(y)", "np.log2(y)", "log10(y)", "log1p(y)", "sqrt(y)", "exp(y)", "I(y/1000)"),
        *("log(y + 1)", "I(5 - 2*y)", "scale(log(y))", "I(y - mean(y))", "log(y, 3)", "I(y**3)"),
    ],
)
def test_a_transformed_response_has_its_inverse_and_derivative(name):
    design = from_formula(f"{name} ~ x", DATA)
    response, y = design.encoder.response, design.rows.y
    assert (response.name, response.column, response.transformed) == (name, "y", name != "y")
    assert_allclose(response.inverse(y), DATA.y)
    moved = design.encoder.encode(DATA.assign(y=DATA.y + 1e-7), response=True).y
    assert_allclose(response.log_jacobian(y), np.log(abs(moved - y) / 1e-7), atol=1e-5)


@pytest.mark.parametrize("name", ["I(y / z)", "I((y - 2)**2)", "sin(y)", "I(y + log(y))"])
def test_a_response_without_an_inverse_says_so(name):
    assert not from_formula(f"{name} ~ x", DATA).encoder.response.invertible
