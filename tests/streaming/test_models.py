"""A model of data in blocks is the model of the same data in memory."""

import warnings

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import bayeslm as blm
from bayeslm.tables.folder import Folder

LASSO = blm.Laplace(penalty=300)


def declared(*arguments, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return blm.Model(*arguments, **keywords), [str(warning.message) for warning in caught]


def assert_same(formula, data, blocks, **keywords):
    (ours, said), (memory, expected) = (declared(formula, d, **keywords) for d in (blocks, data))
    assert ours.declaration.design.whole
    assert said == expected
    assert repr(ours).replace(", read in blocks", "") == repr(memory)
    pd.testing.assert_series_equal(ours.find_map().coef, memory.find_map().coef, rtol=1e-8, atol=0)
    assert ours.find_map().sigma == pytest.approx(memory.find_map().sigma, rel=1e-8)
    return ours, memory


@pytest.mark.parametrize(
    ("formula", "keywords"),
    [
        ("y ~ .", {}),
        ("y ~ . - 1 - stamp", {"prior": blm.Flat()}),
        ("log(y) ~ x * g + z", {"prior": LASSO, "standardize": True}),
        (
            "y ~ C(code, Sum) + C(g, Treatment('m')) + I(g == 'a'):z",
            {"prior": blm.Normal(scale=0.01)},
        ),
        ("y ~ x + offset(z)", {"weights": "w", "offset": 2.0, "prior": LASSO}),
        ("y ~ x + g", {"sigma": "sd", "weights": "w", "intercept": blm.Normal(scale=0.1)}),
        ("scale(y) ~ center(x) + standardize(stamp) + I(z / sd(x) + min(x) * max(z))", {}),
        ("y ~ scale(log(x - min(x) + 1)) + C(z > median(z)) + C(center(x) > 0)", {}),
        ("y ~ poly(x, 3) + bs(z, df=5) + poly(sd, 2, raw=True)", {}),
        ("y ~ cr(x, df=4, constraints='center')", {}),
        ("y ~ x + I(2 * x) + z", {"prior": blm.Normal(scale=1)}),
        ("y ~ 1", {}),
    ],
)
def test_a_folder_gives_the_mode_that_memory_gives(data, folder, formula, keywords):
    assert_same(formula, data, folder, **keywords)


def test_rows_and_columns_are_left_out_as_in_memory(data, write):
    messy = data.assign(
        flat=7.1,
        empty=np.nan,
        name=[f"person {i}" for i in data.index],
        amount=data["sd"].round(2).astype(str),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(data["code"] ** 2, "D"),
        flag=data["z"] > 1,
        late=data["z"].where(data.index > 21_000) ** 2,
    )
    messy.loc[29_000, "z"] = np.nan  # The level "lone" goes with its only row.
    messy.loc[25_000:25_010, "w"] = 0
    ours, _ = assert_same("y ~ .", messy, write(messy), weights="w", prior=LASSO)
    assert ours.declaration.design.encoder.levels["g"] == ("a", "k", "m", "t")


def test_categories_keep_their_order(data, write):
    ordered = data.astype({"g": pd.CategoricalDtype(["t", "unused", "m", "lone", "k", "a"])})
    for blocks in (write(ordered), dd.from_pandas(ordered, 5)):
        ours, _ = assert_same("y ~ g", ordered, blocks)
        assert ours.declaration.design.encoder.references == {"g": "t"}


@pytest.mark.parametrize("dtype", ["str", pd.CategoricalDtype(["t", "unused", "m", "rare", "k"])])
@pytest.mark.parametrize(("usable_early", "passes"), [(True, 2), (False, 3)])
def test_levels_that_the_first_rows_have_need_no_pass(
    data, write, dtype, usable_early, passes, monkeypatch
):
    table = data[["y", "z"]].assign(g=np.resize(["m", "k", "t"], len(data)))
    table.loc[[5, 28_000], "g"] = "rare"
    table.loc[5, "z"] = 1.0 if usable_early else np.nan
    table, made, total = table.astype({"g": dtype}), [], Folder.total
    monkeypatch.setattr(Folder, "total", lambda *given: made.append(1) or total(*given))
    assert_same("y ~ .", table, write(table))
    assert len(made) == passes


@pytest.mark.parametrize(
    ("early", "late"),
    [
        (pd.Categorical(["m", "k"], ["m", "k"]), pd.Categorical(["m", "k"], ["m", "k", "z"])),
        (pd.array(["m", "k"], "str"), pd.array([7, 7], "int64")),
    ],
    ids=["categories", "numbers"],
)
def test_a_factor_that_changes_its_type_after_the_first_rows(data, early, late):
    parts = [
        rows.assign(g=g.take(np.arange(len(rows)) % 2))
        for rows, g in ((data[["y"]][:20_000], early), (data[["y"]][20_000:], late))
    ]
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_delayed(list(map(dask.delayed, parts)), parts[0][:0], verify_meta=False)
        assert_same("y ~ g", pd.concat(parts), frame)


def test_a_dask_frame_with_an_empty_partition_and_unknown_categories(data):
    frame = dd.from_pandas(data, 11).astype({"g": "category"}).query("x > 1")
    assert_same("y ~ x + g", data.query("x > 1"), frame)


def test_text_is_read_alike_in_every_block(data, write):
    """Early blocks alone would take the dot for a decimal mark, and could swap day and month."""
    text = data[["y"]].assign(
        amount=[f"{100_000 + 60 * i:,}".replace(",", ".") for i in data.index],
        day=[f"{1 + i // 1100:02}/03/2024" for i in data.index],
        answer=np.where(data.index == 23_001, "Unknown", (data["z"] > 0).astype(str)),
    )
    ours, _ = assert_same("y ~ .", text, folder := write(text))
    mode = ours.find_map()
    np.testing.assert_allclose(mode.predict(folder), mode.predict(text), rtol=1e-10)
    lazy = mode.predict(dd.from_pandas(text, 9))
    np.testing.assert_allclose(lazy.compute(), mode.predict(text), rtol=1e-10)


def test_row_labels_are_told_from_factors_by_all_the_rows(data, write):
    shops = pd.Series([f"s{i // 3}" for i in data.index], data.index)
    sparse = data[["y"]].assign(shop=shops.where(data.index < 240))
    assert_same("y ~ .", sparse, write(sparse))
    with pytest.raises(blm.BayeslmError, match="levels, and the limit is 5,000"):
        blm.Model("y ~ .", write(sparse.assign(shop=shops)))


def test_a_tiny_noise_keeps_its_digits(data, write):
    exact = data[["x", "z"]].assign(y=1e3 + data["x"] + 1e-6 * data["sd"])
    ours, memory = (blm.Model("y ~ .", d).find_map() for d in (write(exact), exact))
    assert ours.sigma == pytest.approx(memory.sigma, rel=1e-6)


def test_dependent_columns_are_found(folder):
    with pytest.raises(blm.BayeslmError, match="linearly dependent"):
        blm.Model("y ~ x + z + I(x - z)", folder, prior=blm.Flat())


def test_a_transform_that_one_row_makes_two_to_one_has_no_inverse(data, write):
    signed = data.assign(y=data["y"].mask(data.index == 17, -1.0))
    assert not blm.Model(
        "I(y**2) ~ x", write(signed)
    ).declaration.design.encoder.response.invertible


@pytest.mark.parametrize("keywords", [{}, {"sigma": "sd", "weights": "w"}])
def test_the_marginal_likelihood_has_its_constant(data, folder, keywords):
    priors = {"prior": blm.Normal(scale=1), "intercept": blm.Normal(scale=5), **keywords}
    ours, memory = (blm.Model("sqrt(y) ~ x", d, **priors) for d in (folder, data))
    assert ours.marginal_likelihood() == pytest.approx(memory.marginal_likelihood(), abs=1e-6)


def test_the_path_and_the_check_work_on_all_the_rows(data, folder):
    ours, memory = assert_same("y ~ x + z + g", data, folder, prior=LASSO)
    np.testing.assert_allclose(ours.path().coef, memory.path().coef, rtol=1e-7, atol=1e-12)
    assert ours.check_map().ok


def test_other_models_and_few_rows_are_read_whole(data, folder, write):
    cases = [
        ("w ~ x + g", folder, data, {"family": "poisson"}),
        ("y ~ x + (1 | code)", dd.from_pandas(data, 3), data, {}),
        ("y ~ x + g", write(data[:500]), data[:500], {"weights": np.arange(1, 501)}),
    ]
    for formula, blocks, frame, keywords in cases:
        ours, memory = (blm.Model(formula, d, **keywords).declaration for d in (blocks, frame))
        assert ours.design.whole is None
        assert np.array_equal(ours.problem.X, memory.problem.X)


def test_what_needs_every_row_says_how_to_get_them(folder):
    model = blm.Model("y ~ x", folder, prior=blm.Normal(scale=1))
    fit = model.sample(100, seed=1)
    for task in (model.choose_penalty, model.simulate, model.calibrate, fit.select):
        with pytest.raises(blm.BayeslmError, match=r"bayeslm\.read\(folder\)"):
            task()
    with pytest.raises(blm.BayeslmError, match="a column's name or one number"):
        blm.Model("y ~ x", folder, weights=np.ones(30_000))
