"""Estimates as phrases, in the units that a reader thinks in."""

import math
from dataclasses import dataclass

import pandas as pd

from bayeslm.effects.curves import response_words
from bayeslm.effects.estimands import written
from bayeslm.effects.publication import digits_to_resolve
from bayeslm.results.arguments import Value
from bayeslm.results.display import number
from bayeslm.results.prediction import Predictor

OPEN = "; the direction is not settled"


def estimate(values: pd.Series, unit: str = "", words: str = "") -> str:
    """Write a centre and two ends as "4.5 (95% interval 0.9 to 8.0)".

    `unit` follows each number, and `words` the first.
    """
    centre, low, high = (text + unit for text in _numbers(values))
    return f"{centre}{words} (95% interval {low} to {high})"


def _numbers(values: pd.Series) -> list[str]:
    centre, *ends = values
    low, high = sorted(ends)
    return [number(value, digits_to_resolve(low, high)) for value in (centre, low, high)]


def is_clear(row: pd.Series) -> bool:
    """Whether a difference's interval leaves out zero."""
    return bool(row["lower"] > 0 or row["upper"] < 0)


def value(given: Value, spread: float = 0.0) -> str:
    """Write a predictor's value.

    A measurement is cut to four significant digits, or to as many as resolve a hundredth of the
    `spread` of its column.
    """
    if not isinstance(given, float):
        return written(given)
    digits = 4
    if spread and given:
        digits = min(max(digits, math.ceil(math.log10(abs(given) / spread)) + 2), 10)
    return f"{float(f'{given:.{digits}g}'):.10g}"


@dataclass(frozen=True)
class Voice:
    """How to speak of one model's response."""

    predictor: Predictor

    @property
    def subject(self) -> str:
        """What a predictor changes, such as "y", "the mean of y" or "the probability of y"."""
        family, words = self.predictor.predictive.family, response_words(self.predictor)
        if family.binary:
            return f"the {words}"
        return words if self.predictor.expectation.linear else self.average

    @property
    def average(self) -> str:
        """`subject`, for a sentence about its level rather than about a change in it."""
        family, words = self.predictor.predictive.family, response_words(self.predictor)
        if family.binary:
            return f"the {words}"
        centre = family.heavy_tailed or (self.predictor.expectation.curves and not family.normal)
        return f"the typical {words}" if centre else f"the mean of {words}"

    @property
    def linear_predictor(self) -> str:
        """What η is."""
        family, name = self.predictor.predictive.family, self.predictor.encoder.response.name
        if family.has_link("identity"):
            return f"the level of {name}"
        if family.has_link("logit"):
            return f"the logarithm of the odds of {name}"
        link = "logarithm" if family.has_link("log") else family.link.name
        return f"the {link} of {self.subject}"

    @property
    def centre(self) -> str:
        """The column to quote. An exponential's posterior is skewed, and may have no mean."""
        return "median" if self.predictor.expectation.exponential else "mean"

    def level(self, row: pd.Series) -> str:
        """Write a mean; a probability as a percentage."""
        ends = row[[self.centre, "lower", "upper"]]
        if self.predictor.predictive.family.binary:
            return estimate(100 * ends, unit="%")
        return estimate(ends)

    def change(self, row: pd.Series) -> str:
        """Write a difference as "higher by ..." or "lower by ..."."""
        direction, sign = ("higher", 1) if row[self.centre] > 0 else ("lower", -1)
        binary = self.predictor.predictive.family.binary
        values = row[[self.centre, "lower", "upper"]] * (100 if binary else 1)
        words = " percentage points" if binary else ""
        if is_clear(row):
            return f"{direction} by {estimate(sign * values, words=words)}"
        centre, low, high = (text.lstrip("-") for text in _numbers(values))
        return f"{direction} by {centre}{words} (95% interval {low} lower to {high} higher)"

    def ratio(self, row: pd.Series) -> str:
        """Write exp(a difference in η) as a sentence, such as "The odds are 75 times as high"."""
        kind = self.predictor.expectation.ratio
        subject = {"odds": "odds are", "hazard": "hazard is", "rate": "rate is"}.get(kind or "")
        times = estimate(row[["median", "lower", "upper"]], words=" times as high")
        if kind in ("odds", "hazard") and self.predictor.encoder.groups:
            return f"Within one group, the {subject} {times}."
        return f"The {subject} {times}." if subject else f"That is {times}."
