"""Where readings pass their limits. No model has a say, and levels see every single reading."""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.records.blocks import Block, BlockReader
from spanwatch.records.quality.screening import Faults
from spanwatch.records.quality.sentinels import is_sentinel, looks_coded
from spanwatch.records.source import Source
from spanwatch.static.alarm.series import running_medians, scale_of
from spanwatch.static.alarm.slots import DAY, SLOTS, Grid, SlotCollector
from spanwatch.static.criteria import Limit
from spanwatch.static.findings import Breach

_BEYOND_NOISE = 6.0  # Deviations by which a few hours must pass a rate, not to wait for their day.
_FOREVER = 2**62
_SPELL = np.dtype(
    [(name, np.int64) for name in ("first", "last", "row", "end_row", "start", "end", "readings")]
    + [("peak", float)]
)


def find_breaches(
    source: Source, limits: Mapping[str, Limit], faults: Mapping[str, Faults] | None = None
) -> tuple[Breach, ...]:
    """The spells past a limit, oldest first, in one pass over `source`.

    `faults` name a column's own missing-value codes. Every other reading counts, even of a column
    that is stuck or that the model leaves out.
    """
    names = [name for name in limits if name in source.names]
    if not names:
        return ()
    reader, watches = BlockReader(source, names), list[_Watch]()
    for block in reader:
        watches = watches or [_Watch(name, limits[name], reader.has_clock) for name in names]
        for watch, values in zip(watches, block.values.T, strict=True):
            own = (faults or {}).get(watch.name)
            coded = is_sentinel(values)
            if own:  # A gauge at the end of its travel repeats one value too.
                likely = own._replace(codes=tuple(filter(looks_coded, own.codes)))
                coded = likely.is_code(block.rows, values)
            watch.add(block._replace(values=values).part(np.isfinite(values) & ~coded))
    found = (breach for watch in watches for breach in watch.breaches())
    return tuple(sorted(found, key=lambda breach: breach.row))


class _Watch:
    """One column's spells past its limit."""

    def __init__(self, name: str, limit: Limit, has_clock: bool) -> None:
        self.name, self._limit, self._has_clock = name, limit, has_clock
        self._day = DAY if has_clock else 1
        self._levels = [
            _Spells(kind, level, limit.readings, self._day)
            for kind, level in (("low", limit.low), ("high", limit.high))
            if level is not None
        ]
        self._slots = SlotCollector(Grid(self._day, has_clock), -_FOREVER, _FOREVER)
        self._readings = 0

    def add(self, readings: Block) -> None:
        self._readings += len(readings.rows)
        for spells in self._levels:
            spells.add(readings)
        if self._limit.rate:
            self._slots.add(readings._replace(values=readings.values[:, None]))

    def breaches(self) -> Iterator[Breach]:
        for spells in self._levels:
            yield from spells.breaches(self.name, self._has_clock)
        if self._limit.rate and self._readings > 1:
            slots, reach = self._slots.slots(), self._limit.readings - 1
            values = running_medians(slots.values[:, 0], 2 * reach, 0)
            spells = _Spells("rate", self._limit.rate, 1, self._day)
            spells.add(slots._replace(values=daily_rates(slots.ticks, values, self._day)))
            yield from spells.breaches(self.name, self._has_clock)


class _Spells:
    """The runs of `needed` or more values past one bound. Those within a day become one."""

    def __init__(self, kind: str, bound: float, needed: int, day: int) -> None:
        self._kind: Literal["low", "high", "rate"] = kind  # type: ignore[assignment]
        self._bound, self._needed, self._day = bound, needed, day
        self._closed, self._open = np.empty(0, _SPELL), np.empty(0, _SPELL)
        self._count = 0

    def _excess(self, values: Floats) -> Floats:
        if self._kind == "low":
            return self._bound - values
        return (np.abs(values) if self._kind == "rate" else values) - self._bound

    def add(self, series: Block) -> None:
        past = np.flatnonzero(self._excess(series.values) > 0)
        spells = np.empty(len(past), _SPELL)
        spells["first"] = spells["last"] = self._count + past
        spells["row"] = spells["end_row"] = series.rows[past]
        spells["start"] = spells["end"] = series.ticks[past]
        spells["readings"], spells["peak"] = 1, series.values[past]
        self._count += len(series.values)
        runs = self._joined(np.concatenate([self._open, spells]), -1)
        self._open, runs = runs[-1:], runs[:-1]  # The last may go on in the next block.
        self._closed = self._with(runs)

    def _with(self, runs: np.ndarray) -> np.ndarray:
        lasting = runs[runs["readings"] >= self._needed]
        return self._joined(np.concatenate([self._closed, lasting]), self._day)

    def _joined(self, spells: np.ndarray, within: int) -> np.ndarray:
        if not len(spells):
            return spells
        apart = spells["first"][1:] > spells["last"][:-1] + 1
        apart &= spells["start"][1:] > spells["end"][:-1] + within
        firsts = np.flatnonzero(np.r_[True, apart])
        lasts = np.r_[firsts[1:], len(spells)] - 1
        joined = spells[firsts]
        for name in ("last", "end_row", "end"):
            joined[name] = spells[name][lasts]
        joined["readings"] = np.add.reduceat(spells["readings"], firsts)
        low, high = (pick.reduceat(spells["peak"], firsts) for pick in (np.minimum, np.maximum))
        joined["peak"] = np.where(self._excess(low) > self._excess(high), low, high)
        return joined

    def breaches(self, name: str, has_clock: bool) -> Iterator[Breach]:
        for _, last, row, end_row, start, end, readings, peak in self._with(self._open).tolist():
            yield Breach(
                sensor=name,
                kind=self._kind,
                limit=self._bound,
                start=np.datetime64(start, "us") if has_clock else None,
                end=np.datetime64(end, "us") if has_clock else None,
                row=row,
                end_row=end_row,
                peak=peak,
                readings=readings,
                ongoing=last == self._count - 1,
            )


def daily_rates(ticks: Integers, values: Floats, day: int) -> Floats:
    """The movement since the same time a day before, which leaves the daily cycle out.

    It is averaged over the last day, unless the latest hours are plainly faster. Across a longer
    gap it is divided by the days. In a record of under a day it is all the movement so far.
    """
    if ticks[-1] - ticks[0] < day - day // SLOTS:
        return np.asarray(values - values[0])
    slack = day // (2 * SLOTS)
    before = np.searchsorted(ticks, ticks - day + slack, "right") - 1
    whole_days = -((ticks[before] - ticks + slack) // day) * day
    same_hour = np.searchsorted(ticks, ticks - whole_days + slack, "right") - 1
    matches = (same_hour >= 0) & (np.abs(ticks - whole_days - ticks[same_hour]) <= slack)
    before = np.where(matches & (before >= 0), same_hour, before)
    days = np.maximum((ticks - ticks[before]) / day, 1.0)
    rates = np.where(before >= 0, (values - values[before]) / days, 0.0)
    clock = (ticks - ticks[0]) / day
    travel = np.cumsum(rates * np.diff(clock, prepend=0.0))
    averaged = travel - np.interp(clock - 1.0, clock, travel)
    latest = running_medians(rates, 2, 0)
    noise = scale_of(np.diff(rates)) / np.sqrt(2.0)
    plain = np.minimum(np.abs(latest), np.abs(rates)) - _BEYOND_NOISE * noise
    return np.asarray(np.where(plain > np.abs(averaged), np.sign(rates) * plain, averaged))
