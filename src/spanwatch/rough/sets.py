"""Pawlak's rough sets on a decision table.

A table is (objects, attributes), of integer codes or any other categories. Objects with equal
rows are indiscernible, and make a class. For a subset of the attributes, pass those columns.
"""

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.core.errors import InputError
from spanwatch.rough.table import PackedTable


def lower_approximation(table: object, members: object, *, workers: int | None = None) -> Booleans:
    """Mark the objects whose whole class lies in the set that the booleans `members` mark."""
    inside, certain = _membership(table, members, workers)
    return inside & certain


def upper_approximation(table: object, members: object, *, workers: int | None = None) -> Booleans:
    """Mark the objects whose class meets the set that the booleans `members` mark."""
    inside, certain = _membership(table, members, workers)
    return inside | ~certain


def positive_region(table: object, decision: object, *, workers: int | None = None) -> Booleans:
    """Mark the objects whose whole class shares one decision.

    This is the union of the lower approximations of the decision's values. It takes
    O(objects × attributes) time.
    """
    packed = PackedTable(table, workers)
    return packed.consistent(packed.per_object(decision, "decision"))


def dependence(table: object, decision: object, *, workers: int | None = None) -> float:
    """γ(C), the share of the objects in the positive region of the attributes C."""
    return float(positive_region(table, decision, workers=workers).mean())


def significance(table: object, decision: object, *, workers: int | None = None) -> Floats:
    """γ(C) − γ(C without a) for each attribute a: the dependence that is lost with it."""
    packed = PackedTable(table, workers)
    codes = packed.per_object(decision, "decision")
    lost = _explained(packed, codes) - _explained_without(packed, codes)
    return np.asarray(lost / packed.objects)


def core(table: object, decision: object, *, workers: int | None = None) -> Integers:
    """The columns that every reduct holds: those of positive significance."""
    return np.flatnonzero(significance(table, decision, workers=workers))


def reduct(table: object, decision: object, *, workers: int | None = None) -> Integers:
    """Ascending columns that keep the positive region, and of which none can be spared.

    Attributes are removed in order of rising significance, each unless the dependence would
    fall. Among equals, the one that alone confuses most pairs of objects of different decisions
    goes first. The reduct is minimal, but need not be the shortest.
    """
    packed = PackedTable(table, workers)
    codes = packed.per_object(decision, "decision")
    explained, without = _explained(packed, codes), _explained_without(packed, codes)
    kept = set(range(packed.attributes))
    # The core cannot go, and all other attributes have significance 0.
    spare = np.flatnonzero(without == explained).tolist()
    dense = np.unique(codes, return_inverse=True)[1]
    for attribute in sorted(spare, key=lambda column: -_confused_pairs(packed, dense, column)):
        if _explained(packed, codes, kept - {attribute}) == explained:
            kept.remove(attribute)
    return np.array(sorted(kept), np.int64)


def _membership(table: object, members: object, workers: int | None) -> tuple[Booleans, Booleans]:
    packed = PackedTable(table, workers)
    codes = packed.per_object(members, "members")
    marks = np.asarray(members)
    inside = marks == 1
    if (wrong := ~inside & (marks != 0)).any():
        place = wrong.argmax()
        raise InputError(f"members must be True or False; members[{place}] is {marks[place]}")
    return inside, packed.consistent(codes)


def _explained(packed: PackedTable, decision: Integers, attributes: set[int] | None = None) -> int:
    return int(np.count_nonzero(packed.consistent(decision, attributes)))


def _explained_without(packed: PackedTable, decision: Integers) -> Integers:
    every = range(packed.attributes)
    return np.array([_explained(packed, decision, {*every} - {attribute}) for attribute in every])


def _confused_pairs(packed: PackedTable, decision: Integers, attribute: int) -> int:
    """Ordered pairs of objects that agree on `attribute` and differ in a decision from 0 to N."""
    column = packed.column(attribute)
    values, alike = np.unique(column, return_counts=True)
    both = values.searchsorted(column) * packed.objects + decision
    agreeing = np.unique(both, return_counts=True)[1]
    return int(alike @ alike - agreeing @ agreeing)
