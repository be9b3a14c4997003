"""Workbooks, and the files of Stata, SPSS, SAS and R. Each is one call to its library."""

import warnings
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeslm.errors import BayeslmError, listing, unknown, warn
from bayeslm.tables import layout, spelling
from bayeslm.tables.content import Content, LabelChooser, advice, reading
from bayeslm.tables.labels import Level, as_level

if TYPE_CHECKING:
    import xarray as xr


def read_workbook(file: Content, labels: LabelChooser) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with reading(f"{file.name} as a workbook"), file.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        load = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
        if file.options.sheet is None:
            tables = [name for name in shown if load(name).height > 2 and load(name).width > 1]
            shown = tables or [max(shown, key=lambda name: load(name).height)]
        rows = load(_choose(file, book.sheet_names, shown)).to_python(skip_empty_area=False)

    def text(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", file.options.decimal or ".")
        return str(cell)

    columns = [pa.array(map(text, cells), pa.large_string()) for cells in zip(*rows, strict=True)]
    return layout.table(layout.Sheet(file, pa.table(columns, [""] * len(columns))), labels)


def _read_statistical(function: str, file: Content) -> pd.DataFrame:
    """Read a Stata, SPSS or SAS file, with its value labels as levels."""
    library, options = _library("pyreadstat", file), file.options
    with reading(file.name):
        read = getattr(library, function)
        frame, about = read(file.source(), encoding=options.encoding, dates_as_pandas_datetime=True)
        label_sets = about.value_labels
        if file.suffix == ".sas7bdat" and isinstance(file.data, Path):
            # SAS keeps value labels in a catalogue beside the data.
            beside = (file.data.with_suffix(".sas7bcat"), file.data.with_name("formats.sas7bcat"))
            if catalogue := next(filter(Path.exists, beside), None):
                label_sets = library.read_sas7bcat(catalogue)[1].value_labels
    frame.index = pd.RangeIndex(1, len(frame) + 1, name="row")
    frame = spelling.mask_missing(frame, ("", *(options.missing or ())))
    for name, label_set in about.variable_to_label.items():
        if label_set in label_sets:
            frame[name] = _with_value_labels(frame[name], label_sets[label_set])
    return frame


def _read_r(file: Content) -> pd.DataFrame:
    """Read the data frame in an .rds or .rda file. No R code is run."""
    library = _library("rdata", file)
    constructors = {
        **library.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda values, _: pd.to_datetime(pd.array(values, "Float64"), unit="D"),
        "POSIXct": lambda values, _: pd.to_datetime(pd.array(values, "Float64"), unit="s"),
        "haven_labelled": _haven_labelled,
    }
    with reading(file.name), warnings.catch_warnings(), file.open() as stream:
        # rdata remarks on each class that it does not know, such as a tibble's.
        warnings.filterwarnings("ignore", "Missing constructor")
        parsed = library.parser.parse_data(stream.read(), extension=file.suffix)
        encoding = file.options.encoding or parsed.extra.encoding or "utf-8"
        found = library.conversion.convert(parsed, constructors, default_encoding=encoding)
    objects = found if isinstance(found, dict) else {"data": found}
    tables = [name for name, value in objects.items() if isinstance(value, pd.DataFrame)]
    if not tables:
        raise BayeslmError(f"{file.name} holds no data frame. In R, save as.data.frame() of it.")
    frame = objects[_choose(file, tables, tables)].rename(columns=str)
    return frame.rename_axis("row")


def _haven_labelled(values: np.ndarray, about: Mapping[str, xr.DataArray]) -> object:
    """Convert a column that R's haven package read from Stata, SPSS or SAS."""
    codes = about["labels"].to_series() if "labels" in about else pd.Series()
    labels = dict(zip(codes, codes.index, strict=True))
    return _with_value_labels(pd.Series(values), labels).array


def _choose(file: Content, names: list[str], tables: list[str]) -> str:
    """Return the name that `sheet=` asks for, or else the only one of `tables`."""
    sheet = file.options.sheet
    if sheet is None and len(tables) > 1:
        raise BayeslmError(
            f"{file.name} has the tables {listing(tables)}. Choose one {advice('sheet')}."
        )
    choices = {str(k): name for k, name in enumerate(names, 1)} | {name: name for name in names}
    if sheet is not None and str(sheet) not in choices:
        raise unknown("sheet", sheet, names)
    return tables[0] if sheet is None else choices[str(sheet)]


def _library(package: str, file: Content) -> ModuleType:
    try:
        return import_module(package)
    except ImportError:
        raise BayeslmError(
            f"Reading {file.name} needs {package}. Install it with: pip install {package}"
        ) from None


def _with_value_labels(column: pd.Series, labels: Mapping[Level, str]) -> pd.Series:
    """Return a factor if every value has a label, with its levels in the order of their codes.

    A few labels among numbers mark the ends of a scale, or codes for a missing answer.
    """
    codes = np.sort(column.dropna().unique())
    labelled = {code: labels[code] for code in codes if code in labels}
    if len(labelled) < len(codes):
        if labelled:
            shown = listing(f"{as_level(code)} = {label}" for code, label in labelled.items())
            subject = "A column" if column.name is None else f"Column '{column.name}'"
            warn(
                f"{subject} keeps its codes, because only some have labels: {shown}. "
                f"If those stand for missing values, list them {advice('missing')}."
            )
        return column
    names = pd.Series(labelled, dtype="str")
    # Two codes that share a label stay two levels.
    names = names.mask(names.duplicated(False), [f"{v} ({as_level(k)})" for k, v in names.items()])
    return column.map(names).astype(pd.CategoricalDtype(names))


READERS: dict[str, Callable[[Content], pd.DataFrame]] = {
    ".dta": partial(_read_statistical, "read_dta"),
    ".sav": partial(_read_statistical, "read_sav"),
    ".zsav": partial(_read_statistical, "read_sav"),
    ".sas7bdat": partial(_read_statistical, "read_sas7bdat"),
    ".xpt": partial(_read_statistical, "read_xport"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), _read_r),
}
