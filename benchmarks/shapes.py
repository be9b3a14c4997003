"""Every prior and family on inputs of every shape, as a ratio to nutpie in the same run.

Usage: python -m benchmarks.shapes [--seed N] [--shapes A,B] [--models A,B]
"""

import argparse
import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import nutpie
import pandas as pd

import bayeslm as blm
from benchmarks.inputs import SHAPES
from benchmarks.sampling import CHAINS, DRAWS, time_ours, time_peer

LEAD, LONGEST = 10, 45
"""The peer is stopped once it is this many times behind, or after this many seconds."""
MODELS: dict[str, dict[str, Any]] = {
    "default": {},
    "laplace": {"prior": blm.Laplace()},
    "horseshoe": {"prior": blm.Horseshoe()},
    "t_prior": {"prior": blm.StudentT(3)},
    "groups": {},
    **{
        family: {"family": family}
        for family in ("bernoulli", "poisson", "negative_binomial", "gamma", "student_t")
    },
    "bernoulli_laplace": {"family": "bernoulli", "prior": blm.Laplace()},
    "bernoulli_horseshoe": {"family": "bernoulli", "prior": blm.Horseshoe()},
    "poisson_groups": {"family": "poisson"},
}


@dataclass(frozen=True)
class Case:
    """The peer samples `to_pymc()`."""

    keywords: dict[str, Any]
    also_counted: tuple[str, ...] = ("scale",)

    def ours(self, data: pd.DataFrame) -> blm.Model:
        return blm.Model("y ~ . + (1 | g)" if "g" in data else "y ~ .", data, **self.keywords)

    def peer(self, data: pd.DataFrame) -> Any:
        return self.ours(data).to_pymc()


def measure(shape: str, name: str, seed: int) -> str:
    case = Case(MODELS[name])
    groups = (6 if shape == "small" else 40) * name.endswith("groups")
    data = SHAPES[shape](case.keywords.get("family", "gaussian"), seed, groups=groups)
    case.ours(data[:25].iloc[:, -4:]).sample(8, CHAINS, 0).idata  # noqa: B018  (warms up)
    ours = time_ours(case, data, 1)
    nutpie.compile_pymc_model(case.peer(data))
    few = ours.beta.shape[2] + groups < 100
    # To save time the peer runs half the chains, one on each core, and is credited with double.
    limit = float(np.clip(LEAD * CHAINS * DRAWS / ours.rate / 2, 1, LONGEST))
    peer = time_peer(case, data, "low_rank" if few else "diag", limit, 1, CHAINS // 2)
    seconds = peer.seconds + peer.sampling_seconds
    print(
        f"{shape} {name}: ESS {ours.ess:.0f} in {ours.seconds:.2f} s, against {2 * peer.ess:.0f} "
        f"in {seconds:.2f} s, of which {2 * peer.sampling_seconds:.2f} s is sampling",
        file=sys.stderr,
    )
    if not peer.ess:  # It is credited with independent draws at the moment that it was stopped.
        ratio = ours.rate * 2 * limit / (CHAINS * DRAWS)
        return f"> {ratio:,.{int(ratio < 9.9)}f}"
    ratio = ours.rate * seconds / (2 * peer.ess)
    return f"{ratio:,.{int(ratio < 10)}f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7, help="of the data")
    parser.add_argument("--shapes", default=",".join(SHAPES))
    parser.add_argument("--models", default=",".join(MODELS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    shapes = arguments.shapes.split(",")
    print(f"| Model | {' | '.join(shapes)} |\n|---{'|--:' * len(shapes)}|")
    for name in arguments.models.split(","):
        cells = [measure(shape, name, arguments.seed) for shape in shapes]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
