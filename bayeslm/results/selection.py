"""Which predictors matter: shrinkage factors, and the smallest submodel that predicts as well."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing, whole
from bayeslm.mcmc.choice import brief_run
from bayeslm.mcmc.variances import prior_variances
from bayeslm.results.display import Checked, Table, Verdict, count
from bayeslm.results.predictive import Predictive, mean_and_error
from bayeslm.results.projection import forward_search, project, training_problem
from bayeslm.results.summary import summarise
from bayeslm.spec.problem import Problem
from bayeslm.threads import refits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_TERMS = 30


def shrinkage(
    declaration: Declaration, predictive: Predictive, scales: np.ndarray, seed: int
) -> pd.Series:
    """The posterior mean of κ = 1 / (1 + prior variance × information) (Carvalho et al. 2010)."""
    problem, keep = declaration.problem, predictive.thinning(1000)
    theta, sigma = problem.parameters(predictive.beta[keep]), predictive.noise[keep]
    variances = prior_variances(problem, theta, sigma, scales[keep], np.random.default_rng(seed))
    local = problem.linearised(
        theta.mean(axis=0), float(np.median(sigma)), float(np.median(predictive.shape))
    )
    first = int(problem.has_intercept)
    information = local.factor.n * local.factor.sd**2 / sigma[:, None] ** 2
    factors = np.mean(1 / (1 + variances[:, first:] * information), axis=0)
    return pd.Series(factors, list(declaration.names[first:]), name="shrinkage")


@dataclass(frozen=True, repr=False, eq=False)
class Selection(Checked):
    """The smallest submodel that predicts as well as the full one.

    Attributes
    ----------
    table : pandas.DataFrame
        For each number of terms, the `term` that enters, the cross-validated squared error
        `loss`, its `excess` over the full model's, and the standard error `se` of that.
    selected : list of str
    coef : pandas.DataFrame
        The posterior, projected on the selected terms.
    """

    selected: list[str]
    coef: Table

    def plot(self) -> Figure:
        """The excess loss against the number of terms."""
        return import_module("bayeslm.report.figures.structure").selection(self)


def _fold_losses(
    problem: Problem, terms: list[np.ndarray], most: int, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Test rows × (each size, then the full model). The fit and the search see only `train`."""
    inner, kept = training_problem(problem, train)
    # Each term's columns are renumbered among those that the fold keeps.
    terms = [np.searchsorted(kept, term[np.isin(term, kept)]) for term in terms]
    terms = [term for term in terms if len(term)]
    theta = np.zeros((1, inner.size))
    if inner.size:
        theta = inner.parameters(brief_run(inner).beta.mean(axis=(0, 1)))[None]
    order = forward_search(inner, theta[0], terms, min(most, len(terms))) if terms else []
    columns = (np.concatenate([[], *(terms[i] for i in order[:size])]) for size in range(most + 1))
    fits = np.array([*(project(inner, theta, chosen)[0] for chosen in columns), theta[0]])
    response = problem.y if problem.offset is None else problem.y - problem.offset
    return (response[test, None] - problem.matrix(test)[:, kept] @ fits.T) ** 2


def select(
    declaration: Declaration, predictive: Predictive, most: int | None, folds: int, seed: int
) -> Selection:
    """See `Fit.select`."""
    from sklearn.model_selection import KFold

    problem, first = declaration.problem, declaration.problem.has_intercept
    named = {name: np.array(c) + first for name, c in declaration.design.encoder.terms.items() if c}
    if not problem.family.least_squares or problem.groups or not named:
        raise BayeslmError("Selection needs a Gaussian model with predictors and no group effects.")
    declaration.design.require_every_row("Selection")
    if whole("folds", folds, 2) > len(problem.y) / 2:
        raise BayeslmError(f"{folds} folds need at least {2 * folds} rows.")
    names, terms = list(named), list(named.values())
    most = min(MOST_TERMS if most is None else whole("max_terms", most, 1), len(terms))
    losses = np.empty((len(problem.y), most + 2))
    splits = list(KFold(folds, shuffle=True, random_state=seed % 2**32).split(problem.y))
    found = refits(_fold_losses, ((problem, terms, most, *split) for split in splits))
    losses[np.concatenate([test for _, test in splits])] = np.vstack(found)

    theta, weights = problem.parameters(predictive.beta), problem.row_weights
    order = forward_search(problem, theta.mean(axis=0), terms, most)
    rows = [
        (weights @ loss / problem.n, *mean_and_error(loss - losses[:, -1], weights))
        for loss in losses.T[:-1]
    ]
    table = Table(rows, pd.RangeIndex(most + 1, name="terms"), ["loss", "excess", "se"])
    table.insert(0, "term", ["", *(names[i] for i in order)])
    enough = table.index[table["excess"] <= table["se"] + 1e-9 * table["loss"]]
    size = int(enough[0]) if len(enough) else most
    selected = [names[i] for i in order[:size]]
    columns = np.concatenate([np.zeros(0, int), *(terms[i] for i in order[:size])])
    kept = np.r_[np.arange(int(first)), columns]
    beta = problem.coefficients(project(problem, theta, columns)).T[kept, None]
    coef = summarise(beta, [declaration.names[j] for j in kept], 0.95) if len(kept) else Table()
    return Selection(table, _verdict(selected, len(names), bool(len(enough))), selected, coef)


def _verdict(selected: list[str], terms: int, enough: bool) -> Verdict:
    details = (
        "A submodel counts as good as the full one if its cross-validated error is no more than "
        "one standard error higher. The fit and the search are repeated in every fold.",
        "A term left out may still have an effect: others may carry the same information.",
    )
    if not enough:
        headline = f"No submodel of up to {len(selected)} terms predicts as well as all {terms:,}."
    elif selected:
        headline = f"{len(selected):,} of {count(terms, 'term')} predict as well as all: "
        headline += f"{listing(selected, 12)}."
    else:
        headline = "The predictors together predict no better than none."
    return Verdict("note", headline, details)
