"""What most transforms need to know of a column, in a form that blocks of it can add up."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Moments:
    """`squares` is Σ(x − mean)²."""

    count: int
    mean: float
    squares: float
    least: float
    most: float

    @classmethod
    def of(cls, x: np.ndarray) -> Moments:
        if not x.size:
            return cls(0, 0.0, 0.0, np.inf, -np.inf)
        return cls(x.size, x.mean(), np.sum((x - x.mean()) ** 2), x.min(), x.max())

    def __add__(self, other: Moments) -> Moments:
        """The pairwise update of Chan, Golub and LeVeque (1983)."""
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / max(count, 1)
        squares = self.squares + other.squares + gap**2 * self.count * share
        ends = min(self.least, other.least), max(self.most, other.most)
        return Moments(count, self.mean + share * gap, squares, *ends)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        """It stands in for the column in a call that is made only to learn."""
        return np.array([self.least, self.most], dtype)

    def spread(self, centre: float, ddof: float) -> float:
        """The root mean square about `centre`, with divisor count − ddof."""
        squares = self.squares + self.count * (self.mean - centre) ** 2
        return float(np.sqrt(squares / np.float64(self.count - ddof)))
