"""The validity indexes of one partition, straight from their definitions."""

import math
from collections.abc import Hashable, Sequence
from itertools import combinations
from statistics import fmean

Pairs = dict[tuple[int, int], float]


def validity(distances: Sequence[float], labels: Sequence[Hashable]) -> dict[str, float]:
    """All seven indexes, from a condensed matrix. An undefined one is NaN."""
    pairs = _pairs(distances, len(labels))
    clusters = [[i for i, own in enumerate(labels) if own == label] for label in set(labels)]
    inside = [[pairs[pair] for pair in combinations(cluster, 2)] for cluster in clusters]
    within, between = _split(pairs, labels)
    objects, k = len(labels), len(clusters)
    widths = [[_silhouette(pairs, i, own, clusters) for i in own] for own in clusters]
    squares = sum(
        sum(d * d for d in ds) / len(own) for ds, own in zip(inside, clusters, strict=True)
    )
    all_squares = sum(d * d for d in pairs.values()) / objects
    freedom = (objects - k) / (k - 1) if k > 1 else math.nan
    ordered = sorted(pairs.values())
    places = [_place(ds, ordered) if ds else 0.0 for ds in inside]
    return {
        "silhouette": fmean(map(fmean, widths)),
        "silhouette_by_object": fmean(width for own in widths for width in own),
        "calinski_harabasz": _ratio(all_squares - squares, squares) * freedom,
        "calinski_harabasz_plain": _ratio(sum(between), sum(within)) * freedom,
        "c_star": sum(len(own) * place for own, place in zip(clusters, places, strict=True))
        / objects,
        "c_index": _place(within, ordered),
        "gamma": _gamma(within, between),
    }


def dispersion(distances: Sequence[float], labels: Sequence[Hashable]) -> dict[str, float]:
    """W, B, T and the mean dissimilarity between clusters."""
    within, between = _split(_pairs(distances, len(labels)), labels)
    return {
        "within": sum(within),
        "between": sum(between),
        "total": sum(within) + sum(between),
        "separation": _ratio(sum(between), len(between)),
    }


def _pairs(distances: Sequence[float], objects: int) -> Pairs:
    return dict(zip(combinations(range(objects), 2), map(float, distances), strict=True))


def _split(pairs: Pairs, labels: Sequence[Hashable]) -> tuple[list[float], list[float]]:
    within = [d for (i, j), d in pairs.items() if labels[i] == labels[j]]
    between = [d for (i, j), d in pairs.items() if labels[i] != labels[j]]
    return within, between


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else top * math.inf


def _silhouette(pairs: Pairs, i: int, own: list[int], clusters: list[list[int]]) -> float:
    def mean_to(cluster: list[int]) -> float:
        return fmean(pairs[min(i, j), max(i, j)] for j in cluster if j != i)

    if len(clusters) == 1:
        return math.nan
    if len(own) == 1:
        return 0.0
    a, b = mean_to(own), min(mean_to(other) for other in clusters if other is not own)
    return 0.0 if a == b else (b - a) / max(a, b)


def _place(chosen: list[float], ordered: list[float]) -> float:
    least = math.fsum(ordered[: len(chosen)])
    most = math.fsum(ordered[len(ordered) - len(chosen) :])
    return _ratio(math.fsum(chosen) - least, most - least)


def _gamma(within: list[float], between: list[float]) -> float:
    below = sum(w < b for w in within for b in between)
    above = sum(w > b for w in within for b in between)
    return _ratio(below - above, below + above)
