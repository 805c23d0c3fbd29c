"""Dissimilarities that see two whole objects at once: one loop, around any function."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.intrinsics import borrowed
from spanwatch_kernels.jit import kernel

Array = NDArray[Any]
Function = Callable[..., float]
# Bounds (objects, 2, variables), and the function's further arguments.
Table = tuple[Array, tuple[Any, ...]]
Block = tuple[int, int, int, int, bool]  # As in distances.py.
Fill = Callable[[Table, Block, Array], bool]

# Sums of squares of dissimilarities up to this cannot overflow.
LARGEST = 1e100


@kernel(inline=True)
def fill(function: Function, table: Table, block: Block, out: Array) -> bool:
    """Write a block's dissimilarities to `out`, row after row, and say if all are valid.

    A negative or NaN value comes out as infinity.
    """
    bounds, parameters = borrowed(table)
    first_row, row_stop, first_column, column_stop, triangular = block
    place, valid = 0, True
    for i in range(first_row, row_stop):
        a_lower, a_upper = bounds[i, 0], bounds[i, 1]
        for j in range(i + 1 if triangular else first_column, column_stop):
            value = function(a_lower, a_upper, bounds[j, 0], bounds[j, 1], *parameters)
            out[place] = abs(value) if value >= 0 else np.inf
            valid &= bool(np.float64(out[place]) <= LARGEST)
            place += 1
    return valid


def compile_fill(function: Function) -> Fill:
    """The loop around a user's compiled `function`."""

    @kernel(cache=False)
    def fill_custom(table: Table, block: Block, out: Array) -> bool:
        return fill(function, table, block, out)

    return fill_custom


@kernel(fastmath=("contract",))
def euclidean(a_first: Array, a_second: Array, b_first: Array, b_second: Array, *_: Any) -> float:
    """The distance between two points, each given as two halves."""
    first = second = 0.0
    for v in range(len(a_first)):
        first += (a_first[v] - b_first[v]) ** 2
        second += (a_second[v] - b_second[v]) ** 2
    return np.sqrt(first + second)  # type: ignore[no-any-return]


@kernel()
def fill_euclidean(table: Table, block: Block, out: Array) -> bool:
    return fill(euclidean, table, block, out)
