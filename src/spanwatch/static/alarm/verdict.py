"""The verdict, and the sentence that says it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spanwatch.core.wording import counted
from spanwatch.static.findings import Breach, Change, Detection, Time, Trend

_MOST_NAMED = 3
_PLAIN = 3.0  # Deviations of a shift in a sensor that a change does not name.
_MANNERS = {
    "step": "",
    "ramp": ", gradually",
    "rate": ", at a new rate",
    "acceleration": ", and speeding up",
}


def inconclusive(result: Detection, reason: str) -> Detection:
    """`result`, with no verdict because of `reason`; unless it passed a limit."""
    if result.breaches:
        summary = f"{_breached(result.breaches, result)} Otherwise inconclusive: {reason}."
        return replace(result, verdict="changed", alarm=True, summary=summary)
    return replace(result, verdict="inconclusive", alarm=False, summary=f"Inconclusive: {reason}.")


def concluded(result: Detection) -> Detection:
    """`result`, with the verdict that its findings call for."""
    result = replace(result, changes=with_tolerance(result.changes, result.tolerance))
    standing = [change for change in result.changes if change.status != "withdrawn"]
    alarming = [change for change in standing if not change.tolerated]
    if alarming or result.breaches:
        sentences = [_breached(result.breaches, result)] if result.breaches else []
        sentences += [_changed(alarming, result)] if alarming else []
        return replace(result, verdict="changed", alarm=True, summary=" ".join(sentences))
    small = f"{counted(len(standing), 'change')} within tolerance"
    if result.trends:
        summary = _drifting(result.trends, result) + f" Also {small}." * bool(standing)
        return replace(result, verdict="drifting", alarm=False, summary=summary)
    count = len(result.excursions)
    came_back = f"; {count} departure{'s' * (count > 1)} came back" if count else ""
    summary = f"No change: nothing shifted for good in {_sensor_count(result)}{came_back}."
    if standing:
        summary = f"No change that matters: {small} in {_sensor_count(result)}{came_back}."
    return replace(result, verdict="no change", alarm=False, summary=summary)


def with_tolerance(changes: Sequence[Change], tolerance: Mapping[str, float]) -> tuple[Change, ...]:
    """`changes`, with those `tolerated` that leave every sensor they move within its tolerance.

    Small changes add up: the one that takes their sum past a tolerance raises the alarm.
    """
    judged, so_far = list(changes), dict[str, float]()
    for index, change in sorted(enumerate(changes), key=lambda pair: pair[1].row):
        moved = {
            name: shift
            for name, shift in change.shift.items()
            if name in change.sensors
            or (name in tolerance and abs(shift) > _PLAIN * change.uncertainty[name])
        }
        sums = {name: so_far.get(name, 0.0) + shift for name, shift in moved.items()}
        tolerated = all(
            max(abs(moved[name]), abs(sums[name])) < tolerance.get(name, 0.0) for name in moved
        )
        if tolerated and change.status != "withdrawn":
            so_far |= sums
        judged[index] = replace(change, tolerated=tolerated)
    return tuple(judged)


def _breached(breaches: Sequence[Breach], result: Detection) -> str:
    main = max(breaches, key=lambda one: (one.ongoing, one.kind != "rate", one.readings))
    unit = f" {result.units.get(main.sensor, '')}".rstrip()
    if main.kind == "rate":
        unit += " a row" if main.start is None else " a day"
    side = {"low": "below", "high": "above", "rate": "moving faster than"}[main.kind]
    past = f"{side} {main.limit:g}{unit}"
    if main.ongoing:
        spell = f"has been {past} {_place('since', main.start, main.row)}"
    elif (day := _place("on", main.start, main.row)) == _place("on", main.end, main.end_row):
        spell = f"was {past} {day}"
    else:
        period = _place("from", main.start, main.row), _place("to", main.end, main.end_row)
        spell = f"was {past} {' '.join(period)}"
    lead = "Limit passed" if len(breaches) == 1 else f"Limits passed {len(breaches)} times"
    lone = "; one reading alone, so it may be a spike" * (main.readings == 1)
    return f"{lead}: {main.sensor} {spell}, reaching {main.peak:.4g}{unit}{lone}."


def _changed(changes: Sequence[Change], result: Detection) -> str:
    main = max(changes, key=lambda change: change.strength)
    times = "twice" if len(changes) == 2 else f"{len(changes)} times"
    lead = "Changed" if len(changes) == 1 else f"Changed {times}, most clearly"
    doubts = []
    if main.suspect_load:
        doubts.append(f"the likely cause is an offset in the readings of {main.suspect_load}")
    elif main.single_sensor and len(result.sensors) > 1:
        doubts.append("one channel alone moved, so the fault may be the sensor's")
    if main.status == "provisional":
        doubts.append("it is not confirmed yet")
    when = _place("on" if main.kind == "step" else "from", main.onset, main.row)
    return "; ".join([f"{lead} {when}: {_sizes(main, result)}{_MANNERS[main.kind]}", *doubts]) + "."


def _drifting(trends: Sequence[Trend], result: Detection) -> str:
    main = min(trends, key=lambda trend: trend.p_value)
    sizes = _sizes(main, result)
    period = f"{_place('from', main.start, main.row)} {_place('to', main.end, main.end_row)}"
    return f"Drifting {period}: {sizes}; the rate has been steady."


def _place(word: str, time: Time, row: int) -> str:
    if time is None:
        return f"{'at' if word == 'on' else word} row {row}"
    return f"{word} {np.datetime_as_string(time, unit='D')}"


def _sizes(finding: Change | Trend, result: Detection) -> str:
    amounts = [
        f"{name} {finding.shift[name]:+.3g} {result.units.get(name, '')}".rstrip()
        for name in finding.sensors[:_MOST_NAMED]
    ]
    unnamed = len(finding.sensors) > _MOST_NAMED or (
        len(amounts) == 1 and not finding.single_sensor
    )
    return ", ".join(amounts) + " and others" * unnamed


def _sensor_count(result: Detection) -> str:
    return f"{len(result.sensors)} sensor{'s' * (len(result.sensors) != 1)}"
