"""The priors of coefficients that the training rows cannot show."""

from dataclasses import replace

import numpy as np

from bayeslm.declaration.keywords import Role
from bayeslm.formula.design import Design
from bayeslm.solvers.factor import inverse_root
from bayeslm.spec.problem import Problem


def with_gaps(design: Design, problem: Problem, roles: tuple[Role, ...], size: float) -> Design:
    """`design`, with an encoder that knows which new rows the data do not determine.

    `size` is a large change in η.
    """
    gaps = design.encoder.gaps
    pairs = list(zip(problem.blocks, roles, strict=True))[int(problem.has_intercept) :]
    shrunk = any(block.prior.proper and role.scaling != "unexplained" for block, role in pairs)
    # This is as wide as the default prior of a dummy whose effect the data leave open.
    width = size * (20 if problem.family.has_link("identity") else 5)
    # A shrinkage prior expects a column that was never seen to do little. It does not say that the
    # mean of an empty cell is known.
    sds = [
        0.0 if shrunk and not column.in_interaction else width / column.step
        for column in gaps.columns
    ]
    relation = () if shrunk or problem.factor.unexplained is not None else _relation(problem)
    gaps = replace(gaps, sds=tuple(sds), relation=relation)
    return replace(design, encoder=replace(design.encoder, gaps=gaps))


def _relation(problem: Problem) -> tuple[float, ...]:
    """A random combination of the linear relations among the columns, which any one breaks."""
    factor = problem.factor
    direction = np.random.default_rng(0).standard_normal(len(factor.sd)) / factor.sd
    direction -= inverse_root(factor.R) @ (factor.R @ direction)
    return (-float(factor.mean @ direction), *direction.tolist())
