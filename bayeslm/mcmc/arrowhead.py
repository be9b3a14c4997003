"""The marginal likelihood of a Gaussian model with group effects, and exact draws of the effects.

The effects of the main factor, the one that has the most, are independent between groups given
everything else. The posterior precision matrix is therefore block diagonal with a dense border,
like an arrowhead. The blocks are eliminated group by group, which leaves a dense Schur complement
in the other factors' effects and θ. Cost and memory are linear in the rows and in the main factor's
groups.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from bayeslm.errors import BayeslmError
from bayeslm.spec.grouping import spans
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem

MOST_DENSE = 2000
MOST_VALUES = 100_000_000


@dataclass(frozen=True)
class Factored:
    """One factorisation for each chain."""

    log_marginal: np.ndarray
    upper: np.ndarray
    loadings: np.ndarray
    """T·L/σ for each main group, where L is the Cholesky factor of its Σ."""

    def where(self, chosen: np.ndarray, other: Factored) -> Factored:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Factored(
            *(np.where(chosen.reshape(-1, *[1] * (a.ndim - 1)), a, b) for a, b in pairs)
        )


def _whiten(covariance: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """L⁻¹·values and diag(L), where LLᵀ = covariance, for very many very small matrices."""
    width = covariance.shape[-1]
    covariance, rows, pivots = covariance.copy(), [values[..., i, :] for i in range(width)], []
    for i in range(width):
        pivots.append(pivot := np.sqrt(covariance[..., i, i, None]))
        rows[i], column = rows[i] / pivot, covariance[..., i] / pivot
        for j in range(i + 1, width):
            rows[j] = rows[j] - column[..., j, None] * rows[i]
            covariance[..., j, :] -= column[..., j, None] * column
    return np.stack(rows, axis=-2), np.concatenate(pivots, axis=-1)


def _start(problem: Problem) -> np.ndarray:
    """Return the point that θ is measured from, so that the Gram matrix holds no large signal.

    It is least squares with a faint ridge, because a point far out in the prior would lose as many
    digits.
    """
    ridge, factor = np.zeros(problem.size), problem.factor
    faint = 1e-3 * factor.y_sd * np.sqrt(factor.n / problem.n)
    for block in problem.penalised:
        scale = block.scale.landmarks.max() if isinstance(block.scale, Positive) else None
        ridge[block.columns] = faint / block.spread(problem.null_nuisance[0], scale)
    lengths = np.hypot(problem.lengths, ridge)
    rows = np.vstack([problem.R, np.diag(ridge)]) / lengths
    return linalg.lstsq(rows, np.r_[problem.z, ridge * problem.loc])[0] / lengths


class Arrowhead:
    """The parts of the elimination that do not depend on the scales.

    Within each main group the design of its effects is Z = Q·T, with Q orthonormal. D holds the
    other effects' columns, X and y. `between` is Qᵀ·D, and `within` is the Gram matrix of what Q
    leaves of D.
    """

    def __init__(self, problem: Problem):
        self.problem, groups = problem, problem.groups
        largest = max(groups, key=lambda group: group.count * group.width)
        self.main = [i for i, g in enumerate(groups) if np.array_equal(g.codes, largest.codes)]
        self.rest = [i for i in range(len(groups)) if i not in self.main]
        self.spans = spans(groups[i].count * groups[i].width for i in self.rest)
        self.first = self.spans[-1].stop if self.rest else 0
        self.size = self.first + problem.size
        codes, count = largest.codes, largest.count
        sqrt_weights = np.sqrt(problem.precisions)[:, None]
        values = np.hstack([groups[i].values for i in self.main]) * sqrt_weights
        width = values.shape[1]
        if self.size > MOST_DENSE or count * width * self.size > MOST_VALUES:
            raise BayeslmError(
                f"Beside the largest grouping factor there are {self.size:,} effects and "
                f"coefficients, too many to factorise (the limit is {MOST_DENSE:,}, and fewer with "
                'very many groups). Use sampler="nuts".'
            )

        squares = np.zeros((count, width, width))
        np.add.at(squares, codes, values[:, :, None] * values[:, None, :])
        length = np.sqrt(np.mean(values**2, axis=0))
        sizes, axes = np.linalg.eigh(squares / np.outer(length, length))
        sizes = np.sqrt(np.where(sizes > 1e-12 * sizes[:, -1:], sizes, 0))
        self.T = sizes[:, :, None] * np.swapaxes(axes, 1, 2) * length
        inverse = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
        unit = np.einsum("ij,ijk->ik", values / length, axes[codes]) * inverse[codes]
        Q = type(largest)(codes, unit, count, ()).matrix()

        X, self.start = problem.matrix(), _start(problem)
        y = problem.y - (0.0 if problem.offset is None else problem.offset) - X @ self.start
        parts = [
            *(groups[i].matrix() for i in self.rest),
            sparse.csr_array(np.column_stack([X, y])),
        ]
        D = sparse.csr_array(sparse.hstack(parts).multiply(sqrt_weights))
        between = (Q.T @ D).toarray()
        self.within, step = np.zeros((self.size + 1,) * 2), 1 + 2_000_000 // (self.size + 1)
        for start in range(0, len(y), step):
            left = D[start : start + step].toarray() - Q[start : start + step] @ between
            self.within += left.T @ left
        self.between = between.reshape(count, width, -1)

    def _main_cholesky(self, choleskys: list[np.ndarray]) -> np.ndarray:
        width = self.T.shape[1]
        whole = np.zeros((len(choleskys[0]), width, width))
        for i, span in zip(self.main, spans(choleskys[i].shape[1] for i in self.main), strict=True):
            whole[:, span, span] = choleskys[i]
        return whole

    def factor(
        self, sigma: np.ndarray, precision: np.ndarray, choleskys: list[np.ndarray]
    ) -> Factored:
        """Factorise given σ, θ's prior precisions and each Σ's Cholesky factor, for each chain."""
        problem, size, chains = self.problem, self.size, len(sigma)
        cholesky = self._main_cholesky(choleskys) / sigma[:, None, None]
        loadings = (self.T.reshape(-1, cholesky.shape[1]) @ cholesky).reshape(chains, *self.T.shape)
        outer = np.eye(cholesky.shape[1]) + sum(
            c[..., None] * c[..., None, :] for c in np.moveaxis(loadings, -1, 0)
        )
        whitened, pivots = _whiten(outer, self.between)
        whitened = whitened.reshape(chains, -1, size + 1)
        gram = (self.within + np.swapaxes(whitened, 1, 2) @ whitened) / sigma[:, None, None] ** 2
        total = -problem.n * np.log(sigma) - np.log(pivots).sum(axis=(1, 2))

        for i, span in zip(self.rest, self.spans, strict=True):
            inverse, width = np.linalg.inv(choleskys[i]), choleskys[i].shape[1]
            block = np.swapaxes(inverse, 1, 2) @ inverse
            places = np.arange(span.start, span.stop).reshape(-1, width)
            gram[:, places[:, :, None], places[:, None, :]] += block[:, None]
            total += len(places) * np.linalg.slogdet(inverse)[1]
        fixed, centre = np.arange(self.first, size), problem.loc - self.start
        gram[:, fixed, fixed] += precision
        gram[:, size, fixed] += precision * centre
        gram[:, size, size] += precision @ centre**2
        total += 0.5 * np.log(np.where(precision > 0, precision, 1.0)).sum(axis=1)

        upper = np.empty_like(gram)
        for chain in range(chains):
            upper[chain], failed = linalg.lapack.dpotrf(gram[chain].T)
            total[chain] = np.nan if failed else total[chain]
        pivots = np.diagonal(upper, axis1=1, axis2=2)
        total -= np.log(pivots[:, :-1]).sum(axis=1) + 0.5 * pivots[:, -1] ** 2
        return Factored(total, upper, loadings)

    def draw(
        self,
        factored: Factored,
        sigma: np.ndarray,
        choleskys: list[np.ndarray],
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """θ and all the group effects, given the scales that `factored` was made for."""
        chains, loadings = len(sigma), factored.loadings
        noise = factored.upper[:, :-1, -1] + rng.standard_normal((chains, self.size))
        dense = np.array(
            [
                linalg.lapack.dtrtrs(u[:-1, :-1], b)[0] if self.size else b
                for u, b in zip(factored.upper, noise, strict=True)
            ]
        )
        between = self.between.reshape(-1, self.size + 1)
        residual = ((between[:, -1] - dense @ between[:, :-1].T) / sigma[:, None]).reshape(
            loadings.shape[:3]
        )
        # v has precision I + FᵀF, with F the loadings. Whitening I gives that factor's inverse.
        width = loadings.shape[-1]
        inner = np.eye(width) + sum(
            r[..., None] * r[..., None, :] for r in np.moveaxis(loadings, -2, 0)
        )
        inverse = _whiten(inner, np.eye(width))[0]
        score = (inverse * (loadings * residual[..., None]).sum(axis=-2)[..., None, :]).sum(axis=-1)
        v = (inverse * (score + rng.standard_normal(score.shape))[..., None]).sum(axis=-2)
        main = v @ np.swapaxes(self._main_cholesky(choleskys), 1, 2)

        effects = {i: dense[:, span] for i, span in zip(self.rest, self.spans, strict=True)}
        for i, span in zip(self.main, spans(choleskys[i].shape[1] for i in self.main), strict=True):
            effects[i] = main[:, :, span].reshape(chains, -1)
        return self.start + dense[:, self.first :], np.hstack([effects[i] for i in sorted(effects)])
