"""Coefficients' names in a reader's words."""

import numpy as np
import pytest

import bayeslm as blm
from bayeslm.results.labels import reader_names


@pytest.mark.parametrize(
    ("term", "words"),
    [
        ("C(g)", "g 2 vs 0"),
        ("factor(g)", "g 2 vs 0"),
        ("as.factor(g)", "g 2 vs 0"),
        ("relevel(factor(g), ref='1')", "g 2 vs 1"),
        ("ifelse(x > 5, 'late', 'early')", "ifelse(x > 5, 'late', 'early') late vs early"),
        ("ns(x, df=3)", "x, curve part 3"),
    ],
)
def test_only_a_basis_is_called_a_curve(term, words):
    x = np.arange(12.0)
    encoder = blm.Model(f"y ~ {term}", {"x": x, "g": x % 3, "y": x**2}).declaration.design.encoder
    assert reader_names(encoder)[encoder.names[-1]] == words


def test_a_column_called_contrast_keeps_its_name():
    x = np.arange(12.0)
    fit = blm.Model("y ~ x + contrast", {"x": x, "contrast": x % 2, "y": x**2}).sample(seed=1)
    table = fit.contrasts("x", at=[0, 1], by="contrast")
    assert table.reset_index().columns[:2].tolist() == ["(contrast)", "contrast"]
