"""Writing a fit to netCDF, and reading its parts back."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from bayeslm.declaration.resolve import Declaration
from bayeslm.errors import BayeslmError
from bayeslm.families.links import Link
from bayeslm.mode.point import Point
from bayeslm.results.atomic import replacing
from bayeslm.results.posterior import Outline, SamplerInfo, from_tree, to_tree
from bayeslm.spec.draws import Draws
from bayeslm.storage import format_1, specification
from bayeslm.storage.encoding import encoder_from_json, encoder_to_json
from bayeslm.storage.table import design_from_group, design_to_group

if TYPE_CHECKING:
    from bayeslm.fit import Fit

FORMAT = 2
_READABLE = (1, FORMAT)


@dataclass(frozen=True)
class Saved:
    """A file's contents. The last two are None if it was saved without its data."""

    outline: Outline
    draws: Draws
    sampler: SamplerInfo
    map_values: np.ndarray
    baseline: Draws
    declaration: Declaration | None
    point: Point | None


def write(fit: Fit, path: Path, data: bool) -> None:
    """Replace `path` in one step, so that a failure leaves the old file whole."""
    outline = fit.outline
    observed = fit.model.declaration.design.observed if data else None
    tree = to_tree(outline, fit.samples, observed)
    tree["baseline"] = to_tree(outline.without_predictors(), fit.baseline, None)["posterior"]
    record: dict[str, Any] = {
        "encoder": encoder_to_json(outline.encoder),
        "family": specification.family_to_json(outline.family),
        "learned_terms": outline.learned_terms,
        "fixed": outline.fixed,
        "sampler": specification.sampler_to_json(fit.sampler),
        "map": fit.map_values.tolist(),
    }
    if data:
        declaration = fit.model.declaration
        tree["constant_data"], record["data"] = design_to_group(declaration.design)
        record["model"] = specification.declaration_to_json(declaration)
    if data and fit.model.has_mode:
        record["mode"] = specification.point_to_json(
            fit.model.find_map().point, declaration.problem
        )
    tree.attrs = {"bayeslm_format": FORMAT, "bayeslm": json.dumps(record)}
    # A checksum on every array turns a damaged file into an error, not into wrong numbers.
    encoding = {
        node.path: {name: {"fletcher32": True} for name, v in node.data_vars.items() if v.size}
        for node in tree.children.values()
    }
    # HDF5 can crash the process when a write fails, so it writes to memory and Python to the disk.
    with replacing(path, ".nc") as temporary:
        temporary.write_bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))


def read(path: Path, link: Link | None) -> Saved:
    """Read the whole file, and close it."""
    if not path.is_file():
        raise BayeslmError(f"There is no file '{path}'.")
    try:
        with xr.open_datatree(path, engine="h5netcdf", phony_dims="sort") as opened:
            version = opened.attrs.get("bayeslm_format")
            tree = opened.load() if version in _READABLE else None
        if tree is not None:
            return _parts(tree, link)
    except BayeslmError:
        raise
    except (OSError, RuntimeError, LookupError, StopIteration, TypeError, ValueError) as error:
        raise BayeslmError(
            f"'{path}' is not a saved fit, or it is damaged or cut short ({error})."
        ) from error
    if version is None:
        raise BayeslmError(f"'{path}' is a netCDF file, but not a fit that bayeslm saved.")
    raise BayeslmError(
        f"'{path}' has format {version}, and this version reads formats up to {FORMAT}. "
        "Upgrade bayeslm."
    )


def _parts(tree: Any, link: Link | None) -> Saved:
    record = json.loads(tree.attrs["bayeslm"])
    if tree.attrs["bayeslm_format"] == 1:
        record = format_1.migrated(record)
    encoder = encoder_from_json(record["encoder"])
    family = specification.family_from_json(record["family"], link)
    outline = Outline(encoder, family, tuple(record["learned_terms"]), tuple(record["fixed"]))
    declaration = point = None
    if "model" in record:
        design = design_from_group(tree["constant_data"], record["data"], encoder)
        declaration = specification.declaration_from_json(
            record["model"], design, family, outline.coefficients
        )
        if "mode" in record:
            point = specification.point_from_json(record["mode"], declaration.problem)
    draws = from_tree(family, tree["posterior"], tree.children.get("sample_stats", {}))
    sampler = specification.sampler_from_json(record["sampler"])
    baseline = from_tree(family, tree["baseline"], {})
    return Saved(outline, draws, sampler, np.array(record["map"]), baseline, declaration, point)
