"""Fits are compared only on the same observations, and in the same units."""

import numpy as np
import pandas as pd
import pytest

import bayeslm as blm
from bayeslm.results.outcomes import require_same_outcomes

pytestmark = pytest.mark.filterwarnings("ignore:Left out")


def cases_then_controls():
    data = pd.DataFrame(np.random.default_rng(3).normal(size=(60, 2)), columns=["a", "b"])
    return data.assign(y=data.index < 30)


def require_same(first, second, family="bernoulli"):
    a, b = (blm.Model(*given, family=family).declaration for given in (first, second))
    require_same_outcomes("first", a, "second", b)


@pytest.mark.parametrize("labels", [range(60), [7] * 60], ids=["unique", "repeated"])
def test_missing_values_that_leave_equal_responses_are_refused(labels):
    data = cases_then_controls()
    data.loc[3, "a"] = data.loc[4, "b"] = np.nan
    data.index = labels
    with pytest.raises(blm.BayeslmError, match="different rows"):
        require_same(("y ~ a", data), ("y ~ b", data))


def test_other_rows_with_equal_responses_are_refused():
    data = cases_then_controls()
    even, odd = data[::2], data[1::2]
    with pytest.raises(blm.BayeslmError, match="labelled '0' where the other has '1'"):
        require_same(("y ~ a", even), ("y ~ b", odd))
    with pytest.raises(blm.BayeslmError, match="values of 'a' differ"):
        require_same(("y ~ a", even.reset_index()), ("y ~ a + b", odd.reset_index()))


def test_the_same_rows_may_be_relabelled_or_rescaled():
    data = cases_then_controls()
    data.loc[3, "a"] = np.nan
    require_same(("y ~ a", data), ("y ~ b", data.dropna()))
    require_same(("y ~ a", data), ("y ~ a + b", data.dropna().reset_index()))
    require_same(("y ~ a", data), ("y ~ a", data.assign(a=np.exp(data.a))))
    require_same(("b ~ a", data), ("b ~ 1", data.dropna().rename(index="r{}".format)), "gaussian")


def test_different_trials_are_refused():
    data = pd.DataFrame({"y": [1, 3, 2, 4]})
    a, b = (blm.Model("y ~ 1", data, family="binomial", trials=n).declaration for n in (5, 9))
    with pytest.raises(blm.BayeslmError, match="trials"):
        require_same_outcomes("first", a, "second", b)


@pytest.mark.parametrize("response", ["sqrt(y)", "cbrt(y)", "I(y**2)", "I(5 - (y / 2) ** 0.25)"])
def test_a_zero_under_a_power_does_not_decide_a_comparison(response):
    rng = np.random.default_rng(5)
    data = pd.DataFrame({"x": np.r_[-4, rng.uniform(-3, 3, 59)], "noise": rng.normal(size=60)})
    data["y"] = np.r_[0, 20 + 5 * data.x[1:] + rng.normal(size=59)]
    proper = {"prior": blm.Normal(scale=50), "intercept": blm.Normal(scale=500)}
    true, wrong = (blm.Model(f, data, **proper) for f in ("y ~ x", f"{response} ~ noise"))
    fits = {"true": true.sample(seed=1), "wrong": wrong.sample(seed=1)}
    comparison = blm.compare(fits)
    assert (comparison.best, comparison.ties) == ("true", [])
    # Noise predicts about as well under any of these transforms as under none.
    assert comparison.table.loc["wrong", "elpd"] / 60 == pytest.approx(-3.7, abs=0.4)
    assert fits["wrong"].score(data).loc["nlpd", "value"] == pytest.approx(3.7, abs=0.4)
    assert 50 < blm.bayes_factor(true, wrong).log < 200
