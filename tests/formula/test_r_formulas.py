"""Formulas as R users write them."""

import numpy as np
import pandas as pd
import pytest

import bayeslm as blm
from bayeslm.formula.design import from_formula

rng = np.random.default_rng(0)
DATA = pd.DataFrame(rng.integers(0, 3, (60, 3)), columns=["a", "b", "c"]).assign(
    x=rng.normal(size=60), y=rng.normal(size=60), g=list("pqr") * 20, h=["u|v"] * 30 + ["!"] * 30
)
DATA = DATA.assign(n=DATA.a + DATA.b + 1, misses=DATA.b + 1)
a, b, c, x, g, h = (DATA[name] for name in "abcxgh")


def design(terms):
    return from_formula(f"y ~ {terms}", DATA)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(a == 1 | b == 1)", (a == 1) | (b == 1)),
        ("I(a > 0 & x < 1e-1)", (a > 0) & (x < 0.1)),
        ("I(a == 1 | b == 1 & c == 1)", (a == 1) | ((b == 1) & (c == 1))),
        ("I(a == 1 | b == 1 and c == 1)", (a == 1) | ((b == 1) & (c == 1))),
        ("I(~a == 2)", a != 2),
        ("I(!a == 2 & b != 0)", (a != 2) & (b != 0)),
        ("I(not a == 2 & b != 0)", (a != 2) & (b != 0)),
        ("I(x * !a)", x * (a == 0)),
        ("I(h == 'u|v' & g not in ['p'])", (h == "u|v") & (g != "p")),
        ("where(a == 1 | b == 1, x, -1)", x.where((a == 1) | (b == 1), -1)),
        ("I(g %in% c('p', 'q'))", g != "r"),
        ("I(!g %in% 'p' | a == 0)", (g != "p") | (a == 0)),
        ("I(x * a %in% c(0, 2) + 1)", x * (a != 1) + 1),
        ("I(-a %in% c(-1))", a == 1),
        ("ifelse(x > 0 & a > 0, log(x), 0)", np.log(x.where((x > 0) & (a > 0), 1))),
        ("ifelse(test=a == 1 | b == 1, yes=TRUE, no=FALSE)", (a == 1) | (b == 1)),
        ("ifelse(x > 0, 'up', 'down')", x > 0),
    ],
)
def test_a_calculation_has_the_value_that_r_gives(term, expected):
    np.testing.assert_allclose(design(term).rows.X[:, 0], expected.astype(float))


def test_a_name_shows_how_the_operators_were_read():
    assert design("I(a == 1 | b == 1)").encoder.names == ("I((a == 1) | (b == 1))",)


@pytest.mark.parametrize(
    ("terms", "same"),
    [
        ("factor(a)", "C(a)"),
        ("as.factor(a) * x", "C(a) * x"),
        ("factor(g, levels=c('r', 'p', 'q'))", "C(g, levels=['r', 'p', 'q'])"),
        ("factor(a, ordered=TRUE)", "C(a, Poly)"),
        ("relevel(g, ref='q')", "C(g, Treatment('q'))"),
        ("relevel(factor(a), '2')", "C(a, Treatment(2))"),
        ("g + x %in% g", "g + x:g"),
        ("x %in% (g + h)", "x:g:h"),
    ],
)
def test_rs_terms_equal_their_other_spelling(terms, same):
    ours, other = design(terms), design(same)
    np.testing.assert_array_equal(ours.rows.X, other.rows.X)
    assert ours.encoder.references == other.encoder.references
    assert ours.encoder.levels == other.encoder.levels


def test_ns_gives_rs_coefficients():
    """The example on R's help page: lm(weight ~ ns(height, df = 5), data = women)."""
    weight = [115, 117, 120, 123, 126, 129, 132, 135, 139, 142, 146, 150, 154, 159, 164]
    women = {"height": np.arange(58, 73), "weight": weight}
    mode = blm.Model("weight ~ ns(height, df = 5)", women, prior=blm.Flat()).find_map()
    expected = [114.7447, 15.9474, 25.1695, 33.2582, 50.7894, 45.0363]
    np.testing.assert_allclose(mode.coef, expected, atol=5e-5)


def test_ns_is_the_natural_spline_on_its_knots_and_straight_beyond_them():
    new = {"x": np.linspace(-6, 6, 25)}
    ours, other = (
        blm.Model(f"y ~ {term}", DATA, prior=blm.Flat()).find_map().predict(new)
        for term in (
            "ns(x, knots=c(-0.5, 0.5), Boundary.knots=c(-1, 1))",
            "cr(x, knots=[-0.5, 0.5], lower_bound=-1, upper_bound=1, extrapolation='extend')",
        )
    )
    np.testing.assert_allclose(ours, other)


