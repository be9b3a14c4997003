"""What a user may say about how a file is written."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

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


def advice(option: str) -> str:
    """Return the words that tell a user where to give an option."""
    return f"with --{option}, or read(path, {option}=...) in Python"
