"""What the readings themselves say of a change: whether they are away, and have stayed away.

A look can invent a change while a frost is fresh, and can lose a real one. So a monitor confirms
and withdraws a change only when its clearest sensor's readings agree.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.records.stamps import STAMP
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.relations import bridge_holes, learn_precision, own_parts
from spanwatch.static.alarm.series import running_medians
from spanwatch.static.alarm.slots import DAY
from spanwatch.static.findings import Change, Detection, Evidence
from spanwatch.static.monitor.state import tick_of

_AWAY = 4.0  # Deviations of the year before a change.
_NOISE = 1.5  # Deviations of the day-to-day noise.
_THAWED = 1 / 3  # Of the rise. Wander seldom takes back more, and a thaw takes back all.
# Days with readings:
_YEAR = 365
_LEVEL_DAYS = 5
_LAST_DAYS = 3
_USUAL_DAYS = 3 * tuning.HOLD  # Of which frosts fill less than half.


class _View(NamedTuple):
    """The days since the onset, as a rise above the level before it, and the least that counts."""

    rise: Floats
    least: float


@dataclass(frozen=True, eq=False)
class Displacement:
    """The daily means of a change's clearest sensor, `before` and `after` its onset."""

    change: Change
    evidence: Evidence
    column: int
    days: Integers
    before: Booleans
    after: Booleans
    drifts: bool

    @classmethod
    def of(cls, change: Change, found: Detection) -> "Displacement | None":
        """None if the look did not judge that sensor, or has none of its earlier readings."""
        lead = change.sensors[0]
        if found.evidence is None or lead not in found.sensors:
            return None
        column = found.sensors.index(lead)
        days = found.evidence.times.astype(STAMP).view(np.int64) // DAY
        read = ~np.isnan(found.evidence.readings[:, column])
        after = read & (days >= tick_of(change.onset) // DAY)
        before = read & (days < tick_of(change.earliest) // DAY)
        if before.sum() < tuning.FEWEST_BLOCKS:  # A vague onset may reach back to the first days.
            before = read & ~after
        # Readings that are away only since a later step are that step's.
        for other in found.changes:
            if other.kind == "step" and other.shift[lead] * change.shift[lead] > 0:
                between = after & (days < tick_of(other.onset) // DAY)
                after = between if lead in other.sensors and between.any() else after
        drifts = any(lead in trend.sensors for trend in found.trends)
        one = cls(change, found.evidence, column, days, before, after, drifts)
        return one if before.any() else None

    def is_away(self) -> bool:
        """Whether the last readings keep half of the first rise, and stand clear of the past."""
        # A confirmed change has shown that it is no noise, so only a return ends it.
        return bool(self.after.any()) and any(
            np.median(rise[-_LAST_DAYS:]) > max(0.5 * np.median(rise[:_LEVEL_DAYS]), least)
            for rise, least in self._views(proven=self.change.status == "confirmed")
        )

    def has_stayed_away(self) -> bool:
        """Whether the readings have not been back for longer than a frost lasts."""
        if not self.after.any():
            return False
        settled = int((self.days[self.after] > tick_of(self.change.end) // DAY).sum())
        settled = max(settled, _LAST_DAYS)
        if self.before.sum() < tuning.HOLD and not self._dwarfs_any_frost(settled):
            return False  # The record may have begun in a frost, and this be its thaw.
        for rise, least in self._views(proven=True):
            lately = running_medians(rise, 1, 1)[-min(settled, tuning.HOLD) :]
            if lately.min() > max(_THAWED * np.median(lately), least):
                return True
        return False

    def _dwarfs_any_frost(self, settled: int) -> bool:
        readings = self.evidence.readings[:, self.column]
        past, since = readings[self.before], readings[self.after][-settled:][: tuning.HOLD]
        swing = max(past.std(), since.std())
        return bool(abs(np.median(since) - np.median(past)) > tuning.GROSS * swing)

    def _views(self, proven: bool) -> Iterator[_View]:
        """The sensor as it was read, and less what explains it. A movement may show in only one."""
        sign = np.sign(self.change.shift[self.change.sensors[0]])
        yield self._view(sign * self.evidence.readings[:, self.column])
        own = self._view(sign * self.evidence.normalised[:, self.column])
        yield own._replace(least=_NOISE) if proven else own
        if self.before.sum() >= tuning.FEWEST_BLOCKS:
            series = self._by_earlier_relations()
            first, level = series[self.after][:_LEVEL_DAYS], series[self.before][-_LEVEL_DAYS:]
            jump = np.median(first) - np.median(level)
            if abs(jump) > (view := self._view(np.sign(jump) * series)).least:
                yield view

    def _view(self, series: Floats) -> _View:
        if self.drifts and self.before.sum() >= tuning.FEWEST_BLOCKS:
            rows = np.flatnonzero(self.before)[-_YEAR:]
            early, late = rows[: len(rows) // 2], rows[-(len(rows) // 2) :]
            rates = (series[late] - series[early]) / (self.days[late] - self.days[early])
            series = series - np.median(rates) * self.days
        past = series[self.before]
        # A thaw leaves the level just before it, but only returns to the usual one.
        level = max(np.median(past[-_LEVEL_DAYS:]), np.median(past[-_USUAL_DAYS:]))
        return _View(series[self.after] - level, _AWAY * float(past[-_YEAR:].std()))

    def _by_earlier_relations(self) -> Floats:
        """A look can mistake a fresh step for weather that the sensors share. The past cannot."""
        readings = self.evidence.readings
        known = np.count_nonzero(~np.isnan(readings[self.before]), axis=0) >= tuning.FEWEST_BLOCKS
        precision = learn_precision(readings[self.before][:, known])
        own = own_parts(bridge_holes(readings[:, known], precision), precision)
        return own[:, known[: self.column].sum()]
