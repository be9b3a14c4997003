"""A simple random sample of a table's rows, drawn block by block."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslm.data.sources import Place, stacked

ROWS = 20_000


@dataclass(frozen=True)
class Sample:
    """Each row draws a ticket by its place alone, and the `ROWS` lowest tickets are kept."""

    frame: pd.DataFrame
    tickets: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame, place: Place, eligible: np.ndarray | None = None) -> "Sample":
        tickets = np.random.default_rng(place).random(len(frame))
        if eligible is not None:
            tickets[~eligible] = np.inf
        return cls(frame, tickets)._below(_last_kept(tickets))

    def __add__(self, other: "Sample") -> "Sample":
        last = _last_kept(np.r_[self.tickets, other.tickets])
        one, two = self._below(last), other._below(last)
        return Sample(stacked([one.frame, two.frame]), np.r_[one.tickets, two.tickets])

    def _below(self, last: float) -> "Sample":
        kept = np.flatnonzero(self.tickets <= last)
        return Sample(self.frame.take(kept), self.tickets[kept])


def _last_kept(tickets: np.ndarray) -> float:
    return 1.0 if len(tickets) <= ROWS else min(np.partition(tickets, ROWS - 1)[ROWS - 1], 1.0)


@dataclass(frozen=True)
class Survey:
    """A sample, and some of each column's values, so that a sparse one is not taken for empty."""

    sample: Sample
    examples: pd.DataFrame

    @classmethod
    def of(cls, frame: pd.DataFrame, place: Place) -> "Survey":
        return cls(Sample.of(frame, place), _examples(frame))

    def __add__(self, other: "Survey") -> "Survey":
        examples = _examples(stacked([self.examples, other.examples]))
        return Survey(self.sample + other.sample, examples)

    def frame(self) -> pd.DataFrame:
        unseen = self.sample.frame.isna().all()
        needed = self.examples.loc[:, unseen].notna().any(axis=1)
        return stacked([self.sample.frame, self.examples[needed.to_numpy()]])


def _examples(frame: pd.DataFrame) -> pd.DataFrame:
    present = frame.notna().to_numpy()
    return frame.take(np.unique(present.argmax(axis=0))) if len(frame) else frame
