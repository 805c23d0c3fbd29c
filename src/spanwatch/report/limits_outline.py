"""Limits, their breaches and forecasts, in words."""

import math
from collections.abc import Iterator, Mapping, Sequence

from spanwatch.report.outline import Row, Section
from spanwatch.report.words import day, period, reading
from spanwatch.static.alarm.review.wording import forecasts_in_words
from spanwatch.static.criteria import Limit
from spanwatch.static.findings import Breach, Detection, Forecast

_SIDES = {"low": "below", "high": "above", "rate": "faster than"}


def limit_sections(detection: Detection) -> Iterator[Section]:
    """What has passed a limit, and what is on its way to one."""
    spells: dict[tuple[str, str, bool], list[Breach]] = {}
    for one in detection.breaches:
        spells.setdefault((one.sensor, one.kind, one.dismissed), []).append(one)
    if spells:
        latest = sorted(spells.values(), key=lambda own: (not own[-1].ongoing, -own[-1].end_row))
        yield Section(
            "Limits passed",
            "Passing a limit raises the alarm, whatever the cause.",
            ("Sensor", "When", "Furthest"),
            tuple(_breach_row(own, detection) for own in latest),
        )
    if forecasts := detection.forecasts:
        text = "These hold only if the movement goes on as it has."
        if any(one.kind == "runaway" for one in forecasts):
            text += (
                " A runaway is when the speed would grow without bound. Failure can come sooner,"
                " so act on the start of the range."
            )
        rows = tuple(_forecast_row(one, detection.units) for one in forecasts)
        yield Section("Forecasts", text, ("What", "Likeliest", "95% range"), rows)


def limit_sentences(detection: Detection, sensor: str) -> Iterator[str]:
    """How one column stands against its limit."""
    if limit := detection.limits.get(sensor):
        passed = [one for one in detection.breaches if one.sensor == sensor]
        for kind, bound in _bounds(limit).items():
            own = [one for one in passed if one.kind == kind]
            side = f"{_SIDES[kind]} its limit of {_amount(bound, kind, sensor, detection)}"
            if not own:
                yield f"It has not been {side}."
            elif (last := own[-1]).ongoing:
                yield f"It has been {side} since {day(last.start, last.row)}."
            else:
                yield f"It was last {side} on {day(last.end, last.end_row)}."
    if forecasts := [one for one in detection.forecasts if one.sensor == sensor]:
        yield forecasts_in_words(forecasts, detection.units)


def limit_settings(detection: Detection) -> Iterator[Row]:
    """Each distinct tolerance and limit, with the columns that have it."""
    groups: dict[tuple[str, str], list[str]] = {}
    for name, tolerance in detection.tolerance.items():
        what = reading(tolerance, detection.units.get(name, ""))
        groups.setdefault(("Tolerance", what), []).append(name)
    for name, limit in detection.limits.items():
        sides = [
            f"{_SIDES[kind]} {_amount(bound, kind, name, detection)}"
            for kind, bound in _bounds(limit).items()
        ]
        run = f", for {limit.readings} readings in a row" if limit.readings > 1 else ""
        groups.setdefault(("Limit", " or ".join(sides) + run), []).append(name)
    for (label, what), names in groups.items():
        yield label, f"{', '.join(names)}: {what}"


def _bounds(limit: Limit) -> dict[str, float]:
    return {kind: bound for kind in _SIDES if (bound := getattr(limit, kind)) is not None}


def _amount(value: float, kind: str, sensor: str, detection: Detection) -> str:
    per = "" if kind != "rate" else " a row" if detection.start is None else " a day"
    return reading(value, detection.units.get(sensor, "")) + per


def _breach_row(spells: Sequence[Breach], detection: Detection) -> Row:
    """All the times that one column passed one limit."""
    first, breach = spells[0], spells[-1]
    if breach.ongoing:
        when = f"since {day(breach.start, breach.row)}"
    elif breach.start is None or breach.end is None:
        when = f"row {breach.row} to {breach.end_row}"
    else:
        when = period(breach.start, breach.end)
    if len(spells) > 1:
        last = "and ever" if breach.ongoing else "last"
        when = f"{len(spells):,} times from {day(first.start, first.row)}; {last} {when}"
    when += ", dismissed" if breach.dismissed else ""
    peak = max((one.peak for one in spells), key=lambda peak: _excess(peak, breach))
    # As many figures as tell the peak from the limit.
    peak = round(peak, 1 - math.floor(math.log10(_excess(peak, breach) or 1.0)))
    limit, furthest = (
        _amount(value, breach.kind, breach.sensor, detection) for value in (breach.limit, peak)
    )
    return f"{breach.sensor} {_SIDES[breach.kind]} {limit}", when, furthest


def _excess(peak: float, breach: Breach) -> float:
    return abs((abs(peak) if breach.kind == "rate" else peak) - breach.limit)


def _forecast_row(forecast: Forecast, units: Mapping[str, str]) -> Row:
    fate = "runs away"
    if forecast.kind == "limit" and forecast.limit is not None:
        fate = f"reaches {reading(forecast.limit, units.get(forecast.sensor, ''))}"
    first, last = day(forecast.earliest), day(forecast.latest)
    span = "that day" if first == last else f"{first} to {last}"
    return f"{forecast.sensor} {fate}", day(forecast.when), span
