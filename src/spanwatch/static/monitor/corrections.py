"""What people can put right in a monitor. Each correction goes into its history."""

from dataclasses import replace
from typing import Any

import numpy as np

from spanwatch.core.errors import InputError
from spanwatch.core.results import to_json
from spanwatch.records.events import Event, check_events, declare
from spanwatch.static.findings import Change
from spanwatch.static.monitor.intake import require_unit
from spanwatch.static.monitor.state import State


def declared(state: State, event: Event) -> State:
    """With a known intervention; the same state if it has that one."""
    (event,) = check_events([event], state.names)
    declare([event], state.names, (), has_clock=True)
    if event in state.events:
        return state
    what = f"{', '.join(event.sensors) or 'all sensors'} {event.label}".rstrip()
    state = replace(state, events=(*state.events, event))
    return state.logged("correction", f"an event at {to_json(event.time)} was declared: {what}")


def configured(state: State, **given: Any) -> State:
    """With other criteria; the same state if they are the same."""
    rules = state.rules.given(state.sensors, state.names, [*state.columns, *state.ignored], **given)
    if rules == state.rules:
        return state
    differences = rules.differences(state.rules)
    state = replace(state, rules=rules)
    return state.logged("correction", "; ".join(differences)) if differences else state


def breaches_dismissed(state: State, name: str, reason: str) -> State:
    """With a column's breaches so far withdrawn by a person."""
    if name not in (breached := {one.sensor for one in state.breaches}):
        names = ", ".join(sorted(breached)) or "none"
        raise InputError(f"{name!r} has passed no limit; the columns that have are: {names}")
    if not reason.strip():
        raise InputError("give a reason for dismissing a breach")
    breaches = (
        replace(one, dismissed=one.dismissed or one.sensor == name) for one in state.breaches
    )
    state = replace(state, breaches=tuple(breaches))
    return state.logged("correction", f"the breaches of {name} were dismissed: {reason}")


def dismissed(state: State, number: int, reason: str) -> State:
    """With one change withdrawn by a person."""
    known = next((one for one in state.tracked if one.change.id == number), None)
    if known is None:
        ids = ", ".join(str(one.change.id) for one in state.tracked) or "none"
        raise InputError(f"there is no change {number!r}; the changes are: {ids}")
    if not reason.strip():
        raise InputError("give a reason for dismissing a change")
    change = replace(known.change, status="withdrawn", reason=f"dismissed: {reason}")
    gone = known._replace(change=change, dismissed=True)
    state = replace(state, tracked=tuple(gone if one is known else one for one in state.tracked))
    return state.logged("correction", f"change {number} was dismissed: {reason}", number)


def added(state: State, name: str, load: bool, unit: str) -> State:
    """With one more watched column."""
    _require_unwatched(state, name)
    if name not in state.columns:
        state = state.with_column(name, unit)
    require_unit(name, unit, state.columns[name])
    state = replace(
        state,
        names=(*state.names, name),
        loads=state.loads + (name,) * load,
        columns=state.columns | {name: state.columns[name] or unit},
        ignored=_without(state.ignored, name),
        rules=state.rules if load else state.rules.with_sensor(name),
    )
    return state.logged("correction", f"{name} was added as a {'load' if load else 'sensor'}")


def renamed(state: State, old: str, new: str) -> State:
    """With a column's new name throughout, and the readings that already came under it."""
    _require_watched(state, old)
    _require_unwatched(state, new)
    readings, stored = state.readings, list(state.columns)
    if new in stored:
        require_unit(old, state.columns[old], state.columns[new])
        moved = np.full((len(readings.ticks), len(stored) - 1), np.nan)
        moved[:, _without(tuple(stored), new).index(old)] = readings.values[:, stored.index(new)]
        rest = readings._replace(values=np.delete(readings.values, stored.index(new), axis=1))
        readings = rest.merged(readings.ticks, moved)

    def called(name: str) -> str:
        return new if name == old else name

    def reworded(change: Change) -> Change:
        shift, uncertainty, rate = (
            {called(name): size for name, size in sizes.items() if name != new}
            for sizes in (change.shift, change.uncertainty, change.rate)
        )
        if new in change.sensors:  # It belongs to a retired sensor of that name.
            return change
        sensors = tuple(map(called, change.sensors))
        return replace(change, sensors=sensors, shift=shift, uncertainty=uncertainty, rate=rate)

    state = replace(
        state,
        readings=readings,
        names=tuple(map(called, state.names)),
        loads=tuple(map(called, state.loads)),
        columns={called(name): unit for name, unit in state.columns.items() if name != new},
        ignored=_without(state.ignored, new),
        events=tuple(Event(one.time, map(called, one.sensors), one.label) for one in state.events),
        tracked=tuple(one._replace(change=reworded(one.change)) for one in state.tracked),
        rules=state.rules.renamed(old, new),
        breaches=tuple(replace(one, sensor=called(one.sensor)) for one in state.breaches),
        foretold=tuple((called(one[0]), *one[1:]) for one in state.foretold),
        health=tuple(replace(one, name=called(one.name)) for one in state.health),
    )
    return state.logged("correction", f"{old} was renamed {new}")


def retired(state: State, name: str) -> State:
    """Without a watched or unknown column. Its stored readings stay."""
    if name not in state.unknown:
        _require_watched(state, name)
    if state.sensors == (name,):
        raise InputError(f"{name} is the last sensor; add another before retiring it")
    state = replace(
        state,
        names=_without(state.names, name),
        loads=_without(state.loads, name),
        ignored=(*state.ignored, name),
    )
    return state.logged("correction", f"{name} was retired")


def _without(names: tuple[str, ...], name: str) -> tuple[str, ...]:
    return tuple(other for other in names if other != name)


def _require_watched(state: State, name: str) -> None:
    if name not in state.names:
        raise InputError(f"{name!r} is not watched; the columns are {', '.join(state.names)}")


def _require_unwatched(state: State, name: str) -> None:
    if not name or name in state.names:
        raise InputError(f"{name!r} is watched already" if name else "a column needs a name")
