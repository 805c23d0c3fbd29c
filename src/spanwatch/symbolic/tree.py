"""Agglomerative trees and their cuts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spanwatch.core.arrays import Floats, Integers, as_array, as_floats
from spanwatch.core.counts import require_whole
from spanwatch.core.errors import InputError, one_of
from spanwatch.core.memory import Memory, memory_budget
from spanwatch.core.threads import worker_count
from spanwatch.symbolic.agglomeration import Plan, agglomerate
from spanwatch.symbolic.pairs import ObjectPairs, StoredPairs
from spanwatch_kernels import trees as kernels
from spanwatch_kernels.linkage import FEW, SPARE_ROWS, merge_few

METHODS = ("single", "complete", "average", "weighted", "ward")


def linkage(
    distances: ArrayLike, method: str = "ward", workers: int | None = None, *, memory: Memory = None
) -> Floats:
    """The agglomerative tree of a condensed matrix, as SciPy's linkage matrix.

    Parameters
    ----------
    distances : array_like
        A condensed matrix, which is never changed or copied.
    method : {"ward", "single", "complete", "average", "weighted"}
        The linkage.
    workers : int, optional
        Threads; by default all.
    memory : str or int, optional
        The most working space, such as "2GB". Up to twice the matrix in float64 is of use.

    Returns
    -------
    ndarray of shape (objects − 1, 4)
        Each merge's two clusters, height and size.

    Notes
    -----
    Each step merges the two nearest clusters, A and B. The dissimilarity of a third, C, to them is

    - "single", "complete": the smaller, or the larger, of d(A, C) and d(B, C);
    - "average": their mean weighted by the sizes of A and B; "weighted": their plain mean;
    - "ward": √(((a + c) d(A, C)² + (b + c) d(B, C)² − c d(A, B)²) / (a + b + c)), by sizes.

    Without ties the tree is SciPy's. With ties it is one in which every merge is minimal, the
    same on every run and for any `workers`. O(N²) time.

    Examples
    --------
    >>> sw.linkage([1, 5, 4], "single")
    array([[0., 1., 1., 2.],
           [2., 3., 4., 3.]])
    """
    one_of(method, METHODS, "method")
    pairs = StoredPairs.from_condensed(distances)
    pairs.require_valid(workers=workers)
    return build_tree(pairs, method, memory_budget(memory, wanted=64 * pairs.objects**2), workers)


def build_tree(pairs: ObjectPairs, method: str, budget: float, workers: int | None) -> Floats:
    """The linkage matrix of valid pairs, allocating at most `budget` bytes."""
    code, objects, workers = METHODS.index(method), pairs.objects, worker_count(workers)
    # An odd number of cache lines a row spreads each column over the cache.
    rows, columns = objects + SPARE_ROWS, 8 * (-(-objects // 8) | 1)
    if objects <= FEW and pairs.stored and 8 * rows * columns <= budget:
        tree = np.empty((objects - 1, 4))
        merge_few(pairs.condensed(), code, np.empty((rows, columns)), tree)
        return tree
    merges = agglomerate(pairs, Plan(code, budget, workers))
    order = merges[:, 2].argsort()
    if not np.diff(merges[order, 2]).all():  # Only ties need the stable sort, which is slower.
        order = merges[:, 2].argsort(kind="stable")
    return kernels.number_merges(merges.take(order, axis=0))


def cut(tree: ArrayLike, clusters: int | Iterable[int]) -> Integers:
    """Labels of exactly k clusters: those left after the first N − k merges of `tree`.

    Parameters
    ----------
    tree : array_like of shape (objects − 1, 4)
        A linkage matrix.
    clusters : int or iterable of int
        One k, or several.

    Returns
    -------
    ndarray of shape (objects,) or (len(clusters), objects)
        Labels count from 0 in order of first appearance.

    Examples
    --------
    >>> sw.cut(sw.linkage([1, 5, 4]), 2)
    array([0, 0, 1])
    """
    children = _children(as_floats(tree, "tree", ndim=2))
    counts = cluster_counts(clusters, len(children) + 1)
    labels = cut_children(children, counts.ravel())
    return labels if counts.ndim else labels[0]


def cut_children(children: Integers, counts: Integers) -> Integers:
    """`cut`, for the checked first two columns of a tree."""
    labels, nodes = np.empty((len(counts), len(children) + 1), np.int64), 2 * len(children) + 1
    for clusters, row in zip(counts.tolist(), labels, strict=True):
        kernels.label(children, clusters, np.arange(nodes), row)
    return labels


def cluster_counts(clusters: int | Iterable[int], objects: int) -> NDArray[Any]:
    """Check one number of clusters, or several."""
    listed = isinstance(clusters, Iterable) and not isinstance(clusters, np.ndarray)
    counts = as_array(list(clusters) if listed else clusters, "clusters")  # type: ignore[arg-type]
    if counts.ndim > 1 or (counts.size and counts.dtype.kind not in "iu"):
        raise InputError(f"clusters must be a whole number, or several; got {clusters!r}")
    counts = np.ma.filled(counts, 0).astype(np.int64)
    if (outside := counts[(counts < 1) | (counts > objects)]).size:
        raise InputError(f"{objects} objects form 1 to {objects} clusters; got {outside[0]}")
    return counts


def candidate_counts(objects: int, max_clusters: int) -> range:
    """The numbers of clusters that an index picks from. No index can score N clusters of one."""
    most = min(require_whole(max_clusters, "max_clusters", 2), objects - 1)
    return range(2, max(most, 2) + 1)


def _children(tree: Floats) -> Integers:
    if tree.shape[1] != 4:
        raise InputError(f"tree must be a linkage matrix of 4 columns; got shape {tree.shape}")
    nodes = tree[:, :2]
    existing = np.arange(len(tree) + 1, 2 * len(tree) + 1)[:, None]
    unknown = (nodes < 0) | (nodes >= existing) | (nodes != np.floor(nodes))
    if unknown.any():
        step, side = np.argwhere(unknown)[0]
        raise InputError(f"tree[{step}] merges cluster {nodes[step, side]:g}, which does not exist")
    children = nodes.astype(np.int64, order="C")
    if (uses := np.bincount(children.ravel())).max() > 1:
        raise InputError(f"tree merges cluster {uses.argmax()} more than once")
    return children
