"""Agglomeration on a condensed matrix, which is only ever read.

Rounds merge every pair of mutual nearest neighbours at once and write a smaller matrix. The
nearest-neighbour chain merges one pair at a time; rather than update a copy of the matrix, half
of which lies down columns, it keeps a contiguous row for each merged cluster and its last links.
Ward's dissimilarities are held squared.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Array = NDArray[Any]

SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD = range(5)
# Unmerged links further down the chain than this give up their rows.
LINKS_WITH_ROWS = 8
# Places in `Chain.counts`.
LINKS, MERGES, UNMERGED, ROWS_HELD = range(4)


class Round(NamedTuple):
    """A round's merges. A new cluster takes the place of its last part in the order."""

    lasts: Array  # For each new cluster, its last old one.
    places: Array  # The new clusters that are pairs, ascending.
    firsts: Array  # For each pair, its first old cluster.
    heights: Array
    old_sizes: Array
    sizes: Array


class Chain(NamedTuple):
    """The state of a chain, which `advance` continues. A merge keeps the lower slot."""

    sizes: Array  # Objects in each slot; 0 once the slot is merged away.
    rows: Array  # (room, slots)
    row_of: Array  # Each slot's row, or −1.
    holders: Array  # The slots that hold rows, then anything.
    held: Array  # The rows of `holders`, then the free rows.
    unmerged: Array  # The slots that the matrix still describes, ascending.
    links: Array
    counts: Array
    merges: Array  # (slots − 1, 3): kept slot, dropped slot, dissimilarity.


@kernel()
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
def _entry(matrix: Array, count: int, squares: bool, a: int, b: int) -> float:
    i, j = min(a, b), max(a, b)
    value = np.float64(matrix[np.uint64((i * (2 * count - 3 - i) >> 1) + j - 1)])
    return value * value if squares else value


@kernel()
def _to_later(
    method: int, matrix: Array, squares: bool, plan: Round, old: int, pair: int, out: Array
) -> None:
    """From cluster `old` to the last `len(out)` new clusters, whose first pair is `pair`."""
    lasts, places, firsts, sizes = plan.lasts, plan.places, plan.firsts, plan.old_sizes
    skipped, count = len(lasts) - len(out), len(sizes)
    later, offset = lasts[skipped:], (old * (2 * count - 3 - old) >> 1) - 1
    for k in range(len(out)):
        value = np.float64(matrix[np.uint64(offset + later[k])])
        out[k] = value * value if squares else value
    # Some of these lie down a column, but the next rows read on along the same cache lines.
    for q in range(np.uint64(pair), np.uint64(len(places))):
        first, at = firsts[q], np.uint64(places[q] - skipped)
        to_first = _entry(matrix, count, squares, old, first)
        a, b = sizes[np.uint64(first)], sizes[np.uint64(later[at])]
        out[at] = merged(method, to_first, out[at], plan.heights[q], a, b, sizes[old])


@kernel()
def shrink(
    method: int, matrix: Array, squares: bool, plan: Round, rows: tuple[int, int], out: Array
) -> None:
    """Write a run of rows of the condensed matrix that is left after a round."""
    scratch = np.empty(len(plan.lasts))
    pair = start = 0
    for new in range(rows[0], rows[1]):
        while pair < len(plan.places) and plan.places[pair] <= new:
            pair += 1
        sizes, last = plan.sizes[new + 1 :], plan.lasts[new]
        row = out[start : start + len(sizes)]
        start += len(row)
        _to_later(method, matrix, squares, plan, last, pair, row)
        if pair and plan.places[pair - 1] == new:
            first, height = plan.firsts[pair - 1], plan.heights[pair - 1]
            _to_later(method, matrix, squares, plan, first, pair, scratch[: len(row)])
            _merge_rows(
                method, row, scratch, height, plan.old_sizes[last], plan.old_sizes[first], sizes
            )


@kernel()
def _merge_rows(
    method: int, row: Array, other: Array, between: float, a: float, b: float, sizes: Array
) -> None:
    for k in range(len(sizes)):
        if sizes[k] > 0:
            row[k] = merged(method, row[k], other[k], between, a, b, sizes[k])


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
def _count_below(slots: Array, slot: int) -> int:
    count = 0
    for k in range(len(slots)):
        count += slots[k] < slot
    return count


