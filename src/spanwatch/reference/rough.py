"""Exact one-dimensional k-means and rough sets, straight from their definitions."""

from collections.abc import Hashable, Sequence
from functools import cache
from statistics import fmean

Table = Sequence[Sequence[Hashable]]


def squared_deviation(values: Sequence[float]) -> float:
    """The sum of squares about the mean."""
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values)


def kmeans_1d(values: Sequence[float], k: int) -> list[list[float]]:
    """The ascending clusters of least total `squared_deviation`, by trying every last cluster."""
    ordered = sorted(map(float, values))

    @cache
    def best(stop: int, clusters: int) -> tuple[float, list[list[float]]]:
        if clusters == 1:
            return squared_deviation(ordered[:stop]), [ordered[:stop]]
        options = []
        for start in range(clusters - 1, stop):
            cost, runs = best(start, clusters - 1)
            last = ordered[start:stop]
            options.append((cost + squared_deviation(last), [*runs, last]))
        return min(options)

    return best(len(ordered), min(k, len(set(ordered))))[1]


def lower_approximation(table: Table, members: Sequence[bool]) -> list[bool]:
    """Whether all the objects indiscernible from each one are members."""
    return [all(members[j] for j in equals) for equals in _indiscernible(table)]


def upper_approximation(table: Table, members: Sequence[bool]) -> list[bool]:
    """Whether any object indiscernible from each one is a member."""
    return [any(members[j] for j in equals) for equals in _indiscernible(table)]


def positive_region(table: Table, decision: Sequence[Hashable]) -> list[bool]:
    """The union of the lower approximations of the decision's values."""
    lowers = [
        lower_approximation(table, [own == value for own in decision]) for value in set(decision)
    ]
    return [any(marks) for marks in zip(*lowers, strict=True)]


def _indiscernible(table: Table) -> list[list[int]]:
    classes: dict[tuple[Hashable, ...], list[int]] = {}
    for i, row in enumerate(table):
        classes.setdefault(tuple(row), []).append(i)
    return [classes[tuple(row)] for row in table]
