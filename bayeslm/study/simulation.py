"""Data from the prior, and simulation-based calibration (Talts et al. 2018)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, listing, whole
from bayeslm.mcmc.base import silent
from bayeslm.mcmc.choice import brief_run, structured_sampler
from bayeslm.mode.search import find_mode
from bayeslm.results.display import Checked, Table, Verdict, count
from bayeslm.results.posterior import Outline
from bayeslm.results.predictive import Predictive
from bayeslm.results.summary import tails
from bayeslm.spec.draws import Draws
from bayeslm.spec.parameters import Positive
from bayeslm.spec.problem import Problem
from bayeslm.spec.simulate import draw_prior
from bayeslm.threads import refits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayeslm.model import Model

DRAWS = 400
LEVEL = 0.01
"""The chance that a calibrated model fails."""


@dataclass(frozen=True)
class Simulation:
    """Parameters drawn from the prior, the data that they gave, and the model of those data."""

    parameters: pd.Series
    data: pd.DataFrame
    model: Model


def _draw(declaration: Declaration, rng: np.random.Generator) -> tuple[Draws, np.ndarray]:
    """One draw of the parameters, and a response."""
    problem, design = declaration.problem, declaration.design
    design.require_every_row("Simulation")
    if not np.all(problem.row_weights == 1):
        raise BayeslmError(
            "A weighted row stands for identical repeats, which a prior does not give."
        )
    drawn = draw_prior(problem, 1, rng)
    given = Predictive.of(problem.family, design.encoder, drawn).at(design.rows, slice(None))
    sigma, shape = (
        values if isinstance(unknown, Positive) else None
        for values, unknown in zip((drawn.sigma, drawn.shape), problem.nuisance, strict=True)
    )
    return replace(drawn, sigma=sigma, shape=shape), problem.family.simulate(rng, given)[:, 0]


def _with_response(declaration: Declaration, y: np.ndarray) -> Declaration:
    """The same priors, as they were resolved, for another response."""
    design = replace(declaration.design, rows=replace(declaration.design.rows, y=y), source=None)
    return replace(
        declaration, design=design, problem=replace(declaration.problem, y=y).refactorised()
    )


def simulate(
    declaration: Declaration, model_of: Callable[[Declaration], Model], seed: int | None
) -> Simulation:
    """See `Model.simulate`."""
    response = declaration.design.encoder.response
    if not response.invertible:
        raise BayeslmError(f"{response.name} cannot be turned back into a column to simulate.")
    rng = np.random.default_rng(None if seed is None else whole("seed", seed, 0))
    truth, y = _draw(declaration, rng)
    data = declaration.design.frame.copy()
    data[response.column] = (
        np.array(response.classes)[y.astype(int)] if response.classes else response.inverse(y)
    )
    changed = _with_response(declaration, y)
    model = model_of(replace(changed, design=replace(changed.design, frame=data.copy())))
    return Simulation(
        pd.Series(truth.parameters().ravel(), Outline.of(declaration).parameters), data, model
    )


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Checked):
    """How a model's posteriors treat parameters that were drawn from its prior.

    Attributes
    ----------
    table : pandas.DataFrame
        For each parameter, the `p` of the test that its ranks are uniform, the `coverage` of its
        intervals and, in a Gaussian model, the `plug_in_coverage` of a Normal interval around the
        MAP that takes σ as known.
    ranks : pandas.DataFrame
        For each replication, the share of the posterior below the true value.
    """

    ranks: pd.DataFrame

    def plot(self) -> Figure:
        """ArviZ's plot of the ranks, for the least uniform parameters."""
        from bayeslm.report.figures.chains import uniformity

        return uniformity(self.ranks[self.table["p"].sort_values(kind="stable").index[:6]])


