"""What a fit says, in words that a client can read."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeslm.effects.averaging import Averager
from bayeslm.effects.curves import population_groups
from bayeslm.effects.estimands import Question
from bayeslm.effects.population import Population
from bayeslm.errors import listing
from bayeslm.formula.parser import as_written, columns_of
from bayeslm.report.accounts import Account, Involvement, involvements
from bayeslm.report.blocks import Point
from bayeslm.report.wording import Voice, estimate
from bayeslm.results.display import count, number
from bayeslm.results.labels import group_effect

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_MOST_DESCRIBED = 8
_MOST_VALUES = 20_000_000
"""Rows × draws for one mean. Beyond it, a nonlinear model's findings use fewer of each."""
_LEAST_DRAWS, _QUADRATURE_COST = 1000, 10


@dataclass(frozen=True)
class Reading:
    """A fit's predictors, in the order in which the report takes them."""

    question: Question
    accounts: list[Account]
    smaller: list[str]
    """Not described, though the interval of their coefficient leaves out zero."""
    unclear: list[str]
    others: list[str]
    entangled: bool
    """Whether some coefficients have a meaning only together, in an interaction or a curve."""

    @classmethod
    def of(cls, fit: Fit) -> Reading:
        """Rank the predictors by how much their terms move the linear predictor."""
        X, first = fit.model.declaration.design.rows.X, int(fit.outline.encoder.intercept)
        slopes = fit.summary().iloc[first : first + X.shape[1]]
        means = slopes["mean"].to_numpy()
        settled = ((slopes["lower"] > 0) | (slopes["upper"] < 0)).to_numpy()

        def is_open(part: Involvement) -> bool:
            return part.simple and not settled[part.columns[0]]

        ranked = sorted(
            involvements(fit.outline.encoder),
            key=lambda part: (is_open(part), -np.std(X[:, part.columns] @ means[part.columns])),
        )
        shown = len(ranked)
        if shown > _MOST_DESCRIBED:
            shown = min(_MOST_DESCRIBED, sum(not is_open(part) for part in ranked))
        question, rest = _question(fit), ranked[shown:]
        factors = fit.outline.encoder.levels
        return cls(
            question,
            [Account(question, part) for part in ranked[:shown]],
            [part.name for part in rest if part.simple and not is_open(part)],
            [part.name for part in rest if is_open(part)],
            [part.name for part in rest if not part.simple],
            any(
                part.partners or (len(part.columns) > 1 and part.name not in factors)
                for part in ranked
            ),
        )


