"""Writing and cutting SciPy's linkage matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Array = NDArray[Any]


@kernel()
def raise_to_parts(merges: Array) -> None:
    """Lift any merge that rounding left below one of its parts, so that sorting keeps the tree."""
    tops = np.zeros(len(merges) + 1)
    for step in range(len(merges)):
        a, b = int(merges[step, 0]), int(merges[step, 1])
        merges[step, 2] = tops[a] = tops[b] = max(merges[step, 2], tops[a], tops[b])


@kernel()
def number_merges(merges: Array) -> Array:
    """The linkage matrix of rows (an object of one cluster, one of the other, height)."""
    objects = len(merges) + 1
    parents = np.arange(2 * objects - 1)
    tree = np.zeros((objects - 1, 4))
    for step in range(objects - 1):
        for side in range(2):
            node = int(merges[step, side])
            while parents[node] != node:
                parents[node] = parents[parents[node]]
                node = parents[node]
            parents[node] = objects + step
            tree[step, side] = node
            tree[step, 3] += 1 if node < objects else tree[node - objects, 3]
        if tree[step, 0] > tree[step, 1]:
            tree[step, 0], tree[step, 1] = tree[step, 1], tree[step, 0]
        tree[step, 2] = merges[step, 2]
    return tree


@kernel(allocates=False)
def label(children: Array, clusters: int, tops: Array, labels: Array) -> None:
    """The labels left by the first merges, numbered in order of appearance.

    `tops` starts as each node's own number.
    """
    objects = len(labels)
    for step in range(objects - clusters - 1, -1, -1):
        tops[children[step, 0]] = tops[children[step, 1]] = tops[objects + step]
    seen = 0
    for i in range(objects):
        top = tops[i]
        if tops[top] == top:  # From now on, the complement of its cluster's label.
            tops[top], seen = ~seen, seen + 1
        labels[i] = ~tops[top]
