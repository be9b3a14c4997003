"""Opening a saved fit."""

from os import PathLike
from pathlib import Path

from bayeslm.families.links import Link
from bayeslm.fit import Fit
from bayeslm.model import Model
from bayeslm.storage.file import read


def load(path: str | PathLike, *, link: Link | None = None) -> Fit:
    """Open a fit that `Fit.save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : str or path
        The saved file.
    link : Link, optional
        If the model has a link of your own, pass it again here, because a file cannot hold its
        functions.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import bayeslm as blm
    >>> import tempfile
    >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     blm.load(fit.save(f"{folder}/fit.nc")).names
    ['Intercept', 'bmi', 'sigma']
    """
    saved = read(Path(path).expanduser(), link)
    model = None if saved.declaration is None else Model.of(saved.declaration, saved.point)
    fit = Fit(model, saved.outline, saved.draws, saved.sampler)
    fit.map_values, fit.baseline = saved.map_values, saved.baseline
    return fit
