"""Each object's nearest neighbour, gathered from blocks that threads read in any order."""

import threading
from functools import reduce

import numpy as np

from spanwatch.core.arrays import Floats, Integers, read_only
from spanwatch.symbolic.pairs import Values
from spanwatch_kernels import neighbours as kernels

Ranked = tuple[Integers, Integers]


def lesser(one: Ranked, other: Ranked) -> Ranked:
    """The least (rank, key) at each place."""
    better = (other[0] < one[0]) | ((other[0] == one[0]) & (other[1] < one[1]))
    return np.where(better, other[0], one[0]), np.where(better, other[1], one[1])


class Least:
    """Arrays of (rank, key) that each thread lowers by itself."""

    def __init__(self, *shape: int) -> None:
        self._shape = shape
        self._by_thread: dict[int, Ranked] = {}

    def own(self) -> Ranked:
        if (thread := threading.get_ident()) not in self._by_thread:
            ranks, keys = np.full((2, *self._shape), kernels.NEVER)
            self._by_thread[thread] = ranks, keys
        return self._by_thread[thread]

    def each(self) -> list[Ranked]:
        return list(self._by_thread.values())

    def overall(self) -> Ranked:
        return reduce(lesser, self.each())


class Nearest:
    """The search for each object's nearest in another group; by default each is its own group."""

    def __init__(self, objects: int, groups: Integers | None = None) -> None:
        self._objects = np.arange(objects)
        self._groups = self._objects if groups is None else groups
        self._least = Least(objects)

    def offer(self, run: Values, rows: range) -> None:
        """Consider `rows` of the condensed matrix, with which `run` starts."""
        kernels.offer(read_only(run), (rows.start, rows.stop), self._groups, *self._least.own())

    def found(self) -> tuple[Integers, Floats]:
        """Each object's nearest, and their dissimilarity."""
        ranks, keys = self._least.overall()
        return keys ^ self._objects, ranks.view(np.float64)

    def mutual(self) -> tuple[Integers, Integers, Floats]:
        """The first, the last (ascending) and the dissimilarity of mutually nearest pairs."""
        partners, distances = self.found()
        lasts = np.flatnonzero((partners[partners] == self._objects) & (partners < self._objects))
        return partners[lasts], lasts, distances[lasts]
