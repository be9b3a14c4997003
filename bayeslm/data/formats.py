"""Workbooks, and the files of Stata, SPSS, SAS and R. Each is one call to its library."""

import warnings
from collections.abc import Mapping
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeslm.data import layout, spelling
from bayeslm.data.content import Content, reading
from bayeslm.data.labels import Level, as_level
from bayeslm.data.options import LabelChooser, Options, advice
from bayeslm.errors import BayeslmError, listing, unknown, warn

if TYPE_CHECKING:
    import xarray as xr

# The pyreadstat function for each suffix.
READSTAT = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_R_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


def read_workbook(file: Content, options: Options, labels: LabelChooser) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with reading(f"{file.name} as a workbook"), file.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        shown = (
            load(s.name) for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
        )
        tables = []
        if options.sheet is None:
            sheets = list(shown)
            tables = [sheet.name for sheet in sheets if sheet.height > 2 and sheet.width > 1]
            tables = tables or [max(sheets, key=lambda sheet: sheet.height).name]
        rows = load(_choose(file, options, book.sheet_names, tables)).to_python(False)

    def text(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", options.decimal or ".")
        return str(cell)

    cells = pd.DataFrame([[text(cell) for cell in row] for row in rows], dtype="str")
    return layout.Sheet(file.name, options, None, False, cells).table(labels)


def read_statistical(file: Content, options: Options) -> pd.DataFrame:
    """Read a Stata, SPSS or SAS file, with its value labels as levels."""
    library = _library("pyreadstat", file)
    with reading(file.name):
        read = getattr(library, READSTAT[file.suffix])
        frame, about = read(file.source, encoding=options.encoding, dates_as_pandas_datetime=True)
        label_sets = about.value_labels
        if file.suffix == ".sas7bdat" and isinstance(file.data, Path):
            # SAS keeps value labels in a catalogue beside the data.
            beside = (file.data.with_suffix(".sas7bcat"), file.data.with_name("formats.sas7bcat"))
            if catalogue := next(filter(Path.exists, beside), None):
                label_sets = library.read_sas7bcat(catalogue)[1].value_labels
    frame = spelling.mask_missing(_numbered(frame), ("", *(options.missing or ())))
    for name, label_set in about.variable_to_label.items():
        if label_set in label_sets:
            frame[name] = _with_value_labels(frame[name], label_sets[label_set])
    return frame


def read_r(file: Content, options: Options) -> pd.DataFrame:
    """Read the data frame in an .rds or .rda file. No R code is run."""
    library = _library("rdata", file)
    constructors = {
        **library.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda values, _: pd.to_datetime(pd.array(values, "Float64"), unit="D"),
        "POSIXct": lambda values, _: pd.to_datetime(pd.array(values, "Float64"), unit="s"),
        "difftime": lambda values, about: pd.to_timedelta(
            pd.array(values, "Float64") * _R_SECONDS[about["units"][0]], unit="s"
        ),
        "haven_labelled": _haven_labelled,
    }
    with reading(file.name), warnings.catch_warnings(), file.open() as stream:
        # rdata remarks on each class that it does not know, such as a tibble's.
        warnings.filterwarnings("ignore", "Missing constructor")
        parsed = library.parser.parse_data(stream.read(), extension=file.suffix)
        encoding = options.encoding or parsed.extra.encoding or "utf-8"
        found = library.conversion.convert(parsed, constructors, default_encoding=encoding)
    objects = found if isinstance(found, dict) else {"data": found}
    tables = [name for name, value in objects.items() if isinstance(value, pd.DataFrame)]
    if not tables:
        raise BayeslmError(f"{file.name} holds no data frame. In R, save as.data.frame() of it.")
    frame = objects[_choose(file, options, tables, tables)].rename(columns=str)
    return frame.rename_axis("row")


def _haven_labelled(values: np.ndarray, about: Mapping[str, xr.DataArray]) -> object:
    """Convert a column that R's haven package read from Stata, SPSS or SAS."""
    codes = about["labels"].to_series() if "labels" in about else pd.Series()
    labels = dict(zip(codes, codes.index, strict=True))
    return _with_value_labels(pd.Series(values), labels).array


def _choose(file: Content, options: Options, names: list[str], tables: list[str]) -> str:
    """Return the name that `sheet=` asks for, or else the only one of `tables`."""
    if options.sheet is None:
        if len(tables) > 1:
            raise BayeslmError(
                f"{file.name} has the tables {listing(tables)}. Choose one {advice('sheet')}."
            )
        return tables[0]
    choices = {str(k): name for k, name in enumerate(names, 1)} | {name: name for name in names}
    if str(options.sheet) not in choices:
        raise unknown("sheet", options.sheet, names)
    return choices[str(options.sheet)]


def _library(package: str, file: Content) -> ModuleType:
    try:
        return import_module(package)
    except ImportError:
        raise BayeslmError(
            f"Reading {file.name} needs {package}. Install it with: pip install {package}"
        ) from None


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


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
