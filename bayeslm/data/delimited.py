"""Delimited text. chardet names the encoding, CleverCSV finds the separator, and pandas parses."""

import csv
import io
import re
import warnings
from contextlib import suppress
from functools import partial
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeslm.data import layout, spelling
from bayeslm.data.content import Content, chunks, reading
from bayeslm.data.options import LabelChooser, Options, advice
from bayeslm.errors import BayeslmError, warn

_HEAD_ROWS = 200
_LARGE_BYTES = 2_000_000  # A smaller file is read wholly as text, in a few hundredths of a second.
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " "}


def read(file: Content, options: Options, labels: LabelChooser) -> pd.DataFrame:
    encoding = options.encoding or _encoding(file)
    subject = f"{file.name} as {encoding} text, whose encoding can be given {advice('encoding')}"
    with reading(subject), io.TextIOWrapper(file.open(), encoding) as stream:
        lines = list(islice(stream, _HEAD_ROWS))
        size = stream.buffer.seek(0, io.SEEK_END)
    if not "".join(lines).strip():
        raise BayeslmError(f"There is nothing in {file.name}.")
    with reading(file.name):
        sep = _SEPARATOR_NAMES.get(options.sep or "", options.sep) or _separator(lines)
        if len(sep) != 1:
            raise BayeslmError(f"The separator is one character, 'tab' or 'space', not '{sep}'.")
        spaced = (line.replace("\t", " ").strip() for line in lines) if sep == " " else lines
        width = max(map(len, csv.reader(spaced, delimiter=sep, skipinitialspace=True)))
    parse = partial(_parse, file, encoding, sep)
    sheet = partial(layout.Sheet, file.name, options, sep, lines[-1].startswith('"'))
    # The spare column takes a stray separator at the end of a later line.
    as_text = partial(parse, width + 1, dtype="str", na_filter=False, skipinitialspace=True)

    if size > _LARGE_BYTES and len(lines) == _HEAD_ROWS and options.decimal != ",":
        head = sheet(as_text(nrows=_HEAD_ROWS))
        padded = any(f"{sep} " in line for line in lines)
        body = _with_measurements(head, labels, partial(parse, width, skipinitialspace=padded))
        if body is not None:
            return head.table(labels, body)
    return sheet(as_text()).table(labels)


def _encoding(file: Content) -> str:
    import chardet

    # Plain ASCII says nothing about the encoding, so chardet is given the first part that is not.
    with file.open() as stream:
        sample = next((c for c in chunks(stream) if not c.isascii() or b"\0" in c), b"")
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(sample, encoding_era=era, max_bytes=2**18, prefer_superset=True)
    if (encoding := found["encoding"]) is None:
        raise BayeslmError(
            f"{file.name} is in no format that bayeslm reads, or is damaged, as by NUL bytes. "
            f"If it is text, name its encoding {advice('encoding')}."
        )
    word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", sample.decode(encoding, "replace"))
    if word and not encoding.lower().startswith("utf"):
        warn(
            f"{file.name} is not Unicode, and was read as {encoding}, which gives '{word[0]}'. "
            f"If that is wrong, name the encoding {advice('encoding')}."
        )
    return encoding


def _separator(lines: list[str]) -> str:
    from clevercsv import Detector

    sample = "".join(lines)[: max(3000, sum(map(len, lines[:5])))].replace("\0", "")
    # The spaces in a lone column's name, or in its values such as "New York", separate nothing.
    written = [line.strip() for line in lines if line.strip()]
    candidates = ",;\t| " if " " in written[0] and " " in written[-1] else ",;\t|"
    dialect = Detector().detect(sample, delimiters=list(candidates))
    return (dialect and dialect.delimiter) or ","


def _parse(file: Content, encoding: str, sep: str, width: int, **keywords: object) -> pd.DataFrame:
    """Return a row for each record, blank ones included, so that rows keep their numbers."""
    try:
        return pd.read_csv(
            file.source,
            sep=r"\s+" if sep == " " else sep,
            encoding=encoding,
            compression=None,
            header=None,
            names=range(width),
            skip_blank_lines=False,
            **keywords,
        )
    except UnicodeError as error:
        raise BayeslmError(
            f"Cannot read {file.name} as {encoding}: {error}. "
            f"Name its encoding {advice('encoding')}."
        ) from None
    except pd.errors.ParserError as error:
        raise BayeslmError(
            f"Cannot read {file.name}: a quote is left open, or a line has more fields than the "
            f"header has names. {str(error).strip()}"
        ) from None


def _with_measurements(
    head: layout.Sheet, labels: LabelChooser, parse: partial[pd.DataFrame]
) -> pd.DataFrame | None:
    """Parse the rows beneath the header, with the plain measurements straight into numbers.

    That is ten times as fast as going through text. Return None if those columns turn out to hold
    anything but numbers and gaps, or if a row has nothing else to show that it is not blank.
    """
    names, cells = head.names(head.body), head.body.columns
    chosen = labels(list(names.values()))
    plain = [j for j, n in names.items() if n not in chosen and spelling.is_measurement(cells[j])]
    types = dict.fromkeys(set(range(len(cells))).difference(plain), "str")
    gaps = pa.array(["", *spelling.missing_words(head.options.missing)])
    attempts: list[dict[str, object]] = [
        {"na_filter": False},
        {"na_values": dict.fromkeys(plain, gaps.to_pylist())},
    ]
    # Looking for gaps costs a fifth of the time, so it waits until one has been seen.
    if any(pc.any(pc.is_in(pa.array(cells[j]), gaps)).as_py() for j in plain):
        del attempts[0]
    for keywords in attempts if plain else ():
        with suppress(BayeslmError), warnings.catch_warnings(action="ignore"):
            body = parse(skiprows=head.header, dtype=types, keep_default_na=False, **keywords)
            if all(dtype.kind in "if" for dtype in body.dtypes[plain]):
                return None if _has_blank_row(body) else body
    return None


def _has_blank_row(body: pd.DataFrame) -> bool:
    """Whether a row within the table has no values. It could be blank, or a row of NA."""
    suspects = body[body.iloc[:, 0].isna()]
    blank = suspects.index[suspects.isna().all(axis=1)]
    return len(blank) > 0 and blank[0] < len(body) - len(blank)
