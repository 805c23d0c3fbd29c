"""What the alarm learnt of each sensor, kept small enough to travel with its result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.analysis import Analysis
from spanwatch.static.alarm.episodes import Episode
from spanwatch.static.alarm.model import Channel, Variances
from spanwatch.static.alarm.shapes import Shape
from spanwatch.static.alarm.shifts import Shifts

_NOTABLE = 3.0  # Deviations of a shift in a sensor that its change does not name.
_BRIEF = 2  # Rows. A step within a block shows in two, and has no speed.


class Outline(NamedTuple):
    """One movement's progress in each row, and its speed in a block, without any step.

    first, last: the rows between which it moves. change: those of the change that it is part of.
    doubt: the deviation of its height, given what the other sensors may have moved.
    lasting: false for the echo of an offset in a load's readings.
    """

    progress: Floats
    speed: Floats
    first: int
    last: int
    change: tuple[int, int]
    doubt: float = 0.0
    lasting: bool = True

    @classmethod
    def of(cls, shape: Shape, times: Floats, change: tuple[int, int]) -> "Outline":
        """Of one of the alarm's shapes."""
        progress = shape.at(times)
        slow = shape.accelerates or shape.last - shape.first > _BRIEF
        speed = slow * np.r_[0.0, np.diff(progress) / np.diff(times)]
        return cls(progress, speed, shape.first, shape.last, change)

    def goes_on(self, row: int) -> bool:
        """Whether it is slow, and its change is still under way at this row."""
        first, last = self.change
        return bool(first < row <= last + max((last - first) // 20, _BRIEF) and self.speed.any())

    def carried_on(self, times: Floats, row: int) -> "Outline":
        """At its last speed up to `row`, if it goes on there. Noise can end a shape early."""
        end = self.last
        if end < self.change[1] or not self.goes_on(row):
            return self
        later = np.arange(len(times)) > end
        return self._replace(
            progress=self.progress + later * self.speed[end] * (times - times[end]),
            speed=np.where(later, self.speed[end], self.speed),
            last=len(times) - 1,
        )


@dataclass(frozen=True, eq=False)
class Course:
    """One sensor's channel, and the movements that it takes part in.

    own: where the other sensors explain it, what they leave of it, in its units.
    drift_doubt: then the deviation of its steady movement over the record.
    """

    channel: Channel
    variances: Variances
    outlines: tuple[Outline, ...]
    own: Channel | None = None
    drift_doubt: float = 0.0


def courses_of(
    analysis: Analysis,
    episodes: Sequence[tuple[Episode, Shifts]],
    lasting: Sequence[bool],
    steady: Shifts,
) -> list[Course]:
    """Each sensor's course. This fits nothing."""
    times, weights = analysis.timeline.times, analysis.mixing.weights
    outlines: list[list[Outline]] = [[] for _ in analysis.alone]
    moved = np.outer(times / times[-1], np.nan_to_num(steady.size))
    for (episode, shifts), lasts in zip(episodes, lasting, strict=True):
        span = episode.first, episode.last
        parts = [Outline.of(move.found.shape, times, span) for move in episode.moves]
        shares = np.array([move.heights @ episode.heights for move in episode.moves])
        shares /= episode.size**2
        speed = shares @ [part.speed for part in parts]
        whole = Outline(episode.progress(times), speed, *span, span, lasting=lasts)
        rest, notable = np.nan_to_num(shifts.size), abs(shifts.size) > _NOTABLE * shifts.uncertainty
        notable[shifts.clear] = True
        for move, part in zip(episode.moves, parts, strict=True):
            if (sensor := move.sensor) is not None:
                height = move.heights[sensor] / weights[sensor, sensor]
                moved[:, sensor] += height * part.progress
                rest[sensor] -= height
                outlines[sensor].append(part._replace(lasting=lasts))
        moved += np.outer(whole.progress, rest)
        for sensor in np.flatnonzero(notable & np.isfinite(shifts.uncertainty)).tolist():
            its_own = all(move.sensor == sensor for move in episode.moves)
            if not its_own or analysis.mixing.borrows[sensor]:
                outlines[sensor].append(whole._replace(doubt=shifts.uncertainty[sensor]))
    courses = [
        Course(one.channel, one.variances, _up_to_date(own, one.channel))
        for one, own in zip(analysis.alone, outlines, strict=True)
    ]
    for sensor in np.flatnonzero(analysis.mixing.borrows).tolist():
        own_channel, doubt = (
            _own(analysis, sensor, moved),
            np.nan_to_num(steady.uncertainty[sensor]),
        )
        courses[sensor] = replace(courses[sensor], own=own_channel, drift_doubt=doubt)
    return courses


def _up_to_date(outlines: Sequence[Outline], channel: Channel) -> tuple[Outline, ...]:
    last = int(np.flatnonzero(channel.read)[-1])
    return tuple(one.carried_on(channel.timeline.times, last) for one in outlines)


def _own(analysis: Analysis, sensor: int, moved: Floats) -> Channel:
    """A sensor's channel, with its movement put back and the others' movement taken out."""
    channel, weights = analysis.mixed[sensor].channel, analysis.mixing.weights[:, sensor]
    values = channel.scale * channel.values - moved @ weights
    values += moved[:, sensor] * weights[sensor]
    for move in analysis.moves:
        if move.sensor is not None:
            values += move.heights[sensor] * move.found.shape.at(analysis.timeline.times)
    return replace(channel, values=values / channel.scale, scale=channel.scale / weights[sensor])
