"""Settings for every test, and the rules for which tests may go unrun."""

import os
import signal

import matplotlib
import pytest
from hypothesis import settings
from matplotlib import pyplot

from tests import cases

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "outside: reads the files in ../shared/reference")


def pytest_report_header():
    if not cases.REFERENCE.is_dir():
        return f"The tests marked 'outside' are deselected, because {cases.REFERENCE} is absent."


def pytest_collection_modifyitems(config, items):
    if not cases.REFERENCE.is_dir():
        outside = [item for item in items if item.get_closest_marker("outside")]
        items[:] = [item for item in items if item not in outside]
        config.hook.pytest_deselected(items=outside)


def failed_if_skipped_in_ci(report):
    """A skip in CI would leave code untested with nobody told. An expected failure did run."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"No test may skip when CI is set. {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return failed_if_skipped_in_ci((yield))


@pytest.fixture(autouse=True, scope="session")
def heed_ctrl_c():
    """A shell starts a background job with Ctrl-C ignored, and some tests send it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(autouse=True)
def hide_outside_files_from_unmarked_tests(request, monkeypatch):
    if not request.node.get_closest_marker("outside"):
        monkeypatch.setattr(cases, "REFERENCE", None)
