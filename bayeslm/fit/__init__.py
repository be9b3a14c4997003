"""A sampled model, and all that can be asked of it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from bayeslm.fit.checks import Checks
from bayeslm.fit.effects import Effects
from bayeslm.fit.predictions import Predictions
from bayeslm.results import comparison, selection


class Fit(Predictions, Effects, Checks):
    """Posterior draws of a `Model`, as `Model.sample` returns them.

    Attributes
    ----------
    model : Model
    sampler : SamplerInfo
        Which sampler ran and why, with the seed that repeats it.

    Examples
    --------
    >>> import bayeslm as blm
    >>> fit = blm.Model("y ~ bmi + bp", blm.datasets.load("diabetes")).sample(seed=1)
    >>> fit.summary().index.tolist()
    ['Intercept', 'bmi', 'bp', 'sigma']
    """

    def shrinkage(self) -> pd.Series:
        """How far the prior shrinks each slope: 0 leaves it to the data, and 1 erases it."""
        scales, seed = self.samples.pooled_scales, self.sampler.seed
        return selection.shrinkage(self.model.declaration, self.predictive, scales, seed)

    def select(self, max_terms: int | None = None, folds: int = 5) -> selection.Selection:
        """The smallest submodel that predicts as well as this one, by projection.

        The search adds up to `max_terms` terms, 30 by default, and is cross-validated with refits.
        """
        if (max_terms, folds) not in self._selections:
            found = selection.select(
                self.model.declaration, self.predictive, max_terms, folds, self.sampler.seed
            )
            self._selections[max_terms, folds] = found
        return self._selections[max_terms, folds]

    def report(
        self,
        path: str | PathLike,
        *,
        compare: Mapping[str, Fit] | comparison.Comparison | None = None,
        predict: Any = None,
        select: bool | None = None,
        title: str | None = None,
        code: str | None = None,
    ) -> Path:
        """Write the report, one self-contained HTML file, and return its path.

        `compare` adds a comparison of fits, and `predict` the predictions for new rows. `select`
        adds variable selection, as a horseshoe prior does by default. `code`
        replaces the generated Python that shows how to reproduce the fit.
        """
        from bayeslm.report.page import write_report

        if not isinstance(compare, comparison.Comparison | None):
            named = isinstance(compare, Mapping) and self not in compare.values()
            compare = comparison.compare({"this fit": self, **compare} if named else compare)
        return write_report(self, Path(path), title, code, compare, predict, select)

    def save(self, path: str | PathLike, *, data: bool = True) -> Path:
        """Write one netCDF file that `bayeslm.load` and ArviZ open, and return its path.

        It holds the columns that the model uses, unless `data=False`.
        """
        from bayeslm.storage.file import write

        write(self, Path(path), data)
        return Path(path)
