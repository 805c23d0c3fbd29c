"""Indiscernibility of the rows of a table of integer codes, packed as bit fields of words."""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Integers = NDArray[np.int64]
Words = NDArray[np.uint64]
Unsigned = NDArray[Any]  # Words or bytes.

MOST_PILES = 2**10  # The top bits of a hash pick the pile, and the next ones the slot.
_ROW = np.uint64(2**32 - 1)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel()
def varying_bits(table: Unsigned, first: Unsigned) -> Words:
    """For each column, the bits in which some code differs from that of the row `first`."""
    # Runs of many rows fill the vectors even if the table is narrow.
    codes, width = table.reshape(-1), len(first)
    rows = max(min(1024 // (width * table.itemsize), len(table)), 1)
    firsts, bits = np.empty(rows * width, table.dtype), np.zeros(rows * width, table.dtype)
    for row in range(rows):
        for column in range(width):
            firsts[row * width + column] = first[column]
    for start in range(0, len(codes), len(bits)):
        run = codes[start : start + len(bits)]
        for k in range(len(run)):
            bits[k] |= run[k] ^ firsts[k]
    varying = np.zeros(width, np.uint64)
    for row in range(rows):
        for column in range(width):
            varying[column] |= uint64(bits[row * width + column])
    return varying


@kernel()
def pack(table: Unsigned, fields: Words, shifts: Words, edges: Integers, keys: Words) -> None:
    """Shift each code's field into the row's key. Word w takes the columns between two `edges`."""
    for word in range(keys.shape[1]):
        start, stop = uint64(edges[word]), uint64(edges[word + 1])
        for i in range(len(table)):
            key = uint64(0)
            for column in range(start, stop):
                key |= (uint64(table[i, column]) << shifts[column]) & fields[column]
            keys[i, word] = key


@kernel(inline=True)
def _mix(mixed: np.uint64, word: np.uint64) -> np.uint64:
    mixed = (mixed ^ word) * _GOLDEN
    return (mixed ^ (mixed >> uint64(32))) * _GOLDEN


@kernel()
def deal(
    keys: Words, mask: Words, decision: Words, first_row: int, records: Words, edges: Integers
) -> None:
    """Sort a block of rows into piles by hash, so that equal keys share a pile.

    A record is the row's decision and number, 32 bits each, and its key under `mask`. The piles, a
    power of two of them, come to lie in `records` between the `edges`, which start as zeros.
    """
    piles = np.empty(len(keys), np.uint16)
    # Most keys are one word. Taken apart from the rest, it skips the set-up of their loop.
    for i in range(len(keys)):
        mixed = _mix(uint64(0), keys[i, 0] & mask[0])
        for word in range(1, len(mask)):
            mixed = _mix(mixed, keys[i, word] & mask[word])
        piles[i] = (mixed >> uint64(54)) & uint64(len(edges) - 2)
        edges[piles[i]] += 1
    for pile in range(1, len(edges)):
        edges[pile] += edges[pile - 1]
    for i in range(len(keys)):
        place = uint64(edges[piles[i]] - 1)
        edges[piles[i]] = place
        records[place, 0] = uint64(first_row + i) | decision[i] << uint64(32)
        records[place, 1] = keys[i, 0] & mask[0]
        for word in range(1, len(mask)):
            records[place, 1 + word] = keys[i, word] & mask[word]


@kernel(inline=True)
def _find(records: Words, place: np.uint64, slots: NDArray[np.uint32]) -> np.uint64:
    """The first record seen with the key of the one at `place`. A slot holds a place plus one."""
    mixed, one, last = _mix(uint64(0), records[place, 1]), uint64(1), uint64(len(slots) - 1)
    for word in range(2, records.shape[1]):
        mixed = _mix(mixed, records[place, word])
    slot = (mixed >> uint64(22)) & last
    while slots[slot]:
        other = uint64(slots[slot]) - one
        different = records[place, 1] ^ records[other, 1]
        for word in range(2, records.shape[1]):
            different |= records[place, word] ^ records[other, word]
        if not different:
            return other
        slot = (slot + one) & last
    slots[slot] = place + one
    return place


@kernel()
def mark_inconsistent(
    records: Words, edges: Integers, piles: tuple[int, int], out: tuple[NDArray[np.bool_], Integers]
) -> None:
    """Clear `consistent` for the rows of `piles` whose equals do not all share one decision.

    `out` is `consistent` and `classes`, which, unless it is empty, gets each repeat's first equal.
    `edges` has a row for each block. A pile's hash table is small enough to stay in the cache.
    """
    consistent, classes = out
    for pile in range(piles[0], piles[1]):
        size, room = 0, 1
        for block in range(len(edges)):
            size += edges[block, pile + 1] - edges[block, pile]
        while room < 6 * size:
            room *= 2
        slots, repeats, found = np.zeros(room, np.uint32), np.empty((size, 2), np.uint32), 0
        for block in range(len(edges)):
            for place in range(uint64(edges[block, pile]), uint64(edges[block, pile + 1])):
                first = _find(records, uint64(place), slots)
                if first != place:
                    repeats[found, 0], repeats[found, 1] = (
                        records[place, 0] & _ROW,
                        records[first, 0] & _ROW,
                    )
                    if (records[place, 0] ^ records[first, 0]) > _ROW:
                        consistent[repeats[found, 1]] = False
                    found += 1
        for repeat in range(found if len(classes) else 0):
            classes[repeats[repeat, 0]] = repeats[repeat, 1]
        for repeat in range(found):
            if not consistent[repeats[repeat, 1]]:
                consistent[repeats[repeat, 0]] = False
