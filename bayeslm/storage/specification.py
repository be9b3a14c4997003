"""A model, its mode and its sampler as the JSON of a saved fit.

Every key of the file is spelled out here, so renaming an attribute cannot change the format. The
priors are stored as they were resolved, so a later change of default cannot alter a saved fit.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from bayeslm.declaration.keywords import Priors, Role
from bayeslm.declaration.resolve import Declaration, likelihood_of
from bayeslm.errors import BayeslmError
from bayeslm.families.base import Family
from bayeslm.families.links import BaseLink, Link
from bayeslm.families.registry import family_named
from bayeslm.formula.design import Design
from bayeslm.mode.grouped_mode import conditioned
from bayeslm.mode.point import Point
from bayeslm.priors.base import Prior
from bayeslm.priors.registry import PRIORS
from bayeslm.results.posterior import SamplerInfo
from bayeslm.spec.grouping import Grouping
from bayeslm.spec.parameters import Block, Positive
from bayeslm.spec.problem import Problem
from bayeslm.storage.encoding import Json


def _plain(value: Any) -> Any:
    """Return a prior, an unknown with a prior, an array or a number as a JSON value."""
    if isinstance(value, Prior):
        return {"prior": type(value).__name__, "arguments": value.arguments}
    if isinstance(value, Positive):
        return {"positive": _plain(value.prior), "power": value.power}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _restored(value: Any) -> Any:
    """The inverse of `_plain`."""
    match value:
        case {"prior": name, "arguments": arguments}:
            return PRIORS[name](**arguments)
        case {"positive": prior, "power": power}:
            return Positive(prior=_restored(prior), power=power)
    return np.array(value) if isinstance(value, list) else value


def sampler_to_json(sampler: SamplerInfo) -> Json:
    return {
        "name": sampler.name,
        "reason": sampler.reason,
        "independent": sampler.independent,
        "seed": sampler.seed,
        "chains": sampler.chains,
        "draws": sampler.draws,
    }


def sampler_from_json(saved: Json) -> SamplerInfo:
    return SamplerInfo(
        name=saved["name"],
        reason=saved["reason"],
        independent=saved["independent"],
        seed=saved["seed"],
        chains=saved["chains"],
        draws=saved["draws"],
    )


def _given_to_json(priors: Priors) -> Json:
    by_term = priors.term_priors
    return {
        "prior": _plain(priors.prior),
        "term_priors": None if by_term is None else {t: _plain(p) for t, p in by_term.items()},
        "intercept": _plain(priors.intercept),
        "sigma": _plain(priors.sigma),
        "sigma2": _plain(priors.sigma2),
        "standardize": _plain(priors.standardize),
        "df": _plain(priors.df),
        "alpha": _plain(priors.alpha),
        "group_sd": _plain(priors.group_sd),
    }


def _given_from_json(saved: Json) -> Priors:
    by_term = saved["term_priors"]
    return Priors(
        prior=_restored(saved["prior"]),
        term_priors=None if by_term is None else {t: _restored(p) for t, p in by_term.items()},
        intercept=_restored(saved["intercept"]),
        sigma=_restored(saved["sigma"]),
        sigma2=_restored(saved["sigma2"]),
        standardize=saved["standardize"],
        df=_restored(saved["df"]),
        alpha=_restored(saved["alpha"]),
        group_sd=_restored(saved["group_sd"]),
    )


def _block_to_json(block: Block, role: Role) -> Json:
    return {
        "prior": _plain(block.prior),
        "columns": _plain(block.columns),
        "unit": _plain(block.unit),
        "scale": _plain(block.scale),
        "kind": role.kind,
        "term": role.term,
        "scaling": role.scaling,
        "default": role.default,
    }


def _block_from_json(saved: Json) -> Block:
    return Block(
        prior=_restored(saved["prior"]),
        columns=_restored(saved["columns"]),
        unit=_restored(saved["unit"]),
        scale=_restored(saved["scale"]),
    )


def _role_from_json(saved: Json) -> Role:
    return Role(
        kind=saved["kind"], term=saved["term"], scaling=saved["scaling"], default=saved["default"]
    )


def _fingerprint(link: BaseLink) -> list[float]:
    with np.errstate(all="ignore"):
        return np.nan_to_num(link.mean(np.array([-1.7, -0.3, 0.4, 1.1, 2.9]))).tolist()


def family_to_json(family: Family) -> Json:
    """A user's link is code, which a file never holds. A few of its values identify it."""
    own = None if family.named_link else _fingerprint(family.link)
    return {"name": family.name, "link": family.link.name, "own_link": own}


def family_from_json(saved: Json, link: Link | None) -> Family:
    if saved["own_link"] is None:
        return family_named(saved["name"], saved["link"])
    if not (isinstance(link, Link) and np.allclose(_fingerprint(link), saved["own_link"])):
        raise BayeslmError(
            f"This fit has a link of its author's, '{saved['link']}', and a file holds no code. "
            "Pass the same one again: bayeslm.load(path, link=bayeslm.Link(...))."
        )
    return family_named(saved["name"], link)


def declaration_to_json(declaration: Declaration) -> Json:
    problem = declaration.problem
    return {
        "given": _given_to_json(declaration.priors),
        "blocks": list(map(_block_to_json, problem.blocks, declaration.roles, strict=True)),
        "noise": _plain(problem.noise),
        "shape": _plain(problem.shape),
        "group_sds": [[_plain(sd) for sd in group.sds] for group in problem.groups],
        "origin": _plain(problem.origin),
    }


def declaration_from_json(
    saved: Json, design: Design, family: Family, names: tuple[str, ...]
) -> Declaration:
    problem = replace(
        likelihood_of(design, family),
        groups=tuple(
            Grouping(rows.codes, rows.values, len(coding.cells), tuple(map(_restored, sds)))
            for rows, coding, sds in zip(
                design.rows.groups, design.encoder.groups, saved["group_sds"], strict=True
            )
        ),
        blocks=tuple(map(_block_from_json, saved["blocks"])),
        origin=_restored(saved["origin"]),
        noise=_restored(saved["noise"]),
        shape=_restored(saved["shape"]),
    )
    roles = tuple(map(_role_from_json, saved["blocks"]))
    return Declaration(design, _given_from_json(saved["given"]), problem, roles, names)


def point_to_json(point: Point, asked: Problem) -> Json:
    pairs = zip(asked.blocks, point.problem.blocks, strict=True)
    return {
        "theta": _plain(point.theta),
        "sigma": point.sigma,
        "shape": point.shape,
        "effects": _plain(point.effects),
        "group_parameters": _plain(point.held_groups),
        "effects_settled": point.effects_settled,
        "sigma_held": not isinstance(point.problem.noise, Positive),
        "scales": [held.scale for block, held in pairs if isinstance(block.scale, Positive)],
        "others": [point_to_json(other, asked) for other in point.others],
    }


def point_from_json(saved: Json, asked: Problem) -> Point:
    theta, sigma = np.array(saved["theta"]), saved["sigma"]
    problem = asked.holding(saved["scales"], sigma if saved["sigma_held"] else None)
    effects, held = _restored(saved["effects"]), _restored(saved["group_parameters"])
    problem = problem if effects is None else conditioned(problem, effects)
    others = tuple(point_from_json(other, asked) for other in saved["others"])
    return Point(
        problem,
        theta,
        sigma,
        problem.log_density(theta, sigma, saved["shape"]),
        others,
        saved["shape"],
        effects,
        held,
        saved["effects_settled"],
    )
