"""What the alarm reports. Without a clock, times are None and the rows date each finding."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.results import Result
from spanwatch.records.events import Event
from spanwatch.records.quality.health import Health
from spanwatch.records.source import ColumnRole, Note
from spanwatch.static.behaviour import Behaviour
from spanwatch.static.clustering.clusters import WindowClusters
from spanwatch.static.criteria import Bound, Limit, Members

Verdict = Literal["changed", "drifting", "no change", "inconclusive"]
Status = Literal["provisional", "confirmed", "withdrawn"]
Kind = Literal["step", "ramp", "rate", "acceleration"]
Time = np.datetime64 | None


@dataclass(frozen=True, repr=False)
class Candidate(Result):
    """One account of a change: a member's damage, "a sensor's fault", or "none of these".

    probability: among all the accounts, if the table of members is about right.
    size, uncertainty: the damage in the table's units, and one standard deviation of it. For a
        fault, the offset of `sensor` in its units. NaN for none of these.
    """

    name: str
    probability: float
    size: float
    uncertainty: float
    kind: Literal["member", "sensor", "none"] = "member"
    sensor: str | None = None


@dataclass(frozen=True, repr=False)
class Change(Result):
    """A lasting shift of the readings.

    onset, row: the likeliest first reading of the new state; rows count from 0, in time order.
    earliest, latest: the range of the onset, which spans any gap and any gradual growth.
    p_value: the chance that a healthy record like this one shows so strong a change anywhere.
    strength: the evidence in standard deviations, which ranks changes of vanishing p-value.
    status: "provisional" until it has outlasted any frost.
    sensors: those that shifted most, for their noise; the largest first.
    single_sensor: one channel alone explains it, so the fault may be the sensor's.
    shift, uncertainty: per sensor, in its units; the latter is one standard deviation.
    load_dependent: the response to the loads changed; `shift` is then the mean since the onset.
    id: counts from 1. A monitor keeps it through each status, while it refines the rest.
    kind: a sudden step, a ramp that ends at `end`, a new steady rate, or an acceleration.
    rate: of movement that goes on, per sensor, in its units a year.
    suspect_load: a load whose own offset would explain it.
    reason: why a monitor withdrew it.
    tolerated: it is within its sensors' tolerances, and so raises no alarm.
    members: what may have caused it, the likeliest first; empty without a table of members.
    """

    onset: Time
    row: int
    earliest: Time
    latest: Time
    p_value: float
    strength: float
    status: Status
    sensors: tuple[str, ...]
    single_sensor: bool
    shift: dict[str, float]
    uncertainty: dict[str, float]
    load_dependent: bool = False
    id: int = 0
    kind: Kind = "step"
    end: Time = None
    rate: dict[str, float] = field(default_factory=dict)
    suspect_load: str | None = None
    reason: str = ""
    tolerated: bool = False
    members: tuple[Candidate, ...] = ()


@dataclass(frozen=True, repr=False)
class Breach(Result):
    """A spell in which a column passed its limit. Spells within a day of each other are one.

    limit, peak: the bound, and the reading furthest past it. For a rate, both are in units a day.
    start, end, row, end_row: the first and the last reading past it.
    readings: how many were past it; for a rate, how many hourly means.
    ongoing: the column's last reading is still past it.
    dismissed: in a monitor, so that it raises no alarm.
    """

    sensor: str
    kind: Literal["low", "high", "rate"]
    limit: float
    start: Time
    end: Time
    row: int
    end_row: int
    peak: float
    readings: int
    ongoing: bool
    dismissed: bool = False


@dataclass(frozen=True, repr=False)
class Forecast(Result):
    """When a sensor will reach the level `limit`, or its creep run away, if it goes on as it has.

    earliest, latest: a 95% range. Without a clock all three are rows.
    """

    sensor: str
    kind: Literal["limit", "runaway"]
    when: np.datetime64 | int
    earliest: np.datetime64 | int
    latest: np.datetime64 | int
    limit: float | None = None


@dataclass(frozen=True, repr=False)
class Entry(Result):
    """One line of a monitor's history.

    time: when it was written, in UTC. as_of: the latest reading then.
    kind: news ("change", "limit", "forecast", "health", "column", "clock", "stale") or a
        "correction".
    change: the id of the change that it concerns.
    """

    time: np.datetime64
    as_of: Time
    kind: str
    message: str
    change: int | None = None


@dataclass(frozen=True, repr=False)
class Trend(Result):
    """Slow movement beyond the record's own wander.

    rate, uncertainty: per sensor, in its units a year (a row, without a clock).
    shift: the whole movement from `start` to `end`.
    """

    start: Time
    end: Time
    row: int
    end_row: int
    p_value: float
    sensors: tuple[str, ...]
    single_sensor: bool
    rate: dict[str, float]
    uncertainty: dict[str, float]
    shift: dict[str, float]


@dataclass(frozen=True, repr=False)
class Excursion(Result):
    """A departure that came back. `peak` is its largest size, in the units of each sensor."""

    start: Time
    end: Time
    row: int
    end_row: int
    sensors: tuple[str, ...]
    single_sensor: bool
    peak: dict[str, float]


class Evidence(NamedTuple):
    """The series that the alarm read: one row a block (usually a day), one column a sensor.

    `normalised` is what neither loads nor the other sensors explain, in standard deviations of
    the block-to-block noise. `times` holds rows where there is no clock. NaN is missing.
    """

    times: NDArray[Any]
    readings: Floats
    normalised: Floats


@dataclass(frozen=True, repr=False, eq=False)
class Detection(Result):
    """Whether a structure changed, when and by how much.

    summary: the verdict in a sentence.
    changes, trends, excursions, breaches: oldest first. forecasts: the soonest first.
    obstacle: why the statistics are inconclusive, if they are. A breach alarms all the same.
    tolerance, limits, members, reference: what the record was held against, by column.
    detectable: the smallest step of each sensor alone, in its units, that this record would show
        nine times in ten.
    start, end: of the sensors' readings. block: the time over which the alarm averages them.
    health: of each sensor and load at the end. history: a monitor's news and corrections.
    confirm: where the columns' roles are unclear, the options that settle them.
    separation, labels, clusters: the paper's B, its partition of the windows, and how it got them.
    """

    verdict: Verdict = "inconclusive"
    alarm: bool = False
    summary: str = ""
    changes: tuple[Change, ...] = ()
    trends: tuple[Trend, ...] = ()
    excursions: tuple[Excursion, ...] = ()
    breaches: tuple[Breach, ...] = ()
    forecasts: tuple[Forecast, ...] = ()
    detectable: dict[str, float] = field(default_factory=dict)
    sensors: tuple[str, ...] = ()
    loads: tuple[str, ...] = ()
    units: dict[str, str] = field(default_factory=dict)
    events: tuple[Event, ...] = ()
    tolerance: dict[str, float] = field(default_factory=dict)
    limits: dict[str, Limit] = field(default_factory=dict)
    members: Members = field(default_factory=dict, repr=False)
    reference: tuple[Bound, Bound] | None = None
    rows: int = 0
    start: Time = None
    end: Time = None
    block: str = ""
    false_alarm_rate: float = 0.01
    notes: tuple[Note, ...] = ()
    roles: tuple[ColumnRole, ...] = ()
    health: tuple[Health, ...] = ()
    history: tuple[Entry, ...] = ()
    confirm: str | None = None
    obstacle: str | None = None
    separation: float = math.nan
    labels: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    clusters: WindowClusters | None = None
    evidence: Evidence | None = field(default=None, repr=False)
    decompose: Callable[[], Behaviour] | None = field(default=None, repr=False)

    @cached_property
    def behaviour(self) -> Behaviour | None:
        """Measured against expected, worked out on first use. None where no model was fitted."""
        return self.decompose() if self.decompose else None
