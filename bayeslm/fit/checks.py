"""The methods of a fit that check it against its data."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bayeslm.checks import criticism, prior_checks
from bayeslm.checks.r_squared import RSquared, r_squared
from bayeslm.checks.remedies import Remedies
from bayeslm.checks.residual_checks import ResidualCheck, check_residuals
from bayeslm.fit.validation import CrossValidation
from bayeslm.report.figures import figures
from bayeslm.results.display import Checked, Verdict
from bayeslm.validation.clusters import Labels, clusters_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataArray, DataTree


class Checks(CrossValidation):
    """Predictive checks, and sensitivity to the prior."""

    def log_likelihood(self) -> DataArray:
        """Return each training row's log density under each draw, as some ArviZ functions need.

        Returns
        -------
        xarray.DataArray
            Chain × draw × row.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.log_likelihood().shape
        (4, 1000, 442)
        """
        return self.predictor.draws(
            self._training_rows("log_likelihood()"), "log_likelihood", self.sampler.chains, None
        )

    def check_calibration(self) -> Verdict:
        """Check whether leave-one-out prediction intervals hold the share of rows they claim.

        Returns
        -------
        Verdict
            The `status`, and the finding in words.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("change ~ arm", blm.datasets.load("trial")).sample(seed=1)
        >>> fit.check_calibration().status
        'pass'
        """
        from bayeslm.validation.loo import judge_calibration

        return judge_calibration(self.loo().pit, self._remedies.distribution())

    def sensitivity(self) -> Checked:
        """Measure how much each parameter's posterior depends on the prior and on the data.

        The prior, and then the likelihood, is raised to a power near 1 (power-scaling).

        Returns
        -------
        Checked
            A `table` of each parameter's sensitivity to the `prior` and to the `likelihood`, and a
            `verdict`.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.sensitivity().ok
        True
        """
        declaration = self.model.declaration
        return prior_checks.sensitivity(declaration, self.samples, self.predictive, self.names)

    @cached_property
    def replicates(self) -> criticism.Replicates:
        """Responses simulated from the fit, which the predictive checks share."""
        rng = np.random.default_rng(self.sampler.seed)
        return criticism.replicate(self.predictive, self.model.declaration.design.rows, rng)

    def check_predictive(self) -> Checked:
        """Check whether simulated responses have the spread and the shape of the observed one.

        Returns
        -------
        Checked
            A `table` that sets each observed statistic beside its range in the simulations, and a
            `verdict`.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("change ~ arm", blm.datasets.load("trial")).sample(seed=1)
        >>> fit.check_predictive().ok
        True
        """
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
        """Check whether counts vary about their means more, or less, than the family allows.

        Returns
        -------
        Checked
            A `table` that sets the observed dispersion beside its range in simulations, and a
            `verdict`.

        Examples
        --------
        >>> import bayeslm as blm
        >>> visits = blm.datasets.load("randhie")
        >>> fit = blm.Model("mdvis ~ disea", visits, family="poisson").sample(seed=1)
        >>> fit.check_dispersion().verdict.status == "pass"
        False
        """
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
        from bayeslm.checks.arviz_tree import full_tree

        return full_tree(self.model.declaration, self.samples, draws, self.sampler.seed)

    def plot_ppc(self) -> Figure:
        """Plot the response's distribution among those of responses simulated from the fit.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> figure = fit.plot_ppc()
        """
        return figures("checks").posterior_predictive(self)

    def plot_prior_ppc(self) -> Figure:
        """Plot the response's mean and sd among those of data simulated from the prior alone.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> figure = fit.plot_prior_ppc()
        """
        return figures("checks").prior_predictive(self.model.check_prior(self.sampler.seed))

    def plot_calibration(self) -> Figure:
        """Plot the share of events against their predicted probability.

        It is for the bernoulli and binomial families.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> trial = blm.datasets.load("trial")
        >>> fit = blm.Model("dizzy ~ arm + age", trial, family="bernoulli").sample(seed=1)
        >>> figure = fit.plot_calibration()
        """
        return figures("discrete").calibration(self)

    def plot_rootogram(self) -> Figure:
        """Plot how often each count occurs in the data and in simulations, on a square-root scale.

        It is for the families of counts.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> visits = blm.datasets.load("randhie")
        >>> fit = blm.Model("mdvis ~ disea", visits, family="poisson").sample(seed=1)
        >>> figure = fit.plot_rootogram()
        """
        return figures("discrete").rootogram(self)

    def plot_residuals(self) -> Figure:
        """Plot the residuals against the fit, and their quantiles against the Normal's.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> figure = fit.plot_residuals()
        """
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
        """Plot how far the leave-one-out predictions are from calibrated.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> figure = fit.plot_loo_pit()
        """
        return figures("checks").loo_pit(self)
