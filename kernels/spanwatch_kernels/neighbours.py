"""Nearest neighbours from blocks of the upper triangle, each read once and in order.

A pair is ordered by its rank, which stands for its dissimilarity, and then by a key, mostly
i XOR j. Both of its ends order it alike, so the outcome does not depend on the order of the blocks,
and a crowd of equals falls into many mutual pairs at once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.intrinsics import borrowed
from spanwatch_kernels.jit import kernel, subroutine

Array = NDArray[Any]
# Each object's ranks and keys, the rank beyond which it takes no more, and how many it holds.
# A list that is full keeps its nearer half, which is quicker than keeping it in order.
Lists = tuple[Array, Array, Array, Array]

NEVER = np.iinfo(np.int64).max


@subroutine()
def _rank(value: float) -> int:
    """Floats that are not negative order as their bits do, and integer minima vectorise."""
    return np.float64(abs(value)).view(np.int64)  # type: ignore[return-value]


@subroutine()
def _lower_row(row: Array, ranks: Array) -> int:
    least = NEVER
    for k in range(len(row)):
        rank = _rank(row[k])
        least, ranks[k] = min(least, rank), min(ranks[k], rank)
    return least


@kernel()
def lower(values: Array, rows: tuple[int, int], ranks: Array, partners: Array) -> None:
    """Lower each object's rank to its nearest pair's, and name its first nearest if that is later.

    A mutual pair is found from its earlier end, so columns need no partners; that halves the work.
    """
    stop = 0
    for i in range(rows[0], rows[1]):
        start, stop = stop, stop + len(ranks) - i - 1
        row = values[start:stop]
        least = _lower_row(row, ranks[i + 1 :])
        if least <= ranks[i]:
            first = len(row)
            for k in range(len(row)):
                first = min(first, k if _rank(row[k]) == least else NEVER)
            ranks[i], partners[i] = least, i + 1 + first


@kernel()
def pair_up(ranks: Array, partners: Array) -> Array:
    """For each object, the earlier one to merge with, or −1: each is as near as the other has."""
    firsts = np.full(len(ranks), -1)
    for i, j in enumerate(partners):
        if j != NEVER and ranks[i] == ranks[j] and firsts[i] < 0 and firsts[j] < 0:
            firsts[j] = i
    return firsts


@subroutine()
def _offer_row(row: Array, i: int, groups: Array, ranks: Array, keys: Array) -> None:
    first = i + 1
    group, others, their_ranks, their_keys = groups[i], groups[first:], ranks[first:], keys[first:]
    # The lean loop goes first: it keeps more reads from main memory in flight.
    least = ranks[i]
    for k in range(len(row)):
        least = min(least, _rank(row[k]) if others[k] != group else NEVER)
    least_key = keys[i] if least == ranks[i] else NEVER
    for k in range(len(row)):
        rank, key = _rank(row[k]) if others[k] != group else NEVER, i ^ (first + k)
        least_key = min(least_key, key if rank == least else NEVER)
        old_rank, old_key = their_ranks[k], their_keys[k]
        if (rank < old_rank) | ((rank == old_rank) & (key < old_key)):
            their_ranks[k], their_keys[k] = rank, key
    ranks[i], keys[i] = least, least_key


@kernel()
def offer(values: Array, rows: tuple[int, int], groups: Array, ranks: Array, keys: Array) -> None:
    """Lower each object's (rank, key) to that of its nearest pair with another group."""
    stop = 0
    for i in range(rows[0], rows[1]):
        start, stop = stop, stop + len(groups) - i - 1
        _offer_row(values[start:stop], i, groups, ranks, keys)


