"""The prior keywords of `Model`, and their checks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from bayeslm.errors import BayeslmError
from bayeslm.priors.base import Prior
from bayeslm.priors.flat import Flat


@dataclass(frozen=True)
class Priors:
    """As they were given."""

    prior: Prior | None = None
    term_priors: Mapping[str, Prior] | None = None
    intercept: Prior = Flat()  # noqa: RUF009  (frozen)
    sigma: Prior | float | None = None
    sigma2: Prior | float | None = None
    standardize: bool | None = None
    df: Prior | float | None = None
    alpha: Prior | float | None = None
    group_sd: Prior | None = None


@dataclass(frozen=True)
class Role:
    """What a block of the problem is to the user."""

    kind: Literal["intercept", "shared", "term"]
    term: str | None = None
    scaling: str = "raw"
    """What columns are divided by: "raw" (nothing), "standardised" (their sds) or "unexplained",
    the weak default's own units."""
    default: str | None = None
    """Why this prior was chosen, where the user gave none."""


def term_key(name: str) -> tuple[str, ...]:
    """Spaces, backticks, a group term's brackets and the order of an interaction do not matter."""
    text = str(name).replace(" ", "").replace("`", "")
    return (
        (text.removeprefix("(").removesuffix(")"),)
        if "|" in text
        else tuple(sorted(text.split(":")))
    )


def require(prior: Any, keyword: str, role: str) -> Prior:
    """`prior`, if it can serve in `role`."""
    if not isinstance(prior, Prior):
        raise BayeslmError(
            f"{keyword} takes a prior such as bayeslm.Normal(scale=1), not {prior!r}."
        )
    if role not in prior.roles:
        raise BayeslmError(
            f"{keyword} cannot be {prior!r}, which is a prior for the {' or '.join(prior.roles)}."
        )
    if role != "slopes" and math.isnan(prior.standard[1]):
        raise BayeslmError(f"{keyword}={prior!r} needs a scale: only slopes can learn theirs.")
    if role == "noise" and prior.sigma_power:
        raise BayeslmError(f"{keyword} takes a plain scale, without penalty or relative.")
    return prior
