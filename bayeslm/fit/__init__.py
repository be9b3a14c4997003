"""A sampled model, and all that can be asked of it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from bayeslm.fit.checks import Checks
from bayeslm.fit.effects import Effects
from bayeslm.fit.predictions import Predictions
from bayeslm.results import selection
from bayeslm.results.arguments import Data
from bayeslm.validation import comparison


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
        """Measure how far the prior shrinks each slope.

        Returns
        -------
        pandas.Series
            The posterior mean of 1/(1 + prior variance × the data's information). At 0 the data
            decide the slope, and at 1 the prior erases it.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> round(float(fit.shrinkage()["bmi"]), 2)
        0.0
        """
        scales, seed = self.samples.pooled_scales, self.sampler.seed
        return selection.shrinkage(self.model.declaration, self.predictive, scales, seed)

    def select(self, max_terms: int | None = None, folds: int = 5) -> selection.Selection:
        """Find the smallest submodel that predicts as well as this one, by projection.

        The model must be Gaussian, with no group effects.

        Parameters
        ----------
        max_terms : int, optional
            The most terms that the forward search adds. The default is 30.
        folds : int
            The number of folds in which the fit and the search are repeated, to estimate the error
            of each size.

        Returns
        -------
        Selection
            The `selected` terms, their projected `coef`, and a `table` of each size's loss.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> blm.Model("y ~ bmi + s5 + sex", data).sample(seed=1).select().selected
        ['bmi', 's5']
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
        predict: Data | None = None,
        select: bool | None = None,
        title: str | None = None,
        code: str | None = None,
    ) -> Path:
        """Write the report, which is one HTML file that needs no network.

        Parameters
        ----------
        path : str or path
            The file to write.
        compare : dict or Comparison, optional
            Other fits by name, to compare this one with, or the result of `bayeslm.compare`.
        predict : frame, dict of columns, array or path, optional
            New rows whose predictions the report lists.
        select : bool, optional
            Whether to add a section on variable selection. By default it is added under a horseshoe
            prior.
        title : str, optional
            The heading. By default it names the response.
        code : str, optional
            Replaces the generated Python that shows how to reproduce the fit.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import bayeslm as blm
        >>> import tempfile
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     fit.report(f"{folder}/report.html", title="Diabetes").name
        'report.html'
        """
        from bayeslm.report.page import write_report

        if not isinstance(compare, comparison.Comparison | None):
            named = isinstance(compare, Mapping) and self not in compare.values()
            compare = comparison.compare({"this fit": self, **compare} if named else compare)
        return write_report(self, Path(path), title, code, compare, predict, select)

    def save(self, path: str | PathLike, *, data: bool = True) -> Path:
        """Save the fit as one netCDF file, which `bayeslm.load` and ArviZ can open.

        Parameters
        ----------
        path : str or path
            The file to write. If the save fails, an earlier file of that name is left whole.
        data : bool
            Whether to keep the columns that the model uses. A fit without them can be summarised
            and can predict, but cannot be checked or compared. It is not anonymised.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import bayeslm as blm
        >>> import tempfile
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     blm.load(fit.save(f"{folder}/fit.nc")).names
        ['Intercept', 'bmi', 'sigma']
        """
        from bayeslm.storage.file import write

        write(self, Path(path), data)
        return Path(path)
