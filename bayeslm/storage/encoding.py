"""What a model learned about its data's form, as the JSON of a saved fit.

Every key of the file is spelled out here, so renaming an attribute cannot change the format.
"""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from bayeslm.formula.encoder import Encoder
from bayeslm.formula.gaps import ConstantColumn, Gaps
from bayeslm.formula.groups import GroupCoding
from bayeslm.formula.parser import Formula, parse
from bayeslm.formula.response import Response

type Json = dict[str, Any]


def encoder_to_json(encoder: Encoder) -> Json:
    response = encoder.response
    return {
        "formula": encoder.formula,
        "dot": encoder.parsed.dot,
        "response": {
            "name": response.name,
            "column": response.column,
            "steps": response.steps,
            "classes": response.classes,
        },
        "names": encoder.names,
        "terms": encoder.terms,
        "levels": encoder.levels,
        "references": encoder.references,
        "kinds": encoder.kinds,
        "sources": encoder.sources,
        "inputs": encoder.inputs,
        "left_out": encoder.left_out,
        "gaps": {
            "columns": [[c.value, c.step, c.in_interaction] for c in encoder.gaps.columns],
            "sds": encoder.gaps.sds,
            "relation": encoder.gaps.relation,
        },
        "state": encoder.state,
        "groups": [
            {
                "factor": coding.factor,
                "effects": coding.effects,
                "levels": coding.parts,
                "cells": coding.cells,
                "column": term.column,
            }
            for term, coding in zip(encoder.parsed.groups, encoder.groups, strict=True)
        ],
    }


def encoder_from_json(record: Json) -> Encoder:
    """Rebuild the encoder. Its formula is parsed, and so checked, afresh."""
    saved = _with_tuples(record)
    response, groups = saved["response"], saved["groups"]
    formula = parse(saved["formula"], saved["dot"])
    return Encoder(
        parsed=_with_columns(formula, [group["column"] for group in groups]),
        response=Response(
            name=response["name"],
            column=response["column"],
            steps=response["steps"],
            classes=response["classes"],
        ),
        names=saved["names"],
        terms=saved["terms"],
        levels=saved["levels"],
        references=saved["references"],
        kinds=saved["kinds"],
        sources=saved["sources"],
        inputs=saved["inputs"],
        left_out=saved["left_out"],
        gaps=Gaps(
            columns=tuple(
                ConstantColumn(value=value, step=step, in_interaction=in_interaction)
                for value, step, in_interaction in saved["gaps"]["columns"]
            ),
            sds=saved["gaps"]["sds"],
            relation=saved["gaps"]["relation"],
        ),
        state=deepcopy(record["state"]),
        groups=tuple(
            GroupCoding(
                factor=group["factor"],
                effects=group["effects"],
                parts=group["levels"],
                cells=group["cells"],
            )
            for group in groups
        ),
    )


def _with_columns(formula: Formula, columns: list[int | None]) -> Formula:
    """Split each term such as (f || g) as training did: its parts have the columns 0, 1, ..."""
    terms, at = [], -1
    for column in columns:
        if column in (None, 0):
            at += 1
        terms.append(replace(formula.groups[at], column=column))
    return replace(formula, groups=tuple(terms))


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
