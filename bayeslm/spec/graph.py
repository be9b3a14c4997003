"""The PyMC model, which is the definition that every faster route is held to."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayeslm.families.base import Given
from bayeslm.spec.compile_folder import provide_compile_folder
from bayeslm.spec.parameters import Block, Positive
from bayeslm.spec.problem import Problem

Declare = Callable[[Block, str, Any, dict[str, Any]], Any]
"""Adds a block's variables, given its name, prior scale and shape, and returns its part of θ."""


def variable_names(problem: Problem) -> list[str]:
    """The PyMC name of each block: `intercept`, `slopes`, `slopes_2` and so on."""
    count = len(problem.blocks) - problem.has_intercept
    names = [f"slopes_{i + 1}" if i else "slopes" for i in range(count)]
    if problem.origin is None:
        return names
    return ["intercept_at_means" if problem.origin.any() else "intercept", *names]


def scale_names(problem: Problem) -> list[str]:
    """The PyMC name of each learned scale."""
    pairs = zip(problem.blocks, variable_names(problem), strict=True)
    return [name.replace("slopes", "scale") for b, name in pairs if isinstance(b.scale, Positive)]


def noise_name(noise: Positive) -> str:
    """The PyMC name of the variable that the noise prior is declared on."""
    return "sigma2" if noise.power == 2 else "sigma"


def shape_name(problem: Problem) -> str:
    assert problem.family.shape is not None
    return problem.family.shape.name


def point_of(problem: Problem, theta: np.ndarray, sigma: float, shape: float) -> dict[str, Any]:
    """θ, σ and the shape as values of the PyMC model's variables."""
    point: dict[str, Any] = {
        name: theta[block.columns] if name.startswith("slopes") else theta[0]
        for block, name in zip(problem.blocks, variable_names(problem), strict=True)
    }
    if isinstance(problem.noise, Positive):
        point[noise_name(problem.noise)] = sigma**problem.noise.power
    if isinstance(problem.shape, Positive):
        point[shape_name(problem)] = shape
    return point


def compact(values: Any) -> Any:
    """One number in place of an array of equal ones, so that the model prints plainly."""
    return float(values[0]) if np.all(values == values[0]) else values


def _plain(block: Block, name: str, scale: Any, shape: dict[str, Any]) -> Any:
    unit = compact(block.unit)
    # Given a quotient as Student's scale, a faulty rewrite in PyTensor prints tracebacks.
    scale = scale if np.all(unit == 1) else scale * (1 / unit)
    capped = {} if np.isinf(block.prior.cap) else {"cap": block.prior.cap / unit}
    return block.prior.declare(name, compact(block.loc), scale, **shape, **capped)


def build(problem: Problem, names: Sequence[str], declare: Declare = _plain) -> Any:
    """The `pm.Model` of a problem whose coefficients are called `names`."""
    provide_compile_folder()
    import pymc as pm
    import pytensor.tensor as pt

    coords = {"coef": list(names), "row": np.arange(len(problem.y))}
    with pm.Model(coords=coords) as model:
        sigma: Any = problem.noise
        if isinstance(problem.noise, Positive):
            sigma = problem.noise.prior.declare_positive(noise_name(problem.noise))
            if problem.noise.power == 2:
                sigma = pm.Deterministic("sigma", pm.math.sqrt(sigma))

        form: Any = problem.shape
        if isinstance(problem.shape, Positive):
            form = problem.shape.prior.declare_positive(shape_name(problem))
            if problem.least_shape:
                _cut_off_below(model, form, problem.least_shape)

        parts, learned = [], iter(scale_names(problem))
        for block, name in zip(problem.blocks, variable_names(problem), strict=True):
            scale: Any = block.scale
            if isinstance(scale, Positive):
                scale = scale.prior.declare_positive(next(learned))
            if block.prior.sigma_power:
                scale = scale * sigma**block.prior.sigma_power
            shape = {}
            if name.startswith("slopes"):
                shape["dims"] = name.replace("slopes", "slope")
                model.add_coord(shape["dims"], [names[j] for j in block.columns])
            parts.append(declare(block, name, scale, shape))

        eta: Any = parts.pop(0) if problem.has_intercept else 0.0
        beta = pt.atleast_1d(eta)
        if parts:
            beta = slopes = pt.concatenate(parts)
            columns = np.concatenate([b.columns for b in problem.blocks[problem.has_intercept :]])
            if np.any(np.diff(columns) < 0):
                beta = slopes = slopes[np.argsort(columns)]
            model.add_coord("column", list(names[problem.has_intercept :]))
            X = pm.Data("X", problem.X, dims=("row", "column"))
            if problem.origin is not None:
                beta = pt.concatenate([[eta - problem.origin @ slopes], slopes])
                if problem.origin.any():
                    X = X - problem.origin
            eta = eta + X @ slopes
        pm.Deterministic("beta", beta, dims="coef")
        if problem.offset is not None:
            eta = eta + pm.Data("offset", problem.offset, dims="row")

        if problem.groups:
            eta = eta + _group_effects(problem)
        if problem.known_sd is not None:
            sigma = pm.Data("sigma", problem.known_sd, dims="row")
        _observe(problem, eta, sigma, form)
    return model


