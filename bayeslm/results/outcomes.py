"""Whether two models describe the same observations, and the units in which they are compared."""

import numpy as np
import pandas as pd

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError
from bayeslm.formula.design import Design
from bayeslm.results.predictive import weights_of


def log_jacobians(declaration: Declaration) -> np.ndarray:
    """Return what turns each row's log density into one of the response in its own units."""
    design = declaration.design
    response, y = design.encoder.response, np.asarray(design.rows.y)
    if response.invertible and not declaration.problem.family.discrete:
        return response.log_jacobian(y)
    return np.zeros(len(y))


def total_log_jacobian(design: Design) -> float:
    """Return the log Jacobian of an invertible response, summed over all the rows."""
    if design.whole and np.isfinite(design.whole.log_jacobian):
        return design.whole.log_jacobian
    # A block of zeros alone has no Jacobian under a power, so then the sample stands for all rows.
    each = design.encoder.response.log_jacobian(np.asarray(design.rows.y))
    mean = np.average(each, weights=weights_of(design.rows))
    return float(mean * weights_of(design.fitted_rows).sum())


def require_same_outcomes(name: str, one: Declaration, other_name: str, other: Declaration) -> None:
    """Refuse two models unless they give probabilities of the same observations."""
    if cause := _different_units(one, other) or _different_rows(one.design, other.design):
        raise BayeslmError(f"'{name}' and '{other_name}' cannot be compared: {cause}")


def _different_units(one: Declaration, other: Declaration) -> str | None:
    a, b = one.design.encoder.response, other.design.encoder.response
    if one.problem.family.discrete != other.problem.family.discrete:
        return "one gives probabilities of counts and the other a density, in different units."
    if a.name != b.name and not (a.invertible and b.invertible):
        return f"their responses, {a.name} and {b.name}, cannot be put in the same units."
    return None


def _different_rows(one: Design, other: Design) -> str | None:
    advice = "Fit both to the same rows; missing values leave different ones out."
    if one.counts[0] != other.counts[0]:
        return f"they use {one.counts[0]:,} and {other.counts[0]:,} rows. {advice}"
    if bool(one.whole) != bool(other.whole):
        return "only one was read in blocks. Give both the same data."
    y = _raw_response(one)
    if not np.allclose(y, _raw_response(other), rtol=1e-9, atol=1e-9 * np.ptp(y)):
        if one.encoder.response.column != other.encoder.response.column:
            return "they were fitted to different responses."
        blocks = " or in other blocks" if one.whole else ""
        return f"they were fitted to different rows, or rows in another order{blocks}."
    if not np.array_equal(weights_of(one.rows), weights_of(other.rows)):
        return "their rows have different weights."
    trials = [1 if design.rows.trials is None else design.rows.trials for design in (one, other)]
    if np.any(trials[0] != trials[1]):
        return "their rows have different numbers of trials."
    if evidence := _evidence_of_other_rows(one, other, y):
        return f"their responses are equal, but they use different rows: {evidence}. {advice}"
    return None


def _raw_response(design: Design) -> np.ndarray:
    response, y = design.encoder.response, np.asarray(design.rows.y)
    return response.inverse(y) if response.invertible else y


def _evidence_of_other_rows(one: Design, other: Design, y: np.ndarray) -> str | None:
    """Equal responses do not make equal rows: sorted classes stay equal when rows are swapped."""
    shared = [
        name
        for name in one.encoder.variables
        if name in other.encoder.variables
        and one.frame[name].dtype.kind == other.frame[name].dtype.kind == "f"
    ]
    # A predictor may have been rescaled between the fits, so only its ranks are compared.
    ranks = [design.frame[shared].reset_index(drop=True).rank() for design in (one, other)]
    with np.errstate(all="ignore"):
        agreement = ranks[0].corrwith(ranks[1]).abs().dropna()
    if not _mostly_distinct(pd.DataFrame(y)) and len(agreement) and agreement.max() < 0.9:
        return f"their values of '{agreement.index[0]}' differ"

    masks = one.rows.kept, other.rows.kept
    labels = [design.rows.index.to_flat_index().map(str) for design in (one, other)]
    differing = np.flatnonzero(labels[0] != labels[1])
    if not len(differing):
        same_frame = len(masks[0]) == len(masks[1]) and not one.rows.index.is_unique
        return (
            "they left out different ones" if same_frame and np.any(masks[0] != masks[1]) else None
        )
    # Rows that were numbered afresh, or labelled in another way, can still be the same rows.
    relabelled = (
        _numbered_afresh(one) or _numbered_afresh(other) or labels[0].isin(labels[1]).sum() == 0
    )
    matching = ranks[0].loc[:, (ranks[0] == ranks[1]).all()]
    if relabelled and _mostly_distinct(pd.concat([matching, pd.Series(y)], axis=1)):
        return None
    first = differing[0]
    return f"one has the row labelled '{labels[0][first]}' where the other has '{labels[1][first]}'"


def _numbered_afresh(design: Design) -> bool:
    rows = design.rows
    return bool(rows.kept.all()) and rows.index.equals(pd.RangeIndex(len(rows.index)))


def _mostly_distinct(values: pd.DataFrame) -> bool:
    """Whether these columns are varied enough to identify the rows."""
    return bool(values.duplicated().mean() < 0.5)
