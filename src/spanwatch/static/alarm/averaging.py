"""From slots, usually hours, to the spike-free means of blocks, usually days."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.records.blocks import Block
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.relations import bridge_holes, learn_precision, own_parts, refit_holes
from spanwatch.static.alarm.series import (
    any_reading,
    interpolated,
    plain_means,
    robust_scale,
    running_medians,
)
from spanwatch.static.alarm.slots import SLOTS, Grid, edges_of, slot_in_block

_PASSES = 4


@dataclass(frozen=True, eq=False)
class Averages:
    """A record as the alarm reads it. All of a block's means are over the same slots.

    blocks, counts: the sensors' means, and the slots behind each, where any sensor was read.
    history: the loads' means, in those blocks and in any others.
    time_of_day: the mean cosine and sine of the hours at which each block was read.
    slots: sensors, then loads, without holes or the daily cycle. They date a step within a block.
    precision: the inverse covariance of the slots' increments.
    lone: the sensors whose last reading stands out, and is not borne out yet.
    """

    grid: Grid
    blocks: Block
    counts: Floats
    history: Block
    time_of_day: Floats
    slots: Block
    precision: Floats
    lone: Booleans

    @cached_property
    def times(self) -> Floats:
        """Of the blocks, in blocks since the first."""
        keys = self.blocks.ticks // self.grid.block
        return np.asarray(keys - keys[0], float)

    @cached_property
    def loads(self) -> Floats:
        """In the sensors' blocks."""
        return self.history.values[np.searchsorted(self.history.ticks, self.blocks.ticks)]

    @cached_property
    def scatter(self) -> Floats:
        """The covariance of the sensors' slots about their blocks' means, without the wildest."""
        recent = self.slots.part(slice(-200 * SLOTS, None))
        values, edges = recent.values[:, : self.counts.shape[1]], edges_of(self.keys(recent))
        sizes = np.diff(edges)
        left = (values - np.repeat(plain_means(values, edges), sizes, axis=0))[
            np.repeat(sizes > 1, sizes)
        ]
        if not len(left):
            return np.zeros((values.shape[1],) * 2)
        bound = 4.0 * robust_scale(left)
        left = left.clip(-bound, bound)
        return np.asarray(left.T @ left / len(left))

    def keys(self, rows: Block) -> Integers:
        """The number of each row's block."""
        return rows.ticks // self.grid.block

    def columns(self, wanted: Booleans) -> "Averages":
        """The same, for some of the sensors and loads."""
        if wanted.all():
            return self
        sensors, loads = np.split(wanted, [len(self.lone)])
        read = any_reading(self.blocks.values[:, sensors])
        return replace(
            self,
            blocks=self.blocks._replace(values=self.blocks.values[:, sensors]).part(read),
            counts=self.counts[np.ix_(read, sensors)],
            history=self.history._replace(values=self.history.values[:, loads]),
            time_of_day=self.time_of_day[read],
            slots=self.slots._replace(values=self.slots.values[:, wanted]),
            precision=np.linalg.inv(np.linalg.inv(self.precision)[np.ix_(wanted, wanted)]),
            lone=self.lone[sensors],
        )


def average(slots: Block, sensors: int, grid: Grid) -> Averages:
    """The block means of `slots`, whose columns are the sensors and then the loads."""
    values = _with_aligned_loads(slots, sensors)
    read = any_reading(values[:, :sensors])
    readings, filled, precision, lone = _without_spikes(values[read], slots.ticks[read], sensors)
    values[read] = readings
    keys, seen = slots.ticks // grid.block, ~np.isnan(values)
    values[read] = filled
    used = read | ~np.isin(keys, keys[read])  # Blocks of loads alone are the loads' history.
    slots, edges = slots._replace(values=values).part(used), edges_of(keys[used])
    firsts, means = edges[:-1], plain_means(slots.values, edges)
    hours = slot_in_block(slots.ticks, grid)
    angles = 2.0 * np.pi / grid.block * (slots.ticks % grid.block)
    time_of_day = plain_means(np.column_stack([np.cos(angles), np.sin(angles)]), edges)
    if grid.in_days and len(firsts) < len(hours):
        cycle = _daily_cycle(slots.values, means, hours, edges)[hours]
        slots = slots._replace(values=slots.values - cycle)
        means -= plain_means(cycle, edges)
    counts = np.add.reduceat(seen[used], firsts, dtype=float)
    means[counts == 0] = np.nan
    blocks = Block(slots.rows[firsts], slots.ticks[firsts], means)
    judged = any_reading(means[:, :sensors])
    return Averages(
        grid=grid,
        blocks=blocks._replace(values=means[:, :sensors]).part(judged),
        counts=counts[judged, :sensors],
        history=blocks._replace(values=means[:, sensors:]),
        time_of_day=time_of_day[judged],
        slots=slots.part(read[used]),
        precision=precision,
        lone=lone,
    )


