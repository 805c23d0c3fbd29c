"""From each sensor's course to its reversible and irreversible parts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm.model import Channel, Fit
from spanwatch.static.alarm.review import regression
from spanwatch.static.alarm.review.courses import Course
from spanwatch.static.alarm.review.reference import NINETY_FIVE, predicted
from spanwatch.static.alarm.terms import ALL_LOADS, RATE, SEASON, TIME_OF_DAY
from spanwatch.static.behaviour import Behaviour


class Lasting(NamedTuple):
    """A sensor's movement since its first reading, and its speed in a block."""

    irreversible: Floats
    uncertainty: Floats
    rate: Floats
    rate_uncertainty: Floats


@dataclass(frozen=True, eq=False)
class Decomposer:
    """All that `Behaviour` is worked out from, once it is asked for."""

    times: NDArray[Any]
    measured: Floats
    courses: dict[str, Course]
    loads: dict[str, Floats]
    reference: Booleans
    blocks_a_year: float

    def __call__(self) -> Behaviour:
        """Each sensor's parts."""
        rows = [self.parts(name) for name in self.courses]
        causes = dict.fromkeys(key for row in rows for key in row[1])
        unread = np.where(np.isnan(self.measured), np.nan, 0.0)
        series = {key: np.transpose([row[0][key] for row in rows]) + unread for key in rows[0][0]}
        none = np.zeros(len(self.times))
        return Behaviour(
            times=self.times,
            sensors=tuple(self.courses),
            measured=self.measured,
            level=np.fmax.reduce(series.pop("level")),
            by_load={
                cause: np.transpose([row[1].get(cause, none) for row in rows]) + unread
                for cause in causes
            },
            loads=self.loads,
            reference=self.reference,
            **series,
        )

    def parts(self, name: str) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """One sensor's series, and what each load explains of it."""
        course, readings = self.courses[name], self.measured[:, list(self.courses).index(name)]
        read = ~np.isnan(readings)
        whole = _with_movement(course.channel, course, readings)
        declared = _free_part(whole, np.arange(course.channel.declared.shape[1]))
        teacher, mover = whole, whole
        if not self.reference.all():
            prediction = predicted(course, readings - declared, self.reference)
            teacher = prediction.fit if prediction else whole
        season, by_load = _reversible(teacher)
        cycles = season + sum(by_load.values()) + declared
        if course.own:
            own = course.own.scale * course.own.values
            mover = _with_movement(course.own, course, np.where(read, own, np.nan))
        elif teacher is not whole:
            mover = _with_movement(regression.bare(course.channel), course, readings - cycles)
        lasting = _lasting(mover, course, int(read.argmax()))
        echoes = [index for index, one in enumerate(course.outlines) if not one.lasting]
        if echoes:
            echo = _free_part(mover, np.array(echoes) - len(course.outlines))
            by_load[ALL_LOADS], cycles = by_load.get(ALL_LOADS, 0.0) + echo, cycles + echo
        noise = np.where(read, mover.channel.scale * mover.residual, np.nan)
        rest = readings - cycles - lasting.irreversible - noise
        level = float(np.nanmean(rest))
        shared = (rest - level) * bool(course.own)
        reversible = level + cycles + shared
        expected, band = reversible + lasting.irreversible, _band(mover)
        if not self.reference.all():
            expected = band = np.full(len(read), np.nan)
            if prediction:
                expected, band = prediction.expected + declared, prediction.band
        series = lasting._asdict() | {
            "rate": lasting.rate * self.blocks_a_year,
            "rate_uncertainty": lasting.rate_uncertainty * self.blocks_a_year,
            "expected": expected,
            "band": band,
            "reversible": reversible,
            "level": np.full(len(read), level),
            "season": season,
            "shared": shared,
            "declared": declared,
        }
        return series, by_load


def _with_movement(channel: Channel, course: Course, values: Floats) -> Fit:
    """The fit of `values` with the sensor's outlines, and a rate that may turn."""
    channel = regression.moving(channel, [one.progress for one in course.outlines])
    centred = values - np.nanmean(values)
    return regression.settled(regression.turning(regression.rescaled(channel, centred)))


def _free_part(one: Fit, which: np.ndarray) -> Floats:
    """What some of the free columns explain: the declared steps, and then the outlines."""
    places = np.arange(len(one.channel.terms.groups), len(one.coefficients))[which]
    return one.channel.scale * one.part(places)


def _reversible(one: Fit) -> tuple[Floats, dict[str, Floats]]:
    terms = one.channel.terms
    parts = {
        cause: one.channel.scale * one.part(np.flatnonzero(terms.causes == cause))
        for cause in dict.fromkeys(terms.causes[RATE + 1 :].tolist())
        if cause != regression.TURNS
    }
    none = np.zeros(len(terms.columns))
    return parts.pop(SEASON, none) + parts.pop(TIME_OF_DAY, none), parts


def _lasting(one: Fit, course: Course, first: int) -> Lasting:
    channel, times = one.channel, one.channel.timeline.times
    kept = [index for index, outline in enumerate(course.outlines) if outline.lasting]
    places = np.r_[
        RATE,
        np.flatnonzero(channel.terms.causes == regression.TURNS),
        len(one.coefficients) - len(course.outlines) + np.array(kept, int),
    ]
    outlines = [course.outlines[index] for index in kept]
    moves = one.columns[:, places] - one.columns[first, places]
    steady = np.full(len(times), np.ptp(moves[:, 0]) / times[-1])
    turns = regression.turns_of(times)[1]
    speeds = np.column_stack([steady, turns, *(outline.speed for outline in outlines)])
    uncertainty, rate_uncertainty = (
        regression.deviations(one, columns, places) for columns in (moves, speeds)
    )
    if course.own:  # What all sensors may have moved together does not show in this one's channel.
        drift = course.drift_doubt / times[-1]
        doubts = [drift * (times - times[first])]
        doubts += [each.doubt * (each.progress - each.progress[first]) for each in outlines]
        uncertainty = np.maximum(uncertainty, np.linalg.norm(doubts, axis=0))
        doubts = [np.full(len(times), drift), *(each.doubt * each.speed for each in outlines)]
        rate_uncertainty = np.maximum(rate_uncertainty, np.linalg.norm(doubts, axis=0))
    heights = channel.scale * one.coefficients[places]
    return Lasting(moves @ heights, uncertainty, speeds @ heights, rate_uncertainty)


def _band(one: Fit) -> Floats:
    """From the scatter that the fit leaves, and each row's own doubt."""
    channel = one.channel
    extra = np.where(channel.read, channel.extra, 0.0).clip(max=1.0)
    scatter = np.mean(one.residual[channel.read] ** 2)
    return np.asarray(
        NINETY_FIVE * channel.scale * np.sqrt(np.maximum(scatter + extra - np.median(extra), extra))
    )
