"""Conversion of callers' labels and categories to the integer codes that kernels compare."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Integers, as_array
from spanwatch.core.errors import InputError


def as_categories(data: object, name: str, *, ndim: tuple[int, ...]) -> NDArray[Any]:
    """Return `data` as a plain array of values of any kind, none of them missing."""
    array = as_array(data, name)
    if array.ndim not in ndim:
        wanted = " or ".join(map(str, ndim))
        raise InputError(f"{name} must have {wanted} dimensions; got shape {array.shape}")
    if array.size == 0:
        raise InputError(f"{name} is empty: shape {array.shape}")
    values = np.asarray(array)
    missing = np.ma.getmask(array)
    if values.dtype.kind == "O":
        missing = missing | np.vectorize(_is_missing, otypes=[bool])(values)
    elif values.dtype.kind in "fcmM":
        missing = missing | np.isnan(values)
    if missing.any():
        place = ", ".join(map(str, np.argwhere(missing)[0]))
        raise InputError(f"{name}[{place}] is missing (NaN, None or masked)")
    return values


def _is_missing(value: object) -> bool:
    # NaN and NaT differ from themselves; pandas' NA answers a comparison with NA.
    return value is None or (value == value) not in {True}


def to_codes(values: NDArray[Any]) -> Integers:
    """C-ordered integers that are equal exactly where `values` are."""
    if values.dtype.kind in "biu":
        return np.ascontiguousarray(values, np.int64)
    if values.dtype.kind == "O":  # Mixed kinds cannot be sorted.
        seen: dict[object, int] = {}
        codes = np.array([seen.setdefault(value, len(seen)) for value in values.flat], np.int64)
    else:
        codes = np.unique(values.ravel(), return_inverse=True)[1]
    return codes.reshape(values.shape)
