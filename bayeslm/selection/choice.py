"""Choosing the penalty."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, unknown, warn, whole
from bayeslm.results.display import Shown, Table, Verdict, number
from bayeslm.selection import validation
from bayeslm.selection.marginal import marginal_curve
from bayeslm.selection.penalised import penalties_for, with_prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayeslm.model import Model

METHODS = {
    "cv": "K-fold cross-validation",
    "loo": "leave-one-out cross-validation",
    "marginal": "the marginal likelihood",
}


@dataclass(frozen=True, repr=False, eq=False)
class PenaltyChoice(Shown):
    """A penalty chosen from the data.

    Attributes
    ----------
    model : Model
        The model with that penalty.
    penalty : float
        Its λ.
    curve : pandas.DataFrame
        The `loss` and its `se` by penalty. For the marginal likelihood, `log_marginal` relative to
        its peak, by penalty or by scale, whichever the prior was written with.
    chosen : float
        The value of the curve's index that was chosen.
    penalty_min, penalty_1se : float or None
        The least loss's penalty, and the largest within one standard error of that loss.
    """

    method: str
    model: Model
    curve: Table
    chosen: float
    penalty_min: float | None = None
    penalty_1se: float | None = None

    @property
    def penalty(self) -> float:
        if self.curve.index.name == "penalty":
            return self.chosen
        return self.model.find_map().penalty or 0.0

    def plot(self) -> Figure:
        """The curve, with the choice marked."""
        from bayeslm.report.figures.penalty import curve

        return curve(self)

    def _shown(self) -> tuple[None, Verdict]:
        priors = self.model.declaration.priors
        scaling = ", on standardised columns" * bool(priors.standardize)
        details = [f"The chosen model has prior={priors.prior!r}{scaling}."]
        if self.penalty_min and self.penalty_1se:
            details.append(
                f"The loss is least at λ = {number(self.penalty_min)}, and within one standard "
                f"error of that up to λ = {number(self.penalty_1se)}."
            )
        details.append("Its posterior treats the penalty as known. A learned scale does not.")
        headline = f"By {METHODS[self.method]}, λ = {number(self.penalty)}."
        return None, Verdict("note", headline, tuple(details))


def choose(
    declaration: Declaration,
    model_of: Callable[[Declaration], Model],
    method: str,
    penalties: Any,
    folds: int,
    rule: str,
    seed: int,
) -> PenaltyChoice:
    """See `Model.choose_penalty`."""
    for kind, value, valid in (("method", method, METHODS), ("rule", rule, ("min", "1se"))):
        if value not in valid:
            raise unknown(kind, value, valid)
    if method == "marginal":
        if penalties is not None or rule != "min":
            raise BayeslmError(
                "The marginal likelihood is maximised, so it takes no penalties or rule."
            )
        curve, chosen, form = marginal_curve(declaration)
        return PenaltyChoice(method, model_of(with_prior(declaration, **form)), curve, chosen)

    declaration.design.require_every_row("Cross-validation", ', or use method="marginal"')
    open_ended = with_prior(declaration, penalty=1.0)
    values = penalties_for(open_ended, penalties)
    if method == "loo":
        losses = validation.leave_one_out(open_ended, values)
    else:
        losses = validation.k_fold(
            open_ended, values, whole("folds", folds, 2), whole("seed", seed, 0)
        )
    curve = Table(losses, pd.Index(values, name="penalty"), ["loss", "se"])
    best = int(np.nanargmin(losses[:, 0]))
    if penalties is not None and len(values) > 1 and best in (0, len(values) - 1):
        warn("The loss is least at an end of the penalties given, so the best may lie beyond it.")
    least, cautious = float(values[best]), float(values[losses[:, 0] <= losses[best].sum()][0])
    chosen = least if rule == "min" else cautious
    model = model_of(with_prior(declaration, penalty=chosen))
    return PenaltyChoice(method, model, curve, chosen, least, cautious)
