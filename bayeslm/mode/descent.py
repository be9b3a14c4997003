"""Gradient descent on the penalised loss. It is for teaching: `mode` is exact and far faster."""

import numpy as np

from bayeslm.mode.point import Point


class Descent:
    """J(β) = (RSS or deviance + λ·pen(β)) / 2n, at the λ, σ and shape of an exact mode."""

    def __init__(self, exact: Point):
        self.exact, self.problem = exact, exact.problem
        self.sigma = exact.sigma or 1.0
        self.l1, self.l2 = self.problem.penalties(exact.theta, self.sigma)
        if not exact.sigma:
            self.l1, self.l2 = 0 * self.l1, 0 * self.l2
        self.to_theta = self.problem.parameters(np.eye(self.problem.size))
        """θ = β @ to_theta."""

    @property
    def rate_limit(self) -> float:
        """2/L, where L is the largest curvature of J's smooth part at the mode."""
        stacked = np.vstack([self.exact.local.R, np.diag(np.sqrt(self.l2))]) @ self.to_theta.T
        return float(2 * self.problem.n / np.linalg.norm(stacked, 2) ** 2)

    def objective(self, beta: np.ndarray) -> float:
        problem, theta = self.problem, beta @ self.to_theta
        misfit = problem.rss(theta)
        if not problem.family.least_squares:
            misfit = (
                -2 * self.sigma**2 * problem.log_likelihood(theta, self.sigma, self.exact.shape)
            )
        shift = theta - problem.loc
        return float((misfit + self.l1 @ np.abs(shift) + self.l2 @ shift**2) / (2 * problem.n))

    def step(self, beta: np.ndarray, rate: float) -> np.ndarray:
        """A gradient step on the smooth part, then soft-thresholding for the kinks."""
        problem, theta = self.problem, beta @ self.to_theta
        if problem.family.least_squares:
            force = (problem.z - problem.R @ theta) @ problem.R
        else:
            score = problem.family.score(
                problem.y, problem.given(theta, self.sigma, self.exact.shape)
            )
            force = self.sigma**2 * (problem.row_weights * score) @ problem.matrix()
        beta = beta + rate / problem.n * (self.to_theta @ (force - self.l2 * (theta - problem.loc)))
        shift = beta - problem.loc
        threshold = rate * self.l1 / (2 * problem.n)
        return problem.loc + np.sign(shift) * np.maximum(np.abs(shift) - threshold, 0)

    def run(self, rate: float, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """β and J at each step from β = 0. It stops early once β stands still or J blows up."""
        path = [np.zeros(self.problem.size)]
        values = [self.objective(path[0])]
        with np.errstate(all="ignore"):
            while len(path) <= steps and values[-1] < 1e12 * (abs(values[0]) + 1e-300):
                path.append(self.step(path[-1], rate))
                values.append(self.objective(path[-1]))
                if np.allclose(path[-1], path[-2], rtol=1e-14, atol=0):
                    break
        return np.array(path), np.array(values)
