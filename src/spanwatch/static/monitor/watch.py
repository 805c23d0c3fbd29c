"""`Monitor`: feed it readings, and hear of each change."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spanwatch.core.errors import InputError
from spanwatch.core.saving import saving
from spanwatch.records.columns import choose_columns
from spanwatch.records.events import Event, as_events
from spanwatch.records.inputs import as_source
from spanwatch.records.quality.health import Health
from spanwatch.records.record import Record
from spanwatch.static.alarm.assessment import check_rate
from spanwatch.static.criteria import Bound, Limit, Members
from spanwatch.static.findings import Breach, Change, Detection, Entry
from spanwatch.static.monitor import corrections, intake, ledger, looks, storage
from spanwatch.static.monitor.readings import Readings
from spanwatch.static.monitor.state import State

FilePath = str | os.PathLike[str]


class Monitor:
    """Watches a structure as its readings arrive, with the alarm of `detect`.

    `names` are the columns that it will be fed, and `loads` picks those that only explain the
    others. `false_alarm_rate` is that of each look at the history. `reference`, `tolerance`,
    `limits` and `members` are those of `detect`.

    Rows may come in any order, any number of times, and with any of the columns. Use one monitor
    from one thread at a time.
    """

    def __init__(
        self,
        names: str | Iterable[str],
        *,
        loads: str | Iterable[str] = (),
        units: Iterable[str] | None = None,
        events: Any = (),
        false_alarm_rate: float = 0.01,
        reference: tuple[Any, Any] | None = None,
        tolerance: float | Mapping[str, float] | None = None,
        limits: Limit | Mapping[str, Limit] | None = None,
        members: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        names = (names,) if isinstance(names, str) else tuple(names)
        if not names:
            raise InputError("names is empty; a monitor needs at least one sensor")
        blank = Record(np.zeros((1, len(names))), names=names, units=units)
        layout = as_source(blank, find_roles=False)
        self._state = State(
            names=layout.names,
            loads=choose_columns(layout, None, loads).loads,
            columns=dict(zip(layout.names, layout.units, strict=True)),
            false_alarm_rate=check_rate(false_alarm_rate),
            readings=Readings.empty(len(names)),
        )
        given = {
            "tolerance": tolerance,
            "limits": limits,
            "members": members,
            "reference": reference,
        }
        self._state = replace(corrections.configured(self._state, **given), history=())
        self._found: Detection | None = None  # The last look, while nothing has changed since.
        self._on_disk: dict[Path, str] = {}
        for event in as_events(events):
            self.declare(event)

    @property
    def names(self) -> tuple[str, ...]:
        """The watched columns, in the order that arrays must have."""
        return self._state.names

    @property
    def loads(self) -> tuple[str, ...]:
        """The columns that are loads."""
        return self._state.loads

    @property
    def false_alarm_rate(self) -> float:
        """Of each look at the history."""
        return self._state.false_alarm_rate

    @property
    def units(self) -> tuple[str, ...]:
        """Of the `names`."""
        return tuple(self._state.columns[name] for name in self.names)

    @property
    def tolerance(self) -> dict[str, float]:
        """The smallest movement worth an alarm, by sensor."""
        return dict(self._state.rules.tolerance)

    @property
    def limits(self) -> dict[str, Limit]:
        """By column."""
        return dict(self._state.rules.limits)

    @property
    def members(self) -> Members:
        """Each member's shifts for a unit of damage."""
        return {name: dict(shifts) for name, shifts in self._state.rules.members.items()}

    @property
    def reference(self) -> tuple[Bound, Bound] | None:
        """The period from which the expected behaviour is learnt."""
        return self._state.rules.reference

    @property
    def breaches(self) -> tuple[Breach, ...]:
        """Every spell past a limit, as of the last look."""
        return self._state.breaches

    @property
    def changes(self) -> tuple[Change, ...]:
        """Every change that was told, in the order first heard of."""
        return tuple(one.change for one in self._state.tracked)

    @property
    def health(self) -> tuple[Health, ...]:
        """Of each sensor and load, at the last look."""
        return self._state.health

    @property
    def history(self) -> tuple[Entry, ...]:
        """Every piece of news and every correction, oldest first."""
        return self._state.history

    @property
    def readings(self) -> Record | None:
        """The stored readings that are judged, sensors first; None before there are any."""
        return self._state.record()

    @property
    def unsent(self) -> tuple[Entry, ...]:
        """The history since `mark_sent`."""
        return self.history[self._state.sent :]

    def __repr__(self) -> str:
        standing = sum(change.status != "withdrawn" for change in self.changes)
        rows = len(self._state.readings.ticks)
        return f"Monitor(columns={len(self.names)}, rows={rows}, changes={standing})"

    def update(self, values: Any, times: Any = None) -> list[Change]:
        """Take more readings, and return the changes whose status is new.

        `values` is an array in the order of `names`, or a record, source or frame, whose columns
        are matched by name. Other news, such as a breach or a silent sensor, goes to `history`.
        If the call fails, the monitor is as it was.
        """
        state, fresh = intake.take_in(self._state, values, times)
        if fresh and looks.is_due(state):
            return self._look_at(state)
        self._state, self._found = state, None if fresh else self._found
        return []

    def look(self) -> list[Change]:
        """Judge the whole history now, and return the changes whose status is new."""
        return [] if self._found else self._look_at(self._state)

    def _look_at(self, state: State) -> list[Change]:
        found = looks.judged(state)
        self._state, news = looks.heard(state, found)
        self._found = found
        return news

    def declare(self, event: Any) -> list[Change]:
        """Add a known intervention, before or after the fact, and return the news that follows."""
        (event,) = [event] if isinstance(event, Event) else as_events([event])
        state = corrections.declared(self._state, event)
        return [] if state is self._state else self._look_at(state)

    def configure(
        self,
        *,
        reference: tuple[Any, Any] | None = None,
        tolerance: float | Mapping[str, float] | None = None,
        limits: Limit | Mapping[str, Limit] | None = None,
        members: Mapping[str, Mapping[str, float]] | None = None,
    ) -> list[Change]:
        """Replace the criteria that are given, and return the news that follows.

        `{}` clears one, and `(None, None)` the reference. If none differs, nothing happens.
        """
        state = corrections.configured(
            self._state, tolerance=tolerance, limits=limits, members=members, reference=reference
        )
        return [] if state is self._state else self._look_at(state)

    def dismiss(self, change: int | str, reason: str) -> None:
        """Withdraw the change with this id, or the breaches of the column with this name.

        A change is raised again if it grows by half, and a breach by any later reading past it.
        """
        if isinstance(change, str):
            state = self._state
            if state.breaches:  # Only a look knows how far one that goes on has come.
                state = ledger.heard(state, self._found or looks.judged(state))
            self._state = corrections.breaches_dismissed(state, change, reason)
        else:
            self._state = corrections.dismissed(self._state, change, reason)

    def add(self, name: str | Iterable[str], *, load: bool = False, unit: str = "") -> list[Change]:
        """Watch one more column or several, with any readings kept while they were unknown."""
        state = self._state
        for one in (name,) if isinstance(name, str) else name:
            state = corrections.added(state, one, load, unit)
        return self._look_at(state)

    def rename(self, old: str, new: str) -> list[Change]:
        """Give a column the name under which its readings now come."""
        return self._look_at(corrections.renamed(self._state, old, new))

    def retire(self, name: str) -> list[Change]:
        """Stop watching a column. Its changes stand until they are dismissed."""
        return self._look_at(corrections.retired(self._state, name))

    def check_stale(self, days: float | None = None) -> bool:
        """Whether no new reading has come for `days`, by this machine's clock.

        By default that is 3 days, or 3 spacings of the readings if that is longer. Going stale is
        news, and the verdict is not "no change" until new readings come.
        """
        self._state = intake.checked_for_staleness(self._state, days)
        return self._state.stale

    def mark_sent(self) -> None:
        """Note that the history so far has reached its readers."""
        self._state = replace(self._state, sent=len(self.history))

    def result(self) -> Detection:
        """The verdict that a look gives now, with every change, the health and the history."""
        if self._found:
            return looks.verdict(self._state, self._found)
        found = looks.judged(self._state)
        return looks.verdict(
            replace(looks.heard(self._state, found)[0], history=self.history), found
        )

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the state atomically.

        Unless `overwrite` is set, refuse to replace a file that this monitor did not last read or
        write: it holds another writer's readings.
        """
        file, content = Path(path).resolve(), storage.encode(self._state)
        with storage.locked(file):
            ours = (storage.digest(content), *self._on_disk.values())
            if not overwrite and file.exists() and storage.digest(file.read_bytes()) not in ours:
                raise InputError(
                    f"{path} was written by another writer, and was left as it is; load it and"
                    " feed it the new readings, or save with overwrite=True"
                )
            with saving(file) as stream:
                stream.write(content)
        self._on_disk[file] = ours[0]

    @classmethod
    def load(cls, path: FilePath) -> "Monitor":
        """The monitor that was saved at `path`."""
        file = Path(path).resolve()
        try:
            content = file.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        monitor = cls.__new__(cls)
        monitor._state = storage.decode(content, file)
        monitor._found = None
        monitor._on_disk = {file: storage.digest(content)}
        return monitor

    @staticmethod
    def locked(path: FilePath) -> AbstractContextManager[None]:
        """Hold the state file against other writers, around a load, update and save."""
        return storage.locked(Path(path).resolve())
