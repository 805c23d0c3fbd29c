"""Indiscernibility of the rows of a table of integer codes, packed as bit fields of words."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Integers = NDArray[np.int64]
Words = NDArray[np.uint64]
Rows = NDArray[np.uint32]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BATCH = 256


@kernel()
def varying_bits(table: Words, first: Words) -> Words:
    """For each column, the bits in which some code differs from that of the row `first`."""
    varying = np.zeros(len(first), np.uint64)
    for i in range(len(table)):
        for column in range(len(first)):
            varying[column] |= table[i, column] ^ first[column]
    return varying


@kernel()
def pack(table: Words, fields: Words, shifts: Words, edges: Integers, keys: Words) -> None:
    """Shift each code's field into the row's key. Word w takes the columns between two `edges`."""
    for word in range(keys.shape[1]):
        start, stop = uint64(edges[word]), uint64(edges[word + 1])
        for i in range(len(table)):
            key = uint64(0)
            for column in range(start, stop):
                key |= (table[i, column] << shifts[column]) & fields[column]
            keys[i, word] = key


@kernel()
def find_firsts(keys: Words, mask: Words, slots: Rows, firsts: Rows) -> np.uint64:
    """For each row, find the first that equals it in the bits of `mask`.

    `slots` is an empty hash table of 2^n > len(keys) zeros, which come to hold rows plus one.
    The returned word means nothing, but keeps the compiler from dropping the early reads.
    """
    last, one, early = uint64(len(slots) - 1), uint64(1), uint64(0)
    for start in range(0, len(keys), _BATCH):
        batch = range(uint64(start), uint64(min(start + _BATCH, len(keys))))
        for i in batch:
            mixed = uint64(0)
            for word in range(len(mask)):
                mixed = (mixed ^ (keys[i, word] & mask[word])) * _GOLDEN
                mixed = (mixed ^ (mixed >> uint64(32))) * _GOLDEN
            firsts[i] = (mixed >> uint64(32)) & last
        # Free of branches, these reads miss the cache together instead of one by one.
        for i in batch:
            early ^= keys[min(uint64(slots[firsts[i]]), uint64(i)), 0]
        for i in batch:
            slot, first = uint64(firsts[i]), uint64(i)
            while slots[slot]:
                other, different = uint64(slots[slot]) - one, uint64(0)
                for word in range(len(mask)):
                    different |= (keys[i, word] ^ keys[other, word]) & mask[word]
                if not different:
                    first = other
                    break
                slot = (slot + one) & last
            slots[slot], firsts[i] = first + one, first
    return early


@kernel()
def mark_consistent(firsts: Rows, decision: Integers, consistent: NDArray[np.bool_]) -> None:
    """Clear `consistent` for the rows whose equals do not all share one decision."""
    for i in range(len(firsts)):
        consistent[firsts[i]] &= decision[i] == decision[firsts[i]]
    for i in range(len(firsts)):
        consistent[i] = consistent[firsts[i]]
