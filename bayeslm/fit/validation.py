"""The methods of a fit that estimate how well it predicts rows that it has not seen."""

from functools import cached_property
from typing import TYPE_CHECKING

from bayeslm.errors import whole
from bayeslm.fit.base import FitBase
from bayeslm.validation.clusters import Labels

if TYPE_CHECKING:
    from bayeslm.validation.kfold import KFold
    from bayeslm.validation.loo import Loo


class CrossValidation(FitBase):
    """Leave-one-out, K-fold and leave-one-group-out cross-validation."""

    def loo(self, refits: int | None = None) -> Loo:
        """Estimate how well each row is predicted from all the others.

        It uses Pareto-smoothed importance sampling. A row for which that fails is estimated again,
        by integration or else by refitting the model without it.

        Parameters
        ----------
        refits : int, optional
            The most refits to make. By default 20, and fewer for a large or slow model.

        Returns
        -------
        Loo
            ArviZ's result, with the influential and the unreliable rows named.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> round(fit.loo().elpd)
        -2457
        """
        from bayeslm.validation.loo import leave_one_out
        from bayeslm.validation.loo_repair import default_refits

        declaration, sampler = self.model.declaration, self.sampler
        if refits is None:
            refits = default_refits(declaration.problem, sampler)
        if whole("refits", refits, 0) not in self._loos:
            efficiency = 1.0
            if not sampler.independent:
                efficiency = self.diagnose().table["ess_bulk"].mean() / len(self.predictive.beta)
            scales = self.samples.pooled_scales
            self._loos[refits] = leave_one_out(
                declaration, self.predictive, scales, efficiency, refits, sampler.seed
            )
        return self._loos[refits]

    @cached_property
    def _loos(self) -> dict[int, Loo]:
        return {}

    def kfold(self, folds: int = 10, *, by: Labels | None = None, seed: int = 0) -> KFold:
        """Refit the model without each fold of the rows, and predict that fold.

        Parameters
        ----------
        folds : int
            How many folds, and so how many refits.
        by : str or array, optional
            A column's name, or a label for each row. Rows with one label stay in one fold, so the
            result is the accuracy for new groups.
        seed : int
            Shuffles the folds.

        Returns
        -------
        KFold
            ArviZ's result, with each row's fold.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.kfold(5).n_folds
        5
        """
        return self._cross_validate(whole("folds", folds, 2), by, seed)

    def loo_group(self, by: Labels) -> KFold:
        """Refit the model without each group in turn, and predict that group's rows.

        Parameters
        ----------
        by : str or array
            A column's name, or a label for each row.

        Returns
        -------
        KFold
            It has a fold for each group.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("grunfeld")
        >>> fit = blm.Model("log(invest) ~ log(value)", data).sample(seed=1)
        >>> fit.loo_group(data["firm"]).n_folds
        11
        """
        return self._cross_validate(None, by, 0)

    def _cross_validate(self, folds: int | None, by: Labels | None, seed: int) -> KFold:
        from bayeslm.validation.kfold import Folds, cross_validate

        declaration = self.model.declaration
        split = Folds.of(declaration.design, folds, by, seed)
        return cross_validate(declaration, self.predictive, split, self.sampler.seed)
