"""The one place for compile options and the cache."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(
    *, fastmath: tuple[str, ...] = (), inline: bool = False, cache: bool = True
) -> Callable[[Function], Function]:
    """Compile a serial function that releases the GIL.

    `fastmath` names the LLVM flags that the kernel needs; the full set would blind NaN tests.
    The cache notices only the kernel's own file, so keep its callees there.
    """
    options = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": set(fastmath) or False,
        "inline": "always" if inline else "never",
    }

    def compile_lazily(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=cache, **options)(function))
        except RuntimeError:  # No writable cache folder.
            return cast(Function, numba.njit(**options)(function))

    return compile_lazily
