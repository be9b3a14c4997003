"""The report's sections on groups and on selection."""

from typing import TYPE_CHECKING

import numpy as np

from bayeslm.report.blocks import Block, Section, Text, grid, picture
from bayeslm.results.display import Table, count
from bayeslm.results.groups import unpooled_effects
from bayeslm.results.labels import reader_names

if TYPE_CHECKING:
    from bayeslm.fit import Fit

_INTERVAL = {"mean": "Mean", "lower": "2.5%", "upper": "97.5%"}
_MOST_GROUPS = 2000


def groups(fit: Fit) -> Section:
    effects, alone = fit.group_effects(), unpooled_effects(fit.model.declaration, fit.predictive)
    blocks: list[Block] = [
        Text(
            "Each group's effect is pulled from what its own rows say towards the average of all "
            "groups. This partial pooling is strongest where a group has few rows."
        )
    ]
    if len(effects.index.unique("term")) > 1:
        blocks.append(
            Text("The effects are estimated together, so one of them may also move outwards.")
        )
    for term in effects.index.unique("term"):
        table = effects.xs(term).assign(alone=alone.xs(term).to_numpy())
        known = table.dropna()
        kept = known["mean"] @ known["alone"] / max(known["alone"] @ known["alone"], 1e-300)
        words = reader_names(fit.outline.encoder)[term]
        caption = f"The {words}, for {count(len(table), 'group')}"
        family = fit.outline.family
        caption += "." if family.has_link("identity") else f", on the {family.link.name} scale."
        if len(known):
            caption += f" They keep about {kept:.0%} of the departures that the groups show alone."
        largest = table.iloc[np.argsort(-table["mean"].abs().to_numpy())[:_MOST_GROUPS]]
        blocks.append(picture(fit.plot_groups(term), caption))
        blocks.append(
            grid(
                largest,
                _INTERVAL | {"alone": "Alone"},
                f"The {words}, largest departure first.",
                first=6,
            )
        )
    return Section("groups", "The groups", blocks)


def selection(fit: Fit) -> Section:
    found = fit.select()
    blocks: list[Block] = [
        found.verdict,
        picture(found.plot(), "The cross-validated error of each submodel, less the full model's."),
    ]
    if found.selected:
        blocks.append(
            grid(found.coef, _INTERVAL, "The posterior, projected on the selected terms.")
        )
    caption = (
        "Shrinkage, least first: near 0 the data decide an effect, and near 1 the prior erases it."
    )
    blocks.append(
        grid(Table(fit.shrinkage().sort_values()), {"shrinkage": "Shrinkage"}, caption, 2, first=10)
    )
    return Section("selection", "Which predictors matter", blocks)
