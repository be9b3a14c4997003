"""The declaration of a model, from which its mode and its posterior follow."""

import html
import os
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeslm.blocks.design import from_blocks
from bayeslm.data import frames
from bayeslm.data.design import from_arrays, from_formula
from bayeslm.data.trials import take_trials
from bayeslm.declaration.describe import describe
from bayeslm.declaration.keywords import Priors
from bayeslm.declaration.resolve import Declaration, declare
from bayeslm.errors import BayeslmError, unknown, warn, whole
from bayeslm.families.links import Link
from bayeslm.families.registry import family_named
from bayeslm.fit import Fit
from bayeslm.inference import sampling
from bayeslm.inference.mode import find_mode
from bayeslm.inference.point import Point
from bayeslm.priors.base import Prior
from bayeslm.priors.flat import Flat
from bayeslm.report.figures import figures
from bayeslm.results.check import MapCheck, check_mode
from bayeslm.results.mode import NO_MODE, Mode
from bayeslm.results.posterior import Outline, SamplerInfo
from bayeslm.results.prior_checks import PriorCheck, check_prior
from bayeslm.results.progress import progress_bar
from bayeslm.results.pymc_export import PymcExport
from bayeslm.selection.choice import PenaltyChoice, choose
from bayeslm.selection.conversion import keywords_of
from bayeslm.selection.marginal import log_marginal_likelihood
from bayeslm.selection.path import Path, trace_path
from bayeslm.study import simulation
from bayeslm.study.descent import descend

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FLAT = Flat()


