import json

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from click.testing import CliRunner
from scipy import special, stats
from sklearn.metrics import log_loss, zero_one_loss

import bayeslm as blm
from bayeslm.cli.commands import main
from tests.cases import GLMS, frame, generalised

SHOWN = {
    "bernoulli": "Calibration",
    "binomial": "overdispersion",
    "poisson": "Rate ratio",
    "negative_binomial": "rootogram",
    "gamma": "Mean ratio",
    "student_t": "degrees of freedom",
    "gaussian": "the mean of y is higher",
}


@pytest.mark.parametrize(("family", "link"), [case for case in GLMS if case[1] != "probit"])
def test_the_whole_job(family, link, tmp_path):
    X, y, keywords = generalised(family, link, 150, 2)
    data = frame(X, y).assign(n=keywords["trials"])
    keywords["trials"] = "n" if family == "binomial" else None
    fit = blm.Model("y ~ x0 + x1", data, **keywords).sample(seed=1)
    loaded = blm.load(fit.save(tmp_path / "fit.nc"))
    for ask in (blm.Fit.summary, blm.Fit.predict, lambda f: f.score(data)):
        pd.testing.assert_frame_equal(ask(loaded), ask(fit))
    assert 0.5 * len(fit.names) < loaded.loo().p < 1.5 * len(fit.names)
    text = loaded.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert SHOWN[family] in text
    assert ("Odds ratio" in text) == (link == "logit")
    assert "The check passes" in text


def test_classification_losses_come_from_the_mean_probability():
    X, y, keywords = generalised("bernoulli", "logit", 120, 2)
    labels = np.where(y == 1, "sick", "healthy")
    fit = blm.Model.from_arrays(X[:40], labels[:40], **keywords).sample(seed=1)
    beta = fit.samples.beta.reshape(-1, 3)
    chance = special.expit(beta[:, 0] + X[40:] @ beta[:, 1:].T).mean(axis=1)
    np.testing.assert_allclose(fit.predict(X[40:])["mean"], chance)
    found = fit.score(X[40:], labels[40:])["value"]
    assert found["log_loss"] == pytest.approx(log_loss(y[40:], chance))
    assert found["zero_one_loss"] == pytest.approx(zero_one_loss(y[40:], chance > 0.5))


def test_exposure_is_required_again_and_counts_are_predicted_exactly():
    """With a flat prior on the log rate, the rate is gamma and a new count negative binomial."""
    data = pd.DataFrame({"t": [1.0, 2, 4, 3], "y": [3, 4, 11, 2]})
    fit = blm.Model("y ~ 1 + offset(log(t))", data, family="poisson").sample(10_000, seed=1)
    row = fit.predict({"t": [5]}, prob=0.9).iloc[0]
    assert row["mean"] == pytest.approx(10, abs=4 * 5 * np.sqrt(20) / 10 / np.sqrt(20_000))
    assert (row["lower"], row["upper"]) == stats.nbinom.interval(0.9, 20, 10 / 15)
    exact = stats.nbinom.logpmf(data.y, 20 - data.y, 1 - data.t / 10)
    np.testing.assert_allclose(fit.loo().elpd_i, exact, atol=0.1)
    with pytest.raises(blm.BayeslmError, match="'t'"):
        fit.predict({"x": [5]})


def test_overdispersion_is_found_and_the_better_family_wins():
    X, y, _ = generalised("negative_binomial", "log", 400, 2)
    fits = {
        f: blm.Model.from_arrays(X, y, family=f).sample(seed=1)
        for f in ("poisson", "negative_binomial")
    }
    assert "negative_binomial" in str(fits["poisson"].check_dispersion())
    assert fits["negative_binomial"].check_dispersion().ok
    assert (blm.compare(fits).best, blm.compare(fits).ties) == ("negative_binomial", [])
    with pytest.raises(blm.BayeslmError, match="different units"):
        blm.compare(fits | {"gaussian": blm.Model.from_arrays(X, y).sample(seed=1)})


def test_a_link_of_your_own_samples_and_is_asked_for_at_loading(tmp_path):
    X, y, keywords = generalised("bernoulli", "logit", 80, 2)
    link = blm.Link(pm.math.sigmoid, "my logit")
    fit = blm.Model.from_arrays(X, y, **keywords | {"link": link}).sample(seed=1)
    ours, named = fit.summary(), blm.Model.from_arrays(X, y, **keywords).sample(seed=2).summary()
    assert np.all(
        (ours["mean"] - named["mean"]).abs() < 4.5 * np.hypot(ours["mcse"], named["mcse"])
    )
    path = fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(blm.load(path, link=link).predict(X), fit.predict(X))
    for wrong in (None, blm.Link(pm.math.invprobit, "my logit")):
        with pytest.raises(blm.BayeslmError, match="Pass the same one"):
            blm.load(path, link=wrong)


def test_the_command_line(tmp_path):
    (tmp_path / "b.csv").write_text("x,y\n-1,yes\n-1,no\n-1,no\n-1,no\n1,yes\n1,yes\n1,yes\n1,no\n")
    options = [
        "--family",
        "bernoulli",
        "--link",
        "probit",
        "--event",
        "no",
        "--prior",
        "flat",
        "--format",
        "json",
    ]
    result = CliRunner().invoke(main, ["map", str(tmp_path / "b.csv"), "y ~ x", *options])
    assert json.loads(result.stdout)["table"][1]["map"] == pytest.approx(special.ndtri(0.25))
