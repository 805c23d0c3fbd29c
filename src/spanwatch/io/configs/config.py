"""What is known of one structure, and the record and keywords that follow from it."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar, cast

from spanwatch.core.errors import InputError
from spanwatch.core.listings import split_names
from spanwatch.io.events import read_events
from spanwatch.io.members import read_members
from spanwatch.io.options import ReadKeywords
from spanwatch.io.records.reading import open_record
from spanwatch.io.tables.header import respell
from spanwatch.io.tables.opening import Paths
from spanwatch.io.timestamps.typed import Typed, on_record_clock
from spanwatch.records.columns import choose_columns
from spanwatch.records.events import Event
from spanwatch.records.selection import select
from spanwatch.records.source import ColumnRole, Source
from spanwatch.static.criteria import Members

Value = TypeVar("Value")


class TypedEvent(NamedTuple):
    """An event whose time is still on the clock of the record's files."""

    time: Typed
    sensors: tuple[str, ...] = ()
    label: str = ""


@dataclass(frozen=True)
class Config:
    """A structure's settings, as `read_config` gives them. Each field is a key of the file.

    Attributes
    ----------
    title : str
        The structure's name.
    files : tuple of str
        Its readings: files, folders or globs.
    sensors, loads : tuple of str
        Names or globs.
    start, end : date or None
        The period to read; `from` and `to` in the file.
    reference : tuple or None
        The first and last date of the period to learn from.
    false_alarm_rate : float or None
    events : tuple
        Events, and the paths of tables of them.
    tolerance, limits : dict
        By sensor or glob: a movement; and any of "low", "high", "rate" and "readings".
    members : dict, path or None
        Each member's shifts, or the table that holds them.
    read : dict
        Keywords of `read_record`.
    """

    title: str = ""
    files: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    loads: tuple[str, ...] = ()
    start: date | None = None
    end: date | None = None
    reference: tuple[Typed, Typed] | None = None
    false_alarm_rate: float | None = None
    events: tuple[TypedEvent | Path, ...] = ()
    tolerance: dict[str, float] = field(default_factory=dict)
    limits: dict[str, dict[str, float]] = field(default_factory=dict)
    members: Members | Path | None = None
    read: ReadKeywords = field(default_factory=ReadKeywords)

    @property
    def tables(self) -> list[Path]:
        """The files of events and members that it names."""
        return [item for item in (*self.events, self.members) if isinstance(item, Path)]

    def updated(self, other: "Config") -> "Config":
        """With whatever `other` sets. Events add up, and tables are merged entry by entry."""
        names = (one.name for one in fields(self))
        merged = {name: value for name in names if (value := getattr(other, name)) not in _UNSET}
        limits = {key: self.limits.get(key, {}) | sides for key, sides in other.limits.items()}
        merged |= {
            "events": self.events + other.events,
            "tolerance": _followed_by(self.tolerance, other.tolerance),
            "limits": _followed_by(self.limits, limits),
            "read": self.read | other.read,
        }
        return replace(self, **merged)

    def anchored(self) -> "Config":
        """With absolute paths, for a process that runs in another folder."""
        return replace(
            self,
            files=tuple(pattern_from(Path.cwd(), one) for one in self.files),
            events=tuple(one.absolute() if isinstance(one, Path) else one for one in self.events),
            members=self.members.absolute() if isinstance(self.members, Path) else self.members,
        )

    def open_record(self, files: Paths | None = None) -> Source:
        """The chosen columns and period of `files`, by default the structure's own."""
        if not (files := files or self.files):
            raise InputError('no readings are named: give a file, or set files = ["readings.csv"]')
        return self.within_period(open_record(files, self.sensors or None, self.loads, **self.read))

    def within_period(self, source: Source) -> Source:
        """The rows of `source` from `start` to `end`."""
        start, end = self._period(self.start, self.end)
        return select(source, None, start, end) if start or end else source

    def keywords(self, record: Source) -> dict[str, Any]:
        """The keywords of `detect`, for a record from `open_record`."""
        units = dict(zip(record.names, record.units, strict=True))
        sensors = [one.name for one in record.roles if one.role == "sensor"] or record.names
        keywords = {
            "events": self.declared_events(),
            "false_alarm_rate": self.false_alarm_rate,
            **self.criteria(units, sensors),
        }
        return {name: value for name, value in keywords.items() if value not in _UNSET}

    def declared_events(self) -> list[Event]:
        """Every event, with those in tables, on the record's clock."""
        shared: Any = self._reading("time_zone", "date_order", "encoding")
        events: list[Event] = []
        for one in self.events:
            if isinstance(one, Path):
                events += read_events(one, **shared)
            else:
                time = on_record_clock(one.time, self.read.get("time_zone"))
                events.append(Event(time, one.sensors, one.label))
        return events

    def criteria(self, units: Mapping[str, str], sensors: Collection[str]) -> dict[str, Any]:
        """`reference`, `tolerance`, `limits` and `members`, for columns that have these `units`."""
        limits: dict[str, dict[str, float]] = {}  # Two keys may spell one name.
        for name, sides in _by_column(self.limits, units):
            limits[name] = limits.get(name, {}) | sides
        return {
            "reference": self.reference and self._period(*self.reference),
            "tolerance": dict(_by_column(self.tolerance, units)),
            "limits": limits,
            "members": self._members(units, sensors),
        }

    def with_columns(self, roles: Sequence[ColumnRole]) -> "Config":
        """With the sensors and loads that these `roles` suggest, unless it names its own."""
        if self.sensors:
            return self
        layout = SimpleNamespace(names=[one.name for one in roles], roles=roles)
        sensors, loads = choose_columns(cast(Source, layout)).suggested
        return replace(self, sensors=sensors, loads=loads)

    def _members(self, units: Mapping[str, str], sensors: Collection[str]) -> Members:
        members = self.members or {}
        if isinstance(members, Path):
            members = read_members(members, units, **self._reading("encoding"))
        named = list({sensor: None for shifts in members.values() for sensor in shifts})
        meant = dict(zip(named, _respelled(named, units), strict=True))
        # A model may have more sensors than are in use. If it has all of those, none is misspelt.
        complete = set(sensors) <= set(meant.values())
        return {
            member: {
                meant[sensor]: shift
                for sensor, shift in shifts.items()
                if meant[sensor] in units or not complete
            }
            for member, shifts in members.items()
        }

    def _period(self, start: Typed | None, end: Typed | None) -> tuple[Any, Any]:
        zone = self.read.get("time_zone")
        return on_record_clock(start, zone), on_record_clock(end, zone, day_ends=True)

    def _reading(self, *names: str) -> Any:
        return {name: value for name, value in self.read.items() if name in names}


