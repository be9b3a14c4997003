"""Effective samples per second, as a ratio to PyMC with nutpie in the same run.

Usage: python -m benchmarks.sampling [--ours] [WORKLOAD ...]
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.workloads import WORKLOADS, Workload

CHAINS, DRAWS = 4, 1000
PATIENCE = 8
"""Seconds after which a sampler is not repeated again."""


@dataclass(frozen=True)
class Timing:
    ess: float
    seconds: float
    sampling_seconds: float
    """Without compilation."""
    beta: np.ndarray

    @property
    def rate(self) -> float:
        return self.ess / self.seconds


def least_ess(posterior: Any, also: tuple[str, ...]) -> float:
    wanted = ("intercept", "beta", "sigma", "nu", "alpha", *also)
    names = [name for name in posterior if name in wanted or name.startswith("group_parameter")]
    return min(float(az.ess(posterior.to_dataset()[[name]])[name].min()) for name in names)


def time_ours(workload: Any, data: pd.DataFrame, seed: int) -> Timing:
    began = time.perf_counter()
    idata = workload.ours(data).sample(DRAWS, CHAINS, seed, progress=False).idata
    seconds = time.perf_counter() - began
    return Timing(
        least_ess(idata.posterior, workload.also_counted),
        seconds,
        seconds,
        idata.posterior["beta"].values[..., 1:],
    )


def time_peer(
    workload: Any,
    data: pd.DataFrame,
    adaptation: str,
    limit: float | None,
    seed: int,
    chains: int = CHAINS,
) -> Timing:
    began = time.perf_counter()
    compiled = nutpie.compile_pymc_model(workload.peer(data))
    ready = time.perf_counter()
    # As `pm.sample` does. Left alone, BLAS competes with the chains and slows them severalfold.
    with threadpool_limits(1):
        running = nutpie.sample(
            compiled, draws=DRAWS, chains=chains, seed=seed, adaptation=adaptation,
            progress_bar=False, save_warmup=False, blocking=False,
        )  # fmt: skip
        try:
            idata = running.wait(timeout=limit)
        except TimeoutError:
            running.cancel()
            return Timing(0, np.inf, np.inf, np.zeros(0))
    end = time.perf_counter()
    beta = idata.posterior["beta"].values
    return Timing(least_ess(idata.posterior, workload.also_counted), end - began, end - ready, beta)


def time_peers(workload: Workload, data: pd.DataFrame) -> dict[str, Timing]:
    """Both adaptations. The less promising is stopped once it could not win, or is far behind."""
    nutpie.compile_pymc_model(workload.peer(data))
    few = data.shape[1] < 100 and "g" not in data
    first, second = ("low_rank", "diag") if few else ("diag", "low_rank")
    timing = median_of(3, time_peer, workload, data, first, None)
    limit = min(2 * CHAINS * DRAWS / timing.rate, max(2 * timing.seconds, 60))
    return {first: timing, second: median_of(3, time_peer, workload, data, second, limit)}


def median_of(repeats: int, run: Any, *arguments: Any) -> Timing:
    timings: list[Timing] = []
    while len(timings) < repeats and sum(timing.seconds for timing in timings) < PATIENCE:
        timings.append(run(*arguments, len(timings) + 1))
    return sorted(timings, key=lambda timing: timing.rate)[len(timings) // 2]


def disagreement(ours: Timing, peer: Timing) -> float:
    """The largest gap between the two samplers' means, in Monte Carlo errors."""
    error = ours.beta.std(axis=(0, 1)) * np.sqrt(1 / ours.ess + 1 / peer.ess)
    return float(np.max(np.abs(ours.beta.mean(axis=(0, 1)) - peer.beta.mean(axis=(0, 1))) / error))


def measure(workload: Workload, with_peer: bool) -> str:
    data = workload.data()
    workload.ours(data).sample(8, CHAINS, 0, progress=False).idata  # noqa: B018  (warms up)
    ours = median_of(7, time_ours, workload, data)
    cells = [workload.title, f"{ours.seconds:.3g}", f"{ours.ess:,.0f}", f"{ours.rate:,.0f}"]
    if with_peer:
        peers = time_peers(workload, data)
        best = max(peers, key=lambda kind: peers[kind].rate)
        compiled = max(peer.ess / peer.sampling_seconds for peer in peers.values())
        cells += [
            f"{peers[best].rate:,.{int(peers[best].rate < 100)}f} ({best})",
            f"**{ours.rate / peers[best].rate:.1f}×**",
            f"{ours.rate / compiled:.1f}×",
            f"{workload.goal:g}×",
            f"{disagreement(ours, peers[best]):.1f}",
        ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--ours", action="store_true", help="leave the peer out")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Workload | Seconds | ESS | ESS/s | Peer, ESS/s | Ratio | Compiled | Goal | Gap |")
    print("|---" + "|--:" * 8 + "|")
    for name in arguments.names or WORKLOADS:
        print(measure(WORKLOADS[name], not arguments.ours), flush=True)


if __name__ == "__main__":
    main()
