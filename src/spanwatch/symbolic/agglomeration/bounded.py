"""Agglomeration without the matrix: recompute it, a tile at a time, until the clusters fit."""

import numpy as np

from spanwatch.core.arrays import Floats, read_only
from spanwatch.symbolic.agglomeration.clusters import ClusterPairs, Partition
from spanwatch.symbolic.agglomeration.matrix import chain_bytes, merge_matrix, new_chain
from spanwatch.symbolic.agglomeration.plan import Plan, renamed, report_left
from spanwatch.symbolic.agglomeration.shortlists import LENGTH, Shortlists
from spanwatch.symbolic.pairs import ObjectPairs
from spanwatch_kernels import linkage as kernels

# A round must merge this share of the clusters, which bounds the number of rounds.
_WORTH_A_ROUND = 0.02


def merge_bounded(pairs: ObjectPairs, plan: Plan) -> Floats:
    """All merges: by rounds while those merge many, by the chain when not, at last in memory."""
    partition, merges = _rounds(pairs, plan)
    while not _fits(partition, plan):
        latest = _chain(pairs, partition, int(merges[-1][-1, 0]), plan)
        merges.append(renamed(latest, partition.names))
        partition = partition.after(latest)
    if len(partition.sizes) > 1:
        clusters = ClusterPairs(pairs, partition, plan)
        latest = merge_matrix(clusters, partition.sizes, plan, squares=False)
        merges.append(renamed(latest, partition.names))
    return np.concatenate(merges)


def _fits(partition: Partition, plan: Plan) -> bool:
    count = len(partition.sizes)
    return count == 1 or 2 * chain_bytes(count) <= plan.room


def _rounds(pairs: ObjectPairs, plan: Plan) -> tuple[Partition, list[Floats]]:
    """Merge all mutual nearest neighbours, again and again."""
    partition, lists = Partition.singletons(pairs.objects), Shortlists(pairs.objects)
    merges: list[Floats] = []
    threads = plan.threads(16 * (plan.tile_values + LENGTH * pairs.objects))
    stale = np.ones(pairs.objects, bool)
    while not _fits(partition, plan):
        partition = partition.renumbered(np.argsort(~stale, kind="stable"))
        names, count = partition.names, int(stale.sum())
        lists.search(ClusterPairs(pairs, partition, plan), names, count, threads)
        if len(latest := lists.mutual(names)):
            merges.append(renamed(latest, names))
        partition = partition.after(latest)
        report_left(len(partition.sizes), pairs.objects)
        if len(latest) < _WORTH_A_ROUND * len(names):
            break
        stale = lists.forget(merges[-1][:, :2].astype(np.int64), partition.names)
    return partition, merges


def _chain(pairs: ObjectPairs, partition: Partition, start: int, plan: Plan) -> Floats:
    """Follow the chain, computing each row that it asks for, until merged rows fill the budget."""
    clusters, count = ClusterPairs(pairs, partition, plan), len(partition.sizes)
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
        report_left(count - int(chain.counts[kernels.MERGES]), pairs.objects)
    return chain.merges[: chain.counts[kernels.MERGES]]
