"""A row's leave-one-out density, with the posterior integrated along one line.

Importance sampling fails for a row that moves the posterior far. Most of that move is along one
direction: the row's own group effect, or the combination of coefficients that predicts it. Moving
each draw by t along that direction and integrating over t gives p(yᵢ | y₋ᵢ, all other directions),
and importance weights then have to account only for the other directions (integrated importance
sampling; Li, Qiu, Zhang and Feng 2016). The identity holds for any direction. A good one only makes
the remaining weights more even.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from bayeslm.families.base import Family, Given

NODES = 16
_REACH = 3.2
"""The nodes are sinh(x) standard deviations from the mode, for x up to this: about 12."""
_MOST_STEPS = 30
_MOST_AT_THE_ENDS = 0.01


@dataclass(frozen=True)
class Line:
    """The rows whose η changes along a line through each draw. The left-out row is the first.

    Arrays are rows × draws. Along the line the log prior is `gradient`·t − `precision`·t²/2.
    """

    family: Family
    y: np.ndarray
    weights: np.ndarray
    given: Given
    slopes: np.ndarray
    """The change in each row's η for a unit of t."""
    gradient: np.ndarray
    precision: np.ndarray

    @np.errstate(all="ignore")
    def leave_out(self, uniform: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the first row's log density and its quantile under each draw.

        `uniform` places a count within the jump of its distribution function. The log density is
        NaN where the other rows and the prior do not bound the line.
        """
        family, y, others = self.family, self.y[0], self.weights.copy()
        others[0] -= 1
        own = self.given.of_rows(np.zeros(1, int))
        if family.least_squares:  # The posterior of t is Normal, so one Newton step is exact.
            mode, sd = self._newton_step(others, np.zeros(len(self.gradient)))
            noise = np.hypot(own.noise, sd * self.slopes[:1])
            integrated = Given(own.eta + mode * self.slopes[:1], noise)
            return family.log_likelihood(y, integrated)[0], family.cdf(y, integrated)[0]

        with_row = logsumexp(self._quadrature(self.weights, rng)[1], axis=0)
        nodes, log_masses = self._quadrature(others, rng)
        without_row = logsumexp(log_masses, axis=0)
        masses = np.exp(log_masses - without_row)
        moved = own._replace(eta=own.eta + nodes * self.slopes[:1])
        below = family.quantile_of(y, moved, np.asarray(uniform))
        bounded = np.mean(masses[0] + masses[-1]) < _MOST_AT_THE_ENDS
        return np.where(bounded, with_row - without_row, np.nan), np.nansum(masses * below, axis=0)

    def _at(self, t: np.ndarray) -> Given:
        return self.given._replace(eta=self.given.eta + t * self.slopes)

    def _newton_step(self, weights: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return Fisher scoring's step from t, and the sd that the curvature there implies."""
        given = self._at(t)
        score = weights @ (self.family.score(self.y, given) * self.slopes)
        information = weights @ (self.family.information(given) * self.slopes**2) + self.precision
        return (score + self.gradient - self.precision * t) / information, information**-0.5

    def _quadrature(
        self, weights: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return nodes × draws of t, and the log of the unnormalised posterior mass at each."""
        mode = np.zeros(len(self.gradient))
        # Under a log or logit link, a step of over 2 in η can overshoot without limit.
        longest = (
            np.inf if self.family.has_link("identity") else 2 / np.abs(self.slopes).max(axis=0)
        )
        for _ in range(_MOST_STEPS):
            step, sd = self._newton_step(weights, mode)
            mode += np.clip(step, -longest, longest)
            if np.mean(np.abs(step) < sd) > 0.99:
                break
        # The trapezoid rule, on nodes that spread out into the tails. Each draw's nodes are shifted
        # at random, so that the rule's small errors cancel over the draws.
        spacing = 2 * _REACH / NODES
        x = spacing * (np.arange(NODES)[:, None] + rng.random(len(mode))) - _REACH
        nodes, counted = mode + sd * np.sinh(x), weights > 0
        likelihood = [
            weights[counted] @ self.family.log_likelihood(self.y, self._at(t))[counted]
            for t in nodes
        ]
        log_density = likelihood + self.gradient * nodes - self.precision * nodes**2 / 2
        log_density[np.isnan(log_density)] = -np.inf  # η overflowed, far out in a tail.
        return nodes, log_density + np.log(spacing * sd * np.cosh(x))