@subroutine()
def _select(ranks: Array, keys: Array, wanted: int) -> None:
    """Move the `wanted` least (rank, key) to the front, with the greatest of them last."""
    low, high = 0, len(ranks) - 1
    while low < high:
        middle = (low + high) // 2
        rank, key, split = ranks[middle], keys[middle], np.uint64(low)
        ranks[middle], keys[middle] = ranks[high], keys[high]
        for k in range(np.uint64(low), np.uint64(high)):  # Always swaps, so it never branches.
            own_rank, own_key = ranks[k], keys[k]
            ranks[k], keys[k] = ranks[split], keys[split]
            ranks[split], keys[split] = own_rank, own_key
            split += np.uint64((own_rank < rank) | ((own_rank == rank) & (own_key < key)))
        ranks[high], keys[high] = ranks[split], keys[split]
        ranks[split], keys[split] = rank, key
        place: Any = np.int64(split)
        low, high = place + 1 if place < wanted else low, place - 1 if place + 1 >= wanted else high


@subroutine()
def _halve(lists: Lists, i: Any) -> None:
    ranks, keys, cutoffs, counts = lists
    half = ranks.shape[1] // 2
    _select(ranks[i, : counts[i]], keys[i, : counts[i]], half)
    cutoffs[i], counts[i] = ranks[i, half - 1], half


@kernel()
def finish_lists(lists: Lists) -> None:
    """Keep the nearer half of each list, its farthest last, and close up the gaps between them."""
    ranks, keys = lists[0], lists[1]
    half, flat_ranks, flat_keys = ranks.shape[1] // 2, ranks.reshape(-1), keys.reshape(-1)
    for i in range(len(ranks)):
        _halve(lists, i)
        for k in range(half):
            flat_ranks[i * half + k], flat_keys[i * half + k] = ranks[i, k], keys[i, k] ^ i


@subroutine()
def _mark_within(row: Array, cutoff: int, cutoffs: Array, marks: Array) -> None:
    for k in range(len(row)):
        marks[k] = _rank(row[k]) <= max(cutoff, cutoffs[k])
    for k in range(len(row), len(marks)):
        marks[k] = 0