def _question(fit: Fit) -> Question:
    averager = Averager(fit.predictor, population_groups(fit.predictor))
    population = Population.of_training(fit.model.declaration.design)
    if averager.linear:
        return Question(averager, population)
    cost = _QUADRATURE_COST if averager.groups == "new" and fit.predictive.groups else 1
    draws = max(_LEAST_DRAWS, _MOST_VALUES // (cost * len(population.frame)))
    fewer = averager.representative(population, (), _MOST_VALUES // (cost * _LEAST_DRAWS))
    return Question(averager.thinned(draws), fewer)


def findings(fit: Fit, reading: Reading) -> list[Point]:
    """State each predictor's effect, how the groups differ, and how much is explained."""
    points = [point for account in reading.accounts for point in account.points()]
    sentences = []
    if reading.smaller:
        sentences.append(f"Smaller, but also clearly not zero: {listing(reading.smaller)}.")
    if reading.others:
        sentences.append(f"The model also has smaller terms in {listing(reading.others)}.")
    if reading.unclear:
        sentences.append(
            f"The fit does not settle the direction of {listing(reading.unclear)}: zero is inside "
            "the 95% interval. That does not show that there is no effect."
        )
    if fit.outline.encoder.intercept and not fit.outline.encoder.names:
        voice, row = Voice(fit.predictor), reading.question.means(None).summary().iloc[0]
        sentences.append(f"Overall, {voice.average} is {voice.level(row)}.")
    sentences += _groups(fit)
    crowded = 5 * len(fit.outline.encoder.names) > fit.model.declaration.problem.n
    if fit.outline.encoder.names:
        sentences += _explained(fit, crowded)
    if not crowded:
        sentences += _noise(fit)
    return [*points, *map(Point, sentences)]


def opening(fit: Fit, reading: Reading) -> str:
    """Say what was fitted, and how to read what follows."""
    design = fit.model.declaration.design
    encoder = design.encoder
    predictors = len(columns_of(encoder.parsed.atoms))
    related = f"relates {encoder.response.name} to {count(predictors, 'predictor')}"
    text = (
        f"The model {related if predictors else f'describes {encoder.response.name}'}, using "
        f"{count(design.counts[0], 'row')}. Given the model and the data, a quantity lies in its "
        "95% interval with probability 95%."
    )
    if predictors > 1:
        text += (
            " Each effect compares rows that are alike in the other predictors, and is averaged "
            "over the rows in the data."
        )
    if encoder.groups:
        factors = listing(dict.fromkeys(coding.factor for coding in encoder.groups))
        if reading.question.averager.groups == "new":
            text += f" Results are for the population that the groups of {factors} come from."
        else:
            text += f" Results are for a typical group, in the middle of those of {factors}."
    if predictors:
        text += " An effect is an association, and need not be a cause."
    return text


def _percent(share: float) -> str:
    return "over 99%" if share > 0.995 else f"{share:.0%}"


def _explained(fit: Fit, crowded: bool) -> list[str]:
    low, middle, high = np.quantile(fit.r_squared(), [0.025, 0.5, 0.975])
    if not low > 0:  # With very heavy tails there is no variance to explain.
        return []
    rows, encoder = fit.model.declaration.design.rows, fit.outline.encoder
    extras = {"offset": rows.offset is not None, "group effects": bool(encoder.groups)}
    extras["numbers of trials"] = rows.trials is not None and bool(np.ptp(rows.trials))
    helped = " and ".join(name for name, present in extras.items() if present)
    sentence = f"With its {helped}, the model" if helped else "The model"
    sentence += f" explains {_percent(middle)} of the variation in {encoder.response.name} in "
    sentence += "these rows"
    if low <= 0.995:
        sentence += f" (95% interval {_percent(low)} to {_percent(high)})"
    if crowded:
        sentence += ". With so many coefficients it will explain less of new rows"
    return [f"{sentence}."]


def _groups(fit: Fit) -> list[str]:
    encoder, voice, sentences = fit.outline.encoder, Voice(fit.predictor), []
    for term, coding in zip(encoder.parsed.groups, encoder.groups, strict=True):
        # Beside varying slopes, the intercept's sd holds only where their columns are zero.
        origins = [
            f"{columns_of([atom])[0]} is {reference}"
            if (reference := encoder.references.get(columns_of([atom])[0]))
            else f"{as_written((atom,))} is "
            + ("at its first level" if columns_of([atom])[0] in encoder.levels else "0")
            for other in encoder.parsed.groups
            if other.factors == term.factors
            for atom in other.effects.atoms
        ]
        for effect in coding.effects:
            if effect == "1":
                subject = voice.linear_predictor + f" where {' and '.join(origins)}" * bool(origins)
            else:
                subject = f"the {group_effect(encoder, term.effects, effect)}"
                if not fit.outline.family.has_link("identity") or encoder.response.transformed:
                    subject += f" on {voice.linear_predictor}"
            row = fit.summary().loc[f"sd({effect}|{coding.factor})"]
            sentences.append(
                f"From one {' and '.join(term.factors)} to another, {subject} varies with a "
                f"standard deviation of {estimate(row[['median', 'lower', 'upper']])}."
            )
    return sentences


def _noise(fit: Fit) -> list[str]:
    if not fit.outline.family.noise or "sigma" in fit.outline.encoder.sources:
        return []
    sigma = float(np.median(fit.predictive.noise))
    size = f"{sigma:.0%}" if fit.outline.family.power == 2 else number(sigma, 3)
    name = fit.outline.encoder.response.name
    if fit.predictor.expectation.ratio == "median":
        name, size = fit.predictor.unit, f"a factor of {number(np.exp(sigma), 3)}"
    return [f"A single row's {name} typically differs from the model's value by about {size}."]