@pytest.mark.parametrize("response", ["a | trials(n)", "cbind(a, n - a)", "cbind(`a`,`n`-`a`)"])
def test_trials_in_the_formula_equal_the_keyword(response):
    model = blm.Model(f"{response} ~ x", DATA, family="binomial")
    assert str(model) == str(blm.Model("a ~ x", DATA, family="binomial", trials="n")).replace(
        "a ~ x", model.declaration.design.encoder.formula
    )


@pytest.mark.parametrize("predictors", ["x", "."])
def test_the_advice_for_events_and_failures_runs(predictors):
    data = DATA[["a", "misses", "x"]]
    with pytest.raises(blm.BayeslmError) as caught:
        blm.Model(f"cbind(a, misses) ~ {predictors}", data, family="binomial")
    advice = str(caught.value).partition(": ")[2].partition(". For two")[0]
    advised = eval(advice, {"Model": blm.Model, "data": data})
    expected = blm.Model("a ~ x", DATA, family="binomial", trials="n")
    pd.testing.assert_series_equal(advised.find_map().coef, expected.find_map().coef)


@pytest.mark.parametrize(
    ("formula", "keywords", "message"),
    [
        ("y ~ relevel(g, 2)", {}, "position"),
        ("y ~ g %in% c('p')", {}, r"inside I\(\)"),
        ("y ~ I(a %in% b)", {}, "written out"),
        ("y ~ I(a || b)", {}, "cannot be used"),
        ("y ~ ifelse(x > 0, 'up', 0)", {}, "both be numbers"),
        ("y ~ ns(a, df=6)", {}, "tied at an end"),
        ("y | se(n) ~ x", {}, "sigma="),
        ("a | trials(n) ~ x", {"trials": "n"}, "already"),
        ("a | trials(n) ~ x", {}, "binomial"),
        ("g ~ x", {"family": "multinomial"}, "no multinomial family. Only two classes"),
        ("h ~ x", {"family": "logistic", "link": "probit"}, "family='bernoulli'"),
    ],
)
def test_what_does_not_work_says_what_does(formula, keywords, message):
    with pytest.raises(blm.BayeslmError, match=message):
        blm.Model(formula, DATA, **keywords)


@pytest.mark.parametrize(
    ("response", "synonym", "family"),
    [("h", "logistic", "bernoulli"), ("a", "negbinomial", "negative_binomial")],
)
def test_other_libraries_names_for_a_family(response, synonym, family):
    first, second = (blm.Model(f"{response} ~ x", DATA, family=f) for f in (synonym, family))
    assert str(first) == str(second)


def test_fit_is_sample():
    model = blm.Model("y ~ x", DATA)
    assert model.fit(seed=1).summary().equals(model.sample(seed=1).summary())


@pytest.mark.parametrize(
    ("bracket", "effects"),
    [
        ("g", ["1", "g[T.q]", "g[T.r]"]),
        ("0 + g", ["g[p]", "g[q]", "g[r]"]),
        ("poly(x, 2)", ["1", "poly(x, 2)[1]", "poly(x, 2)[2]"]),
    ],
)
def test_a_double_bar_has_the_single_bars_effects_and_no_correlations(bracket, effects, tmp_path):
    single, double = (design(f"({bracket} {bar} a)").rows.groups for bar in ("|", "||"))
    np.testing.assert_array_equal(np.hstack([term.values for term in double]), single[0].values)
    fit = blm.Model(f"y ~ ({bracket} || a)", DATA).sample(seed=1)
    assert [name for name in fit.names if "|" in name] == [f"sd({e}|a)" for e in effects]
    assert blm.load(fit.save(tmp_path / "fit.nc")).predict(DATA).equals(fit.predict(DATA))


def test_rs_functions_give_the_same_fit_from_blocks(tmp_path):
    data = pd.concat([DATA] * 200, ignore_index=True)
    data.to_parquet(tmp_path / "1.parquet")
    formula = "y ~ ns(x, 3) + relevel(factor(a), '1') + ifelse(b == 1 | c == 1, 'u', 'v')"
    blocks, memory = (blm.Model(formula, given).find_map() for given in (tmp_path, data))
    assert blocks.declaration.design.whole
    pd.testing.assert_series_equal(blocks.coef, memory.coef)
