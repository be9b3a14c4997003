"""The methods of a fit that predict and score rows."""

from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from bayeslm.errors import unknown
from bayeslm.fit.base import FitBase
from bayeslm.inference.samplers.base import Draws
from bayeslm.results import score
from bayeslm.results.display import Table
from bayeslm.results.prediction import encode
from bayeslm.results.predictive import Predictive

if TYPE_CHECKING:
    pass


class Predictions(FitBase):
    """Predictions for new rows, and their losses."""

    @cached_property
    def baseline(self) -> Draws:
        """Draws of the model with an intercept alone, which `score` compares with."""
        return score.sample_baseline(self.model.declaration, self.sampler.seed)

    def predict(self, new: Any = None, prob: float = 0.95, **columns: Any) -> Table:
        """Predictions for each row of `new`, or of the training data, in the response's own units.

        `mean`, `mean_lower` and `mean_upper` are of the expected response; `lower` and `upper` are
        of a new observation. A row with a missing value gets NaN. An offset that was an array in
        training is passed again as `offset=`. For a Dask frame the result is a Dask frame.
        """
        if new is None:
            whole = self.model.declaration.design.whole
            new = (whole and whole.source) or self._training_rows("predict() with no rows")
        return self.predictor.apply(partial(self.predictor.table, prob=prob), new, **columns)

    def predict_draws(
        self, new: Any = None, kind: str = "observation", seed: int | None = None, **columns: Any
    ) -> Any:
        """Draws of a new "observation" or of the "mean", as a `DataArray` of chain × draw × row."""
        if kind not in ("observation", "mean"):
            raise unknown("kind of draw", kind, ("observation", "mean"))
        if new is None:
            rows = self._training_rows("predict_draws() with no rows")
        else:
            rows = encode(self.outline.encoder, self.outline.family, new, **columns)
        return self.predictor.draws(rows, kind, self.sampler.chains, seed)

    def score(self, test: Any, y: Any = None, prob: float = 0.95, **columns: Any) -> Table:
        """Losses on rows that the fit has not seen, beside those of an intercept alone.

        The rows are `squared_loss`, `nlpd` (the negative log predictive density) and `coverage` of
        the `prob` interval; for classes, `zero_one_loss`, `log_loss` and `squared_loss`.
        `y` is the response, where `test` does not hold it.
        """
        rows = encode(
            self.outline.encoder, self.outline.family, test, response=True, y=y, **columns
        ).rows
        null = Predictive.of(self.outline.family, self.outline.encoder, self.baseline)
        return score.score(self.predictor, replace(self.predictor, predictive=null), rows, prob)
