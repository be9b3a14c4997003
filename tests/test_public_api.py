"""Everything public is documented in full, and can be reached from `bayeslm`."""

import doctest
import inspect
import re
from annotationlib import Format
from pathlib import Path

import pytest

import bayeslm as blm

CLASSES = [blm.Model, blm.Fit, blm.Mode, blm.BayesianRegressor, blm.BayesianClassifier]


def functions_of(owner):
    """The public functions and methods that this package defines, by name."""
    return {
        f"{owner.__name__}.{name}": member
        for name, member in inspect.getmembers(owner)
        if not name.startswith("_")
        and (inspect.isfunction(member) or inspect.ismethod(member))
        and member.__module__.startswith("bayeslm")
    }


FUNCTIONS = {
    name: function for owner in (blm, *CLASSES) for name, function in functions_of(owner).items()
} | {f"datasets.{name}": getattr(blm.datasets, name) for name in ("load", "describe", "names")}
CONSTRUCTORS = {c.__name__: c for c in (blm.Model, blm.BayesianRegressor, blm.BayesianClassifier)}
CALLABLES = FUNCTIONS | CONSTRUCTORS


def signature(function):
    return inspect.signature(function, annotation_format=Format.STRING)


def section(function, title):
    """The text under a NumPy docstring's heading, up to the next heading."""
    parts = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(function) or "", flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")


@pytest.mark.parametrize("name", CALLABLES)
def test_a_docstring_gives_every_parameter_the_result_and_an_example(name):
    """`test_examples.py` runs the examples."""
    function = CALLABLES[name]
    entries = re.findall(r"^[\w*][\w*, ]*", section(function, "Parameters"), re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(entries))) == signature(function).parameters.keys() - {
        "self"
    }
    assert name in CONSTRUCTORS or section(function, "Returns").strip()
    assert doctest.DocTestParser().get_examples(section(function, "Examples"))


def test_no_keyword_hides_in_kwargs():
    open_ended = {
        name
        for name, function in CALLABLES.items()
        if any(p.kind is p.VAR_KEYWORD for p in signature(function).parameters.values())
    }
    assert open_ended == {"Fit.plot_effect"}  # Its further keywords are the user's own columns.


def test_every_result_type_is_exported():
    returned = " ".join(str(signature(f).return_annotation) for f in FUNCTIONS.values())
    foreign = {"DataArray", "DataFrame", "DataTree", "Figure", "Self", "Series"}
    assert set(re.findall(r"\b[A-Z]\w+", returned)) - foreign <= {*dir(blm), "Description"}


def test_the_reference_page_gives_every_export_a_place():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    listed = re.findall(r"^::: (\S+)", page, re.MULTILINE)
    # The page's wildcards stand for these.
    by_wildcard = ("bayeslm.priors.", "bayeslm.estimators.", "bayeslm.errors.", "bayeslm.families.")
    exports = [getattr(blm, name) for name in dir(blm) if name != "datasets"]
    paths = {f"{export.__module__}.{export.__qualname__}" for export in exports}
    assert {path for path in paths if not path.startswith(by_wildcard)} == {
        path for path in listed if "*" not in path and not path.startswith("bayeslm.datasets.")
    }
