"""Which of several fits predicts best, and whether the difference is real."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeslm.errors import BayeslmError, listing
from bayeslm.results.display import Checked, Table, Verdict
from bayeslm.results.outcomes import require_same_outcomes
from bayeslm.results.predictive import weights_of
from bayeslm.validation.clusters import Labels, known_columns

if TYPE_CHECKING:
    from bayeslm.fit import Fit

SMALL_DIFFERENCE = 4.0
"""A smaller difference in elpd is a tie, whatever its standard error (Sivula et al. 2020)."""


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Checked):
    """Fits ranked by cross-validation.

    Attributes
    ----------
    table : pandas.DataFrame
        Best first: `elpd`, its `se`, the effective number of parameters `p_loo`, the difference
        from the best `elpd_diff`, its standard error `dse`, `tie`, the stacking `weight`, and
        whether the estimate is `reliable`.
    method : str
        "leave-one-out", "leave-one-group-out", or such as "10-fold".
    best : str
    ties : list of str
        The other fits that the data cannot tell from the best.
    """

    method: str = "leave-one-out"

    @property
    def best(self) -> str:
        return self.table.index[0]

    @property
    def ties(self) -> list[str]:
        return list(self.table.index[self.table["tie"]][1:])


def compare(
    fits: Mapping[str, Fit],
    *,
    folds: int | None = None,
    by: Labels | None = None,
    refits: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Rank fits of the same rows by how well they predict rows that are left out.

    A difference is a tie if it is under two standard errors or under 4. Responses such as `y` and
    `log(y)` are compared in the units of y.

    Parameters
    ----------
    fits : dict
        Two or more fits, by name.
    folds : int, optional
        Use K-fold cross-validation with this many folds, the same for every fit. By default one
        row is left out at a time.
    by : str or array, optional
        Leave out whole groups: one at a time, or in `folds` folds. It is a column's name or a label
        for each row.
    refits : int, optional
        The most refits that each fit's `loo()` may make.
    seed : int
        Shuffles the folds.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import bayeslm as blm
    >>> data = blm.datasets.load("diabetes")
    >>> fits = {f: blm.Model(f, data).sample(seed=1) for f in ("y ~ age", "y ~ bmi")}
    >>> blm.compare(fits).best
    'y ~ bmi'
    """
    from bayeslm.validation.kfold import Folds, KFold, cross_validate, summed  # Loads ArviZ.
    from bayeslm.validation.loo import Loo

    _require_comparable(fits)
    declarations = [fit.model.declaration for fit in fits.values()]
    results: dict[str, Loo | KFold]
    if folds is None and by is None:
        results = {name: fit.loo(refits) for name, fit in fits.items()}
        method, clusters = "leave-one-out", None
    else:
        designs = [declaration.design for declaration in declarations]
        knowing = (d for d in designs if isinstance(by, str) and by in known_columns(d))
        split = Folds.of(next(knowing, designs[0]), folds, by, seed)
        results = {
            name: cross_validate(fit.model.declaration, fit.predictive, split, fit.sampler.seed)
            for name, fit in fits.items()
        }
        method, clusters = split.method, split.clusters
    if unscored := [name for name, result in results.items() if not np.isfinite(result.elpd)]:
        raise BayeslmError(
            f"{listing(unscored)} cannot be compared: some row has no finite density in the "
            "response's own units. loo().unreliable names the rows."
        )

    results = dict(sorted(results.items(), key=lambda pair: -pair[1].elpd))
    weights, n = weights_of(declarations[0].design.rows), declarations[0].problem.n
    top, rows = next(iter(results.values())), []
    for result in results.values():
        difference = result.elpd - top.elpd
        _, error = summed(result.elpd_i.values - top.elpd_i.values, weights, n, clusters)
        tie = -difference < max(2 * error, SMALL_DIFFERENCE)
        rows.append((result.elpd, result.se, result.p, difference, error, tie))
    table = Table(rows, list(results), ["elpd", "se", "p_loo", "elpd_diff", "dse", "tie"])
    pointwise = np.column_stack([result.elpd_i.values for result in results.values()])
    table["weight"] = stacking_weights(pointwise, weights)
    table["reliable"] = [not r.warning and fits[name].diagnose().ok for name, r in results.items()]
    responses = {fit.outline.encoder.response.name for fit in fits.values()}
    return Comparison(table, _verdict(table, method, len(responses) > 1), method)


def _require_comparable(fits: Mapping[str, Fit]) -> None:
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


def stacking_weights(pointwise: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the mixture of the fits' predictions that has the highest elpd (Yao et al. 2018).

    `pointwise` holds the log densities as rows × fits, and `weights` counts each row's repeats.
    """
    from scipy import optimize

    density = np.exp(pointwise - pointwise.max(axis=1, keepdims=True))
    size, shares = density.shape[1], weights / weights.sum()

    # Adding Σw to the loss makes its minimum over w ≥ 0 sum to 1, with no constraint to impose.
    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        mixed = density @ w
        return w.sum() - shares @ np.log(mixed), 1 - (shares / mixed) @ density

    start, bounds = np.full(size, 1 / size), [(1e-12, None)] * size
    options = {"ftol": 1e-15, "gtol": 1e-10}
    found = optimize.minimize(loss, start, jac=True, bounds=bounds, options=options).x
    found[found < 1e-9] = 0
    return found / found.sum()


def _verdict(table: Table, method: str, converted: bool) -> Verdict:
    best, tied = table.index[0], list(table.index[table["tie"]])
    doubtful = list(table.index[~table["reliable"]])
    headline = f"'{best}' predicts best."
    if doubtful:
        headline = f"'{best}' ranks first, but the estimate is unreliable for {listing(doubtful)}."
    elif len(tied) > 1:
        headline = f"It is a tie: the data cannot tell {listing(tied)} apart as predictors."
    details = []
    for name, row in table.iloc[1:].iterrows():
        reading = "too little to tell them apart" if row["tie"] else "clearly worse"
        if name in doubtful or best in doubtful:
            reading = "no conclusion, because this rests on an unreliable estimate"
        details.append(
            f"'{name}' is {-row['elpd_diff']:.1f} behind, with standard error {row['dse']:.1f}: "
            f"{reading}."
        )
    if converted:
        details.append("The responses are transformed differently, so all are judged in raw units.")
    if doubtful and method == "leave-one-out":
        details.append(
            "loo() and diagnose() give the cause. If it is rows that loo() could not repair, allow "
            "more refits with compare(fits, refits=200), or use compare(fits, folds=10)."
        )
    elif doubtful:
        details.append("kfold() and diagnose() give the cause.")
    return Verdict("caution" if doubtful else "note", headline, tuple(details))
