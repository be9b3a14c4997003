"""The methods of a fit that say what the predictors and the groups do."""

from typing import TYPE_CHECKING, Any

from bayeslm.fit.base import FitBase
from bayeslm.report.figures import figures
from bayeslm.results import groups, statement
from bayeslm.results.display import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Effects(FitBase):
    """Effects of predictors and of groups."""

    def group_effects(self, prob: float = 0.95) -> Table:
        """Each group's departure from the average, indexed by term and group."""
        return groups.group_effects(self.outline.encoder, self.samples.effects, prob)

    def probability(self, claim: str) -> float:
        """The posterior probability of a statement such as `"x1 > x2"` or `"abs(x1) < 0.1"`."""
        return statement.probability(claim, self.names, self.samples.parameters())

    def plot_effects(self, prob: float = 0.95) -> Figure:
        """The largest effects, each for one standard deviation of its column."""
        return figures("coefficients").effects(self, prob)

    def plot_effect(self, predictor: str, prob: float = 0.95, **at: Any) -> Figure:
        """The response against one predictor, with bands for its mean and for a new observation.

        The other predictors are at their medians or commonest levels, unless `at` sets them.
        """
        return figures("effect").effect(self, predictor, prob, at)

    def plot_groups(self, term: str | None = None, prob: float = 0.95) -> Figure:
        """Each group's effect for a term such as "1|g", pooled and from its own rows alone."""
        return figures("structure").pooling(self, term, prob)