@kernel()
def shortlist(tile: Array, corner: tuple[int, int], lists: Lists) -> None:
    """Insert each pair i < j of a tile into the lists of i and of j, where it is near enough."""
    tile, lists = borrowed((tile, lists))
    (top, left), (ranks, keys, cutoffs, counts), width = corner, lists, tile.shape[1]
    # Few pairs are near enough. They are marked in vectors, and the marks read eight at a time.
    words, found = np.empty(width // 8 + 1, np.uint64), np.empty(width + 8, np.int64)
    marks = words.view(np.uint8)
    marked = np.empty(len(words), np.int64)
    for i in range(top, min(top + len(tile), left + width - 1)):
        first = max(i + 1, left)
        row = tile[i - top, first - left :]
        _mark_within(row, cutoffs[i], cutoffs[first:], marks)
        runs = count = 0
        for word in range(len(words)):  # Neither loop branches on a mark.
            marked[np.uint64(runs)] = word
            runs += words[word] != 0
        for run in range(runs):
            for k in range(8 * marked[run], 8 * marked[run] + 8):
                found[np.uint64(count)] = k
                count += marks[np.uint64(k)]
        for k in found[:count]:
            rank, j = _rank(row[np.uint64(k)]), first + k
            for own in (np.uint64(i), np.uint64(j)):
                held = np.uint64(counts[own])
                ranks[own, held], keys[own, held] = rank, i ^ j
                counts[own] += rank <= cutoffs[own]
                if counts[own] == ranks.shape[1]:
                    _halve(lists, np.int64(own))


@kernel()
def offer_groups(values: Array, first_row: int, groups: Array, ranks: Array, keys: Array) -> None:
    """Lower (rank, key)[a, b] to the nearest pair i < j from group a to b; the key is i N + j."""
    objects, i, start = len(groups), first_row, 0
    row_ranks = np.empty(objects, np.int64)
    while start < len(values):
        row, others = values[start : start + objects - i - 1], groups[i + 1 :]
        own_ranks, own_keys = ranks[groups[i]], keys[groups[i]]
        for k in range(len(row)):
            row_ranks[k] = _rank(row[k])
        for k in range(len(row)):
            rank, other = row_ranks[k], np.uint64(others[k])
            if rank < own_ranks[other]:
                own_ranks[other], own_keys[other] = rank, i * objects + i + 1 + k
        i, start = i + 1, start + len(row)


@kernel()
def join_groups(groups: Array, partners: Array, distances: Array) -> Array:
    """Join each group along its shortest edge, renumber `groups`, and return the edges used."""
    count = 0
    shortest = np.full(len(groups), -1)
    for i, group in enumerate(groups):
        count = max(count, group + 1)
        if shortest[group] < 0 or distances[i] < distances[shortest[group]]:
            shortest[group] = i
    parents, edges, joined = np.arange(count), np.empty((count, 3)), 0
    for group in range(count):
        i = shortest[group]
        other = _root(parents, groups[partners[i]])
        if other != group:  # Else the edge closes a cycle, whose edges are all equally long.
            parents[group] = other
            edges[joined, 0], edges[joined, 1], edges[joined, 2] = i, partners[i], distances[i]
            joined += 1
    numbers, seen = np.zeros(count, np.int64), 0
    for i in range(len(groups)):
        root = _root(parents, groups[i])
        if numbers[root] == 0:
            numbers[root] = seen = seen + 1
        groups[i] = numbers[root] - 1
    return edges[:joined]


@kernel()
def join_listed(
    neighbours: Array, lengths: Array, bounds: Array, groups: Array, places: Array
) -> tuple[Array, Array]:
    """Join groups along every edge that the lists prove to be the shortest out of its group.

    Object i lists `neighbours[i]` by ascending `lengths[i]`, of which the first `places[i]` are in
    its group. Any other object outside its group is at least `bounds[i]` away. `groups` names each
    object's group by a member. It and `places` are updated. Returns the edges used, and each
    group's shortest listed edge.
    """
    objects, listed = neighbours.shape
    edges, joined = np.empty((objects - 1, 3)), 0
    unlisted, least = np.full(objects, np.inf), np.full(objects, np.inf)
    shortest, offering = np.empty(objects, np.uint32), np.empty(objects + 1, np.uint32)
    active, count = np.empty(objects, np.uint32), 0
    for k in range(objects):  # Most choices are a toss-up, so they are selections, not branches.
        own, spent = np.uint64(groups[k]), places[k] == listed
        unlisted[own] = min(unlisted[own], bounds[k] if spent else np.inf)
        active[count], count = k, count + (not spent)
    while True:
        kept = offers = proven = 0
        for i in active[:count]:
            group, place = np.uint32(groups[i]), places[i]
            while place < listed and groups[np.uint32(neighbours[i, place])] == groups[i]:
                place += 1
            places[i] = place
            if place == listed:
                unlisted[group] = min(unlisted[group], bounds[i])
                continue
            length, record = lengths[i, place], least[group]
            active[kept], kept = i, kept + 1
            offering[offers], offers = group, offers + (record == np.inf)
            shortest[group] = i if length < record else shortest[group]
            least[group] = min(length, record)
        for group in offering[:offers]:
            proven += least[group] <= unlisted[group]
        if not proven:
            return edges[:joined], least
        proven = 0
        for group in offering[:offers]:
            offering[proven], proven = group, proven + (least[group] <= unlisted[group])
            least[group] = np.inf
        for group in offering[:proven]:
            i = shortest[group]
            j = np.int64(neighbours[i, places[i]])
            other = _root(groups, j)
            if other != group:  # Else the edge closes a cycle, whose edges are all equally long.
                groups[group], unlisted[other] = other, min(unlisted[group], unlisted[other])
                edges[joined, 0], edges[joined, 1], edges[joined, 2] = i, j, lengths[i, places[i]]
                joined += 1
        for group in offering[:proven]:
            groups[group] = _root(groups, np.int64(group))
        for k in range(objects):
            groups[k] = groups[np.uint64(groups[k])]
        count = kept


@subroutine()
def _root(parents: Array, node: Any) -> Any:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
