"""The minimum spanning tree of objects in few variables, through a k-d tree."""

from functools import partial

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.threads import run_blocks
from spanwatch.symbolic.agglomeration.plan import Plan, report_left
from spanwatch.symbolic.pairs import Geometry
from spanwatch_kernels import boxes as kernels
from spanwatch_kernels.boxes import LEAF
from spanwatch_kernels.neighbours import join_listed

_LISTED = 4
_QUERIES_PER_BLOCK = 2**11
_BRANCH_LEVELS = 9


def span_boxes(geometry: Geometry, plan: Plan) -> Floats:
    """Borůvka's rounds on each object's few nearest, searching again where those run out."""
    objects = geometry.points.shape[2]
    tree, names = _grow(geometry, plan.workers)
    places = np.arange(len(names))
    filled = np.flatnonzero(names >= 0)
    # The copies of an object start in one group, and so does each empty place with its leaf.
    homes = np.empty(objects, np.int64)
    homes[names[filled]] = filled
    groups = homes[np.where(names >= 0, names, names[::LEAF].repeat(LEAF))]
    lists = places.astype(np.int32)[:, None].repeat(_LISTED, 1), np.empty((len(names), _LISTED))
    bounds, radii = np.where(names >= 0, 0, np.inf), np.full(len(names), np.inf)
    state = kernels.Search(groups, np.full(len(tree.boxes), -1), radii, *lists, bounds)
    blocks = np.array_split(filled, len(filled) // _QUERIES_PER_BLOCK + 1)
    _search(tree, state, blocks, plan.workers, narrowing=False)
    edges, left, passed = [], objects, np.zeros(len(names), np.uint8)
    while True:
        latest, radii = join_listed(*lists, bounds, groups, passed)
        edges.append(latest)
        report_left(left := left - len(latest), objects)
        if left == 1:
            break
        state = state._replace(node_groups=_node_groups(groups), radii=radii)
        queries = np.flatnonzero((passed == _LISTED) & (bounds < radii[groups]))
        # The others find the largest group, so it need not find them.
        queries = queries[groups[queries] != np.bincount(groups).argmax()]
        _search(tree, state, _by_group(queries, groups), plan.workers, narrowing=True)
        passed[queries] = 0
    merges = np.concatenate(edges)
    merges[:, :2] = names[merges[:, :2].astype(np.int64)]
    merges[:, 2] **= 0.5 if geometry.squares else 1
    return merges


def _by_group(queries: Integers, groups: Integers) -> list[Integers]:
    """Blocks that share no group, so that the order in which threads run them cannot matter."""
    count = min(2 * len(queries) // _QUERIES_PER_BLOCK + 1, 256)
    blocks = (groups[queries] * count // len(groups)).astype(np.uint8)
    return np.split(queries[blocks.argsort(kind="stable")], np.bincount(blocks).cumsum()[:-1])


def _search(
    tree: kernels.Tree,
    state: kernels.Search,
    blocks: list[Integers],
    workers: int,
    *,
    narrowing: bool,
) -> None:
    @np.errstate(invalid="ignore")  # Empty places, which NumPy reports if the JIT is off.
    def search(block: Integers) -> None:
        kernels.search(tree, state, block, narrowing)

    run_blocks(search, blocks, workers, "neighbours")


def _grow(geometry: Geometry, workers: int) -> tuple[kernels.Tree, Integers]:
    """The tree, and the object at each of its places, or −1. A few are repeated to even it out."""
    variables, _, objects = geometry.points.shape
    depth = ((objects - 1) // LEAF).bit_length()
    leaves, size = 2**depth, -(-objects // 2**depth)
    names = np.arange(leaves * size) % objects
    points = geometry.points.reshape(-1, objects).take(names, axis=1)
    weights = geometry.weights.repeat(2)[:, None]
    boxes, sides = np.zeros((2 * leaves, variables, 4)), np.zeros(leaves, np.uint64)

    def split(top: int, levels: int) -> None:
        """Order the objects under the node `top`, for so many levels."""
        width = len(names) >> (top.bit_length() - 1)
        run = slice(top * width - len(names), (top + 1) * width - len(names))
        own_points, own_names = points[:, run], names[run]
        for level in range(levels):
            nodes = slice(top << level, (top + 1) << level)
            halves = own_points.reshape(len(points), 2**level, -1)
            least, greatest = halves.min(axis=2), halves.max(axis=2)
            boxes[nodes, :, :2], boxes[nodes, :, 2:] = (
                x.T.reshape(-1, variables, 2) for x in (least, greatest)
            )
            if nodes.start < leaves:
                sides[nodes] = longest = (weights * (greatest - least)).argmax(axis=0)
                part = width >> level
                order = halves[longest, np.arange(2**level)].argpartition(part // 2, axis=1)
                order = (order + np.arange(0, width, part)[:, None]).ravel()
                own_points, own_names = own_points.take(order, axis=1), own_names[order]
        points[:, run], names[run] = own_points, own_names

    # The upper levels go a node at a time, and each branch below stays in a thread's cache.
    upper = max(depth - _BRANCH_LEVELS, 0)
    for level in range(upper + 1):
        levels = 1 if level < upper else depth - upper + 1
        run_blocks(partial(split, levels=levels), range(2**level, 2 * 2**level), workers)
    padded, places = np.full((leaves, variables, 2, LEAF), np.inf), np.full((leaves, LEAF), -1)
    padded[..., :size] = points.reshape(variables, 2, leaves, size).transpose(2, 0, 1, 3)
    places[:, :size] = names.reshape(leaves, size)
    tree = kernels.Tree(padded, boxes, sides, geometry.weights, geometry.share, geometry.squares)
    return tree, places.ravel()


def _node_groups(groups: Integers) -> Integers:
    """For each node, the group of all its objects, or −1."""
    level, levels = groups.reshape(-1, LEAF), []
    while True:
        levels.append(np.where((level == level[:, :1]).all(axis=1), level[:, 0], -1))
        if len(level) == 1:
            return np.concatenate([[-1], *reversed(levels)])
        level = levels[-1].reshape(-1, 2)
