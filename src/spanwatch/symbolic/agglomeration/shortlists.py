"""Each cluster's few nearest, kept between rounds so that a round recomputes only what changed."""

from itertools import pairwise

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.core.threads import run_blocks
from spanwatch.symbolic.agglomeration.clusters import ClusterPairs, chunks
from spanwatch.symbolic.agglomeration.nearest import Least
from spanwatch_kernels import neighbours as kernels

LENGTH = 6
# The key of an entry that names nobody: whoever is not listed before it is at least that far.
_UNKNOWN = -1


class Shortlists:
    """Columns of (rank, key) in ascending order, one for each cluster, found by its name."""

    def __init__(self, objects: int) -> None:
        self._ranks = np.full((LENGTH, objects), kernels.NEVER)
        self._keys = np.full((LENGTH, objects), _UNKNOWN)

    def forget(self, merged: Integers, names: Integers) -> Booleans:
        """Strike out the `merged` clusters, and say which of `names` must be searched anew."""
        stale = np.zeros(self._keys.shape[1], bool)
        stale[merged] = True
        self._strike(stale, names)
        stale[names] |= self._keys[0, names] == _UNKNOWN
        self._strike(stale, names)  # The search offers these again.
        self._ranks[:, stale], self._keys[:, stale] = kernels.NEVER, _UNKNOWN
        return stale[names]

    def search(self, clusters: ClusterPairs, names: Integers, stale: int, workers: int) -> None:
        """Offer every pair of clusters that has one among the first `stale`."""
        least, limits = Least(LENGTH, len(names)), self._ranks[-1, names]
        room = max(clusters.tile_values, clusters.tile_height)

        def search_band(rows: range) -> None:
            scratch = np.empty(room)
            for columns in chunks(range(rows.start + 1, len(names)), room // len(rows)):
                tile, corner = clusters.tile(rows, columns, scratch), (rows.start, columns.start)
                kernels.shortlist(tile, corner, names, limits, least.own())

        marks = np.arange(0, clusters.starts[stale], clusters.tile_height)
        edges = np.union1d(clusters.starts.searchsorted(marks), [stale]).tolist()
        run_blocks(search_band, [range(*edge) for edge in pairwise(edges)], workers, "neighbours")
        for ranks, keys in least.each():
            both = (
                np.vstack([self._ranks[:, names], ranks]),
                np.vstack([self._keys[:, names], keys]),
            )
            self._keep(names, *both)

    def mutual(self, names: Integers) -> Floats:
        """Rows of (place in `names`, later place, dissimilarity) of mutually nearest clusters."""
        keys, places = self._keys[0, names], np.empty(self._keys.shape[1], np.int64)
        places[names] = own = np.arange(len(names))
        partners = np.where(keys == _UNKNOWN, own, places[np.maximum(keys, 0) ^ names])
        firsts = np.flatnonzero((partners[partners] == own) & (own < partners))
        distances = self._ranks[0, names[firsts]].view(np.float64)
        return np.column_stack([firsts, partners[firsts], distances])

    def _strike(self, struck: Booleans, names: Integers) -> None:
        ranks, keys = self._ranks[:, names], self._keys[:, names]
        gone = (keys != _UNKNOWN) & struck[np.maximum(keys, 0) ^ names]
        self._keep(names, np.where(gone, ranks[-1], ranks), np.where(gone, _UNKNOWN, keys))

    def _keep(self, names: Integers, ranks: Integers, keys: Integers) -> None:
        order = np.lexsort((keys, ranks), axis=0)[:LENGTH]
        self._ranks[:, names] = np.take_along_axis(ranks, order, axis=0)
        self._keys[:, names] = np.take_along_axis(keys, order, axis=0)
