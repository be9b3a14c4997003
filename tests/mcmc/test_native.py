"""numba watches only a cached function's own file, so `entry` adds its callees' to the key."""

import importlib
import sys

import pytest

CALLER = """
from bayeslm.mcmc.native import entry
from cached_callee import constant

@entry
def answer():
    return constant()
"""
CALLEE = """
from bayeslm.mcmc.native import compiled

@compiled
def constant():
    return {}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import the caller afresh over a callee, and give its answer and whether that was cached."""
    (tmp_path / "cached_caller.py").write_text(CALLER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(constant):
        (tmp_path / "cached_callee.py").write_text(CALLEE.format(constant))
        importlib.invalidate_caches()
        try:
            answer = importlib.import_module("cached_caller").answer
            return answer(), bool(answer.stats.cache_hits)
        finally:
            del sys.modules["cached_caller"], sys.modules["cached_callee"]

    return run


def test_the_cache_is_used_until_a_callee_in_another_file_changes(run):
    assert [run(1.0), run(1.0), run(2.0)] == [(1.0, False), (1.0, True), (2.0, False)]


def test_without_the_key_the_cache_would_go_stale(run, monkeypatch):
    monkeypatch.setattr("zlib.crc32", lambda source: 0)
    assert [run(1.0), run(2.0)] == [(1.0, False), (1.0, True)]
