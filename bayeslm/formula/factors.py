"""Factors: their levels, and their coding by formulaic's contrasts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayeslm.errors import BayeslmError, listing
from bayeslm.tables import limits
from bayeslm.tables.labels import Level, as_level, positions


def position(value: object, levels: Sequence[Level]) -> int:
    """Return where `value` is among `levels`, or −1."""
    return positions([value], levels)[0]


def observed_levels(values: Any) -> list[Level]:
    """The levels that occur, sorted, or in the order of a categorical's categories."""
    return [as_level(v) for v in pd.Categorical(values).remove_unused_categories().categories]


def level_codes(values: Any, levels: Sequence[Level], name: str, index: pd.Index) -> np.ndarray:
    """Each row's position in `levels`. A value that is none of them is an error."""
    seen, distinct = pd.factorize(values)
    codes = np.array(positions(distinct, levels), dtype=np.intp)[seen]
    if (codes < 0).any():
        at = int(codes.argmin())
        raise BayeslmError(
            f"Column '{name}' has the level '{as_level(values[at])}' in row {index[at]}, which the "
            f"model does not know. Its levels are {listing(levels)}. Recode or remove such rows."
        )
    return codes


def _contrast(kind: str, /, *args: Any, **options: Any) -> Any:
    from formulaic.transforms import ContrastsRegistry

    if "reference" in options:
        options["base"] = options.pop("reference")
    return getattr(ContrastsRegistry, kind)(*args, **options)


CONTRASTS: dict[str, Callable[..., Any]] = {
    spelling: partial(_contrast, kind)
    for kind in ("treatment", "sum", "poly", "helmert", "diff")
    for spelling in (kind.title(), f"contr.{kind}")
}


@dataclass(frozen=True)
class Factor:
    """What C(data, contrasts, levels=...) asks for."""

    data: Any
    contrasts: Any = None
    levels: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        if np.ndim(self.data) != 1:
            raise TypeError("The first argument of C() must be a column.")
        if self.contrasts is not None and not hasattr(self.contrasts, "get_coding_matrix"):
            raise TypeError(f"The second argument of C() is one of {listing(CONTRASTS, 10)}.")
        if self.levels is not None and not isinstance(self.levels, list):
            raise TypeError("levels= takes a list, as in levels=['low', 'high'].")

    def learn_levels(self, name: str, index: pd.Index) -> list[Level]:
        """The levels that have rows. One without could only be predicted as some other level."""
        levels = observed_levels(self.data)
        limits.require(len(levels), limits.LEVELS, f"'{name}' has", "levels", "Group them.")
        if self.levels is None:
            return levels
        asked = [as_level(level) for level in self.levels]
        return [asked[code] for code in np.unique(level_codes(self.data, asked, name, index))]

    def code(self, levels: list[Level], name: str, index: pd.Index) -> CodedFactor:
        contrast = self.contrasts or CONTRASTS["Treatment"]()
        reference = None
        if hasattr(contrast, "base"):
            base = contrast.base if isinstance(contrast.base, str | int | float) else levels[0]
            if (at := position(base, levels)) < 0:
                raise BayeslmError(
                    f"The reference '{base}' is not a level of '{name}': {listing(levels)}."
                )
            reference = levels[at]
            contrast = CONTRASTS["Treatment"](reference)
        if (scores := getattr(contrast, "scores", None)) and np.shape(scores) != (len(levels),):
            raise BayeslmError(f"'{name}' has {len(levels)} levels, and needs a score for each.")
        return CodedFactor(level_codes(self.data, levels, name, index), levels, contrast, reference)


@dataclass(frozen=True)
class CodedFactor:
    """A factor's rows as positions among its levels. Reduced, it has one column fewer."""

    codes: np.ndarray
    levels: list[Level]
    contrast: Any
    reference: Level | None
    spans_intercept: ClassVar[bool] = True

    def names(self, name: str, reduced: bool) -> list[str]:
        pattern = self.contrast.get_factor_format(self.levels, reduced)
        fields = self.contrast.get_coding_column_names(self.levels, reduced)
        return [pattern.format(name=name, field=field) for field in fields]

    def values(self, reduced: bool) -> np.ndarray:
        return self.contrast.get_coding_matrix(self.levels, reduced).to_numpy().T[:, self.codes]
