"""Many short Markov chains side by side, for a model so small that NumPy's overhead is the cost.

A sweep of 64 rows then takes little longer than a sweep of 4. Each chain that the user gets is a
superchain (Margossian et al. 2024): several of these strands, which start at one point, end to end.
The superchains start apart, so nested R-hat shows whether the strands have forgotten their starts.
"""

import math
from collections.abc import Callable

import numpy as np

from bayeslm.inference.samplers.base import Progress

_MOST = 64


class Strands:
    """`cost` is one row's share of a sweep's arithmetic, as a multiple of the sweep's overhead."""

    def __init__(self, chains: int, cost: float, slow: bool):
        wanted = min(math.sqrt(20 / cost), _MOST)
        self.chains, self.each = chains, max(round(wanted / chains), 1)
        self.rows = max(chains * self.each, 2)
        # Where scales mix slowly, sample for about as long as the warm-up takes.
        self.thin = max(round(self.rows / 16), 1) if slow and self.each > 1 else 1
        self.kept: list[tuple[np.ndarray, np.ndarray]] = []

    @property
    def superchains(self) -> np.ndarray:
        """The chain to which each strand belongs."""
        return np.arange(self.rows) // self.each

    def stats(self, count: int) -> dict[str, np.ndarray]:
        """Which of its chain's strands each of `count` draws is from, if there are several."""
        if self.each == 1:
            return {}
        strand = np.arange(count) // math.ceil(count / self.each)
        return {"short_chain": np.tile(strand, (self.chains, 1))}

    def draws(
        self, count: int, sweep: Callable[[], tuple[np.ndarray, np.ndarray]], progress: Progress
    ) -> tuple[np.ndarray, np.ndarray]:
        """Chains × `count` of what `sweep` gives, going on from any earlier call."""
        length = math.ceil(count / self.each)
        while len(self.kept) < length:
            for _ in range(self.thin):
                theta, h = sweep()
            self.kept.append((theta.copy(), h.copy()))
            progress("Sampling", len(self.kept), length)
        theta, h = (
            np.stack(part, axis=1)[: self.chains * self.each].reshape(
                self.chains, -1, len(part[0].T)
            )
            for part in zip(*self.kept, strict=True)
        )
        return theta[:, :count], h[:, :count]
