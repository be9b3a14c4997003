"""Bayesian linear models: an exact MAP checked against ridge and lasso, and a fast posterior."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayeslm import datasets as datasets
    from bayeslm.checks.prior_checks import PriorCheck as PriorCheck
    from bayeslm.checks.r_squared import RSquared as RSquared
    from bayeslm.checks.residual_checks import ResidualCheck as ResidualCheck
    from bayeslm.errors import BayeslmError as BayeslmError
    from bayeslm.errors import BayeslmWarning as BayeslmWarning
    from bayeslm.estimators import BayesianClassifier as BayesianClassifier
    from bayeslm.estimators import BayesianRegressor as BayesianRegressor
    from bayeslm.families.links import Link as Link
    from bayeslm.fit import Fit as Fit
    from bayeslm.loading import load as load
    from bayeslm.model import Model as Model
    from bayeslm.priors.flat import Flat as Flat
    from bayeslm.priors.horseshoe import Horseshoe as Horseshoe
    from bayeslm.priors.inverse_gamma import InverseGamma as InverseGamma
    from bayeslm.priors.jeffreys import Jeffreys as Jeffreys
    from bayeslm.priors.laplace import Laplace as Laplace
    from bayeslm.priors.normal import Normal as Normal
    from bayeslm.priors.student_t import StudentT as StudentT
    from bayeslm.results.check import MapCheck as MapCheck
    from bayeslm.results.diagnosis import Diagnosis as Diagnosis
    from bayeslm.results.display import Checked as Checked
    from bayeslm.results.display import Table as Table
    from bayeslm.results.display import Verdict as Verdict
    from bayeslm.results.map_gap import MapGap as MapGap
    from bayeslm.results.mode import Mode as Mode
    from bayeslm.results.posterior import SamplerInfo as SamplerInfo
    from bayeslm.results.selection import Selection as Selection
    from bayeslm.selection.choice import PenaltyChoice as PenaltyChoice
    from bayeslm.selection.marginal import BayesFactor as BayesFactor
    from bayeslm.selection.marginal import bayes_factor as bayes_factor
    from bayeslm.selection.path import Path as Path
    from bayeslm.study.descent import DescendedMode as DescendedMode
    from bayeslm.study.simulation import Calibration as Calibration
    from bayeslm.study.simulation import Simulation as Simulation
    from bayeslm.tables.files import read_table as read  # noqa: F401
    from bayeslm.validation.comparison import Comparison as Comparison
    from bayeslm.validation.comparison import compare as compare
    from bayeslm.validation.kfold import KFold as KFold
    from bayeslm.validation.loo import Loo as Loo

__version__ = "0.2.0"

# Names load on first use, so that `bayeslm --help` waits for no numerical library.
_HOMES = {
    "BayesFactor": "selection.marginal",
    "BayesianClassifier": "estimators",
    "BayesianRegressor": "estimators",
    "BayeslmError": "errors",
    "BayeslmWarning": "errors",
    "Calibration": "study.simulation",
    "Checked": "results.display",
    "Comparison": "validation.comparison",
    "DescendedMode": "study.descent",
    "Diagnosis": "results.diagnosis",
    "Fit": "fit",
    "Flat": "priors.flat",
    "Horseshoe": "priors.horseshoe",
    "InverseGamma": "priors.inverse_gamma",
    "Jeffreys": "priors.jeffreys",
    "KFold": "validation.kfold",
    "Laplace": "priors.laplace",
    "Link": "families.links",
    "Loo": "validation.loo",
    "MapCheck": "results.check",
    "MapGap": "results.map_gap",
    "Mode": "results.mode",
    "Model": "model",
    "Normal": "priors.normal",
    "Path": "selection.path",
    "PenaltyChoice": "selection.choice",
    "PriorCheck": "checks.prior_checks",
    "RSquared": "checks.r_squared",
    "ResidualCheck": "checks.residual_checks",
    "SamplerInfo": "results.posterior",
    "Selection": "results.selection",
    "Simulation": "study.simulation",
    "StudentT": "priors.student_t",
    "Table": "results.display",
    "Verdict": "results.display",
    "bayes_factor": "selection.marginal",
    "compare": "validation.comparison",
    "load": "loading",
    "read": "tables.files",
}
# `from bayeslm import *` must not replace pathlib's Path or scikit-learn's KFold.
__all__ = ["datasets", *(name for name in _HOMES if name not in ("KFold", "Path"))]


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("bayeslm.datasets")
    if name not in _HOMES:
        raise AttributeError(f"module 'bayeslm' has no attribute '{name}'")
    return getattr(
        import_module(f"bayeslm.{_HOMES[name]}"), "read_table" if name == "read" else name
    )


def __dir__() -> list[str]:
    return ["datasets", *_HOMES]
