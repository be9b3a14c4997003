"""The suite's own rules: what is deselected on a fresh clone, and that nothing skips in CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLE = """
import pytest

def test_passes(): pass

@pytest.mark.outside
def test_needs_outside_files(): assert False

def test_skips(): pytest.skip("A library is missing.")

@pytest.mark.xfail
def test_is_expected_to_fail(): assert False
"""


@pytest.mark.parametrize(
    ("ci", "outcome"),
    [
        ("", "1 passed, 2 skipped, 1 deselected, 1 xfailed in"),
        ("true", "1 failed, 1 passed, 1 deselected, 1 xfailed, 1 error in"),
    ],
)
def test_outside_tests_are_deselected_and_a_skip_fails_in_ci(tmp_path, ci, outcome):
    files = {
        "__init__.py": "",
        "conftest.py": Path(__file__).with_name("conftest.py").read_text(encoding="utf-8"),
        "cases.py": "import pathlib\nREFERENCE = pathlib.Path('absent')",
        "test_sample.py": SAMPLE,
        "test_whole_module.py": "import pytest\npytest.importorskip('no_such_library')",
    }
    (tmp_path / "tests").mkdir()
    for name, text in files.items():
        (tmp_path / "tests" / name).write_text(text, encoding="utf-8")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "--continue-on-collection-errors", "--color=no"],
        cwd=tmp_path,
        env=os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert outcome in run.stdout
    assert "The tests marked 'outside' are deselected, because absent is absent." in run.stdout
