"""The response along one predictor: what a plot of an effect shows."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeslm.effects.estimands import Question
from bayeslm.effects.population import Population
from bayeslm.results.arguments import Value
from bayeslm.results.display import Table
from bayeslm.results.prediction import Predictor
from bayeslm.results.predictive import Groups
from bayeslm.results.summary import tails

_POINTS = 51
_LINEAR_ROWS, _CURVED_ROWS = 5000, 300
_QUADRATURE_DRAWS = 1000


def population_groups(predictor: Predictor) -> Groups:
    """Return the way to speak of all groups at once, rather than of those in the data.

    It is the average over their distribution. Where the response is exponential in the group
    effects, the few largest groups make up that average, and the typical group stands in for it.
    """
    return "typical" if predictor.expectation.exponential else "new"


def grid(population: Population, name: str) -> list[Value]:
    """Return a predictor's levels, or evenly spaced values across its range."""
    if levels := population.levels(name):
        return levels
    column = population.column(name)
    least, most = column.min(), column.max()
    inner = [least + (most - least) * share for share in np.linspace(0, 1, _POINTS)[:-1]]
    return list(dict.fromkeys([*inner, most]))


def curve(question: Question, name: str, prob: float, observations: bool) -> Table:
    """Return `predict`'s columns along the values of `name`, averaged over the rows.

    `lower` and `upper` are present only with `observations`, which needs a single curve.
    """
    averager, population = question.averager, question.population
    values = question.at.get(name) or grid(population, name)
    at = {**question.at, name: values}
    middle = {predictor: own[len(own) // 2] for predictor, own in at.items()}
    most = _LINEAR_ROWS if averager.linear else _CURVED_ROWS
    fewer = averager.representative(population.setting(middle), question.by, most)
    predictor = averager.predictor
    has_mean = predictor.has_mean(averager.groups == "new" and bool(predictor.predictive.groups))
    if averager.groups == "new" and predictor.predictive.groups and not averager.linear:
        averager = averager.thinned(_QUADRATURE_DRAWS)
    found = replace(question, averager=averager, population=fewer, at=at).means(name).summary(prob)
    table = Table({"mean": found["mean" if has_mean else "median"]})
    table["mean_lower"], table["mean_upper"] = found["lower"], found["upper"]
    if observations:
        fewer = averager.representative(fewer, (), _CURVED_ROWS)
        ends = [_new_observation(question, fewer.setting({name: v}), prob) for v in values]
        table["lower"], table["upper"] = np.transpose(ends)
    return table


def _new_observation(question: Question, population: Population, prob: float) -> np.ndarray:
    """Return the interval of the response of a row drawn at random from `population`."""
    predictor = question.averager.predictor
    # Every point of the curve has the same random numbers, which keeps the band smooth.
    rng = np.random.default_rng([predictor.seed, 3])
    given = predictor.predictive.at(question.averager.encode(population), slice(None))
    count, draws = given.eta.shape
    row = rng.choice(count, draws, p=population.weights / population.weights.sum())
    noise = np.broadcast_to(given.noise, given.eta.shape)[row, np.arange(draws)]
    given = given._replace(eta=given.eta[row, np.arange(draws)], noise=noise, trials=1.0)
    simulated = predictor.raw(predictor.predictive.family.simulate(rng, given))
    return np.quantile(simulated, tails(prob), method="inverted_cdf")


def observed(predictor: Predictor, population: Population, held: Mapping[str, Value]) -> pd.Series:
    """Return each row's response in the units of the curve; for trials, the share of events.

    Under a log link, a count is rescaled to the exposure that the values in `held` give.
    """
    family = predictor.predictive.family
    rows = population.encoded(family, "typical", response=True)
    assert rows.y is not None
    y = rows.y if rows.trials is None else rows.y / rows.trials
    if held and rows.offset is not None and family.has_link("log"):
        offset = population.setting(held).encoded(family, "typical").offset
        assert offset is not None
        y = y * np.exp(offset - rows.offset)
    return pd.Series(predictor.raw(y), population.frame.index)


def response_words(predictor: Predictor) -> str:
    """Name what an effect is an effect on, such as "y" or "probability that vote is 1"."""
    response = predictor.encoder.response
    if not predictor.predictive.family.binary:
        return predictor.unit
    if response.event in (None, "True"):
        return f"probability of {response.name}"
    return f"probability that {response.name} is {response.event}"
