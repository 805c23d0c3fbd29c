"""Single linkage, as the minimum spanning tree, from a few passes over the pairs in order."""

from collections.abc import Callable

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.threads import run_blocks
from spanwatch.symbolic.agglomeration.nearest import Least, lesser
from spanwatch.symbolic.agglomeration.plan import Plan
from spanwatch.symbolic.pairs import Pairs, StoredPairs, Values, row_blocks
from spanwatch_kernels import neighbours as kernels


def spanning_tree(pairs: Pairs, plan: Plan) -> Floats:
    """Borůvka's passes, each of which at least halves the groups, then the groups' own tree.

    With room for a matrix of N/16 groups there are at most five passes, so the time is O(N²).
    """
    groups, count, edges = np.arange(pairs.objects), pairs.objects, []
    while count > 1:
        if 16 < count <= pairs.objects // 16 and 128 * count**2 <= plan.room:
            edges.append(_span_groups(pairs, groups, count, plan))
            break
        edges.append(_join_nearest(pairs, groups, plan))
        count -= len(edges[-1])
    return np.concatenate(edges)


def _join_nearest(pairs: Pairs, groups: Integers, plan: Plan) -> Floats:
    least = Least(pairs.objects)

    def offer(run: Values, rows: range) -> None:
        kernels.offer(run, (rows.start, rows.stop), groups, *least.own())

    _sweep(pairs, offer, plan, 16 * pairs.objects)
    ranks, keys = least.overall()
    return kernels.join_groups(groups, keys ^ np.arange(pairs.objects), ranks.view(np.float64))


def _span_groups(pairs: Pairs, groups: Integers, count: int, plan: Plan) -> Floats:
    least = Least(count, count)

    def offer(run: Values, rows: range) -> None:
        kernels.offer_groups(run, rows.start, groups, *least.own())

    _sweep(pairs, offer, plan, 16 * count**2)
    ranks, keys = least.overall()
    ranks, keys = lesser((ranks, keys), (ranks.T, keys.T))
    edges = spanning_tree(StoredPairs(ranks[~np.tri(count, dtype=bool)].view(np.float64)), plan)
    first, second = edges[:, :2].T.astype(np.int64)
    edges[:, 0], edges[:, 1] = np.divmod(keys[first, second], pairs.objects)
    return edges


def _sweep(
    pairs: Pairs, read: Callable[[Values, range], None], plan: Plan, state_bytes: int
) -> None:
    size = 2**20 if pairs.stored else 4 * plan.tile_values
    blocks, threads = row_blocks(pairs.objects, size), plan.threads(8 * size + state_bytes)
    run_blocks(lambda rows: read(pairs.rows(rows), rows), blocks, threads, "neighbours")
