"""Independent draws from a density in one or two dimensions, by rejection under a step function.

The density is evaluated on a grid. Where its log is concave, the secants through neighbouring knots
bound it from above within a cell (Gilks 1992). The grid is refined until few proposals would be
rejected.

Rejection sampling is exact if the envelope lies above the density. Concavity is not proven for
every cell, so each proposal is checked: one above the envelope raises it, and all the draws so far
are discarded.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

LogDensity = Callable[..., np.ndarray]
"""Takes one array for each axis, and broadcasts them."""
_MOST_KNOTS = 800


@dataclass(frozen=True)
class Envelope:
    """A step function above a log density: `upper` holds its value in each cell of `knots`."""

    log_density: LogDensity
    knots: list[np.ndarray]
    upper: np.ndarray


def envelope_of(log_density: LogDensity, knots: list[np.ndarray]) -> Envelope | None:
    """Split the intervals of `knots` until the envelope is tight. Return None if it will not be."""
    while max(map(len, knots)) < _MOST_KNOTS:
        values = log_density(*np.ix_(*knots))
        upper = lower = values
        for axis, points in enumerate(knots):
            upper, lower = _bounds(upper, points, axis)[1], _bounds(lower, points, axis)[0]
        mass = np.exp(upper - upper.max()) * _volumes(knots)
        waste = mass * -np.expm1(lower - upper)
        if waste.sum() < 0.55 * mass.sum():
            return Envelope(log_density, knots, upper + 0.02)
        finer = _split(values, knots, waste)
        if sum(map(len, finer)) == sum(map(len, knots)):
            break
        knots = finer
    return None


def draw_by_rejection(envelope: Envelope, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` × axes draws. A proposal above the envelope raises it, and the draws restart."""
    log_density, knots, upper = envelope.log_density, envelope.knots, envelope.upper.copy()
    kept = np.zeros((0, len(knots)))
    while len(kept) < count:
        mass = np.cumsum(np.exp(upper - upper.max()) * _volumes(knots))
        batch = int(1.5 * (count - len(kept))) + 16
        cells = np.searchsorted(mass, rng.random(batch) * mass[-1])
        corners = zip(knots, np.unravel_index(cells, upper.shape), strict=True)
        points = [axis[i] + rng.random(batch) * np.diff(axis)[i] for axis, i in corners]
        excess = log_density(*points) - upper.flat[cells]
        if excess.max() > 0:
            np.add.at(upper.reshape(-1), cells[excess > 0], excess[excess > 0] + 0.1)
            kept = kept[:0]
        else:
            accepted = np.log(rng.random(batch)) < excess
            kept = np.vstack([kept, np.column_stack(points)[accepted]])
    return kept[:count]


def _bounds(values: np.ndarray, points: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest value within each interval along `axis`."""
    values, widths = np.moveaxis(values, axis, -1), np.diff(points)
    left, right = values[..., :-1], values[..., 1:]
    slopes = (right - left) / widths
    upper = np.maximum(left, right)
    from_left = left[..., 1:-1] + slopes[..., :-2] * widths[1:-1]
    from_right = right[..., 1:-1] - slopes[..., 2:] * widths[1:-1]
    # Beside a knot that is a peak, trust only the secant through it: the other may cross a valley.
    peak = (slopes[..., :-1] > 0) & (slopes[..., 1:] < 0)
    bound = np.where(peak[..., 1:], from_right, np.minimum(from_left, from_right))
    upper[..., 1:-1] = np.maximum(upper[..., 1:-1], np.where(peak[..., :-1], from_left, bound))
    return np.moveaxis(np.minimum(left, right), -1, axis), np.moveaxis(upper, -1, axis)


def _split(values: np.ndarray, knots: list[np.ndarray], waste: np.ndarray) -> list[np.ndarray]:
    """Cut the most wasteful intervals in three, blaming each axis for the change along it."""
    changes = []
    for axis, points in enumerate(knots):
        lower, upper = _bounds(values, points, axis)
        change = np.minimum(upper - lower, 50.0) + 1e-9
        if len(knots) == 2:  # From the cells' edges to the cells.
            change = np.delete(change, 0, 1 - axis) + np.delete(change, -1, 1 - axis)
        changes.append(change)
    blame = [
        np.moveaxis(waste * change / sum(changes), axis, 0).reshape(len(knots[axis]) - 1, -1).sum(1)
        for axis, change in enumerate(changes)
    ]
    worst = (np.flatnonzero(share >= 0.1 * max(map(np.max, blame))) for share in blame)
    return [
        np.union1d(points, points[i] + np.array([[1 / 3], [2 / 3]]) * np.diff(points)[i])
        for points, i in zip(knots, worst, strict=True)
    ]


def _volumes(knots: list[np.ndarray]) -> np.ndarray:
    return reduce(np.multiply.outer, [np.diff(points) for points in knots])
