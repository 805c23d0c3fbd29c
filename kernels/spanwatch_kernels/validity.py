"""Sums and ranks of dissimilarities over a chain of nested partitions.

The clusters of the finest partition are its atoms, ordered so that each coarser cluster is a run
of them. The level of a pair counts the partitions that keep it together: the pair lies within a
cluster of partition p, counted from 0 at the coarsest, when its level exceeds p. `joins[a]` is
the level between atoms a and a + 1.

Floats that are not negative sort as their bits do. The code of a dissimilarity is its bits less
`floor`, the bits just under the smallest positive one; the code of zero is 0. A key is a code
with the pair's level in its low bits, so that one sort ranks the pairs for every partition.
"""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Values = NDArray[Any]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
# The atom of each object, the levels between neighbouring atoms, and the number of partitions.
Nesting = tuple[Integers, Integers, int]

LARGEST = 2**63 - 1


@kernel(inline=True)
def _bits(value: float) -> Any:
    return np.float64(value + 0.0).view(np.int64)  # The addition turns −0.0 into 0.0.


@kernel()
def _fill_levels(atom: int, joins: Integers, depth: int, levels: Integers) -> None:
    levels[atom] = depth
    for other in range(atom + 1, len(levels)):
        levels[other] = min(levels[other - 1], joins[other - 1])
    for other in range(atom - 1, -1, -1):
        levels[other] = min(levels[other + 1], joins[other])


@kernel()
def _add_row(row: Values, sums: Floats, extremes: Integers) -> None:
    lowest, floor, highest = extremes[0], extremes[1], extremes[2]
    for j in range(len(row)):
        sums[j] += row[j]
        bits = _bits(row[j])
        lowest = min(lowest, bits)
        floor = min(floor, (bits - 1) & LARGEST)
        highest = max(highest, bits)
    extremes[0], extremes[1], extremes[2] = lowest, floor, highest


@kernel(fastmath=("contract",))
def _gather(row: Values, members: Integers, first: int) -> tuple[float, float]:
    """The sum and the sum of squares over `members`, of a row that starts at object `first`."""
    sum_0 = sum_1 = square_0 = square_1 = square_2 = square_3 = 0.0
    whole = len(members) // 4
    for step in range(whole):
        a = np.float64(row[uint64(members[4 * step] - first)])
        b = np.float64(row[uint64(members[4 * step + 1] - first)])
        c = np.float64(row[uint64(members[4 * step + 2] - first)])
        d = np.float64(row[uint64(members[4 * step + 3] - first)])
        sum_0 += a + b
        sum_1 += c + d
        square_0 += a * a
        square_1 += b * b
        square_2 += c * c
        square_3 += d * d
    for place in range(4 * whole, len(members)):
        a = np.float64(row[uint64(members[place] - first)])
        sum_0 += a
        square_0 += a * a
    return sum_0 + sum_1, square_0 + square_1 + square_2 + square_3


@kernel()
def add_rows(
    values: Values,
    rows: tuple[int, int],
    nesting: Nesting,
    grouping: tuple[Integers, Integers],
    totals: tuple[Floats, Floats, Integers],
) -> None:
    """Add condensed `rows` to `totals`.

    `grouping` lists the objects atom by atom, and where each atom starts in that list. `totals`
    holds the sums from each atom to each of the last objects; the sums and sums of squares from
    each object to the later ones, by level; and the lowest bits, the floor and the highest bits.
    """
    atom_of, joins, depth = nesting
    members, starts = grouping
    by_atom, by_level, extremes = totals
    objects, atoms = len(atom_of), len(by_atom)
    skipped = objects - by_atom.shape[1]
    levels = np.empty(atoms, np.int64)
    later = starts.copy()
    for earlier in range(rows[0]):
        later[atom_of[earlier]] += 1
    offset = 0
    for i in range(rows[0], rows[1]):
        row = values[offset : offset + objects - i - 1]
        offset += len(row)
        own = atom_of[i]
        later[own] += 1
        _add_row(row, by_atom[own, i + 1 - skipped :], extremes)
        _fill_levels(own, joins, depth, levels)
        for atom in range(atoms):
            total, squares = _gather(row, members[later[atom] : starts[atom + 1]], i + 1)
            by_atom[atom, i - skipped] += total
            by_level[i, levels[atom], 0] += total
            by_level[i, levels[atom], 1] += squares


