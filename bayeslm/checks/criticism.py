"""Posterior predictive checks: do data simulated from the fit look like the real data?"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from bayeslm.checks.remedies import Remedies
from bayeslm.families.base import Given
from bayeslm.formula.design import Rows
from bayeslm.results.display import Checked, Table, Verdict, number
from bayeslm.results.predictive import Predictive, weights_of

DRAWS = 400
MOST_ROWS = 5000
EXTREME = 0.005
"""A feature is flagged when fewer than this share of the simulations reach it, on either side."""
_RUN = 20
"""Large data are sampled in runs of this many rows, so that neighbours stay together."""


@dataclass(frozen=True)
class Replicates:
    """Some rows of the data, with `DRAWS` simulated responses for each."""

    y: np.ndarray
    simulated: np.ndarray
    expected: np.ndarray
    """The posterior mean of each row's expected response."""
    given: Given
    residuals: np.ndarray
    """Of the real data under each draw. They are standard Normal if the model is right."""
    simulated_residuals: np.ndarray
    positions: np.ndarray
    """Of the rows in the data, in order. A weighted row appears as often as its weight asks."""


def representative(rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Positions of at most `MOST_ROWS` rows, each as often as its weight asks."""
    weights = weights_of(rows)
    count = int(np.clip(round(weights.sum()), 2, MOST_ROWS))
    if rows.weights is None:
        runs = np.arange(len(weights)) // _RUN
        return np.sort(np.argsort(rng.permutation(runs[-1] + 1)[runs], kind="stable")[:count])
    order = rng.permutation(len(weights))
    marks = (np.arange(count) + 0.5) * weights.sum() / count
    return np.sort(order[np.searchsorted(np.cumsum(weights[order]), marks)])


def replicate(predictive: Predictive, rows: Rows, rng: np.random.Generator) -> Replicates:
    """Simulate the response again under each of `DRAWS` draws."""
    assert rows.y is not None
    part, predictive = representative(rows, rng), predictive.thinned(DRAWS)
    family, given, y = predictive.family, predictive.at(rows, part), rows.y[part]
    simulated = family.simulate(rng, given)
    real, fake = (family.residuals(rng, values, given) for values in (y[:, None], simulated))
    return Replicates(y, simulated, family.mean(given).mean(axis=1), given, real, fake, part)


_RESPONSE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "standard deviation": lambda y: y.std(axis=0),
    "5% quantile": lambda y: np.quantile(y, 0.05, axis=0),
    "median": lambda y: np.median(y, axis=0),
    "95% quantile": lambda y: np.quantile(y, 0.95, axis=0),
}
_COUNTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda y: y.mean(axis=0),
    "share of zeros": lambda y: np.mean(y == 0, axis=0),
    "standard deviation": _RESPONSE["standard deviation"],
    "95% quantile": _RESPONSE["95% quantile"],
}


def feature_table(features: dict[str, tuple[np.ndarray, np.ndarray]]) -> tuple[Table, list[str]]:
    """Compare observed and simulated values draw by draw (Gelman, Meng and Stern 1996).

    The table has the `observed` value, the `lower` and `upper` ends of the simulations' central
    95%, and `p`, the share of simulations that exceed the data. The list has the extreme features.
    """
    rows = {
        name: (
            observed.mean(),
            *np.quantile(simulated, [0.025, 0.975]),
            np.mean(simulated > observed) + 0.5 * np.mean(simulated == observed),
        )
        for name, (observed, simulated) in features.items()
    }
    table = Table(
        list(rows.values()), index=list(rows), columns=["observed", "lower", "upper", "p"]
    )
    return table, list(table.index[np.minimum(table["p"], 1 - table["p"]) < EXTREME])


def _in_words(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def check_response(replicates: Replicates, remedies: Remedies) -> Checked:
    """Whether simulated responses have the spread and the shape of the real one."""
    y, simulated = replicates.y[:, None], replicates.simulated
    features = _COUNTS if remedies.family.discrete else _RESPONSE
    table, flagged = feature_table({name: (f(y), f(simulated)) for name, f in features.items()})
    if not flagged:
        headline = f"Data simulated from the model match the response's {_in_words(features)}."
        return Checked(table, Verdict("pass", headline))
    details = tuple(
        f"The {name} is {number(row['observed'], 3)}; in simulations it is between "
        f"{number(row['lower'], 3)} and {number(row['upper'], 3)}."
        for name, row in table.loc[flagged].iterrows()
    )
    headline = f"Data simulated from the model miss the response's {_in_words(flagged)}."
    remedy = remedies.distribution()
    if "share of zeros" in flagged:
        remedy = remedies.zeros(too_many=table.loc["share of zeros", "p"] < 0.5)
    return Checked(table, Verdict("caution", headline, (*details, remedy)))


def check_dispersion(replicates: Replicates, remedies: Remedies) -> Checked:
    """Whether the rows vary about their means as much as the family says: Pearson's statistic."""
    family, given = remedies.family, replicates.given
    mean, variance = family.mean(given), np.maximum(family.variance(given), 1e-300)
    real, simulated = (
        np.mean((y - mean) ** 2 / variance, axis=0)
        for y in (replicates.y[:, None], replicates.simulated)
    )
    table, flagged = feature_table({"dispersion": (real, simulated)})
    ratio, _, _, above = table.iloc[0]
    detail = f"The variance about the fit is {number(ratio, 3)} times what the family allows."
    if not flagged:
        headline = "There is no clear sign of overdispersion."
        return Checked(table, Verdict("pass", headline, (detail,)))
    headline = "The counts are underdispersed, so the intervals are too wide."
    remedy = remedies.too_little_variation()
    if above < 0.5:
        headline = "The counts are overdispersed, so the intervals are too narrow."
        remedy = remedies.too_much_variation()
    return Checked(table, Verdict("caution", headline, (detail, remedy)))
