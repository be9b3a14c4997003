"""A predictor's effect in words: by level where it interacts, and as a curve where it bends."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from bayeslm.effects.estimands import Question
from bayeslm.errors import BayeslmError, listing
from bayeslm.formula.encoder import Encoder
from bayeslm.formula.inverse import steps_of
from bayeslm.formula.parser import Atom, Term, as_written, columns_of
from bayeslm.report.blocks import Point
from bayeslm.report.wording import OPEN, Voice, is_clear, value
from bayeslm.results.arguments import Value
from bayeslm.results.summary import Estimates

MOST_LEVELS = 6
"""A factor with more levels is described by its highest and its lowest."""
_MOST_PARTNERS = 2
_CURVE_SHARES = np.linspace(0.05, 0.95, 31).tolist()

type Held = Mapping[str, Value]


@dataclass(frozen=True)
class Involvement:
    """How one raw column enters the formula."""

    name: str
    columns: list[int]
    """The columns of the design that it is part of."""
    partners: list[str]
    """The other raw columns that share a term with it."""
    bends: bool
    """Whether some term is not a straight line in it."""

    @property
    def simple(self) -> bool:
        """Whether its effect is that of a single coefficient."""
        return len(self.columns) == 1 and not self.partners


def involvements(encoder: Encoder) -> list[Involvement]:
    """List the predictors that have a coefficient."""
    terms: dict[str, list[Term]] = {}
    for term in encoder.parsed.terms:
        for name in columns_of(term) if encoder.terms[as_written(term)] else ():
            terms.setdefault(name, []).append(term)
    found = []
    for name, own in terms.items():
        columns = [column for term in own for column in encoder.terms[as_written(term)]]
        partners = [other for other in columns_of(a for t in own for a in t) if other != name]
        uses = [[atom for atom in term if name in columns_of([atom])] for term in own]
        straight = all(len(atoms) == 1 and _is_straight(encoder, atoms[0]) for atoms in uses)
        found.append(Involvement(name, columns, partners, not straight))
    return found


def _is_straight(encoder: Encoder, atom: Atom) -> bool:
    if isinstance(atom, str):
        return True
    if len(atom.columns) > 1 or atom.factor_column:
        return False
    steps = steps_of(atom.tree, encoder.state)
    return steps is not None and all(step in ("add", "multiply") for step, _ in steps)


@dataclass(frozen=True)
class Account:
    """The sentences about one predictor."""

    question: Question
    involvement: Involvement

    @property
    def voice(self) -> Voice:
        return Voice(self.question.averager.predictor)

    def points(self) -> list[Point]:
        """State the average effect, and under it the effect at each value of its partners."""
        try:
            return self._points()
        except BayeslmError:  # As log(a - b) is, where a is set below some row's b.
            name = self.involvement.name
            reason = "the formula is undefined for some rows if it alone changes"
            return [Point(f"The effect of {name} cannot be averaged, as {reason}.")]

    def _points(self) -> list[Point]:
        name, partners = self.involvement.name, self.involvement.partners
        overall = self._sentences({})
        if not partners:
            return [Point(sentence) for sentence in overall]
        held = [
            {partner: level}
            for partner in partners[:_MOST_PARTNERS]
            for level in self.partner_values(partner)
        ]
        details = [self._sentences(setting) for setting in held]
        note = f" This is an average, as the model lets the effect of {name} depend on "
        note += f"{listing(partners)}{':' if held else '.'}"
        return [
            Point(sentence + note, [own[place] for own in details])
            for place, sentence in enumerate(overall)
        ]

    def partner_values(self, partner: str) -> list[Value]:
        """Return a partner's levels if it has few, or its lower and upper quartiles."""
        levels = self.question.population.levels(partner)
        if levels is None:
            return self.question.population.quantiles(partner, [0.25, 0.75])
        return levels if len(levels) <= MOST_LEVELS else []

    def _sentences(self, held: Held) -> list[str]:
        """Describe the effect with the predictors in `held` at those values."""
        name = self.involvement.name
        question = replace(self.question, at={other: [level] for other, level in held.items()})
        start = "".join(
            f"Where {other} is {self._written(other, level)}, " for other, level in held.items()
        )
        levels = question.population.levels(name)
        if levels and len(levels) > MOST_LEVELS:
            return [_capitalised(start + self._extremes(question, levels))]
        if not levels and self.involvement.bends:
            return [_capitalised(start + self._curve(question))]

        on_link = replace(question, averager=replace(question.averager, link_scale=True))
        differences = self._differences(question).summary()
        ratios = [""] * len(differences)
        # A ratio would mix the coefficient with the change in the offset, or in a partner's value.
        encoder = question.population.encoder
        offsets = {*columns_of(encoder.parsed.offsets), encoder.sources.get("offset")}
        alone = name not in offsets and set(self.involvement.partners) <= set(held)
        if self.voice.predictor.expectation.ratio and alone:
            logs = self._differences(on_link)
            found = replace(logs, draws=np.exp(np.minimum(logs.draws, 300))).summary()
            ratios = [f" {self.voice.ratio(row)}" for _, row in found.iterrows()]
        frames = [(f"{start}it is ", "")] * len(ratios) if held else self._frames(levels)
        rows = (row for _, row in differences.iterrows())
        return [
            f"{before}{self.voice.change(row)}{after}{'' if is_clear(row) else OPEN}.{ratio}"
            for (before, after), row, ratio in zip(frames, rows, ratios, strict=True)
        ]

    def _differences(self, question: Question) -> Estimates:
        name = self.involvement.name
        if question.population.levels(name):
            return question.contrasts(name, "reference", "difference")
        return question.increase(name, self._step(), "difference")

    def _frames(self, levels: list[Value] | None) -> list[tuple[str, str]]:
        """Return the words before and after each of the differences."""
        name, subject = self.involvement.name, self.voice.subject
        if levels:
            base = self.question.reference(name)
            return [
                (
                    f"Where {name} is {value(level)}, {subject} is ",
                    f" than where it is {value(base)}",
                )
                for level in levels
                if level != base
            ]
        unit = "day" if self.question.population.column(name).dtype.kind in "mM" else "unit"
        step = unit if self._step() == 1 else f"{self._step():,.10g} {unit}s"
        return [(f"For each additional {step} of {name}, {subject} is ", "")]

    def _step(self) -> float:
        """Return 1, or a power of ten near the sd if one unit is out of scale with the data."""
        column = self.question.population.column(self.involvement.name)
        sd = column.std() / (pd.Timedelta(days=1) if column.dtype.kind in "mM" else 1)
        return 10.0 ** np.floor(np.log10(sd)) if sd >= 100 or 0 < sd < 0.3 else 1.0

    def _extremes(self, question: Question, levels: list[Value]) -> str:
        name, voice = self.involvement.name, self.voice
        table = question.means(name).summary()
        low, high = (
            f"{voice.level(table.iloc[place])} for {value(levels[place])}"
            for place in (table[voice.centre].argmin(), table[voice.centre].argmax())
        )
        return (
            f"across the {len(levels):,} levels of {name}, the estimates of {voice.average} run "
            f"from {low} to {high}."
        )

    def _written(self, name: str, given: Value) -> str:
        column = self.question.population.column(name)
        return value(given, float(column.std()) if column.dtype.kind == "f" else 0.0)

    def _steps(self, question: Question, stretches: list[list[Value]]) -> str:
        """Compare each stretch of values over which the effect is level with the first."""
        name, voice = self.involvement.name, self.voice
        at = {**question.at, name: [stretch[0] for stretch in stretches]}
        table = replace(question, at=at).contrasts(name, "reference", "difference").summary()
        first, *others = (
            " to ".join(dict.fromkeys(self._written(name, own[end]) for end in (0, -1)))
            for own in stretches
        )
        changes = (
            f" For {name} of {span}, it is {voice.change(row)}{'' if is_clear(row) else OPEN}."
            for span, (_, row) in zip(others, table.iterrows(), strict=True)
        )
        return (
            f"the model lets {voice.subject} change in steps along {name}, here compared with "
            f"{name} of {first}.{''.join(changes)}"
        )

    def _curve(self, question: Question) -> str:
        """Give the curve at its ends and at its highest and lowest points, or else its middle."""
        name, voice = self.involvement.name, self.voice
        values = question.population.quantiles(name, _CURVE_SHARES)
        table = replace(question, at={**question.at, name: values}).means(name).summary()
        heights, last = table[voice.centre], len(values) - 1
        jumps = np.flatnonzero(np.abs(np.diff(heights)) > 1e-9 * np.ptp(heights.to_numpy())) + 1
        if 0 < len(jumps) < min(MOST_LEVELS, last / 3):
            ends = pairwise([0, *jumps, len(values)])
            return self._steps(question, [values[start:stop] for start, stop in ends])
        places = {0, int(heights.argmin()), int(heights.argmax()), last}
        if len(places) < 3:
            places.add(last // 2)
        (start, level), *rest = (
            (self._written(name, values[place]), voice.level(table.iloc[place]))
            for place in sorted(places)
        )
        path = "".join(f" At {stop} it is {height}." for stop, height in rest)
        if question.at:
            return f"it is {level} at {name} = {start}.{path}"
        return (
            f"the model follows {name} with a curve. Where {name} is {start}, {voice.average} is "
            f"{level}.{path}"
        )


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