class Model(PymcExport):
    """A Bayesian linear model.

    Parameters
    ----------
    formula : str
        Such as `"y ~ x + g"` or `"log(y) ~ . - id"`.
    data : DataFrame, dict or path
        A pandas or Polars frame, a dict of columns, or a file. A Dask frame or a folder of
        Parquet files is read in blocks, and need not fit in memory.
    family : str
        "gaussian", "bernoulli", "binomial", "poisson", "negative_binomial", "gamma" or "student_t".
    link : str or Link, optional
        By default the family's usual one.
    prior : Prior, optional
        Shared by the slopes. The default is a Normal so wide that it leaves to the data whatever
        they determine, or `Normal()` where the coefficients can fit every row exactly.
    term_priors : dict, optional
        Priors that override `prior`, by term.
    intercept : Prior
        Applies where every column is 0, or at the column means with `standardize=True`.
    sigma, sigma2 : Prior or float, optional
        A prior on σ or on σ²; a number fixes it. `sigma` may instead be each row's known sd, as
        a column's name or an array.
    group_sd : Prior, optional
        The prior of each sd of group effects such as `(1 | g)`.
    standardize : bool, optional
        Whether priors apply to standardised columns. By default a learned scale does, and a number
        that you give does not. Coefficients are always reported in the data's units.
    weights, offset, trials : str or array, optional
        A column's name, or its values. A weight of 2 equals the row twice.
    event : optional
        Which class of a two-class response is modelled. By default True, or the later in order.
    df, alpha : Prior or float, optional
        Student's degrees of freedom, and the negative binomial's shape. Learned by default.

    Examples
    --------
    >>> import bayeslm as blm
    >>> data = blm.datasets.load("diabetes")
    >>> model = blm.Model("y ~ .", data, prior=blm.Laplace(penalty=2000), standardize=True)
    >>> model.find_map().zeros
    ['age', 's2', 's4']
    """

    _mode: Mode | None = None
    _check: MapCheck | None = None

    def __init__(
        self,
        formula: str,
        data: Any,
        *,
        family: str = "gaussian",
        link: str | Link | None = None,
        prior: Prior | None = None,
        term_priors: Mapping[str, Prior] | None = None,
        intercept: Prior = _FLAT,
        sigma: Any = None,
        sigma2: Prior | float | None = None,
        standardize: bool | None = None,
        weights: Any = None,
        offset: Any = None,
        trials: Any = None,
        event: Any = None,
        df: Prior | float | None = None,
        alpha: Prior | float | None = None,
        group_sd: Prior | None = None,
    ):
        if not isinstance(formula, str):
            raise BayeslmError(
                "Model takes the formula first and the data second: Model('y ~ x', data)."
            )
        chosen = family_named(family, link)
        formula, trials = take_trials(formula, trials)
        columns = {"weights": weights, "offset": offset, "trials": trials}
        sigma, columns["sigma"] = _prior_or_column(sigma)
        if source := frames.source_of(data):
            design = from_blocks(formula, source, chosen, event, **columns)
            design = replace(design, source=os.fspath(data) if frames.is_path(data) else None)
        else:
            design = from_formula(formula, data, **columns, binary=chosen.binary, event=event)
        priors = Priors(
            prior, term_priors, intercept, sigma, sigma2, standardize, df, alpha, group_sd
        )
        self.declaration = declare(design, chosen, priors)

    @classmethod
    def from_arrays(
        cls,
        X: Any,
        y: Any,
        *,
        family: str = "gaussian",
        link: str | Link | None = None,
        intercept: Prior | bool | None = _FLAT,
        weights: Any = None,
        offset: Any = None,
        trials: Any = None,
        event: Any = None,
        **priors: Any,
    ) -> Model:
        """A model of `y` on the columns of `X`, with `Model`'s keywords.

        `X` has no column of ones. `intercept=False` or `None` leaves the intercept out.
        """
        chosen = family_named(family, link)
        columns = {"weights": weights, "offset": offset, "trials": trials}
        priors["sigma"], columns["sigma"] = _prior_or_column(priors.get("sigma"))
        design = from_arrays(
            X, y, intercept=bool(intercept), **columns, binary=chosen.binary, event=event
        )
        for name in priors.keys() - vars(Priors()).keys():
            raise unknown("keyword", name, vars(Priors()))
        prior = _FLAT if intercept is None or isinstance(intercept, bool) else intercept
        return cls.of(declare(design, chosen, Priors(intercept=prior, **priors)))

    @classmethod
    def from_sklearn(
        cls, estimator: Any, X: Any, y: Any, sample_weight: Any = None, **keywords: Any
    ) -> Model:
        """The model whose MAP is a scikit-learn estimator's fit to `X` and `y`.

        It takes `Ridge`, `Lasso`, `LogisticRegression`, `PoissonRegressor`, `GammaRegressor`,
        `LinearRegression`, their CV forms, and grid searches over them.
        """
        return cls.from_arrays(X, y, **keywords_of(estimator, X, y, sample_weight) | keywords)

    @classmethod
    def of(cls, declaration: Declaration, point: Point | None = None) -> Model:
        """The model of a resolved declaration, whose mode may be known already."""
        model = cls.__new__(cls)
        model.declaration = declaration
        model._mode = None if point is None else Mode(declaration, point)
        return model

    def __repr__(self) -> str:
        return describe(self.declaration)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    @property
    def has_mode(self) -> bool:
        """False under a horseshoe prior."""
        return self.declaration.problem.has_mode

    def find_map(
        self, method: str = "exact", *, learning_rate: float | None = None, steps: int = 1000
    ) -> Mode:
        """The joint mode of the coefficients and the noise.

        `method="gradient_descent"` is for teaching. It starts at zero and takes up to `steps` steps
        on (RSS + λ·pen(β))/2n, with soft-thresholding under a Laplace prior, and the result has a
        `trajectory`. The default `learning_rate` is half of the largest that is stable.
        """
        if method not in ("exact", "gradient_descent"):
            raise unknown("method", method, ("exact", "gradient_descent"))
        if method == "exact" and learning_rate is not None:
            raise BayeslmError('learning_rate is for method="gradient_descent".')
        if not self.has_mode:
            raise BayeslmError(NO_MODE)
        if self._mode is None:
            self._mode = Mode(self.declaration, find_mode(self.declaration.problem))
        return self._mode if method == "exact" else descend(self._mode, learning_rate, steps)

    def check_map(self) -> MapCheck:
        """The MAP beside closed-form ridge or lasso and beside `pm.find_MAP`, with a verdict."""
        if self._check is None:
            self._check = check_mode(self.find_map())
        return self._check

    def path(
        self, penalties: Any = None, *, posterior: bool = False, prob: float = 0.95, seed: int = 0
    ) -> Path:
        """The exact MAP at each penalty λ of the slopes' Normal or Laplace prior.

        By default there are 100 penalties, from where the slopes are zero down. `posterior=True`
        adds posterior means and `prob` intervals, by default at every third of those.
        """
        return trace_path(self.declaration, penalties, posterior, prob, whole("seed", seed, 0))

    def choose_penalty(
        self,
        method: str = "cv",
        *,
        penalties: Any = None,
        folds: int = 10,
        rule: str = "min",
        seed: int = 0,
    ) -> PenaltyChoice:
        """Choose the penalty from the data.

        Parameters
        ----------
        method : {"cv", "loo", "marginal"}
            K-fold or leave-one-out cross-validation, or the largest marginal likelihood.
        penalties : array, optional
            The candidates; by default those of `path`.
        folds : int
        rule : {"min", "1se"}
            The least loss, or the largest penalty within one standard error of it.
        seed : int
            Shuffles the folds.
        """
        return choose(self.declaration, Model.of, method, penalties, folds, rule, seed)

    def marginal_likelihood(self) -> float:
        """log p(y), exactly, for a Gaussian model whose priors are all proper and Normal on β."""
        return log_marginal_likelihood(self.declaration)

    def simulate(self, seed: int | None = None) -> simulation.Simulation:
        """Parameters from the prior, and a response from them, for the same predictors.

        What has an improper prior is held at the fit with no slopes.
        """
        return simulation.simulate(self.declaration, Model.of, seed)

    def calibrate(
        self,
        replications: int = 1000,
        seed: int = 0,
        prob: float = 0.9,
        fit_with: Model | None = None,
    ) -> simulation.Calibration:
        """Simulation-based calibration, and the coverage of `prob` intervals.

        Each replication simulates from this model and fits with it, or with the priors of
        `fit_with`, which shows what a wrong prior costs.
        """
        fitted = (fit_with or self).declaration
        return simulation.calibrate(self.declaration, fitted, replications, seed, prob)

    def check_prior(self, seed: int = 0) -> PriorCheck:
        """The prior predictive check: whether data like these are plausible under the prior."""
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

    def sample(
        self,
        draws: int | None = None,
        chains: int = 4,
        seed: int | None = None,
        sampler: str = "auto",
        progress: bool | None = None,
    ) -> Fit:
        """Draw from the posterior.

        Parameters
        ----------
        draws : int, optional
            In each chain. By default 1,000, and then more, up to 16,000, until R-hat ≤ 1.01 and
            the bulk and tail effective sample sizes are at least 400.
        chains : int
        seed : int, optional
            Gives the same draws on any number of cores. `fit.sampler.seed` records the one used.
        sampler : str
            "auto" picks the fastest exact sampler for the model. To pick one yourself, name
            "direct", "gibbs", "grouped", "augmented", "metropolis", "hmc" or "nuts", which is
            `pm.sample`. One that cannot run the model is refused, with the reason.
        progress : bool, optional
            By default a bar shows on runs of over a second, in a terminal or a notebook.

        Returns
        -------
        Fit

        Examples
        --------
        `fit` is another name for this method.

        >>> import bayeslm as blm
        >>> blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1).names
        ['Intercept', 'bmi', 'sigma']
        """
        seed = secrets.randbelow(2**31) if seed is None else whole("seed", seed, 0)
        draws = None if draws is None else whole("draws", draws, 8)
        chains = whole("chains", chains, 1)
        problem, names = self.declaration.problem, self.declaration.names
        with progress_bar(progress) as update:
            run = sampling.sample(problem, names, sampler, draws, chains, seed, update)
        ran, kept = run.sampler, run.draws.beta.shape[1]
        info = SamplerInfo(ran.name, ran.reason, ran.independent, seed, chains, kept)
        fit = Fit(self, Outline.of(self.declaration), run.draws, info)
        if not run.converged:
            warn(fit.diagnose().verdict.headline)
        return fit

    fit = sample  # The name that Bambi and statsmodels use.


def _prior_or_column(sigma: Any) -> tuple[Any, Any]:
    """`sigma` is a prior or a number, or else each row's known sd."""
    by_row = isinstance(sigma, str) or np.ndim(sigma) > 0
    return (None, sigma) if by_row else (sigma, None)
