"""What every part of a model shares: its declaration, and its mode."""

import html
from typing import TYPE_CHECKING, cast

from bayeslm.declaration.describe import describe
from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError, unknown
from bayeslm.mcmc.choice import brief_run
from bayeslm.mode.point import Point
from bayeslm.mode.search import find_mode
from bayeslm.results.check import MapCheck, check_mode
from bayeslm.results.mode import NO_MODE, Mode
from bayeslm.study.descent import descend

if TYPE_CHECKING:
    from bayeslm.model import Model


class ModelBase:
    """A declared model and its mode."""

    declaration: Declaration
    _mode: Mode | None = None
    _check: MapCheck | None = None

    @classmethod
    def of(cls, declaration: Declaration, point: Point | None = None) -> Model:
        """Return the model of a declaration whose priors are already resolved.

        This is how a saved fit, a simulation and a chosen penalty get their models.

        Parameters
        ----------
        declaration : Declaration
            The data, the family and the priors, as in another model's `declaration`.
        point : Point, optional
            The mode, if it is already known.

        Returns
        -------
        Model

        Examples
        --------
        >>> import bayeslm as blm
        >>> model = blm.Model("y ~ bmi", blm.datasets.load("diabetes"))
        >>> repr(blm.Model.of(model.declaration)) == repr(model)
        True
        """
        model = cast("Model", cls.__new__(cls))
        model.declaration = declaration
        model._mode = None if point is None else Mode(declaration, point)
        return model

    def __repr__(self) -> str:
        return describe(self.declaration)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    @property
    def has_mode(self) -> bool:
        """Whether the posterior has a mode. It has none under a horseshoe prior."""
        return self.declaration.problem.has_mode

    def find_map(
        self, method: str = "exact", *, learning_rate: float | None = None, steps: int = 1000
    ) -> Mode:
        """Find the MAP, which is the joint mode of the coefficients and the noise.

        Parameters
        ----------
        method : {"exact", "gradient_descent"}
            Gradient descent is for teaching. It starts at zero and descends (RSS + λ·pen(β))/2n,
            with soft-thresholding under a Laplace prior.
        learning_rate : float, optional
            The step size of gradient descent. By default it is half of the largest that is stable.
        steps : int
            The most steps that gradient descent takes.

        Returns
        -------
        Mode
            The coefficients, σ, and the penalty that the prior implies. After gradient descent it
            also has the `trajectory`.

        Examples
        --------
        >>> import bayeslm as blm
        >>> model = blm.Model("y ~ bmi", blm.datasets.load("diabetes"))
        >>> round(float(model.find_map().coef["bmi"]), 1)
        10.2
        """
        if method not in ("exact", "gradient_descent"):
            raise unknown("method", method, ("exact", "gradient_descent"))
        if method == "exact" and learning_rate is not None:
            raise BayeslmError('learning_rate is for method="gradient_descent".')
        if not self.has_mode:
            raise BayeslmError(NO_MODE)
        if self._mode is None:
            self._mode = Mode(self.declaration, find_mode(self.declaration.problem, brief_run))
        return self._mode if method == "exact" else descend(self._mode, learning_rate, steps)

    def check_map(self) -> MapCheck:
        """Check the MAP against the closed form of ridge or the lasso, and against `pm.find_MAP`.

        Returns
        -------
        MapCheck
            A `table` of each method's coefficients, and a `verdict` on whether they agree.

        Examples
        --------
        >>> import bayeslm as blm
        >>> model = blm.Model("y ~ bmi", blm.datasets.load("diabetes"))
        >>> model.check_map().ok
        True
        """
        if self._check is None:
            self._check = check_mode(self.find_map())
        return self._check
