"""Many short Markov chains, run side by side and joined into superchains (Margossian et al. 2024).

On a small model the cost of a sweep is NumPy's overhead, so a sweep of 64 chains takes little
longer than a sweep of 4. Each chain that the user gets is a superchain: several short chains that
start at one point, each with the full warm-up, joined end to end. The superchains start apart, so
nested R-hat shows whether the short chains have forgotten their starts.
"""

import math
from collections.abc import Callable

import numpy as np

from bayeslm.mcmc.base import Progress

_MOST = 64


class ShortChains:
    """How many short chains to run, and the draws that they have made.

    `cost` is the arithmetic of one chain's sweep, as a multiple of the sweep's fixed overhead.
    `slow` says that the model has scales, which mix slowly, so that the draws are worth thinning.
    """

    def __init__(self, chains: int, cost: float, slow: bool):
        wanted = min(math.sqrt(20 / cost), _MOST)
        self.chains, self.per_superchain = chains, max(round(wanted / chains), 1)
        self.total = max(chains * self.per_superchain, 2)
        # Where scales mix slowly, sample for about as long as the warm-up takes.
        self.thin = max(round(self.total / 16), 1) if slow and self.per_superchain > 1 else 1
        self.kept: list[tuple[np.ndarray, np.ndarray]] = []

    @property
    def superchains(self) -> np.ndarray:
        """The superchain to which each short chain belongs."""
        return np.arange(self.total) // self.per_superchain

    def stats(self, count: int) -> dict[str, np.ndarray]:
        """Label each of `count` draws with its short chain, if a superchain has several."""
        if self.per_superchain == 1:
            return {}
        short_chain = np.arange(count) // math.ceil(count / self.per_superchain)
        return {"short_chain": np.tile(short_chain, (self.chains, 1))}

    def draws(
        self, count: int, sweep: Callable[[], tuple[np.ndarray, np.ndarray]], progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return θ and h for `count` draws of each superchain, going on from any earlier call."""
        length = math.ceil(count / self.per_superchain)
        while len(self.kept) < length:
            for _ in range(self.thin):
                theta, h = sweep()
            self.kept.append((theta.copy(), h.copy()))
            progress("Sampling", len(self.kept), length)
        used = self.chains * self.per_superchain
        theta, h = (np.stack(part, axis=1)[:used] for part in zip(*self.kept, strict=True))
        theta, h = (part.reshape(self.chains, -1, part.shape[2]) for part in (theta, h))
        return theta[:, :count], h[:, :count]
