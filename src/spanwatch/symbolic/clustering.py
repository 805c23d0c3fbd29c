"""From intervals to a scored tree in one call, within a memory budget."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.errors import one_of
from spanwatch.core.memory import Memory, memory_budget
from spanwatch.core.results import Result
from spanwatch.symbolic.distances import interval_pairs
from spanwatch.symbolic.indexes import Dispersion, Scores, _measure, index_names
from spanwatch.symbolic.metrics import Metric
from spanwatch.symbolic.pairs import Pairs, StoredPairs, Values
from spanwatch.symbolic.tree import METHODS, cluster_counts, cut, linkage

ONE_PASS_INDEXES = (
    "silhouette",
    "silhouette_by_object",
    "calinski_harabasz",
    "calinski_harabasz_plain",
)


@dataclass(frozen=True, repr=False, eq=False)
class Clustering(Result):
    """A tree and its cuts. `labels`, `scores` and `dispersion` have an entry for each cut."""

    metric: str
    method: str
    clusters: Integers  # The number of clusters in each cut.
    labels: Integers  # (cuts, objects)
    scores: Scores
    dispersion: Dispersion
    linkage: Floats
    distances: Values | None = field(repr=False)  # The condensed matrix, if it fitted.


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

    `clusters` lists the cuts, by default 2 to 8 (or to the number of objects). `indexes` is by
    default the four that need no sorting; None asks for all seven.

    `memory`, such as "2GB", bounds what the call allocates; by default it is 80% of what is
    available. If the matrix does not fit, dissimilarities are recomputed in tiles. The tree and
    the indexes are exact either way. Long calls report to `on_progress` and stop on Ctrl-C.
    """
    one_of(method, METHODS, "method")
    names = index_names(indexes)
    intervals = interval_pairs(lower, upper, metric, dtype, workers, scale=scale, gamma=gamma)
    objects = intervals.objects
    if clusters is None:
        clusters = np.arange(2, min(objects, 8) + 1)
    counts = cluster_counts(clusters, objects).ravel()
    budget = memory_budget(memory, wanted=64 * objects**2)
    distances = intervals.condensed(workers)
    pairs: Pairs = StoredPairs(distances)
    tree = linkage(distances, method, workers)
    labels = cut(tree, counts)
    sums = ("within", "between", "total", "separation")
    values = _measure(pairs, labels, (*names, *sums), workers, budget)
    dispersion = Dispersion(**{name: values.pop(name) for name in sums})
    return Clustering(
        intervals.formula.name, method, counts, labels, Scores(values), dispersion, tree, distances
    )
