"""A sampled model, and all that can be asked of it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, unknown
from bayeslm.inference.diagnostics import diagnose, monte_carlo_error
from bayeslm.inference.samplers.base import Draws
from bayeslm.report.plots import Plots
from bayeslm.results import comparison, criticism, groups, prior_checks, score, selection, statement
from bayeslm.results.diagnosis import Diagnosis, divergences_in, judge_draws
from bayeslm.results.display import Checked, Shown, Table, Verdict
from bayeslm.results.map_gap import MapGap, map_gap
from bayeslm.results.posterior import Outline, SamplerInfo, to_tree
from bayeslm.results.prediction import NewRows, Predictor, encode
from bayeslm.results.predictive import Predictive
from bayeslm.results.summary import summarise

if TYPE_CHECKING:
    from bayeslm.model import Model
    from bayeslm.results.loo import Loo


class Fit(Shown, Plots):
    """Posterior draws of a `Model`, as `Model.sample` returns them.

    Attributes
    ----------
    model : Model
    sampler : SamplerInfo
        Which sampler ran and why, with the seed that repeats it.

    Examples
    --------
    >>> import bayeslm as blm
    >>> fit = blm.Model("y ~ bmi + bp", blm.datasets.load("diabetes")).sample(seed=1)
    >>> fit.summary().index.tolist()
    ['Intercept', 'bmi', 'bp', 'sigma']
    """

    def __init__(
        self,
        model: "Model | None",
        outline: Outline,
        draws: Draws,
        sampler: SamplerInfo,
    ):
        self._model, self.outline, self.draws, self.sampler = model, outline, draws, sampler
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
    def model(self) -> "Model":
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
        return to_tree(self.outline, self.draws, observed)

    @cached_property
    def map_values(self) -> np.ndarray:
        """The summary's `map` column."""
        if not self.model.has_mode:
            return np.full(len(self.names), np.nan)
        return self.model.find_map().parameters

    @cached_property
    def baseline(self) -> Draws:
        """Draws of the model with an intercept alone, which `score` compares with."""
        return score.sample_baseline(self.model.declaration, self.sampler.seed)

    def summary(self, prob: float = 0.95) -> Table:
        """A row for each coefficient, then σ and any learned scale. Intervals are equal-tailed."""
        if prob not in self._summaries:
            table = summarise(self.draws.parameters(), self.names, prob)
            table.insert(0, "map", self.map_values)
            self._summaries[prob] = table.join(self.diagnose().table)
        return self._summaries[prob].copy()

    def diagnose(self) -> Diagnosis:
        """R-hat, effective sample sizes, Monte Carlo errors and divergences, with a verdict."""
        return self._diagnosis

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        parameters, stats = self.draws.parameters(), self.draws.stats
        found = diagnose(parameters)
        columns = {"ess_bulk": found.ess_bulk, "ess_tail": found.ess_tail, "r_hat": found.r_hat}
        table = Table({"mcse": monte_carlo_error(parameters), **columns}, index=self.names)
        verdict = judge_draws(found, self.names, self.sampler, stats)
        return Diagnosis(table, verdict, divergences_in(stats))

    def compare_map(self, prob: float = 0.95) -> MapGap:
        """How far the MAP is from the posterior mean, in posterior sds, and why."""
        return map_gap(self.model.find_map(), self.summary(prob), self.draws.parameters())

    def group_effects(self, prob: float = 0.95) -> Table:
        """Each group's departure from the average, indexed by term and group."""
        return groups.group_effects(self.outline.encoder, self.draws.effects, prob)

    def shrinkage(self) -> pd.Series:
        """How far the prior shrinks each slope: 0 leaves it to the data, and 1 erases it."""
        scales, seed = self.draws.pooled_scales, self.sampler.seed
        return selection.shrinkage(self.model.declaration, self.predictive, scales, seed)

    def select(self, max_terms: int | None = None, folds: int = 5) -> selection.Selection:
        """The smallest submodel that predicts as well as this one, by projection.

        The search adds up to `max_terms` terms, 30 by default, and is cross-validated with refits.
        """
        if (max_terms, folds) not in self._selections:
            found = selection.select(
                self.model.declaration, self.predictive, max_terms, folds, self.sampler.seed
            )
            self._selections[max_terms, folds] = found
        return self._selections[max_terms, folds]

    def probability(self, claim: str) -> float:
        """The posterior probability of a statement such as `"x1 > x2"` or `"abs(x1) < 0.1"`."""
        return statement.probability(claim, self.names, self.draws.parameters())

    def _training_rows(self, task: str) -> NewRows:
        design = self.model.declaration.design
        design.require_every_row(task)
        rows = design.rows
        return NewRows(replace(rows, kept=rows.kept[rows.kept]), rows.index)

    def predict(self, new: Any = None, prob: float = 0.95, **columns: Any) -> Table:
        """Predictions for each row of `new`, or of the training data, in the response's own units.

        `mean`, `mean_lower` and `mean_upper` are of the expected response; `lower` and `upper` are
        of a new observation. A row with a missing value gets NaN. An offset that was an array in
        training is passed again as `offset=`. For a Dask frame the result is a Dask frame.
        """
        if new is None:
            whole = self.model.declaration.design.whole
            new = (whole and whole.source) or self._training_rows("predict() with no rows")
        return self.predictor.apply(partial(self.predictor.table, prob=prob), new, **columns)

    def predict_draws(
        self, new: Any = None, kind: str = "observation", seed: int | None = None, **columns: Any
    ) -> Any:
        """Draws of a new "observation" or of the "mean", as a `DataArray` of chain × draw × row."""
        if kind not in ("observation", "mean"):
            raise unknown("kind of draw", kind, ("observation", "mean"))
        if new is None:
            rows = self._training_rows("predict_draws() with no rows")
        else:
            rows = encode(self.outline.encoder, self.outline.family, new, **columns)
        return self.predictor.draws(rows, kind, self.sampler.chains, seed)

    def score(self, test: Any, y: Any = None, prob: float = 0.95, **columns: Any) -> Table:
        """Losses on rows that the fit has not seen, beside those of an intercept alone.

        The rows are `squared_loss`, `nlpd` (the negative log predictive density) and `coverage` of
        the `prob` interval; for classes, `zero_one_loss`, `log_loss` and `squared_loss`.
        `y` is the response, where `test` does not hold it.
        """
        rows = encode(
            self.outline.encoder, self.outline.family, test, response=True, y=y, **columns
        ).rows
        null = Predictive.of(self.outline.family, self.outline.encoder, self.baseline)
        return score.score(self.predictor, replace(self.predictor, predictive=null), rows, prob)

    def log_likelihood(self) -> Any:
        """Each training row's log density under each draw, for ArviZ functions that need it."""
        return self.predictor.draws(
            self._training_rows("log_likelihood()"), "log_likelihood", self.sampler.chains, None
        )

    def loo(self) -> "Loo":
        """Leave-one-out cross-validation by PSIS, with the influential rows named."""
        return self._loo

    @cached_property
    def _loo(self) -> "Loo":
        from bayeslm.results.loo import leave_one_out

        efficiency = 1.0
        if not self.sampler.independent:
            efficiency = self.diagnose().table["ess_bulk"].mean() / len(self.predictive.beta)
        scales, seed = self.draws.pooled_scales, self.sampler.seed
        checked = criticism.representative(
            self.model.declaration.design.rows, np.random.default_rng(seed)
        )
        return leave_one_out(
            self.model.declaration,
            self.predictive,
            scales,
            efficiency,
            checked,
            seed,
        )

    def check_calibration(self) -> Verdict:
        """Whether leave-one-out prediction intervals hold the share of rows that they claim."""
        from bayeslm.results.loo import judge_calibration

        return judge_calibration(self.loo().pit)

    def sensitivity(self) -> Checked:
        """Power-scaling sensitivity of each parameter to the `prior` and to the `likelihood`."""
        declaration = self.model.declaration
        return prior_checks.sensitivity(declaration, self.draws, self.predictive, self.names)

    @cached_property
    def replicates(self) -> criticism.Replicates:
        """Responses simulated from the fit, which the predictive checks share."""
        rng = np.random.default_rng(self.sampler.seed)
        return criticism.replicate(self.predictive, self.model.declaration.design.rows, rng)

    def check_predictive(self) -> Checked:
        """Whether simulated responses have the spread and the shape of the real one."""
        return criticism.check_response(self.outline.family, self.replicates)

    def check_residuals(self) -> Checked:
        """Whether the residuals show curvature, changing spread, skew or an outlier."""
        return criticism.check_residuals(self.replicates)

    def check_dispersion(self) -> Checked:
        """Whether counts vary about their means more, or less, than the family allows."""
        return criticism.check_dispersion(self.outline.family, self.replicates)

    def r_squared(self) -> np.ndarray:
        """Draws of the Bayesian R²."""
        return criticism.r_squared(self.outline.family, self.replicates)

    def report(
        self,
        path: str | PathLike,
        *,
        compare: "Mapping[str, Fit] | comparison.Comparison | None" = None,
        predict: Any = None,
        select: bool | None = None,
        title: str | None = None,
        code: str | None = None,
    ) -> Path:
        """Write the report, one self-contained HTML file, and return its path.

        `compare` adds a comparison of fits, and `predict` the predictions for new rows. `select`
        adds variable selection, as a horseshoe prior does by default. `code`
        replaces the generated Python that shows how to reproduce the fit.
        """
        from bayeslm.report.page import write_report

        if not isinstance(compare, comparison.Comparison | None):
            named = isinstance(compare, Mapping) and self not in compare.values()
            compare = comparison.compare({"this fit": self, **compare} if named else compare)
        return write_report(self, Path(path), title, code, compare, predict, select)

    def save(self, path: str | PathLike, *, data: bool = True) -> Path:
        """Write one netCDF file that `bayeslm.load` and ArviZ open, and return its path.

        It holds the columns that the model uses, unless `data=False`.
        """
        from bayeslm.storage.file import write

        write(self, Path(path), data)
        return Path(path)

    def _shown(self) -> tuple[Table, Verdict]:
        verdict = self.diagnose().verdict
        caveats = self.model.find_map().caveats if self.has_data and self.model.has_mode else ()
        details = (f"Sampler {self.sampler}", *caveats)
        return self.summary(), Verdict(verdict.status, verdict.headline, details)
