"""A file that is ready to be parsed, and what its user may say about how it is written."""

import io
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from bayeslm.errors import BayeslmError, whole

# Given a file's column names, it returns those that hold labels.
type LabelChooser = Callable[[Sequence[str]], Collection[str]]


@dataclass(frozen=True)
class Options:
    """The keywords of `bayeslm.read`, which describes them."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: int | None = None
    missing: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise BayeslmError(f"The decimal mark must be '.' or ',', not '{self.decimal}'.")
        if self.header is not None:
            whole("header", self.header, 0)


@dataclass(frozen=True)
class Content:
    """A plain file stays on disk, where pandas reads it on several threads. Others are held."""

    name: str  # for messages, with its quotes
    suffix: str  # in lower case; for an archive, that of the file inside it
    data: Path | bytes
    options: Options

    def open(self) -> IO[bytes]:
        return self.data.open("rb") if isinstance(self.data, Path) else io.BytesIO(self.data)

    def source(self) -> Path | IO[bytes]:
        return self.data if isinstance(self.data, Path) else self.open()


def advice(option: str) -> str:
    """Return the words that tell a user where to give an option."""
    return f"with --{option}, or read(path, {option}=...) in Python"


@contextmanager
def reading(subject: str, hint: str = "") -> Iterator[None]:
    """Report a library's failure to read a file. Each library has exceptions of its own."""
    try:
        yield
    except BayeslmError, MemoryError, Warning:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".\n")
        raise BayeslmError(f"Cannot read {subject}: {reason}. {hint}".strip()) from error
