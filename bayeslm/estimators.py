"""scikit-learn estimators over `Model`."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from bayeslm.declaration.resolve import declare
from bayeslm.errors import BayeslmError, warn
from bayeslm.families.base import Given
from bayeslm.families.links import Link
from bayeslm.formula.rows import Rows
from bayeslm.model import Model
from bayeslm.priors.base import Prior
from bayeslm.solvers.factor import norms
from bayeslm.spec.existence import no_residual

_SAMPLING = ("draws", "chains", "sampler")


class _Bayesian(BaseEstimator):
    """What the two estimators share."""

    def _fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any, **fixed: Any) -> Self:
        keywords = self.get_params(deep=False) | fixed
        sampling = {name: keywords.pop(name) for name in _SAMPLING}
        seed, intercept = keywords.pop("random_state"), keywords.pop("intercept")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        if sample_weight is not None:
            keywords["weights"] = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        keywords["intercept"] = keywords.pop("fit_intercept") and (intercept or True)
        model = Model.from_arrays(self._named(X), y, **keywords)
        if model.declaration.problem.family.least_squares and no_residual(
            model.declaration.problem
        ):
            # Inside a search or a bootstrap nobody is there to act on an error.
            warn("The model fits these rows exactly, so σ was fixed at a millionth of sd(y).")
            old = model.declaration
            priors = replace(old.priors, sigma=1e-6 * old.problem.factor.y_sd, sigma2=None)
            model = Model.of(declare(old.design, old.problem.family, priors))
        self.fit_ = model.sample(seed=int(seed), **sampling)
        means, encoder = self.fit_.predictive.beta.mean(axis=0), self.fit_.outline.encoder
        self.intercept_: Any = float(means[0]) if encoder.intercept else 0.0
        self.coef_ = np.zeros(X.shape[1])
        self.coef_[np.delete(np.arange(X.shape[1]), encoder.left_out)] = means[
            int(encoder.intercept) :
        ]
        return self

    def _named(self, X: np.ndarray) -> Any:
        names = getattr(self, "feature_names_in_", None)
        return X if names is None else pd.DataFrame(X, columns=names)

    def _moments(self, X: Any, sds: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The mean of a new observation in each row, and its sd if `sds`."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64)
        predictive, encoder = self.fit_.predictive, self.fit_.outline.encoder
        family, first = predictive.family, int(encoder.intercept)
        X = np.delete(X, encoder.left_out, axis=1) if encoder.left_out else X
        if family.has_link("identity"):  # The draws' mean and covariance are all that matters.
            centre, root = predictive.moments
            spread = root[:, first:] @ X.T
            spread += root[:, :first].sum(axis=1, keepdims=True)
            noise = np.mean(family.variance(Given(0.0, predictive.noise, predictive.shape)))
            return X @ centre[first:] + centre[:first].sum(), np.sqrt(norms(spread) ** 2 + noise)

        def moments(part: slice, given: Given) -> np.ndarray:
            expected = family.mean(given)
            spread = expected.var(axis=1) + np.mean(family.variance(given), axis=-1) if sds else 0
            return np.column_stack(np.broadcast_arrays(expected.mean(axis=1), spread))

        mean, variance = predictive.by_row(Rows.plain(X, None, None), moments).T
        return mean, np.sqrt(variance)


class BayesianRegressor(RegressorMixin, _Bayesian):
    """A Bayesian linear or generalised linear regression, as a scikit-learn estimator.

    Parameters
    ----------
    prior, family, link, term_priors, sigma, sigma2, df, standardize
        As in `Model`.
    fit_intercept : bool
        Whether the model has an intercept.
    intercept : Prior, optional
        The intercept's prior, which is flat by default.
    draws, chains, sampler
        As in `Model.sample`.
    random_state : int or numpy.random.RandomState, optional
        Seeds the draws.

    Attributes
    ----------
    coef_, intercept_
        The posterior means.
    fit_ : Fit
        The posterior itself, for summaries, intervals and reports.

    Examples
    --------
    >>> import bayeslm as blm
    >>> data = blm.datasets.load("diabetes")
    >>> X, y = data[["bmi", "s5"]], data["y"]
    >>> regressor = blm.BayesianRegressor(prior=blm.Laplace(), random_state=1).fit(X, y)
    >>> round(regressor.score(X, y), 1)
    0.5
    """

    def __init__(
        self,
        prior: Prior | None = None,
        *,
        family: str = "gaussian",
        link: str | Link | None = None,
        term_priors: dict[str, Prior] | None = None,
        fit_intercept: bool = True,
        intercept: Prior | None = None,
        sigma: Prior | float | None = None,
        sigma2: Prior | float | None = None,
        df: Prior | float | None = None,
        standardize: bool | None = None,
        draws: int | None = None,
        chains: int = 4,
        sampler: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ):
        self.prior, self.family, self.link, self.term_priors = prior, family, link, term_priors
        self.fit_intercept, self.intercept, self.standardize = fit_intercept, intercept, standardize
        self.sigma, self.sigma2, self.df = sigma, sigma2, df
        self.draws, self.chains, self.sampler = draws, chains, sampler
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : array or DataFrame
            The predictors, with no column of ones.
        y : array
            The response.
        sample_weight : array, optional
            Frequency weights. A weight of 2 equals having the row twice.

        Returns
        -------
        BayesianRegressor
            This estimator.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> X, y = data[["bmi", "s5"]], data["y"]
        >>> regressor = blm.BayesianRegressor(random_state=1).fit(X, y)
        >>> regressor.coef_.shape
        (2,)
        """
        rows, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        return self._fit(rows, np.asarray(y, float), sample_weight)

    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """Predict the posterior mean response.

        Parameters
        ----------
        X : array or DataFrame
            The predictors, with the columns that `fit` was given.
        return_std : bool
            Also return the standard deviation of a new observation.

        Returns
        -------
        mean : numpy.ndarray
            A value for each row.
        sd : numpy.ndarray
            A value for each row, only if `return_std` is true.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> X, y = data[["bmi", "s5"]], data["y"]
        >>> regressor = blm.BayesianRegressor(random_state=1).fit(X, y)
        >>> mean, sd = regressor.predict(X.head(3), return_std=True)
        >>> sd.round(-1).tolist()
        [60.0, 60.0, 60.0]
        """
        check_is_fitted(self)
        if not return_std and self.fit_.outline.family.has_link("identity"):
            return (
                validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_ + self.intercept_
            )
        mean, sd = self._moments(X, return_std)
        return (mean, sd) if return_std else mean


