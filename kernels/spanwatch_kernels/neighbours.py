"""Nearest neighbours from blocks of the upper triangle, each read once and in order.

A pair is ordered by its rank, which stands for its dissimilarity, and then by a key, mostly
i XOR j. Both of its ends order it alike, so the outcome does not depend on the order of the blocks,
and a crowd of equals falls into many mutual pairs at once.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Array = NDArray[Any]

NEVER = np.iinfo(np.int64).max


@kernel()
def _rank(value: float) -> int:
    """Floats that are not negative order as their bits do, and integer minima vectorise."""
    return np.float64(abs(value)).view(np.int64)  # type: ignore[return-value]


@kernel()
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


@kernel()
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


@kernel()
def _insert(ranks: Array, keys: Array, i: int, rank: int, key: int) -> None:
    place = len(ranks) - 1
    while place >= 0 and (rank, key) < (ranks[place, i], keys[place, i]):
        if place + 1 < len(ranks):
            ranks[place + 1, i], keys[place + 1, i] = ranks[place, i], keys[place, i]
        ranks[place, i], keys[place, i] = rank, key
        place -= 1


@kernel()
def _any_within(row: Array, limit: int, limits: Array) -> bool:
    within = False
    for k in range(len(row)):
        within |= _rank(row[k]) <= max(limit, limits[k])
    return within


@kernel()
def shortlist(
    tile: Array, corner: tuple[int, int], names: Array, limits: Array, lists: tuple[Array, Array]
) -> None:
    """Insert each pair i < j, if it ranks within their `limits`, into the columns i and j."""
    (top, left), (ranks, keys) = corner, lists
    right = left + tile.shape[1]
    cutoffs = np.empty(right - left, np.int64)
    for j in range(left, right):
        cutoffs[j - left] = min(limits[j], ranks[-1, j])
    for i in range(top, top + len(tile)):
        row = tile[i - top]
        for start in range(max(i + 1 - left, 0), len(row), 128):
            run, cutoff = row[start : start + 128], min(limits[i], ranks[-1, i])
            if not _any_within(run, cutoff, cutoffs[start:]):
                continue
            for k in range(start, start + len(run)):
                rank, j = _rank(row[np.uint64(k)]), left + k
                if rank <= cutoff:
                    _insert(ranks, keys, i, rank, names[i] ^ names[j])
                    cutoff = min(cutoff, ranks[-1, i])
                if rank <= cutoffs[np.uint64(k)]:
                    _insert(ranks, keys, j, rank, names[i] ^ names[j])
                    cutoffs[k] = min(cutoffs[k], ranks[-1, j])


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
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
