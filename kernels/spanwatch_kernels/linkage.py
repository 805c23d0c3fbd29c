"""Agglomeration by a nearest-neighbour chain that leaves its matrix untouched.

A cluster is known by the slot of one of its starting clusters. Rather than update a copy of the
matrix, half of which lies down columns, the chain keeps a contiguous row of dissimilarities for
each merged cluster and for the last few links. Ward's dissimilarities are held squared.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Array = NDArray[Any]

SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD = range(5)
# Unmerged links further down the chain than this give up their rows.
LINKS_WITH_ROWS = 16
# Places in `Chain.counts`.
LINKS, MERGES, UNMERGED, ROWS_HELD = range(4)


class Chain(NamedTuple):
    """The state of an agglomeration, which `advance` continues."""

    sizes: Array  # Objects in each slot; 0 once the slot is merged away.
    rows: Array  # (room, slots)
    row_of: Array  # Each slot's row, or −1.
    holders: Array  # The slots that hold rows, then anything.
    held: Array  # The rows of `holders`, then the free rows.
    unmerged: Array  # The slots that the matrix still describes, ascending.
    links: Array
    counts: Array
    merges: Array  # (slots − 1, 3): kept slot, dropped slot, dissimilarity.


@kernel(inline=True)
def merged(
    method: int, to_a: float, to_b: float, between: float, a: float, b: float, other: float
) -> float:
    """Lance and Williams' dissimilarity from a third cluster to the union of sizes `a` and `b`."""
    nearer = to_a if to_a < to_b else to_b
    if method == WARD:
        value = ((a + other) * to_a + (b + other) * to_b - other * between) / (a + b + other)
    elif method == AVERAGE:
        value = (a * to_a + b * to_b) / (a + b)
    elif method == WEIGHTED:
        value = 0.5 * (to_a + to_b)
    elif method == COMPLETE:
        value = to_b if to_a < to_b else to_a
    else:
        value = nearer
    # A merge never brings a third cluster nearer. The algorithms rely on it, so rounding must not.
    return value if value > nearer else nearer


@kernel()
def _merge_rows(method: int, row: Array, other: Array, sizes: Array, a: int, b: int) -> None:
    between, size_a, size_b = row[b], sizes[a], sizes[b]
    for k in range(len(sizes)):
        value = merged(method, row[k], other[k], between, size_a, size_b, sizes[k])
        row[k] = value if sizes[k] > 0 else 0.0


@kernel()
def _nearest(row: Array, sizes: Array) -> int:
    """The first live slot with the smallest value."""
    # Floats that are not negative order as their bits do, and an integer minimum vectorises.
    bits, never = row.view(np.int64), np.iinfo(np.int64).max
    best, best_start = never, 0
    for start in range(0, len(sizes), 256):
        run, live = bits[start : start + 256], sizes[start : start + 256]
        least = never
        for k in range(len(live)):
            value = run[k]
            least = min(least, value if live[k] > 0 else never)
        if least < best:
            best, best_start = least, start
    while bits[best_start] != best or sizes[best_start] == 0:
        best_start += 1
    return best_start


@kernel()
def claim_row(chain: Chain, slot: int) -> Array:
    """Give `slot` a free row, to be filled and then passed to `agree_row`."""
    place = chain.counts[ROWS_HELD]
    chain.counts[ROWS_HELD] += 1
    chain.holders[place], chain.row_of[slot] = slot, chain.held[place]
    return chain.rows[chain.held[place]]  # type: ignore[no-any-return]


@kernel()
def release_row(chain: Chain, slot: int) -> None:
    chain.counts[ROWS_HELD] -= 1
    place = last = chain.counts[ROWS_HELD]
    while chain.holders[place] != slot:
        place -= 1
    chain.holders[place], chain.row_of[slot] = chain.holders[last], -1
    chain.held[place], chain.held[last] = chain.held[last], chain.held[place]


@kernel()
def agree_row(chain: Chain, slot: int) -> None:
    """Copy into `slot`'s row what the other rows hold for it."""
    rows, holders, held, own = chain.rows, chain.holders, chain.held, chain.row_of[slot]
    for place in range(chain.counts[ROWS_HELD]):
        rows[own, holders[place]] = rows[held[place], slot]
    rows[own, slot] = np.inf


@kernel()
def _read_row(matrix: Array, squares: bool, unmerged: Array, slot: int, row: Array) -> None:
    stride = 2 * len(row) - 3
    for other in unmerged:
        i, j = min(slot, other), max(slot, other)
        value = np.float64(matrix[np.uint64((i * (stride - i) >> 1) + j - 1 if i < j else 0)])
        row[np.uint64(other)] = value * value if squares else value


@kernel()
def _drop_unmerged(chain: Chain, slot: int) -> None:
    unmerged = chain.unmerged[: chain.counts[UNMERGED]]
    place = 0
    for k in range(len(unmerged)):
        place += unmerged[k] < slot
    if place < len(unmerged) and unmerged[place] == slot:
        rest = unmerged[place:]
        for k in range(len(rest) - 1):
            rest[k] = rest[k + 1]
        chain.counts[UNMERGED] -= 1


@kernel()
def _merge(chain: Chain, method: int, a: int, b: int) -> None:
    rows, holders, held, own = chain.rows, chain.holders, chain.held, chain.row_of[a]
    merge = chain.merges[chain.counts[MERGES]]
    merge[0], merge[1], merge[2] = a, b, rows[own, b]
    chain.counts[MERGES] += 1
    _merge_rows(method, rows[own], rows[chain.row_of[b]], chain.sizes, a, b)
    rows[own, a] = np.inf
    chain.sizes[a] += chain.sizes[b]
    chain.sizes[b] = 0
    release_row(chain, b)
    _drop_unmerged(chain, a)
    _drop_unmerged(chain, b)
    for place in range(chain.counts[ROWS_HELD]):
        rows[held[place], a] = rows[own, holders[place]]


@kernel()
def advance(chain: Chain, method: int, matrix: Array, squares: bool, until: int) -> int:
    """Merge until `until` merges are made, and return −1.

    With an empty `matrix`, stop instead at the first slot that lacks a row, and return it.
    """
    links, counts, sizes, slots = chain.links, chain.counts, chain.sizes, len(chain.sizes)
    while counts[MERGES] < until:
        if counts[LINKS] == 0:
            links[0], counts[LINKS] = 0, 1  # A merge keeps the lower slot, so slot 0 lives.
        tip, previous = links[counts[LINKS] - 1], links[max(counts[LINKS] - 2, 0)]
        for slot in (tip, previous):
            if chain.row_of[slot] < 0:
                if len(matrix) == 0:
                    return slot  # type: ignore[no-any-return]
                row = claim_row(chain, slot)[:slots]
                _read_row(matrix, squares, chain.unmerged[: counts[UNMERGED]], slot, row)
                agree_row(chain, slot)
        row = chain.rows[chain.row_of[tip]]
        nearest = _nearest(row, sizes)
        if previous != tip and row[previous] <= row[nearest]:
            _merge(chain, method, min(tip, previous), max(tip, previous))
            counts[LINKS] -= 2
            continue
        links[counts[LINKS]] = nearest
        counts[LINKS] += 1
        if counts[LINKS] > LINKS_WITH_ROWS and len(matrix):
            deep = links[counts[LINKS] - 1 - LINKS_WITH_ROWS]
            if chain.row_of[deep] >= 0 and (chain.unmerged[: counts[UNMERGED]] == deep).any():
                release_row(chain, deep)
    return -1
