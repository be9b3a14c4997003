"""What every part of a fit shares: the draws, their summary and their diagnostics."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslm.errors import BayeslmError
from bayeslm.mcmc.diagnostics import diagnose, monte_carlo_error, time_order
from bayeslm.report.figures import figures
from bayeslm.results import selection
from bayeslm.results.diagnosis import Diagnosis, divergences_in, judge_draws, judge_mode
from bayeslm.results.display import Shown, Table, Verdict
from bayeslm.results.map_gap import MapGap, map_gap
from bayeslm.results.posterior import Outline, SamplerInfo, to_tree
from bayeslm.results.prediction import NewRows, Predictor
from bayeslm.results.predictive import Predictive
from bayeslm.results.summary import exponentiated, summarise
from bayeslm.spec.draws import Draws

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayeslm.model import Model


class FitBase(Shown):
    """The draws of a model, with their summary and diagnostics."""

    def __init__(
        self,
        model: Model | None,
        outline: Outline,
        draws: Draws,
        sampler: SamplerInfo,
    ):
        self._model, self.outline, self.samples, self.sampler = model, outline, draws, sampler
        self.names = outline.parameters
        self._summaries: dict[float, Table] = {}
        self._selections: dict[tuple, selection.Selection] = {}
        self.predictive = Predictive.of(outline.family, outline.encoder, draws, outline.fixed)
        self.predictor = Predictor(self.predictive, outline.encoder, sampler.seed)

    @property
    def has_data(self) -> bool:
        """False for a fit that was saved without its data."""
        return self._model is not None

    @property
    def model(self) -> Model:
        """The model that was sampled. A fit that was saved without its data has none."""
        if self._model is None:
            raise BayeslmError(
                "This needs the training data, and the fit was saved without them. It can still "
                "be summarised, diagnosed, scored and used to predict."
            )
        return self._model

    @cached_property
    def idata(self) -> Any:
        """The draws as an ArviZ `DataTree`."""
        observed = self._model.declaration.design.observed if self._model else None
        return to_tree(self.outline, self.samples, observed)

    @cached_property
    def map_values(self) -> np.ndarray:
        """The summary's `map` column."""
        if not self.model.has_mode:
            return np.full(len(self.names), np.nan)
        return self.model.find_map().parameters

    def summary(self, prob: float = 0.95, *, exp: bool = False) -> Table:
        """Summarise the posterior of each coefficient, then of σ and the other parameters.

        Parameters
        ----------
        prob : float
            The probability of the equal-tailed interval.
        exp : bool
            Give the coefficients' rows as exp(coefficient), such as odds ratios or rate ratios.
            The other rows do not change.

        Returns
        -------
        pandas.DataFrame
            The MAP, the posterior's mean, sd, median and interval, and the diagnostics.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> fit = blm.Model("log(y) ~ bmi", data).sample(seed=1)
        >>> round(float(fit.summary(exp=True).loc["bmi", "median"]), 2)
        1.07
        """
        if prob not in self._summaries:
            table = summarise(self.samples.parameters(), self.names, prob)
            table.insert(0, "map", self.map_values)
            self._summaries[prob] = table.join(self.diagnose().table)
        if exp:
            ratio = self.predictor.expectation.ratio
            return exponentiated(self._summaries[prob], self.samples, ratio, prob)
        return self._summaries[prob].copy()

    def diagnose(self) -> Diagnosis:
        """Check whether the chains have converged, and whether there are enough draws.

        Returns
        -------
        Diagnosis
            A `table` of each parameter's Monte Carlo error, effective sample sizes and R-hat, and a
            `verdict` that also counts any divergences.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.diagnose().ok
        True
        """
        return self._diagnosis

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        parameters, stats = self.samples.parameters(), self.samples.stats
        found = diagnose(parameters, time_order(stats))
        columns = {"ess_bulk": found.ess_bulk, "ess_tail": found.ess_tail, "r_hat": found.r_hat}
        table = Table({"mcse": monte_carlo_error(parameters), **columns}, index=self.names)
        verdict = judge_draws(found, self.names, self.sampler, stats)
        if self.has_data and self.model.has_mode and verdict.status != "fail":
            problem = self.model.declaration.problem
            if problem.may_have_several_modes:
                size = problem.size
                verdict = judge_mode(verdict, self.map_values[:size], parameters[:size], self.names)
        return Diagnosis(table, verdict, divergences_in(stats))

    def compare_map(self, prob: float = 0.95) -> MapGap:
        """Measure how far the MAP is from the posterior mean, in posterior standard deviations.

        Parameters
        ----------
        prob : float
            The probability of the equal-tailed intervals.

        Returns
        -------
        MapGap
            A `table` whose `gap` is (MAP − mean)/sd, and a `verdict` that explains any large gap.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> bool(abs(fit.compare_map().table.loc["bmi", "gap"]) < 0.25)
        True
        """
        return map_gap(self.model.find_map(), self.summary(prob), self.samples.parameters())

    def _training_rows(self, task: str) -> NewRows:
        design = self.model.declaration.design
        design.require_every_row(task)
        rows = design.rows
        return NewRows(replace(rows, kept=rows.kept[rows.kept]), rows.index)

    def plot_map(self, prob: float = 0.95) -> Figure:
        """Plot the mode of each coefficient beside its posterior mean and interval.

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
        >>> figure = fit.plot_map()
        """
        return figures("coefficients").mode_and_mean(self, prob)

    def plot_trace(self, names: list[str] | None = None) -> Figure:
        """Plot each chain's draws in order, with ArviZ.

        Parameters
        ----------
        names : list of str, optional
            Up to 40 parameters. By default they are the four with the smallest effective sample
            size.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> figure = fit.plot_trace(["bmi"])
        """
        return figures("chains").trace(self, names)

    def plot_rank(self, names: list[str] | None = None) -> Figure:
        """Plot the ranks of each chain's draws among those of all chains, with ArviZ.

        Parameters
        ----------
        names : list of str, optional
            Up to 40 parameters. By default they are the four with the smallest effective sample
            size.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> figure = fit.plot_rank(["bmi"])
        """
        return figures("chains").rank(self, names)

    def _shown(self) -> tuple[Table, Verdict]:
        verdict = self.diagnose().verdict
        caveats = self.model.find_map().caveats if self.has_data and self.model.has_mode else ()
        details = (f"Sampler {self.sampler}", *caveats)
        return self.summary(), Verdict(verdict.status, verdict.headline, details)
