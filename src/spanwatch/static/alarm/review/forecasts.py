"""When a sensor will reach its limit, and when its creep will run away."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from spanwatch.core.arrays import Floats
from spanwatch.records.blocks import Block
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.alarm.review.creep import Creep, Curve
from spanwatch.static.alarm.review.decomposition import Decomposer
from spanwatch.static.alarm.series import interpolated
from spanwatch.static.alarm.slots import edges_of
from spanwatch.static.alarm.terms import YEAR
from spanwatch.static.criteria import Limit
from spanwatch.static.findings import Forecast

_MOVING = 3.0  # Deviations of a rate that can be carried on.
_LOOSE_RATE = 0.1  # No movement keeps to its rate exactly.
_LOOSE_LAW = 0.25  # Of the time left: what an exponent of 1.9 or 2.1, in place of 2, would change.
_HORIZON = 3.0  # Lengths of the record, beyond which nothing is foretold.
_WEATHER = 2  # Spells within which one year's weather may come earlier than another's.
_RANGE = np.array([1.0, 0.0, -1.0])  # The earliest, the likeliest and the latest.


def forecasts_of(
    limits: Mapping[str, Limit],
    speeding: Mapping[str, Creep],
    decomposer: Decomposer,
    averages: Averages,
    slots: Mapping[str, Block],
) -> tuple[Forecast, ...]:
    """The forecasts that the readings support, the soonest first. `slots` are each sensor's."""
    found: list[Forecast] = []
    for name, course in decomposer.courses.items():
        limit = limits.get(name)
        limited = limit is not None and (limit.low, limit.high) != (None, None)
        if limited or name in speeding:
            creep = speeding.get(name) or Creep.of(course)
            sensor = _Sensor(name, decomposer, averages, creep, name in speeding)
            found += sensor.runaway()
            found += sensor.reaching(limit, slots[name]) if limit and limited else ()
    return tuple(sorted(found, key=lambda one: np.asarray(one.when).astype(np.int64).item()))


def _spread(doubt: float, looseness: float = _LOOSE_LAW) -> Floats:
    """The 95% range about a rate or a growth, as shares of it."""
    return np.asarray(_RANGE * np.hypot(2.0 * doubt, looseness))


def _blocks_left(curve: Curve, looseness: float) -> Floats:
    return np.asarray(np.exp(-_spread(min(curve.doubt, 1.0), looseness)) / curve.growth)


