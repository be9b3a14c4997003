"""ArviZ's R-hat, effective sample sizes and Monte Carlo error (Vehtari et al. 2021)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

MAX_R_HAT = 1.01
MIN_ESS = 400
_TAILS = (0.11, 0.89)
"""ArviZ's default quantiles for the tail ESS."""


@dataclass(frozen=True)
class Diagnostics:
    """One entry for each parameter."""

    r_hat: np.ndarray
    ess_bulk: np.ndarray
    ess_tail: np.ndarray

    @property
    def failing(self) -> np.ndarray:
        """Which parameters miss a threshold."""
        return ~((self.r_hat <= MAX_R_HAT) & (np.minimum(self.ess_bulk, self.ess_tail) >= MIN_ESS))

    @property
    def shortfall(self) -> float:
        """How many times longer the run must be, if R-hat − 1 and 1/ESS both fall as 1/draws."""
        least = min(self.ess_bulk.min(), self.ess_tail.min())
        return max(MIN_ESS / least, (self.r_hat.max() - 1) / (MAX_R_HAT - 1))


def time_order(stats: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """The order in which a chain's draws were made, if it is several short chains end to end."""
    if "short_chain" not in stats:
        return None
    labels = stats["short_chain"][0]
    return np.argsort(np.arange(len(labels)) - np.searchsorted(labels, labels), kind="stable")


def diagnose(draws: np.ndarray, order: np.ndarray | None = None) -> Diagnostics:
    """Diagnose parameters × chains × draws.

    Given a `time_order`, R-hat is also taken with the first halves of a chain's short chains as one
    superchain and their second halves as another. That is nested R-hat (Margossian et al. 2024),
    split, and it sees a drift that all the short chains share. The larger of the two is returned.

    Most of ArviZ's time goes on ranking each parameter afresh for each statistic. Here the draws
    are ranked once and in bulk, and ArviZ computes the same statistics from the ranks.
    """
    from arviz_stats.base import array_stats

    parts = []
    for block in np.array_split(draws, 1 + draws.size // 250_000):
        if not len(block):
            continue
        halves = _split(block)
        scores = _normal_scores(halves)
        low, high = np.quantile(block, _TAILS, axis=(1, 2), keepdims=True)
        folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
        ranked = np.stack([scores, folded])
        if order is not None:
            # `_split` leaves out the middle draw of an odd number, and its neighbour stands in.
            half = halves.shape[2]
            joined = np.concatenate(np.split(ranked, 2, axis=2), axis=3)
            nested = joined[..., order - (order >= half) * (len(order) % 2)]
            ranked = np.concatenate([ranked, np.stack([_split(part) for part in nested])])
        r_hat = array_stats.rhat(ranked, method="identity")
        ess = array_stats.ess(np.stack([scores, halves <= low, halves <= high]), method="identity")
        parts.append([r_hat.max(axis=0), ess[0], ess[1:].min(axis=0)])
    return Diagnostics(*np.concatenate(parts, axis=1))


def suspects(draws: np.ndarray, order: np.ndarray | None = None) -> np.ndarray:
    """The parameters that might miss a threshold, at a tenth of the cost of `diagnose`.

    Batch means estimate the same autocorrelation times, and half-chain means the same R-hat. A
    parameter is cleared only if it passes both with a factor of two or more to spare.
    """
    count, batch = draws[0].size, 25
    if draws.shape[2] < 16 * batch:
        return np.arange(len(draws))
    found = []
    for block in np.array_split(draws, min(len(draws), 1 + draws.size // 40_000)):
        halves = _split(block)
        halves = halves[:, :, : halves.shape[2] // batch * batch]
        ordered = np.sort(block[:, :, ::4].reshape(len(block), -1), axis=1)
        marks = ordered[:, (np.array([0.02, *_TAILS, 0.5, 0.98]) * ordered.shape[1]).astype(int)]
        least, low, high, middle, most = marks.T[:, :, None, None]
        centred = np.minimum(np.maximum(halves, least), most) - middle
        series = np.stack([centred, np.abs(centred), halves <= low, halves <= high])
        means = series.reshape(*series.shape[:3], -1, batch) @ np.full(batch, 1 / batch)
        variance = (
            np.einsum("ijkl,ijkl->ij", series, series) / halves[0].size - means.mean((2, 3)) ** 2
        )
        quick = batch * means.var(axis=(2, 3)) < variance * min(count / MIN_ESS / 2.5, batch / 4)
        agreed = means.mean(axis=3).var(axis=2, ddof=1) < variance * (MAX_R_HAT - 1)
        if order is not None:
            nested = np.clip(_split(block[..., order]), least, most) - middle
            between = np.stack([nested, np.abs(nested)]).mean(axis=3).var(axis=2, ddof=1)
            agreed[:2] &= between < variance[:2] * (MAX_R_HAT - 1)
        found.append(~np.all(quick & agreed, axis=0))
    return np.flatnonzero(np.concatenate(found))


def monte_carlo_error(draws: np.ndarray) -> np.ndarray:
    """The standard error of each parameter's mean."""
    from arviz_stats.base import array_stats

    # ArviZ takes draws that span less than 1e-15 for a constant, whatever their units.
    sd = draws.std(axis=(1, 2))
    return sd * array_stats.mcse(draws / np.where(sd > 0, sd, 1)[:, None, None])


def _split(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[2] // 2
    return np.concatenate([draws[:, :, :half], draws[:, :, -half:]], axis=1)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """Blom's scores Φ⁻¹((rank − 3/8) / (count + 1/4)), with tied draws sharing their mean rank."""
    flat = draws.reshape(len(draws), -1)
    count = flat.shape[1]
    order = (np.argsort(flat, axis=1) + count * np.arange(len(flat))[:, None]).ravel()
    ordered = flat.ravel()[order]
    new = np.r_[True, ordered[1:] != ordered[:-1]]
    new[::count] = True
    starts = np.flatnonzero(new)
    lengths = np.diff(starts, append=len(new))
    table = ndtri((np.arange(2 * count - 1) / 2 + 5 / 8) / (count + 1 / 4))
    scores = np.empty(flat.size)
    scores[order] = np.repeat(table[2 * (starts % count) + lengths - 1], lengths)
    return scores.reshape(draws.shape)
