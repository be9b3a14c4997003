"""What a fit says, in words that a client can read."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslm.data.formula import as_written, columns_of
from bayeslm.errors import listing
from bayeslm.report.figures.coefficients import standardised
from bayeslm.results.display import count, number

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_MOST = 6


def findings(fit: Fit) -> list[str]:
    """The clearest effects, the unclear ones, and how much is explained."""
    declaration, summary = fit.model.declaration, fit.summary()
    encoder = declaration.design.encoder
    response = encoder.response.name
    if not encoder.names:
        return [
            f"The intercept, {_subject(fit)}, is {_estimate(summary.iloc[0])}.",
            *_groups(fit),
            *_noise(fit),
        ]

    table = standardised(fit, 0.95)
    is_clear = (table["lower"] > 0) | (table["upper"] < 0)
    clear, unclear = list(table.index[is_clear]), list(table.index[~is_clear])
    sentences = [_effect(fit, name, summary.loc[name]) for name in clear[:_MOST]]
    if rest := clear[_MOST:]:
        sentences.append(f"Smaller, but also clearly not zero: {listing(rest)}.")
    if unclear:
        which = listing(unclear) if clear else "any of the effects"
        sentences.append(
            f"The fit does not settle the direction of {which}: zero is inside the 95% interval. "
            "That does not show that there is no effect."
        )
    sentences += _groups(fit)
    crowded = 5 * len(encoder.names) > declaration.problem.n
    low, middle, high = np.quantile(fit.r_squared(), [0.025, 0.5, 0.975])
    if low > 0:  # With very heavy tails there is no variance to explain.
        subject = (
            "The model" if declaration.design.rows.offset is None else "With its offset, the model"
        )
        interval = f" (95% interval {_percent(low)} to {_percent(high)})" * bool(low <= 0.995)
        sentences.append(
            f"{subject} explains {_percent(middle)} of the variation in {response} in these "
            f"rows{interval}."
            + " With so many coefficients it will explain less of new rows."
            * crowded
        )
    return sentences if crowded else [*sentences, *_noise(fit)]


def ratio_name(fit: Fit) -> str | None:
    """What exp(β) is a ratio of, if of anything."""
    family, ratio = fit.outline.family, fit.outline.family.link.ratio
    if family.has_link("identity") and fit.outline.encoder.response.steps == (("log", 0.0),):
        return "median"
    return "rate" if ratio == "mean" and family.discrete else ratio


def _subject(fit: Fit) -> str:
    """What the linear predictor is."""
    family, name = fit.outline.family, fit.outline.encoder.response.name
    return (
        f"the typical {name}"
        if family.has_link("identity")
        else f"the {family.link.name} of the mean of {name}"
    )


def _change(fit: Fit, row: pd.Series) -> str:
    """What one unit of a column does, ready for "than" to follow."""
    family, response, sign = fit.outline.family, fit.outline.encoder.response, np.sign(row["mean"])
    direction, ratio = "higher" if sign > 0 else "lower", ratio_name(fit)
    if ratio is None or row["upper"] > 300:
        subject = response.name if family.has_link("identity") else _subject(fit)
        return f"{subject} is {direction} by {_estimate(row, sign)}"
    event = (
        response.name if response.event in (None, "True") else f"{response.name} = {response.event}"
    )
    subject = {
        "odds": f"the odds of {event} are",
        "median": f"{response.column} is",
    }.get(ratio, f"the {ratio} of {event} is")
    percent = 100 * np.expm1(row[["median", "lower", "upper"]].rename({"median": "mean"}))
    return f"{subject} {direction} by {_estimate(percent, sign, '%')}"


def opening(fit: Fit) -> str:
    """What was fitted, and how to read what follows."""
    design = fit.model.declaration.design
    encoder = design.encoder
    text = (
        f"The model relates {encoder.response.name} to {count(len(encoder.variables), 'predictor')}"
        f", using {count(design.counts[0], 'row')}. Given the model and the data, a quantity "
        "lies in its 95% interval with probability 95%."
    )
    if encoder.names:
        text += (
            " Each effect compares rows that are alike in the other predictors. It is an "
            "association, and need not be a cause."
        )
    return text


def _percent(share: float) -> str:
    return "over 99%" if share > 0.995 else f"{share:.0%}"


def _estimate(row: pd.Series, sign: float = 1.0, unit: str = "") -> str:
    low, high = sorted([sign * row["lower"], sign * row["upper"]])
    # Enough digits for the two ends to differ.
    digits = int(np.clip(np.log10(max(abs(low), abs(high)) / (high - low)) + 3, 3, 12))
    mean, ends = number(sign * row["mean"], digits), (number(v, digits) for v in (low, high))
    return "{} (95% interval {} to {})".format(*(text + unit for text in (mean, *ends)))


def _effect(fit: Fit, name: str, row: pd.Series) -> str:
    """A coefficient in words, where it has a meaning on its own."""
    design, encoder, change = fit.model.declaration.design, fit.outline.encoder, _change(fit, row)
    variables = {as_written(term): columns_of(term) for term in encoder.parsed.terms}
    uses = Counter(variable for used in variables.values() for variable in used)
    column = encoder.names.index(name)
    term = next(term for term, columns in encoder.terms.items() if column in columns)
    used = variables[term]
    if len(used) == 1 and uses[used[0]] == 1:
        if "[T." in name and used[0] in encoder.references:
            level, reference = name.partition("[T.")[2][:-1], encoder.references[used[0]]
            return f"Where {used[0]} is {level}, {change} than where it is {reference}."
        if not encoder.intercept and len(variables) == 1 and used[0] in encoder.levels:
            return f"For {name}, {_subject(fit)} is {_estimate(row)}."
        if len(encoder.terms[term]) == 1 and used[0] not in encoder.levels:
            values = np.unique(design.rows.X[:, column])
            if len(values) == 2 and values[1] - values[0] == 1:
                return f"Where {name} is {values[1]:g}, {change} than where it is {values[0]:g}."
            return f"For each additional unit of {name}, {change}."
    return (
        f"The coefficient of {name} is {_estimate(row)}. It acts together with other "
        "coefficients, so it is not an effect on its own."
    )


def _groups(fit: Fit) -> list[str]:
    sentences = []
    for coding in fit.outline.encoder.groups:
        for effect in coding.effects:
            subject = _subject(fit) if effect == "1" else f"the effect of {effect}"
            sd = _estimate(fit.summary().loc[f"sd({effect}|{coding.factor})"])
            sentences.append(f"From one {coding.factor} to another, {subject} varies with sd {sd}.")
    return sentences


def _noise(fit: Fit) -> list[str]:
    if not fit.outline.family.noise or "sigma" in fit.outline.encoder.sources:
        return []
    sigma = float(np.median(fit.predictive.noise))
    size = f"{sigma:.0%}" if fit.outline.family.power == 2 else number(sigma, 3)
    name = fit.outline.encoder.response.name
    if ratio_name(fit) == "median":
        name, size = str(fit.outline.encoder.response.column), f"{np.expm1(sigma):.0%}"
    return [f"A single row's {name} typically differs from the model's value by about {size}."]
