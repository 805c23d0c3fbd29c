"""Limits, their breaches and forecasts, in words."""

from collections.abc import Iterator, Mapping

import numpy as np

from spanwatch.report.outline import Row, Section
from spanwatch.report.words import day, period, reading
from spanwatch.static.alarm.review.wording import forecast_in_words
from spanwatch.static.criteria import Limit
from spanwatch.static.findings import Breach, Detection, Forecast

_MOST_ROWS = 12
_SIDES = {"low": "below", "high": "above", "rate": "faster than"}


def limit_sections(detection: Detection) -> Iterator[Section]:
    """What has passed a limit, and what is on its way to one."""
    if breaches := sorted(detection.breaches, key=lambda one: (not one.ongoing, -one.row)):
        rest = len(breaches) - _MOST_ROWS
        yield Section(
            "Limits passed",
            "Passing a limit raises the alarm, whatever the cause.",
            ("Sensor", "When", "Furthest"),
            tuple(_breach_row(one, detection) for one in breaches[:_MOST_ROWS]),
            (f"Before these there were {rest:,} more.",) if rest > 0 else (),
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
    for one in detection.forecasts:
        if one.sensor == sensor:
            yield forecast_in_words(one, detection.units)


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


def _breach_row(breach: Breach, detection: Detection) -> Row:
    if breach.ongoing:
        when = f"since {day(breach.start, breach.row)}"
    elif breach.start is None or breach.end is None:
        when = f"row {breach.row} to {breach.end_row}"
    else:
        when = period(breach.start, breach.end)
    when += ", dismissed" if breach.dismissed else ""
    # As many figures as tell the peak from the limit.
    excess = abs(abs(breach.peak) - abs(breach.limit)) or abs(breach.peak) or 1.0
    peak = round(breach.peak, 2 - int(np.floor(np.log10(excess))))
    limit, furthest = (
        _amount(value, breach.kind, breach.sensor, detection) for value in (breach.limit, peak)
    )
    return f"{breach.sensor} {_SIDES[breach.kind]} {limit}", when, furthest


def _forecast_row(forecast: Forecast, units: Mapping[str, str]) -> Row:
    fate = "runs away"
    if forecast.kind == "limit" and forecast.limit is not None:
        fate = f"reaches {reading(forecast.limit, units.get(forecast.sensor, ''))}"
    first, last = day(forecast.earliest), day(forecast.latest)
    span = "that day" if first == last else f"{first} to {last}"
    return f"{forecast.sensor} {fate}", day(forecast.when), span
