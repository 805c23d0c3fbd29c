"""When a change began, to the slot where the slots show it."""

from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.records.blocks import Block
from spanwatch.static.alarm.analysis import Analysis
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.alarm.episodes import Episode
from spanwatch.static.alarm.relations import learn_precision
from spanwatch.static.alarm.series import scale_of
from spanwatch.static.alarm.shifts import Shifts
from spanwatch.static.alarm.slots import SLOTS


class Moment(NamedTuple):
    """A reading's tick and row."""

    tick: int
    row: int


class Onset(NamedTuple):
    """The first reading of the new state, its range, and how much of it the last block holds."""

    moment: Moment
    earliest: Moment
    latest: Moment
    share_seen: float


def moment_of(rows: Block, index: int) -> Moment:
    """Of one of `rows`."""
    return Moment(int(rows.ticks[index]), int(rows.rows[index]))


def end_of(averages: Averages, block: int) -> Moment:
    """The last reading of a block."""
    start, length = moment_of(averages.blocks, block), averages.grid.block
    slot = int(np.searchsorted(averages.slots.ticks, (start.tick // length + 1) * length)) - 1
    return max(start, moment_of(averages.slots, slot)) if slot >= 0 else start


def onset_of(analysis: Analysis, episode: Episode, shifts: Shifts) -> Onset:
    """A step may lie anywhere in a gap or a spell of its main sensor, so its range spans that."""
    averages, lead = analysis.averages, int(shifts.clear[0])
    found, rows = episode.main[0].found, len(averages.times)
    first, earliest, latest = episode.first, found.earliest, found.latest
    kind = episode.kind(averages.times, averages.counts[:, lead] > 0)
    if kind == "acceleration":
        one = analysis.alone[lead]
        noise = scale_of(one.residual)
        moved = (
            np.abs(episode.outline().progress(averages.times) * shifts.size[lead])
            / one.channel.scale
        )
        earliest, first = (int((moved > level * noise).argmax()) - 1 for level in (0.5, 2.0))
        first = min(first, episode.first) if first >= 0 else episode.first
        earliest, latest = min(max(earliest, 0), first), episode.first
    if kind == "step" and not episode.load_dependent:
        first = _step_row(analysis, episode, lead)
        earliest = min(earliest, first)
    read = np.flatnonzero(averages.counts[:, lead] > 0)
    if kind == "step" and (shifts.single or episode.last - first > 2):
        before = read[max(int(np.searchsorted(read, first, "right")) - 1, 0)]
        first = int(read[min(int(np.searchsorted(read, first, "right")), len(read) - 1)]) - 1
        earliest = min(earliest, int(before))
    moment, share_seen = moment_of(averages.blocks, first + 1), 1.0
    if kind == "step" and not episode.load_dependent and averages.counts[first, lead] > 0:
        slot = _step_slot(averages, first, max(episode.last, first + 1), shifts.size)
        if slot is not None:
            moment = moment_of(averages.slots, slot)
            if moment.tick > averages.blocks.ticks[-1]:
                in_last = averages.slots.ticks >= averages.blocks.ticks[-1]
                share_seen = (len(in_last) - slot) / in_last.sum()
    return Onset(
        moment,
        min(
            moment,
            moment_of(averages.blocks, earliest)
            if kind != "step" or first > earliest
            else end_of(averages, earliest),
        ),
        max(moment, end_of(averages, min(max(latest, first) + 1, rows - 1))),
        share_seen,
    )


def _step_row(analysis: Analysis, episode: Episode, lead: int) -> int:
    """The last row before a step that the fit spread over rows, or placed among rows set aside."""
    one, found = analysis.mixed[lead], episode.main[0].found
    rows = np.arange(
        min(found.earliest, episode.first) + 1, max(found.latest + 1, episode.last) + 1
    )
    seen = one.channel.counts[rows] > 0
    aside = seen & ~one.channel.read[rows]
    if not episode.heights[lead] or (episode.last == episode.first + 1 and not aside.any()):
        return episode.first
    risen = episode.progress(analysis.timeline.times)[rows]
    risen += one.residual[rows] * one.channel.scale / episode.heights[lead]
    gains = np.cumsum(np.where(seen, risen - 0.5, 0.0)[::-1])[::-1]
    return int(rows[gains.argmax()]) - 1


def _step_slot(averages: Averages, first: int, last: int, shift: Floats) -> int | None:
    """The slot near these blocks at which the readings step; None where weather drowns it."""
    ticks = averages.slots.ticks
    begin = int(np.searchsorted(ticks, averages.blocks.ticks[max(first - 1, 0)]))
    stop = int(
        np.searchsorted(
            ticks, end_of(averages, min(last + 1, len(averages.times) - 1)).tick, "right"
        )
    )
    if stop - begin <= last - first + 3:
        return None
    direction = np.zeros(len(averages.precision))
    direction[: len(shift)] = np.nan_to_num(shift)
    if not direction.any():
        return None
    # Moves over some hours know the slow weather, which those from slot to slot miss.
    around = averages.slots.values[max(begin - 1000, 0) : stop + 1000]
    lag = min(SLOTS // 4, len(around) // 8 + 1)
    weights = learn_precision(around, lag) @ direction
    progress = averages.slots.values[begin:stop] @ weights / (weights @ direction)
    moves = np.diff(progress)
    if moves.max() > max(0.6, 5.0 * scale_of(moves)):
        return begin + 1 + int(moves.argmax())
    count = np.arange(1, len(progress))
    rise = -np.cumsum(progress - progress.mean())[:-1] / np.sqrt(count * (len(progress) - count))
    drowned = progress.var() - rise.max() ** 2 > 2.0 * moves.var()
    return None if drowned else begin + 1 + int(rise.argmax())
