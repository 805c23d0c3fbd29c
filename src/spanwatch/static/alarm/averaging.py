"""From readings to slots (usually hours), and from slots to spike-free blocks (usually days)."""

from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm.relations import bridge_holes, learn_precision, own_parts
from spanwatch.static.alarm.series import (
    fenced_means,
    increments,
    interpolated,
    plain_means,
    robust_scale,
    running_medians,
)
from spanwatch.static.blocks import Block, joined
from spanwatch.static.stamps import UNITS

DAY = UNITS["day"]
FEWEST_DAYS = 24
SLOTS = 24
_SHORT_BLOCKS = tuple(round(s * 10**6) for s in (21600, 3600, 600, 60, 10, 1, 0.1, 0.01, 0.001))
_SPIKE = 5.5
_WELL_FILLED = 0.6


class Grid(NamedTuple):
    """The length of a block in ticks. Blocks start at its multiples, so days at midnight."""

    block: int
    has_clock: bool

    @classmethod
    def to_suit(cls, span: int, step: int, has_clock: bool) -> "Grid":
        """Days, which average out the daily cycle, unless the record is too short for them."""
        if not has_clock:
            return cls(max(round(span / 300), 1), has_clock)
        if span + step >= FEWEST_DAYS * DAY:
            return cls(DAY, has_clock)
        fine_enough = next((size for size in _SHORT_BLOCKS if span >= 60 * size), 1000)
        return cls(min(max(fine_enough, step), DAY), has_clock)


def edges_of(keys: Integers) -> Integers:
    """Where each run of equal keys starts, and where the last one stops."""
    return np.flatnonzero(np.r_[True, keys[1:] != keys[:-1], True])


def slot_means(readings: Block, grid: Grid) -> Block:
    """The mean of each slot, under the row and tick of its first reading."""
    edges = edges_of(readings.ticks // grid.block * SLOTS + _slot_in_block(readings.ticks, grid))
    if len(edges) > len(readings.ticks):
        return readings
    firsts = edges[:-1]
    return Block(
        readings.rows[firsts], readings.ticks[firsts], fenced_means(readings.values, edges)
    )


def _slot_in_block(ticks: Integers, grid: Grid) -> Integers:
    return ticks % grid.block * SLOTS // grid.block


class SlotCollector:
    """Gathers the slot means of a stream between two ticks."""

    def __init__(self, grid: Grid, start: int, end: int) -> None:
        self._grid, self._period = grid, (start, end + 1)
        self._closed: list[Block] = []
        self._open: list[Block] = []

    def add(self, readings: Block) -> None:
        """Take the stream's next rows."""
        wanted = readings.part(slice(*np.searchsorted(readings.ticks, self._period)))
        if len(wanted.ticks):
            both = joined([*self._open, wanted])
            slots = slot_means(both, self._grid)
            self._closed.append(slots.part(np.arange(len(slots.ticks) - 1)))
            self._open = [both.part(slice(np.searchsorted(both.ticks, slots.ticks[-1]), None))]

    def slots(self) -> Block:
        """Every slot so far."""
        return joined([*self._closed, *(slot_means(rest, self._grid) for rest in self._open)])


def without_spikes(slots: Block, sensors: int) -> Block:
    """Blank the readings that stand out from their neighbours and from the other columns.

    Loads are lent to the sensors' slots from their own nearest ones.
    """
    values = _with_aligned_loads(slots, sensors)
    read = ~np.isnan(values[:, :sensors]).all(axis=1)
    part = values[read]
    for attempt in range(5 if len(part) > 8 else 0):
        if attempt in (0, 2):  # Once more, when the worst spikes are gone.
            precision = learn_precision(part)
        own = own_parts(bridge_holes(part, precision), precision)[:, :sensors]
        own[np.isnan(part[:, :sensors])] = np.nan
        scale = robust_scale(increments(own)) / np.sqrt(2.0)
        size = np.nan_to_num(np.abs(own - running_medians(own, 2, 2)) / scale)
        # A spike leaks into its neighbours' own parts, so each pass takes a row's worst only.
        spikes = size > np.maximum(_SPIKE, 0.7 * size.max(axis=1, keepdims=True))
        if not spikes.any():
            break
        part[:, :sensors][spikes] = np.nan
    values[read] = part
    return slots._replace(values=values)


def _with_aligned_loads(slots: Block, sensors: int) -> Floats:
    values = slots.values.copy()
    ticks = (slots.ticks - slots.ticks[0]).astype(float)
    for load in values.T[sensors:]:
        known = ticks[~np.isnan(load)]
        if 1 < len(known) < len(ticks):
            after = np.searchsorted(known, ticks).clip(1, len(known) - 1)
            nearest = np.minimum(np.abs(known[after] - ticks), np.abs(ticks - known[after - 1]))
            near = nearest <= 1.5 * np.median(np.diff(known))
            load[near] = interpolated(load[:, None], ticks)[near, 0]
    return values


def block_means(slots: Block, sensors: int, grid: Grid) -> Block:
    """Each block's means, all over the same slots, so that linear relations between columns hold.

    A mean is missing where its column has far fewer readings than in the blocks around.
    """
    keys = slots.ticks // grid.block
    read = ~np.isnan(slots.values[:, :sensors]).all(axis=1)
    used = read | ~np.isin(keys, keys[read])  # Blocks of loads alone are the loads' history.
    slots, keys, read = slots.part(used), keys[used], read[used]
    firsts = edges_of(keys)[:-1]
    counts = np.add.reduceat(~np.isnan(slots.values), firsts, dtype=float)
    values = slots.values.copy()
    if read.sum() > len(np.unique(keys[read])) and np.isnan(values[read]).any():
        values[read] = bridge_holes(values[read], learn_precision(values[read]))
    means = plain_means(values, np.r_[firsts, len(values)])
    counts[counts == 0] = np.nan
    usual = running_medians(counts, 4, 4)
    means[~(counts >= np.where(usual > 3, _WELL_FILLED * usual, 1.0))] = np.nan
    return Block(slots.rows[firsts], slots.ticks[firsts], means)
