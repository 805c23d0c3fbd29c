"""Dissimilarities between clusters, straight from those between their members.

Complete linkage takes the largest. The others take Σ wᵢ wⱼ d(i, j), which Ward's does on squares.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Array = NDArray[Any]
# Where each cluster's run of objects starts, each object's cluster, and
# each object's weight.
Members = tuple[Array, Array, Array]
# The first row cluster; for each row its first column cluster, and the place of column 0 in
# the output; the output.
Target = tuple[int, Array, Array, Array]


@kernel()
def _fold(largest: bool, total: float, term: float) -> float:
    return (term if term > total else total) if largest else total + term


@kernel(fastmath=("contract",))
def accumulate(
    tile: Array, corner: tuple[int, int], members: Members, how: tuple[bool, bool], target: Target
) -> None:
    """Fold a tile of objects into their clusters' entries. `how` is (largest, squares)."""
    (top, left), (starts, owners, weights), (largest, squares) = corner, members, how
    first_row, first_columns, places, out = target
    bottom, right = top + tile.shape[0], left + tile.shape[1]
    column_weights, totals = weights[left:right], np.zeros(right - left)
    column_stop = singles = owners[right - 1] + 1
    while singles > owners[left] and starts[singles] - starts[singles - 1] == 1:
        singles -= 1
    for a in range(owners[top], owners[bottom - 1] + 1):
        for i in range(max(starts[a], top), min(starts[a + 1], bottom)):
            row, weight = tile[i - top], weights[i]
            for k in range(len(row)):
                value = np.float64(row[k])
                term = weight * column_weights[k] * (value * value if squares else value)
                totals[k] = _fold(largest, totals[k], term)
        first, place = max(first_columns[a - first_row], owners[left]), places[a - first_row]
        for b in range(first, singles):
            total = out[np.uint64(place + b)]
            for k in range(max(starts[b], left) - left, min(starts[b + 1], right) - left):
                total = _fold(largest, total, totals[np.uint64(k)])
            out[np.uint64(place + b)] = total
        first = max(first, singles)
        if first < column_stop:  # One object a cluster: this vectorises.
            entries, terms = (
                out[place + first : place + column_stop],
                totals[starts[first] - left :],
            )
            for k in range(len(entries)):
                entries[k] = _fold(largest, entries[k], terms[k])
        for k in range(len(totals)):
            totals[k] = 0


@kernel()
def finish_ward(sizes: Array, spreads: Array, column_stop: int, target: Target) -> None:
    """Turn mean squares into Ward's 2ab / (a + b) × (mean square − both clusters' spreads)."""
    first_row, first_columns, places, out = target
    for row, first in enumerate(first_columns):
        entries = out[places[row] + first : places[row] + column_stop]
        size, spread = sizes[first_row + row], spreads[first_row + row]
        other_sizes, other_spreads = sizes[first:], spreads[first:]
        for k in range(len(entries)):
            apart = entries[k] - (spread + other_spreads[k])
            factor = 2 * size * other_sizes[k] / (size + other_sizes[k])
            entries[k] = factor * apart if apart > 0 else 0.0


@kernel()
def follow_merges(merges: Array, slots: int) -> tuple[Array, Array]:
    """For merges (kept, dropped, _): the slot that each ends in, and 1/2 to the merges it joins."""
    ends, shares = np.arange(slots), np.ones(slots)
    for step in range(len(merges) - 1, -1, -1):
        kept, dropped = int(merges[step, 0]), int(merges[step, 1])
        ends[dropped] = ends[kept]
        shares[kept] = shares[dropped] = shares[kept] / 2
    return ends, shares
