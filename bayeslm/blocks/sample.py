"""A simple random sample of a table's rows, drawn block by block."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslm.data.sources import Place, stacked

ROWS = 10_000


@dataclass(frozen=True)
class Sample:
    """Each row draws a ticket by its place alone, and the `ROWS` lowest tickets win.

    Losers are weeded out only now and then. No ticket above `bar` can win.
    """

    parts: list[tuple[pd.DataFrame, np.ndarray]]
    bar: float = 1.0

    @classmethod
    def of(cls, frame: pd.DataFrame, place: Place, eligible: np.ndarray | None = None) -> "Sample":
        tickets = np.random.default_rng(place).random(len(frame))
        if eligible is not None and not eligible.all():
            tickets[~eligible] = np.inf
        return cls([(frame, tickets)])

    def __add__(self, other: "Sample") -> "Sample":
        bar = min(self.bar, other.bar)
        both = Sample(self.parts + other._below(bar), bar)
        return both._winners() if sum(len(t) for _, t in both.parts) > 3 * ROWS else both

    def frame(self) -> pd.DataFrame:
        return self._winners().parts[0][0]

    def _below(self, bar: float) -> list[tuple[pd.DataFrame, np.ndarray]]:
        kept = (np.flatnonzero(tickets <= bar) for _, tickets in self.parts)
        return [(f.take(at), t[at]) for (f, t), at in zip(self.parts, kept, strict=True)]

    def _winners(self) -> "Sample":
        tickets, bar = np.concatenate([tickets for _, tickets in self.parts]), self.bar
        if len(tickets) > ROWS:
            bar = min(bar, np.partition(tickets, ROWS - 1)[ROWS - 1])
        frames, kept = zip(*self._below(bar), strict=True)
        return Sample([(stacked(frames), np.concatenate(kept))], bar)
