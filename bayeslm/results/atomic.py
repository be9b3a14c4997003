"""Writing a file so that a failure leaves the old one whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayeslm.errors import BayeslmError


@contextmanager
def replacing(path: Path, *suffixes: str) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and move it into place if the block succeeds.

    An existing file is replaced only if its name has one of `suffixes`, and so is of this kind.
    """
    target = path.expanduser().resolve()
    temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise BayeslmError(f"Cannot write '{path}': it is not an ordinary file.")
        if target.exists() and target.stat().st_size and target.suffix.lower() not in suffixes:
            raise BayeslmError(
                f"'{path}' exists and is not a {suffixes[0]} file, so it was left alone."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(mode=target.stat().st_mode if target.exists() else 0o666)
        try:
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written)  # Some disks report a failed write only now.
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise BayeslmError(f"Cannot write '{path}': {error.strerror or error}.") from error
