"""The manual's examples run, and give what the manual says they give."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import bayeslm as blm
from bayeslm.cli.commands import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, tag):
    """Each block with this fence tag, padded so that a traceback gives its line on the page."""
    text = text_of(page)
    found = re.finditer(rf"^```{tag}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, block.start(1)) + block[1] for block in found]


def run_python(page):
    """Run a page's examples in the current folder, and return the names that they define."""
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), names)
    return names


def numbers_after(label, text):
    """The numbers on the first line of a printed table that starts with `label`."""
    line = re.search(rf"^{re.escape(label)} +(.*)", text, re.MULTILINE)[1]
    return [float(word) for word in re.findall(r"-?\d[\d.]*", line)]


def assert_shows_the_tutorials_results(printed):
    """The tolerances allow for other draws from the same posterior."""
    shown = "".join(blocks(TUTORIAL, "text"))
    for label in ("arm[T.high]", "low - placebo", "high - placebo"):
        expected = numbers_after(label, shown)[:5]
        found = numbers_after(label, printed.replace("relevel(arm, 'placebo')", "arm"))[:5]
        assert found == pytest.approx(expected, abs=0.25)
    for name in ("simple", "clinics"):
        assert numbers_after(name, printed)[0] == pytest.approx(
            numbers_after(name, shown)[0], abs=1
        )
    assert "'clinics' predicts best" in printed
    assert 'id="comparison"' in text_of(Path("trial.html"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p != TUTORIAL and blocks(p, "python")], ids=lambda p: p.name
)
def test_the_examples_run_and_their_assertions_hold(page):
    run_python(page)


def test_the_tutorial_gives_what_it_shows_in_python(capsys):
    run_python(TUTORIAL)
    printed = capsys.readouterr().out
    assert_shows_the_tutorials_results(printed)
    _, doubt, checks, _, _, prediction = blocks(TUTORIAL, "text")
    assert doubt.strip().splitlines()[0] in printed
    assert checks.strip() in printed
    assert numbers_after("0", printed) == pytest.approx(numbers_after("0", prediction), abs=1)


def test_the_tutorial_gives_what_it_shows_in_the_shell():
    printed = ""
    for line in filter(None, "".join(blocks(TUTORIAL, "sh")).splitlines()):
        match shlex.split(line):
            case ["python", "-c", code]:
                exec(code, {})
            case [program, *arguments]:
                result = CliRunner().invoke(main, arguments, catch_exceptions=False)
                assert (program, result.exit_code) == ("bayeslm", 0), result.output
                printed += result.stdout
    assert_shows_the_tutorials_results(printed)
    expected = blm.load("clinics.nc").predict("trial.csv")
    np.testing.assert_allclose(pd.read_csv("predictions.csv")[expected.columns], expected)


def test_the_options_on_the_command_line_page_exist():
    parameters = [p for command in main.commands.values() for p in command.params]
    real = {"--help", *(name for p in parameters for name in (*p.opts, *p.secondary_opts))}
    assert set(re.findall(r"--[a-z][a-z-]*", text_of(ROOT / "docs" / "cli.md"))) <= real


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_headings_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text_of(page)):
        headings = re.findall(r"^#+ (.*)", text_of(page.parent / (name or page.name)), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
