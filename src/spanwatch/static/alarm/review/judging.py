"""The record's end, judged against what its reference period predicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.records.source import Note
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.analysis import Analysis
from spanwatch.static.alarm.review.decomposition import Decomposer
from spanwatch.static.alarm.review.reference import NINETY_FIVE
from spanwatch.static.alarm.series import running_medians
from spanwatch.static.alarm.terms import YEAR
from spanwatch.static.findings import Change

# Half-widths of the band at the usual false-alarm rate: beyond any quiet station, and nearly any
# quiet well. The power of the number of sensors keeps that chance about the same.
_FAR, _USUAL_RATE, _MANY = 2.0, 0.01, 0.15
_BEGUN = 0.25  # Half-widths, within which a departure has not begun.


def against_reference(
    changes: Sequence[Change], analysis: Analysis, decomposer: Decomposer
) -> tuple[tuple[Change, ...], list[Note]]:
    """`changes`, and those that only the reference period shows; and notes on that period."""
    averages, rows = analysis.averages, np.flatnonzero(decomposer.reference)
    if len(rows) == len(averages.times):
        return tuple(changes), []
    first, last = averages.blocks.rows[rows[[0, -1]]]
    notes = []
    if any(first < change.row <= last for change in changes):
        notes.append(Note("reference", "the reference period itself holds a change"))
    span = np.ptp(averages.times[rows]) * averages.grid.block
    if averages.grid.has_clock and span < tuning.SEASON_SEEN * YEAR:
        message = "the reference period has not seen every season, so its band may be too narrow"
        return tuple(changes), [*notes, Note("reference", f"{message}; leaving it raises no alarm")]
    later = [change for change in changes if change.row > last or change.kind != "step"]
    found = [*changes, *_departures(later, analysis, decomposer, int(rows[-1]))]
    found.sort(key=lambda change: change.row)
    return tuple(replace(one, id=number) for number, one in enumerate(found, 1)), notes


def _departures(
    known: Sequence[Change], analysis: Analysis, decomposer: Decomposer, last: int
) -> Iterator[Change]:
    """Of the sensors that end far outside their bands, by more than the `known` changes explain."""
    hold, names = analysis.timeline.hold, list(decomposer.courses)
    unit = analysis.calibration.threshold(_USUAL_RATE) / (_FAR * len(names) ** _MANY)
    for name, readings in zip(names, decomposer.measured.T, strict=True):
        series = decomposer.parts(name)[0]
        left, band = readings - series["expected"] - series["shared"], series["band"]
        rows = last + 1 + np.flatnonzero(~np.isnan(left[last + 1 :]))
        if len(rows) < hold or not all(one.lasting for one in decomposer.courses[name].outlines):
            continue
        shift, width = (float(np.median(one[rows[-hold:]])) for one in (left, band))
        explained = np.nansum([change.shift[name] for change in known])
        strength = unit * abs(shift) / width
        if strength >= analysis.threshold and explained * shift < 0.5 * shift**2:
            away = np.sign(shift) * running_medians((left / band)[rows], hold // 2, hold // 2)
            others = dict.fromkeys(names, np.nan)
            yield replace(
                _dated(away, rows, analysis, decomposer),
                p_value=analysis.calibration.p_value(strength),
                strength=strength,
                sensors=(name,),
                shift=others | {name: shift},
                uncertainty=others | {name: width / NINETY_FIVE},
            )


def _dated(away: Floats, rows: Integers, analysis: Analysis, decomposer: Decomposer) -> Change:
    """A ramp that began after the reference period, and before the band was left for good."""
    onset, outside = (
        rows[np.flatnonzero(np.r_[True, away[1:] < edge])[-1]] for edge in (_BEGUN, 1)
    )
    dated = analysis.averages.grid.has_clock
    earliest, start, latest, end = (
        decomposer.times[row] if dated else None for row in (rows[0] - 1, onset, outside, rows[-1])
    )
    return Change(
        onset=start,
        row=int(analysis.averages.blocks.rows[onset]),
        earliest=earliest,
        latest=latest,
        end=end,
        kind="ramp",
        status="confirmed" if (rows > outside).sum() >= analysis.timeline.hold else "provisional",
        p_value=1.0,
        strength=0.0,
        sensors=(),
        single_sensor=False,
        shift={},
        uncertainty={},
    )
