"""A binomial response as R and brms write it: `cbind(y, n - y)` and `y | trials(n)`."""

import re

from bayeslm.errors import BayeslmError
from bayeslm.formula.expression import NAME

_COLUMN = rf"(?:{NAME}|`[^`]+`)"
_TOTAL = rf"(?P<trials>{_COLUMN}|\d+)"
_WITH_TRIALS = (
    re.compile(rf"\s*(?P<events>{_COLUMN})\s*\|\s*trials\s*\(\s*{_TOTAL}\s*\)\s*~"),
    re.compile(rf"\s*cbind\s*\(\s*(?P<events>{_COLUMN})\s*,\s*{_TOTAL}\s*-\s*(?P=events)\s*\)\s*~"),
)
_WITH_FAILURES = re.compile(rf"\s*cbind\s*\(\s*({_COLUMN})\s*,\s*({_COLUMN})\s*\)\s*~")
_OTHER = re.compile(rf"\s*(cbind\s*\(|{_COLUMN}\s*\|)")


def take_trials(formula: str, trials: object) -> tuple[str, object]:
    """Return the formula with a plain response, and the trials that it or the keyword gives."""
    for pattern in _WITH_TRIALS:
        if found := pattern.match(formula):
            if trials is not None:
                raise BayeslmError("The formula gives the trials already, so leave trials= out.")
            total = found["trials"]
            plain = f"{found['events']} ~{formula[found.end() :]}"
            return plain, int(total) if total.isdecimal() else total.strip("`")
    if found := _WITH_FAILURES.match(formula):
        events, failures = (name.strip("`") for name in found.groups())
        predictors = formula[found.end() :].strip()
        if re.search(r"(?<![\w.])\.(?![\w.])", predictors):
            predictors += f" - {found[2]}"
        plain = f"{found[1]} ~ {predictors}"
        raise BayeslmError(
            "For events and failures, add a column of their total: "
            f"Model({plain!r}, data.assign(trials=data[{events!r}] + data[{failures!r}]), "
            "family='binomial', trials='trials'). For two responses, fit a model to each."
        )
    if _OTHER.match(formula):
        raise BayeslmError(
            "Events out of trials are written y | trials(n) or cbind(y, n - y), with columns y and "
            "n. Weights and known standard errors are the keywords weights= and sigma=."
        )
    return formula, trials