@kernel()
def _contains(slots: Array, slot: int) -> bool:
    return _count_below(slots, slot) != _count_below(slots, slot + 1)


@kernel()
def _remove(ascending: Array, slot: int) -> bool:
    rest = ascending[_count_below(ascending, slot) :]
    if len(rest) == 0 or rest[0] != slot:
        return False
    for k in range(len(rest) - 1):
        rest[k] = rest[k + 1]
    return True


@kernel()
def _release_row(chain: Chain, slot: int) -> None:
    holders, held, counts = chain.holders, chain.held, chain.counts
    counts[ROWS_HELD] -= 1
    place = last = counts[ROWS_HELD]
    while holders[place] != slot:
        place -= 1
    holders[place], chain.row_of[slot] = holders[last], -1
    held[place], held[last] = held[last], held[place]


@kernel()
def _read_row(matrix: Array, squares: bool, unmerged: Array, slot: int, row: Array) -> None:
    for k in range(len(unmerged)):
        if unmerged[k] != slot:
            row[np.uint64(unmerged[k])] = _entry(matrix, len(row), squares, slot, unmerged[k])


@kernel()
def adopt_row(chain: Chain, slot: int) -> None:
    """Give `slot` the first free row, which holds its dissimilarities to the unmerged slots."""
    rows, holders, held, count = chain.rows, chain.holders, chain.held, chain.counts[ROWS_HELD]
    own = chain.row_of[slot] = held[count]
    for place in range(count):
        rows[own, holders[place]] = rows[held[place], slot]
    rows[own, slot] = np.inf
    holders[count], chain.counts[ROWS_HELD] = slot, count + 1


@kernel()
def _merge(chain: Chain, method: int, a: int, b: int) -> None:
    sizes, rows, holders, held, counts = (
        chain.sizes,
        chain.rows,
        chain.holders,
        chain.held,
        chain.counts,
    )
    row, merge = rows[chain.row_of[a]], chain.merges[counts[MERGES]]
    merge[0], merge[1], merge[2] = a, b, row[b]
    counts[MERGES] += 1
    _merge_rows(method, row, rows[chain.row_of[b]], row[b], sizes[a], sizes[b], sizes)
    row[a], sizes[a], sizes[b] = np.inf, sizes[a] + sizes[b], 0
    _release_row(chain, b)
    for slot in (a, b):
        counts[UNMERGED] -= _remove(chain.unmerged[: counts[UNMERGED]], slot)
    for place in range(counts[ROWS_HELD]):
        rows[held[place], a] = row[holders[place]]


@kernel()
def advance(chain: Chain, method: int, matrix: Array, squares: bool, until: int) -> int:
    """Go on until `until` merges are made, and return −1.

    With an empty `matrix`, stop sooner at a slot that needs `adopt_row`, and return it.
    """
    sizes, rows, row_of, links, counts = (
        chain.sizes,
        chain.rows,
        chain.row_of,
        chain.links,
        chain.counts,
    )
    while counts[MERGES] < until:
        length = counts[LINKS]
        tip, previous = links[length - 1], links[max(length - 2, 0)]
        slot = tip if row_of[tip] < 0 else previous
        if row_of[slot] < 0:
            if len(matrix) == 0:
                return slot  # type: ignore[no-any-return]
            row = rows[chain.held[counts[ROWS_HELD]]]
            _read_row(matrix, squares, chain.unmerged[: counts[UNMERGED]], slot, row)
            adopt_row(chain, slot)
            continue
        row = rows[row_of[tip]]
        nearest = _nearest(row, sizes)
        # A recomputed row may round differently and point further down the chain: that is a tie.
        if length > 1 and (row[previous] <= row[nearest] or _contains(links[:length], nearest)):
            links[length - 2] = min(tip, previous)  # Starts the next chain, if this one is spent.
            _merge(chain, method, min(tip, previous), max(tip, previous))
            counts[LINKS] = max(length - 2, 1)
            continue
        links[length], counts[LINKS] = nearest, length + 1
        depth = length - min(LINKS_WITH_ROWS, len(rows))
        if depth >= 0:
            deep = links[depth]
            if row_of[deep] >= 0 and _contains(chain.unmerged[: counts[UNMERGED]], deep):
                _release_row(chain, deep)
    return -1
