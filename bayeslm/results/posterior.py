"""Draws with their labels: the ArviZ `DataTree`, and the way back to arrays."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from bayeslm.declaration.resolve import Declaration, coefficient_names, own_name
from bayeslm.families.base import Family
from bayeslm.formula.encoder import Encoder
from bayeslm.results.groups import effect_index
from bayeslm.spec.draws import Draws
from bayeslm.spec.parameters import Positive


@dataclass(frozen=True)
class SamplerInfo:
    """Which sampler ran, and why."""

    name: str
    reason: str
    independent: bool
    seed: int
    chains: int
    draws: int
    """In each chain."""

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


@dataclass(frozen=True)
class Outline:
    """What it takes to label draws and to predict from them. It holds no training rows."""

    encoder: Encoder
    family: Family
    learned_terms: tuple[str | None, ...]
    """The term of each learned scale; None for the shared one."""
    fixed: tuple[float | None, ...]
    """σ and the shape; None where one is unknown."""

    @classmethod
    def of(cls, declaration: Declaration) -> Outline:
        problem = declaration.problem
        pairs = zip(problem.blocks, declaration.roles, strict=True)
        terms = tuple(role.term for block, role in pairs if isinstance(block.scale, Positive))
        fixed = tuple(None if isinstance(value, Positive) else value for value in problem.nuisance)
        return cls(declaration.design.encoder, problem.family, terms, fixed)

    def without_predictors(self) -> Outline:
        """The outline of the baseline, which has an intercept alone."""
        encoder = replace(
            self.encoder, names=(), groups=(), parsed=replace(self.encoder.parsed, intercept=True)
        )
        return Outline(
            encoder,
            self.family,
            (),
            (None if self.family.noise else 1.0, None if self.family.shape else 1.0),
        )

    @property
    def coefficients(self) -> tuple[str, ...]:
        return coefficient_names(self.encoder)

    @property
    def group_parameters(self) -> list[str]:
        """Such as sd(1|g), sd(x|g) and cor(1,x|g)."""
        names = []
        for coding in self.encoder.groups:
            names += [f"sd({effect}|{coding.factor})" for effect in coding.effects]
            names += [f"cor({a},{b}|{coding.factor})" for a, b in combinations(coding.effects, 2)]
        return names

    @property
    def parameters(self) -> list[str]:
        """A label for each row of `Draws.parameters`."""
        extra = ["sigma"] * (self.fixed[0] is None) + [shape_name(self.family)] * (
            self.fixed[1] is None
        )
        extra += self.group_parameters
        extra += ["scale" if term is None else f"scale[{term}]" for term in self.learned_terms]
        return [*self.coefficients, *(own_name(name, self.encoder.names) for name in extra)]


def shape_name(family: Family) -> str:
    return family.shape.name if family.shape else "shape"


def to_tree(outline: Outline, draws: Draws, y: np.ndarray | None) -> Any:
    """An ArviZ `DataTree`. Users' names are coordinate labels, never variable names."""
    import xarray as xr

    chains, count, _ = draws.beta.shape
    sample = ("chain", "draw")
    coords: dict[str, Any] = {"chain": np.arange(chains), "draw": np.arange(count)}
    labels: dict[str, Any] = {"coef": list(outline.coefficients)}
    variables: dict[str, Any] = {"beta": ((*sample, "coef"), draws.beta)}
    if draws.sigma is not None:
        variables["sigma"] = (sample, draws.sigma)
    if draws.shape is not None:
        variables[shape_name(outline.family)] = (sample, draws.shape)
    if draws.groups is not None:
        labels["group_term"] = outline.group_parameters
        labels["effect"] = [f"{term}[{group}]" for term, group in effect_index(outline.encoder)]
        variables["group_parameter"] = ((*sample, "group_term"), draws.groups)
        variables["group_effect"] = ((*sample, "effect"), draws.effects)
    terms = list(outline.learned_terms)
    shared = None in terms
    if shared:
        variables["scale"] = (sample, draws.scales[..., 0])
    if terms[shared:]:
        labels["term"] = terms[shared:]
        variables["term_scale"] = ((*sample, "term"), draws.scales[..., shared:])
    attrs = {"inference_library": "bayeslm", "sample_dims": list(sample)}
    groups = {"posterior": xr.Dataset(variables, coords | labels, attrs)}
    if y is not None:
        groups["observed_data"] = xr.Dataset({"y": ("row", y)})
    if draws.stats:
        stats = {name: (sample, values) for name, values in draws.stats.items()}
        groups["sample_stats"] = xr.Dataset(stats, coords)
    return xr.DataTree.from_dict(groups)


def from_tree(family: Family, posterior: Any, sample_stats: Any) -> Draws:
    """The arrays in the groups that `to_tree` made."""
    beta = posterior["beta"].values
    scales = (posterior[name].values for name in ("scale", "term_scale") if name in posterior)
    return Draws(
        beta,
        posterior["sigma"].values if "sigma" in posterior else None,
        np.dstack([beta[..., :0], *scales]),
        {name: values.values for name, values in sample_stats.items()},
        posterior[shape_name(family)].values if shape_name(family) in posterior else None,
        *(
            posterior[name].values
            for name in ("group_parameter", "group_effect")
            if name in posterior
        ),
    )
