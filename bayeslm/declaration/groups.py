"""The priors of group effects."""

import numpy as np

from bayeslm.declaration.keywords import Priors, require, term_key
from bayeslm.declaration.weak import bulk_share, unexplained_sds
from bayeslm.errors import BayeslmError
from bayeslm.formula.design import Design
from bayeslm.priors.student_t import StudentT
from bayeslm.solvers.factor import factorise
from bayeslm.spec.grouping import Grouping
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem

MOST_EFFECTS = 10
"""Of one term, all correlated with each other."""


def group_terms(design: Design) -> list[str]:
    """Such as "1|g" and "x|g"."""
    return [
        f"{effect}|{coding.factor}" for coding in design.encoder.groups for effect in coding.effects
    ]


def groupings(
    design: Design, problem: Problem, priors: Priors, size: float
) -> tuple[Grouping, ...]:
    """Each sd has a half-t prior scaled to `size`, a large change in η, or the user's own."""
    terms = group_terms(design)
    if priors.group_sd is not None and not terms:
        raise BayeslmError("group_sd= is for a formula with group effects, such as (1 | g).")
    if len(set(terms)) < len(terms):
        twice = next(term for term in terms if terms.count(term) > 1)
        raise BayeslmError(f"The formula has the group effect {twice} twice. (x | g) includes 1|g.")
    given = {term_key(name): prior for name, prior in (priors.term_priors or {}).items()}
    found = []
    for coding, rows in zip(design.encoder.groups, design.rows.groups, strict=True):
        count, sds = len(coding.cells), []
        if count < 2 or not 0 < len(coding.effects) <= MOST_EFFECTS:
            raise BayeslmError(
                f"Effects by '{coding.factor}' need two or more groups and 1 to {MOST_EFFECTS} "
                f"columns, but there are {count:,} and {len(coding.effects):,}."
            )
        if (
            count == len(problem.y)
            and problem.family.normal
            and isinstance(problem.noise, Positive)
        ):
            raise BayeslmError(
                f"Every row has its own '{coding.factor}', so its effects cannot be told from the "
                "noise. Remove the term, or give each row's known sd as sigma=."
            )
        for effect, values in zip(coding.effects, rows.values.T, strict=True):
            if not values.any():
                raise BayeslmError(f"'{effect}' is 0 in every row, so its effect cannot vary.")
        for effect, unit in zip(coding.effects, _units(rows.values, problem), strict=True):
            default = StudentT(3, scale=size / float(unit))
            prior = given.get(term_key(f"{effect}|{coding.factor}"), priors.group_sd or default)
            if not require(prior, f"The prior of sd({effect}|{coding.factor})", "noise").proper:
                raise BayeslmError("A group sd needs a proper prior, such as StudentT(3, scale=1).")
            sds.append(Positive(prior))
        found.append(Grouping(rows.codes, rows.values, count, tuple(sds)))
    return tuple(found)


def _units(values: np.ndarray, problem: Problem) -> np.ndarray:
    """The size of each of a bracket's columns, apart from the others.

    In (year | g) that is the spread of the years for the slope, and not their size.
    """
    units = unexplained_sds(factorise(values, np.zeros(len(values)), None, False))
    if problem.family.least_squares:
        return units
    return units * bulk_share(values, values.std(axis=0))
