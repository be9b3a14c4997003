"""Pólya-Gamma draws, against their known Laplace transform and mean."""

import numpy as np
import pytest

from bayeslm.families.polya_gamma import draw


@pytest.mark.parametrize("eta", [0.0, -0.7, 3.0, 3.3, 12.0, -45.0, 600.0])
def test_the_law(eta):
    rng = np.random.default_rng(0)
    omega = np.array([draw(eta, rng) for _ in range(20_000)])
    mean = np.tanh(eta / 2) / (2 * eta) if eta else 0.25
    checks = [(omega, mean)]
    for t in (0.5 / mean, 4 / mean):
        checks.append((np.exp(-t * omega), np.cosh(eta / 2) / np.cosh(np.sqrt(eta**2 / 4 + t / 2))))
    for values, expected in checks:
        assert abs(values.mean() - expected) < 4.5 * values.std() / np.sqrt(len(values))


def test_it_ends_on_an_overflowed_value():
    assert np.isnan(draw(np.inf, np.random.default_rng(0)))
