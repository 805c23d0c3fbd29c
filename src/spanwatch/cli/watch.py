"""One run of a monitor whose state is a file: load, feed, tell, save."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import spanwatch as sw
from spanwatch.cli import terminal
from spanwatch.cli.feeds import Feed, check_lasting_columns, check_typed_columns, fixed
from spanwatch.cli.monitor_options import Corrections, Telling
from spanwatch.cli.notices import Notifier
from spanwatch.cli.options import given
from spanwatch.core.errors import InputError
from spanwatch.core.results import to_json
from spanwatch.io.configs.config import Config
from spanwatch.records.columns import Columns as Chosen
from spanwatch.records.columns import choose_columns
from spanwatch.records.source import ColumnRole, Source
from spanwatch.report.behaviour_outline import outline_review
from spanwatch.report.outline import Section
from spanwatch.report.words import moment
from spanwatch.static.criteria import check_limits, check_tolerance
from spanwatch.static.findings import Change, Detection, Entry


@dataclass(frozen=True)
class Run:
    """What one command brings to the monitor in `state`.

    `config` is `from_file` if a TOML file had a part in it, and `lasting` if that file alone names
    the columns of a running monitor. Unless it is `writing`, the run leaves the state as it is.
    """

    state: Path
    feed: Feed | None
    config: Config
    from_file: bool
    lasting: bool
    writing: bool
    json: bool
    corrections: Corrections
    telling: Telling
    notifier: Notifier | None

    def carry_out(self) -> tuple[Detection, bool]:
        """Tell the news before saving, so that a run that fails repeats it and never loses it.

        Returns the result, and whether all that was to be sent was sent.
        """
        writing, source = self.writing, self.feed and self.feed.chosen
        with sw.Monitor.locked(self.state) if writing else nullcontext():
            if source is None or self.state.exists():
                monitor, roles = self._resumed(), tuple[ColumnRole, ...]()
            elif (chosen := choose_columns(source)).unclear:
                summary = "No monitor was started: it is not clear which columns are the sensors."
                asking = Detection("inconclusive", False, summary, confirm=chosen.confirm)
                self._tell(asking := replace(asking, roles=source.roles), (), None)
                return asking, True
            else:
                monitor, roles = self._started(source, chosen), source.roles
            known = len(monitor.history)
            with terminal.progress():
                news, result = self._feed(monitor)
            result, entries = replace(result, roles=roles), monitor.history[known:]
            if not self._tell(result, news, entries if writing else None) and entries and writing:
                raise InputError(f"stdout closed before the news was told; {self.state} is unsaved")
            if writing:
                monitor.save(self.state)
            return result, self._notify(monitor, result)

    def _notify(self, monitor: "sw.Monitor", result: Detection) -> bool:
        """The state is saved first, so that a service that hangs cannot cost any readings."""
        if self.notifier is None or not monitor.unsent:
            return True
        lines = [*(entry.message for entry in monitor.unsent), "", result.summary]
        if sent := self.notifier.send(f"{self.state.stem}: {result.verdict}", lines):
            monitor.mark_sent()
            monitor.save(self.state)
        return sent

    def _started(self, source: Source, chosen: Chosen) -> "sw.Monitor":
        names = chosen.sensors + chosen.loads
        units = [source.units[source.names.index(name)] for name in names]
        rate = given(false_alarm_rate=self.config.false_alarm_rate)
        return sw.Monitor(names, loads=chosen.loads, units=units, **rate)

    def _resumed(self) -> "sw.Monitor":
        """An option that cannot take effect is an error, so that nobody believes that it did."""
        monitor = sw.Monitor.load(self.state)
        if not self.lasting:
            check_typed_columns(monitor, self.config, self.feed)
        if self.config.false_alarm_rate not in (None, monitor.false_alarm_rate):
            raise fixed("false-alarm-rate", monitor.false_alarm_rate)
        return monitor

    def _feed(self, monitor: "sw.Monitor") -> tuple[list[Change], Detection]:
        news = self._correct(monitor)
        if self.lasting:
            check_lasting_columns(monitor, self.config, self.feed)
        news += self._configure(monitor)
        notes = []
        if self.feed:
            # The result needs a look anyway, so its news is told at once.
            news += monitor.update(self.feed.whole) + monitor.look()
            told = (self.feed.chosen or self.feed.whole).notes
            notes = [note for note in told if note.sensor in (None, *monitor.names)]
        monitor.check_stale(self.telling.stale_days)
        result = monitor.result()
        return news, replace(result, notes=(*notes, *result.notes))

    def _configure(self, monitor: "sw.Monitor") -> list[Change]:
        """A TOML file states all that holds. Options alone add to what the monitor has."""
        sensors = [name for name in monitor.names if name not in monitor.loads]
        asked = self.config.criteria(dict(zip(monitor.names, monitor.units, strict=True)), sensors)
        if self.from_file:
            asked["reference"] = asked["reference"] or (None, None)
            return monitor.configure(**asked)
        limits = dict(monitor.limits)
        for name, limit in check_limits(asked["limits"], sensors, monitor.names).items():
            sides = {side: value for side, value in vars(limit).items() if value is not None}
            limits[name] = replace(limits.get(name, limit), **sides)
        tolerance = check_tolerance(asked["tolerance"], sensors, monitor.names)
        merged: dict[str, Any] = asked | {
            "limits": limits,
            "tolerance": monitor.tolerance | tolerance,
        }
        return monitor.configure(**{name: merged[name] for name in asked if asked[name]})

    def _correct(self, monitor: "sw.Monitor") -> list[Change]:
        asked, news = self.corrections, []
        for pair in asked.rename or ():
            news += monitor.rename(*_halves(pair, "--rename takes OLD=NEW"))
        for names, load in ((asked.add, False), (asked.add_load, True)):
            for name in names or ():
                news += monitor.add(name, load=load)
        for name in asked.retire or ():
            news += monitor.retire(name)
        for event in self.config.declared_events():
            news += monitor.declare(event)
        for pair in asked.dismiss or ():
            number, reason = _halves(pair, "--dismiss takes ID=REASON")
            if not number.isdecimal() and number not in monitor.names:
                raise InputError(
                    f"--dismiss takes a change's number or a column's name as ID; got {number!r}"
                )
            monitor.dismiss(int(number) if number.isdecimal() else number, reason)
        return news

    def _tell(
        self, result: Detection, news: Sequence[Change], entries: Sequence[Entry] | None
    ) -> bool:
        if self.json:
            told = {"news": news, "entries": entries or ()}
            return terminal.show_json(to_json(told) | result.to_dict())
        if self.telling.history:
            rows = tuple((moment(one.time), one.kind, one.message) for one in result.history)
            section = Section("History", header=("Written (UTC)", "Kind", "What"), rows=rows)
            return terminal.say(terminal.sections_text([section]))
        outline = outline_review(replace(result, history=()))
        if entries is not None:
            lines = Section("News", remarks=tuple(one.message for one in entries) or ("none",))
            outline = replace(outline, findings=(lines, *outline.findings))
        return terminal.show(outline)


def _halves(pair: str, usage: str) -> tuple[str, str]:
    left, _, right = (part.strip() for part in pair.partition("="))
    if not left or not right:
        raise InputError(f"{usage}; got {pair!r}")
    return left, right
