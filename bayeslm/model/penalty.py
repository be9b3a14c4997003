"""The methods of a model that vary its penalty, and measure the evidence for it."""

from numpy.typing import ArrayLike

from bayeslm.errors import whole
from bayeslm.model.base import ModelBase
from bayeslm.selection.choice import PenaltyChoice, choose
from bayeslm.selection.marginal import log_marginal_likelihood
from bayeslm.selection.path import Path, trace_path


class Penalties(ModelBase):
    """Paths, the choice of a penalty, and the marginal likelihood."""

    def path(
        self,
        penalties: ArrayLike | None = None,
        *,
        posterior: bool = False,
        prob: float = 0.95,
        seed: int = 0,
    ) -> Path:
        """Find the exact MAP at each penalty λ of the slopes' Normal or Laplace prior.

        Parameters
        ----------
        penalties : array, optional
            By default there are 100, from where the slopes are zero down to where the penalty
            hardly acts.
        posterior : bool
            Also give posterior means and intervals, by default at every third penalty.
        prob : float
            The probability of the equal-tailed intervals.
        seed : int
            Seeds the posterior draws.

        Returns
        -------
        Path
            Its `coef` has a row for each penalty, largest first, and `plot()` draws it.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> blm.Model("y ~ bmi + bp", data, prior=blm.Laplace()).path().coef.shape
        (100, 3)
        """
        return trace_path(self.declaration, penalties, posterior, prob, whole("seed", seed, 0))

    def choose_penalty(
        self,
        method: str = "cv",
        *,
        penalties: ArrayLike | None = None,
        folds: int = 10,
        rule: str = "min",
        seed: int = 0,
    ) -> PenaltyChoice:
        """Choose the penalty of the slopes' Normal or Laplace prior from the data.

        Parameters
        ----------
        method : {"cv", "loo", "marginal"}
            K-fold cross-validation, leave-one-out cross-validation, or the largest marginal
            likelihood.
        penalties : array, optional
            The candidates. By default they are those of `path`.
        folds : int
            The number of folds for "cv".
        rule : {"min", "1se"}
            Take the penalty with the least loss, or the largest whose loss is within one standard
            error of the least.
        seed : int
            Shuffles the folds.

        Returns
        -------
        PenaltyChoice
            The chosen `penalty`, the `model` that has it, and the `curve` of the criterion.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> choice = blm.Model("y ~ .", data, prior=blm.Normal()).choose_penalty("loo")
        >>> round(choice.penalty)
        2
        """
        return choose(self.declaration, self.of, method, penalties, folds, rule, seed)

    def marginal_likelihood(self) -> float:
        """Compute the log marginal likelihood exactly.

        The model must be Gaussian, with Normal priors on the coefficients and no improper prior.

        Returns
        -------
        float
            log p(y), the log density of the response with the parameters integrated out.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = {"x": [3, 4], "y": [1, 2]}
        >>> model = blm.Model("y ~ 0 + x", data, prior=blm.Normal(scale=1), sigma=1)
        >>> round(model.marginal_likelihood(), 2)
        -3.64
        """
        return log_marginal_likelihood(self.declaration)
