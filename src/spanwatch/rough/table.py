"""A table of categories, packed once so that any subset of its attributes is a bit mask."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Booleans, Integers, read_only
from spanwatch.core.codes import as_categories, to_codes
from spanwatch.core.errors import InputError
from spanwatch.core.threads import run_blocks, worker_count
from spanwatch_kernels import rough as kernels

_BLOCK_CODES = 2**18
_BLOCK_ROWS = 2**16
_PILE_ROWS = 2**13
_MOST_OBJECTS = 2**30


class PackedTable:
    """The objects of an (objects, attributes) table, as keys of a few 64-bit words."""

    def __init__(self, table: object, workers: int | None) -> None:
        values = as_categories(table, "table", ndim=(2,))
        codes = values if values.dtype.kind in "biu" else to_codes(values)
        self.objects, self.attributes = codes.shape
        if self.objects > _MOST_OBJECTS:
            raise InputError(f"table has {self.objects:,} rows; the limit is {_MOST_OBJECTS:,}")
        self._workers = worker_count(workers)
        blocks = _slices(self.objects, max(_BLOCK_CODES // self.attributes, 1))
        first = _as_words(codes[0])
        varying = run_blocks(
            lambda block: kernels.varying_bits(_as_words(codes[block]), first), blocks, workers
        )
        self._fields, shifts, self._edges = _lay_out(np.bitwise_or.reduce(varying))
        self._keys = np.empty((self.objects, len(self._edges) - 1), np.uint64)

        def pack(block: slice) -> None:
            words = _as_words(codes[block])
            kernels.pack(words, self._fields, shifts, self._edges, self._keys[block])

        run_blocks(pack, blocks, workers)

    def per_object(self, values: object, name: str) -> Integers:
        """Codes of a caller's `values`, which must be one for each object."""
        codes = to_codes(as_categories(values, name, ndim=(1,)))
        if len(codes) != self.objects:
            raise InputError(f"{name} has {len(codes)} values, but table has {self.objects} rows")
        return codes

    def column(self, attribute: int) -> kernels.Words:
        """Values that are equal exactly where the attribute's are."""
        word = int(self._edges.searchsorted(attribute, "right")) - 1
        values: kernels.Words = self._keys[:, word] & self._fields[attribute]
        return values

    def consistent(self, decision: Integers, attributes: Iterable[int] | None = None) -> Booleans:
        """The objects whose decision `attributes`, by default all, determine."""
        chosen = slice(None) if attributes is None else list(attributes)
        fields = np.zeros_like(self._fields)
        fields[chosen] = self._fields[chosen]
        records, edges = self._deal(np.bitwise_or.reduceat(fields, self._edges[:-1]), decision)
        consistent = np.ones(self.objects, bool)

        @np.errstate(over="ignore")
        def mark(piles: slice) -> None:
            kernels.mark_inconsistent(records, edges, (piles.start, piles.stop), consistent)

        run_blocks(mark, _slices(edges.shape[1] - 1, _BLOCK_ROWS // _PILE_ROWS), self._workers)
        return consistent

    def _deal(self, mask: kernels.Words, decision: Integers) -> tuple[kernels.Words, Integers]:
        """Every object's record, and where each pile of each block starts among them."""
        piles = min(1 << (self.objects // _PILE_ROWS).bit_length(), kernels.MOST_PILES)
        blocks = _slices(self.objects, _BLOCK_ROWS)
        records = np.empty((self.objects, 2 + len(mask)), np.uint64)
        decisions = _as_words(decision)

        @np.errstate(over="ignore")  # The hash wraps, which NumPy reports if the JIT is off.
        def deal(block: slice) -> Integers:
            edges, start = np.zeros(piles + 1, np.int64), int(block.start)
            kernels.deal(self._keys[block], mask, decisions[block], start, records[block], edges)
            return edges + start

        return records, np.array(run_blocks(deal, blocks, self._workers))


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _as_words(codes: NDArray[Any]) -> kernels.Words:
    """Converted a block at a time, other types and layouts never leave the cache."""
    return read_only(to_codes(codes).view(np.uint64))


def _lay_out(varying: kernels.Words) -> tuple[kernels.Words, kernels.Words, Integers]:
    """Each column's bit field and shift, and the columns at which a new word starts."""
    fields, shifts, edges, used = [], [], [0], 0
    for column, bits in enumerate(varying.tolist()):
        if used + bits.bit_length() > 64:
            edges.append(column)
            used = 0
        fields.append(bits << used)
        shifts.append(used % 64)
        used += bits.bit_length()
    return np.array(fields, np.uint64), np.array(shifts, np.uint64), np.array([*edges, len(fields)])
