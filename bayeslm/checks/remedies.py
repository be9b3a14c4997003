"""The change to a model that would answer each failed check, or the fact that there is none."""

from dataclasses import dataclass

import numpy as np

from bayeslm.declaration.resolve import Declaration
from bayeslm.families.base import Family


def _in_formula(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


@dataclass(frozen=True)
class Remedies:
    """Advice that suits one model. It never proposes what the model already has."""

    declaration: Declaration

    @property
    def family(self) -> Family:
        return self.declaration.problem.family

    @property
    def _logarithm(self) -> str | None:
        """The advice to model a positive response by ratios, if that is open."""
        response, problem = self.declaration.design.encoder.response, self.declaration.problem
        additive = self.family.has_link("identity") and problem.known_sd is None
        if not additive or response.transformed or np.min(problem.y) <= 0:
            return None
        return f'Try log({_in_formula(str(response.column))}) as the response, or family="gamma".'

    def curvature(self, predictors: list[str]) -> str:
        if predictors:
            name = _in_formula(predictors[0])
            return (
                f"Let the effect bend with a spline, such as cr({name}, df=5), or raise df if it "
                "has one already."
            )
        if self.family.binary:
            links = [f'link="{x}"' for x in self.family.links if not self.family.has_link(x)]
            return f"Add an interaction, written a:b, or try {' or '.join(links)}."
        return f"Add an interaction, written a:b. {self._logarithm or ''}".strip()

    def spread(self, grows_with_the_fit: bool) -> str:
        if self.family.discrete:
            return self.too_much_variation()
        if grows_with_the_fit and self._logarithm:
            return self._logarithm
        advice = "bayeslm has no model in which the noise depends on a predictor."
        if self.family.least_squares and self.declaration.problem.known_sd is None:
            return f"{advice} Fit the parts separately, or give each row's known sd as sigma=."
        return f"{advice} Fit the parts that differ separately."

    def skewness(self, to_the_right: bool) -> str:
        if self.family.discrete:
            return self.distribution()
        if to_the_right and self._logarithm:
            return self._logarithm
        return "bayeslm has no family with a free skew. A transform of the response may remove it."

    def outlier(self) -> str:
        if self.family.least_squares and self.declaration.problem.known_sd is None:
            return 'Check that row for an error. If it is real, try family="student_t".'
        return f"Check that row for an error first. {self.too_much_variation()}"

    def order(self) -> str:
        units = "If neighbouring rows belong to one unit, add (1 | unit)."
        if groups := self.declaration.design.encoder.groups:
            units = f"If each group has its own trend in x, write (x | {groups[0].factor})."
        return (
            f"{units} For a time series, bayeslm has no model of autocorrelated noise, but the "
            "previous row's response can be added as a predictor."
        )

    def clusters(self, name: str) -> str:
        return f"If '{name}' marks clusters of rows, add (1 | {_in_formula(name)}) to the formula."

    def zeros(self, too_many: bool) -> str:
        if self.declaration.problem.yes_or_no:
            return self.distribution()
        if not too_many:
            return "bayeslm has no model of counts with fewer zeros, such as a truncated one."
        missing = (
            "bayeslm has no zero-inflated or hurdle model, but whether the count is zero can be "
            'modelled separately with family="bernoulli".'
        )
        if self.family.name == "negative_binomial":
            return missing
        return f"{self.too_much_variation()} If the zeros remain, {missing}"

    def too_much_variation(self) -> str:
        problem = self.declaration.problem
        if self.family.name == "poisson":
            return 'Try family="negative_binomial".'
        if problem.yes_or_no:
            return "Add a predictor that explains it; bayeslm has no model of misrecorded classes."
        per_row = any(group.count == len(problem.y) for group in problem.groups)
        if not per_row and (self.family.binary or problem.known_sd is not None):
            return "Give each row its own effect: add a column of row numbers, and (1 | row)."
        return "Add a predictor that explains it; bayeslm has no family with heavier tails."

    def too_little_variation(self) -> str:
        if self.family.discrete:
            return (
                "bayeslm has no family for counts that vary less than this one allows. If the "
                'counts are large, family="gaussian" learns their spread.'
            )
        return "bayeslm has no family with lighter tails, so the widest intervals are cautious."

    def distribution(self) -> str:
        """For a response whose distribution is missed, with no one cause known."""
        first = "Mend any pattern in the residuals first."
        if self.declaration.problem.yes_or_no:
            return f"{first} Then check that the prior, intercept= included, allows these data."
        if self.family.discrete or self.declaration.problem.known_sd is not None:
            return f"{first} {self.too_much_variation()}"
        if self.family.least_squares:
            other = self._logarithm or "bayeslm has no model of a bounded or censored response."
            return f'{first} For heavy tails, try family="student_t". {other}'
        return f"{first} Then compare another family, or a transformed response, with compare()."
