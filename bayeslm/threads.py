"""How work is shared among cores."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (its BLAS must be loaded before the controller looks)
from threadpoolctl import ThreadpoolController

from bayeslm.errors import BayeslmWarning


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager:
    """Limit BLAS to one thread: chains share the cores, and rounding cannot depend on them."""
    return _controller().limit(limits=1, user_api="blas")


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as a fork copies no threads."""
    return ThreadPoolExecutor(max(cores() - 1, 1))


def shared[S, T](function: Callable[[S], T], items: Sequence[S]) -> list[T]:
    """`function` of each item, on every core. It should spend its time outside the GIL."""
    if len(items) == 1:
        return [function(items[0])]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        try:
            for i in waiting:
                results[i] = function(items[i])
        finally:
            deque(waiting, 0)  # An error, or Ctrl-C, stops the other threads too.

    helpers = min(cores(), len(items)) - 1
    futures = [_pool(os.getpid()).submit(copy_context().run, work) for _ in range(helpers)]
    work()
    for future in futures:
        if not future.cancel():
            future.result()
    return results


def refits[T](function: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> list[T]:
    """`function` of each task's arguments, wherever `joblib.parallel_config` sends work.

    Both contexts are global, so they are entered here too: threads would restore them out of turn.
    """
    from joblib import Parallel, delayed

    with one_blas_thread(), warnings.catch_warnings(action="ignore", category=BayeslmWarning):
        return Parallel()(delayed(_refit)(function, task) for task in tasks)


def _refit[T](function: Callable[..., T], task: tuple[Any, ...]) -> T:
    # A fold's constant columns and extrapolated splines are no news to the user.
    with one_blas_thread(), warnings.catch_warnings(action="ignore", category=BayeslmWarning):
        return function(*task)
