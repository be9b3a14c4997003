"""The MAP estimate, with the penalty that it implies."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import listing
from bayeslm.mode.point import Point
from bayeslm.priors.base import PenaltyPrior
from bayeslm.results.arguments import Column, Data, passed
from bayeslm.results.display import Shown, Table, Verdict, count, number
from bayeslm.results.equivalents import advice, equivalents
from bayeslm.results.posterior import Outline
from bayeslm.results.prediction import Predictor
from bayeslm.results.predictive import Predictive, group_draws
from bayeslm.spec.parameters import Positive
from bayeslm.spec.separation import separating

NO_MODE = (
    "The horseshoe has no mode: its density is infinite wherever a coefficient is zero. Use the "
    "posterior's mean or median, and select() to find the predictors that matter."
)
_SCALING = {
    "raw": "",
    "standardised": ", on standardised columns",
    "unexplained": ", on columns divided by column_scales",
}


def separated_columns(declaration: Declaration) -> list[str]:
    """The coefficients that the data alone would send to infinity."""
    problem = declaration.problem
    return [declaration.names[j] for j in separating(problem, np.arange(problem.size))]


@dataclass(frozen=True, repr=False, eq=False)
class Mode(Shown):
    """The joint mode of the coefficients and the noise.

    Attributes
    ----------
    coef : pandas.Series
        In the data's units, with exact zeros under a Laplace prior.
    sigma, shape : float or None
        The noise, and the family's shape (ν or alpha), where it has them.
    separated : list of str
        Coefficients that the data alone would send to infinity.
    penalty : float or None
        The λ of RSS + λ·pen(β) that the slopes' shared prior implies; 0 for a flat prior.
    equivalents : dict
        The same fit as `sklearn_alpha`, `statsmodels_alpha` and `glmnet_lambda`, for columns
        divided by `column_scales`. Empty where no single penalty gives the fit. The intercept is
        not penalised, so statsmodels needs a list that starts with 0; `notes` has the call.
    converged : bool
        Whether the optimality conditions hold.
    held : dict
        The parameters that have no mode, and the posterior medians at which they were held.
    other_modes : tuple of Mode
        Lower local modes.
    unique : bool
        False where dependent columns can share their coefficients in many ways.
    notes : tuple of str
        All of that in words.
    """

    declaration: Declaration
    point: Point

    _digits = 6

    @property
    def coef(self) -> pd.Series:
        beta = self.point.problem.coefficients(self.point.theta)
        return pd.Series(beta, index=list(self.declaration.names), name="map")

    @property
    def sigma(self) -> float | None:
        return self.point.sigma if self.point.problem.family.noise else None

    @property
    def shape(self) -> float | None:
        return self.point.shape if self.point.problem.family.shape else None

    @cached_property
    def separated(self) -> list[str]:
        return separated_columns(self.declaration)

    @property
    def parameters(self) -> np.ndarray:
        """The coefficients, then σ and the shape unless fixed; NaN for each scale or sd."""
        problem = self.declaration.problem
        pairs = zip(problem.nuisance, (self.point.sigma, self.point.shape), strict=True)
        nuisance = [value for unknown, value in pairs if isinstance(unknown, Positive)]
        unheld = len(problem.learned) + sum(group.size for group in problem.groups)
        return np.r_[self.coef, nuisance, [np.nan] * unheld]

    @property
    def converged(self) -> bool:
        return self.point.converged

    @property
    def unique(self) -> bool:
        return len(self.point.interchangeable) == 0

    @property
    def other_modes(self) -> tuple[Mode, ...]:
        return tuple(Mode(self.declaration, other) for other in self.point.others)

    @property
    def zeros(self) -> list[str]:
        """The coefficients that the prior's kink holds at exactly its centre."""
        l1, _ = self.point.problem.penalties(self.point.theta, self.point.sigma or 1.0)
        at_kink = (l1 > 0) & (self.point.theta == self.point.problem.loc)
        return [self.declaration.names[j] for j in np.flatnonzero(at_kink)]

    @property
    def estimator(self) -> str:
        """What the mode is: such as "ridge", "lasso" or "least squares"."""
        priors = {type(block.prior) for block in self.point.problem.penalised}
        plain = "least squares" if self.point.problem.family.least_squares else "maximum likelihood"
        if not priors or not self.point.sigma:
            return plain
        mixed = f"penalised {plain}"
        return getattr(priors.pop(), "estimator", mixed) if len(priors) == 1 else mixed

    @property
    def penalty(self) -> float | None:
        if (shared := self.declaration.shared) is None:
            return None
        block = self.point.problem.blocks[shared]
        if not block.prior.proper or not self.point.sigma:
            return 0.0
        if not isinstance(block.prior, PenaltyPrior):
            return None
        assert not isinstance(block.scale, Positive)
        return block.prior.implied_penalty(block.scale, self.point.sigma)

    @property
    def column_scales(self) -> pd.Series:
        """What each column is divided by before the penalty applies."""
        problem = self.point.problem
        unit = np.ones(problem.size)
        for block in problem.blocks:
            unit[block.columns] = block.unit
        return pd.Series(unit, index=list(self.declaration.names)).iloc[
            int(problem.has_intercept) :
        ]

    @property
    def equivalents(self) -> dict[str, float]:
        problem, penalty = self.point.problem, self.penalty
        alone = len(problem.blocks) == 1 + problem.has_intercept and len(problem.penalised) == 1
        if not (alone and penalty) or problem.loc.any() or self.declaration.problem.groups:
            return {}
        return equivalents(problem, penalty)

    @property
    def held(self) -> dict[str, float]:
        if not self.point.sigma:
            return {}
        asked, solved = self.declaration.problem, self.point.problem
        held: dict[str, Any] = {
            "scale" if role.term is None else f"scale[{role.term}]": block.scale
            for before, block, role in zip(
                asked.blocks, solved.blocks, self.declaration.roles, strict=True
            )
            if isinstance(before.scale, Positive)
        }
        if self.point.held_groups is not None:
            names = Outline.of(self.declaration).group_parameters
            held |= dict(zip(names, self.point.held_groups.tolist(), strict=True))
        if isinstance(asked.noise, Positive) and not isinstance(solved.noise, Positive):
            held["sigma"] = self.point.sigma
        return held

    @property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if self.penalty and (shared := self.declaration.shared) is not None:
            scaling = _SCALING[self.declaration.roles[shared].scaling]
            notes.append(f"The prior implies the penalty λ = {number(self.penalty, 6)}{scaling}.")
        if same := self.equivalents:
            notes.append(advice(self.point.problem, same, self.estimator))
        if zeros := self.zeros:
            centre = "the prior's centre" if self.point.problem.loc.any() else "zero"
            notes.append(
                f"{count(len(zeros), 'coefficient')} at exactly {centre}: {listing(zeros)}."
            )
        return (*notes, *self.caveats)

    @property
    def caveats(self) -> tuple[str, ...]:
        """The notes that say this is not simply the one highest point."""
        notes = []
        if not self.point.sigma:
            notes.append("The model fits every row exactly, so σ is 0 and there is no posterior.")
        if held := self.held:
            falling = " or ".join(name for name in held if not name.startswith("cor("))
            values = " and ".join(f"{name} = {number(value)}" for name, value in held.items())
            notes.append(
                f"There is no joint mode: the density grows without bound as {falling} "
                f"goes to 0. This is the mode given {values}, the posterior "
                f"median{'s' * (len(held) > 1)}."
            )
        for other in self.other_modes:
            active = len(self.column_scales) - len(other.zeros)
            drop = number(self.point.log_density - other.point.log_density, 3)
            notes.append(
                f"There is another mode, lower by {drop} in log density, with σ = "
                f"{number(other.point.sigma)} and {count(active, 'non-zero slope')}."
            )
        if len(tied := self.point.interchangeable):
            notes.append(
                f"The mode is not unique: {listing(self.declaration.names[j] for j in tied)} are "
                "linearly dependent, and can share their effect in other ways with the same fit."
            )
        if self.point.effects is not None:
            notes.append(
                "The group effects are at their mode too, and the check takes them as given."
            )
        elif any(
            block.prior.proper and not isinstance(block.prior, PenaltyPrior)
            for block in self.point.problem.blocks[self.point.problem.has_intercept :]
        ):
            notes.append(
                "A heavy-tailed prior can have many modes. This is the highest that was found."
            )
        if self.separated:
            notes.append(
                f"There is separation: the data alone would make {listing(self.separated)} "
                "infinite, and only the prior bounds the estimate."
            )
        if not self.converged:
            notes.append("The optimality conditions do not hold, so do not rely on this mode.")
        return tuple(notes)

    def predict(
        self,
        new: Data,
        *,
        offset: Column | None = None,
        trials: Column | None = None,
        sigma: Column | None = None,
        weights: Column | None = None,
    ) -> pd.Series:
        """Predict each row's expected response at the mode.

        Parameters
        ----------
        new : frame, dict of columns, array or path
            The rows to predict.
        offset, trials, sigma, weights : column name, number or array, optional
            As in `Fit.predict`.

        Returns
        -------
        pandas.Series
            A row with a missing value gets NaN.

        Examples
        --------
        >>> import bayeslm as blm
        >>> mode = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).find_map()
        >>> mode.predict({"bmi": [20, 30]}).round(-1).tolist()
        [90.0, 190.0]
        """
        encoder, family = self.declaration.design.encoder, self.declaration.problem.family
        groups: Any = ()
        if self.point.effects is not None:  # At the mode a new group's effects are zero.
            found = group_draws(encoder, self.point.effects, self.point.held_groups)
            groups = tuple(replace(group, roots=0 * group.roots) for group in found)
        single = Predictive(
            family,
            self.coef.to_numpy()[None],
            np.array([self.point.sigma]),
            np.array([self.point.shape]),
            groups,
        )
        predictor = Predictor(single, encoder, 0)
        columns = passed(offset=offset, trials=trials, sigma=sigma, weights=weights)
        return predictor.apply(predictor.plug_in, new, "fitted", **columns)

    def _shown(self) -> tuple[Table, Verdict]:
        shape = self.point.problem.family.shape
        values = [] if self.sigma is None else [f"σ = {number(self.sigma, 6)}"]
        values += [f"{shape.name} = {number(self.point.shape, 6)}"] if shape else []
        headline = f"The MAP is {self.estimator}{', with ' * bool(values)}{' and '.join(values)}."
        return Table(self.coef), Verdict("note", headline, self.notes)
