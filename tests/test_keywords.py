"""Every way of declaring and sampling a model takes the same keywords, with the same defaults.

A new keyword of `Model` or of `sample` fails here until each way takes it, or is excused below.
"""

import inspect
from annotationlib import Format

import pytest

import bayeslm as blm
from bayeslm.cli.commands import main
from bayeslm.cli.options import READING
from bayeslm.declaration.keywords import Priors
from tests.cases import synthetic


def defaults(function):
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    return {name: p.default for name, p in parameters.items() if p.default is not p.empty}


def options(command):
    """The values that a command's options have when none is given."""
    values = main.commands[command].make_context(command, ["data.csv", "y ~ x"]).params
    return {name: values[name] for name in values.keys() - {"data", "formula"}}


MODEL, SAMPLE = defaults(blm.Model), defaults(blm.Model.sample)

# Group effects need a formula.
NOT_WITH_ARRAYS = {"group_sd"}
# An estimator is built before it sees any rows, and in scikit-learn `alpha` would be a penalty.
NOT_IN_ESTIMATORS = NOT_WITH_ARRAYS | {"weights", "offset", "trials", "event", "alpha", "progress"}
# A classifier's family is bernoulli, which has no noise and no shape.
NOT_IN_THE_CLASSIFIER = NOT_IN_ESTIMATORS | {"family", "sigma", "sigma2", "df"}
# The command line has a notation for the slopes' prior alone.
NOT_IN_COMMANDS = {"term_priors", "intercept", "sigma2", "group_sd", "alpha", "chains", "progress"}


def without(names, keywords):
    return {name: default for name, default in keywords.items() if name not in names}


def test_from_arrays_has_the_models_keywords():
    assert defaults(blm.Model.from_arrays) == without(NOT_WITH_ARRAYS, MODEL)


def test_from_sklearn_can_replace_each_of_them():
    names = [*defaults(blm.Model.from_arrays), "sample_weight"]
    assert defaults(blm.Model.from_sklearn) == dict.fromkeys(names)


@pytest.mark.parametrize("name", defaults(blm.Model.from_arrays))
def test_from_sklearn_passes_each_keyword_on(name, monkeypatch):
    from sklearn.linear_model import Ridge

    monkeypatch.setattr(blm.Model, "from_arrays", lambda X, y, **keywords: keywords)
    assert blm.Model.from_sklearn(Ridge(), *synthetic(10, 2), **{name: "given"})[name] == "given"


def test_the_saved_priors_have_the_models_defaults():
    assert vars(Priors()).items() <= MODEL.items()


@pytest.mark.parametrize(
    ("estimator", "excused"),
    [(blm.BayesianRegressor, NOT_IN_ESTIMATORS), (blm.BayesianClassifier, NOT_IN_THE_CLASSIFIER)],
)
def test_an_estimator_has_the_keywords_of_model_and_sample(estimator, excused):
    # scikit-learn calls the seed `random_state`, and a flat intercept is the default of None.
    own = {"random_state": None, "fit_intercept": True, "intercept": None}
    assert estimator().get_params() == without(excused | {"seed"}, MODEL | SAMPLE) | own


@pytest.mark.parametrize(
    ("command", "keywords", "outputs"),
    [("map", MODEL, ()), ("fit", MODEL | SAMPLE, ("report", "save", "without_data"))],
)
def test_a_command_has_the_keywords_of_model_and_sample(command, keywords, outputs):
    own = {"scale", "penalty", "style", *READING, *outputs}
    assert without(own, options(command)) == without(NOT_IN_COMMANDS, keywords)
