"""A stated period, from which the model learns what to expect of the rest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.core.errors import InputError
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.alarm.model import Fit, fit
from spanwatch.static.alarm.review import regression
from spanwatch.static.alarm.review.courses import Course
from spanwatch.static.alarm.terms import RATE
from spanwatch.static.criteria import Bound

NINETY_FIVE = 1.96
_SETTLING = 0.1  # Of the period: a rate that is younger at its end is not carried on.


class Prediction(NamedTuple):
    """What a period predicts of a sensor, and the half-width of its 95% band."""

    fit: Fit
    expected: Floats
    band: Floats


class ShortReferenceError(InputError):
    """The period holds too few readings to learn from."""


def reference_rows(period: tuple[Bound, Bound] | None, averages: Averages) -> Booleans:
    """The blocks that `period` touches; all, without one."""
    keys, grid = averages.keys(averages.blocks), averages.grid
    rows = np.ones(len(keys), bool)
    for bound, keeps in zip(period or (), (np.greater_equal, np.less_equal), strict=False):
        if bound is None:
            continue
        if grid.has_clock == isinstance(bound, int):
            wanted = "dates, as the record has stamps" if grid.has_clock else "rows, without stamps"
            raise InputError(f"reference must be {wanted}; got {bound}")
        rows &= keeps(keys, np.asarray(bound).astype(np.int64) // grid.block)
    if rows.sum() < tuning.FEWEST_BLOCKS:
        raise ShortReferenceError(
            f"the reference period holds readings in {rows.sum()} blocks, and the model needs"
            f" {tuning.FEWEST_BLOCKS}"
        )
    return rows


def predicted(course: Course, readings: Floats, reference: Booleans) -> Prediction | None:
    """From the `reference` rows of `readings` alone; None if the sensor has too few of them.

    Slow noise takes a share of the season and the loads, and cannot be carried forward. So those
    come from a stiff fit. That would take wander for a rate, so the rate comes from the usual fit.
    The distance between the two widens the band.
    """
    channel = course.channel.without(~reference)
    if channel.read.sum() < tuning.FEWEST_BLOCKS:
        return None
    channel = replace(channel, declared=channel.declared[:, :0])
    channel = regression.moving(channel, _movement_within(course, np.flatnonzero(channel.read)))
    centre = readings[channel.read].mean()
    channel = regression.rescaled(channel, readings - centre)
    supple = regression.settled(channel)
    drift, variances = supple.part(np.array([RATE])), supple.stiffened().variances
    variances.groups[RATE] = 1e-12
    stiff = fit(replace(channel, values=channel.values - drift), (), variances, 0)
    expected = channel.scale * (stiff.part(slice(None)) + drift)
    other = channel.scale * supple.part(slice(None))
    places = np.arange(len(supple.coefficients))
    about_mean = supple.columns[:, places] - supple.columns[channel.read][:, places].mean(axis=0)
    scatter = np.mean(stiff.residual[channel.read] ** 2) * channel.scale**2
    doubt = regression.deviations(supple, about_mean, places) ** 2 + (expected - other) ** 2
    noise = np.maximum(scatter, channel.scale**2 * regression.noise_variance(supple))
    unloaded = channel.scale**2 * channel.terms.unloaded.clip(max=1.0)
    variance = np.where(reference, scatter, noise + doubt) + unloaded
    return Prediction(stiff, centre + expected, NINETY_FIVE * np.sqrt(variance))


def _movement_within(course: Course, rows: np.ndarray) -> list[Floats]:
    """The movements that these rows show. One that is under way at an end keeps its speed."""
    times, first, last = course.channel.timeline.times, rows[0], rows[-1]
    columns = []
    for one in course.outlines:
        if one.last <= first or one.first >= last:
            continue
        if one.last <= last:
            columns.append(one.progress)
        elif times[last] - times[one.first] > _SETTLING * (times[last] - times[first]):
            onward = one.progress[last] + one.speed[last] * (times - times[last])
            columns.append(np.where(times > times[last], onward, one.progress))
    return columns
