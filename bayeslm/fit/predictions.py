"""The methods of a fit that predict and score rows."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from bayeslm.fit.base import FitBase
from bayeslm.results import score
from bayeslm.results.arguments import Column, Data, passed, require_choice
from bayeslm.results.display import Table
from bayeslm.results.prediction import encode
from bayeslm.results.predictive import GROUPS, Groups, Predictive
from bayeslm.spec.draws import Draws

if TYPE_CHECKING:
    from xarray import DataArray


class Predictions(FitBase):
    """Predictions for new rows, and their losses."""

    @cached_property
    def baseline(self) -> Draws:
        """Draws of the model with an intercept alone, which `score` compares with."""
        return score.sample_baseline(self.model.declaration, self.sampler.seed)

    def predict(
        self,
        new: Data | None = None,
        prob: float = 0.95,
        *,
        groups: Groups = "fitted",
        offset: Column | None = None,
        trials: Column | None = None,
        sigma: Column | None = None,
        weights: Column | None = None,
    ) -> Table:
        """Predict each row, in the response's own units.

        Parameters
        ----------
        new : frame, dict of columns, array or path, optional
            The rows to predict. By default they are the rows that the model used.
        prob : float
            The probability of the equal-tailed intervals.
        groups : {"fitted", "typical", "new"}
            Use each row's own group effects, set them to zero, or average over their distribution.
            Only "fitted" needs the grouping columns.
        offset, trials, sigma : column name, number or array, optional
            Needed where the model was given an array for them.
        weights : column name, number or array, optional
            Accepted so that `predict` and `score` take the same keywords. It changes no prediction.

        Returns
        -------
        Table
            `mean`, `mean_lower` and `mean_upper` describe the expected response, and `lower` and
            `upper` a new observation. `mean` is the posterior mean, or the posterior median in the
            models where that mean does not exist, such as one of log(y) with σ unknown. A row with
            a missing value gets NaN. For a Dask frame the result is a Dask frame.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.predict({"bmi": [20, 30]})["mean"].round(-1).tolist()
        [90.0, 190.0]
        """
        require_choice("choice of groups", groups, GROUPS)
        if new is None:
            whole = self.model.declaration.design.whole
            new = (whole and whole.source) or self._training_rows("predict() with no rows")
        table = partial(self.predictor.table, prob=prob, groups=groups)
        columns = passed(offset=offset, trials=trials, sigma=sigma, weights=weights)
        return self.predictor.apply(table, new, groups, **columns)

    def predict_draws(
        self,
        new: Data | None = None,
        kind: str = "observation",
        seed: int | None = None,
        *,
        groups: Groups = "fitted",
        offset: Column | None = None,
        trials: Column | None = None,
        sigma: Column | None = None,
        weights: Column | None = None,
    ) -> DataArray:
        """Return posterior draws for each row.

        Parameters
        ----------
        new, groups, offset, trials, sigma, weights
            As in `predict`.
        kind : {"observation", "mean", "link"}
            Draws of a new observation, of the expected response, or of the linear predictor.
        seed : int, optional
            For the simulated noise. By default it follows the fit's seed.

        Returns
        -------
        xarray.DataArray
            Chain × draw × row.

        Examples
        --------
        >>> import bayeslm as blm
        >>> fit = blm.Model("y ~ bmi", blm.datasets.load("diabetes")).sample(seed=1)
        >>> fit.predict_draws({"bmi": [20, 30]}, kind="link").dims
        ('chain', 'draw', 'row')
        """
        require_choice("kind of draw", kind, ("observation", "mean", "link"))
        require_choice("choice of groups", groups, GROUPS)
        if new is None:
            rows = self._training_rows("predict_draws() with no rows")
        else:
            columns = passed(offset=offset, trials=trials, sigma=sigma, weights=weights)
            rows = encode(self.outline.encoder, self.outline.family, new, None, groups, **columns)
        return self.predictor.draws(rows, kind, self.sampler.chains, seed, groups)

    def score(
        self,
        test: Data,
        y: ArrayLike | None = None,
        prob: float = 0.95,
        *,
        offset: Column | None = None,
        trials: Column | None = None,
        sigma: Column | None = None,
        weights: Column | None = None,
    ) -> Table:
        """Measure the losses on rows the fit has not seen, beside those of an intercept alone.

        Parameters
        ----------
        test : frame, dict of columns, array or path
            The rows to score.
        y : array, optional
            The response, where `test` does not hold it.
        prob : float
            The probability of the interval whose coverage is measured.
        offset, trials, sigma : column name, number or array, optional
            Needed where the model was given an array for them.
        weights : column name, number or array, optional
            The rows' weights. By default the model's column of weights is used if `test` has it.

        Returns
        -------
        Table
            The mean of each loss and its standard error, for the fit and for the baseline. The rows
            are `squared_loss`, `nlpd` (the negative log predictive density) and `coverage`. For
            classes they are `zero_one_loss`, `log_loss` and `squared_loss`.

        Examples
        --------
        >>> import bayeslm as blm
        >>> data = blm.datasets.load("diabetes")
        >>> fit = blm.Model("y ~ bmi", data.head(300)).sample(seed=1)
        >>> fit.score(data.tail(142)).index.tolist()
        ['squared_loss', 'nlpd', 'coverage']
        """
        columns = passed(offset=offset, trials=trials, sigma=sigma, weights=weights)
        encoder, family = self.outline.encoder, self.outline.family
        rows = encode(encoder, family, test, groups="fitted", response=True, y=y, **columns).rows
        null = Predictive.of(family, encoder, self.baseline)
        return score.score(self.predictor, replace(self.predictor, predictive=null), rows, prob)
