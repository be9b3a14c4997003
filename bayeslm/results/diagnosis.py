"""Whether the draws can be trusted, in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslm.errors import listing
from bayeslm.mcmc.diagnostics import MAX_R_HAT, MIN_ESS, Diagnostics
from bayeslm.results.display import Checked, Verdict, count
from bayeslm.results.posterior import SamplerInfo


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis(Checked):
    """ArviZ's convergence diagnostics and their verdict.

    Attributes
    ----------
    table : pandas.DataFrame
        `mcse`, `ess_bulk`, `ess_tail` and `r_hat` of each parameter.
    ok : bool
        R-hat ≤ 1.01 and both ESS ≥ 400 for every parameter, and no divergence.
    divergences : int or None
        None unless NUTS ran.
    """

    divergences: int | None


def divergences_in(stats: dict[str, Any]) -> int | None:
    return int(stats["diverging"].sum()) if "diverging" in stats else None


def judge_draws(
    diagnostics: Diagnostics, names: list[str], sampler: SamplerInfo, stats: dict[str, Any]
) -> Verdict:
    """The verdict on a run."""
    r_hat = np.nan_to_num(diagnostics.r_hat, nan=np.inf)
    ess = np.nan_to_num(np.minimum(diagnostics.ess_bulk, diagnostics.ess_tail))
    worst, least = int(np.argmax(r_hat)), int(np.argmin(ess))
    details = [
        f"The largest R-hat is {r_hat[worst]:.3f}, for '{names[worst]}'; up to {MAX_R_HAT} means "
        "that the chains agree.",
        f"The smallest effective sample size is {ess[least]:,.0f}, for '{names[least]}'; "
        f"{MIN_ESS} is enough for a mean and an interval.",
    ]
    divergences = divergences_in(stats)
    if divergences is not None:
        details.append(f"NUTS had {count(divergences, 'divergence')}.")
    if deep := int(np.sum(stats.get("reached_max_treedepth", 0))):
        details.append(f"NUTS reached its greatest tree depth in {count(deep, 'draw')}.")
    if sampler.independent:
        details.append("The draws are independent, so there was no chain that had to converge.")

    failing = [name for name, bad in zip(names, diagnostics.failing, strict=True) if bad]
    if divergences:
        headline = (
            f"NUTS diverged in {count(divergences, 'draw')}, so it may have missed part of the "
            'posterior. Try sampler="auto".'
        )
        return Verdict("fail", headline, tuple(details))
    if r_hat[worst] > 1.1 and not sampler.independent and sampler.draws >= MIN_ESS:
        cause = "The posterior may have separate modes, as when a prior is at odds with the data."
        if any(name.startswith("cor(1,") for name in failing):
            cause = (
                "If a slope varies by group and its predictor lies far from 0, as years do, centre "
                "the predictor: write (center(x) | g)."
            )
        headline = (
            f"The chains disagree about {listing(failing, 4)}, so the results cannot be trusted. "
            f"{cause}"
        )
        return Verdict("fail", headline, tuple(details))
    if failing:
        headline = (
            f"{count(sampler.draws, 'draw')} a chain are too few to trust the results for "
            f"{listing(failing, 4)}. Sample again with more draws."
        )
        return Verdict("caution", headline, tuple(details))
    return Verdict("pass", "The draws pass every convergence check.", tuple(details))


def judge_mode(verdict: Verdict, mode: np.ndarray, draws: np.ndarray, names: list[str]) -> Verdict:
    """`verdict`, unless the coefficients' mode lies far outside their draws.

    The chains then never visited it, and agreement among them shows nothing.
    """
    low, high, sd = draws.min(axis=(1, 2)), draws.max(axis=(1, 2)), draws.std(axis=(1, 2))
    outside = np.flatnonzero((mode < low - 2 * sd) | (mode > high + 2 * sd))
    if not len(outside):
        return verdict
    headline = (
        f"The MAP of {listing([names[j] for j in outside], 4)} lies far outside the draws. The "
        "posterior has more than one mode, and the draws may have missed one that matters, so the "
        "results cannot be trusted. Look for clustered outliers, or a prior at odds with the data."
    )
    return Verdict("fail", headline, verdict.details)
