"""A Gaussian model with its flat-prior coefficients integrated out."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bayeslm.solvers.penalised import rotate
from bayeslm.spec.draws import Draws
from bayeslm.spec.parameters import Block, Positive, columns_of
from bayeslm.spec.problem import Problem


@dataclass(frozen=True)
class Collapsed:
    """The likelihood σ^(−dof)·exp(−(‖z − Aη‖² + rss) / 2σ²) of the other coefficients.

    Those are θ = loc + size·η, block after block. With h = (log σ, log of each learned scale),
    the η of block b have prior scale exp(`powers`[b]·h).
    """

    problem: Problem
    A: np.ndarray
    z: np.ndarray
    size: np.ndarray
    powers: np.ndarray
    flat_upper: np.ndarray
    flat_table: np.ndarray

    @classmethod
    def of(cls, problem: Problem) -> Collapsed:
        blocks, flat = problem.penalised, problem.flat_columns
        size = np.concatenate([[], *(_size(block) for block in blocks)])
        powers = np.zeros((len(blocks), 1 + len(problem.learned)))
        powers[:, 0] = [block.prior.sigma_power for block in blocks]
        learned = [b for b, block in enumerate(blocks) if isinstance(block.scale, Positive)]
        powers[learned, 1:] = np.eye(len(learned))
        z = problem.z - problem.R @ problem.loc
        table = np.column_stack([problem.R[:, columns_of(blocks)] * size, z])
        upper, table = rotate(problem.R[:, flat], table)
        top, rest = table[: len(flat)], table[len(flat) :]
        return cls(problem, rest[:, :-1], rest[:, -1].copy(), size, powers, upper, top)

    @property
    def dof(self) -> float:
        return self.problem.n - len(self.flat_upper)

    @property
    def rss(self) -> float:
        return self.problem.factor.rss

    @property
    def unknowns(self) -> dict[int, Positive]:
        """The prior of each entry of h that is not fixed."""
        values = [self.problem.noise, *(block.scale for block in self.problem.learned)]
        return {i: value for i, value in enumerate(values) if isinstance(value, Positive)}

    @property
    def sigma_range(self) -> tuple[float, float]:
        """Roughly σ if the coefficients fit all that they can, and σ if they fit nothing."""
        if not isinstance(self.problem.noise, Positive):
            return self.problem.noise, self.problem.noise
        high = np.sqrt((self.z @ self.z + self.rss) / max(self.dof, 1)) or self.problem.factor.y_sd
        spare = self.dof - len(self.z)
        return (np.sqrt(self.rss / spare) if spare >= 1 and self.rss else high / 10), high

    def theta(self, eta: np.ndarray, sigma: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """θ given η and σ; `noise` has a standard Normal for each flat-prior coefficient."""
        problem = self.problem
        flat = noise
        if len(self.flat_upper):
            target = self.flat_table[:, -1] - eta @ self.flat_table[:, :-1].T
            target = (target + sigma[..., None] * noise).reshape(-1, len(self.flat_upper))
            flat = linalg.solve_triangular(self.flat_upper, target.T, check_finite=False)
            flat = flat.T.reshape(noise.shape)
        theta = np.concatenate([flat, eta * self.size], axis=-1)
        order = np.argsort(np.r_[problem.flat_columns, columns_of(problem.penalised)])
        return problem.loc + np.take(theta, order, axis=-1)

    def draws(self, eta: np.ndarray, h: np.ndarray, rng: np.random.Generator) -> Draws:
        """Complete draws of η and h with exact draws of the flat-prior coefficients."""
        sigma = np.exp(h[..., 0])
        noise = rng.standard_normal((*sigma.shape, len(self.flat_upper)))
        beta = self.problem.coefficients(self.theta(eta, sigma, noise))
        return Draws(beta, sigma if 0 in self.unknowns else None, np.exp(h[..., 1:]))


def _size(block: Block) -> np.ndarray:
    return block.spread(1.0, 1.0 if isinstance(block.scale, Positive) else None)