class BayesianClassifier(ClassifierMixin, _Bayesian):
    """A Bayesian regression for two classes, as a scikit-learn estimator.

    Parameters
    ----------
    prior, link, term_priors, standardize
        As in `Model`.
    fit_intercept : bool
        Whether the model has an intercept.
    intercept : Prior, optional
        The intercept's prior, which is flat by default.
    draws, chains, sampler
        As in `Model.sample`.
    random_state : int or numpy.random.RandomState, optional
        Seeds the draws.

    Attributes
    ----------
    classes_ : array
        The two classes, in order. The second is the event.
    coef_, intercept_
        The posterior means.
    fit_ : Fit
        The posterior itself, for summaries, intervals and reports.

    Examples
    --------
    >>> import bayeslm as blm
    >>> data = blm.datasets.load("diabetes")
    >>> X, y = data[["bmi", "s5"]], data["y"]
    >>> classifier = blm.BayesianClassifier(random_state=1).fit(X, y > 200)
    >>> round(classifier.score(X, y > 200), 1)
    0.8
    """

    def __init__(
        self,
        prior: Prior | None = None,
        *,
        link: str | Link | None = None,
        term_priors: dict[str, Prior] | None = None,
        fit_intercept: bool = True,
        intercept: Prior | None = None,
        standardize: bool | None = None,
        draws: int | None = None,
        chains: int = 4,
        sampler: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ):
        self.prior, self.link, self.term_priors = prior, link, term_priors
        self.fit_intercept, self.intercept, self.standardize = fit_intercept, intercept, standardize
        self.draws, self.chains, self.sampler = draws, chains, sampler
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : array or DataFrame
            The predictors, with no column of ones.
        y : array
            Each row's class, out of two. The later in order is the event.
        sample_weight : array, optional
            Frequency weights. A weight of 2 equals having the row twice.

        Returns
        -------
        BayesianClassifier
            This estimator.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> X, y = data[["bmi", "s5"]], data["y"]
        >>> classifier = blm.BayesianClassifier(random_state=1).fit(X, y > 200)
        >>> classifier.classes_.tolist()
        [False, True]
        """
        rows, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(y)
        if (kind := type_of_target(y)) != "binary":
            raise BayeslmError(f"Only binary classification is supported. The target is {kind}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        counted = codes[_check_sample_weight(sample_weight, rows) > 0]
        if len(np.unique(counted)) < 2:
            raise BayeslmError("The rows hold only one class, and a classifier needs two.")
        self._fit(rows, codes.astype(float), sample_weight, family="bernoulli")
        self.coef_, self.intercept_ = self.coef_[None], np.array([self.intercept_])
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Predict the posterior mean probability of each class.

        Parameters
        ----------
        X : array or DataFrame
            The predictors, with the columns that `fit` was given.

        Returns
        -------
        numpy.ndarray
            A row for each row of `X`, and a column for each of `classes_`.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> X, y = data[["bmi", "s5"]], data["y"]
        >>> classifier = blm.BayesianClassifier(random_state=1).fit(X, y > 200)
        >>> classifier.predict_proba(X.head(3)).shape
        (3, 2)
        """
        event = self._moments(X)[0]
        return np.column_stack([1 - event, event])

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the more probable class.

        Parameters
        ----------
        X : array or DataFrame
            The predictors, with the columns that `fit` was given.

        Returns
        -------
        numpy.ndarray
            One of `classes_` for each row.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> X, y = data[["bmi", "s5"]], data["y"]
        >>> classifier = blm.BayesianClassifier(random_state=1).fit(X, y > 200)
        >>> classifier.predict(X.iloc[[1]]).tolist()
        [False]
        """
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]
