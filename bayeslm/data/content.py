"""The bytes of a file or of standard input, decompressed."""

import io
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO

from bayeslm.data import limits
from bayeslm.errors import BayeslmError, listing

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstd"}
_CHUNK_BYTES = 2**18


@dataclass(frozen=True)
class Content:
    """A plain file stays on disk, where pandas reads it on several threads. Others are held."""

    name: str  # for messages, with its quotes
    suffix: str  # in lower case; for an archive, that of the file inside it
    data: Path | bytes

    @property
    def source(self) -> Path | IO[bytes]:
        """What to pass to a library that takes a path or a stream."""
        return self.data if isinstance(self.data, Path) else io.BytesIO(self.data)

    def open(self) -> IO[bytes]:
        return self.data.open("rb") if isinstance(self.data, Path) else io.BytesIO(self.data)


def load(given: str) -> Content:
    """Open the file at the path `given`, or standard input for "-"."""
    if given == "-":
        return Content("standard input", "", _held(sys.stdin.buffer, "Standard input"))
    path, name = Path(given).expanduser(), f"'{given}'"
    suffix = path.suffix.lower()
    with reading(name):
        if suffix == ".zip":
            return _zip_member(path, name)
        if suffix in _COMPRESSIONS:
            with import_module(f"compression.{_COMPRESSIONS[suffix]}").open(path) as stream:
                return Content(name, Path(path.stem).suffix.lower(), _held(stream, name))
        with path.open("rb") as stream:
            _require_size(path.stat().st_size, name)
            return Content(name, suffix, path if path.is_file() else _held(stream, name))


@contextmanager
def reading(subject: str) -> Iterator[None]:
    """Report a library's failure to read a file. Each library has exceptions of its own."""
    try:
        yield
    except BayeslmError, MemoryError, Warning:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise BayeslmError(f"Cannot read {subject}: {reason}.") from error


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK_BYTES), b"")


def _zip_member(path: Path, name: str) -> Content:
    with zipfile.ZipFile(path) as archive:
        # macOS adds a hidden companion for each file.
        files = [f for f in archive.namelist() if f[-1] != "/" and Path(f).name[0] != "."]
        if len(files) != 1:
            raise BayeslmError(f"{name} holds {len(files)} files: {listing(files)}. Unpack it.")
        with archive.open(files[0]) as stream:
            return Content(name, Path(files[0]).suffix.lower(), _held(stream, name))


def _held(stream: IO[bytes], name: str) -> bytes:
    """Read a stream whose size is not known, and stop once it is past the limit."""
    data = b"".join(islice(chunks(stream), limits.FILE_BYTES // _CHUNK_BYTES + 1))
    _require_size(len(data), name)
    return data


def _require_size(size: int, name: str) -> None:
    limits.require(size, limits.FILE_BYTES, f"{name} has", "bytes", "Pass a frame instead.")
