"""Markov chains on threads, in short bursts, so that progress shows and Ctrl-C acts at once."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from bayeslm.mcmc.base import Progress
from bayeslm.threads import cores

Advance = Callable[[int, int], None]
"""Makes one chain's draws from `start` to `stop`. The result must not depend on the split."""

_BURST = 0.05


def run_chains(chains: Sequence[Advance], draws: int, stage: str, progress: Progress) -> None:
    """Advance every chain by `draws` draws."""
    done, stop = [0] * len(chains), threading.Event()

    def work(chain: int) -> None:
        burst = 1
        while done[chain] < draws and not stop.is_set():
            began, end = time.perf_counter(), min(done[chain] + burst, draws)
            chains[chain](done[chain], end)
            done[chain] = end
            burst = max(1, int(burst * min(50.0, _BURST / (time.perf_counter() - began + 1e-9))))

    with ThreadPoolExecutor(min(len(chains), cores())) as pool:
        try:
            pending = {pool.submit(work, chain) for chain in range(len(chains))}
            while pending:
                finished, pending = wait(pending, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                progress(stage, sum(done), draws * len(chains))
        finally:
            stop.set()
