"""Nearest neighbours, gathered from blocks that threads read in any order."""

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


class Mutual:
    """The search for pairs of mutual nearest neighbours."""

    def __init__(self, objects: int) -> None:
        self._least = Least(objects)

    def offer(self, run: Values, rows: range) -> None:
        """Consider `rows` of the condensed matrix, with which `run` starts."""
        kernels.lower(read_only(run), (rows.start, rows.stop), *self._least.own())

    def pairs(self) -> tuple[Integers, Integers, Floats]:
        """Each pair's first, its last (ascending) and their dissimilarity."""
        ranks, partners = self._least.overall()
        firsts = kernels.pair_up(ranks, partners)
        lasts = np.flatnonzero(firsts >= 0)
        return firsts[lasts], lasts, ranks[lasts].view(np.float64)
