"""The methods of a fit that check it against its data."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslm.fit.validation import CrossValidation
from bayeslm.report.figures import figures
from bayeslm.results import criticism, prior_checks
from bayeslm.results.clusters import Labels, clusters_of
from bayeslm.results.display import Checked, Verdict
from bayeslm.results.r_squared import RSquared, r_squared
from bayeslm.results.remedies import Remedies
from bayeslm.results.residual_checks import ResidualCheck, check_residuals

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataTree


class Checks(CrossValidation):
    """Predictive checks, and sensitivity to the prior."""

    def log_likelihood(self) -> Any:
        """Each training row's log density under each draw, for ArviZ functions that need it."""
        return self.predictor.draws(
            self._training_rows("log_likelihood()"), "log_likelihood", self.sampler.chains, None
        )

    def check_calibration(self) -> Verdict:
        """Whether leave-one-out prediction intervals hold the share of rows that they claim."""
        from bayeslm.results.loo import judge_calibration

        return judge_calibration(self.loo().pit, self._remedies.distribution())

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
        return criticism.check_response(self.replicates, self._remedies)

    @cached_property
    def _remedies(self) -> Remedies:
        return Remedies(self.model.declaration)

    def check_residuals(self, by: Labels | None = None) -> ResidualCheck:
        """Test the residuals for patterns that the model rules out.

        The patterns are curvature and changing spread along the fit and along each predictor,
        skewness, an outlier, and correlation between neighbouring rows or within clusters.

        Parameters
        ----------
        by : str or array, optional
            A column's name or a label for each row, marking clusters whose rows may be alike. By
            default the data's unused columns of labels are tried.

        Returns
        -------
        ResidualCheck
            A `table` of the features, and a `verdict` that names a remedy for each one flagged.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("foodexp ~ income", blm.datasets.load("engel")).sample(seed=1)
        >>> "changing spread" in fit.check_residuals().verdict.headline
        True
        """
        if by is None:
            return self._residual_check
        clusters = clusters_of(self.model.declaration.design, by)
        return check_residuals(self.model.declaration, self.replicates, [clusters])

    @cached_property
    def _residual_check(self) -> ResidualCheck:
        declaration = self.model.declaration
        return check_residuals(declaration, self.replicates, declaration.design.repeats)

    def check_dispersion(self) -> Checked:
        """Whether counts vary about their means more, or less, than the family allows."""
        return criticism.check_dispersion(self.replicates, self._remedies)

    def r_squared(self) -> RSquared:
        """Return draws of the Bayesian R², the share of the training rows' variance explained.

        Returns
        -------
        RSquared
            A NumPy array of draws, which prints as their median and 95% interval.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> print(f"{fit.r_squared().mean():.1f}")
        0.3
        """
        return r_squared(self.outline.family, self.replicates)

    def to_arviz(self, draws: int | None = None) -> DataTree:
        """Return an ArviZ tree with every group that ArviZ's own checks need.

        To `idata` it adds `posterior_predictive`, `log_likelihood`, `log_prior`, `prior` and
        `prior_predictive`.

        Parameters
        ----------
        draws : int, optional
            How many evenly spaced draws of each chain to keep. By default all are kept if the tree
            stays within 2 GB. Otherwise as many as fit are kept, with a warning.

        Returns
        -------
        xarray.DataTree

        Examples
        --------
        >>> import arviz as az
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> round(az.loo(fit.to_arviz()).elpd)
        -2457
        """
        from bayeslm.results.arviz_tree import full_tree

        return full_tree(self.model.declaration, self.samples, draws, self.sampler.seed)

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

    def plot_binned_residuals(self, predictors: str | Sequence[str] | None = None) -> Figure:
        """Plot the residuals' mean and size in bins of rows, beside the range of simulations.

        Parameters
        ----------
        predictors : str or list of str, optional
            The columns to bin by. By default it is the fitted value, and the two predictors along
            which `check_residuals` finds the strongest patterns.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("foodexp ~ income", blm.datasets.load("engel")).sample(seed=1)
        >>> figure = fit.plot_binned_residuals("income")
        """
        return figures("binned").binned_residuals(self, predictors)

    def plot_loo_pit(self) -> Figure:
        """How far leave-one-out predictions are from calibrated."""
        return figures("checks").loo_pit(self)
