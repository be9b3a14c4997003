"""All that least squares knows of some rows, in a form that blocks of rows can add up."""

from dataclasses import dataclass

import numpy as np

from bayeslm.solvers.factor import reduced, triangle


@dataclass(frozen=True)
class Scatter:
    """Of the rows tᵢ = (xᵢ, yᵢ): Σwᵢ, their mean, and rootᵀ·root = Σwᵢ(tᵢ − mean)(tᵢ − mean)ᵀ."""

    weight: float
    mean: np.ndarray
    root: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Scatter:
        weight = len(y) if weights is None else float(weights.sum())
        return cls(weight, *reduced(X, y, weights, True))

    def __add__(self, other: Scatter) -> Scatter:
        """A step of the tall-skinny QR of Demmel et al. (2012), with a row for the two means."""
        weight, gap = self.weight + other.weight, other.mean - self.mean
        between = np.sqrt(self.weight * other.weight / weight) * gap
        root = triangle(self.root, other.root, between)
        return Scatter(weight, self.mean + other.weight / weight * gap, root)

    def rows(self) -> np.ndarray:
        """A few rows that, sharing the weight equally, have this same scatter."""
        steps = self.root * np.sqrt(len(self.root) / self.weight)
        return self.mean + np.vstack([steps, -steps])
