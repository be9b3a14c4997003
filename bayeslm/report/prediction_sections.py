"""The report's sections on prediction."""

from typing import TYPE_CHECKING, Any

from bayeslm.report.blocks import Block, Section, Text, grid, picture
from bayeslm.tables import frames
from bayeslm.validation.comparison import Comparison

if TYPE_CHECKING:
    from bayeslm.fit import Fit

MOST_PREDICTIONS = 2000


def cross_validation(fit: Fit) -> Section:
    blocks: list[Block] = [
        Text(
            "Leave-one-out cross-validation predicts each row from all the others, which shows how "
            "the model would do on new rows like these."
        ),
        fit.loo().verdict,
        fit.check_calibration(),
        picture(
            fit.plot_loo_pit(),
            "The share of rows below each quantile of their own predictions, less the share that "
            "should be. A calibrated model wanders near zero; real departures are highlighted.",
        ),
    ]
    return Section("loo", "Predictive accuracy", blocks)


def comparison(found: Comparison) -> Section:
    headers = {
        "elpd": "Elpd",
        "se": "Se",
        "p_loo": "Parameters",
        "elpd_diff": "Behind best",
        "dse": "Its se",
        "weight": "Stacking weight",
    }
    caption = f"The {found.method} predictive density (elpd), best first. Higher is better."
    return Section(
        "comparison", "Comparison of models", [found.verdict, grid(found.table, headers, caption)]
    )


def predictions(fit: Fit, new: Any) -> Section:
    source = frames.source_of(new)
    table = fit.predict(frames.as_frame(source) if source else new)
    headers = {
        "mean": "Expected",
        "mean_lower": "2.5%",
        "mean_upper": "97.5%",
        "lower": "New row 2.5%",
        "upper": "97.5%",
    }
    text = (
        f"Predictions of {fit.predictor.unit}. The first interval is for the average of many rows "
        "like this one. The second, wider one is for a single new row."
    )
    caption = f"The first {MOST_PREDICTIONS:,} of {len(table):,} rows. " * (
        len(table) > MOST_PREDICTIONS
    )
    caption += "A dash marks a row with a missing value." * bool(table["mean"].isna().any())
    shown = grid(table.iloc[:MOST_PREDICTIONS], headers, caption, digits=4)
    return Section("predictions", "Predictions", [Text(text), shown])