def calibrate(
    declaration: Declaration, fitted: Declaration, replications: int, seed: int, prob: float
) -> Calibration:
    """See `Model.calibrate`. Data come from `declaration`, and `fitted` gives the posterior."""
    from scipy import stats

    problem, ends = declaration.problem, tails(prob)
    improper = [
        declaration.names[j] for j in problem.flat_columns if j or not problem.has_intercept
    ]
    improper += ["σ"] * (isinstance(problem.noise, Positive) and not problem.noise.prior.proper)
    if improper:
        raise BayeslmError(
            f"Calibration draws from the prior, so {listing(improper)} need a proper one."
        )
    if fitted.names != declaration.names or not np.array_equal(fitted.problem.X, problem.X):
        raise BayeslmError("fit_with must be a model of the same columns and rows.")
    if len(problem.flat_columns) and not problem.family.has_link("identity"):
        raise BayeslmError("With this link, calibration needs a proper prior on the intercept too.")
    names = Outline.of(declaration).parameters
    common = [name for name in names if name in Outline.of(fitted).parameters]
    places = [
        [found.index(name) for name in common] for found in (names, Outline.of(fitted).parameters)
    ]
    sequences = np.random.SeedSequence(whole("seed", seed, 0))
    seeds = sequences.spawn(whole("replications", replications, 20))
    tasks = ((declaration, fitted, *places, ndtri(ends[1]), sequence) for sequence in seeds)
    ranks, covers = zip(*refits(_replicate, tasks), strict=True)
    plugged = [covered for covered in covers if covered is not None]

    frame = pd.DataFrame(ranks, columns=common)
    table = Table({"p": [stats.kstest(frame[name], "uniform").pvalue for name in common]}, common)
    table["coverage"] = ((frame > ends[0]) & (frame < ends[1])).mean()
    if plugged:
        table["plug_in_coverage"] = pd.Series(np.mean(plugged, axis=0), list(declaration.names))
    # Ranks that are too wide or too narrow show better in the coverage than in the first test.
    covered = [
        stats.binomtest(round(c * replications), replications, prob).pvalue
        for c in table["coverage"]
    ]
    failing = table.index[np.minimum(table["p"], covered) < LEVEL / (2 * len(common))]
    detail = (
        f"In {count(replications, 'replication')}, {prob:.0%} intervals held the true value "
        f"{' to '.join(dict.fromkeys(f'{c:.1%}' for c in table['coverage'].agg(['min', 'max'])))} "
        "of the time.",
    )
    if len(failing):
        headline = f"The posterior is not calibrated for {listing(failing)}."
        return Calibration(table, Verdict("fail", headline, detail), frame)
    headline = "The posterior is calibrated: true values fall evenly among the draws."
    return Calibration(table, Verdict("pass", headline, detail), frame)


def _replicate(
    declaration: Declaration,
    fitted: Declaration,
    ours: list[int],
    theirs: list[int],
    z: float,
    seed: np.random.SeedSequence,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The ranks of the parameters that the two models share, and `_plug_in_covers` if it can."""
    rng = np.random.default_rng(seed)
    truth, y = _draw(declaration, rng)
    problem = _with_response(fitted, y).problem
    draws = structured_sampler(problem, 1, seed).run(DRAWS, silent).parameters()[theirs, 0]
    below = np.sum(draws < truth.parameters()[ours, 0], axis=1)
    ranks = (below + rng.random(len(ours))) / (DRAWS + 1)
    simple = problem.has_mode and not (problem.learned or problem.groups)
    if problem.family.least_squares and simple and problem.size < problem.n:
        return ranks, _plug_in_covers(problem, truth.beta[0, 0], z)
    return ranks, None


def _plug_in_covers(problem: Problem, beta: np.ndarray, z: float) -> np.ndarray:
    """Whether MAP ± z·sd holds each coefficient, with the sd from the curvature at the MAP's σ."""
    point = find_mode(problem, brief_run)
    _, l2 = point.problem.penalties(point.theta, point.sigma)
    root = np.linalg.pinv(np.vstack([problem.R, np.diag(np.sqrt(l2))])).T
    sds = point.sigma * np.linalg.norm(problem.coefficients(root), axis=0)
    return np.abs(problem.coefficients(point.theta) - beta) < z * sds
