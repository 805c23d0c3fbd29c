"""Reading a condensed matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Array = NDArray[Any]

# Sums of squares of dissimilarities up to this cannot overflow.
LARGEST = 1e100


@kernel(allocates=False)
def first_invalid(values: Array) -> int:
    """The place of the first value that is NaN, negative or above `LARGEST`, or −1."""
    for start in range(0, len(values), 4096):
        run = values[start : start + 4096]
        valid = True
        for place in range(len(run)):  # No early exit, so that it vectorises.
            valid &= (run[place] >= 0) & (np.float64(run[place]) <= LARGEST)
        if not valid:
            for place in range(len(run)):
                if not 0 <= np.float64(run[place]) <= LARGEST:
                    return start + place
    return -1


@kernel(allocates=False)
def gather(matrix: Array, objects: int, rows: Array, columns: Array, tile: Array) -> None:
    """Copy d(rows[r], columns[c]) to tile[r, c]."""
    for r in range(len(rows)):
        for c in range(len(columns)):
            i, j = min(rows[r], columns[c]), max(rows[r], columns[c])
            tile[r, c] = matrix[i * (2 * objects - i - 3) // 2 + j - 1] if i < j else 0
