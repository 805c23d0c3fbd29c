"""Single linkage, as the minimum spanning tree, from a few passes over the pairs in order."""

from collections.abc import Callable

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.threads import run_blocks
from spanwatch.symbolic.agglomeration.boxes import span_boxes
from spanwatch.symbolic.agglomeration.nearest import Least, lesser
from spanwatch.symbolic.agglomeration.plan import Plan, renamed
from spanwatch.symbolic.agglomeration.shortlists import shortlists
from spanwatch.symbolic.pairs import ObjectPairs, Pairs, StoredPairs, Values, row_blocks
from spanwatch_kernels import neighbours as kernels

# A k-d tree is the quicker from about this many objects, times 4 for each variable.
_FEWEST_FOR_BOXES = 25
_LISTED = 16


def spanning_tree(pairs: ObjectPairs, plan: Plan) -> Floats:
    """The tree's edges, by the quickest way that the pairs allow."""
    if isinstance(pairs, StoredPairs):
        return _span(pairs, np.arange(pairs.objects), pairs.objects, plan)
    if pairs.objects >= _FEWEST_FOR_BOXES * 4**pairs.cost and (geometry := pairs.geometry()):
        return span_boxes(geometry, plan)
    edges, groups = _join_shortlisted(pairs, plan)
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) == 1:
        return edges
    # With the largest group last, the pairs within it need never be computed.
    order = (groups == sizes.argmax()).argsort(kind="stable")
    rest = _span(pairs.take(order), groups[order], pairs.objects - sizes.max(), plan)
    return np.concatenate([edges, renamed(rest, order)])


def _join_shortlisted(pairs: Pairs, plan: Plan) -> tuple[Floats, Integers]:
    """The edges that one pass proves, and the groups that they leave: each larger than a list."""
    shape, groups = (pairs.objects, min(_LISTED, pairs.objects - 1)), np.arange(pairs.objects)
    neighbours, lengths = (
        x[: x.size // 2].reshape(shape) for x in shortlists(pairs, shape[1], plan)
    )
    order = np.lexsort((neighbours, lengths))
    nearest, ascending = (np.take_along_axis(x, order, axis=1) for x in (neighbours, lengths))
    bounds, places = ascending[:, -1].copy(), np.zeros(pairs.objects, np.uint8)
    return kernels.join_listed(nearest, ascending, bounds, groups, places)[0], groups


def _span(pairs: Pairs, groups: Integers, stop: int, plan: Plan) -> Floats:
    """Borůvka's passes, each of which at least halves the groups, then the groups' own tree.

    The objects after the first `stop` are of one group. With room for a matrix of N/16 groups
    there are at most five passes, so the time is O(N²).
    """
    count, edges = groups.max() + 1, []
    few = 16 if pairs.stored else 3  # For so few groups, the passes are the quicker.
    while count > 1:
        if few < count <= pairs.objects // 16 and 128 * count**2 <= plan.room:
            edges.append(_span_groups(pairs, groups, stop, plan))
            break
        edges.append(_join_nearest(pairs, groups, stop, plan))
        count -= len(edges[-1])
    return np.concatenate(edges)


def _join_nearest(pairs: Pairs, groups: Integers, stop: int, plan: Plan) -> Floats:
    least = Least(pairs.objects)

    def offer(run: Values, rows: range) -> None:
        kernels.offer(run, (rows.start, rows.stop), groups, *least.own())

    _sweep(pairs, stop, offer, plan, 16 * pairs.objects)
    ranks, keys = least.overall()
    return kernels.join_groups(groups, keys ^ np.arange(pairs.objects), ranks.view(np.float64))


def _span_groups(pairs: Pairs, groups: Integers, stop: int, plan: Plan) -> Floats:
    count = groups.max() + 1
    least = Least(count, count)

    def offer(run: Values, rows: range) -> None:
        kernels.offer_groups(run, rows.start, groups, *least.own())

    _sweep(pairs, stop, offer, plan, 16 * count**2)
    ranks, keys = least.overall()
    ranks, keys = lesser((ranks, keys), (ranks.T, keys.T))
    edges = spanning_tree(StoredPairs(ranks[~np.tri(count, dtype=bool)].view(np.float64)), plan)
    first, second = edges[:, :2].T.astype(np.int64)
    edges[:, 0], edges[:, 1] = np.divmod(keys[first, second], pairs.objects)
    return edges


def _sweep(
    pairs: Pairs, stop: int, read: Callable[[Values, range], None], plan: Plan, state_bytes: int
) -> None:
    size = 2**20 if pairs.stored else 4 * plan.tile_values
    blocks = [rows for rows in row_blocks(pairs.objects, size) if rows.start < stop]
    threads = plan.threads(8 * size + state_bytes)
    run_blocks(lambda rows: read(pairs.rows(rows), rows), blocks, threads, "neighbours")
