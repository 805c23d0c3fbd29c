"""A table of categories, packed once so that any subset of its attributes is a bit mask."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Booleans, Integers, read_only
from spanwatch.core.codes import as_categories, to_codes
from spanwatch.core.errors import InputError
from spanwatch.core.threads import run_blocks
from spanwatch_kernels import rough as kernels

_BLOCK_CODES = 2**18
_MOST_OBJECTS = 2**30


class PackedTable:
    """The objects of an (objects, attributes) table, as keys of a few 64-bit words."""

    def __init__(self, table: object, workers: int | None) -> None:
        values = as_categories(table, "table", ndim=(2,))
        codes = values if values.dtype.kind in "biu" else to_codes(values)
        self.objects, self.attributes = codes.shape
        if self.objects > _MOST_OBJECTS:
            raise InputError(f"table has {self.objects:,} rows; the limit is {_MOST_OBJECTS:,}")
        step = max(_BLOCK_CODES // self.attributes, 1)
        blocks = [slice(start, start + step) for start in range(0, self.objects, step)]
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
        return read_only(codes)

    def firsts(self, attributes: Iterable[int] | None = None) -> NDArray[np.uint32]:
        """For each object, the first that `attributes` (by default all) cannot tell from it."""
        chosen = slice(None) if attributes is None else list(attributes)
        fields = np.zeros_like(self._fields)
        fields[chosen] = self._fields[chosen]
        mask = np.bitwise_or.reduceat(fields, self._edges[:-1])
        # One allocation gets huge pages sooner than two, and page faults are a third of the time.
        space = np.zeros(self.objects + (2 << self.objects.bit_length()), np.uint32)
        firsts, slots = space[: self.objects], space[self.objects :]
        with np.errstate(over="ignore"):  # The hash wraps, which NumPy reports if the JIT is off.
            kernels.find_firsts(self._keys, mask, slots, firsts)
        return firsts

    def consistent(self, decision: Integers, attributes: Iterable[int] | None = None) -> Booleans:
        """The objects whose decision `attributes` determine."""
        consistent = np.ones(self.objects, bool)
        kernels.mark_consistent(self.firsts(attributes), decision, consistent)
        return consistent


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
