"""The Hamiltonian kernel with group effects, which follow θ in each point."""

from collections.abc import Callable, Iterator

import numpy as np

from bayeslm.inference.grouping import spans
from bayeslm.inference.samplers.batch import Batch
from bayeslm.inference.samplers.hamiltonian_kernel import Kernel, State


class GroupKernel(Kernel):
    """Each group's effects are u ~ N(0, Σ), with Σ = root·rootᵀ."""

    def __init__(self, batch: Batch, rng: np.random.Generator):
        super().__init__(batch, rng)
        sizes = [self.problem.size, *(group.count * group.width for group in self.problem.groups)]
        self.spans, self.loc = spans(sizes)[1:], np.r_[self.loc, np.zeros(sum(sizes[1:]))]

    def _terms(self, h: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Each term's place in a point, its root, and the inverse of that."""
        for span, root in zip(self.spans, self.batch.roots(h), strict=True):
            yield span, root, _inverse(root)

    def precision(self, state: State, h: np.ndarray) -> np.ndarray:
        """For the effects, the diagonal of Σ⁻¹."""
        precision = super().precision(state, h)
        for span, root, inverse in self._terms(h):
            count = (span.stop - span.start) // root.shape[1]
            precision[:, span] = np.tile(np.sum(inverse**2, axis=1), count)
        return precision

    def stiffness(self, state: State, h: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        diagonal = super().stiffness(state, h)
        coupled = [
            (s, inverse.mT @ inverse) for s, _, inverse in self._terms(h) if len(inverse.T) > 1
        ]

        def apply(x: np.ndarray) -> np.ndarray:
            product = diagonal(x)
            for span, matrix in coupled:
                product[:, span] = _each(matrix, x[:, span])
            return product

        return apply

    def log_prior(self, state: State, theta: np.ndarray, h: np.ndarray) -> np.ndarray:
        total = super().log_prior(state, theta, h)
        for span, root, inverse in self._terms(h):
            standard = _each(inverse, theta[:, span])
            log_size = standard.shape[1] * np.log(np.diagonal(root, 0, 1, 2)).mean(axis=1)
            total = total - log_size - 0.5 * np.sum(standard**2, axis=1)
        return total

    def scaled(self, state: State, h: np.ndarray) -> np.ndarray:
        theta = super().scaled(state, h)
        for (span, _, inverse), root in zip(self._terms(state.h), self.batch.roots(h), strict=True):
            theta[:, span] = _each(root @ inverse, state.theta[:, span])
        return theta


def _inverse(root: np.ndarray) -> np.ndarray:
    """Of triangular matrices. A singular one, from a wild proposal, gives NaN and is refused."""
    if root.shape[1] == 1:
        return 1 / root
    singular = ~np.all(np.diagonal(root, 0, 1, 2) > 0, axis=1)[:, None, None]
    return np.where(
        singular, np.nan, np.linalg.inv(np.where(singular, np.eye(root.shape[1]), root))
    )


def _each(matrix: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Each chain's matrix times each of its groups' effects."""
    if matrix.shape[1] == 1:
        return matrix[:, 0] * effects
    return (effects.reshape(len(effects), -1, matrix.shape[1]) @ matrix.mT).reshape(effects.shape)
