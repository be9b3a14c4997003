"""The methods of a fit that report its parameters, and functions of them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslm.effects import statement
from bayeslm.effects.publication import STYLES, paper_table
from bayeslm.errors import whole
from bayeslm.fit.base import FitBase
from bayeslm.report.figures import figures
from bayeslm.results import groups
from bayeslm.results.arguments import require_choice
from bayeslm.results.display import Table
from bayeslm.results.labels import reader_names
from bayeslm.results.summary import Estimates, exponentiated

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Parameters(FitBase):
    """The parameters' draws, tables of them, and statements about them."""

    def draws(self) -> Table:
        """Return the posterior draws as a frame.

        Returns
        -------
        Table
            A column for each row of the summary, and a row for each draw, chain after chain. The
            rows line up with those of `means(draws=True)` and its like.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.draws().columns.tolist()
        ['Intercept', 'bmi', 'sigma']
        """
        pooled = self.samples.parameters().reshape(len(self.names), -1)
        return Estimates(pooled, pd.Index(self.names)).frame()

    def probability(self, claim: str) -> float:
        """Return the posterior probability of a statement about the parameters.

        Parameters
        ----------
        claim : str
            Such as `"x1 > x2"` or `"abs(x1) < 0.1"`. A name is written as in the summary, and may
            be put in quotes or backticks. The statement is parsed, and never run as code.

        Returns
        -------
        float
            The share of the draws in which the statement holds.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi + bp", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.probability("bmi > 'bp'")
        1.0
        """
        return statement.probability(claim, self.names, self.samples.parameters())

    def estimate(
        self,
        expression: str | Sequence[str],
        *,
        prob: float = 0.95,
        rope: Sequence[float] | None = None,
        draws: bool = False,
    ) -> Table:
        """Summarise a function of the parameters, computed draw by draw.

        Parameters
        ----------
        expression : str or list of str
            Such as `"exp(x1 - x2)"`, in the language of `probability`.
        prob, rope, draws
            As in `means`.

        Returns
        -------
        Table
            The columns of `means`, with a row for each expression. `p_positive` compares with 0.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi + bp", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.estimate("bmi / bp")["median"].round().tolist()
        [6.0]
        """
        several = isinstance(expression, list | tuple) and len(expression) > 0
        texts: list = list(expression) if several else [expression]
        parameters = self.samples.parameters()
        values = np.array([statement.quantity(text, self.names, parameters) for text in texts])
        found = Estimates(values, pd.Index(texts))
        return found.frame() if draws else found.summary(prob, rope)

    def table(
        self, format: str = "markdown", *, exp: bool = False, prob: float = 0.95, digits: int = 3
    ) -> str:
        """Write a table of the posterior for a paper.

        Parameters
        ----------
        format : {"markdown", "latex", "html"}
            LaTeX needs the booktabs package. Names are escaped in every format.
        exp : bool
            Give the posterior median of exp(coefficient), such as an odds ratio, for the
            coefficients alone. Otherwise give every parameter's posterior mean and sd.
        prob : float
            The probability of the equal-tailed intervals.
        digits : int
            Significant digits. A row gets more if the ends of its interval need them to differ.

        Returns
        -------
        str

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.table().splitlines()[0]
        '| Parameter | Mean | SD | 95% interval |'
        """
        require_choice("format", format, list(STYLES))
        summary, headings = self.summary(prob), {"mean": "Mean", "sd": "SD"}
        if exp:
            size, ratio = len(self.outline.coefficients), self.predictor.expectation.ratio
            summary = exponentiated(summary, self.samples, ratio, prob).iloc[:size]
            headings = {"median": f"{ratio.capitalize()} ratio" if ratio else "exp(coefficient)"}
        summary = summary.rename(index=reader_names(self.outline.encoder))
        return paper_table(summary, headings, prob, whole("digits", digits, 1), format)

    def group_effects(
        self, prob: float = 0.95, *, total: bool = False, draws: bool = False
    ) -> Table:
        """Summarise each group's effects.

        Parameters
        ----------
        prob : float
            The probability of the equal-tailed intervals.
        total : bool
            Give each group's own coefficient, which is the population's plus the group's
            departure from it, as lme4's `coef` does. By default, give the departure.
        draws : bool
            Return the draws, with a row for each draw and a column for each effect.

        Returns
        -------
        Table
            `mean`, `sd`, `lower`, `median` and `upper`, indexed by term and group.

        Examples
        --------
        >>> import bayeslm as blm
        >>> model = blm.Model("invest ~ value + (1 | firm)", blm.datasets.load("grunfeld"))
        >>> model.sample(seed=1).group_effects(total=True).loc["1|firm"].shape
        (11, 5)
        """
        found = groups.group_effects(self.outline.encoder, self.samples, total)
        return found.frame() if draws else found.summary(prob).drop(columns="p_positive")

    def plot_effects(self, prob: float = 0.95) -> Figure:
        """Plot the largest coefficients, each for one standard deviation of its column.

        Parameters
        ----------
        prob : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> figure = fit.plot_effects()
        """
        return figures("coefficients").effects(self, prob)

    def plot_groups(self, term: str | None = None, prob: float = 0.95) -> Figure:
        """Plot each group's effect, beside the estimate from that group's rows alone.

        Parameters
        ----------
        term : str, optional
            A group term such as "1|g". By default it is the first.
        prob : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> trial = blm.datasets.load("trial")
        >>> fit = blm.Model("change ~ arm + (1 | clinic)", trial).sample(seed=1)
        >>> figure = fit.plot_groups("1|clinic")
        """
        return figures("structure").pooling(self, term, prob)
