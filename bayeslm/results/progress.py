"""A progress bar on standard error, for runs that turn out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from bayeslm.mcmc.base import Progress, silent

_PATIENCE = 1.0


@contextmanager
def progress_bar(wanted: bool | None) -> Iterator[Progress]:
    """True always shows a bar. None shows one after a second, in a terminal or a notebook."""
    if not (wanted or (wanted is None and (sys.stderr.isatty() or "ipykernel" in sys.modules))):
        yield silent
        return
    show_from = time.perf_counter() + (0 if wanted else _PATIENCE)
    bar: Any = None

    def update(stage: str, done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            if time.perf_counter() < show_from:
                return
            from rich import console, progress

            screen = console.Console(stderr=True)
            bar = stack.enter_context(progress.Progress(console=screen, transient=not wanted))
            bar.add_task(stage)
        bar.update(bar.task_ids[0], description=stage, completed=done, total=total)

    with ExitStack() as stack:
        yield update
