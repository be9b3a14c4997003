"""A place for PyTensor's compiled code, on machines where the home folder cannot be written."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path


@cache
def provide_compile_folder() -> None:
    """Point PyTensor at a temporary folder if it has no other. Call this before importing PyMC.

    PyTensor reads its settings once, when it is imported. A folder that the user chose is kept.
    """
    home = Path(os.path.expanduser("~"))
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    configured = "compiledir" in flags or "PYTENSORRC" in os.environ
    if configured or any(os.access(folder, os.W_OK) for folder in (home, home / ".pytensor")):
        return
    folder = tempfile.mkdtemp(prefix="bayeslm-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["PYTENSOR_FLAGS"] = f"{flags},base_compiledir={folder}".lstrip(",")
