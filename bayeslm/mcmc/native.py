"""Calls from cached numba code to BLAS, LAPACK and the priors' own functions.

numba's cache watches only the caller's file, so a kernel that inlined a prior would go stale when
the prior changed. Each function is compiled and cached alone, and reached through its address.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic, is_jitted

# Kernels allocate nothing, so they can do without reference counts, which threads contend for.
_jit = partial(
    numba.njit,
    nogil=True,
    error_model="numpy",
    fastmath={"reassoc", "contract"},
    _nrt=False,
    no_cfunc_wrapper=True,
)
compiled = _jit(no_cpython_wrapper=True)
"""For a function that only compiled code calls. With no way in from Python it compiles sooner."""
inlined = _jit(inline="always")
"""For one that is short or called once. A call would pass it every array of a state."""


def entry(function: Any) -> Any:
    """For a function that Python calls. It is cached under the files that its callees come from."""
    callees = (value for value in function.__globals__.values() if is_jitted(value))
    paths = sorted({__file__, *(callee.py_func.__code__.co_filename for callee in callees)})
    function.__qualname__ += f"_{zlib.crc32(b''.join(Path(path).read_bytes() for path in paths))}"
    try:
        dispatcher = _jit(cache=True)(function)
    except RuntimeError:  # numba has no folder to write to, so each process compiles for itself.
        return _jit()(function)
    dispatcher._cache.save_overload = partial(_save_if_possible, dispatcher._cache.save_overload)
    return dispatcher


def _save_if_possible(save: Callable[..., None], *compiled_code: object) -> None:
    """Write to numba's cache. A full disk costs the next process time, and is no reason to stop."""
    with suppress(OSError):
        save(*compiled_code)


_FLOAT, _GENERATOR = types.float64, numba.typeof(np.random.default_rng(0))
LOG_KERNEL = _FLOAT(_FLOAT, _FLOAT)
DRAW_VARIANCE = _FLOAT(_FLOAT, _FLOAT, _GENERATOR)
DRAW_LATENT = _FLOAT(_FLOAT, _GENERATOR)
PRIOR_VARIANCE = _FLOAT(types.none, _FLOAT, _GENERATOR)


@cache
def _callback(function: Callable, signature: Any) -> Any:
    try:
        return numba.cfunc(signature, cache=True, error_model="numpy")(function)
    except RuntimeError, OSError:  # The cache has no folder, or the disk is full.
        return numba.cfunc(signature, error_model="numpy")(function)


def address(function: Callable, signature: Any) -> int:
    """The address of `function` compiled for `signature`."""
    return _callback(function, signature).address


@intrinsic
def call(typing_context: Any, pointer: Any, arguments: Any) -> Any:
    """In compiled code, `call(address, (a, b, ...))` is the float that the function returns."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        unpacked = cgutils.unpack_tuple(builder, values[1])
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in unpacked])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), unpacked)

    return _FLOAT(pointer, arguments), generate


def _fortran(library: str, name: str, arguments: str) -> Any:
    """A routine whose arguments are characters (c), integers (i) and doubles (d)."""
    pointer = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    binding.add_symbol(f"bayeslm_{name}", pointer)
    kinds = {"c": types.uint8, "i": types.int32, "d": types.float64}
    signature = types.void(*(types.CPointer(kinds[letter]) for letter in arguments))
    return types.ExternalFunction(f"bayeslm_{name}", signature)


_dsyrk = _fortran("blas", "dsyrk", "cciiddiddi")
_dpotrf = _fortran("lapack", "dpotrf", "cidii")
# Fortran's lower triangle is the upper triangle of a C-ordered array.
_LOWER, _PLAIN = ord("L"), ord("N")


@intrinsic
def _by_reference(typing_context: Any, value: Any) -> Any:
    """A pointer to a copy of `value` on the stack, which is how Fortran takes a number."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return types.CPointer(value)(value), generate


@compiled
def gram(rows: np.ndarray, out: np.ndarray) -> None:
    """Set the upper triangle of `out` to rowsᵀ·rows."""
    lower, plain = _by_reference(np.uint8(_LOWER)), _by_reference(np.uint8(_PLAIN))
    k, n = _by_reference(np.int32(len(rows))), _by_reference(np.int32(len(out)))
    one, zero = _by_reference(1.0), _by_reference(0.0)
    _dsyrk(lower, plain, n, k, one, rows.ctypes, n, zero, out.ctypes, n)


@compiled
def cholesky(matrix: np.ndarray) -> bool:
    """Replace the upper triangle of `matrix` by U with UᵀU = matrix; False if that fails."""
    n, failed = _by_reference(np.int32(len(matrix))), _by_reference(np.int32(0))
    _dpotrf(_by_reference(np.uint8(_LOWER)), n, matrix.ctypes, n, failed)
    return failed[0] == 0


@compiled
def add_scaled(out: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """Add `factor`·`vector` to `out`."""
    for i in range(len(out)):
        out[i] += factor * vector[i]


@compiled
def set_scaled(out: np.ndarray, factor: float, vector: np.ndarray) -> None:
    """Set `out` to `factor`·`vector`."""
    for i in range(len(out)):
        out[i] = factor * vector[i]


@compiled
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """aᵀb, without the cost of a BLAS call."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled
def back_substitute(upper: np.ndarray, x: np.ndarray) -> None:
    """Replace x by U⁻¹x, where U is the leading block of `upper` that matches x."""
    n = len(x)
    for i in range(n - 1, -1, -1):
        x[i] = (x[i] - dot(upper[i, i + 1 : n], x[i + 1 :])) / upper[i, i]


@compiled
def forward_substitute(upper: np.ndarray, x: np.ndarray) -> None:
    """Replace x by U⁻ᵀx."""
    for i in range(len(x)):
        x[i] /= upper[i, i]
        add_scaled(x[i + 1 :], -x[i], upper[i, i + 1 :])


@compiled
def absorb(upper: np.ndarray, row: np.ndarray) -> None:
    """Update U so that UᵀU gains row·rowᵀ, by Givens rotations. `row` is overwritten."""
    for i in range(len(row)):
        if row[i] != 0.0:
            length = np.sqrt(upper[i, i] ** 2 + row[i] ** 2)
            cos, sin = upper[i, i] / length, row[i] / length
            for j in range(i, len(row)):
                upper[i, j], row[j] = (
                    cos * upper[i, j] + sin * row[j],
                    cos * row[j] - sin * upper[i, j],
                )


@entry
def _draw_each(
    function: int, z: np.ndarray, psi: np.ndarray, shape: float, rng: np.random.Generator
) -> None:
    for i in range(len(z)):
        psi[i] = call(function, (z[i], shape, rng))


def draw_variances(prior: Any, z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`prior.draw_variance` for each entry of z."""
    out, function = np.empty(z.size), address(prior.draw_variance, DRAW_VARIANCE)
    _draw_each(function, z.flatten(), out, float(prior.standard[2]), rng)
    return out.reshape(z.shape)
