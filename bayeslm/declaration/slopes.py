"""The slopes' priors: which columns each covers, and the default where none is given."""

import math
from collections.abc import Mapping

import numpy as np

from bayeslm.declaration.groups import group_terms
from bayeslm.declaration.keywords import Priors, Role, require, term_key
from bayeslm.declaration.weak import undetermined, weak_sds, why_shrink
from bayeslm.errors import BayeslmError, unknown, warn
from bayeslm.formula.design import Design
from bayeslm.priors.base import Prior
from bayeslm.priors.normal import Normal
from bayeslm.priors.student_t import StudentT
from bayeslm.spec.parameters import Block, Positive
from bayeslm.spec.problem import Problem


def slope_blocks(
    design: Design, problem: Problem, priors: Priors, size: float
) -> list[tuple[Block, Role]]:
    """The shared prior's block, then one for each entry of `term_priors`.

    `size` is a large change in η.
    """
    encoder = design.encoder
    shared = np.ones(len(encoder.names), bool)
    if not isinstance(priors.term_priors, Mapping | None):
        raise BayeslmError('term_priors takes a dict such as {"dose": bayeslm.Flat()}.')
    terms = encoder.terms | dict.fromkeys(group_terms(design), ())
    requests: list[tuple[Prior | None, np.ndarray, str | None]] = []
    for term, given in (priors.term_priors or {}).items():
        columns = np.array(_term_columns(term, terms), int)
        if not len(columns):  # A group term, or one that was left out as constant.
            continue
        if not shared[columns].all():
            raise BayeslmError(f"term_priors gives the term '{term}' two priors.")
        shared[columns] = False
        requests.append((require(given, f"term_priors['{term}']", "slopes"), columns, term))
    prior = None if priors.prior is None else require(priors.prior, "prior", "slopes")
    requests.insert(0, (prior, np.flatnonzero(shared), None))
    flat = problem.has_intercept + sum(len(at) for p, at, _ in requests if p and not p.proper)
    free = np.sort(np.concatenate([at[:0] if p and p.proper else at for p, at, _ in requests]))
    return [
        _given(problem, size, prior, columns, term, priors.standardize, flat)
        if prior is not None
        else _default(problem, size, columns, free, encoder.names, priors.standardize, flat)
        for prior, columns, term in requests
        if len(columns)
    ]


def _term_columns(term: str, terms: Mapping[str, tuple[int, ...]]) -> tuple[int, ...]:
    matches = (
        [term] if term in terms else [name for name in terms if term_key(name) == term_key(term)]
    )
    if len(matches) != 1:
        raise unknown("term", term, terms)
    return terms[matches[0]]


def _default(
    problem: Problem,
    size: float,
    columns: np.ndarray,
    free: np.ndarray,
    names: tuple[str, ...],
    standardize: bool | None,
    flat: int,
) -> tuple[Block, Role]:
    """`free` is `columns` with those that have flat priors: all that the data must determine."""
    part = problem if len(free) == len(names) else problem.with_columns(free)
    if cause := why_shrink(part):
        warn(
            f"{cause}. So the default prior shrinks the slopes towards zero, as ridge regression "
            "does. If only a few should matter, use prior=Laplace() or prior=Horseshoe()."
        )
        why = f"a learned scale, because {cause}"
        return _given(problem, size, Normal(), columns, None, standardize, flat, why)

    # A term with a prior of its own may be correlated with these columns, so it counts if it can.
    if part is problem or why_shrink(problem):
        at = np.searchsorted(free, columns)
        sds, unbounded = (found[at] for found in weak_sds(part, size))
    else:
        sds, unbounded = (found[columns] for found in weak_sds(problem, size))
    notes = undetermined(part, [names[j] for j in free], [names[j] for j in columns[unbounded]])
    for note in notes:
        warn(note)
    estimate = "least squares" if problem.family.least_squares else "maximum likelihood"
    why = ". ".join([f"a weak prior that leaves what the data determine at {estimate}", *notes])
    block = Block(Normal(scale=size), columns + problem.has_intercept, size / sds, size)
    return block, Role("shared", None, "unexplained", why)


def _given(
    problem: Problem,
    size: float,
    prior: Prior,
    columns: np.ndarray,
    term: str | None,
    standardize: bool | None,
    flat: int,
    default: str | None = None,
) -> tuple[Block, Role]:
    """`flat` counts the intercept and the slopes that have no prior."""
    scale: float | Positive = prior.standard[1]
    learned, sd = math.isnan(prior.standard[1]), problem.factor.sd[columns]
    standardised = prior.proper and (learned if standardize is None else standardize)
    unit = sd if standardised else np.ones(len(columns))
    if learned:
        count = len(columns)
        if not problem.family.has_link("identity"):
            # Data that can be fitted exactly do not bound the scale, so its prior must bound η.
            size *= min(1.0, 2.5 / np.sqrt(count))
        sigma, shape = problem.null_nuisance
        error = sigma / np.sqrt(problem.working(problem.null_theta, sigma, shape)[1].sum())
        df, size = prior.scale_prior(size, float(error), count)
        if prior.sigma_power and problem.family.noise:
            # A signal-to-noise ratio can be anything: hence the Cauchy.
            size, df = size / sigma, 1
        if problem.family.binary:
            # If the classes separate, each flat prior makes the evidence grow with the scale.
            df = max(df, flat + 2)
        scale = Positive(StudentT(df, scale=size / float(np.sqrt(np.mean((sd / unit) ** 2)))))
    scaling = "standardised" if standardised else "raw"
    role = Role("shared" if term is None else "term", term, scaling, default)
    return Block(prior, columns + problem.has_intercept, unit, scale), role
