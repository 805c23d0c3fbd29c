"""One sort of the pairs for Gamma, C* and the C-index of every partition of a chain.

A histogram splits the dissimilarities, by value, into slabs that fit the budget; with memory to
spare there is one. Each slab takes a pass over the pairs, which scatters its keys into bins.
Threads then sort and tally runs of bins while those are in their caches.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.progress import report_progress
from spanwatch.core.threads import run_blocks
from spanwatch.symbolic.pairs import pair_count, row_blocks
from spanwatch.symbolic.partitions import Chain
from spanwatch.symbolic.sums import ClusterSums
from spanwatch.symbolic.sweep import Sweep
from spanwatch_kernels import validity as kernels

_BAND_PAIRS = 2**19
_RUN_KEYS = 2**16
_MOST_BANDS = 256
_MOST_BINS = 2048
_FEWEST_BINS = 16
_MOST_KEYS = 2**31  # A run's sums of ranks then fit int64.
_MOST_PASSES = 1000

Coding = tuple[int, int, int, int]  # The floor, a slab's `low` and `shift`, and the level's bits.


class Ranks:
    """Totals over the pairs, which are added in ascending order.

    `marks` are the counts, from 0 to all pairs, of the smallest and largest whose sums are wanted.
    """

    def __init__(self, marks: Integers, levels: int) -> None:
        self.marks, self.pairs, self.done = marks, int(marks[-1]), 0
        self._stretches = np.zeros(len(marks) - 1)  # The sum between each two marks.
        # The rows of `tally_keys`, as Python's integers, which do not overflow.
        self._tally: NDArray[Any] = np.zeros((3, levels), object)

    def add_run(self, tally: NDArray[Any], first: int, sums: Floats) -> None:
        """Add the tally of the next pairs, and their sums in the stretches from `first`."""
        tally = tally.astype(object)
        tally[1] += 2 * self.done * tally[0]
        self._tally += tally
        self._stretches[first : first + len(sums)] += sums
        self.done += tally[0].sum()

    def add_tied(self, by_level: Integers, value: float) -> None:
        """Add all the pairs of the next `value`."""
        counts: NDArray[Any] = by_level.astype(object)
        size, between = counts.sum(), counts.cumsum()
        tally = np.array([counts, counts * size, np.diff(between * (size - between), prepend=0)])
        self.add_run(tally, 0, value * np.diff(self.marks.clip(self.done, self.done + size)))

    def gamma(self) -> Floats:
        """Each partition's Gamma, from the ranks of its pairs between clusters."""
        between, spans, ties = self._tally.cumsum(axis=1)[:, :-1]
        # Each pair adds those below it less those above. Within one side these cancel.
        surplus = spans - between * self.pairs
        untied = between * (self.pairs - between) - ties
        return np.array([a / b if b else np.nan for a, b in zip(surplus, untied, strict=True)])

    def place(self, sums: Floats, counts: Integers) -> Floats:
        """Where sums of `counts` pairs lie from the smallest possible, 0, to the largest, 1."""
        places = self.marks.searchsorted(counts)
        # The marks are symmetric, so that they serve from both ends.
        least = np.append(0, self._stretches.cumsum())[places]
        most = np.append(0, self._stretches[::-1].cumsum())[places]
        defined = (counts < self.pairs) & (most > least)
        return np.where(defined, ((sums - least) / (most - least)).clip(0, 1), np.nan)


class _Slab(NamedTuple):
    """Bins of width 2^`shift` from the code `low`, and each band's count in each."""

    low: int
    shift: int
    counts: Integers


