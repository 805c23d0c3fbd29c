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
# A condensed matrix, and whether to square what is read from it.
Source = tuple[Array, bool]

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
    first_sizes: Array
    last_sizes: Array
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
    # One formula for all methods: branching on the method would stop its loops vectorising.
    third = other * (method == WARD)
    weight_a, weight_b = (1.0, 1.0) if method == WEIGHTED else (a + third, b + third)
    mean = (weight_a * to_a + weight_b * to_b - third * between) / (weight_a + weight_b - third)
    nearer, farther = to_a if to_a < to_b else to_b, to_b if to_a < to_b else to_a
    # A merge never brings a third cluster nearer. The algorithms rely on it, so rounding must not.
    mean = mean if mean > nearer else nearer
    return mean if method > COMPLETE else farther if method == COMPLETE else nearer


@kernel()
def _copy(values: Array, squares: bool, out: Array) -> None:
    for k in range(len(values)):
        value = np.float64(values[k])
        out[k] = value * value if squares else value


@kernel()
def _read_row(source: Source, slot: int, earlier: Array, row: Array) -> None:
    """Set row[j] = d(slot, j) for all j after `slot`, and for those in `earlier`.

    Both loops are lean, which keeps many reads from main memory in flight.
    """
    (matrix, squares), stride = source, 2 * len(row) - 3
    start = (slot * (stride - slot) >> 1) + slot
    _copy(matrix[start : start + len(row) - slot - 1], squares, row[slot + 1 :])
    for k in range(len(earlier)):
        i = earlier[k]
        value = np.float64(matrix[np.uint64((i * (stride - i) >> 1) + slot - 1)])
        row[np.uint64(i)] = value * value if squares else value


@kernel()
def _pick(values: Array, offset: int, places: Array, squares: bool, out: Array) -> None:
    for k in range(len(places)):
        value = np.float64(values[np.uint64(offset + places[k])])
        out[k] = value * value if squares else value


@kernel(inline=True)
def _to_later(
    method: int, source: Source, plan: Round, old: int, pair: int, scratch: Array, out: Array
) -> None:
    """From cluster `old` to the last `len(out)` new clusters, whose first pair is `pair`."""
    (matrix, squares), stride = source, 2 * len(plan.old_sizes) - 3
    skipped, size = len(plan.lasts) - len(out), plan.old_sizes[old]
    _pick(matrix, (old * (stride - old) >> 1) - 1, plan.lasts[skipped:], squares, out)
    places, firsts, to_first, to_last = (
        plan.places[pair:],
        plan.firsts[pair:],
        scratch[0],
        scratch[1],
    )
    spots, offset = scratch[1].view(np.int64)[: len(firsts)], (old * (stride - old) >> 1) - 1
    for k in range(len(firsts)):
        # Some of these lie down a column, but the next rows read on along the same cache lines.
        i = firsts[k]
        spots[k] = (i * (stride - i) >> 1) + old - 1 if i < old else offset + i
    _pick(matrix, 0, spots, squares, to_first)
    _pick(out, -skipped, places, False, to_last)
    heights, a, b = plan.heights[pair:], plan.first_sizes[pair:], plan.last_sizes[pair:]
    for k in range(len(places)):
        to_last[k] = merged(method, to_first[k], to_last[k], heights[k], a[k], b[k], size)
    for k in range(len(places)):
        out[np.uint64(places[k] - skipped)] = to_last[k]


@kernel()
def shrink(method: int, source: Source, plan: Round, rows: tuple[int, int], out: Array) -> None:
    """Write a run of rows of the condensed matrix that is left after a round."""
    scratch = np.empty((3, len(plan.lasts)))
    pair, start = _count_below(plan.places, rows[0]), 0
    for new in range(rows[0], rows[1]):
        own, sizes = pair, plan.sizes[new + 1 :]
        pair += pair < len(plan.places) and plan.places[pair] == new
        row, other = out[start : start + len(sizes)], scratch[2, : len(sizes)]
        for part in range(1 + pair - own):
            old = plan.firsts[own] if part else plan.lasts[new]
            _to_later(method, source, plan, old, pair, scratch, other if part else row)
        if pair > own:
            a, b = plan.last_sizes[own], plan.first_sizes[own]
            _merge_rows(method, row, other, plan.heights[own], a, b, sizes)
        start += len(sizes)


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
def adopt_row(chain: Chain, slot: int) -> None:
    """Give `slot` the first free row, which holds its dissimilarities to the unmerged slots."""
    rows, holders, held, count = chain.rows, chain.holders, chain.held, chain.counts[ROWS_HELD]
    chain.row_of[slot] = held[count]
    row, column = rows[held[count]], rows[:, slot]
    for place in range(count):
        row[np.uint64(holders[place])] = column[np.uint64(held[place])]
    row[slot] = np.inf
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
    column = rows[:, a]
    for place in range(counts[ROWS_HELD]):
        column[np.uint64(held[place])] = row[np.uint64(holders[place])]


@kernel()
def advance(chain: Chain, method: int, source: Source, until: int) -> int:
    """Go on until `until` merges are made, and return −1.

    With an empty matrix, stop sooner at a slot that needs `adopt_row`, and return it.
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
            if len(source[0]) == 0:
                return slot  # type: ignore[no-any-return]
            row = rows[chain.held[counts[ROWS_HELD]]]
            earlier = _count_below(chain.unmerged[: counts[UNMERGED]], slot)
            _read_row(source, slot, chain.unmerged[:earlier], row)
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
