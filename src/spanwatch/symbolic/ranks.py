"""One sort of the pairs for Gamma, C* and the C-index of every partition of a chain.

A histogram splits the dissimilarities, by value, into slabs that fit the budget; with memory to
spare there is one. Each slab takes a pass over the pairs, which scatters its keys into bins.
Threads then sort and tally runs of bins while those are in their caches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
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


@dataclass(frozen=True, eq=False)
class Ranks:
    """What the order of the dissimilarities says of a chain."""

    gamma: Floats
    marks: Integers
    stretches: Floats  # The sum of the sorted dissimilarities between each two marks.

    def place(self, sums: Floats, counts: Integers) -> Floats:
        """Where sums of `counts` pairs lie from the smallest possible, 0, to the largest, 1."""
        places = self.marks.searchsorted(counts)
        # The marks are symmetric, so that they serve from both ends.
        least = np.append(0, self.stretches.cumsum())[places]
        most = np.append(0, self.stretches[::-1].cumsum())[places]
        defined = (counts < self.marks[-1]) & (most > least)
        return np.where(defined, ((sums - least) / (most - least)).clip(0, 1), np.nan)


class _Slab(NamedTuple):
    """Bins of width 2^`shift` from the code `low`, and each band's count in each."""

    low: int
    shift: int
    counts: Integers


def rank_pairs(sweep: Sweep, chain: Chain, sums: ClusterSums) -> Ranks:
    """Sort all pairs, in O(N² log N), and count with integers that cannot overflow."""
    pairs = pair_count(sweep.pairs.objects)
    within = sums.total(sums.pair_counts)
    counts = np.concatenate(([0], sums.pair_counts, within))
    marks = np.unique(np.concatenate((counts, pairs - counts)))
    if sums.lowest == sums.highest:
        return Ranks(np.full(len(within), np.nan), marks, np.zeros(len(marks) - 1))
    sorter = _Sorter(sweep, chain, sums.floor, marks)
    for slab in sorter.slabs(0, sums.highest - sums.floor + 1):
        sorter.add(slab)
    # Ranks among the pairs within cancel, which leaves Γ₊ − Γ₋.
    surplus = list(accumulate(sorter.above_less_below[:0:-1]))[::-1]
    untied = [
        count * (pairs - count) - tied
        for count, tied in zip(within.tolist(), accumulate(sorter.tie_steps), strict=False)
    ]
    gamma = [
        top / bottom if bottom else np.nan for top, bottom in zip(surplus, untied, strict=True)
    ]
    return Ranks(np.array(gamma), marks, sorter.stretches)


class _Sorter:
    """Running totals over the slabs, which come in ascending order."""

    def __init__(self, sweep: Sweep, chain: Chain, floor: int, marks: Integers) -> None:
        self._sweep, self._chain, self._floor, self._marks = sweep, chain, floor, marks
        self._pairs = pairs = int(marks[-1])
        self._bands = row_blocks(sweep.pairs.objects, max(_BAND_PAIRS, pairs // _MOST_BANDS))
        self._level_bits = len(chain.rows).bit_length()
        least = 8 * (pairs // _MOST_PASSES + 4 * sweep.pairs.objects)
        room = sweep.room(least, f"ranking the pairs of {sweep.pairs.objects:,} objects")
        bins = min(_MOST_BINS, pairs // 256, room // (512 * len(self._bands)))
        self._bin_bits = int(max(bins, _FEWEST_BINS)).bit_length() - 1
        self._capacity = int(min(0.9 * room // 8, _MOST_KEYS))
        self._keys = np.empty(min(self._capacity, pairs), np.int64)
        self._done = 0
        # By level, as Python's integers.
        self.above_less_below: NDArray[Any] = np.zeros(len(chain.rows) + 1, object)
        self.tie_steps: NDArray[Any] = np.zeros(len(chain.rows) + 1, object)
        self.stretches = np.zeros(len(marks) - 1)

    def slabs(self, low: int, width: int) -> Iterator[_Slab]:
        """Cover `width` codes from `low` with slabs that fit the budget or hold one value."""
        shift = max((width - 1).bit_length() - self._bin_bits, 0)
        counts = self._histogram(low, shift, ((width - 1) >> shift) + 1)
        stops = counts.sum(axis=0).cumsum()
        most_bins = (1 << (63 - self._level_bits)) >> shift  # A key must hold code and level.
        done = 0
        while done < stops[-1]:
            first = int(stops.searchsorted(done, "right"))
            stop = min(int(stops.searchsorted(done + self._capacity, "right")), first + most_bins)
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
        size = int(slab.counts.sum())
        if size > self._capacity:
            self._add_tied(coding, size)
        else:
            self._add_sorted(coding, slab.counts)
        self._done += size
        report_progress("ranking pairs", self._done, self._pairs)

    def _add_sorted(self, coding: tuple[int, int, int, int], counts: Integers) -> None:
        edges = np.append(0, counts.sum(axis=0).cumsum())
        cursors = np.ascontiguousarray(edges[:-1] + counts.cumsum(axis=0) - counts)

        def scatter(number: int) -> None:
            own = cursors[number]
            for values, rows in self._sweep.pieces(self._bands[number]):
                kernels.scatter_keys(values, rows, self._chain.nesting, coding, own, self._keys)

        run_blocks(scatter, range(len(self._bands)), self._sweep.workers)
        ends = edges[edges.searchsorted(np.arange(0, edges[-1], _RUN_KEYS))].tolist()
        runs = list(pairwise(sorted({*ends, int(edges[-1])})))
        tallies = run_blocks(lambda run: self._tally(coding, *run), runs, self._sweep.workers)
        for (start, _), (tally, first, sums) in zip(runs, tallies, strict=True):
            keys, spans, tie_steps = tally.astype(object)
            self.above_less_below += keys * (self._pairs - 2 * (self._done + start)) - spans
            self.tie_steps += tie_steps
            self.stretches[first : first + len(sums)] += sums

    def _tally(
        self, coding: tuple[int, int, int, int], start: int, stop: int
    ) -> tuple[Integers, int, Floats]:
        keys = self._keys[start:stop]
        keys.sort()
        tally = np.zeros((3, len(self.tie_steps)), np.int64)
        kernels.tally_keys(keys, self._level_bits, tally)
        marks = self._marks - (self._done + start)
        first, last = marks.searchsorted((1, len(keys))).tolist()
        edges = marks[first - 1 : last + 1].clip(0, len(keys))
        return tally, first - 1, kernels.sum_keys(keys, edges, coding)

    def _add_tied(self, coding: tuple[int, int, int, int], size: int) -> None:
        """More pairs share one value than fit. They need no sort, only a count by level."""
        objects = self._sweep.pairs.objects
        counts = np.zeros(len(self.tie_steps), np.int64)
        for band in row_blocks(objects, min(self._capacity, _BAND_PAIRS)):
            cursor = np.zeros(1, np.int64)
            for values, rows in self._sweep.pieces(band):
                kernels.scatter_keys(values, rows, self._chain.nesting, coding, cursor, self._keys)
            counts += np.bincount(self._keys[: cursor[0]], minlength=len(counts))
        keys: NDArray[Any] = counts.astype(object)
        between = keys.cumsum()
        self.above_less_below += keys * (self._pairs - 2 * self._done - size)
        self.tie_steps += np.diff(between * (size - between), prepend=0)
        (value,) = kernels.sum_keys(np.zeros(1, np.int64), np.arange(2), coding)
        self.stretches += value * np.diff(self._marks.clip(self._done, self._done + size))
