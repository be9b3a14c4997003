"""The Bernoulli and binomial families."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayeslm.families import polya_gamma
from bayeslm.families.base import Family, Given, Latent, Peer, is_count

_SHARING = 20


@dataclass(frozen=True)
class Binomial(Family):
    """y events in `trials` trials, each with probability μ."""

    name = "binomial"
    notation = "Binomial(trials, μ)"
    peer_name = "LogisticRegression"
    links = ("logit", "probit", "cloglog")
    support = "a whole number from 0 to the number of trials (1 unless trials= is given)"
    discrete = binary = True
    takes_trials = True

    def possible(self, y: np.ndarray, trials: Any) -> np.ndarray:
        return is_count(y) & (y <= trials)

    def saturation(self, y: np.ndarray, trials: Any) -> np.ndarray:
        return 1.0 * (y == trials) - (y == 0)

    def unit(self, eta: float, y_sd: float) -> float:
        """The change in η that multiplies the odds by e."""
        at = np.float64(eta)
        return float(1 / np.abs(self.link.rise(at) + self.link.fall(at)))

    def distribution(self, given: Given) -> tuple[Any, dict[str, Any]]:
        import pymc as pm

        return pm.Binomial, {"n": given.trials, "logit_p": self.link.log_odds(given.eta)}

    def mean(self, given: Given) -> np.ndarray:
        return given.trials * self.link.mean(given.eta)

    def variance(self, given: Given) -> np.ndarray:
        return self.mean(given) * np.exp(self.link.log_complement(given.eta))

    def _kernel(self, y: np.ndarray, given: Given) -> np.ndarray:
        eta, link = given.eta, self.link
        symmetric = self.has_link("logit") or self.has_link("probit")
        if symmetric and np.all(given.trials == 1):
            return link.log_mean((2 * y - 1) * eta)
        with np.errstate(invalid="ignore", divide="ignore"):
            events = np.where(y > 0, y * link.log_mean(eta), 0)
            return events + np.where(
                y < given.trials, (given.trials - y) * link.log_complement(eta), 0
            )

    def log_likelihood(self, y: np.ndarray, given: Given) -> np.ndarray:
        if np.all(given.trials == 1):
            return self._kernel(y, given)
        ways = -np.log1p(given.trials) - special.betaln(y + 1, given.trials - y + 1)
        return ways + self._kernel(y, given)

    def total(self, y: np.ndarray, weights: np.ndarray, given: Given) -> np.ndarray:
        if not self.has_link("logit"):
            return np.dot(self._kernel(y, given), weights)
        # y·η − n·log(1 + e^η), with the last as (η + |η|)/2 + log(1 + e^−|η|).
        counts, work = weights * given.trials, np.abs(given.eta)
        total = np.dot(given.eta, weights * y - counts / 2) - np.dot(work, counts) / 2
        work = np.exp(np.negative(work, out=work), out=work)
        work += 1
        if len(y) < 20 * _SHARING or counts.min() < counts.max():
            return total - np.dot(np.log(work, out=work), counts)
        # Each factor is at most 2, so many can share one logarithm.
        even = len(y) - len(y) % _SHARING
        products = work[:, :even].reshape(len(work), _SHARING, -1).prod(axis=1)
        logs = np.log(np.hstack([products, work[:, even:]])).sum(axis=1, dtype=float)
        return total - counts[0] * logs

    def score(self, y: np.ndarray, given: Given) -> np.ndarray:
        if self.has_link("logit"):
            with np.errstate(over="ignore"):
                return y - given.trials / (1 + np.exp(-given.eta))
        return y * self.link.rise(given.eta) - (given.trials - y) * self.link.fall(given.eta)

    def information(self, given: Given) -> np.ndarray:
        return given.trials * self.link.rise(given.eta) * self.link.fall(given.eta)

    def latent(self, y: np.ndarray, weights: np.ndarray, trials: Any) -> Latent | None:
        counts = weights * trials
        if not (self.has_link("logit") and is_count(counts - 1).all()):
            return None
        return Latent(weights * y - counts / 2, counts.astype(np.int64), polya_gamma.draw)

    def cdf(self, y: np.ndarray, given: Given) -> np.ndarray:
        failure = np.exp(self.link.log_complement(given.eta))
        if np.all(given.trials == 1):
            return np.where(y >= 1, 1.0, failure)
        return np.where(y >= given.trials, 1.0, special.betainc(given.trials - y, y + 1, failure))

    def simulate(self, rng: np.random.Generator, given: Given) -> np.ndarray:
        chance = np.clip(self.link.mean(given.eta), 0, 1)
        return rng.binomial(np.asarray(given.trials, np.int64), chance).astype(float)

    def equivalents(
        self, penalty: float, lasso: bool, weights: np.ndarray, given: Given
    ) -> dict[str, float]:
        if not self.has_link("logit"):
            return {}
        alpha = penalty / (1 + lasso)
        return {"sklearn_alpha": alpha, "glmnet_lambda": alpha / np.sum(weights * given.trials)}

    def peer(
        self, y: np.ndarray, weights: np.ndarray, given: Given, penalty: float, lasso: bool
    ) -> Peer | None:
        if not self.has_link("logit") or np.any(given.eta):
            return None
        from sklearn.linear_model import LogisticRegression

        counts = np.r_[weights * y, weights * (given.trials - y)]
        used, alpha = np.flatnonzero(counts), penalty / (1 + lasso)
        estimator = LogisticRegression(alpha=alpha, solver="newton-cholesky", tol=1e-13)
        if lasso:
            estimator.set_params(l1_ratio=1, solver="saga", tol=1e-11, random_state=0)
        return Peer(estimator, used % len(y), used < len(y), counts[used])


@dataclass(frozen=True)
class Bernoulli(Binomial):
    """One trial in each row."""

    name = "bernoulli"
    notation = "Bernoulli(μ)"
    support = "0 or 1"
    takes_trials = False

    def distribution(self, given: Given) -> tuple[Any, dict[str, Any]]:
        import pymc as pm

        return pm.Bernoulli, {"logit_p": self.link.log_odds(given.eta)}
