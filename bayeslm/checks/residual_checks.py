"""Whether the residuals are as patternless as the model says."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeslm.checks import residual_statistics as measure
from bayeslm.checks.criticism import EXTREME, Replicates, feature_table
from bayeslm.checks.remedies import Remedies
from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import listing
from bayeslm.formula.repeats import Repeats
from bayeslm.results.display import Checked, Table, Verdict
from bayeslm.results.predictive import weights_of

MOST_PREDICTORS = 100
_LEAST_ROWS = 12
"""With fewer rows, only the features of all the residuals together are tested."""
_LEAST_PAIRS = 10
_LEAST_SERIAL = 0.05
"""A smaller lag-one correlation changes standard errors by under 5%, so it raises no caution."""
ORDER = "correlation in row order"

type _Features = dict[str, tuple[np.ndarray, np.ndarray]]
"""By name, a statistic of the real and of the simulated residuals under each draw."""


@dataclass(frozen=True, repr=False, eq=False)
class ResidualCheck(Checked):
    """Features of the residuals beside those of simulations.

    Attributes
    ----------
    table : pandas.DataFrame
    predictors : list of str
        The predictors that were examined, with the strongest pattern first.
    """

    predictors: list[str]


def check_residuals(
    declaration: Declaration, replicates: Replicates, repeats: Sequence[Repeats]
) -> ResidualCheck:
    """Test each feature against its value in simulated data. `repeats` are possible clusters."""
    design, problem, eta = declaration.design, declaration.problem, replicates.given.eta
    both = replicates.residuals, replicates.simulated_residuals
    bounded = [measure.bounded(r) for r in measure.plain_residuals(problem.family, replicates)]
    overall = {
        "curvature": [measure.curvature(r, eta) for r in bounded],
        "changing spread": [measure.correlation(np.abs(r), eta) for r in both],
        "skewness": [measure.skewness(r) for r in both],
        "an outlier": [np.abs(r).max(axis=0) for r in both],
    }
    features: _Features = {name: (real, fake) for name, (real, fake) in overall.items()}
    bends: _Features = {}
    spreads: _Features = {}
    clusters: _Features = {}
    if len(replicates.y) >= _LEAST_ROWS:
        names = list(design.encoder.variables[:MOST_PREDICTORS])
        predictors = design.frame[names].iloc[replicates.positions]
        real, fake = map(measure.standardised, bounded)
        numbers = {
            name: x for name in names if (x := measure.as_numbers(predictors[name])) is not None
        }
        bends = _along({name: measure.bend_basis(x) for name, x in numbers.items()}, real, fake)
        if not problem.yes_or_no:  # The spread of a yes or no follows from its mean.
            bases = {name: measure.spread_basis(predictors[name]) for name in names}
            spreads = _along(bases, *(measure.standardised(np.abs(r)) for r in bounded))
        # A weighted row's repeats are copies of it, which would pass for correlation.
        if np.all(weights_of(design.rows) == 1):
            clusters = _within(repeats, replicates.positions, real, fake)
            if not measure.sorted_by_response(replicates.y, list(numbers.values())):
                features[ORDER] = (
                    measure.lag_one_correlation(real),
                    measure.lag_one_correlation(fake),
                )

    kinds = {"curvature along": bends, "spread along": spreads, "correlation within": clusters}
    for kind, found in kinds.items():
        features |= {f"{kind} {name}": values for name, values in found.items()}
    table, flagged = feature_table(features)
    findings = _Findings(table, flagged, *map(_flagged_among, kinds.values()))
    worst_row = design.rows.index[replicates.positions[np.abs(both[0]).mean(axis=1).argmax()]]
    strength = pd.concat([_strengths(bends), _strengths(spreads)]).groupby(level=0).max()
    ranked = strength.sort_values(ascending=False).index.tolist()
    return ResidualCheck(table, findings.verdict(Remedies(declaration), worst_row), ranked)


def _along(bases: dict[str, np.ndarray], real: np.ndarray, fake: np.ndarray) -> _Features:
    return {
        name: (measure.multiple_correlation(real, basis), measure.multiple_correlation(fake, basis))
        for name, basis in bases.items()
        if basis.size
    }


def _within(
    repeats: Sequence[Repeats], positions: np.ndarray, real: np.ndarray, fake: np.ndarray
) -> _Features:
    found = {}
    for column in repeats:
        codes = column.at(positions)
        known = codes >= 0
        codes, sizes = codes[known], np.bincount(codes[known])
        if sizes @ (sizes - 1) < 2 * _LEAST_PAIRS:
            continue
        values = [real[known], fake[known]]
        if column.numeric:  # A smooth trend marks a quantity that was left out, not clusters.
            trend = measure.trend_basis(codes.astype(float))
            values = [z - trend @ (trend.T @ z) for z in values]
        first, second = (
            measure.intraclass_correlation(measure.standardised(z), codes) for z in values
        )
        found[column.name] = first, second
    return found


def _z_scores(real: np.ndarray, fake: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, sd = fake.mean(), max(fake.std(), 1e-12)
    return (real - mean) / sd, (fake - mean) / sd


def _strengths(features: _Features) -> pd.Series:
    return pd.Series({name: _z_scores(*f)[0].mean() for name, f in features.items()}, dtype=float)


def _flagged_among(features: _Features) -> list[str]:
    """Return the features that exceed the largest of them all in nearly every simulation.

    So the chance of a false alarm does not grow with their number (Westfall and Young 1993).
    """
    scores = {name: _z_scores(*values) for name, values in features.items()}
    largest = np.max([fake for _, fake in scores.values()], axis=0, initial=-np.inf)
    ranked = _strengths(features).sort_values(ascending=False).index
    return [name for name in ranked if np.mean(largest >= scores[name][0]) < 2 * EXTREME]


@dataclass(frozen=True)
class _Findings:
    """What was flagged: single features, and the predictors or columns under each kind of test."""

    table: Table
    flagged: list[str]
    bent: list[str]
    uneven: list[str]
    clustered: list[str]

    def _high(self, feature: str) -> bool:
        return feature in self.flagged and self.table.loc[feature, "p"] < 0.5

    def verdict(self, remedies: Remedies, worst_row: object) -> Verdict:
        found = self._of_shape(remedies, worst_row) | self._of_dependence(remedies)
        if found:
            headline = f"The residuals do not behave as the model assumes: {', '.join(found)}."
            return Verdict("caution", headline, tuple(found.values()))
        last = "skew, outlier or correlation" if ORDER in self.table.index else "skew or outlier"
        return Verdict("pass", f"The residuals show no clear curvature, changing spread, {last}.")

    def _of_shape(self, remedies: Remedies, worst_row: object) -> dict[str, str]:
        found = {}
        if self.bent or "curvature" in self.flagged:
            found["curvature"] = (
                f"They bend along {listing(self.bent, 4) or 'the fitted values'}, so predictions "
                f"are too high in places and too low in others. {remedies.curvature(self.bent)}"
            )
        if self.uneven or "changing spread" in self.flagged:
            found["changing spread"] = (
                f"Their spread changes with {listing(self.uneven, 4) or 'the fitted values'}, so "
                "intervals are too wide in places and too narrow in others. "
                + remedies.spread(self._high("changing spread"))
            )
        if "skewness" in self.flagged:
            found["skewness"] = (
                "They are skewed, so prediction intervals miss more often on one side. "
                + remedies.skewness(self._high("skewness"))
            )
        if self._high("an outlier"):
            found["an outlier"] = (
                f"Row '{worst_row}' is further from its prediction than the model expects of any "
                f"row. {remedies.outlier()}"
            )
        elif "an outlier" in self.flagged:
            found["short tails"] = (
                "Even the largest is smaller than the model expects. "
                + remedies.too_little_variation()
            )
        return found

    def _of_dependence(self, remedies: Remedies) -> dict[str, str]:
        found, observed = {}, self.table["observed"]
        for name in self.clustered[:2]:
            found[f"correlation within '{name}'"] = (
                f"Rows that share a value of '{name}' are alike (correlation "
                f"{observed[f'correlation within {name}']:.2f}), so the intervals of effects may "
                f"be too narrow. {remedies.clusters(name)}"
            )
        if self._high(ORDER) and observed[ORDER] >= _LEAST_SERIAL:
            remedy = remedies.order()
            if self.clustered or self.bent:
                remedy = (
                    f"The {'clusters' if self.clustered else 'curvature'} may cause this. {remedy}"
                )
            found[ORDER] = (
                f"Each is like the one in the row before (correlation {observed[ORDER]:.2f}), so "
                f"the intervals of effects may be too narrow. {remedy}"
            )
        return found
