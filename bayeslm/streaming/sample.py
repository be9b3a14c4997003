"""A simple random sample of a table's rows, drawn block by block."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslm.tables.sources import Place, stacked

ROWS = 10_000
_LOW = 0.01


@dataclass
class Bar:
    """No ticket above it can win. Threads share one, which saves work and changes no result."""

    height: float = 1.0


@dataclass(frozen=True)
class Sample:
    """Each row draws a ticket by its place alone, and the `ROWS` lowest tickets win.

    Losers are weeded out only now and then.
    """

    parts: list[tuple[pd.DataFrame, np.ndarray]]
    bar: Bar

    @classmethod
    def of(
        cls, bar: Bar, frame: pd.DataFrame, place: Place, eligible: np.ndarray | None = None
    ) -> Sample:
        rows, tickets = _tickets(len(frame), place, bar.height)
        if eligible is not None:
            rows, tickets = rows[eligible[rows]], tickets[eligible[rows]]
        at = _hopeful(tickets, bar)
        return cls([(frame.take(rows[at]), tickets[at])], bar)

    def __add__(self, other: Sample) -> Sample:
        both = Sample(self.parts + other.parts, self.bar)
        crowded = len(both.parts) > 100 or sum(len(t) for _, t in both.parts) > 3 * ROWS
        return Sample([both._winners()], self.bar) if crowded else both

    def frame(self) -> pd.DataFrame:
        return self._winners()[0]

    def _winners(self) -> tuple[pd.DataFrame, np.ndarray]:
        tickets = np.concatenate([tickets for _, tickets in self.parts])
        at = _hopeful(tickets, self.bar)
        return stacked([frame for frame, _ in self.parts]).take(at), tickets[at]


def _tickets(count: int, place: Place, height: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows and their uniform tickets. Those above `_LOW` are drawn only while they could win."""
    rng = np.random.default_rng(place)
    rows = np.sort(rng.choice(count, rng.binomial(count, _LOW), replace=False))
    low = rng.uniform(0, _LOW, len(rows))
    if height < _LOW:
        return rows, low
    tickets = rng.uniform(_LOW, 1, count)
    tickets[rows] = low
    return np.arange(count), tickets


def _hopeful(tickets: np.ndarray, bar: Bar) -> np.ndarray:
    """The places of the tickets that may still win. It lowers the bar if they are many."""
    at = np.flatnonzero(tickets <= bar.height)
    if len(at) > ROWS:
        last = np.partition(tickets[at], ROWS - 1)[ROWS - 1]
        at, bar.height = at[tickets[at] <= last], min(bar.height, last)
    return at