_UNSET: tuple[object, ...] = (None, "", (), [], {})


def pattern_from(folder: Path, pattern: str) -> str:
    """A path or glob, from `folder`. Only what was typed is a pattern."""
    typed = os.path.expanduser(pattern)  # noqa: PTH111
    literal = os.path.exists(folder / typed) or glob.escape(typed) == typed  # noqa: PTH110
    return str((folder if literal else Path(glob.escape(str(folder)))) / typed)


def _followed_by(first: Mapping[str, Value], second: Mapping[str, Value]) -> dict[str, Value]:
    return {**{key: value for key, value in first.items() if key not in second}, **second}


def spelt(listings: Iterable[str], units: Mapping[str, str]) -> list[str]:
    """Each name or glob in `listings`, spelt as in a record whose columns have these `units`."""
    known = [*units, *(name.partition(" (")[0] for name in units)]
    return _respelled(split_names(listings, known), units)


def _by_column(table: Mapping[str, Value], units: Mapping[str, str]) -> Iterator[tuple[str, Value]]:
    return ((name, value) for listing, value in table.items() for name in spelt([listing], units))


def _respelled(patterns: Iterable[str], units: Mapping[str, str]) -> list[str]:
    headings = {f"{name} [{unit}]": name for name, unit in units.items()}
    return respell(patterns, list(units), headings)
