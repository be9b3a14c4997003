"""How far the MAP is from the posterior, and why."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslm.errors import listing
from bayeslm.results.display import Checked, Table, Verdict, count, number
from bayeslm.results.mode import Mode
from bayeslm.spec.parameters import Positive

CLOSE = 0.25
"""A gap of fewer posterior sds than this changes no conclusion."""
DOUBTED = 0.9
"""A zero of the mode is unsupported if this much of the posterior is on one side of it."""


@dataclass(frozen=True, repr=False, eq=False)
class MapGap(Checked):
    """The MAP against the posterior.

    Attributes
    ----------
    table : pandas.DataFrame
        `map`, `mean`, `sd`, `lower`, `upper`; `gap`, which is (map − mean) / sd; and `p_side`, the
        posterior probability of the likelier side of the MAP.
    unsupported_zeros : list of str
        Zeros of the mode that have 90% or more of the posterior on one side.
    """

    unsupported_zeros: list[str]


def map_gap(mode: Mode, summary: pd.DataFrame, draws: np.ndarray) -> MapGap:
    """Compare the `map` column of `summary` with parameters × chains × draws."""
    problem = mode.declaration.problem
    rows = problem.size + sum(isinstance(value, Positive) for value in problem.nuisance)
    table = Table(summary[["map", "mean", "sd", "lower", "upper"]].iloc[:rows])
    table["gap"] = (table["map"] - table["mean"]) / table["sd"]
    above = (draws[:rows] > table["map"].to_numpy()[:, None, None]).mean(axis=(1, 2))
    table["p_side"] = np.maximum(above, 1 - above)

    gaps = table["gap"].iloc[: problem.size].abs()
    far = int((gaps > CLOSE).sum())
    headline = "The model has no coefficients whose MAP could be compared."
    if len(gaps):
        largest = f"{gaps.max():.2f} posterior sds, for '{gaps.idxmax()}'"
        headline = f"The MAP and the posterior mean agree: the largest gap is {largest}."
    if far:
        headline = (
            f"The MAP is more than {CLOSE} posterior sds from the mean for {far:,} of "
            f"{count(len(gaps), 'coefficient')}. The largest gap is {largest}."
        )
    zeros = table.loc[mode.zeros, "p_side"].sort_values(ascending=False)
    unsupported = list(zeros.index[zeros >= DOUBTED])
    details = _why(mode, len(zeros), unsupported, bool(far)) if len(gaps) else []
    if isinstance(problem.noise, Positive):
        details.append(_sigma(mode, table.iloc[problem.size]))
    verdict = Verdict("note" if far else "pass", headline, (*details, *mode.caveats))
    return MapGap(table, verdict, unsupported)


def _why(mode: Mode, zeros: int, unsupported: list[str], far: bool) -> list[str]:
    if zeros:
        support = (
            f"The posterior does not support {len(unsupported):,} of these zeros, with at least "
            f"{DOUBTED:.0%} of its mass on one side: {listing(unsupported)}."
            if unsupported
            else f"None of them has {DOUBTED:.0%} of its posterior on one side, so the fit leaves "
            "their signs open. That is not evidence of no effect."
        )
        return [
            f"The mode puts {count(zeros, 'coefficient')} exactly on the prior's peak. The "
            "posterior gives that single value no probability, and its mean is only shrunk "
            "towards it.",
            support,
        ]
    if not far:
        return ["The posterior of each coefficient is nearly symmetric, so its peak is its centre."]
    return [
        "The mode is the posterior's peak, and the mean its centre of mass. They part where the "
        "posterior is skewed: by a prior's kink, by uncertain scales, or by sparse counts."
    ]


def _sigma(mode: Mode, row: pd.Series) -> str:
    if "sigma" in mode.held:
        return "σ has no mode, so it was held at its posterior median."
    share = row["map"] / row["mean"] - 1
    text = (
        f"σ is {number(row['map'])} at the mode and has posterior mean {number(row['mean'])}: the "
        f"mode is {abs(share):.1%} {'lower' if share < 0 else 'higher'} "
        f"({abs(row['gap']):.2f} posterior sds)."
    )
    if share >= 0:
        return text
    return text + (
        " A joint mode treats the fitted coefficients as known, as dividing the residual sum of "
        "squares by n and not by n − p does, so it understates the noise."
    )
