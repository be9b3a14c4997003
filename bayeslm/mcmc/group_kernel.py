"""The `hmc` kernel for a model with group effects, which follow the coefficients in θ."""

from collections.abc import Callable, Iterator

import numpy as np

from bayeslm.mcmc.hamiltonian_kernel import Kernel, State
from bayeslm.mcmc.vectorised import VectorisedModel
from bayeslm.spec.grouping import spans


class GroupKernel(Kernel):
    """Adds the prior u ~ N(0, Σ) of each group's effects to the kernel's densities and maps."""

    def __init__(self, model: VectorisedModel, rng: np.random.Generator):
        super().__init__(model, rng)
        sizes = [self.problem.size, *(group.count * group.width for group in self.problem.groups)]
        self.spans, self.loc = spans(sizes)[1:], np.r_[self.loc, np.zeros(sum(sizes[1:]))]

    def _terms(self, h: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yield each term's place in θ, the Cholesky factor of its Σ, and that factor's inverse."""
        for span, cholesky in zip(self.spans, self.model.cholesky_factors(h), strict=True):
            yield span, cholesky, _inverse(cholesky)

    def precision(self, state: State, h: np.ndarray) -> np.ndarray:
        """For the effects, the diagonal of Σ⁻¹."""
        precision = super().precision(state, h)
        for span, cholesky, inverse in self._terms(h):
            count = (span.stop - span.start) // cholesky.shape[1]
            precision[:, span] = np.tile(np.sum(inverse**2, axis=1), count)
        return precision

    def precision_operator(self, state: State, h: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        diagonal = super().precision_operator(state, h)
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
        for span, cholesky, inverse in self._terms(h):
            standard = _each(inverse, theta[:, span])
            log_pivots = np.log(np.diagonal(cholesky, 0, 1, 2))
            log_determinant = standard.shape[1] * log_pivots.mean(axis=1)
            total = total - log_determinant - 0.5 * np.sum(standard**2, axis=1)
        return total

    def rescaled(self, state: State, h: np.ndarray) -> np.ndarray:
        theta = super().rescaled(state, h)
        proposed = self.model.cholesky_factors(h)
        for (span, _, inverse), cholesky in zip(self._terms(state.h), proposed, strict=True):
            theta[:, span] = _each(cholesky @ inverse, state.theta[:, span])
        return theta


def _inverse(cholesky: np.ndarray) -> np.ndarray:
    """Invert triangular matrices. A singular one gives NaN, so that its proposal is rejected."""
    if cholesky.shape[1] == 1:
        return 1 / cholesky
    singular = ~np.all(np.diagonal(cholesky, 0, 1, 2) > 0, axis=1)[:, None, None]
    return np.where(
        singular, np.nan, np.linalg.inv(np.where(singular, np.eye(cholesky.shape[1]), cholesky))
    )


def _each(matrix: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Each chain's matrix times each of its groups' effects."""
    if matrix.shape[1] == 1:
        return matrix[:, 0] * effects
    return (effects.reshape(len(effects), -1, matrix.shape[1]) @ matrix.mT).reshape(effects.shape)
