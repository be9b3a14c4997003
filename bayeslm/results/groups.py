"""Each group's effects, and how far they were pooled."""

import numpy as np
import pandas as pd

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError
from bayeslm.formula.encoder import Encoder
from bayeslm.mode.grouped_mode import conditioned
from bayeslm.results.predictive import Predictive
from bayeslm.results.summary import Estimates
from bayeslm.spec.draws import Draws


def effect_index(encoder: Encoder) -> pd.MultiIndex:
    """The term and the group of each effect."""
    pairs = [
        (f"{effect}|{coding.factor}", label)
        for coding in encoder.groups
        for label in coding.labels
        for effect in coding.effects
    ]
    return pd.MultiIndex.from_tuples(pairs, names=["term", "group"])


def group_effects(encoder: Encoder, draws: Draws, total: bool) -> Estimates:
    """Return each group's departure from the average; with `total`, plus that average."""
    if draws.effects is None:
        raise BayeslmError("The formula has no group effects, such as (1 | g).")
    index = effect_index(encoder)
    effects = draws.effects.reshape(-1, len(index)).T
    if total:
        effects = effects + _averages(encoder, draws.beta.reshape(effects.shape[1], -1).T)
    order = np.argsort(pd.factorize(index.get_level_values(0))[0], kind="stable")
    return Estimates(effects[order], index[order])


def _averages(encoder: Encoder, beta: np.ndarray) -> np.ndarray:
    """Return the draws of the coefficient about which each group effect varies.

    It is zero for an effect that the formula has only inside a bracket.
    """
    columns = ["1", *encoder.names] if encoder.intercept else list(encoder.names)
    averages = []
    for coding in encoder.groups:
        own = np.zeros((len(coding.effects), beta.shape[1]))
        for place, effect in enumerate(coding.effects):
            if effect in columns:
                own[place] = beta[columns.index(effect)]
            elif _coded_otherwise(encoder, effect):
                raise BayeslmError(
                    f"The group effect '{effect}|{coding.factor}' has no coefficient to add to, "
                    "since the rest of the formula codes its factor in another way. For each "
                    f"group's own means, use means(..., by='{coding.factor}')."
                )
        averages.append(np.tile(own, (len(coding.cells), 1)))
    return np.concatenate(averages)


def _coded_otherwise(encoder: Encoder, effect: str) -> bool:
    """Whether the coefficients span an effect that is not one of them, as 1 + f spans 0 + f."""
    if effect == "1":
        return any(term in encoder.levels for term in encoder.terms)
    return any(effect.startswith(f"{term}[") for term in encoder.terms)


def unpooled_effects(declaration: Declaration, predictive: Predictive) -> pd.Series:
    """Each effect from its own group's rows alone, with everything else at its posterior mean.

    It is one Newton step with no prior, which for a Gaussian model is least squares.
    """
    problem, effects = (
        declaration.problem,
        np.concatenate([g.effects.mean(axis=2).ravel() for g in predictive.groups]),
    )
    here, theta = conditioned(problem, effects), problem.parameters(predictive.beta.mean(axis=0))
    working, weights = here.working(theta, np.median(predictive.noise), np.median(predictive.shape))
    residual, steps = working - here.matrix() @ theta, []
    for group in problem.groups:
        squares = np.zeros((group.count, group.width, group.width))
        weighted = group.values * weights[:, None]
        np.add.at(squares, group.codes, weighted[:, :, None] * group.values[:, None, :])
        pull = (group.matrix().T @ (weights * residual)).reshape(group.count, group.width, 1)
        step = (np.linalg.pinv(squares) @ pull)[..., 0]
        step[np.linalg.matrix_rank(squares) < group.width] = np.nan
        steps.append(step.ravel())
    return pd.Series(effects + np.concatenate(steps), effect_index(declaration.design.encoder))
