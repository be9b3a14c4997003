"""Cross-validated loss along the penalty."""

import warnings
from dataclasses import replace

import numpy as np

from bayeslm.declaration.resolve import Declaration, declare
from bayeslm.errors import BayeslmError
from bayeslm.families.base import Given
from bayeslm.formula.design import Design, Rows, from_formula
from bayeslm.mcmc.choice import brief_run
from bayeslm.mode.path import path_points, ridge_loo_residuals
from bayeslm.results.predictive import Predictive, mean_and_error
from bayeslm.results.projection import training_problem
from bayeslm.selection.penalised import shared_prior
from bayeslm.threads import refits

MOST_REFITS = 2000


def k_fold(declaration: Declaration, penalties: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """The mean loss at each penalty and its standard error, over shuffled folds."""
    from sklearn.model_selection import KFold, StratifiedKFold

    problem = declaration.problem
    if folds > (rows := len(problem.y)):
        raise BayeslmError(f"{folds:,} folds need as many rows, and there are {rows:,}.")
    if folds > MOST_REFITS:
        raise BayeslmError(
            f"{folds:,} refits are more than the limit of {MOST_REFITS:,}. Use method='cv'."
        )
    classes = problem.yes_or_no and folds <= rows / 2
    splitter = (StratifiedKFold if classes else KFold)(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        splits = splitter.split(problem.X, problem.y)
        scored = refits(_fold, ((declaration, penalties, *split) for split in splits))
    totals, sizes = (np.array(part) for part in zip(*(s for s in scored if s[1]), strict=True))
    mean = totals.sum(axis=0) / sizes.sum()
    variance = sizes @ (totals / sizes[:, None] - mean) ** 2 / sizes.sum()
    return np.column_stack([mean, np.sqrt(variance / max(len(sizes) - 1, 1))])


def leave_one_out(declaration: Declaration, penalties: np.ndarray) -> np.ndarray:
    """As `k_fold`. Ridge has a closed form; anything else is refitted for each row."""
    problem, b = declaration.problem, declaration.shared
    assert b is not None
    residuals = ridge_loo_residuals(problem, b, penalties)
    if residuals is None:
        return k_fold(declaration, penalties, len(problem.y), 0)
    usable = np.isfinite(residuals).all(axis=1)
    return np.array(
        [mean_and_error(r**2, problem.row_weights[usable]) for r in residuals[usable].T]
    )


def _arrays(design: Design, rows: np.ndarray) -> dict:
    """The weights, offset and trials, as they were given, for some of the rows."""
    return {
        role: design.arrays[role][rows] if source is None else source
        for role, source in design.encoder.sources.items()
    }


def _fold(
    declaration: Declaration, penalties: np.ndarray, train: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the test rows' total loss at each penalty, and their total weight."""
    design, problem = declaration.design, declaration.problem
    try:
        own = _declared_on(declaration, train)
        rows = _test_rows(own.design, design, test)
        fold, shared, kept = own.problem, own.shared, np.arange(own.problem.size)
    except BayeslmError:
        # The training rows lack a level, or have too few distinct values for some transform. They
        # get the whole model's columns instead, so that every test row is still scored.
        assert declaration.shared is not None
        rows = _test_rows(design, design, test)
        fold, kept = training_problem(problem, train)
        penalised = problem.blocks[declaration.shared].columns
        firsts = (kept[block.columns[0]] for block in fold.blocks)
        shared = next((b for b, first in enumerate(firsts) if first in penalised), None)
    if shared is None:  # No penalised column varies, so every penalty gives the same loss.
        return np.zeros(len(penalties)), 0.0
    # As scikit-learn does, keep ridge's λ and the lasso's λ/n.
    share = fold.n / problem.n if shared_prior(declaration).exponent == 1 else 1.0
    theta, nuisance = path_points(fold, shared, share * penalties, brief_run)
    beta = np.zeros((len(penalties), rows.X.shape[1] + problem.has_intercept))
    beta[:, kept] = fold.coefficients(theta)
    rows = replace(rows, weights=problem.row_weights[test])
    return _loss(Predictive(problem.family, beta, *nuisance.T), rows)


def _declared_on(declaration: Declaration, train: np.ndarray) -> Declaration:
    """Declare the model afresh, so that its scaling and formula state come from `train` alone."""
    design, family = declaration.design, declaration.problem.family
    classes = design.encoder.response.classes
    coding: dict = {"binary": family.binary, "event": classes[1] if classes else None}
    inner = from_formula(
        design.encoder.parsed, design.frame.iloc[train], **_arrays(design, train), **coding
    )
    return declare(inner, family, declaration.priors)


def _test_rows(learned: Design, design: Design, test: np.ndarray) -> Rows:
    return learned.encoder.encode(design.frame.iloc[test], response=True, **_arrays(design, test))


def _loss(modes: Predictive, rows: Rows) -> tuple[np.ndarray, float]:
    """Squared error for a Gaussian response, and otherwise the negative log likelihood."""
    assert rows.y is not None
    assert rows.weights is not None
    family, response = modes.family, rows.y[:, None]

    def losses(part: slice, given: Given) -> np.ndarray:
        y = response[part]
        return (y - family.mean(given)) ** 2 if family.normal else -family.log_likelihood(y, given)

    return modes.total(rows, losses), float(rows.weights.sum())
