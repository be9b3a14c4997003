"""Which of several fits predicts best, and whether the difference is real."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing
from bayeslm.results.display import Checked, Table, Verdict
from bayeslm.results.predictive import total_and_error, weights_of

if TYPE_CHECKING:
    from bayeslm.fit import Fit

SMALL_DIFFERENCE = 4.0
"""A smaller difference in elpd is a tie, whatever its standard error (Sivula et al. 2020)."""


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Checked):
    """Fits ranked by leave-one-out prediction.

    Attributes
    ----------
    table : pandas.DataFrame
        Best first: `elpd`, its `se`, the effective number of parameters `p_loo`, the difference
        from the best `elpd_diff`, its standard error `dse`, and `tie`.
    best : str
    ties : list of str
        The other fits that the data cannot tell from the best.
    """

    @property
    def best(self) -> str:
        return self.table.index[0]

    @property
    def ties(self) -> list[str]:
        return list(self.table.index[self.table["tie"]][1:])


def compare(fits: Mapping[str, Fit]) -> Comparison:
    """Rank fits of the same rows by PSIS-LOO.

    A difference is a tie if it is under two standard errors or under 4. Responses such as `y` and
    `log(y)` are compared in the units of y.

    Examples
    --------
    >>> import bayeslm as blm
    >>> data = blm.datasets.load("diabetes")
    >>> fits = {f: blm.Model(f, data).sample(seed=1) for f in ("y ~ age", "y ~ bmi")}
    >>> blm.compare(fits).best
    'y ~ bmi'
    """
    if (
        not isinstance(fits, Mapping)
        or len(fits) < 2
        or not all(hasattr(f, "loo") for f in fits.values())
    ):
        raise BayeslmError('compare takes a dict of two or more fits: {"ridge": a, "lasso": b}.')
    if missing := [name for name, fit in fits.items() if not fit.has_data]:
        raise BayeslmError(
            f"Comparing needs the training data, and {listing(missing)} was saved without."
        )
    first, *others = fits
    for name in others:
        require_same_outcomes(
            first, fits[first].model.declaration, name, fits[name].model.declaration
        )
    loos = dict(sorted(((n, f.loo()) for n, f in fits.items()), key=lambda pair: -pair[1].elpd))
    weights = weights_of(fits[first].model.declaration.design.rows)
    top, n = next(iter(loos.values())), fits[first].model.declaration.problem.n
    rows = []
    for loo in loos.values():
        difference = loo.elpd - top.elpd
        _, error = total_and_error(loo.elpd_i.values - top.elpd_i.values, weights, n)
        tie = -difference < max(2 * error, SMALL_DIFFERENCE)
        rows.append((loo.elpd, loo.se, loo.p, difference, error, tie))
    table = Table(rows, list(loos), ["elpd", "se", "p_loo", "elpd_diff", "dse", "tie"])
    doubtful = [name for name, loo in loos.items() if loo.warning or not fits[name].diagnose().ok]
    responses = {fit.outline.encoder.response.name for fit in fits.values()}
    return Comparison(table, _verdict(table, doubtful, len(responses) > 1))


def require_same_outcomes(name: str, one: Declaration, other_name: str, other: Declaration) -> None:
    """Refuse two models unless they give probabilities of the same observations."""
    designs = [one.design, other.design]
    a, b = (design.encoder.response for design in designs)
    refusal = f"'{name}' and '{other_name}' cannot be compared:"
    if one.problem.family.discrete != other.problem.family.discrete:
        raise BayeslmError(
            f"{refusal} one gives probabilities of counts and the other a density, which are in "
            "different units."
        )
    if a.name != b.name and not (a.invertible and b.invertible):
        raise BayeslmError(
            f"{refusal} their responses, {a.name} and {b.name}, cannot be put in the same units."
        )
    sizes = [design.counts[0] for design in designs]
    if sizes[0] != sizes[1]:
        raise BayeslmError(
            f"{refusal} they use {sizes[0]:,} and {sizes[1]:,} rows. Fit both to the same rows; "
            "missing values leave different ones out."
        )
    if bool(designs[0].whole) != bool(designs[1].whole):
        raise BayeslmError(f"{refusal} only one was read in blocks. Give both the same data.")
    y, other_y = (
        response.inverse(np.asarray(d.rows.y)) if response.invertible else np.asarray(d.rows.y)
        for d, response in zip(designs, (a, b), strict=True)
    )
    if not np.allclose(y, other_y, rtol=1e-9, atol=1e-9 * np.ptp(y)):
        cause = (
            "different rows, or rows in another order"
            + " or in other blocks" * bool(designs[0].whole)
            if a.column == b.column
            else "different responses"
        )
        raise BayeslmError(f"{refusal} they were fitted to {cause}.")
    if not np.array_equal(weights_of(designs[0].rows), weights_of(designs[1].rows)):
        raise BayeslmError(f"{refusal} their rows have different weights.")


def _verdict(table: Table, doubtful: list[str], converted: bool) -> Verdict:
    best, tied = table.index[0], list(table.index[table["tie"]])
    headline = f"'{best}' predicts best."
    if len(tied) > 1:
        headline = f"It is a tie: the data cannot tell {listing(tied)} apart as predictors."
    details = [
        f"'{name}' is {-row['elpd_diff']:.1f} behind, with standard error {row['dse']:.1f}: "
        + ("too little to tell them apart." if row["tie"] else "clearly worse.")
        for name, row in table.iloc[1:].iterrows()
    ]
    if converted:
        details.append("The responses are transformed differently, so all are judged in raw units.")
    if doubtful:
        details.append(
            f"The estimate is not fully reliable for {listing(doubtful)}: see loo() and diagnose()."
        )
    return Verdict("caution" if doubtful else "note", headline, tuple(details))
