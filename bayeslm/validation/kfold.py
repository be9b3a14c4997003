"""K-fold and leave-one-group-out cross-validation, by refitting."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.utils import ELPDDataLOOKFold

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing, whole
from bayeslm.families.base import Given
from bayeslm.formula.design import Design
from bayeslm.results.display import Verdict, count
from bayeslm.results.outcomes import log_jacobians
from bayeslm.results.predictive import Predictive, log_mean_exp, total_and_error, weights_of
from bayeslm.threads import refits
from bayeslm.validation.clusters import Labels, clusters_of
from bayeslm.validation.loo import describe_elpd
from bayeslm.validation.refits import refit

MOST_FOLDS = 500
_LEAST_EFFECTIVE_DRAWS = 4
"""A row's density is unreliable if it is, in effect, the average of fewer draws than this."""


@dataclass(frozen=True)
class Folds:
    """A division of the observations into folds."""

    size: int
    first: np.ndarray
    """The fold of each row, or of its first repeat."""
    further: np.ndarray | None
    """Rows × folds: how many further repeats of a weighted row each fold has. They are assigned at
    random. Shared evenly, they would make each training set a copy of the rows held out."""
    clusters: np.ndarray | None
    """Each row's group, if groups are kept whole."""

    @classmethod
    def of(cls, design: Design, folds: int | None, by: Labels | None, seed: int) -> Folds:
        """Shuffle the rows, or the groups in `by`. With no `folds`, each group is a fold."""
        design.require_every_row("K-fold cross-validation")
        rng, weights = np.random.default_rng(whole("seed", seed, 0)), weights_of(design.rows)
        if by is None:
            clusters, repeats = None, np.ceil(weights).astype(np.int64)
            first, units = rng.permutation(len(weights)), int(repeats.sum())
        else:
            clusters, repeats = clusters_of(design, by).codes, np.ones(len(weights), np.int64)
            units = int(clusters.max()) + 1
            first = rng.permutation(units)[clusters]
        size = units if folds is None else whole("folds", folds, 2)
        if size > units:
            kind = "rows" if by is None else "groups"
            raise BayeslmError(f"{size:,} folds need as many {kind}, and there are {units:,}.")
        if size > MOST_FOLDS:
            raise BayeslmError(
                f"That takes {size:,} refits, and the limit is {MOST_FOLDS}. Use fewer folds, such "
                "as kfold(10, by=...), which also keeps each group whole."
            )
        further = None
        if repeats.max() > 1:
            further = rng.multinomial(repeats - 1, np.full(size, 1 / size))
        return cls(size, first % size, further, clusters)

    @property
    def method(self) -> str:
        if self.clusters is not None and self.clusters.max() + 1 == self.size:
            return "leave-one-group-out"
        return f"{self.size}-fold"

    def share(self, fold: int) -> np.ndarray:
        """Return the share of each row's weight that a fold holds."""
        held = 1.0 * (self.first == fold)
        if self.further is None:
            return held
        return (held + self.further[:, fold]) / (1 + self.further.sum(axis=1))


@dataclass(kw_only=True, repr=False)
class KFold(ELPDDataLOOKFold):
    """ArviZ's K-fold result (`elpd`, `se`, `p`, `elpd_i`, `n_folds`), with more.

    Attributes
    ----------
    fold : pandas.Series
        The fold in which each row was held out; for a weighted row, its first repeat.
    unreliable : list
        The labels of the rows whose refit failed its diagnostics, or which lie so far from their
        prediction that only a few draws reach them.
    """

    fold: pd.Series
    unreliable: list
    verdict: Verdict

    def __str__(self) -> str:
        return str(self.verdict)


def summed(
    values: np.ndarray, weights: np.ndarray, n: float, clusters: np.ndarray | None
) -> tuple[float, float]:
    """Return the total over the rows and its standard error. Clusters are the independent units."""
    if clusters is None:
        return total_and_error(values, weights, n)
    total = float(weights @ values)
    departures = np.bincount(clusters, weights * (values - total / n))
    return total, float(np.sqrt(len(departures)) * departures.std(ddof=1))


def cross_validate(
    declaration: Declaration, predictive: Predictive, folds: Folds, seed: int
) -> KFold:
    """Predict the rows of each fold from a fit to the other folds."""
    problem, rows = declaration.problem, declaration.design.rows
    tasks = ((declaration, folds, fold, seed + 1 + fold) for fold in range(folds.size))
    elpd_i, doubtful = np.zeros(len(rows.X)), np.zeros(len(rows.X), bool)
    for fold, (held, density, trusted) in enumerate(refits(_held_out, tasks)):
        elpd_i[held] += folds.share(fold)[held] * density
        doubtful[held] |= ~trusted

    def in_sample(part: slice, given: Given) -> np.ndarray:
        return log_mean_exp(problem.family.log_likelihood(problem.y[part, None], given))

    optimism = problem.row_weights @ (predictive.by_row(rows, in_sample) - elpd_i)
    elpd_i += log_jacobians(declaration)
    elpd, se = summed(elpd_i, problem.row_weights, problem.n, folds.clusters)
    unreliable = rows.index[doubtful].tolist()
    return KFold(
        elpd=elpd,
        se=se,
        p=float(optimism),
        n_samples=len(predictive.beta),
        n_data_points=len(elpd_i),
        scale="log",
        warning=bool(unreliable),
        good_k=None,  # type: ignore[arg-type]  # ArviZ documents None for K-fold.
        elpd_i=xr.DataArray(elpd_i, {"row": rows.index.to_numpy()}),
        n_folds=folds.size,
        fold=pd.Series(folds.first, rows.index, name="fold"),
        unreliable=unreliable,
        verdict=_verdict(folds, elpd, se, unreliable),
    )


def _held_out(
    declaration: Declaration, folds: Folds, fold: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a fold's rows, their log predictive densities, and which of those can be trusted."""
    problem, rows, share = declaration.problem, declaration.design.rows, folds.share(fold)
    try:
        predictive, converged = refit(declaration, problem.row_weights * (1 - share), seed)
    except BayeslmError as error:
        raise BayeslmError(f"Without fold {fold} the model cannot be fitted. {error}") from None
    held, found = np.flatnonzero(share), []
    for part in np.array_split(held, 1 + len(held) // 100):
        likelihood = problem.family.log_likelihood(problem.y[part, None], predictive.at(rows, part))
        density = log_mean_exp(likelihood)
        effective = likelihood.shape[1] * np.exp(2 * density - log_mean_exp(2 * likelihood))
        found.append([density, effective])
    density, effective = np.hstack(found)
    return held, density, converged & (effective >= _LEAST_EFFECTIVE_DRAWS)


def _verdict(folds: Folds, elpd: float, se: float, unreliable: list) -> Verdict:
    details = [describe_elpd(elpd, se)]
    if folds.clusters is not None:
        details.append(
            "Each row was predicted without any row of its own group, so this is the accuracy for "
            "new groups. The standard error takes the groups as the independent units."
        )
    if unreliable:
        headline = (
            f"The {folds.method} estimate is unreliable for {count(len(unreliable), 'row')}: "
            f"{listing(unreliable, 5)}."
        )
        details.append(
            "Either their refit did not converge, or they lie so far from their prediction that "
            "few draws reach them and the estimate is too low. loo() repairs single outliers."
        )
        return Verdict("caution", headline, tuple(details))
    headline = f"The {folds.method} estimate, from {folds.size} refits, is reliable."
    return Verdict("pass", headline, tuple(details))
