"""The methods of a fit that say what the predictors do: means, contrasts and slopes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from bayeslm.effects.curves import population_groups
from bayeslm.effects.estimands import PAIRS, SCALES, Question
from bayeslm.effects.questions import ask, columns_in, require_subgroups, settings_of
from bayeslm.errors import BayeslmError, warn
from bayeslm.fit.parameters import Parameters
from bayeslm.formula.design import Design
from bayeslm.formula.parser import columns_of
from bayeslm.report.figures import figures
from bayeslm.results.arguments import At, By, Column, Data, Values, require_choice
from bayeslm.results.display import Table, count
from bayeslm.results.prediction import is_noisy
from bayeslm.results.predictive import Groups
from bayeslm.results.summary import Estimates, tails

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NUMERIC_CURVES = 7


class Effects(Parameters):
    """Effects of predictors, in the response's own units."""

    def means(
        self,
        predictor: str | None = None,
        *,
        at: At | None = None,
        by: By | None = None,
        scale: str = "response",
        data: Data | None = None,
        weights: Column | None = None,
        balanced: bool = False,
        groups: Groups = "fitted",
        prob: float = 0.95,
        rope: Sequence[float] | None = None,
        draws: bool = False,
    ) -> Table:
        """Average the expected response over the rows, with a predictor set to chosen values.

        Parameters
        ----------
        predictor : str, optional
            The column to set in every row. Without one, the rows are taken as they are.
        at : list or dict, optional
            The predictor's values: by default a factor's levels, or a number's quartiles. A dict
            may set other predictors too, and each combination gets a row.
        by : str or list of str, optional
            Average within each subgroup of these columns.
        scale : {"response", "link"}
            Average the expected response, which for events is a probability, or the linear
            predictor.
        data : frame, dict of columns or path, optional
            The rows to average over. By default they are the rows that the model used.
        weights : column name or array, optional
            How much each row counts. By default, its weight in the model times its trials.
        balanced : bool
            Average over every combination of levels with equal weights, with numeric predictors
            at their means, as emmeans does.
        groups : {"fitted", "typical", "new"}
            Use each row's own group effects, set them to zero, or average over their distribution.
        prob : float
            The probability of the equal-tailed intervals.
        rope : pair of floats, optional
            A region of practical equivalence, whose posterior probability is `in_rope`.
        draws : bool
            Return the draws, with a row for each draw and a column for each quantity.

        Returns
        -------
        Table
            `mean`, `sd`, `lower`, `median`, `upper` and `p_positive` for each value and subgroup.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("change ~ arm * sex", blm.datasets.load("trial")).sample(seed=1)
        >>> fit.means("arm").index.tolist()
        ['placebo', 'low', 'high']
        """
        require_choice("scale", scale, ("response", "link"))
        question = self._ask(predictor, at, by, scale, data, weights, balanced, groups, prob)
        return _answer(question.means(predictor), prob, rope, draws)

    def contrasts(
        self,
        predictor: str,
        *,
        at: At | None = None,
        by: By | None = None,
        pairs: str = "reference",
        scale: str = "difference",
        data: Data | None = None,
        weights: Column | None = None,
        balanced: bool = False,
        groups: Groups = "fitted",
        prob: float = 0.95,
        rope: Sequence[float] | None = None,
        draws: bool = False,
    ) -> Table:
        """Compare the means at different values of a predictor.

        Parameters
        ----------
        predictor : str
            The column whose effect is wanted.
        at : list or dict, optional
            The values to compare: by default a factor's levels. A number with no values is
            compared at each row's own value and at one unit more. A dict may set other predictors.
        pairs : {"reference", "adjacent", "all"}
            Compare each value with the reference level (or the first of `at`), with the value
            before it, or with every other.
        scale : {"difference", "ratio", "odds_ratio", "link"}
            The difference of the two means, their ratio, the ratio of their odds, or the difference
            of the average linear predictors.
        by, data, weights, balanced, groups, prob, rope, draws
            As in `means`.

        Returns
        -------
        Table
            The columns of `means`, in rows labelled "b - a" or "b / a". For a ratio, `p_positive`
            is the probability that it is above 1.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("change ~ arm * sex", blm.datasets.load("trial")).sample(seed=1)
        >>> fit.contrasts("arm", rope=(-2, 2)).index.tolist()
        ['low - placebo', 'high - placebo']
        """
        require_choice("choice of pairs", pairs, PAIRS)
        require_choice("scale", scale, SCALES)
        if scale == "odds_ratio" and not self.outline.family.binary:
            raise BayeslmError(
                f"An odds ratio compares probabilities, and a {self.outline.family.name} model has "
                "none. For a ratio of means, use the scale 'ratio'."
            )
        question = self._ask(predictor, at, by, scale, data, weights, balanced, groups, prob)
        return _answer(question.contrasts(predictor, pairs, scale), prob, rope, draws)

    def slopes(
        self,
        predictor: str,
        *,
        at: At | None = None,
        by: By | None = None,
        scale: str = "response",
        data: Data | None = None,
        weights: Column | None = None,
        balanced: bool = False,
        groups: Groups = "fitted",
        prob: float = 0.95,
        rope: Sequence[float] | None = None,
        draws: bool = False,
    ) -> Table:
        """Average the derivative of the expected response with respect to a numeric predictor.

        Parameters
        ----------
        predictor : str
            The column, in its own units, whatever the formula does to it. Time is in days.
        at : list or dict, optional
            Where to take the derivative: by default at each row's own value. A dict may set other
            predictors.
        by, scale, data, weights, balanced, groups, prob, rope, draws
            As in `means`.

        Returns
        -------
        Table
            The columns of `means`, in one row, or in a row for each value and subgroup.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("change ~ age * sex", blm.datasets.load("trial")).sample(seed=1)
        >>> fit.slopes("age", by="sex").index.tolist()
        ['female', 'male']
        """
        require_choice("scale", scale, ("response", "link"))
        question = self._ask(predictor, at, by, scale, data, weights, balanced, groups, prob)
        return _answer(question.slopes(predictor), prob, rope, draws)

    def plot_effect(
        self,
        predictor: str,
        prob: float = 0.95,
        *,
        by: By | None = None,
        points: bool = False,
        ax: Axes | None = None,
        at: At | None = None,
        data: Data | None = None,
        groups: Groups | None = None,
        **others: Values,
    ) -> Figure:
        """Plot `means` along a predictor. A single curve also has a band for a new observation.

        Parameters
        ----------
        predictor : str
            The column on the axis. A factor gets an interval for each level.
        prob : float
            The probability of the bands.
        by : str or list of str, optional
            Draw a curve for each subgroup. A predictor with many values is set to its quartiles.
        points : bool
            Show the data too. Events are shown as shares, in bins.
        ax : matplotlib.axes.Axes, optional
            Draw here rather than in a new figure.
        at, data
            As in `means`.
        groups : {"fitted", "typical", "new"}, optional
            By default the plot is of the population: "new", or "typical" under a log link or a
            logged response. If the call names a grouping column, the default is "fitted".
        **others
            Values at which to hold other predictors, as in `sex="male"`. Short for `at`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("change ~ age * arm", blm.datasets.load("trial")).sample(seed=1)
        >>> len(fit.plot_effect("age", by="arm", points=True).axes[0].lines)
        3
        """
        if not isinstance(points, bool):
            raise BayeslmError("points= is True or False. For a predictor of that name, use at=.")
        encoder, settings = self.outline.encoder, settings_of(predictor, at) | others
        if groups is None:
            named = {predictor, *settings, *columns_in(by)} & set(encoder.parsed.grouping_columns)
            groups = "fitted" if named else population_groups(self.predictor)
        response = list(columns_of([encoder.parsed.response]))
        if isinstance(trials := encoder.sources.get("trials"), str):
            response.append(trials)
        self.predictor.explain_units()
        question = ask(
            self.predictor,
            self._design,
            predictor,
            at=settings,
            by=by,
            data=data,
            groups=groups,
            also=response if points else (),
        )
        question = _with_quartiles(question)
        return figures("effect").effect(question, predictor, prob, points, ax)

    @property
    def _design(self) -> Design | None:
        return self.model.declaration.design if self.has_data else None

    def _ask(
        self,
        predictor: str | None,
        at: At | None,
        by: By | None,
        scale: str,
        data: Data | None,
        weights: Column | None,
        balanced: bool,
        groups: Groups,
        prob: float,
    ) -> Question:
        tails(prob)  # A mistake is reported before the work, not after it.
        question = ask(
            self.predictor,
            self._design,
            predictor,
            at=at,
            by=by,
            data=data,
            weights=weights,
            balanced=balanced,
            groups=groups,
            link_scale=scale == "link",
        )
        require_subgroups(question)
        if scale != "link":
            self.predictor.explain_units()
        return question


def _with_quartiles(question: Question) -> Question:
    """Set each predictor in `by` that has too many values for a curve each to its quartiles."""
    population = question.population
    measured = [
        name
        for name in question.by
        if name in population.encoder.variables
        and not population.levels(name)
        and population.column(name).nunique() > _MOST_NUMERIC_CURVES
    ]
    at = {**question.at, **{name: question.values_of(name) for name in measured}}
    return replace(question, by=[name for name in question.by if name not in measured], at=at)


def _answer(found: Estimates, prob: float, rope: Sequence[float] | None, draws: bool) -> Table:
    if draws:
        return found.frame()
    if noisy := int(is_noisy(found.draws).sum()):
        warn(
            f"In {count(noisy, 'row')} the posterior has so long a tail that 'mean' and 'sd' rest "
            "on a few draws. Quote 'median' and the interval."
        )
    return found.summary(prob, rope)
