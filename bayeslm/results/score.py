"""How well a fit predicts rows that it has not seen."""

import warnings
from dataclasses import replace

import numpy as np

from bayeslm.declaration.keywords import Priors
from bayeslm.declaration.resolve import Declaration, declare
from bayeslm.errors import BayeslmError, BayeslmWarning
from bayeslm.formula.design import Rows
from bayeslm.mcmc.base import silent
from bayeslm.mcmc.sampling import sample
from bayeslm.results.display import Table
from bayeslm.results.posterior import Outline
from bayeslm.results.prediction import Predictor
from bayeslm.results.predictive import log_mean_exp, mean_and_error, weights_of
from bayeslm.spec.draws import Draws


def sample_baseline(declaration: Declaration, seed: int) -> Draws:
    """Draws of the default model with an intercept and no predictor, on the same rows."""
    design = declaration.design
    outline = Outline.of(declaration).without_predictors()
    null = replace(
        design, encoder=outline.encoder, rows=_without_predictors(design.fitted_rows), whole=None
    )
    # The model's own intercept prior is what makes a response with one outcome usable.
    priors = (
        Priors(intercept=declaration.priors.intercept)
        if np.ptp(declaration.problem.y) == 0
        else Priors()
    )
    problem = declare(null, outline.family, priors).problem
    return sample(problem, outline.coefficients, "auto", 1000, 2, seed, silent).draws


def _without_predictors(rows: Rows) -> Rows:
    return replace(rows, X=rows.X[:, :0], groups=(), unseen=None)


def score(ours: Predictor, baseline: Predictor, rows: Rows, prob: float) -> Table:
    """Each loss's mean over the rows and its standard error, beside the baseline's."""
    if not len(rows.X):
        raise BayeslmError("No row is complete, so there is nothing to score.")
    weights = weights_of(rows)
    losses = _losses(ours, rows, prob)
    with warnings.catch_warnings(action="ignore", category=BayeslmWarning):
        reference = _losses(baseline, _without_predictors(rows), prob)
    table = [
        (*mean_and_error(losses[name], weights), *mean_and_error(reference[name], weights))
        for name in losses
    ]
    return Table(table, list(losses), ["value", "se", "baseline", "baseline_se"])


def _losses(predictor: Predictor, rows: Rows, prob: float) -> dict[str, np.ndarray]:
    """Row by row, in the response's own units."""
    assert rows.y is not None
    family, response = predictor.predictive.family, rows.y[:, None]
    density = predictor.predictive.by_row(
        rows, lambda part, given: log_mean_exp(family.log_likelihood(response[part], given))
    )
    if predictor.undoes:
        density += predictor.encoder.response.log_jacobian(rows.y)
    y = predictor.raw(rows.y)
    mean, _, _, lower, upper = predictor.intervals(rows, prob).T
    if family.binary:
        # The posterior mean probability is the whole predictive distribution of one trial.
        trials = 1.0 if rows.trials is None else np.maximum(rows.trials, 1)
        wrong = np.where(mean / trials > 0.5, trials - y, y) / trials
        return {"zero_one_loss": wrong, "log_loss": -density, "squared_loss": (y - mean) ** 2}
    covered = (lower <= y) & (y <= upper)
    return {"squared_loss": (y - mean) ** 2, "nlpd": -density, "coverage": covered.astype(float)}
