"""Lay a model out for the engines, with its defaults filled in."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from bayeslm.declaration import validity
from bayeslm.declaration.gaps import with_gaps
from bayeslm.declaration.groups import groupings
from bayeslm.declaration.intercept import intercept_prior
from bayeslm.declaration.keywords import Priors, Role, require
from bayeslm.declaration.slopes import slope_blocks
from bayeslm.declaration.weak import large_effect
from bayeslm.errors import BayeslmError
from bayeslm.families.base import Family
from bayeslm.formula.design import Design
from bayeslm.formula.encoder import Encoder
from bayeslm.priors.base import checked
from bayeslm.priors.flat import Flat
from bayeslm.priors.student_t import StudentT
from bayeslm.solvers.factor import Factor
from bayeslm.spec.parameters import Block, Positive
from bayeslm.spec.problem import Problem, factor_of


@dataclass(frozen=True)
class Declaration:
    """A model: its data, what the user asked for, and the problem that this comes to."""

    design: Design
    priors: Priors
    problem: Problem
    roles: tuple[Role, ...]
    """One for each block of the problem."""
    names: tuple[str, ...]
    """One for each coefficient."""

    @property
    def shared(self) -> int | None:
        """Which block holds the slopes that share `prior`."""
        return next((i for i, role in enumerate(self.roles) if role.kind == "shared"), None)


def own_name(name: str, taken: tuple[str, ...]) -> str:
    """One of the package's names, in brackets if a user's column has it."""
    return own_name(f"({name})", taken) if name in taken else name


def coefficient_names(encoder: Encoder) -> tuple[str, ...]:
    return (own_name("Intercept", encoder.names),) * encoder.intercept + encoder.names


def likelihood_of(design: Design, family: Family, factor: Factor | None = None) -> Problem:
    """The problem before it has priors."""
    rows, intercept = design.fitted_rows, design.encoder.intercept
    assert rows.y is not None
    precisions = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    precisions = precisions if rows.sigma is None else precisions / rows.sigma**2
    factor = factor or factor_of(rows.X, rows.y, rows.offset, family, precisions, intercept)
    origin = factor.mean if intercept else None
    return Problem(
        rows.X,
        rows.y,
        rows.weights,
        rows.offset,
        family,
        factor,
        origin,
        (),
        1.0,
        trials=rows.trials,
        known_sd=rows.sigma,
    )


def declare(
    design: Design, family: Family, priors: Priors, known: Problem | None = None
) -> Declaration:
    """Resolve `priors` against the data. A `known` problem of the same rows spares factorising."""
    encoder, response = design.encoder, design.encoder.response.name
    if priors.standardize not in (None, True, False):
        raise BayeslmError(f"standardize must be True, False or None, not {priors.standardize!r}.")
    if not (encoder.intercept or encoder.names or encoder.groups):
        raise BayeslmError("The model has no intercept and no predictor, so nothing to estimate.")
    validity.require_possible(family, design.rows, response)
    problem = likelihood_of(design, family, None if known is None else known.factor)
    validity.require_varying(problem, response)
    if encoder.intercept and priors.intercept == Flat():
        validity.require_both_outcomes(problem, response)

    problem = replace(problem, noise=_noise(priors, problem), shape=_shape(priors, family))
    size = large_effect(design, problem)
    entries = slope_blocks(design, problem, priors, size)
    if encoder.intercept:
        prior = require(priors.intercept, "intercept", "intercept")
        prior = intercept_prior(prior, problem, bool(encoder.groups))
        block = Block(prior, np.zeros(1, int), np.ones(1), prior.standard[1])
        entries.insert(0, (block, Role("intercept")))
        if prior.proper and not priors.standardize:
            problem = replace(problem, origin=np.zeros(len(encoder.names)))
    elif priors.intercept != Flat():
        raise BayeslmError("intercept= gives a prior, but the formula leaves the intercept out.")
    blocks, roles = tuple(block for block, _ in entries), tuple(role for _, role in entries)
    problem = replace(problem, blocks=blocks, groups=groupings(design, problem, priors, size))
    names = coefficient_names(encoder)
    validity.require_identified(problem, names, response)
    return Declaration(with_gaps(design, problem, roles, size), priors, problem, roles, names)


def _positive(priors: Priors, keyword: str, power: int = 1) -> float | Positive:
    given = getattr(priors, keyword)
    if isinstance(given, Real):
        return checked(keyword, given) ** (1 / power)
    return Positive(require(given, keyword, "noise"), power)


def _noise(priors: Priors, problem: Problem) -> float | Positive:
    if problem.known_sd is not None:
        if not problem.family.least_squares or priors.sigma2 is not None:
            raise BayeslmError(
                "A known sd for each row is for the Gaussian model, without sigma2=."
            )
        return 1.0
    if priors.sigma is None and priors.sigma2 is None:
        # Flat near zero, so it does not bias a σ that is far below sd(y).
        return (
            Positive(StudentT(3, scale=problem.null_nuisance[0])) if problem.family.noise else 1.0
        )
    if not problem.family.noise:
        raise BayeslmError(
            f"The {problem.family.name} family has no σ: leave sigma and sigma2 out."
        )
    if priors.sigma is not None and priors.sigma2 is not None:
        raise BayeslmError("Give sigma or sigma2, not both.")
    return _positive(priors, "sigma") if priors.sigma2 is None else _positive(priors, "sigma2", 2)


def _shape(priors: Priors, family: Family) -> float | Positive:
    shape = family.shape
    for keyword in ("df", "alpha"):
        if getattr(priors, keyword) is not None and (shape is None or keyword != shape.keyword):
            raise BayeslmError(f"{keyword}= does not apply to the {family.name} family.")
    if shape is None:
        return 1.0
    if getattr(priors, shape.keyword) is None:
        return Positive(shape.prior)
    found = _positive(priors, shape.keyword)
    if isinstance(found, Positive) and not found.prior.proper:
        raise BayeslmError(f"{shape.keyword} needs a proper prior: the data never bound it above.")
    return found
