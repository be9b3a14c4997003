"""Inputs of awkward shapes, for the surveys. The samplers' own benchmark uses none of them."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from bayeslm.families.base import Given
from bayeslm.families.registry import family_named


def table(
    rows: int,
    columns: int,
    family: str = "gaussian",
    seed: int = 7,
    *,
    correlation: float = 0.3,
    levels: int = 0,
    groups: int = 0,
) -> pd.DataFrame:
    """Equally correlated columns with decaying effects, and perhaps a factor f or groups g."""
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.standard_normal((rows, columns))
    X += np.sqrt(correlation) * rng.standard_normal((rows, 1))
    eta = 0.4 + X @ (0.6 * (-0.75) ** np.arange(columns))
    data = pd.DataFrame(X, columns=[f"x{j}" for j in range(columns)])
    for name, count in (("f", levels), ("g", groups)):
        if count:
            shares = 1 / np.arange(5, count + 5)
            codes = rng.choice(count, rows, p=shares / shares.sum())
            data[name] = np.char.add(name, codes.astype(str))
            eta += 0.5 * rng.standard_normal(count)[codes]
    given = Given(eta, 0.7, 5.0, 1)
    return data.assign(y=family_named(family, None).simulate(rng, given))


SHAPES: dict[str, Callable[..., pd.DataFrame]] = {
    "small": partial(table, 30, 4),
    "tall": partial(table, 50_000, 12),
    "wide": partial(table, 60, 400),
    "square": partial(table, 500, 500),
    "correlated": partial(table, 1000, 40, correlation=0.995),
    "levels": partial(table, 4000, 3, levels=150),
}
