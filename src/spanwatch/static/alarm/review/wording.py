"""Breaches, forecasts and members in words."""

from collections.abc import Mapping, Sequence

import numpy as np

from spanwatch.static.findings import Breach, Candidate, Forecast, Time

_LIKELY = 0.8  # The probability that the named members must share.
_MOST_NAMED = 4
_SIDES = {"low": "below", "high": "above", "rate": "moving faster than"}


def place(word: str, time: Time, row: int) -> str:
    """A preposition and a day, or a row where there is no clock."""
    if time is None:
        return f"{'at' if word == 'on' else word} row {row}"
    return f"{word} {np.datetime_as_string(time, unit='D')}"


def breaches_in_words(breaches: Sequence[Breach], units: Mapping[str, str]) -> str:
    """A sentence on the most pressing of `breaches`."""
    main = max(breaches, key=lambda one: (one.ongoing, one.kind != "rate", one.readings))
    unit = f" {units.get(main.sensor, '')}".rstrip()
    if main.kind == "rate":
        unit += " a row" if main.start is None else " a day"
    past = f"{_SIDES[main.kind]} {main.limit:.10g}{unit}"
    if main.ongoing:
        spell = f"has been {past} {place('since', main.start, main.row)}"
    elif (day := place("on", main.start, main.row)) == place("on", main.end, main.end_row):
        spell = f"was {past} {day}"
    else:
        period = place("from", main.start, main.row), place("to", main.end, main.end_row)
        spell = f"was {past} {' '.join(period)}"
    lead = "Limit passed" if len(breaches) == 1 else f"Limits passed {len(breaches)} times"
    lone = "; one reading alone, so it may be a spike" * (main.readings == 1)
    return f"{lead}: {main.sensor} {spell}, reaching {main.peak:.6g}{unit}{lone}."


def forecast_in_words(forecast: Forecast, units: Mapping[str, str]) -> str:
    """A sentence with its range."""
    return forecasts_in_words([forecast], units)


def forecasts_in_words(forecasts: Sequence[Forecast], units: Mapping[str, str]) -> str:
    """A sentence for each sensor's forecasts."""
    fates: dict[str, list[str]] = {}
    for one in sorted(forecasts, key=lambda one: one.kind):
        fates.setdefault(one.sensor, []).append(_fate(one, units))
    return " ".join(f"If it goes on, {name} {' and '.join(own)}." for name, own in fates.items())


def _fate(forecast: Forecast, units: Mapping[str, str]) -> str:
    when, earliest, latest = (
        f"row {one}" if isinstance(one, int) else np.datetime_as_string(one, unit="D")
        for one in (forecast.when, forecast.earliest, forecast.latest)
    )
    fate = "runs away"
    if forecast.kind == "limit":
        fate = f"reaches {forecast.limit:.10g} {units.get(forecast.sensor, '')}".rstrip()
    return f"{fate} about {when} ({earliest} to {latest})"


def members_in_words(ranked: Sequence[Candidate]) -> str:
    """A clause on the few members that together are likely; empty if there are none."""
    if ranked and ranked[0].kind == "none" and ranked[0].probability >= _LIKELY:
        return "it fits none of the members"
    names, chance = [], 0.0
    for one in ranked[:_MOST_NAMED]:
        if one.kind != "member":
            break
        names.append(one.name)
        chance += one.probability
        if chance >= _LIKELY:
            return f"the likely cause is {' or '.join(names)}"
    return ""