@kernel()
def sum_clusters(
    by_atom: Floats, by_level: Floats, nesting: Nesting, starts: Integers, out: Floats
) -> None:
    """Fill a column of `out` for each cluster of each partition, coarsest first.

    Its rows: size; sum of silhouette widths; sum within; squares within; sum to later outsiders.
    """
    atom_of, joins, depth = nesting
    atoms, objects = by_atom.shape
    cluster_of = np.empty(atoms, np.int64)
    sums, own, nearest = np.zeros(objects), np.empty(objects), np.empty(objects)
    cluster = 0
    for partition in range(depth):
        nearest[:] = np.inf
        for atom in range(atoms):
            cluster_of[atom] = cluster
            out[0, cluster] += starts[atom + 1] - starts[atom]
            for i in range(objects):
                sums[i] += by_atom[atom, i]
            if atom + 1 < atoms and joins[atom] > partition:
                continue
            size = out[0, cluster]
            for i in range(objects):
                if atom_of[i] <= atom and cluster_of[atom_of[i]] == cluster:
                    own[i] = sums[i] / max(size - 1, 1.0)
                else:
                    nearest[i] = min(nearest[i], sums[i] / size)
                sums[i] = 0.0
            cluster += 1
        for i in range(objects):
            column = cluster_of[atom_of[i]]
            if out[0, column] > 1 and nearest[i] != own[i]:
                out[1, column] += (nearest[i] - own[i]) / max(nearest[i], own[i])
            for level in range(partition + 1, depth + 1):
                out[2, column] += by_level[i, level, 0]
                out[3, column] += by_level[i, level, 1]
            for level in range(partition + 1):
                out[4, column] += by_level[i, level, 0]


@kernel()
def count_codes(values: Values, floor: int, low: int, shift: int, counts: Integers) -> None:
    """Count the codes in bins of width 2^`shift` that start at `low`."""
    for j in range(len(values)):
        place = (max(_bits(values[j]) - floor, 0) - low) >> shift
        if 0 <= place < len(counts):
            counts[uint64(place)] += 1


@kernel()
def scatter_keys(
    values: Values,
    rows: tuple[int, int],
    nesting: Nesting,
    coding: tuple[int, int, int, int],
    cursors: Integers,
    keys: Integers,
) -> None:
    """Write the key of each pair in condensed `rows` at its bin's cursor, if it has a bin."""
    atom_of, joins, depth = nesting
    floor, low, shift, level_bits = coding
    levels = np.empty(len(joins) + 1, np.int64)
    offset = 0
    for i in range(rows[0], rows[1]):
        others = atom_of[i + 1 :]
        row = values[offset : offset + len(others)]
        offset += len(row)
        _fill_levels(atom_of[i], joins, depth, levels)
        for j in range(len(row)):
            code = max(_bits(row[j]) - floor, 0) - low
            place = code >> shift
            if 0 <= place < len(cursors):
                cursor = cursors[uint64(place)]
                cursors[uint64(place)] = cursor + 1
                keys[uint64(cursor)] = code << level_bits | levels[uint64(others[j])]


@kernel()
def tally_keys(keys: Integers, level_bits: int, tally: Integers) -> None:
    """Add up sorted keys by level, in three rows of `tally`.

    They hold the number of keys; the sum, over keys, of the start and stop of their tie groups;
    and the step, from the partition before, in the ties of a pair within and a pair between.
    """
    mask = (1 << level_bits) - 1
    start = 0
    for stop in range(1, len(keys) + 1):
        key = keys[uint64(stop - 1)]
        if stop < len(keys) and keys[uint64(stop)] ^ key <= mask:
            continue
        if stop - start == 1:
            tally[0, uint64(key & mask)] += 1
            tally[1, uint64(key & mask)] += start + stop
        else:
            done = start
            for end in range(start + 1, stop + 1):
                key = keys[uint64(end - 1)]
                if end == stop or keys[uint64(end)] != key:
                    tally[0, key & mask] += end - done
                    tally[1, key & mask] += (end - done) * (start + stop)
                    tally[2, key & mask] += (end - start) * (stop - end)
                    tally[2, key & mask] -= (done - start) * (stop - done)
                    done = end
        start = stop


@kernel(fastmath=("reassoc",))
def sum_keys(keys: Integers, edges: Integers, coding: tuple[int, int, int, int]) -> Floats:
    """The sum of the dissimilarities behind the keys between each two `edges`."""
    floor, low, _, level_bits = coding
    sums = np.zeros(len(edges) - 1)
    for part in range(len(sums)):
        run = keys[edges[part] : edges[part + 1]]
        total = 0.0
        for j in range(len(run)):
            code = (run[j] >> level_bits) + low
            total += np.int64(code + floor if code else 0).view(np.float64)
        sums[part] = total
    return sums
