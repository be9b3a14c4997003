"""A fit as an ArviZ tree with the groups that have a value for each row and draw."""

from dataclasses import fields, replace

import numpy as np
import xarray as xr

from bayeslm.checks.prior_checks import log_priors
from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, warn, whole
from bayeslm.results.outcomes import log_jacobians
from bayeslm.results.posterior import Outline, to_tree
from bayeslm.results.prediction import MOST_DRAWN
from bayeslm.results.predictive import Predictive
from bayeslm.spec.draws import Draws
from bayeslm.spec.parameters import Positive
from bayeslm.spec.simulate import draw_prior

_LEAST_DRAWS = 100
_PRIOR_DRAWS = 500
_BLOCK_VALUES = 250_000
_SAMPLE = ("chain", "draw")


def full_tree(declaration: Declaration, draws: Draws, count: int | None, seed: int) -> xr.DataTree:
    """Return the posterior with its predictive, prior, log likelihood and log prior groups."""
    declaration.design.require_every_row("to_arviz()")
    problem, rows, outline = declaration.problem, declaration.design.rows, Outline.of(declaration)
    # ArviZ has no weights. Whole ones become repeated rows; others multiply the log likelihood.
    weights = problem.row_weights
    repeats = np.ones(len(weights), int) if np.any(weights % 1) else weights.astype(int)
    draws = _thinned(draws, _draws_to_keep(draws, int(repeats.sum()), count))
    positions, sample = np.repeat(np.arange(len(weights)), repeats), draws.beta.shape[:2]

    rng = np.random.default_rng([seed, 3])
    from_prior = draw_prior(problem, min(_PRIOR_DRAWS, sample[0] * sample[1] // 2), rng)
    posterior = Predictive.of(outline.family, outline.encoder, draws, outline.fixed)
    prior = Predictive.of(outline.family, outline.encoder, from_prior)
    # ArviZ draws integers as a histogram, and floats as a smooth density.
    kind, largest = (np.int64, 2.0**62) if problem.family.discrete else (np.float64, np.inf)
    likelihood = np.empty((len(posterior.beta), len(positions)))
    simulated = np.empty(likelihood.shape, kind)
    simulated_before = np.empty((len(prior.beta), len(positions)), kind)
    jacobians, step = log_jacobians(declaration), max(1, _BLOCK_VALUES // len(posterior.beta))
    for start in range(0, len(positions), step):
        block = slice(start, start + step)
        part = positions[block]
        given = posterior.at(rows, part)
        density = problem.family.log_likelihood(problem.y[part, None], given).T + jacobians[part]
        likelihood[:, block] = density * weights[part] / repeats[part]
        simulated[:, block] = np.minimum(problem.family.simulate(rng, given).T, largest)
        before = problem.family.simulate(rng, prior.at(rows, part))
        simulated_before[:, block] = np.minimum(before.T, largest)

    labels = rows.index[positions]
    row = labels.to_flat_index().to_numpy() if labels.is_unique else np.arange(len(labels))

    def by_row(values: np.ndarray, chains: int) -> xr.Dataset:
        cube = values.reshape(chains, -1, len(row))
        coords = {"chain": np.arange(chains), "draw": np.arange(cube.shape[1]), "row": row}
        return xr.Dataset({"y": ((*_SAMPLE, "row"), cube)}, coords)

    sigma, shape = (
        values if isinstance(unknown, Positive) else None
        for values, unknown in zip(
            (from_prior.sigma, from_prior.shape), problem.nuisance, strict=True
        )
    )
    parts = log_priors(declaration, draws, posterior)
    tree = to_tree(outline, draws, None)
    tree["observed_data"] = xr.Dataset(
        {"y": ("row", problem.y[positions].astype(kind))}, {"row": row}
    )
    tree["posterior_predictive"] = by_row(simulated, sample[0])
    tree["log_likelihood"] = by_row(likelihood, sample[0])
    tree["log_prior"] = xr.Dataset(
        {name: (_SAMPLE, values.reshape(sample)) for name, values in parts.items()},
        {name: tree["posterior"][name].values for name in _SAMPLE},
    )
    tree["prior"] = to_tree(outline, replace(from_prior, sigma=sigma, shape=shape), None)[
        "posterior"
    ]
    tree["prior_predictive"] = by_row(simulated_before, 1)
    return tree


def _draws_to_keep(draws: Draws, rows: int, asked: int | None) -> int:
    """Return how many draws of each chain to keep, so that the tree stays within the limit."""
    chains, available = draws.beta.shape[:2]
    # Two groups have every draw, and the prior predictive group has at most half as many.
    for_each_row = MOST_DRAWN // rows
    most = max(for_each_row - _PRIOR_DRAWS, int(for_each_row * 0.8)) // (2 * chains)
    wanted = available if asked is None else min(whole("draws", asked, 2), available)
    if wanted <= most:
        return wanted
    limit = f"With {rows:,} rows, the limit of {MOST_DRAWN:,} values allows {most:,} draws a chain"
    if asked is not None or chains * most < _LEAST_DRAWS:
        raise BayeslmError(
            f"{limit}. The fit's own loo(), sensitivity() and plot_ppc() have no such limit."
        )
    warn(f"{limit}, so the tree keeps that many of the {available:,}.")
    return most


def _thinned(draws: Draws, count: int) -> Draws:
    keep = np.linspace(0, draws.beta.shape[1] - 1, count).astype(int)
    values = {field.name: getattr(draws, field.name) for field in fields(draws)}
    arrays = {name: v[:, keep] for name, v in values.items() if isinstance(v, np.ndarray)}
    stats = {name: values[:, keep] for name, values in draws.stats.items()}
    return replace(draws, **arrays, stats=stats)
