"""How `format-1.tar.xz` was made: a small saved fit of every kind of model, with its answers.

This script runs only against bayeslm 0.1.0, the release that wrote format 1:

    PYTHONPATH=<source of 0.1.0> python tests/storage/make_format_1.py
"""

import json
import tarfile
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayeslm as blm

ROWS = 24


def table(rows, seed):
    rng, i = np.random.default_rng(seed), np.arange(rows)
    x, z, noise = rng.normal(size=(3, rows)).round(2)
    y = (3 + x - z / 2 + i % 4 / 2 + noise / 2).round(2)
    return pd.DataFrame(
        {
            "x": x,
            "z": z,
            "twice_x": 2 * x,
            "y": y,
            "positive": np.exp(y / 3).round(2),
            "count": rng.poisson(np.exp(1 + x / 2)),
            "event": (x + 2 * noise > 0).astype(int),
            "answer": np.where(z + 2 * noise > 0, "yes", "no"),
            "hits": rng.binomial(5, 1 / (1 + np.exp(-x))),
            "n": 5 + i % 3,
            "w": 1 + i % 3,
            "se": 0.5 + i % 3 / 4,
            "a": i % 2,
            "b": i // 2 % 2,
            "f": np.array(["lo", "mid", "hi"])[i // 4 % 3],
            "g": np.array(["p", "q/r", "房", "s"])[i % 4],
            "sparse": np.where((i % 2 == 1) & (i // 4 % 3 > 0), "v", "u"),
            "ordered": pd.Categorical.from_codes(i % 3, ["small", "medium", "large"], ordered=True),
            "flag": i % 5 < 2,
            "dose": np.array([0.5, 1.0, 2.0])[i % 3],
            "id": 10**17 + 64 * (i % 4),
            "zip": np.array(["01", "02", "10"])[i % 3],
            "day": pd.date_range("2020-01-01", periods=rows, freq="3D"),
            "stamp": pd.date_range("2020-01-01", periods=rows, freq="7h", tz="Europe/Paris"),
            "unit price": (2 + z / 3).round(2),
        }
    )


def formulas():
    """Each case's formula and keywords."""
    priors = {
        "flat": blm.Flat(),
        "normal": blm.Normal(loc=0.5, scale=2),
        "normal_relative": blm.Normal(scale=2, relative=True),
        "normal_penalty": blm.Normal(penalty=3),
        "normal_learned": blm.Normal(),
        "laplace": blm.Laplace(loc=0.1, scale=0.3),
        "laplace_relative": blm.Laplace(relative=True),
        "laplace_penalty": blm.Laplace(penalty=12),
        "laplace_learned": blm.Laplace(),
        "student_t": blm.StudentT(df=3, scale=1),
        "student_t_learned": blm.StudentT(df=4),
        "horseshoe": blm.Horseshoe(),
        "horseshoe_slab": blm.Horseshoe(signals=1, slab=2),
    }
    cases = {f"prior_{name}": ("y ~ x + z", {"prior": prior}) for name, prior in priors.items()}
    own = {"f": blm.Laplace(), "x": blm.Flat()}
    return cases | {
        "gaussian": ("y ~ x + f", {}),
        "gaussian_log": ("positive ~ x", {"link": "log"}),
        "student_t": ("y ~ x", {"family": "student_t"}),
        "student_t_fixed": ("y ~ x", {"family": "student_t", "df": 4}),
        "gamma": ("positive ~ x", {"family": "gamma"}),
        "logit": ("event ~ x", {"family": "bernoulli", "prior": blm.Laplace(scale=1)}),
        "probit": ("answer ~ z", {"family": "bernoulli", "link": "probit", "event": "no"}),
        "cloglog": ("flag ~ x", {"family": "bernoulli", "link": "cloglog"}),
        "trials": ("hits ~ x", {"family": "binomial", "trials": "n"}),
        "trials_number": ("hits ~ x", {"family": "binomial", "trials": 5}),
        "poisson": ("count ~ x + offset(log(n))", {"family": "poisson"}),
        "negative_binomial": ("count ~ x", {"family": "negative_binomial"}),
        "alpha_fixed": ("count ~ x", {"family": "negative_binomial", "alpha": 2}),
        "own_link": ("count ~ x", {"family": "poisson", "link": blm.Link(softplus, "softplus")}),
        "term_priors": ("y ~ x + z + f", {"prior": blm.Normal(), "term_priors": own}),
        "standardized": ("y ~ x + z", {"prior": blm.Laplace(penalty=9), "standardize": True}),
        "intercept": ("y ~ x", {"intercept": blm.Normal(loc=1, scale=2), "sigma": blm.Jeffreys()}),
        "sigma2": ("y ~ x", {"sigma2": blm.InverseGamma(2, 1)}),
        "sigma_fixed": ("y ~ 0 + f", {"sigma": 0.7}),
        "weights": ("y ~ x", {"weights": "w", "offset": "z"}),
        "known_sds": ("y ~ x + (1 | g)", {"sigma": "se", "group_sd": blm.Normal(scale=0.5)}),
        "groups_correlated": ("y ~ x + (x | g)", {}),
        "groups_uncorrelated": ("y ~ x + (x || g)", {}),
        "groups_nested": ("y ~ (1 | g/b) + (1 | f)", {"term_priors": {"1|f": blm.Normal(scale=1)}}),
        "groups_poisson": ("count ~ x + (1 | g)", {"family": "poisson"}),
        "groups_long_ids": ("y ~ x + (1 | id)", {}),
        "double_bar_factor": ("y ~ f + (f || g)", {}),
        "double_bar_factor_alone": ("y ~ x + (0 + f || g)", {}),
        "double_bar_basis": ("y ~ x + (poly(x, 2) || g)", {}),
        "splines": ("y ~ bs(x, df=4) + cr(z, df=3) + cc(n, df=2)", {}),
        "transforms": ("log(positive) ~ poly(x, 2) + scale(z) + I(n - mean(n)) + {w**2}", {}),
        "square_root": ("sqrt(positive) ~ log(`unit price`) + where(x > 0, x, 0)", {}),
        "contrasts": ("y ~ C(f, Sum) + C(g, Treatment('s')) + C(ordered, Poly) + flag", {}),
        "numeric_labels": ("y ~ C(dose) + C(a, levels=[1, 0]) + x:zip", {}),
        "dates": ("y ~ day + x", {}),
        "time_zone": ("y ~ stamp + ordered", {}),
        "aliased_ridge": ("y ~ x + twice_x + z", {}),
        "empty_cell": ("y ~ f * sparse", {}),
        "bar_in_comparison": ("y ~ x + I(a == 1 | b == 1)", {}),
        "and_in_comparison": ("y ~ I(a == 1 & b == 1) + center(z * (a == 0 | b == 0))", {}),
        "tilde_in_comparison": ("y ~ I(~a + 2 * b) + I((x > 0) & ~(z > 0))", {}),
        "nuts": ("y ~ x", {}),
        "without_data": ("log(positive) ~ f + bs(x, df=4) + (1 | g)", {}),
    }


def softplus(eta):
    import pymc as pm

    return pm.math.log1pexp(eta)


def models(folder):
    """Each case's model, and the keywords that its predictions need."""
    data = table(ROWS, 0)
    for name, (formula, keywords) in formulas().items():
        yield name, blm.Model(formula, data, **keywords), {}
    arrays = {"weights": data.w.to_numpy(), "offset": data.a.to_numpy()}
    yield "arrays", blm.Model.from_arrays(data[["x", "z"]], data.y, **arrays), {"offset": 1.0}
    gaps = data[["y", "x", "f", "z"]].assign(x=data.x.mask(data.index == 3), constant=1.0)
    yield "dot_and_gaps", blm.Model("y ~ . - z", gaps.set_axis([f"r{i}" for i in data.index])), {}
    data.to_csv(folder / "data.csv", index=False)
    yield "from_file", blm.Model("y ~ x + C(zip) + (1 | id)", folder / "data.csv"), {}
    (folder / "blocks").mkdir()
    pd.concat([data] * 420, ignore_index=True).to_parquet(folder / "blocks" / "1.parquet")
    yield "blocks", blm.Model("y ~ scale(x) + f", folder / "blocks", weights="w"), {}


def answers(fit, new, keywords):
    summary = fit.summary()[["map", "mean", "sd", "lower", "upper"]]
    found = {
        "formula": fit.outline.encoder.formula,
        "keywords": keywords,
        "names": list(summary.index),
        "summary": summary.to_dict("list"),
        "predictions": fit.predict(new, **keywords).to_dict("list"),
        "mean_draws": fit.predict_draws(new, "mean", **keywords).values[0, :3].tolist(),
    }
    if fit.has_data and not fit.model.declaration.design.whole:
        found["log_likelihood"] = np.asarray(fit.log_likelihood())[0, 0].tolist()
    if fit.outline.encoder.groups:
        effects = fit.group_effects()["mean"]
        found["group_effects"] = [[*key, value] for key, value in effects.items()]
    return found


def main():
    assert blm.__version__ == "0.1.0"
    warnings.simplefilter("ignore")
    new = table(ROWS, 0).iloc[[0, 1, 2, 7, 9, 22]].assign(constant=1.0)
    archive = Path(__file__).with_name("format-1.tar.xz")
    with tempfile.TemporaryDirectory() as temporary, tarfile.open(archive, "w:xz") as tar:
        folder, found = Path(temporary), {}
        for name, model, keywords in models(folder):
            sampler = "nuts" if name == "nuts" else "auto"
            fit = model.sample(draws=20, chains=2, seed=1, sampler=sampler)
            path = fit.save(folder / f"{name}.nc", data=name != "without_data")
            link = fit.outline.family.link if name == "own_link" else None
            found[name] = answers(blm.load(path, link=link), new, keywords)
            print(name, fit.sampler.name, found[name]["names"])
        (folder / "answers.json").write_text(json.dumps(found))
        new.to_parquet(folder / "new.parquet")
        for path in sorted([*folder.glob("*.nc"), folder / "answers.json", folder / "new.parquet"]):
            entry = tarfile.TarInfo(path.name)
            entry.size = path.stat().st_size
            with path.open("rb") as content:
                tar.addfile(entry, content)


if __name__ == "__main__":
    main()
