"""How work is shared among cores."""

import os
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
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
