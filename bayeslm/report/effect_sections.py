"""The report's sections on what the predictors do, and on the coefficients behind that."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslm.effects.estimands import written
from bayeslm.effects.publication import digits_to_resolve
from bayeslm.errors import BayeslmError
from bayeslm.report.accounts import Account
from bayeslm.report.blocks import Block, Section, Text, grid, picture
from bayeslm.report.figures import coefficients as coefficient_figures
from bayeslm.report.figures.effect import MOST_LEVELS
from bayeslm.report.findings import Reading

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_MOST_FIGURES = 4
_ENDS = {"lower": "2.5%", "upper": "97.5%"}


def effects(fit: Fit, reading: Reading) -> Section:
    """Draw the leading predictors' effects, and give each factor's means."""
    blocks: list[Block] = []
    for account in reading.accounts[:_MOST_FIGURES]:
        levels = account.question.population.levels(account.involvement.name)
        with suppress(BayeslmError):  # The findings say so where an effect cannot be averaged.
            if len(levels or ()) <= MOST_LEVELS:
                blocks.append(_figure(fit, account))
            if levels:
                blocks.append(_means(account))
    return Section("effects", "The effects", blocks)


def _figure(fit: Fit, account: Account) -> Block:
    name, partners = account.involvement.name, account.involvement.partners
    at = {partner: values for partner in partners if (values := account.partner_values(partner))}
    at = dict(list(at.items())[:1])
    caption = f"How {account.voice.average} changes with {name}"
    for partner in at:
        which = "each level" if account.question.population.levels(partner) else "two values"
        caption += f", at {which} of {partner}"
    grouping = fit.outline.encoder.parsed.grouping_columns
    adjusted = bool(set(fit.outline.encoder.variables) - {name, *at, *grouping})
    caption += ", averaged over the other predictors." if adjusted else "."
    if at:
        caption += " Each has its 95% interval."
    data = "shares in the data" if fit.outline.family.binary else "data"
    caption += f" The circles are the {data}"
    caption += ", which are not adjusted for those predictors." if adjusted else "."
    groups = account.question.averager.groups
    return picture(fit.plot_effect(name, at=at, points=True, groups=groups), caption)


def _means(account: Account) -> Block:
    name, voice = account.involvement.name, account.voice
    table = account.question.means(name).summary().rename(index=written)
    caption = f"Estimates of {voice.average} at each level of {name}, over the same rows."
    return grid(table, {voice.centre: "Estimate", **_ENDS}, caption, first=10)


def in_order(fit: Fit, table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return a long table with its largest coefficients first, and a sentence that says so."""
    if len(table) <= 30:
        return table, ""
    slopes = coefficient_figures.standardised(fit, 0.95).index
    order = [*table.index.difference(slopes, sort=False), *slopes]
    return table.loc[order], " The largest coefficients come first."


def coefficients(fit: Fit, reading: Reading) -> Section:
    """List the parameters, under the names that the summary gives them."""
    encoder, family = fit.outline.encoder, fit.outline.family
    table = fit.summary()
    positive = (fit.samples.beta > 0).mean(axis=(0, 1))
    table["p"] = np.r_[positive, [np.nan] * (len(table) - len(positive))]
    table, order = in_order(fit, table)
    blocks: list[Block] = []
    if reading.entangled:
        blocks.append(
            Text(
                "In an interaction or a curve, several coefficients act together, and none of "
                "them gives a predictor's overall effect. The findings above combine them."
            )
        )
    elif len(encoder.names) > 1:
        most, slopes = coefficient_figures.MOST, len(encoder.names)
        which = f"The {most} largest of {slopes:,}" if slopes > most else "The"
        caption = (
            f"{which} coefficients, each for one standard deviation of its column so that they "
            "can be compared. A dot is the posterior mean and a line the 95% interval. Grey ones "
            "include zero."
        )
        blocks.append(picture(fit.plot_effects(), caption))
    if encoder.names and (ratio := fit.predictor.expectation.ratio):
        logs = table.loc[table.index.isin(encoder.names), ["median", *_ENDS]]
        headings = {"median": f"{ratio.capitalize()} ratio", **_ENDS}
        caption = "For one unit of each column. A ratio of 1 is no effect."
        ratios = np.exp(logs.clip(upper=700))
        digits = max(map(digits_to_resolve, ratios["lower"], ratios["upper"], strict=True))
        blocks.append(grid(ratios, headings, caption, max(digits, 4)))
    scale = f"in the units of {encoder.response.name}"
    if not family.has_link("identity"):
        scale = f"on the {family.link.name} scale"
    headers = {"mean": "Mean", "sd": "Sd", **_ENDS, "p": "P(> 0)"}
    digits = int(np.clip(np.log10((table["mean"].abs() / table["sd"]).max()) + 2, 3, 10))
    blocks.append(grid(table, headers, f"The posterior, {scale}.{order}{_glossary(fit)}", digits))
    return Section("coefficients", "The coefficients", blocks)


def _glossary(fit: Fit) -> str:
    """Explain the rows of the summary that are not coefficients."""
    family, text = fit.outline.family, ""
    if fit.samples.sigma is not None:
        text += f" Sigma is {family.noise}."
    if family.shape and fit.samples.shape is not None:
        text += f" {family.shape.name.title()} is {family.shape.meaning}."
    if fit.samples.groups is not None:
        text += " An sd is that of the groups' effects about their average."
    if fit.samples.scales.size:
        text += " Scale is the typical size of an effect, which the prior learned from the data."
    return text
