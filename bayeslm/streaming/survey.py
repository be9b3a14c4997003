"""A first look at the columns that are not plain numbers, to learn what they hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bayeslm.streaming.sample import Bar, Sample
from bayeslm.tables import limits
from bayeslm.tables.examples import Examples
from bayeslm.tables.sources import Place, stacked


@dataclass(frozen=True)
class Survey:
    sample: Sample
    examples: Examples
    firsts: pd.DataFrame  # rows that hold a value of each column, however sparse it is
    counts: pd.Series  # of each column's values
    labels: dict[str, pd.Index]  # the distinct ones, until they are more than a factor may have

    @classmethod
    def of(cls, bar: Bar, frame: pd.DataFrame, place: Place) -> Survey:
        text = (name for name, dtype in frame.dtypes.items() if dtype.kind in "OU")
        labels = {name: _few(frame[name].dropna().unique()) for name in text}
        counts = frame.notna().sum()
        sample = Sample.of(bar, frame, place)
        return cls(sample, Examples.of(frame), _firsts(frame), counts, labels)

    def __add__(self, other: Survey) -> Survey:
        shared = self.labels.keys() & other.labels.keys()
        labels = {
            name: _few(self.labels[name].append(other.labels[name]).unique()) for name in shared
        }
        return Survey(
            self.sample + other.sample,
            self.examples + other.examples,
            _firsts(stacked([self.firsts, other.firsts])),
            self.counts + other.counts,
            self.labels | other.labels | labels,
        )

    @cached_property
    def drawn(self) -> pd.DataFrame:
        return self.sample.frame()

    def frame(self) -> pd.DataFrame:
        """Rows whose columns are of the kinds that the whole columns are."""
        frame = stacked([self.firsts, self.drawn])
        for name, examples in self.examples.values.items():
            if not isinstance(frame[name].dtype, pd.CategoricalDtype):
                more = frame.take([0] * len(examples)).set_axis(examples.index)
                more[name] = examples.astype(frame[name].dtype).array
                frame = pd.concat([frame, more])
        return frame

    def labels_as_in(self, head: pd.DataFrame) -> dict[str, pd.Index]:
        """`labels` of the columns that are text throughout, or have `head`'s categories."""

        def alike(early: pd.Series, whole: pd.Series) -> bool:
            if early.dtype == whole.dtype == "category":
                return early.cat.categories.equals(whole.cat.categories)
            return early.dtype == whole.dtype == "str"

        return {k: found for k, found in self.labels.items() if alike(head[k], self.firsts[k])}

    def tallies(self) -> dict[str, tuple[int, int]]:
        """Each column's number of labels, and of values.

        Past the limit on levels, it matters only whether most rows have their own label. Then a
        sample of m from n values has few repeats: about m²/2n if every label stands twice.
        """
        sample, found = self.drawn, {}
        for name, labels in self.labels.items():
            n, m, levels = int(self.counts[name]), sample[name].count(), len(labels)
            if levels > limits.LEVELS and m - sample[name].nunique() <= m**2 / (2 * n) + 10:
                levels = n
            found[name] = levels, n
        return found


def _few(values: np.ndarray) -> pd.Index:
    return pd.Index(np.asarray(values[: limits.LEVELS + 1], object), object)


def _firsts(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.take(np.unique(frame.notna().to_numpy().argmax(axis=0))) if len(frame) else frame
