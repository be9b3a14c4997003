"""New rows that come in blocks, each read as it would be in the whole table."""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import add
from typing import Any

import pandas as pd

from bayeslm.errors import warn
from bayeslm.formula.encoder import Encoder
from bayeslm.formula.parser import columns_of
from bayeslm.formula.rows import Losses, named_columns
from bayeslm.streaming.reading import require_single
from bayeslm.tables.columns import require_columns
from bayeslm.tables.examples import Examples
from bayeslm.tables.sources import Source


def predict_blocks(
    predict: Callable[[pd.DataFrame, list[Losses] | None], Any],
    source: Source,
    encoder: Encoder,
    given: Mapping[str, Any],
) -> Any:
    """`predict` of each block, joined. It adds to its list what it leaves out, to be told once."""
    require_single(given)
    named = named_columns({**encoder.sources, **given})
    used = {*encoder.variables, *columns_of(encoder.parsed.offsets), *named}
    source = source.with_names(sorted(used))
    require_columns(encoder.variables, source.header)
    names = [name for name in source.header if name in used] or source.header[:1]
    labels = {name for name, kind in encoder.kinds.items() if kind == "label"}
    quantities = used - labels - set(encoder.parsed.grouping_columns)
    text = [name for name in names if name in quantities and source.is_text(name)]
    examples = source.total(Examples.of, text) if text else Examples({})
    losses: list[Losses] | None = None if source.lazy else []
    found = source.transform(
        lambda part: predict(examples.read(part, encoder.kinds), losses), names
    )
    for note in reduce(add, losses).notes() if losses else ():
        warn(note)
    return found
