"""Which of several fits predicts best, and whether the difference is real."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayeslm.errors import BayeslmError, listing
from bayeslm.results.display import Checked, Table, Verdict
from bayeslm.results.outcomes import require_same_outcomes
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
