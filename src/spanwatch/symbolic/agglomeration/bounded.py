"""Agglomeration without the matrix: recompute it, a tile at a time, until the clusters fit."""

from itertools import pairwise

import numpy as np

from spanwatch.core.arrays import Floats, read_only
from spanwatch.core.threads import run_blocks
from spanwatch.symbolic.agglomeration.clusters import ClusterPairs, Partition, chunks
from spanwatch.symbolic.agglomeration.matrix import chain_bytes, merge_matrix, new_chain
from spanwatch.symbolic.agglomeration.nearest import Nearest
from spanwatch.symbolic.agglomeration.plan import Plan, renamed, report_left
from spanwatch.symbolic.pairs import ObjectPairs
from spanwatch_kernels import linkage as kernels

# Every round here costs a whole pass over the objects, however few clusters are left.
_WORTH_A_ROUND = 0.05


def merge_bounded(pairs: ObjectPairs, plan: Plan) -> Floats:
    """All merges: by rounds while those merge many, by the chain when not, at last in memory."""
    partition, named = Partition.singletons(pairs.objects), []
    chain_from: int | None = None  # The object at which the chain starts, once rounds are over.
    while (count := len(partition.sizes)) > 1 and 2 * chain_bytes(count) > plan.room:
        if chain_from is None:
            merges = _round(ClusterPairs(pairs, partition, plan), plan)
        else:
            merges = _chain(ClusterPairs(pairs, partition, plan), partition, chain_from, plan)
        named.append(renamed(merges, partition.names))
        if chain_from is not None or len(merges) < _WORTH_A_ROUND * count:
            chain_from = int(named[-1][-1, 0])
        partition = partition.after(merges)
        report_left(len(partition.sizes), pairs.objects)
    if count > 1:
        rest = merge_matrix(
            ClusterPairs(pairs, partition, plan), partition.sizes, plan, squares=False
        )
        named.append(renamed(rest, partition.names))
    return np.concatenate(named)


def _round(clusters: ClusterPairs, plan: Plan) -> Floats:
    """Merge all mutual nearest neighbours."""
    count = clusters.objects
    nearest = Nearest(count)
    scratch_length = max(clusters.tile_values, clusters.tile_height)

    def search(rows: range) -> None:
        scratch = np.empty(scratch_length)
        for columns in chunks(range(rows.start + 1, count), scratch_length // len(rows)):
            nearest.offer(clusters.tile(rows, columns, scratch), rows, columns)

    # Bands of about one tile's height in objects.
    marks = np.arange(0, clusters.starts[-1], clusters.tile_height)
    edges = np.union1d(clusters.starts.searchsorted(marks), [count]).tolist()
    run_blocks(search, [range(*edge) for edge in pairwise(edges)], plan.workers, "neighbours")
    return np.column_stack(nearest.mutual())


def _chain(clusters: ClusterPairs, partition: Partition, start: int, plan: Plan) -> Floats:
    """Follow the chain, computing each row that it asks for, until merged rows fill the budget."""
    count = clusters.objects
    rows = int(min(plan.room, chain_bytes(count)) // (8 * count))
    chain, no_matrix = (
        new_chain(partition.sizes, rows, partition.labels[start]),
        read_only(np.empty(0)),
    )
    while (slot := kernels.advance(chain, plan.method, (no_matrix, False), count - 1)) >= 0:
        if (held := chain.counts[kernels.ROWS_HELD]) == rows:
            break
        clusters.tile(range(slot, slot + 1), range(count), chain.rows[chain.held[held]])
        kernels.adopt_row(chain, slot)
        report_left(count - int(chain.counts[kernels.MERGES]), len(partition.labels))
    return chain.merges[: chain.counts[kernels.MERGES]]
