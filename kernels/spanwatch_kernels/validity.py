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

from spanwatch_kernels.jit import kernel, subroutine

Values = NDArray[Any]
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
# The atom of each object, the levels between neighbouring atoms, and the number of partitions.
Nesting = tuple[Integers, Integers, int]

LARGEST = 2**63 - 1
FEW_ATOMS = 8


@subroutine()
def _bits(value: float) -> Any:
    return np.float64(value + 0.0).view(np.int64)  # The addition turns −0.0 into 0.0.


@subroutine()
def _fill_levels(atom: int, joins: Integers, depth: int, levels: Integers) -> None:
    levels[atom] = depth
    for other in range(atom + 1, len(levels)):
        levels[other] = min(levels[other - 1], joins[other - 1])
    for other in range(atom - 1, -1, -1):
        levels[other] = min(levels[other + 1], joins[other])


@subroutine(fastmath=("reassoc", "contract", "nsz"))
def _plus(moments: tuple[float, float], value: float, counts: bool) -> tuple[float, float]:
    value = value if counts else 0.0
    return moments[0] + value, moments[1] + value * value


@subroutine(fastmath=("reassoc", "contract", "nsz"))
def _add_row(row: Values, atoms: Integers, sums: Floats, moments: Floats) -> None:
    """Add `row` to `sums`, and write its sum and sum of squares over each atom in `moments`."""
    if len(moments) > FEW_ATOMS:
        for place in range(len(moments)):
            moments[place, 0] = moments[place, 1] = 0.0
        for j in range(len(row)):
            value, atom = np.float64(row[j]), uint64(atoms[j])
            sums[j] += value
            moments[atom, 0] += value
            moments[atom, 1] += value * value
        return
    # Spelled out, the totals stay in vector registers.
    a = b = c = d = e = f = g = h = (0.0, 0.0)
    for j in range(len(row)):
        value, atom = np.float64(row[j]), atoms[j]
        sums[j] += value
        a, b = _plus(a, value, atom == 0), _plus(b, value, atom == 1)
        c, d = _plus(c, value, atom == 2), _plus(d, value, atom == 3)
        e, f = _plus(e, value, atom == 4), _plus(f, value, atom == 5)
        g, h = _plus(g, value, atom == 6), _plus(h, value, atom == 7)
    for place in range(FEW_ATOMS):
        moments[place, 0], moments[place, 1] = (a, b, c, d, e, f, g, h)[place]


@subroutine()
def _widen(row: Values, extremes: Integers) -> None:
    lowest, floor, highest = extremes[0], extremes[1], extremes[2]
    for j in range(len(row)):
        bits = _bits(row[j])
        lowest = min(lowest, bits)
        floor = min(floor, (bits - 1) & LARGEST)
        highest = max(highest, bits)
    extremes[0], extremes[1], extremes[2] = lowest, floor, highest


@kernel()
def add_rows(
    values: Values, rows: tuple[int, int], nesting: Nesting, totals: tuple[Floats, Floats, Integers]
) -> None:
    """Add condensed `rows` to `totals`.

    Those are the sums from each atom to each object; the sums and sums of squares from each
    atom's objects to later ones, by level; and the lowest bits, floor and highest bits.
    """
    atom_of, joins, depth = nesting
    by_atom, by_level, extremes = totals
    atoms = len(by_atom)
    levels, moments = np.empty(atoms, np.int64), np.empty((max(atoms, FEW_ATOMS), 2))
    offset = 0
    for i in range(rows[0], rows[1]):
        others = atom_of[i + 1 :]
        row = values[offset : offset + len(others)]
        offset += len(row)
        _widen(row, extremes)  # First, because this short loop streams from memory fastest.
        own = atom_of[i]
        _add_row(row, others, by_atom[own, i + 1 :], moments)
        _fill_levels(own, joins, depth, levels)
        for atom in range(atoms):
            by_atom[atom, i] += moments[atom, 0]
            by_level[own, levels[atom], 0] += moments[atom, 0]
            by_level[own, levels[atom], 1] += moments[atom, 1]


@kernel()
def sum_clusters(by_atom: Floats, by_level: Floats, nesting: Nesting, out: Floats) -> None:
    """Fill a column of `out` for each cluster of each partition, coarsest first.

    Its rows: size; sum of silhouette widths; sum within; squares within; sum to later outsiders.
    """
    atom_of, joins, depth = nesting
    atoms, objects = by_atom.shape
    cluster_of = np.empty(atoms, np.int64)
    sums, own, nearest = np.empty(objects), np.empty(objects), np.empty(objects)
    cluster = 0
    for partition in range(depth):
        for i in range(objects):
            sums[i], nearest[i] = 0.0, np.inf
        for atom in range(atoms):
            cluster_of[atom] = cluster
            members = 0
            for i in range(objects):
                sums[i] += by_atom[atom, i]
                members += atom_of[i] == atom
            out[0, cluster] += members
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
        for atom in range(atoms):
            for level in range(partition + 1, depth + 1):
                out[2, cluster_of[atom]] += by_level[atom, level, 0]
                out[3, cluster_of[atom]] += by_level[atom, level, 1]
            for level in range(partition + 1):
                out[4, cluster_of[atom]] += by_level[atom, level, 0]


@kernel(allocates=False)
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


@kernel(allocates=False)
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


@kernel(fastmath=("reassoc",), allocates=False)
def sum_keys(
    keys: Integers, edges: Integers, coding: tuple[int, int, int, int], sums: Floats
) -> None:
    """Fill `sums` with those of the dissimilarities behind the keys between each two `edges`."""
    floor, low, _, level_bits = coding
    for part in range(len(sums)):
        run = keys[edges[part] : edges[part + 1]]
        total = 0.0
        for j in range(len(run)):
            code = (run[j] >> level_bits) + low
            total += np.int64(code + floor if code else 0).view(np.float64)
        sums[part] = total
