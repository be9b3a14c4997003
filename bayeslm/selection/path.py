"""The MAP, and on request the posterior, along the penalty."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import warn
from bayeslm.mcmc.base import silent
from bayeslm.mcmc.choice import brief_run
from bayeslm.mcmc.sampling import sample
from bayeslm.mode.path import path_points, with_penalty
from bayeslm.results.display import Shown, Table, Verdict
from bayeslm.results.summary import tails
from bayeslm.selection.penalised import penalties_for, shared_prior, with_prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Path(Shown):
    """Coefficients along λ. Each frame has a row for each penalty, from the largest down.

    Attributes
    ----------
    coef : pandas.DataFrame
        The exact MAP.
    mean, lower, upper : pandas.DataFrame or None
        The posterior, if it was asked for.
    """

    estimator: str
    sds: pd.Series
    """Of the columns, by which the plot makes the slopes comparable."""
    coef: Table
    mean: Table | None = None
    lower: Table | None = None
    upper: Table | None = None

    @property
    def penalties(self) -> np.ndarray:
        return self.coef.index.to_numpy()

    def plot(self) -> Figure:
        """The MAP's path, beside the posterior's if there is one."""
        from bayeslm.report.figures.penalty import path

        return path(self)

    def _shown(self) -> tuple[Table, Verdict]:
        return self.coef, Verdict("note", f"The {self.estimator} path: the MAP at each penalty λ.")


def trace_path(
    declaration: Declaration, penalties: Any, posterior: bool, prob: float, seed: int
) -> Path:
    """See `Model.path`."""
    estimator, ends = shared_prior(declaration).estimator, tails(prob)
    declaration = with_prior(declaration, penalty=1.0)
    problem, b, names = declaration.problem, declaration.shared, declaration.names
    assert b is not None
    values = penalties_for(declaration, penalties)
    if posterior and penalties is None:
        values = values[::3]
    frames = [problem.coefficients(path_points(problem, b, values, brief_run)[0])]
    if posterior:
        rows, short = [], 0
        for value in values:
            run = sample(with_penalty(problem, b, value), names, "auto", None, 4, seed, silent)
            rows.append(
                [run.draws.beta.mean(axis=(0, 1)), *np.quantile(run.draws.beta, ends, (0, 1))]
            )
            short += not run.converged
        if short:
            warn(f"The draws did not converge at {short} of the {len(values)} penalties.")
        frames += list(np.swapaxes(rows, 0, 1))
    index = pd.Index(values, name="penalty")
    sds = pd.Series(problem.factor.sd, list(declaration.design.encoder.names))
    return Path(estimator, sds, *(Table(frame, index, list(names)) for frame in frames))