def bytes_to_rank(objects: int) -> int:
    """The least memory for `rank_pairs`: a few rows, and enough to end in reasonable time."""
    return 8 * (pair_count(objects) // _MOST_PASSES + 4 * objects)


def rank_pairs(sweep: Sweep, chain: Chain, sums: ClusterSums) -> Ranks:
    """Sort all pairs, in O(N² log N), unless they are all equal."""
    counts = np.concatenate(([0], sums.pair_counts, sums.total(sums.pair_counts)))
    marks = np.unique(np.concatenate((counts, pair_count(sweep.pairs.objects) - counts)))
    ranks = Ranks(marks, len(chain.rows) + 1)
    if sums.lowest < sums.highest:
        sorter = _Sorter(sweep, chain, sums.floor, ranks)
        for slab in sorter.slabs(0, sums.highest - sums.floor + 1):
            sorter.add(slab)
    return ranks


class _Sorter:
    """Feeds the pairs to `ranks`, a slab at a time."""

    def __init__(self, sweep: Sweep, chain: Chain, floor: int, ranks: Ranks) -> None:
        self._sweep, self._nesting, self._floor, self._ranks = sweep, chain.nesting, floor, ranks
        objects, pairs = sweep.pairs.objects, ranks.pairs
        self._bands = row_blocks(objects, max(_BAND_PAIRS, pairs // _MOST_BANDS))
        self._levels, self._level_bits = len(chain.rows) + 1, len(chain.rows).bit_length()
        room = sweep.room(bytes_to_rank(objects), f"ranking the pairs of {objects:,} objects")
        # A tenth of the room is left for the histograms and the cursors.
        bins = min(_MOST_BINS, pairs // 256, room // (512 * len(self._bands)))
        self._bin_bits = int(max(bins, _FEWEST_BINS)).bit_length() - 1
        self._keys = np.empty(int(min(0.9 * room // 8, _MOST_KEYS, pairs)), np.int64)

    def slabs(self, low: int, width: int) -> Iterator[_Slab]:
        """Cover `width` codes from `low` with slabs that fit the budget or hold one value."""
        shift = max((width - 1).bit_length() - self._bin_bits, 0)
        counts = self._histogram(low, shift, ((width - 1) >> shift) + 1)
        stops = counts.sum(axis=0).cumsum()
        most_bins = (1 << (63 - self._level_bits)) >> shift  # A key must hold code and level.
        done = 0
        while done < stops[-1]:
            first = int(stops.searchsorted(done, "right"))
            stop = min(int(stops.searchsorted(done + len(self._keys), "right")), first + most_bins)
            start = low + (first << shift)
            if stop == first and shift:
                yield from self.slabs(start, 1 << shift)
            else:
                yield _Slab(start, shift, counts[:, first : max(stop, first + 1)])
            done = stops[max(stop - 1, first)]

    def _histogram(self, low: int, shift: int, bins: int) -> Integers:
        def count(band: range) -> Integers:
            counts = np.zeros(bins, np.int64)
            for values, _ in self._sweep.pieces(band):
                kernels.count_codes(values, self._floor, low, shift, counts)
            return counts

        return np.array(run_blocks(count, self._bands, self._sweep.workers, "counting pairs"))

    def add(self, slab: _Slab) -> None:
        """Rank the slab's pairs after all those added before."""
        coding = self._floor, slab.low, slab.shift, self._level_bits
        edges = np.append(0, slab.counts.sum(axis=0).cumsum())
        if edges[-1] > len(self._keys):
            self._add_tied(coding)
        else:
            cursors = np.ascontiguousarray(edges[:-1] + slab.counts.cumsum(axis=0) - slab.counts)
            bands = list(zip(self._bands, cursors, strict=True))
            run_blocks(lambda band: self._scatter(coding, *band), bands, self._sweep.workers)
            self._add_sorted(coding, edges)
        report_progress("ranking pairs", self._ranks.done, self._ranks.pairs)

    def _scatter(self, coding: Coding, band: range, cursors: Integers) -> None:
        for values, rows in self._sweep.pieces(band):
            kernels.scatter_keys(values, rows, self._nesting, coding, cursors, self._keys)

    def _add_sorted(self, coding: Coding, edges: Integers) -> None:
        marks = self._ranks.marks - self._ranks.done

        def tally(run: tuple[int, int]) -> tuple[Integers, int, Floats]:
            start, stop = run
            keys = self._keys[start:stop]
            keys.sort()
            by_level = np.zeros((3, self._levels), np.int64)
            kernels.tally_keys(keys, self._level_bits, by_level)
            first, last = marks.searchsorted((start + 1, stop)).tolist()
            stretches = marks[first - 1 : last + 1].clip(start, stop) - start
            return by_level, first - 1, _sum_keys(keys, stretches, coding)

        starts = edges[edges.searchsorted(np.arange(0, edges[-1], _RUN_KEYS))].tolist()
        runs = list(pairwise(sorted({*starts, int(edges[-1])})))
        for totals in run_blocks(tally, runs, self._sweep.workers):
            self._ranks.add_run(*totals)

    def _add_tied(self, coding: Coding) -> None:
        """More pairs share one value than fit. They need no sort, only a count by level."""
        by_level = np.zeros(self._levels, np.int64)
        for band in row_blocks(self._sweep.pairs.objects, min(len(self._keys), _BAND_PAIRS)):
            cursor = np.zeros(1, np.int64)
            self._scatter(coding, band, cursor)
            by_level += np.bincount(self._keys[: cursor[0]], minlength=self._levels)
        (value,) = _sum_keys(np.zeros(1, np.int64), np.arange(2), coding)
        self._ranks.add_tied(by_level, value)


def _sum_keys(keys: Integers, edges: Integers, coding: Coding) -> Floats:
    sums = np.empty(len(edges) - 1)
    kernels.sum_keys(keys, edges, coding, sums)
    return sums