def _with_aligned_loads(slots: Block, sensors: int) -> Floats:
    """Lend each load to the sensors' slots from its own nearest ones."""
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


def _without_spikes(
    values: Floats, ticks: Integers, sensors: int
) -> tuple[Floats, Floats, Floats, Booleans]:
    """Blank the readings that stand out from their neighbours and from the other columns.

    Returns the readings, the same with every hole filled, their precision, and the sensors whose
    last reading was blanked.
    """
    lasts = len(values) - 1 - np.isnan(values[::-1, :sensors]).argmin(axis=0), np.arange(sensors)
    had_last = ~np.isnan(values[lasts])
    precision = learn_precision(values)
    filled = bridge_holes(values, precision)
    for attempt in range(_PASSES if len(values) > 8 else 0):
        own = own_parts(filled, precision)[:, :sensors]
        own[np.isnan(values[:, :sensors])] = np.nan
        size = _standing_out(own, _usual_moves(own, ticks))
        # A spike leaks into its neighbours' own parts, so each pass takes a row's worst only.
        spikes = size > np.fmax(tuning.SPIKE, 0.7 * np.fmax.reduce(size, axis=1, keepdims=True))
        if not spikes.any():
            break
        values[:, :sensors][spikes] = np.nan
        if attempt < 2 and spikes.sum() > 0.002 * len(values):
            precision = learn_precision(values)
        filled = bridge_holes(values, precision)
    lone = had_last & np.isnan(values[lasts])
    return values, refit_holes(values, filled, precision), precision, lone


def _standing_out(values: Floats, usual: Floats) -> Floats:
    """How many `usual` moves each value lies from its surroundings. A jump's corner does not."""
    around = _surroundings(values)
    away = np.abs(values - around)
    size = away / usual
    rows, columns = np.nonzero(size > tuning.SPIKE)
    near = around[(rows[:, None] + np.arange(-2, 3)).clip(0, len(values) - 1), columns[:, None]]
    jump = np.fmax.reduce(near, axis=1) - np.fmin.reduce(near, axis=1)
    corners = away[rows, columns] < tuning.MINOR * jump
    size[rows[corners], columns[corners]] = 0.0
    return np.asarray(size)


def _usual_moves(values: Floats, ticks: Integers) -> Floats:
    """The scale of a move from one row to the next. Rows that lie far apart have their own."""
    moves, elapsed = np.diff(values, axis=0), np.diff(ticks)
    usual = robust_scale(moves)
    far = elapsed > SLOTS * np.median(elapsed)
    apart = np.r_[far, True] & np.r_[True, far]
    if apart.sum() < tuning.FEWEST_BLOCKS // 2:
        return usual
    return np.where(apart[:, None], np.maximum(robust_scale(moves[far]), usual), usual)


def _surroundings(values: Floats) -> Floats:
    """Running medians of five. Past each end, a move that the reading before began may go on."""
    medians = running_medians(values, 2, 2)
    for series, median in zip(values.T, medians.T, strict=True):
        read = np.flatnonzero(~np.isnan(series))
        for end in (read[:3], read[:-4:-1]) if len(read) > 4 else ():
            outer, middle, inner = series[end]
            median[end[1]] = sorted((outer, middle, inner))[1]
            median[end[0]] = sorted((outer, middle, middle + 4.0 * (middle - inner)))[1]
    return medians


def _daily_cycle(values: Floats, means: Floats, hours: Integers, edges: Integers) -> Floats:
    """(hours, columns): how far each hour of a well-read day lies from that day's mean."""
    sizes = np.diff(edges)
    days = np.repeat(np.arange(len(sizes)), sizes)
    full = (sizes >= np.median(sizes[days]))[days]
    left = (values - means[days])[full]
    order = np.argsort(hours[full].astype(np.uint8), kind="stable")
    cycle, seen = np.zeros((SLOTS, values.shape[1])), hours[full][order]
    by_hour = edges_of(seen)
    bound = 4.0 * robust_scale(left[:: len(left) // 2000 | 1])  # A step's day is no cycle.
    cycle[seen[by_hour[:-1]]] = plain_means(left[order].clip(-bound, bound), by_hour)
    return np.nan_to_num(cycle)
