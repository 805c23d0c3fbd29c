"""Agglomerative trees and their cuts."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spanwatch.core.arrays import Floats, Integers, as_array, as_floats
from spanwatch.core.errors import InputError, one_of
from spanwatch.symbolic.pairs import StoredPairs
from spanwatch_kernels import linkage as K
from spanwatch_kernels import trees as kernels

METHODS = ("single", "complete", "average", "weighted", "ward")


def linkage(distances: ArrayLike, method: str = "ward", workers: int | None = None) -> Floats:
    """The agglomerative tree of a condensed matrix, as SciPy's linkage matrix."""
    code = METHODS.index(one_of(method, METHODS, "method"))
    pairs = StoredPairs.from_condensed(distances)
    pairs.require_valid()
    n = pairs.objects
    room = n // 2 + 20
    chain = K.Chain(
        np.ones(n),
        np.zeros((room, n | 8)),
        np.full(n, -1),
        np.empty(room, np.int64),
        np.arange(room),
        np.arange(n),
        np.empty(n, np.int64),
        np.array([0, 0, n, 0]),
        np.empty((n - 1, 3)),
    )
    K.advance(chain, code, pairs.matrix, method == "ward", n - 1)
    merges = chain.merges
    if method == "ward":
        merges[:, 2] **= 0.5
    return kernels.number_merges(merges[merges[:, 2].argsort(kind="stable")])


def cut(tree: ArrayLike, clusters: int | Iterable[int]) -> Integers:
    """Labels of exactly k clusters: those left after the first N − k merges of `tree`.

    Labels count from 0 in order of first appearance. One k gives shape (objects,), and several
    give (len(clusters), objects).
    """
    children = _children(as_floats(tree, "tree", ndim=2))
    counts = cluster_counts(clusters, len(children) + 1)
    labels = kernels.cut(children, counts.ravel())
    return labels if counts.ndim else labels[0]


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
