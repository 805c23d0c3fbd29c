"""A monitor's news of limits: each breach once, and each forecast when it comes or draws near."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from spanwatch.records.source import Source
from spanwatch.static.alarm.review.breaches import find_breaches
from spanwatch.static.alarm.review.wording import breaches_in_words, forecast_in_words
from spanwatch.static.alarm.slots import DAY
from spanwatch.static.findings import Breach, Detection, Forecast
from spanwatch.static.monitor.readings import HOUR
from spanwatch.static.monitor.state import State, tick_of

_CONTEXT = 30  # Days with readings before the new ones: what a rate needs to know its noise.
_NEARER = 0.5  # Of the time that was left when a forecast was told, at which it is told again.
_LAPSE = 30 * DAY  # A forecast that looks miss for less is the same when it returns.


def may_be_breached(state: State) -> bool:
    """Whether the last update's readings pass a limit in a way that is not told yet."""
    if not state.rules.limits or state.arrived is None or not len(state.days):
        return False
    earlier = state.days[state.days < state.arrived[0]][-_CONTEXT:]
    record = state.record(int(earlier[0]) // DAY * DAY if len(earlier) else None)
    return record is not None and any(
        tick_of(one.end) + HOUR > state.arrived[0] and _is_news(one, state.breaches)
        for one in find_breaches(record, state.rules.limits)
    )


def with_breaches_in(state: State, source: Source) -> State:
    """With the breaches of an update so long that some of it is stored only as hourly means."""
    if state.arrived is None or state.arrived[0] >= _first_raw(state):
        return state
    limits = {name: one for name, one in state.rules.limits.items() if name in state.names}
    found = [one for one in find_breaches(source, limits) if _is_faded(one, state)]
    return _told(state, [one for one in found if not _like(one, state.breaches)], state.breaches)


def heard(state: State, found: Detection) -> State:
    """The state after a look that `found` this."""
    kept = [
        old
        for old in state.breaches
        if old.sensor not in state.names
        or (_is_faded(old, state) and _still_holds(old, state) and not _like(old, found.breaches))
    ]
    return _with_forecasts(_told(state, found.breaches, kept), found)


def _told(state: State, found: Sequence[Breach], kept: Iterable[Breach]) -> State:
    news = [one for one in found if _is_news(one, state.breaches)]
    for name in dict.fromkeys(one.sensor for one in news):
        own = [one for one in news if one.sensor == name]
        state = state.logged("limit", breaches_in_words(own, state.columns))
    found = [replace(one, dismissed=_is_dismissed(one, state.breaches)) for one in found]
    ticks = state.readings.ticks[state.trusted]
    placed = []
    for one in sorted([*kept, *found], key=lambda one: tick_of(one.start)):
        row, end_row = np.searchsorted(ticks, [tick_of(one.start), tick_of(one.end)]).tolist()
        placed.append(replace(one, row=row, end_row=end_row))
    return replace(state, breaches=tuple(placed))


def _first_raw(state: State) -> int:
    return max(state.readings.compacted, int(state.readings.ticks[0]))


def _is_faded(breach: Breach, state: State) -> bool:
    """Whether its own readings are no longer stored, so that no look may find it again."""
    return tick_of(breach.start) < _first_raw(state)


def _still_holds(breach: Breach, state: State) -> bool:
    bound = getattr(state.rules.limits.get(breach.sensor), breach.kind, None)
    if bound is None:
        return False
    size = abs(breach.peak) if breach.kind == "rate" else breach.peak
    return bool(size < bound if breach.kind == "low" else size > bound)


def _like(breach: Breach, others: Iterable[Breach]) -> list[Breach]:
    """Those of `others` that are the same spell. An hourly mean bears the start of its hour."""
    start, end = tick_of(breach.start) - HOUR, tick_of(breach.end) + HOUR
    return [
        other
        for other in others
        if (other.sensor, other.kind) == (breach.sensor, breach.kind)
        and tick_of(other.start) <= end
        and start <= tick_of(other.end)
    ]


def _is_dismissed(breach: Breach, known: Iterable[Breach]) -> bool:
    """A dismissal covers a spell as far as it had come."""
    return any(
        old.dismissed and tick_of(breach.end) <= tick_of(old.end) for old in _like(breach, known)
    )


def _is_news(breach: Breach, known: Sequence[Breach]) -> bool:
    return all(old.dismissed for old in _like(breach, known)) and not _is_dismissed(breach, known)


def _with_forecasts(state: State, found: Detection) -> State:
    today = int(state.days[-1])
    told = {one[:2]: one for one in state.foretold if today - one[3] <= _LAPSE}
    for forecast in found.forecasts:
        left = _time_left(forecast, today)
        _, _, left_then, _ = told.get((forecast.sensor, forecast.kind), ("", "", None, 0))
        if left_then is None or left < _NEARER * left_then:
            state = state.logged("forecast", forecast_in_words(forecast, state.columns))
            left_then = left
        told[forecast.sensor, forecast.kind] = (forecast.sensor, forecast.kind, left_then, today)
    return replace(state, foretold=tuple(told.values()))


def _time_left(forecast: Forecast, today: int) -> int:
    return max(tick_of(forecast.when) - today, DAY)
