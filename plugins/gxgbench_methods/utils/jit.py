"""The decorators that compile kernels. No other module sets numba's options."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache

from gxgbench.utils.source_digest import compute_source_digest

# These flags let the compiler reorder, and so vectorize, sums. NaN and infinity keep their semantics.
_FAST_MATH_FLAGS = {"reassoc", "contract", "nsz", "arcp"}
_DIGEST_LENGTH = 8

_compute_module_digest = functools.cache(compute_source_digest)


class _OptionalCache(FunctionCache):
    """A disk cache in which an I/O error, such as a full disk, is a cache miss."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except OSError:
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


def _compile_function[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Wrap `function` for lazy compilation with numba's `options`, with a disk cache if one is writable."""
    # Numba invalidates its cache only when the function's source file changes. The qualified name is part of
    # the cache's file name, so the digest also invalidates it when a callee in another file changes.
    function.__qualname__ += "_" + _compute_module_digest(function.__module__)[:_DIGEST_LENGTH]
    kernel: Any = numba.njit(nogil=True, error_model="numpy", fastmath=_FAST_MATH_FLAGS, **options)(function)
    # Numba raises RuntimeError if no cache directory is writable. Each process then compiles in memory.
    with contextlib.suppress(RuntimeError):
        kernel._cache = _OptionalCache(function)
    return kernel


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function`, which takes arrays, scalars and tuples of them, to run without the GIL."""
    return _compile_function(function)


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a small `function` that numba inlines into its callers."""
    return _compile_function(function, inline="always")


def jit_without_refcounts[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a `function` that allocates nothing, with further numba `options`.

    Reference counting is disabled, because it would dominate the cost of a 100 ns iteration.
    """
    return _compile_function(function, _nrt=False, **options)


def jit_force_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a non-allocating `function` that LLVM inlines, where argument passing would dominate."""
    return jit_without_refcounts(function, forceinline=True)


def jit_entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a non-allocating `function` that Python calls."""
    return jit_without_refcounts(function, no_cfunc_wrapper=True)


def jit_internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a non-allocating `function` that only kernels call, which saves compiling a Python wrapper."""
    return jit_without_refcounts(function, no_cfunc_wrapper=True, no_cpython_wrapper=True)


def jit_internal_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` as `jit_internal` does, and inline it as `jit_force_inline` does."""
    return jit_without_refcounts(function, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)
