"""The one place for compile options and the cache."""

import gc
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(
    *,
    fastmath: tuple[str, ...] = (),
    allocates: bool = True,
    inline: bool = False,
    cache: bool = True,
) -> Callable[[Function], Function]:
    """Compile a serial function that releases the GIL.

    `fastmath` names the LLVM flags that the kernel needs; the full set would blind NaN tests.
    With `allocates=False` it counts no references to arrays, and is quicker to compile and
    to call. The cache notices only the kernel's own file, so keep its callees there.
    """
    options = _options(fastmath, allocates) | {
        "nogil": True,
        "inline": "always" if inline else "never",
    }

    def compile_lazily(function: Function) -> Function:
        try:
            compiled = numba.njit(cache=cache, **options)(function)
        except RuntimeError:  # No writable cache folder.
            compiled = numba.njit(**options)(function)
        with suppress(AttributeError):  # Not cached, or the JIT is off.
            compiled.compile = partial(_without_collecting, compiled.compile)
            files = compiled._cache._cache_file
            files.save = partial(_save_apart, files)
        return cast(Function, compiled)

    return compile_lazily


def subroutine(*, fastmath: tuple[str, ...] = ()) -> Callable[[Function], Function]:
    """Compile a function for kernels to call, in half a kernel's time. It cannot allocate.

    Called from Python, it runs as plain Python.
    """
    return register_jitable(**_options(fastmath, allocates=False))  # type: ignore[no-any-return]


def _options(fastmath: tuple[str, ...], allocates: bool) -> dict[str, Any]:
    return {
        "error_model": "numpy",
        "fastmath": set(fastmath) or False,
        # A callee's own code and its copy in a cached caller would sum in different orders.
        "forceinline": "reassoc" in fastmath,
        "no_cfunc_wrapper": True,
        "_nrt": allocates,
    }


def _without_collecting(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """The compiler makes so many objects that collecting garbage takes a seventh of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return compile_for(signature)
    finally:
        if collecting:
            gc.enable()


def _save_apart(files: Any, *entry: Any) -> None:
    """Cache compiled code in a file that is named after what it was compiled from and for.

    Numba takes the next free number, so two processes that compile at once can leave the float32
    code filed as the float64 code, or one processor's as another's.
    """
    # These are Numba's private names. If they change, or the disk is full, the next process loses
    # time, but this one must not lose its answer.
    with suppress(Exception):
        key, code = entry
        origin = repr((key, files._source_stamp, numba.__version__))
        name = files._data_name(zlib.crc32(origin.encode()))
        files._save_data(name, code)
        files._save_index({**files._load_index(), key: name})
