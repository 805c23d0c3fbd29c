"""From an analysis to dated findings in the sensors' own terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.core.results import to_json
from spanwatch.records.source import Note
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.analysis import Analysis
from spanwatch.static.alarm.dating import Moment, end_of, moment_of, onset_of
from spanwatch.static.alarm.episodes import Episode, episodes_of
from spanwatch.static.alarm.excursions import Departure
from spanwatch.static.alarm.review.courses import courses_of
from spanwatch.static.alarm.review.decomposition import Decomposer
from spanwatch.static.alarm.review.members import rank_members
from spanwatch.static.alarm.series import increments, quantile, robust_scale
from spanwatch.static.alarm.shifts import Shifts, attribute
from spanwatch.static.alarm.sizing import shifts_of, steady_rates
from spanwatch.static.alarm.slots import DAY
from spanwatch.static.alarm.suspects import suspect_load
from spanwatch.static.alarm.terms import YEAR
from spanwatch.static.criteria import Members
from spanwatch.static.findings import Change, Evidence, Excursion, Kind, Time, Trend


@dataclass(frozen=True)
class Reporter:
    """Names, dates and sizes what an analysis found."""

    analysis: Analysis
    sensors: Sequence[str]
    loads: Sequence[str]
    members: Members

    @cached_property
    def episodes(self) -> list[tuple[Episode, Shifts]]:
        """Each change, with its shifts."""
        least = tuning.LIKE_WEATHER * self.analysis.threshold
        episodes = episodes_of(self.analysis.moves)
        return [
            (episode, shifts)
            for episode, shifts in zip(episodes, shifts_of(self.analysis, episodes), strict=True)
            if episode.strength >= least or not shifts.like_weather
        ]

    @cached_property
    def steady(self) -> tuple[Shifts, Floats]:
        """The steady movement over the whole record, and its strength in each sensor."""
        return steady_rates(self.analysis)

    def changes(self) -> tuple[tuple[Change, ...], list[Note]]:
        """The changes, and notes on the movements that are none."""
        told = self._told
        changes = sorted((one for one, _ in told if one), key=lambda change: change.row)
        numbered = tuple(replace(change, id=number) for number, change in enumerate(changes, 1))
        return numbered, [note for _, note in told if note]

    @cached_property
    def _told(self) -> list[tuple[Change | None, Note | None]]:
        return [self._change(episode, shifts) for episode, shifts in self.episodes]

    def decomposer(self, reference: Booleans) -> Decomposer:
        """What makes the behaviour, without the bulk of the analysis."""
        averages = self.analysis.averages
        lasting = [bool(one) or not note or note.kind != "load step" for one, note in self._told]
        courses = courses_of(self.analysis, self.episodes, lasting, self.steady[0])
        return Decomposer(
            times=self._block_times,
            measured=averages.blocks.values,
            courses=dict(zip(self.sensors, courses, strict=True)),
            loads=dict(zip(self.loads, averages.loads.T, strict=True)),
            reference=reference,
            blocks_a_year=self.blocks_a_year,
        )

    @property
    def _block_times(self) -> NDArray[Any]:
        blocks, grid = self.analysis.averages.blocks, self.analysis.averages.grid
        return blocks.ticks.astype("datetime64[us]") if grid.has_clock else blocks.rows

    def _change(self, episode: Episode, shifts: Shifts) -> tuple[Change | None, Note | None]:
        analysis, averages = self.analysis, self.analysis.averages
        hold, lead = analysis.timeline.hold, int(shifts.clear[0])
        onset, read = onset_of(analysis, episode, shifts), averages.counts[:, lead] > 0
        kind, place = episode.kind(averages.times, read), self._place(onset.moment)
        past = analysis.timeline.longest_spell if shifts.like_weather else hold
        before = analysis.mixed[lead].channel.read[: episode.last].sum()
        if before < past and episode.swings < tuning.GROSS:
            name = self.sensors[lead]
            message = f"{name} has another level before {place}, too briefly to tell from a spell"
            return None, Note("start", message, name)
        suspect, note = suspect_load(analysis, episode, shifts, onset), None
        if suspect:
            name, verb = self.loads[suspect.load], "jumps" if suspect.seen else "may be offset"
            message = f"{name} {verb} by {suspect.offset:.3g} at {place} and no sensor follows"
            note = Note("load step", f"{message}; check it", name)
            if suspect.seen:
                return None, note
        size, rate = self._moved(episode, kind, shifts.size / onset.share_seen)
        aged = averages.blocks.ticks[-1] - onset.moment.tick >= (tuning.HOLD - 2) * DAY
        lasted = read[episode.first + 1 :].sum() >= hold and (aged or not averages.grid.has_clock)
        change = Change(
            onset=self._time(onset.moment),
            row=onset.moment.row,
            earliest=self._time(onset.earliest),
            latest=self._time(onset.latest),
            p_value=analysis.calibration.p_value(episode.strength),
            strength=episode.strength,
            status="confirmed" if lasted else "provisional",
            sensors=self._named(shifts.clear),
            single_sensor=shifts.single,
            shift=self._by_sensor(self._possible(size)),
            uncertainty=self._by_sensor(shifts.uncertainty / onset.share_seen),
            load_dependent=episode.load_dependent,
            kind=kind,
            end=self._time(onset.moment if kind == "step" else end_of(averages, episode.last)),
            rate={} if rate is None else self._by_sensor(rate * self.blocks_a_year),
            suspect_load=self.loads[suspect.load] if suspect else None,
        )
        if self.members:
            moved, patterns = shifts.whitened
            # Sizes count all that the change moved, as its shifts do.
            whole = abs(size[lead] / shifts.size[lead]) if shifts.size[lead] else 1.0
            ranked = rank_members(moved, patterns / whole, self.sensors, self.members)
            change = replace(change, members=ranked)
        return change, note

    def _moved(self, episode: Episode, kind: Kind, size: Floats) -> tuple[Floats, Floats | None]:
        """All that the sensors moved during an episode; and their rate now, if it goes on."""
        times = self.analysis.timeline.times
        progress = episode.progress(times)
        if episode.load_dependent:
            return size * progress[episode.last :].mean(), None
        if kind == "step":
            return size, None
        steady = np.nan_to_num(self.steady[0].size) / times[-1]
        total = size + steady * (times[episode.last] - times[episode.first])
        if kind == "ramp":
            return total, None
        back = -1 - max((len(times) - episode.first) // 10, 1) if kind == "rate" else -2
        return total, steady + size * (progress[-1] - progress[back]) / (times[-1] - times[back])

    def trends(self) -> tuple[Trend, ...]:
        """The steady movement, up to the time at which its sensors' rates changed."""
        (shifts, strengths), averages = self.steady, self.analysis.averages
        calibration, times = self.analysis.calibration, averages.times
        ends = np.full(len(strengths), len(times) - 1)
        for episode, moved in self.episodes:
            if episode.kind(averages.times, averages.counts[:, moved.clear[0]] > 0) in (
                "rate",
                "acceleration",
            ):
                ends[moved.clear] = np.minimum(ends[moved.clear], max(episode.first, 1))
        order = np.argsort(-np.abs(np.nan_to_num(shifts.size / shifts.uncertainty)))
        # A drift leaks into the channels of the sensors that borrow from it.
        drifting = order[
            (strengths[order] >= self.analysis.threshold)
            & (np.abs(shifts.size) > 2.0 * shifts.uncertainty)[order]
        ]
        trends = []
        for last in np.unique(ends[drifting]).tolist() if not averages.grid.under_a_day else ():
            members, start, end = (
                drifting[ends[drifting] == last],
                moment_of(averages.blocks, 0),
                end_of(averages, last),
            )
            trend = Trend(
                start=self._time(start),
                end=self._time(end),
                row=start.row,
                end_row=end.row,
                p_value=calibration.p_value(strengths[members].max()),
                sensors=self._named(members),
                single_sensor=len(members) == 1 and shifts.single,
                rate=self._by_sensor(shifts.size / times[-1] * self.blocks_a_year),
                uncertainty=self._by_sensor(shifts.uncertainty / times[-1] * self.blocks_a_year),
                shift=self._by_sensor(
                    self._possible(shifts.size * self._read_for(last) / times[-1])
                ),
            )
            trends.append(trend)
        return tuple(trends)

    def _read_for(self, last: int) -> Floats:
        """The time over which each sensor was read, up to this row."""
        averages = self.analysis.averages
        times = np.where(averages.counts > 0, averages.times[:, None], np.nan)[: last + 1]
        return np.asarray(np.nan_to_num(np.fmax.reduce(times) - np.fmin.reduce(times)))

    def excursions(self) -> tuple[Excursion, ...]:
        """The channels' departures, joined where they touch."""
        joined: list[Departure] = []
        for spell in sorted(spell for found in self.analysis.departures for spell in found):
            if joined and spell.first <= joined[-1].last + 1:
                earlier = joined.pop()
                clearer = max(earlier, spell, key=lambda one: abs(one.size))
                spell = clearer._replace(first=earlier.first, last=max(earlier.last, spell.last))
            joined.append(spell)
        return tuple(filter(None, map(self._excursion, joined)))

    def _excursion(self, spell: Departure) -> Excursion | None:
        """Unless only what the model leaves came back, while the readings stayed away."""
        averages, (residuals, noise) = self.analysis.averages, self._residuals
        reach = 2 * self.analysis.timeline.hold
        around = quantile(residuals[max(spell.first - reach, 0) : spell.last + 1 + reach])
        peak = attribute(self.analysis.mixing, residuals[spell.peak] - around, noise**2)
        lead = peak.clear[0]
        size = peak.size[lead]
        readings = np.sign(size) * averages.blocks.values[:, lead]
        until = readings[max(spell.first - reach, 0) : spell.last + 1]
        since = readings[spell.first : spell.last + 1 + reach]
        # A record may begin in a spell. Otherwise the readings must have left, not passed through.
        left = spell.first <= 1 or (until - np.fmin.accumulate(until) > 0.5 * abs(size)).any()
        came_back = (np.fmax.accumulate(since) - since > 0.5 * abs(size)).any()
        if not (size and left and came_back):
            return None
        start, end = moment_of(averages.blocks, spell.first), end_of(averages, spell.last)
        return Excursion(
            start=self._time(start),
            end=self._time(end),
            row=start.row,
            end_row=end.row,
            sensors=self._named(peak.clear),
            single_sensor=peak.single,
            peak=self._by_sensor(self._possible(peak.size)),
        )

    def evidence(self) -> Evidence:
        """The block means, and each sensor's own part with the findings left in."""
        averages, times = self.analysis.averages, self.analysis.timeline.times
        (residuals, noise), sensors = self._residuals, len(self.sensors)
        moved = sum(
            np.outer(move.found.shape.at(times), move.heights) for move in self.analysis.moves
        )
        steady = np.outer(
            times / times[-1] - 0.5,
            np.nan_to_num(self.steady[0].size) @ self.analysis.mixing.weights,
        )
        own = ((residuals + moved + steady) / noise)[:, :sensors]
        return Evidence(self._block_times, averages.blocks.values, own)

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats]:
        """What the model leaves of each channel, and the deviation of its block-to-block noise."""
        left = np.column_stack([one.channel.scale * one.residual for one in self.analysis.mixed])
        return left, robust_scale(increments(left)) / np.sqrt(2.0)

    @property
    def blocks_a_year(self) -> float:
        """Or a row, without a clock: what turns a rate in blocks into the reported one."""
        grid = self.analysis.averages.grid
        return (YEAR if grid.has_clock else 1.0) / grid.block

    @cached_property
    def _ranges(self) -> Floats:
        averages = self.analysis.averages
        both = averages.blocks.values, averages.slots.values[:, : len(self.sensors)]
        return np.asarray(np.fmax(*(np.fmax.reduce(one) - np.fmin.reduce(one) for one in both)))

    def _possible(self, sizes: Floats) -> Floats:
        """No movement is larger than the range of its sensor's readings."""
        return sizes.clip(-self._ranges, self._ranges)

    def _time(self, moment: Moment) -> Time:
        return np.datetime64(moment.tick, "us") if self.analysis.averages.grid.has_clock else None

    def _place(self, moment: Moment) -> str:
        time = self._time(moment)
        return f"row {moment.row}" if time is None else str(to_json(time))

    def _named(self, sensors: Integers) -> tuple[str, ...]:
        return tuple(self.sensors[sensor] for sensor in sensors)

    def _by_sensor(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.sensors, values.tolist(), strict=True))
