"""One pass over the pairs for the sums behind W, B, the silhouettes and Calinski-Harabasz."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.errors import InputError
from spanwatch.core.progress import report_progress
from spanwatch.core.threads import run_blocks
from spanwatch.symbolic.pairs import StoredPairs, row_blocks
from spanwatch.symbolic.partitions import Chain
from spanwatch.symbolic.sweep import Sweep
from spanwatch_kernels import validity as kernels

Number = TypeVar("Number", np.float64, np.int64)

_BAND_PAIRS = 2**19
_INFINITY_BITS = 0x7FF << 52


@dataclass(frozen=True, eq=False)
class ClusterSums:
    """Sums for each cluster of each partition of a chain, and the range of the dissimilarities."""

    firsts: Integers  # Where each partition's clusters start in the arrays below.
    sizes: Floats
    widths: Floats  # Of the members' silhouettes.
    within: Floats
    squares: Floats  # Of the dissimilarities within.
    between: Floats  # A pair between two clusters counts for one of them.
    all_squares: float
    lowest: int  # The bits of the smallest dissimilarity,
    floor: int  # those just under the smallest positive one,
    highest: int  # and those of the largest.

    @property
    def pair_counts(self) -> Integers:
        """The number of pairs within each cluster."""
        sizes = self.sizes.astype(np.int64)
        return sizes * (sizes - 1) // 2

    def total(self, by_cluster: NDArray[Number]) -> NDArray[Number]:
        """Add a quantity over the clusters of each partition."""
        return np.add.reduceat(by_cluster, self.firsts)


def bytes_to_sum(objects: int, atoms: int, partitions: int) -> int:
    """The least memory for `cluster_sums`: the tables of the total and of one band."""
    return 16 * atoms * (objects + 2 * (partitions + 1))


def cluster_sums(sweep: Sweep, chain: Chain) -> ClusterSums:
    """Read every pair once, and refuse values that are no dissimilarities."""
    by_atom, by_level, extremes = _object_sums(sweep, chain)
    lowest, floor, highest = extremes.T.tolist()
    if min(lowest) < 0 or max(highest) >= _INFINITY_BITS:
        if isinstance(sweep.pairs, StoredPairs):
            sweep.pairs.require_valid()
        raise InputError("a dissimilarity is NaN, infinite or negative")
    stops = chain.clusters.cumsum()
    table = np.zeros((5, stops[-1]))
    kernels.sum_clusters(by_atom, by_level, chain.nesting, table)
    sizes, widths, within, squares, between = table
    return ClusterSums(
        firsts=stops - chain.clusters,
        sizes=sizes,
        widths=widths,
        within=within,
        squares=squares,
        between=between,
        all_squares=by_level[:, :, 1].sum(),
        lowest=min(lowest),
        floor=min(*floor, max(highest)),
        highest=max(highest),
    )


def _object_sums(sweep: Sweep, chain: Chain) -> tuple[Floats, Floats, Integers]:
    """The totals of `add_rows`, with the extremes of each band.

    The bands, and the order in which they are added, depend on neither workers nor memory.
    """
    objects, atoms, levels = len(chain.atom_of), len(chain.joins) + 1, len(chain.rows) + 1
    bands = row_blocks(objects, max(_BAND_PAIRS, 40 * atoms * objects))
    least = bytes_to_sum(objects, atoms, levels - 1)
    room = sweep.room(least, f"summing from {objects:,} objects to {atoms:,} clusters")
    at_once = int(min(2 * room // least - 1, 8 * sweep.workers, len(bands)))
    # The first of each is the total, and the others serve one band at a time.
    by_atom = np.zeros((1 + at_once, atoms, objects))
    by_level = np.zeros((1 + at_once, atoms, levels, 2))
    extremes = np.full((len(bands), 3), [kernels.LARGEST, kernels.LARGEST, 0])

    def add_band(number: int) -> int:
        part = 1 + number % at_once
        by_atom[part] = by_level[part] = 0
        totals = by_atom[part], by_level[part], extremes[number]
        for values, rows in sweep.pieces(bands[number]):
            kernels.add_rows(values, rows, chain.nesting, totals)
        return part

    for first in range(0, len(bands), at_once):
        wave = range(first, min(first + at_once, len(bands)))
        for part in run_blocks(add_band, wave, sweep.workers):
            by_atom[0] += by_atom[part]
            by_level[0] += by_level[part]
        report_progress("cluster sums", wave.stop, len(bands))
    return by_atom[0], by_level[0], extremes
