"""Agglomeration by Lance and Williams' formula, on a condensed matrix or on lists of neighbours.

A matrix is only ever read.
Rounds merge every pair of mutual nearest neighbours at once and write a smaller matrix. The
nearest-neighbour chain merges one pair at a time; rather than update a copy of the matrix, half
of which lies down columns, it keeps a contiguous row for each merged cluster and its last links.
Ward's dissimilarities are held squared.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.intrinsics import borrowed, on_stack
from spanwatch_kernels.jit import kernel, subroutine

Array = NDArray[Any]
# A condensed matrix, and whether to square what is read from it.
Source = tuple[Array, bool]

SINGLE, COMPLETE, AVERAGE, WEIGHTED, WARD = range(5)
# Unmerged links further down the chain than this give up their rows.
LINKS_WITH_ROWS = 8
FEW, SPARE_ROWS = 600, 6  # For `merge_few`, which is the quickest up to about here.
_NEVER = np.iinfo(np.int64).max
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


@subroutine()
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


@subroutine()
def _copy(values: Array, squares: bool, out: Array) -> None:
    for k in range(len(values)):
        value = np.float64(values[k])
        out[k] = value * value if squares else value


@subroutine()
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


@subroutine()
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


@subroutine()
def _merge_rows(
    method: int, row: Array, other: Array, between: float, a: float, b: float, sizes: Array
) -> None:
    for k in range(len(sizes)):
        if sizes[k] > 0:
            row[k] = merged(method, row[k], other[k], between, a, b, sizes[k])


@subroutine()
def _nearest(row: Array, sizes: Array) -> int:
    """The first live slot with the smallest value."""
    # Floats that are not negative order as their bits do, and an integer minimum vectorises.
    bits = row.view(np.int64)
    best, best_start = _NEVER, 0
    for start in range(0, len(sizes), 256):
        run, live = bits[start : start + 256], sizes[start : start + 256]
        least = _NEVER
        for k in range(len(live)):
            value = run[k]
            least = min(least, value if live[k] > 0 else _NEVER)
        if least < best:
            best, best_start = least, start
    while bits[best_start] != best or sizes[best_start] == 0:
        best_start += 1
    return best_start


@subroutine()
def _count_below(slots: Array, slot: int) -> int:
    count = 0
    for k in range(len(slots)):
        count += slots[k] < slot
    return count


@subroutine()
def _contains(slots: Array, slot: int) -> bool:
    return _count_below(slots, slot) != _count_below(slots, slot + 1)


@subroutine()
def _remove(ascending: Array, slot: int) -> bool:
    rest = ascending[_count_below(ascending, slot) :]
    if len(rest) == 0 or rest[0] != slot:
        return False
    for k in range(len(rest) - 1):
        rest[k] = rest[k + 1]
    return True


@subroutine()
def _release_row(chain: Chain, slot: int) -> None:
    holders, held, counts = chain.holders, chain.held, chain.counts
    counts[ROWS_HELD] -= 1
    place = last = counts[ROWS_HELD]
    while holders[place] != slot:
        place -= 1
    holders[place], chain.row_of[slot] = holders[last], -1
    held[place], held[last] = held[last], held[place]


@subroutine()
def _adopt_row(chain: Chain, slot: int) -> None:
    """Give `slot` the first free row, which holds its dissimilarities to the unmerged slots."""
    rows, holders, held, count = chain.rows, chain.holders, chain.held, chain.counts[ROWS_HELD]
    chain.row_of[slot] = held[count]
    row, column = rows[held[count]], rows[:, slot]
    for place in range(count):
        row[np.uint64(holders[place])] = column[np.uint64(held[place])]
    row[slot] = np.inf
    holders[count], chain.counts[ROWS_HELD] = slot, count + 1


@subroutine()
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


@kernel(allocates=False)
def advance(chain: Chain, method: int, source: Source, until: int, supplied: int) -> int:
    """Go on until `until` merges are made, and return −1.

    With an empty matrix, stop sooner at a slot that needs its row, and return it. Write that to
    the first free row, and call again with the slot as `supplied`, which is otherwise −1.
    """
    sizes, rows, row_of, links, counts = (
        chain.sizes,
        chain.rows,
        chain.row_of,
        chain.links,
        chain.counts,
    )
    if supplied >= 0:
        _adopt_row(chain, supplied)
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
            _adopt_row(chain, slot)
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


# Agglomeration of few objects, in one call. Their square matrix stays in the processor's cache,
# so it is kept whole: after each merge, the last cluster moves into the slot that fell free.


@subroutine()
def _spread(matrix: Array, squares: bool, square: Array) -> None:
    place = 0
    for i in range(len(square)):
        later = len(square) - i - 1
        for k in range(later):
            value = abs(np.float64(matrix[np.uint64(place + k)]))
            square[i, np.uint64(i + 1 + k)] = value * value if squares else value
        for k in range(i):
            square[i, k] = square[k, i]
        square[i, i], place = np.inf, place + later


@subroutine()
def _first_least(row: Array) -> Any:
    """`argmin` of floats that are not negative, in two loops that vectorise."""
    least: Any = _NEVER
    first = _NEVER
    for k in range(len(row)):
        least = min(least, np.float64(row[k]).view(np.int64))
    for k in range(len(row)):
        first = min(first, k if np.float64(row[k]).view(np.int64) == least else _NEVER)
    return np.uint64(first)


@subroutine()
def _merge_square(square: Array, method: int, a: Any, b: Any, count: int, sizes: Array) -> None:
    """Merge slot `b` into the earlier `a`, and move the last of `count` slots to `b`."""
    between, size_a, size_b, last = square[a, b], sizes[a], sizes[b], np.uint64(count - 1)
    for k in range(count):
        square[a, k] = merged(method, square[a, k], square[b, k], between, size_a, size_b, sizes[k])
    for k in range(count):
        square[k, a] = square[a, k]
    for k in range(count if b < last else 0):
        square[k, b] = square[b, k] = square[last, k]
    square[a, a] = square[b, b] = np.inf
    sizes[a], sizes[b] = size_a + size_b, sizes[last]


@subroutine()
def _write_tree(method: int, made: Array, places: Array, tree: Array) -> None:
    """Sort the merges by height. `made` has rows of their two nodes, heights and sizes."""
    objects = len(tree) + 1
    for step in range(len(tree)):
        height, place = made[2, step], 0
        for other in range(len(tree)):
            place += (made[2, other] < height) | ((made[2, other] == height) & (other < step))
        places[step] = place
        a, b = np.int64(made[0, step]), np.int64(made[1, step])
        a = a if a < objects else objects + places[a - objects]
        b = b if b < objects else objects + places[b - objects]
        tree[place, 0], tree[place, 1], tree[place, 3] = min(a, b), max(a, b), made[3, step]
        tree[place, 2] = np.sqrt(height) if method == WARD else height


@kernel(allocates=False)
def merge_few(matrix: Array, method: int, room: Array, tree: Array) -> None:
    """Fill the linkage matrix `tree` of up to `FEW` objects, by a chain of nearest neighbours.

    `room` has `SPARE_ROWS` more rows than there are objects, and at least as many columns.
    """
    objects = len(tree) + 1
    square, sizes, nodes, made = room[:objects], room[objects], room[objects + 1], room[-4:]
    links, length = on_stack(FEW, np.int64), 0
    _spread(matrix, method == WARD, square)
    for slot in range(objects):
        sizes[slot], nodes[slot] = 1, slot
    for step in range(objects - 1):
        count = objects - step
        if not length:  # A merge of the last slot has nothing to move.
            links[0], length = count - 1, 1
        while True:
            tip, previous = np.uint64(links[length - 1]), np.uint64(links[max(length - 2, 0)])
            nearest, height = _first_least(square[tip, :count]), square[tip, previous]
            if height <= square[tip, nearest]:
                break
            links[length], length = nearest, length + 1
        a, b = (tip, previous) if tip < previous else (previous, tip)
        _merge_square(square, method, a, b, count, sizes)
        made[0, step], made[1, step] = nodes[a], nodes[b]
        made[2, step], made[3, step] = height, sizes[a]
        nodes[a], nodes[b] = objects + step, nodes[count - 1]
        length -= 2
        for link in range(length):
            links[link] = np.int64(b) if links[link] == count - 1 else links[link]
    _write_tree(method, made, links, tree)


# Agglomeration on short lists of neighbours, with no matrix.
#
# A cluster lists some others, and all the rest are at least its `floor` away. `merged` grows with
# its first two values, so it turns floors into lower bounds as it turns values into values. Two
# clusters merge once the lists prove that neither has a nearer one.

NODE = np.dtype(
    [
        *((name, np.float64) for name in ("size", "height", "scatter", "floor", "held")),
        *((name, np.int64) for name in ("start", "stop")),
        *((name, np.int32) for name in ("parent", "left", "right", "slot", "state", "mark")),
    ]
)
# A cluster is free to look at, on the stack, waiting for a neighbour, asking for a value, or stuck
# with nothing listed below its floor.
FREE, STACKED, WAITING, ASKING, STUCK = range(5)
# Marks that hold `held` for later; 1 and 2 count the parts that will bring a value.
_HELD_EXACT, _HELD_BOUND = 3, 4
# Places in `Forest.counts`.
NODES, ENTRIES = range(2)
# A cluster asks for this many values at once.
ASKED = 3


class Forest(NamedTuple):
    """The slots, and after them the clusters merged from them, with their lists in that order."""

    nodes: Array  # Of NODE. A list is the entries from `start` to `stop`.
    others: Array  # Each entry's node, or its complement if its value is only a lower bound.
    values: Array
    counts: Array


@subroutine()
def _node_of(other: int) -> int:
    return max(other, ~other)


@subroutine()
def _refresh(nodes: Array, others: Array, values: Array, method: int, own: int) -> None:
    """Replace the listed clusters that have since merged by what they are now part of."""
    node, stale = nodes[own], False
    for entry in range(node["start"], node["stop"]):
        part = _node_of(others[entry])
        while nodes[part]["parent"] >= 0:
            part, stale = nodes[part]["parent"], True
            nodes[part]["mark"] += 1
            if nodes[part]["mark"] == 2:
                break
    if not stale:
        return
    stop = node["start"]
    for entry in range(node["start"], node["stop"]):
        part, exact, value = _node_of(others[entry]), others[entry] >= 0, values[entry]
        while nodes[part]["parent"] >= 0:
            parent = nodes[part]["parent"]
            whole, size = nodes[parent], nodes[part]["size"]
            if whole["mark"] == 2:  # The other part will come for this value.
                whole["held"], whole["mark"] = value, _HELD_EXACT if exact else _HELD_BOUND
                break
            rest = node["floor"] if whole["mark"] == 1 else whole["held"]
            value = merged(
                method, value, rest, whole["height"], size, whole["size"] - size, node["size"]
            )
            part, exact = parent, exact and whole["mark"] == _HELD_EXACT
            whole["mark"] = 0
        if nodes[part]["parent"] < 0 and (exact or value < node["floor"]):
            others[stop], values[stop] = part if exact else ~part, value
            stop += 1
    node["stop"] = stop


@subroutine()
def _compact(forest: Forest) -> None:
    nodes, others, values, counts = forest
    stop = 0
    for own in range(counts[NODES]):
        node, start = nodes[own], stop
        if node["parent"] < 0:
            for entry in range(node["start"], node["stop"]):
                others[stop], values[stop] = others[entry], values[entry]
                stop += 1
        node["start"], node["stop"] = start, stop
    counts[ENTRIES] = stop


@subroutine()
def _unite(forest: Forest, method: int, left: int, right: int, height: float) -> int:
    """Merge two clusters whose lists are fresh, and return the new node."""
    nodes, others, values, counts = forest
    a, b, own = nodes[left], nodes[right], counts[NODES]
    if counts[ENTRIES] + a["stop"] - a["start"] + b["stop"] - b["start"] > len(others):
        _compact(forest)
    node, stop, sizes = nodes[own], counts[ENTRIES], (a["size"], b["size"])
    node["size"], node["scatter"] = a["size"] + b["size"], a["scatter"] + b["scatter"] + height / 2
    node["left"], node["right"], node["slot"] = left, right, min(a["slot"], b["slot"])
    # The bound is monotone in the third cluster's size, so it is least at one end.
    floor = min(
        merged(method, a["floor"], b["floor"], height, sizes[0], sizes[1], 1.0),
        merged(method, a["floor"], b["floor"], height, sizes[0], sizes[1], 1e15),
    )
    for entry in range(b["start"], b["stop"]):
        other = nodes[_node_of(others[entry])]
        other["held"] = values[entry]
        other["mark"] = _HELD_EXACT if others[entry] >= 0 else _HELD_BOUND
    for side in (a, b):
        for entry in range(side["start"], side["stop"]):
            third, of_a = _node_of(others[entry]), side["slot"] == a["slot"]
            other = nodes[third]
            to_a, to_b = values[entry] if of_a else a["floor"], other["held"]
            if not other["mark"]:
                if not of_a:  # It was in both lists.
                    continue
                to_b = b["floor"]
            value = merged(method, to_a, to_b, height, sizes[0], sizes[1], other["size"])
            exact = of_a and others[entry] >= 0 and other["mark"] == _HELD_EXACT
            other["mark"] = 0
            if third != left and third != right and (exact or value < floor):
                others[stop], values[stop] = third if exact else ~third, value
                stop += 1
    node["height"], node["floor"], node["start"], node["stop"] = (
        height,
        floor,
        counts[ENTRIES],
        stop,
    )
    a["parent"] = b["parent"] = own
    counts[NODES], counts[ENTRIES] = own + 1, stop
    return own  # type: ignore[no-any-return]


@subroutine()
def _least(node: Any, others: Array, values: Array, apart_from: int) -> tuple[int, float]:
    """The entry with the least value, or −1 and the floor.

    Of equals it is an exact one, and never depends on the order in which threads filled the list.
    """
    best, least, first = -1, node["floor"], 2**32
    for entry in range(node["start"], node["stop"]):
        if values[entry] <= least and _node_of(others[entry]) != apart_from:
            turn: Any = np.int64(others[entry]) % 2**32
            if values[entry] < least or turn < first:
                best, least, first = entry, values[entry], turn
    return best, least


@kernel()
def merge_listed(forest: Forest, method: int) -> None:
    """Follow a chain of nearest neighbours from each cluster, and make every merge it proves."""
    nodes, others, values, counts = forest = borrowed(forest)
    stack, starts = np.empty(len(nodes), np.int64), counts[NODES]
    for own in range(starts):
        if nodes[own]["state"] != STUCK:
            nodes[own]["state"] = FREE
    for start in range(starts):
        stack[0], depth = start, int(nodes[start]["state"] == FREE)
        while depth:
            own, depth = stack[depth - 1], depth - 1
            node = nodes[own]
            if node["parent"] >= 0:
                continue
            _refresh(nodes, others, values, method, own)
            entry, height = _least(node, others, values, -1)
            if entry < 0 or others[entry] < 0:
                node["state"] = STUCK if entry < 0 else ASKING
                continue
            nearest: Any = np.int64(others[entry])
            _refresh(nodes, others, values, method, nearest)
            if height <= _least(nodes[nearest], others, values, own)[1]:
                stack[depth], depth = _unite(forest, method, own, nearest, height), depth + 1
            elif nodes[nearest]["state"] == FREE:
                node["state"], stack[depth + 1], depth = STACKED, nearest, depth + 2
            else:
                node["state"] = WAITING


@kernel()
def wanted_values(forest: Forest, method: int) -> Array:
    """Rows of (node, entry) for the lower bounds that keep a cluster from knowing its nearest.

    Their values are spoilt, and must be set.
    """
    nodes, others, values, counts = forest
    wanted, found = np.empty((ASKED * (len(nodes) + 1) // 2, 2), np.int64), 0
    for own in range(counts[NODES]):
        node = nodes[own]
        if node["parent"] >= 0 or node["state"] != ASKING:
            continue
        _refresh(nodes, others, values, method, own)
        first = found
        while found < first + ASKED:
            entry = _least(node, others, values, -1)[0]
            if entry < 0 or others[entry] >= 0:
                break
            wanted[found, 0], wanted[found, 1], values[entry] = own, entry, np.inf
            found += 1
    return wanted[:found]
