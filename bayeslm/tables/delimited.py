"""Delimited text. chardet names the encoding, CleverCSV finds the separator, and pandas parses."""

import csv
import io
import re
from bisect import bisect
from itertools import accumulate, islice

import pandas as pd
import pyarrow as pa

from bayeslm.errors import BayeslmError, warn
from bayeslm.tables import layout
from bayeslm.tables.content import Content, LabelChooser, advice, reading

_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", r"\s+": " "}


def read(file: Content, labels: LabelChooser) -> pd.DataFrame:
    """Parse every cell as text, so that labels stay as written and rows keep their numbers."""
    options, encoding = file.options, file.options.encoding or _encoding(file)
    hint = (
        "Check that no quote is left open and that no row has more fields than the header. "
        f"Another encoding can be named {advice('encoding')}."
    )
    with reading(f"{file.name} as {encoding} text", hint):
        with file.open() as stream, io.TextIOWrapper(stream, encoding) as decoded:
            lines = list(islice(decoded, layout.HEAD_ROWS + (options.header or 0)))
        if not any(map(str.strip, lines)):
            raise BayeslmError(f"There is nothing in {file.name}.")
        sep = _SEPARATOR_NAMES.get(options.sep or "", options.sep) or _separator(lines)
        if len(sep) != 1:
            raise BayeslmError(f"The separator is one character, 'tab' or 'space', not '{sep}'.")
        spaced = (line.replace("\t", " ").strip() for line in lines) if sep == " " else lines
        fields = list(map(len, csv.reader(spaced, delimiter=sep, skipinitialspace=True)))
        cells = pd.read_csv(
            file.source(),
            sep=r"\s+" if sep == " " else sep,
            encoding=encoding,
            compression=None,
            names=range(max(fields) + 1),  # The spare column takes a stray separator.
            dtype=pd.ArrowDtype(pa.large_string()),
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=any(f'{sep} "' in line for line in lines),
        )
    text = pa.table({str(j): pa.array(column.array) for j, column in cells.items()})
    return layout.table(layout.Sheet(file, text, sep, fields, lines[-1][0] == '"'), labels)


def _encoding(file: Content) -> str:
    import chardet

    # Plain ASCII says nothing about the encoding, so chardet is given the first part that is not.
    with file.open() as stream:
        chunks = iter(lambda: stream.read(2**18), b"")
        sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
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

    # CleverCSV is slow, so it sees the lines that fit in 3,000 characters, and two more.
    count = bisect(list(accumulate(map(len, lines))), 3000) + 2
    sample = "".join(lines[:count]).replace("\0", "")
    # The spaces in a lone column's name, or in its values such as "New York", separate nothing.
    written = [line.strip() for line in lines if line.strip()]
    candidates = ",;\t| " if " " in written[0] and " " in written[-1] else ",;\t|"
    dialect = Detector().detect(sample, delimiters=list(candidates))
    return (dialect and dialect.delimiter) or ","
