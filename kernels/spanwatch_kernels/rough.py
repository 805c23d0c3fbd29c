"""Indiscernibility of the rows of a table of integer codes, packed as bit fields of words."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Integers = NDArray[np.int64]
Words = NDArray[np.uint64]
Rows = NDArray[np.uint32]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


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
def find_firsts(keys: Words, mask: Words, slots: Rows, firsts: Rows) -> None:
    """For each row, find the first that equals it in the bits of `mask`.

    `slots` is an empty hash table of 2^n > len(keys) zeros, which come to hold rows plus one.
    """
    last = uint64(len(slots) - 1)
    for i in range(len(keys)):
        mixed = uint64(0)
        for word in range(len(mask)):
            mixed = (mixed ^ (keys[i, word] & mask[word])) * _GOLDEN
            mixed = (mixed ^ (mixed >> uint64(32))) * _GOLDEN
        slot = (mixed >> uint64(32)) & last
        first = uint64(i)
        while slots[slot]:
            other = uint64(slots[slot]) - uint64(1)
            different = uint64(0)
            for word in range(len(mask)):
                different |= (keys[i, word] ^ keys[other, word]) & mask[word]
            if not different:
                first = other
                break
            slot = (slot + uint64(1)) & last
        slots[slot] = first + uint64(1)
        firsts[i] = first


@kernel()
def mark_consistent(firsts: Rows, decision: Integers, consistent: NDArray[np.bool_]) -> None:
    """Clear `consistent` for the rows whose equals do not all share one decision."""
    for i in range(len(firsts)):
        consistent[firsts[i]] &= decision[i] == decision[firsts[i]]
    for i in range(len(firsts)):
        consistent[i] = consistent[firsts[i]]
