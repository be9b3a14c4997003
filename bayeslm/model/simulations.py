"""The methods of a model that simulate from its prior."""

from typing import TYPE_CHECKING

from bayeslm.checks.prior_checks import PriorCheck, check_prior
from bayeslm.model.base import ModelBase
from bayeslm.report.figures import figures
from bayeslm.study import simulation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayeslm.model import Model


class Simulations(ModelBase):
    """Simulated data, simulation-based calibration, and the prior predictive check."""

    def simulate(self, seed: int | None = None) -> simulation.Simulation:
        """Draw parameters from the prior, and simulate a response for the same predictors.

        A parameter with an improper prior is held at its value in the fit with no slopes.

        Parameters
        ----------
        seed : int, optional
            Makes the simulation repeatable.

        Returns
        -------
        Simulation
            The true `parameters`, the simulated `data`, and the `model` of those data.

        Examples
        --------
        >>> import bayeslm as blm
        >>> model = blm.Model("y ~ bmi", blm.datasets.load("diabetes"))
        >>> model.simulate(seed=1).parameters.index.tolist()[:2]
        ['Intercept', 'bmi']
        """
        return simulation.simulate(self.declaration, self.of, seed)

    def calibrate(
        self,
        replications: int = 1000,
        seed: int = 0,
        prob: float = 0.9,
        fit_with: Model | None = None,
    ) -> simulation.Calibration:
        """Run simulation-based calibration, and measure the coverage of the intervals.

        Each replication draws parameters and data from this model, samples the posterior, and finds
        the rank of each true value among its draws.

        Parameters
        ----------
        replications : int
            The number of simulated data sets.
        seed : int
            Seeds the simulations and the fits.
        prob : float
            The probability of the intervals whose coverage is measured.
        fit_with : Model, optional
            Fit with this model's priors instead, which shows what a wrong prior costs.

        Returns
        -------
        Calibration
            A `table` with each parameter's coverage and its test of uniform ranks, and a `verdict`.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]}
        >>> model = blm.Model("y ~ 0 + x", data, prior=blm.Normal(scale=1), sigma=1)
        >>> model.calibrate(50).ok
        True
        """
        fitted = (fit_with or self).declaration
        return simulation.calibrate(self.declaration, fitted, replications, seed, prob)

    def check_prior(self, seed: int = 0) -> PriorCheck:
        """Check whether data like the observed ones are plausible under the prior.

        Parameters
        ----------
        seed : int
            Seeds the simulations.

        Returns
        -------
        PriorCheck
            A `table` that sets the response beside responses simulated from the prior, and a
            `verdict`.

        Examples
        --------
        >>> import bayeslm as blm
        >>> model = blm.Model("y ~ bmi", blm.datasets.load("diabetes"))
        >>> model.check_prior().ok
        True
        """
        return check_prior(self.declaration, seed)

    def plot_prior_ppc(self, seed: int = 0) -> Figure:
        """Plot the response's mean and sd among those of data simulated from the prior alone.

        Parameters
        ----------
        seed : int
            Seeds the simulations.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import bayeslm as blm
        >>> figure = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).plot_prior_ppc()
        """
        return figures("checks").prior_predictive(self.check_prior(seed))
