"""Agglomeration by searching every pair of clusters at every step, and cuts of its tree."""

from collections.abc import Sequence
from itertools import combinations
from math import isqrt, sqrt


class Clusters:
    """The clusters so far, by SciPy's numbering, and the dissimilarity of each pair of them."""

    def __init__(self, distances: Sequence[float], method: str) -> None:
        objects = (1 + isqrt(8 * len(distances) + 1)) // 2
        self.method = method
        self.sizes = dict.fromkeys(range(objects), 1)
        self.between = dict(
            zip(combinations(range(objects), 2), map(float, distances), strict=True)
        )

    def merge(self, a: int, b: int) -> list[float]:
        """Merge a < b, and return their row of the linkage matrix."""
        new, height = max(self.sizes) + 1, self.between.pop((a, b))
        size_a, size_b = self.sizes.pop(a), self.sizes.pop(b)
        for other, size in self.sizes.items():
            to_a, to_b = (self.between.pop((min(x, other), max(x, other))) for x in (a, b))
            if self.method == "ward":
                squares = (size_a + size) * to_a**2 + (size_b + size) * to_b**2 - size * height**2
                value = sqrt(max(squares, 0) / (size_a + size_b + size))
            else:
                value = {
                    "single": min(to_a, to_b),
                    "complete": max(to_a, to_b),
                    "average": (size_a * to_a + size_b * to_b) / (size_a + size_b),
                    "weighted": (to_a + to_b) / 2,
                }[self.method]
            self.between[other, new] = value
        self.sizes[new] = size_a + size_b
        return [a, b, height, size_a + size_b]


def linkage(distances: Sequence[float], method: str = "ward") -> list[list[float]]:
    """The twin of `spanwatch.linkage`. With ties it may give another, equally valid, tree."""
    clusters, tree = Clusters(distances, method), []
    while clusters.between:
        tree.append(clusters.merge(*min(clusters.between, key=clusters.between.__getitem__)))
    return tree


def cut(tree: Sequence[Sequence[float]], clusters: int) -> list[int]:
    """The twin of `spanwatch.cut`, for one number of clusters."""
    objects = len(tree) + 1
    labels = list(range(objects))
    for step, (a, b, *_) in enumerate(tree[: objects - clusters]):
        labels = [objects + step if label in (a, b) else label for label in labels]
    in_order = list(dict.fromkeys(labels))
    return [in_order.index(label) for label in labels]
