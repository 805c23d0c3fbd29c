"""Departures that come back, such as frosts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.series import running_medians, runs, scale_of
from spanwatch.static.alarm.timeline import Timeline


class Departure(NamedTuple):
    """Its first and last rows, its peak's row, and the peak in the channel's deviations."""

    first: int
    last: int
    peak: int
    size: float

    @property
    def is_long(self) -> bool:
        """Whether it is more than a wild reading or two."""
        return self.last - self.first > 1


def departures(
    series: Floats, timeline: Timeline, known: Sequence[Departure] = ()
) -> list[Departure]:
    """The spells that leave the level around them, and are back within the hold.

    A morphological opening removes exactly the peaks that are narrower than its window, however
    close together, and leaves any steady movement and both ends of the record as they are.
    Spells that are `known` from other series need only be noticeable in this one.
    """
    rows, hold = np.flatnonzero(~np.isnan(series) & ~timeline.isolated), timeline.longest_spell
    if len(rows) < 2:
        return []
    left = series[rows]
    padded = np.pad(left, 3 * hold, mode="edge")
    inside = slice(3 * hold, -3 * hold)
    # A record may start in a frost, so its first reading is not taken for the level before it.
    around = np.r_[np.full(3 * hold, np.median(left[: 6 * hold])), padded[3 * hold :]]
    away = left - running_medians(around, 3 * hold, 3 * hold)[inside]
    scale = max(scale_of(away), scale_of(np.diff(left)) / np.sqrt(2.0))
    found = []
    for spell in known:
        begin, stop = np.searchsorted(rows, [spell.first, spell.last + 1])
        if begin < stop:
            level = np.median(left[max(begin - 2 * hold, 0) : stop + 2 * hold])
            mean = float(left[begin:stop].mean() - level) / scale
            found += [spell._replace(size=mean)] if abs(mean) > tuning.EXCURSION_EDGE else []
    for sign in (1.0, -1.0):
        lasting = _opened(sign * padded, hold // 2 * 2 + 1)[inside]
        size = np.minimum(sign * left - lasting, sign * away) / scale
        for run in runs(size > tuning.EXCURSION_EDGE) if size.max() > tuning.EXCURSION else ():
            peak = run.start + int(size[run].argmax())
            # Beside a larger movement, a small peak is only that movement's corner.
            moved = np.ptp(lasting[max(run.start - hold, 0) : run.stop + hold]) / scale
            if size[peak] > max(tuning.EXCURSION, 0.5 * moved):
                first, last, peak_row = rows[[run.start, run.stop - 1, peak]].tolist()
                if timeline.is_brief(first, last):
                    found.append(Departure(first, last, peak_row, sign * float(size[peak])))
    return sorted(found)


def _opened(series: Floats, window: int) -> Floats:
    return np.asarray(maximum_filter1d(minimum_filter1d(series, window), window))


def rows_of(spells: Sequence[Departure], rows: int) -> Booleans:
    """Which rows the spells cover, with the shoulders of the longer ones."""
    covered = np.zeros(rows, bool)
    for spell in spells:
        margin = int(spell.is_long)
        covered[max(spell.first - margin, 0) : spell.last + 1 + margin] = True
    return covered
