"""The methods of a fit that check it against its data."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslm.fit.base import FitBase
from bayeslm.report.figures import figures
from bayeslm.results import criticism, prior_checks
from bayeslm.results.display import Checked, Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayeslm.results.loo import Loo


class Checks(FitBase):
    """Cross-validation, predictive checks and sensitivity to the prior."""

    def log_likelihood(self) -> Any:
        """Each training row's log density under each draw, for ArviZ functions that need it."""
        return self.predictor.draws(
            self._training_rows("log_likelihood()"), "log_likelihood", self.sampler.chains, None
        )

    def loo(self) -> Loo:
        """Leave-one-out cross-validation by PSIS, with the influential rows named."""
        return self._loo

    @cached_property
    def _loo(self) -> Loo:
        from bayeslm.results.loo import leave_one_out

        efficiency = 1.0
        if not self.sampler.independent:
            efficiency = self.diagnose().table["ess_bulk"].mean() / len(self.predictive.beta)
        scales, seed = self.samples.pooled_scales, self.sampler.seed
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
        return prior_checks.sensitivity(declaration, self.samples, self.predictive, self.names)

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

    def plot_ppc(self) -> Figure:
        """The response's distribution among those of responses simulated from the posterior."""
        return figures("checks").posterior_predictive(self)

    def plot_prior_ppc(self) -> Figure:
        """The response's mean and sd among those of responses simulated from the prior."""
        return figures("checks").prior_predictive(self.model.check_prior(self.sampler.seed))

    def plot_calibration(self) -> Figure:
        """The share of events against their predicted probability."""
        return figures("discrete").calibration(self)

    def plot_rootogram(self) -> Figure:
        """How often each count occurs, in the data and in simulations."""
        return figures("discrete").rootogram(self)

    def plot_residuals(self) -> Figure:
        """Residuals against the fit, and their quantiles against the Normal's."""
        return figures("checks").residuals(self)

    def plot_loo_pit(self) -> Figure:
        """How far leave-one-out predictions are from calibrated."""
        return figures("checks").loo_pit(self)
