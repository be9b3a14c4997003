"""The pass that reduces every row to a scatter, and keeps a sample of them."""

from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from bayeslm.formula import matrix
from bayeslm.formula.design import count_fractional
from bayeslm.formula.expression import State
from bayeslm.formula.response import Response
from bayeslm.formula.rows import Losses, extras, known_sds
from bayeslm.solvers.scatter import Scatter
from bayeslm.streaming.reading import Reading
from bayeslm.streaming.sample import Bar, Sample
from bayeslm.tables.columns import Columns
from bayeslm.tables.sources import Place, Source

_DESIGN_CELLS = 4_000_000


@dataclass(frozen=True)
class Condensed:
    """What is kept of some rows.

    `sums` holds Σw, Σw·log sd, Σw·log |transform′(y)|, which is NaN if the transform has no
    inverse, and the number of weights that are not whole.
    """

    scatter: Scatter | None
    sums: np.ndarray
    losses: Losses
    sample: Sample

    def __add__(self, other: Condensed) -> Condensed:
        scatters = [part.scatter for part in (self, other) if part.scatter]
        return Condensed(
            reduce(add, scatters) if scatters else None,
            self.sums + other.sums,
            self.losses + other.losses,
            self.sample + other.sample,
        )


def condense(source: Source, reading: Reading, state: State, width: int) -> Condensed:
    """`state` is complete, and `width` is about the number of the design's columns."""
    step = max(_DESIGN_CELLS // max(width, 1), 2 * width)
    return source.total(partial(_block, reading, state, step, Bar()), reading.names)


def _block(
    reading: Reading, state: State, step: int, bar: Bar, frame: pd.DataFrame, place: Place
) -> Condensed:
    columns, roles, kept, losses = reading.usable(frame)
    scatter, sums = None, np.zeros(4)
    for start in range(0, len(columns.index), step):
        more, part = _reduce(reading, state, columns.part(slice(start, start + step)), roles)
        scatter, sums = scatter + more if scatter else more, sums + part
    return Condensed(scatter, sums, losses, Sample.of(bar, frame, place, kept))


def _reduce(
    reading: Reading, state: State, columns: Columns, roles: dict[str, str]
) -> tuple[Scatter, np.ndarray]:
    formula = reading.formula
    response = Response.learn(formula.response, columns, state, False, None)
    y, sds = response.encode(formula.response, columns, state), known_sds(columns, roles)
    weights, offset, _ = extras(formula, columns, roles, state)
    counts = np.ones(len(y)) if weights is None else weights
    log_sds = 0 if sds is None else counts @ np.log(sds)
    fractional = 0 if weights is None else count_fractional(weights)
    sums = np.array([counts.sum(), log_sds, 0, fractional])
    if response.transformed:
        sums[2] = counts @ response.log_jacobian(y) if response.invertible else np.nan
    X = matrix.build(formula, columns, state).X
    precisions = weights if sds is None else counts / sds**2
    return Scatter.of(X, y if offset is None else y - offset, precisions), sums
