"""The seam between dissimilarities and the drivers that read them, stored or recomputed."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Floats, Integers, as_array, as_floats, read_only
from spanwatch.core.errors import InputError
from spanwatch.core.threads import run_blocks, worker_count
from spanwatch.symbolic.intervals import is_plain
from spanwatch_kernels import condensed as kernels

Values = NDArray[np.floating[Any]]


def pair_count(objects: int) -> int:
    """The length of a condensed matrix."""
    return objects * (objects - 1) // 2


def row_offset(objects: int, row: int) -> int:
    """Where the pair (row, row + 1) stands in a condensed matrix."""
    return pair_count(objects) - pair_count(objects - row)


def pair_at(objects: int, place: int) -> tuple[int, int]:
    """The two objects whose pair stands at `place` in a condensed matrix."""
    row = objects - 1 - (1 + math.isqrt(8 * (pair_count(objects) - place) - 7)) // 2
    return row, place - row_offset(objects, row) + row + 1


def row_blocks(objects: int, pairs_per_block: int) -> list[range]:
    """Runs of rows that cover a condensed matrix, of at most `pairs_per_block` or one row each."""
    edges = [0]
    while (start := edges[-1]) < objects - 1:
        left = max(pair_count(objects - start) - pairs_per_block, 0)
        rows_left = (1 + math.isqrt(8 * left + 1)) // 2
        rows_left += pair_count(rows_left) < left
        edges.append(max(objects - rows_left, start + 1))
    return [range(start, stop) for start, stop in pairwise(edges)]


class Geometry(NamedTuple):
    """Dissimilarities as distances between points, in the terms of `spanwatch_kernels.boxes`."""

    points: Floats  # (variables, 2, objects)
    weights: Floats
    share: float
    squares: bool  # Whether a dissimilarity is the root of a sum of squares, or a plain sum.


class Pairs(ABC):
    """The dissimilarities between `objects` objects, handed out a piece at a time.

    Threads may ask at once. `out` is an optional flat scratch array of `dtype`, at least as long
    as the answer, which the answer may or may not use.
    """

    objects: int
    dtype: np.dtype[Any]
    cost: int = 1  # Of one pair, in variables.
    stored: bool = False  # Whether `rows` and `condensed` are free views.
    squares: bool = False  # Whether the pieces hold the squares of the dissimilarities.

    @abstractmethod
    def rows(self, rows: range, out: Values | None = None) -> Values:
        """The read-only part of the condensed matrix with d(i, j) for i in `rows` and all j > i."""

    @abstractmethod
    def tile(self, rows: range, columns: range, out: Values | None = None) -> Values:
        """The read-only, C-ordered block of the square matrix at `rows` and `columns`."""

    def geometry(self) -> Geometry | None:
        """The same dissimilarities in a form that a k-d tree can prune, if they have one."""
        return None

    def condensed(self, workers: int | None = None) -> Values:
        """The whole condensed matrix."""
        matrix = np.empty(pair_count(self.objects), self.dtype)

        def fill(rows: range) -> None:
            self.rows(rows, matrix[row_offset(self.objects, rows.start) :])

        # Blocks are worth a thread, and long enough to reuse each tile of columns.
        size = max(2**22 // (self.cost + 4), 128 * self.objects)
        if len(matrix) > size // 2:
            halves = len(matrix) // 2 + self.objects
            run_blocks(fill, row_blocks(self.objects, min(size, halves)), workers, "distances")
        else:
            worker_count(1 if workers is None else workers)  # Refuses a bad one at any size.
            self.rows(range(self.objects - 1), matrix)
        return matrix

    def _room(self, length: int, out: Values | None) -> Values:
        if out is None:
            return np.empty(length, self.dtype)
        if len(out) < length or out.dtype != self.dtype:  # The kernels check no bounds.
            raise ValueError(f"out must hold {length} {self.dtype}; got {len(out)} {out.dtype}")
        return out[:length]


class ObjectPairs(Pairs):
    """Pairs whose objects can be picked and reordered."""

    @abstractmethod
    def take(self, order: Integers) -> "ObjectPairs":
        """The pairs of the objects `order`, in that order. No matrix is copied."""

    def squared_if_quicker(self) -> "ObjectPairs":
        """The same pairs, as `squares` if that saves taking roots."""
        return self


@dataclass(eq=False)
class StoredPairs(ObjectPairs):
    """Pairs read from a condensed matrix, of which `order` may pick and reorder the objects."""

    matrix: Values
    order: Integers | None = None

    def __post_init__(self) -> None:
        self.matrix = read_only(self.matrix)
        self.dtype = self.matrix.dtype
        self._stored = (1 + math.isqrt(8 * len(self.matrix) + 1)) // 2
        self._order = np.arange(self._stored) if self.order is None else self.order
        self.objects, self.stored = len(self._order), self.order is None

    @classmethod
    def from_condensed(cls, distances: object, name: str = "distances") -> Self:
        """Wrap a caller's condensed matrix; float32 stays float32. The values are not read."""
        pairs = cls(distances if is_plain(distances, ndim=1) else _as_condensed(distances, name))
        if pair_count(pairs.objects) != len(pairs.matrix):
            raise InputError(f"{name} has {len(pairs.matrix)} values, which is N(N−1)/2 for no N")
        return pairs

    def require_valid(self, name: str = "distances", workers: int | None = 1) -> None:
        """Name the first value that is NaN, negative or too large."""
        starts = range(0, len(self.matrix), 2**21)
        if len(starts) == 1 and kernels.first_invalid(self.matrix) < 0:
            return
        found = run_blocks(
            lambda start: kernels.first_invalid(self.matrix[start : start + 2**21]), starts, workers
        )
        if places := [start + at for start, at in zip(starts, found, strict=True) if at >= 0]:
            place = places[0]
            row, column = pair_at(self._stored, place)
            value = self.matrix[place]
            raise InputError(
                f"{name}[{place}], between objects {row} and {column}, is "
                f"{'missing (NaN or masked)' if np.isnan(value) else value}; "
                f"dissimilarities must be finite, not negative, and at most {kernels.LARGEST}"
            )

    def rows(self, rows: range, out: Values | None = None) -> Values:
        start, stop = (row_offset(self.objects, row) for row in (rows.start, rows.stop))
        if self.order is None:
            return self.matrix[start:stop]
        run = self._room(stop - start, out)
        for row in rows:
            rest = run[row_offset(self.objects, row) - start :]
            self.tile(range(row, row + 1), range(row + 1, self.objects), rest)
        return read_only(run)

    def tile(self, rows: range, columns: range, out: Values | None = None) -> Values:
        tile = self._room(len(rows) * len(columns), out).reshape(len(rows), len(columns))
        down, across = (self._order[part.start : part.stop] for part in (rows, columns))
        kernels.gather(self.matrix, self._stored, down, across, tile)
        return read_only(tile)

    def take(self, order: Integers) -> ObjectPairs:
        return StoredPairs(self.matrix, self._order[order])

    def condensed(self, workers: int | None = None) -> Values:
        return self.matrix if self.order is None else super().condensed(workers)


def _as_condensed(distances: object, name: str) -> Values:
    array = as_array(distances, name)
    if array.ndim == 2:
        raise InputError(
            f"{name} must be a condensed matrix, with one dimension; got shape {array.shape}. "
            "Use interval_distances on intervals, or scipy's squareform on a square matrix"
        )
    single = array.dtype.kind == "f" and array.dtype.itemsize == 4
    dtype = np.float32 if single else np.float64
    return as_floats(array, name, ndim=1, dtype=dtype, check=False)
