"""What a dissimilarity is: a function of two intervals, a scale, and a way to combine variables."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numba
from numba.extending import is_jitted

from spanwatch.core.errors import InputError, one_of
from spanwatch_kernels import distances as kernels
from spanwatch_kernels.distances import Fill, Fold, Phi
from spanwatch_kernels.jit import kernel

SCALES = ("span", "sqrt-span", "dispersion", "none")
# How terms are folded together, and the power of the variable count that divides the result.
COMBINES: dict[str, tuple[Fold, float]] = {
    "rms": (kernels.add_square, 0.5),
    "euclidean": (kernels.add_square, 0),
    "mean": (kernels.add, 1),
    "sum": (kernels.add, 0),
    "max": (kernels.keep_largest, 0),
}
# Loops that are compiled once and kept on disk.
_CACHED_FILLS: dict[tuple[Phi, Fold], Fill] = {
    (kernels.wasserstein, kernels.add_square): kernels.fill_wasserstein,
    (kernels.city_block, kernels.add): kernels.fill_city_block,
}


@dataclass(frozen=True, repr=False)
class Dissimilarity:
    """A dissimilarity of your own, accepted wherever a metric's name is.

    `phi(a_lower, a_upper, b_lower, b_upper)` compares two intervals of one variable. It must be
    symmetric, finite, not negative, and simple enough for Numba to compile. Each variable's φ is
    divided by its `scale`: "span" (highest upper bound − lowest lower bound), "sqrt-span",
    "dispersion" (√(Σᵢ Σⱼ φ² / 2N²)) or "none". `combine` then takes the variables' "rms",
    "euclidean" norm, "mean", "sum" or "max". `name` labels results; by default it is `phi`'s.
    """

    phi: Phi
    scale: str = "span"
    combine: str = "rms"
    name: str = ""
    compiled_phi: Phi = field(init=False, compare=False)

    def __post_init__(self) -> None:
        one_of(self.scale, SCALES, "scale")
        one_of(self.combine, COMBINES, "combine")
        object.__setattr__(self, "name", self.name or getattr(self.phi, "__name__", "custom"))
        object.__setattr__(self, "compiled_phi", _compile(self.phi, self.name))

    @property
    def fill(self) -> Fill:
        """The tiled loop around `phi`."""
        key = self.compiled_phi, COMBINES[self.combine][0]
        return _CACHED_FILLS.get(key) or _custom_fill(*key)

    def __repr__(self) -> str:
        return f"Dissimilarity({self.name}, scale={self.scale!r}, combine={self.combine!r})"

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        # Numba pickles a compiled function by value, so lambdas and notebook functions travel too.
        return Dissimilarity, (self.compiled_phi, self.scale, self.combine, self.name)


_custom_fill = lru_cache(maxsize=64)(kernels.compile_fill)


def _compile(phi: Any, name: str) -> Phi:
    if any(phi is built_in for built_in, _ in _CACHED_FILLS):
        return phi  # type: ignore[no-any-return]
    function = getattr(phi, "py_func", phi)
    try:
        inspect.signature(function).bind(0.0, 0.0, 0.0, 0.0)
        if not inspect.isfunction(function):
            raise TypeError(f"got {function!r}")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"phi must be a Python function of (a_lower, a_upper, b_lower, b_upper): {error}"
        ) from error
    compiled: Any = phi if is_jitted(phi) else kernel(cache=False)(phi)
    if not is_jitted(compiled):  # The JIT is off.
        return compiled  # type: ignore[no-any-return]
    try:
        returned = compiled.get_call_template((numba.float64,) * 4, {})[0].cases[-1].return_type
    except Exception as error:  # Numba has no one class for what it cannot compile.
        raise InputError(
            f"dissimilarity {name!r} does not compile. It may use arithmetic, if, abs, min, max, "
            f"math and functions under @numba.njit. Numba says: {_cause(error)}"
        ) from error
    if not isinstance(returned, numba.types.Float | numba.types.Integer | numba.types.Boolean):
        raise InputError(f"dissimilarity {name!r} must always return a number; got {returned}")
    return compiled  # type: ignore[no-any-return]


def _cause(error: Exception) -> str:
    """The lines of Numba's long message that say what and where."""
    lines = re.sub(r"\x1b\[[\d;]*m", "", str(error)).splitlines()
    said = [line.strip() for line in lines if line.strip() and not line.startswith("Failed in")]
    return " ".join(said[:1] + [line.rstrip(":") for line in said if line.startswith("File ")][:1])
