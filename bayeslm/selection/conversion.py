"""The prior under which a scikit-learn estimator's fit is the MAP."""

from typing import Any

import numpy as np

from bayeslm.errors import BayeslmError
from bayeslm.priors.base import Prior
from bayeslm.priors.flat import Flat
from bayeslm.priors.laplace import Laplace
from bayeslm.priors.normal import Normal

_SUPPORTED = (
    "Ridge, Lasso, LogisticRegression, PoissonRegressor, GammaRegressor or LinearRegression, or "
    "a CV form or grid search of one"
)


def keywords_of(estimator: Any, X: Any, y: Any, weights: Any) -> dict[str, Any]:
    """`Model.from_arrays`'s keywords. A CV form that is not yet fitted is fitted on a copy."""
    from sklearn import linear_model as linear
    from sklearn.base import clone

    name = type(estimator).__name__
    if name.endswith("CV") and getattr(estimator, "refit", True) is False:
        raise BayeslmError(
            f"With refit=False, {name} has no fit to all the rows at one penalty, and so no prior "
            "gives its coefficients. Use refit=True."
        )
    if name.endswith("CV") and not hasattr(estimator, "n_features_in_"):
        extra = {} if weights is None else {"sample_weight": weights}
        estimator = clone(estimator).fit(X, y, **extra)
    estimator = getattr(estimator, "best_estimator_", estimator)
    if getattr(estimator, "positive", False):
        raise BayeslmError("positive=True is a constraint, which no prior here expresses.")
    n = len(y) if weights is None else float(np.sum(weights))
    keywords = {"weights": weights, "intercept": getattr(estimator, "fit_intercept", True)}
    alpha = getattr(estimator, "alpha_", getattr(estimator, "alpha", 0.0))
    if isinstance(estimator, linear.LogisticRegression | linear.LogisticRegressionCV):
        return keywords | _logistic(estimator, y, weights)
    if np.size(alpha) != 1:
        raise BayeslmError(
            "The estimator has a penalty for each of several responses. Convert one."
        )
    alpha = float(np.ravel(alpha)[0])
    if isinstance(estimator, linear.Ridge | linear.RidgeCV | linear.LinearRegression):
        return keywords | {"prior": _prior(Normal, alpha)}
    if isinstance(estimator, linear.Lasso | linear.LassoCV | linear.LassoLars | linear.LassoLarsCV):
        return keywords | {"prior": _prior(Laplace, 2 * n * alpha)}
    if isinstance(estimator, linear.PoissonRegressor | linear.GammaRegressor):
        family = "poisson" if isinstance(estimator, linear.PoissonRegressor) else "gamma"
        return keywords | {"family": family, "prior": _prior(Normal, n * alpha)}
    advice = " Pass its last step, with the transformed X." * hasattr(estimator, "steps")
    raise BayeslmError(
        f"from_sklearn takes a {_SUPPORTED}, not {type(estimator).__name__}.{advice}"
    )


def _prior(kind: Any, penalty: float) -> Prior:
    return kind(penalty=penalty) if penalty else Flat()


def _logistic(estimator: Any, y: Any, weights: Any) -> dict[str, Any]:
    from sklearn.utils.class_weight import compute_class_weight

    strength, share = _logistic_penalty(estimator)
    if strength and share not in (0, 1):
        raise BayeslmError("An elastic net mixes two penalties, and no prior here equals it.")
    kind, penalty = (Laplace, 2 * strength) if share else (Normal, strength)
    classes, codes = np.unique(y, return_inverse=True)
    keywords = {
        "family": "bernoulli",
        "prior": _prior(kind, penalty),
        "event": classes[-1].item() if hasattr(classes[-1], "item") else classes[-1],
    }
    if estimator.class_weight is not None:
        extra = compute_class_weight(
            estimator.class_weight, classes=classes, y=np.asarray(y), sample_weight=weights
        )
        keywords["weights"] = extra[codes] * (1.0 if weights is None else np.asarray(weights))
    if estimator.solver == "liblinear" and estimator.fit_intercept:  # It penalises the intercept.
        scaling = (
            1.0 if isinstance(estimator.intercept_scaling, str) else estimator.intercept_scaling
        )
        keywords["intercept"] = _prior(kind, penalty / scaling**kind.exponent)
    return keywords


def _logistic_penalty(estimator: Any) -> tuple[float, float]:
    """Its alpha, which is 1/C, and the L1 share of its penalty."""
    settings = vars(estimator)

    def first(*names: str) -> float | None:
        values = (np.ravel(settings.get(name))[0] for name in names)
        return next((float(v) for v in values if v is not None and not isinstance(v, str)), None)

    inverse = first("C_", "C")
    strength = first("alpha_") if "alpha_" in settings else None
    if strength is None:
        strength = (first("alpha") or 0.0) if inverse is None else 1 / inverse
    named = settings.get("penalty", "deprecated")
    share = {"l1": 1.0, "l2": 0.0}.get(named, first("l1_ratio_", "l1_ratio") or 0.0)
    return 0.0 if named is None else strength, share
