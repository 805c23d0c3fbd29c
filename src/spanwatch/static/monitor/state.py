"""All that a monitor remembers. It is never changed in place, so a failed update loses nothing."""

import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Integers
from spanwatch.records.events import Event
from spanwatch.records.quality.health import Health
from spanwatch.records.record import Record
from spanwatch.records.stamps import STAMP
from spanwatch.static.alarm.slots import DAY, edges_of
from spanwatch.static.findings import Breach, Change, Entry
from spanwatch.static.monitor.readings import Readings
from spanwatch.static.monitor.rules import Rules


def now() -> int:
    """This machine's clock as a tick, in whole seconds."""
    return int(time.time()) * 10**6


def tick_of(time: np.datetime64 | int | None) -> int:
    """A finding's time as a tick."""
    return int(np.asarray(time, STAMP).astype(np.int64))


def spacing_of(days: Integers) -> int:
    """The usual time between the latest of these days: a day or more."""
    return max(int(np.median(np.diff(days[-20:]))), DAY) if len(days) > 1 else DAY


def _last_of_each_day(ticks: Integers) -> Integers:
    return ticks[edges_of(ticks // DAY)[1:] - 1] if len(ticks) else ticks


class Tracked(NamedTuple):
    """A change, and the ticks of the first and last of the unbroken looks that found it.

    size: its clearest sensor's shift when it was last in the news.
    """

    change: Change
    told: int
    seen: int
    size: float = 0.0
    dismissed: bool = False


@dataclass(frozen=True, eq=False)
class State:
    """Times are ticks.

    names: the watched columns. columns: the unit of each stored one, in the order of `readings`.
    ignored: columns that were left out at the start, or retired. Others are stored but unknown.
    looked: the latest reading at the last look.
    arrived: the first and last stamp of the last update that brought anything. fed: when it came.
    sent: how much of the history has reached its readers.
    foretold: each forecast's sensor and kind, the time left when it was told, and its last look.
    """

    names: tuple[str, ...]
    loads: tuple[str, ...]
    columns: dict[str, str]
    false_alarm_rate: float
    readings: Readings
    events: tuple[Event, ...] = ()
    ignored: tuple[str, ...] = ()
    tracked: tuple[Tracked, ...] = ()
    health: tuple[Health, ...] = ()
    history: tuple[Entry, ...] = ()
    looked: int | None = None
    arrived: tuple[int, int] | None = None
    fed: int | None = None
    stale: bool = False
    sent: int = 0
    rules: Rules = field(default_factory=Rules)
    breaches: tuple[Breach, ...] = ()
    foretold: tuple[tuple[str, str, int, int], ...] = ()

    @property
    def sensors(self) -> tuple[str, ...]:
        """The names that are not loads."""
        return tuple(name for name in self.names if name not in self.loads)

    @property
    def unknown(self) -> list[str]:
        """The columns that turned up unannounced."""
        return [name for name in self.columns if name not in self.names + self.ignored]

    @cached_property
    def trusted(self) -> Booleans:
        """The stored rows whose stamps can be believed."""
        return self.readings.trusted(now(), self.arrived[1] if self.arrived else None)

    @cached_property
    def days(self) -> Integers:
        """The last trusted stamp of each day with readings."""
        return _last_of_each_day(self.readings.ticks[self.trusted])

    @cached_property
    def sensor_days(self) -> Integers:
        """As `days`, for the sensors. A dam's loads come daily, and its sensors may not."""
        read = ~np.isnan(self.readings.values)[:, np.isin(list(self.columns), self.sensors)]
        return _last_of_each_day(self.readings.ticks[self.trusted & read.any(axis=1)])

    def record(self, start: int | None = None) -> Record | None:
        """The trusted readings from `start` on: sensors, then loads."""
        names, stored = self.sensors + self.loads, list(self.columns)
        first = 0 if start is None else np.searchsorted(self.readings.ticks, start)
        rows = first + np.flatnonzero(self.trusted[first:])
        if not len(rows):
            return None
        values = self.readings.values[rows].take([stored.index(name) for name in names], axis=1)
        times = self.readings.ticks[rows].view("datetime64[us]")
        return Record(values, times, names, [self.columns[name] for name in names])

    def logged(self, kind: str, message: str, change: int | None = None) -> "State":
        """With one more line of history."""
        as_of = np.datetime64(int(self.days[-1]), "us") if len(self.days) else None
        entry = Entry(np.datetime64(now(), "us"), as_of, kind, message, change)
        return replace(self, history=(*self.history, entry))

    def with_column(self, name: str, unit: str) -> "State":
        """With room for the readings of one more column."""
        values = np.pad(self.readings.values, ((0, 0), (0, 1)), constant_values=np.nan)
        readings = self.readings._replace(values=values)
        return replace(self, columns=self.columns | {name: unit}, readings=readings)
