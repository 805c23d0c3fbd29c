"""The verdict, and the sentence that says it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanwatch.core.wording import counted
from spanwatch.static.alarm.review.wording import (
    breaches_in_words,
    forecasts_in_words,
    members_in_words,
    place,
)
from spanwatch.static.findings import Change, Detection, Trend, Verdict

_MOST_NAMED = 3
_VAGUE = np.timedelta64(14, "D")
_NO_CHANGE = "No change: nothing shifted for good"
_MANNERS = {
    "step": "",
    "ramp": ", gradually",
    "rate": ", at a new rate",
    "acceleration": ", and speeding up",
}


def inconclusive(result: Detection, reason: str) -> Detection:
    """`result`, with no verdict because of `reason`; unless it passed a limit."""
    result = replace(result, obstacle=reason)
    if breached := _breached(result):
        summary = f"{breached} Otherwise inconclusive: {reason}."
        return replace(result, verdict="changed", alarm=True, summary=summary)
    return replace(result, verdict="inconclusive", alarm=False, summary=f"Inconclusive: {reason}.")


def concluded(result: Detection) -> Detection:
    """`result`, with the verdict that its findings call for."""
    standing = [change for change in result.changes if change.status != "withdrawn"]
    alarming = [change for change in standing if not change.tolerated]
    small = f"{counted(len(standing), 'change')} within tolerance"
    verdict: Verdict
    if (breached := _breached(result)) or alarming:
        verdict, sentences = "changed", [breached, _changed(alarming, result) if alarming else ""]
    elif result.trends:
        also = f"Also {small}." if standing else ""
        verdict, sentences = "drifting", [_drifting(result.trends, result), also]
    else:
        count = len(result.excursions)
        came_back = f"; {counted(count, 'departure')} came back" if count else ""
        lead = f"No change that matters: {small}" if standing else _NO_CHANGE
        verdict, sentences = "no change", [f"{lead} in {_sensor_count(result)}{came_back}."]
    soonest = {one.kind: one for one in reversed(result.forecasts)}
    sentences.append(forecasts_in_words(list(soonest.values()), result.units))
    summary = " ".join(filter(None, sentences))
    return replace(result, verdict=verdict, alarm=verdict == "changed", summary=summary)


def _breached(result: Detection) -> str:
    standing = [one for one in result.breaches if not one.dismissed]
    return breaches_in_words(standing, result.units) if standing else ""


def _changed(changes: Sequence[Change], result: Detection) -> str:
    main = max(changes, key=lambda change: change.strength)
    times = "twice" if len(changes) == 2 else f"{len(changes)} times"
    lead = "Changed" if len(changes) == 1 else f"Changed {times}, most clearly"
    doubts = []
    if main.suspect_load:
        doubts.append(f"the likely cause is an offset in the readings of {main.suspect_load}")
    elif cause := members_in_words(main.members):
        doubts.append(cause)
    elif main.single_sensor and len(result.sensors) > 1 and main.kind != "acceleration":
        doubts.append("one channel alone moved, so the fault may be the sensor's")
    if all(abs(main.shift[name]) < result.tolerance.get(name, 0.0) for name in main.sensors):
        doubts.append("with earlier movement it reaches the tolerance")
    if main.status == "provisional":
        doubts.append("it is not confirmed yet")
    finding = f"{lead} {_when(main)}: {_sizes(main, result)}{_MANNERS[main.kind]}"
    return "; ".join([finding, *doubts]) + "."


def _when(change: Change) -> str:
    """A step gets no day where the readings leave weeks open, as across an outage."""
    if change.kind != "step":
        return place("from", change.onset, change.row)
    earliest, latest = change.earliest, change.latest
    if earliest is None or latest is None or latest - earliest <= _VAGUE:
        return place("on", change.onset, change.row)
    return f"{place('between', earliest, change.row)} {place('and', latest, change.row)}"


def _drifting(trends: Sequence[Trend], result: Detection) -> str:
    main = min(trends, key=lambda trend: trend.p_value)
    sizes = _sizes(main, result)
    period = f"{place('from', main.start, main.row)} {place('to', main.end, main.end_row)}"
    past = [
        name
        for trend in trends
        for name in trend.sensors
        if abs(trend.shift[name]) >= result.tolerance.get(name, math.inf)
    ]
    beyond = f", and has taken {', '.join(past[:_MOST_NAMED])} past tolerance" if past else ""
    return f"Drifting {period}: {sizes}; the rate has been steady{beyond}."


def _sizes(finding: Change | Trend, result: Detection) -> str:
    amounts = [
        f"{name} {finding.shift[name]:+.3g} {result.units.get(name, '')}".rstrip()
        for name in finding.sensors[:_MOST_NAMED]
    ]
    sized = sum(not math.isnan(shift) for shift in finding.shift.values())
    if len(finding.sensors) > _MOST_NAMED:
        return f"{', '.join(amounts)} and others"
    in_company = len(amounts) == 1 and not finding.single_sensor and sized > 1
    return ", ".join(amounts) + " and probably others" * in_company


def _sensor_count(result: Detection) -> str:
    return f"{len(result.sensors)} sensor{'s' * (len(result.sensors) != 1)}"
