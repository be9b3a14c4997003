import html
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import bayeslm as blm
from tests.cases import frame, synthetic

NAMES = ["房价", "<script>alert(1)</script>", "$ per m$ {{ 7*7 }}", "sigma"]


def page(fit, folder, **keywords):
    return fit.report(folder / "report.html", **keywords).read_text(encoding="utf-8")


def section(text, anchor):
    return html.unescape(re.search(f'<section id="{anchor}">.*?</section>', text, re.S).group())


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    X, y = synthetic(60, 4)
    data = pd.DataFrame(X * [1e9, 1, 1e-9, 1], columns=NAMES).assign(y=y, g=["a", "<i>"] * 30)
    data.loc[data.g == "a", "y"] += 5
    fit = blm.Model("y ~ .", data, prior=blm.Laplace()).sample(seed=7)
    return data, fit, page(fit, tmp_path_factory.mktemp("odd"), title="<u>Title</u>")


def test_sections_come_in_order(odd):
    anchors = re.findall('<section id="(.*?)"', odd[2])
    order = [
        "findings",
        "data",
        "effects",
        "coefficients",
        "map",
        "check",
        "checks",
        "diagnostics",
        "model",
        "reproduce",
    ]
    assert [anchor for anchor in anchors if anchor in order] == order


def test_users_text_stays_text_and_nothing_is_fetched(odd):
    tags, links = set(), []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            links.extend(value for name, value in attributes if name.endswith(("href", "src")))

    Reader().feed(odd[2])
    assert not tags & {"script", "i", "u", "link"}
    assert all(link.startswith(("#", "data:")) for link in links)
    figure = re.search("<svg.*?</svg>", section(odd[2], "coefficients")).group()
    for name in NAMES:
        assert f">{name}</text>" in figure
        assert f'<th scope="row">{name}</th>' in section(odd[2], "coefficients")


def test_findings_give_direction_size_and_reference(odd):
    _, fit, text = odd
    means, findings = fit.summary()["mean"], section(text, "findings")
    assert f"1,000,000,000 units of 房价, y is higher by {1e9 * means['房价']:.2f}" in findings
    assert f"unit of {NAMES[1]}, y is lower by" in findings
    assert re.search(
        r"Where g is a, y is higher by [45]\.\d+ \(.*?\) than where it is <i>", findings
    )


def test_the_printed_code_reproduces_the_draws(odd):
    data, fit, text = odd
    code = re.search("<code>(.*)fit.report", section(text, "reproduce"), re.S).group(1)
    scope = {"data": data}
    exec(code, scope)
    np.testing.assert_array_equal(scope["fit"].samples.beta, fit.samples.beta)


def test_doubts_lead_the_findings(tmp_path):
    x, e = np.random.default_rng(0).standard_normal((2, 200))
    with pytest.warns(blm.BayeslmWarning):
        fit = blm.Model.from_arrays(x, x + x**2 + e, prior=blm.Laplace()).sample(draws=20, seed=1)
    findings = section(page(fit, tmp_path), "findings")
    assert "curvature" in findings
    assert findings.index("too few") < findings.index("For each additional")


def test_many_coefficients_stay_readable(tmp_path):
    with pytest.warns(blm.BayeslmWarning, match="default prior shrinks"):
        model = blm.Model.from_arrays(*synthetic(50, 1000))
    text = page(model.sample(seed=1), tmp_path)
    assert len(text) < 1_500_000
    assert re.sub("<details>.*?</details>", "", text, flags=re.S).count("<tr>") < 250
    assert "shrinks them all alike" in section(text, "findings")
    assert "x999" in section(text, "coefficients")


@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ 0 + x0", "y ~ x0 * x1 + poly(x2, 2)"])
def test_other_shapes_of_model(formula, tmp_path):
    fit = blm.Model(formula, frame(*synthetic(40, 3)), sigma=2).sample(seed=1, chains=1)
    text = page(fit, tmp_path)
    assert "The check passes" in text
    assert ("several coefficients act together" in text) == ("*" in formula)


def test_a_failed_report_leaves_the_old_file(odd, tmp_path, monkeypatch):
    target = tmp_path / "report.html"
    target.write_text("old")
    monkeypatch.setattr(blm.Fit, "plot_map", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        odd[1].report(target)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("report.html", "old")
    ]


def test_a_binary_effect_has_one_band_and_numbered_groups_keep_their_names(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=60), "g": np.arange(60) % 3 + 1234567})
    binary = blm.Model("y ~ x", data.assign(y=rng.random(60) < 0.5), family="bernoulli")
    assert len(binary.sample(seed=0).plot_effect("x").legends[0].texts) == 1
    fit = blm.Model("y ~ x + C(g)", data.assign(y=rng.normal(size=60))).sample(seed=0)
    assert fit.plot_effect("g").axes[0].get_yticklabels()[0].get_text() == "1234567"
    assert "1234567 (20)" in section(page(fit, tmp_path), "data")


def test_the_rank_plot_thins_the_draws_that_it_tests():
    X, y = synthetic(60, 3)[:2]
    fit = blm.Model.from_arrays(X, y, prior=blm.Laplace()).sample(draws=1000, seed=0)
    assert 50 <= len(fit.plot_rank().axes[0].lines[0].get_xdata()) <= 501