@dataclass(frozen=True)
class _Sensor:
    name: str
    decomposer: Decomposer
    averages: Averages
    creep: Creep | None
    speeding: bool

    @property
    def _readings(self) -> Floats:
        return self.decomposer.measured[:, list(self.decomposer.courses).index(self.name)]

    @property
    def _last(self) -> int:
        return int(np.flatnonzero(~np.isnan(self._readings))[-1])

    @property
    def _time_left(self) -> Floats | None:
        if not (self.speeding and self.creep and self.creep.runs_away):
            return None
        likeliest, *others = self.creep.runaways
        left = np.array(
            [_blocks_left(likeliest, _LOOSE_LAW), *(_blocks_left(one, 0.0) for one in others)]
        )
        return np.array([left[:, 0].min(), left[0, 1], left[:, 2].max()])

    def runaway(self) -> Iterator[Forecast]:
        if (left := self._time_left) is not None:
            yield from self._dated("runaway", left)

    def reaching(self, limit: Limit, slots: Block) -> Iterator[Forecast]:
        """When the readings first pass it: the movement goes on, and each past year comes again."""
        series, last, times = self.decomposer.parts(self.name)[0], self._last, self.averages.times
        curve = self.creep.best if self.creep else None
        speed, doubt = (
            series[key][last] / self.decomposer.blocks_a_year
            for key in ("rate", "rate_uncertainty")
        )
        speed, doubt = (curve.speed, curve.speed_doubt) if curve else (speed, doubt)
        sign, level = (1.0, limit.high) if speed > 0 else (-1.0, limit.low)
        if level is None or abs(speed) <= _MOVING * doubt:
            return
        excess = self._excess(sign, slots)
        if ((sign * (self._readings - level) + excess)[: last + 1][-tuning.HOLD :] > 0).any():
            return  # It is there already.
        reversible = series["reversible"] - series["declared"] + series["declared"][last]
        noise = sign * (self._readings - series["reversible"] - series["irreversible"])
        noise = noise.clip(*np.nanquantile(noise, [0.01, 0.99]))
        room = sign * (level - series["irreversible"][last])
        ahead = np.arange(1.0, 4.0 * _HORIZON * times[-1])
        weather = interpolated((sign * reversible + noise)[:, None], times)[:, 0]
        scatter = np.std(
            weather - uniform_filter1d(weather, _WEATHER * tuning.HOLD, mode="nearest")
        )
        moved = self._onward(ahead, abs(speed), doubt) + 2.0 * scatter * _RANGE[:, None]
        cycles = self._replayed(np.where(np.isnan(noise), np.nan, sign * reversible), ahead, True)
        peaks = cycles + self._replayed(noise + excess, ahead, False)
        worst = maximum_filter1d(peaks, _WEATHER * tuning.HOLD, axis=1)
        earliest, when, latest = (
            np.where((past := path + years > room).any(axis=1), ahead[past.argmax(axis=1)], np.inf)
            for path, years in zip(moved, (worst, peaks, cycles), strict=True)
        )
        dates = np.array([earliest.min(), np.median(when), latest.max()])
        if (left := self._time_left) is not None:  # It cannot run away within its limit.
            dates = np.minimum(dates, left)
        if np.isfinite(dates).all() and dates[1] <= _HORIZON * times[-1]:
            yield from self._dated("limit", np.maximum.accumulate(dates), level)

    def _onward(self, ahead: Floats, speed: float, doubt: float) -> Floats:
        """The fastest, likeliest and slowest movement. A curve may run away, or go on straight."""
        paths = np.outer(1.0 + _spread(doubt / speed, _LOOSE_RATE), speed * ahead)
        if self.creep and (self.creep.best or self.speeding):
            runaway = self.creep.runaway
            fastest = runaway.growth * np.exp(_spread(min(runaway.doubt, 1.0))[0])
            paths[0] *= runaway.onward(ahead, fastest) / ahead
        if self.creep and (best := self.creep.best):
            paths[1] *= best.onward(ahead, best.growth) / ahead
        return paths

    def _excess(self, sign: float, slots: Block) -> Floats:
        """How far each block's readings reach beyond its mean, as by the daily cycle."""
        keys = self.averages.keys(slots)
        firsts = edges_of(keys)[:-1]
        furthest = np.fmax.reduceat(sign * slots.values, firsts)
        rows = np.searchsorted(keys[firsts], self.averages.keys(self.averages.blocks))
        excess = (furthest[rows] - sign * self._readings).clip(0.0)
        return np.asarray(excess.clip(max=np.nanquantile(excess, 0.9)))  # A spike is no cycle.

    def _replayed(self, values: Floats, ahead: Floats, persists: bool) -> Floats:
        """(years, ahead): `values` as they were at the same time of each past year.

        A shorter record repeats as a whole. What `persists` starts from where it is now.
        """
        grid, times, last = self.averages.grid, self.averages.times, self._last
        span = times[last] - times[np.isnan(values).argmin()]
        year = YEAR / grid.block
        period = year if grid.in_days and span > tuning.SEASON_SEEN * year else span
        starts = (
            times[last]
            - period * np.arange(1, int(span / period + 1.0 - tuning.SEASON_SEEN) + 1)[:10, None]
        )
        filled = interpolated(values[:, None], times)[:, 0]
        years = np.interp(starts + ahead % period, times, filled)
        if persists:
            years += (values[last] - years[:, :1]) * np.exp(-ahead / tuning.HOLD)
        return np.asarray(years)

    def _dated(
        self, kind: Literal["limit", "runaway"], ahead: Floats, level: float | None = None
    ) -> Iterator[Forecast]:
        """From the blocks after the last one's mean; nothing if the record has outrun it."""
        grid, slots, blocks = self.averages.grid, self.averages.slots, self.averages.blocks
        inside = self.averages.keys(slots) == self.averages.keys(blocks)[self._last]
        ahead = ahead + np.array([-0.5, 0.0, 0.5])
        ticks = (slots.ticks[inside].mean() + ahead * grid.block).astype(np.int64)
        if ticks[-1] <= slots.ticks[-1]:
            return
        ticks = ticks.clip(slots.ticks[-1])
        earliest, when, latest = ticks.tolist()
        if grid.has_clock:
            unit = "D" if grid.in_days else "s"
            stamps = (ticks + np.array([0, 0.5, 1.0]) * grid.block * grid.in_days).astype(np.int64)
            rounded = stamps.view("datetime64[us]").astype(f"datetime64[{unit}]")
            earliest, when, latest = rounded.astype("datetime64[us]")
        yield Forecast(self.name, kind, when, earliest, latest, level)
