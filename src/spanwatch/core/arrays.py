"""Conversion of callers' arrays and frames to the one layout that kernels compile for."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import DTypeLike, NDArray

from spanwatch.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]
Times = NDArray[np.datetime64]


def as_array(data: object, name: str) -> NDArray[Any]:
    """View an array, list, series or frame as a NumPy array, keeping any mask."""
    table = data if isinstance(data, np.ndarray) else _as_narwhals(data)
    try:
        if isinstance(table, nw.DataFrame) and table.implementation.is_polars():
            # A whole frame is converted on polars' threads, which a forked process has lost.
            return np.column_stack([column.to_numpy() for column in table.iter_columns()])
        if isinstance(table, nw.DataFrame | nw.Series):
            return table.to_numpy()
        return data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a rectangular array: {error}") from error


def _as_narwhals(data: Any) -> Any:
    table = nw.from_native(data, pass_through=True, allow_series=True)
    return table.collect() if isinstance(table, nw.LazyFrame) else table


def as_floats(
    data: object,
    name: str,
    *,
    ndim: int | tuple[int, ...],
    missing: bool = False,
    dtype: DTypeLike = np.float64,
    check: bool = True,
) -> NDArray[Any]:
    """Return `data` as a C-ordered float array, which may share the caller's memory.

    Masked values become NaN. Infinities are refused, and so is NaN unless `missing` allows it.
    `check=False` leaves both tests to a kernel that reads every value anyway.
    """
    array = as_array(data, name)
    if array.ndim not in np.atleast_1d(ndim):
        wanted = " or ".join(map(str, np.atleast_1d(ndim)))
        raise InputError(f"{name} must have {wanted} dimensions; got shape {array.shape}")
    if array.size == 0:
        raise InputError(f"{name} is empty: shape {array.shape}")
    if array.dtype.kind not in "biufO":
        raise InputError(f"{name} must hold real numbers; got {array.dtype}")
    try:
        floats = np.asarray(np.ma.filled(array.astype(dtype, copy=False), np.nan), order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold real numbers: {error}") from error
    if check:
        require_finite(floats, name, missing=missing)
    return floats


def require_finite(array: NDArray[Any], name: str, *, missing: bool = False) -> None:
    """Name the first infinity, or the first NaN unless `missing` allows those."""
    bad = np.isinf(array) if missing else ~np.isfinite(array)
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        what = "missing (NaN or masked)" if np.isnan(array[place]) else "infinite"
        raise InputError(f"{name}[{', '.join(map(str, place))}] is {what}")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A read-only view, so that one compiled kernel serves writable and read-only input."""
    view = array.view()
    view.flags.writeable = False
    return view