def _observe(problem: Problem, eta: Any, sigma: Any, shape: Any) -> None:
    """Declare the response. With weights, each row's log likelihood is multiplied by its own."""
    import pymc as pm

    trials: Any = 1
    if problem.trials is not None:
        trials = pm.Data("trials", problem.trials, dims="row").astype("int64")
    y = pm.Data("response", problem.y, dims="row")
    if problem.family.discrete:
        y = y.astype("int64")
    distribution, parameters = problem.family.distribution(Given(eta, sigma, shape, trials))
    if problem.weights is None:
        distribution("y", **parameters, observed=y, dims="row")
        return

    def unweighted(weights: Any, *values_and_size: Any) -> Any:
        *values, size = values_and_size
        return distribution.dist(**dict(zip(parameters, values, strict=True)), size=size)

    def weighted_logp(value: Any, weights: Any, *values: Any) -> Any:
        return weights * pm.logp(unweighted(weights, *values, None), value)

    pm.CustomDist(
        "y",
        pm.Data("weights", problem.weights, dims="row"),
        *parameters.values(),
        dist=unweighted,
        logp=weighted_logp,
        class_name=f"Weighted{distribution.__name__}",
        observed=y,
        dims="row",
    )


def _cut_off_below(model: Any, variable: Any, least: float) -> None:
    """Rule out values below `least`, and let NUTS move log(variable − least), which has no wall."""
    import pymc as pm
    import pytensor.tensor as pt
    from pymc.logprob.transforms import LogTransform

    class LogOfExcess(LogTransform):
        def forward(self, value: Any, *inputs: Any) -> Any:
            return pt.log(value - least)

        def backward(self, value: Any, *inputs: Any) -> Any:
            return least + pt.exp(value)

    pm.Potential(f"{variable.name}_lower_limit", pt.switch(variable >= least, 0.0, -np.inf))
    model.rvs_to_transforms[variable] = LogOfExcess()


def _group_effects(problem: Problem) -> Any:
    """Declare them non-centred, and return their share of each row's linear predictor."""
    import pymc as pm
    import pytensor.tensor as pt

    total, reported, effects = 0.0, [], []
    for number, group in enumerate(problem.groups, 1):
        name = f"group_{number}"
        sds = [sd.prior.declare_positive(f"{name}_sd_{i + 1}") for i, sd in enumerate(group.sds)]
        shapes = group.beta_shapes
        partials = 2 * pm.Beta(f"{name}_partial", shapes, shapes) - 1 if group.pairs else ()
        root = pt.stack([pt.stack(row) for row in group.root_rows(sds, partials)])
        standard = pm.Normal(f"{name}_standard", shape=(group.count, group.width))
        effects.append((effect := standard @ root.T).ravel())
        reported += [*sds, *(root[i] @ root[j] / (sds[i] * sds[j]) for i, j in group.pairs)]
        pm.modelcontext(None).add_coord(f"{name}_column", range(group.width))
        index = pm.Data(f"{name}_index", group.codes, dims="row")
        values = pm.Data(f"{name}_X", group.values, dims=("row", f"{name}_column"))
        total = total + (effect[index] * values).sum(axis=1)
    pm.Deterministic("group_parameters", pt.stack(reported))
    pm.Deterministic("group_effects", pt.concatenate(effects))
    return total
