"""The declaration of a model, from which its mode and its posterior follow."""

import os
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bayeslm.declaration.keywords import Priors
from bayeslm.declaration.resolve import declare
from bayeslm.errors import BayeslmError, warn, whole
from bayeslm.families.links import Link
from bayeslm.families.registry import family_named
from bayeslm.fit import Fit
from bayeslm.formula.design import from_arrays, from_formula
from bayeslm.formula.trials import take_trials
from bayeslm.mcmc import sampling
from bayeslm.model.penalty import Penalties
from bayeslm.model.simulations import Simulations
from bayeslm.priors.base import Prior
from bayeslm.priors.flat import Flat
from bayeslm.results.arguments import Column, Data
from bayeslm.results.posterior import Outline, SamplerInfo
from bayeslm.results.progress import progress_bar
from bayeslm.results.pymc_export import PymcExport
from bayeslm.selection.conversion import keywords_of
from bayeslm.streaming.design import from_blocks
from bayeslm.tables import frames

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_FLAT = Flat()


class Model(Penalties, Simulations, PymcExport):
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

    def __init__(
        self,
        formula: str,
        data: Data,
        *,
        family: str = "gaussian",
        link: str | Link | None = None,
        prior: Prior | None = None,
        term_priors: Mapping[str, Prior] | None = None,
        intercept: Prior = _FLAT,
        sigma: Prior | Column | None = None,
        sigma2: Prior | float | None = None,
        standardize: bool | None = None,
        weights: Column | None = None,
        offset: Column | None = None,
        trials: Column | None = None,
        event: object = None,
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
        noise, known_sds = _prior_or_column(sigma)
        columns = {"weights": weights, "offset": offset, "trials": trials, "sigma": known_sds}
        if source := frames.source_of(data):
            design = from_blocks(formula, source, chosen, event, **columns)
            path = os.fspath(data) if isinstance(data, str | os.PathLike) else None
            design = replace(design, source=path)
        else:
            design = from_formula(formula, data, **columns, binary=chosen.binary, event=event)
        priors = Priors(
            prior, term_priors, intercept, noise, sigma2, standardize, df, alpha, group_sd
        )
        self.declaration = declare(design, chosen, priors)

    @classmethod
    def from_arrays(
        cls,
        X: Data,
        y: ArrayLike,
        *,
        family: str = "gaussian",
        link: str | Link | None = None,
        prior: Prior | None = None,
        term_priors: Mapping[str, Prior] | None = None,
        intercept: Prior | bool | None = _FLAT,
        sigma: Prior | Column | None = None,
        sigma2: Prior | float | None = None,
        standardize: bool | None = None,
        weights: Column | None = None,
        offset: Column | None = None,
        trials: Column | None = None,
        event: object = None,
        df: Prior | float | None = None,
        alpha: Prior | float | None = None,
    ) -> Model:
        """Declare a model of `y` on the columns of `X`, without a formula.

        Parameters
        ----------
        X : array or DataFrame
            The predictors, with no column of ones. An array's columns are named x0, x1 and so on.
        y : array
            The response, with a value for each row of `X`.
        intercept : Prior or bool, optional
            The intercept's prior. False or None leaves the intercept out.
        family, link, prior, term_priors, sigma, sigma2, standardize, event, df, alpha
            As in `Model`.
        weights, offset, trials : array, optional
            As in `Model`, with a value for each row.

        Returns
        -------
        Model

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> model = blm.Model.from_arrays(data[["bmi", "bp"]].to_numpy(), data["y"])
        >>> model.find_map().coef.index.tolist()
        ['Intercept', 'x0', 'x1']
        """
        chosen = family_named(family, link)
        noise, known_sds = _prior_or_column(sigma)
        columns = {"weights": weights, "offset": offset, "trials": trials, "sigma": known_sds}
        design = from_arrays(
            X, y, intercept=bool(intercept), **columns, binary=chosen.binary, event=event
        )
        if intercept is None or isinstance(intercept, bool):
            intercept = _FLAT
        priors = Priors(prior, term_priors, intercept, noise, sigma2, standardize, df, alpha)
        return cls.of(declare(design, chosen, priors))

    @classmethod
    def from_sklearn(
        cls,
        estimator: BaseEstimator,
        X: Data,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        family: str | None = None,
        link: str | Link | None = None,
        prior: Prior | None = None,
        term_priors: Mapping[str, Prior] | None = None,
        intercept: Prior | bool | None = None,
        sigma: Prior | Column | None = None,
        sigma2: Prior | float | None = None,
        standardize: bool | None = None,
        weights: Column | None = None,
        offset: Column | None = None,
        trials: Column | None = None,
        event: object = None,
        df: Prior | float | None = None,
        alpha: Prior | float | None = None,
    ) -> Model:
        """Declare the model whose MAP is a scikit-learn estimator's fit to `X` and `y`.

        Parameters
        ----------
        estimator : scikit-learn estimator
            `Ridge`, `Lasso`, `LassoLars`, `LogisticRegression`, `PoissonRegressor`,
            `GammaRegressor` or `LinearRegression`, a CV form of one, or a grid search over one. If
            a CV form or a search has not been fitted, a copy of it is fitted here.
        X, y : array or DataFrame
            The predictors and the response.
        sample_weight : array, optional
            The weights that the estimator's `fit` takes.
        family, prior, intercept, weights, event : optional
            These follow from the estimator. One that you give replaces the estimator's, and the MAP
            then need not equal its fit.
        link, term_priors, sigma, sigma2, standardize, offset, trials, df, alpha : optional
            As in `from_arrays`. `alpha` is the negative binomial's shape, not a penalty.

        Returns
        -------
        Model

        Examples
        --------
        >>> import bayeslm as blm
        >>> from sklearn.linear_model import Ridge
        >>> data = blm.datasets.load("diabetes")
        >>> model = blm.Model.from_sklearn(Ridge(alpha=50), data[["bmi", "bp"]], data["y"])
        >>> round(model.find_map().penalty)
        50
        """
        overrides = {
            "family": family,
            "link": link,
            "prior": prior,
            "term_priors": term_priors,
            "intercept": intercept,
            "sigma": sigma,
            "sigma2": sigma2,
            "standardize": standardize,
            "weights": weights,
            "offset": offset,
            "trials": trials,
            "event": event,
            "df": df,
            "alpha": alpha,
        }
        keywords = keywords_of(estimator, X, y, sample_weight)
        keywords |= {name: value for name, value in overrides.items() if value is not None}
        return cls.from_arrays(X, y, **keywords)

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
            The number of independent chains.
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
            The draws, with methods that summarise them, check the model and predict.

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
