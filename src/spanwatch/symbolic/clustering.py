"""From intervals to a scored tree in one call, within a memory budget."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.errors import InputError, one_of
from spanwatch.core.memory import Memory, memory_budget, require_memory
from spanwatch.core.results import Result
from spanwatch.symbolic.agglomeration.matrix import chain_bytes
from spanwatch.symbolic.computed import ComputedPairs
from spanwatch.symbolic.distances import interval_pairs
from spanwatch.symbolic.indexes import Dispersion, Scores, assess, index_names, least_memory
from spanwatch.symbolic.metrics import Metric
from spanwatch.symbolic.pairs import ObjectPairs, StoredPairs, Values, pair_count
from spanwatch.symbolic.tree import METHODS, build_tree, cluster_counts, cut_children

ONE_PASS_INDEXES = (
    "silhouette",
    "silhouette_by_object",
    "calinski_harabasz",
    "calinski_harabasz_plain",
)
# A budget is not refused for want of room for small arrays up to this total.
_OVERLOOKED_BYTES = 16 * 2**20
# The rest is left to the allocator and the interpreter, for callers who watch the whole process.
_SHARE_USED = 0.875


@dataclass(frozen=True, repr=False, eq=False)
class Clustering(Result):
    """A tree and its cuts, as `cluster_intervals` gives them.

    Attributes
    ----------
    metric, method : str
        The dissimilarity and the linkage.
    clusters : ndarray of shape (cuts,)
        The number of clusters in each cut.
    labels : ndarray of shape (cuts, objects)
        Each object's cluster in each cut.
    scores : Scores
        Each index's value for each cut.
    dispersion : Dispersion
        W, B and T for each cut; NaN without the matrix if no index was asked for.
    linkage : ndarray of shape (objects − 1, 4)
        SciPy's linkage matrix.
    distances : ndarray or None
        The condensed matrix, if it fitted in memory.
    """

    metric: str
    method: str
    clusters: Integers
    labels: Integers
    scores: Scores
    dispersion: Dispersion
    linkage: Floats
    distances: Values | None = field(repr=False)


def cluster_intervals(
    lower: ArrayLike,
    upper: ArrayLike,
    method: str = "ward",
    memory: Memory = None,
    *,
    metric: Metric = "ichino-yaguchi",
    clusters: int | Iterable[int] | None = None,
    indexes: str | Iterable[str] | None = ONE_PASS_INDEXES,
    scale: str | None = None,
    gamma: float | None = None,
    dtype: DTypeLike = "float64",
    workers: int | None = None,
) -> Clustering:
    """`interval_distances`, `linkage`, `cut` and `validity` in one call, with or without a matrix.

    Parameters
    ----------
    lower, upper : array_like of shape (objects, variables)
        The bounds.
    method : {"ward", "single", "complete", "average", "weighted"}
        The linkage.
    memory : str or int, optional
        The most that the call may allocate, such as "2GB"; by default 80% of what is available.
        If the matrix does not fit, dissimilarities are recomputed in tiles.
    metric, scale, gamma, dtype, workers
        As in `interval_distances`.
    clusters : int or iterable of int, optional
        The cuts; by default 2 to 8, or to the number of objects.
    indexes : str or iterable of str, optional
        By default the four of `validity` that need no sorting. None asks for all seven, and
        () for the tree and its cuts alone.

    Returns
    -------
    Clustering

    Notes
    -----
    The tree and the indexes are exact with or without the matrix. Long calls report to
    `on_progress` and stop on Ctrl-C.

    Examples
    --------
    >>> sw.cluster_intervals([0, 1, 8, 9], [2, 2, 9, 11], clusters=2).labels
    array([[0, 0, 1, 1]])
    """
    one_of(method, METHODS, "method")
    names = index_names(indexes)
    intervals = interval_pairs(lower, upper, metric, dtype, workers, scale=scale, gamma=gamma)
    objects = intervals.objects
    if objects < 2:
        raise InputError(f"a tree needs at least 2 objects; got {objects}")
    if clusters is None:
        clusters = np.arange(2, min(objects, 8) + 1)
    counts = cluster_counts(clusters, objects).ravel()
    index_bytes = least_memory(objects, counts, names)
    budget = _working_budget(intervals, len(counts), index_bytes if names else 0, memory)
    matrix_bytes = pair_count(objects) * intervals.dtype.itemsize
    pairs: ObjectPairs = intervals
    distances = None
    if matrix_bytes + max(chain_bytes(objects), index_bytes) <= budget:
        distances = intervals.condensed(workers)
        pairs, budget = StoredPairs(distances), budget - matrix_bytes
    tree = build_tree(pairs, method, budget, workers)
    labels = cut_children(tree[:, :2].astype(np.int64), counts)
    if names or pairs.stored:
        scores, dispersion = assess(pairs, labels, names, workers, max(budget, index_bytes))
    else:  # The sums take a pass over all pairs, which the tree may have done without.
        scores, dispersion = Scores(), Dispersion(*np.full((4, len(counts)), np.nan))
    return Clustering(
        intervals.formula.name, method, counts, labels, scores, dispersion, tree, distances
    )


def _working_budget(
    intervals: ComputedPairs, cuts: int, index_bytes: float, memory: Memory
) -> float:
    """The bytes left for matrices and tiles, after what grows in step with the objects."""
    objects = intervals.objects
    # Two copies of the bounds, the labels, and the lists of nearest clusters.
    linear = objects * (32 * intervals.cost + 32 * cuts + 1000)
    budget = memory_budget(memory, wanted=linear + index_bytes + 64 * objects**2)
    some_rows = 256 * objects
    least = (linear + max(some_rows, index_bytes)) / _SHARE_USED
    if least <= _OVERLOOKED_BYTES:
        least = some_rows / 4
    what, way_out = f"clustering {objects:,} objects", "allow more memory, or pass fewer objects"
    require_memory(least, what, way_out, budget)
    return max(_SHARE_USED * budget - linear, min(budget, some_rows))
