"""How the changes of one look become those of the next, and pass from status to status."""

from dataclasses import replace

import numpy as np

from spanwatch.static.alarm.review.tolerance import with_tolerance
from spanwatch.static.alarm.review.wording import members_in_words
from spanwatch.static.alarm.slots import DAY
from spanwatch.static.findings import Change, Detection
from spanwatch.static.monitor.displacement import Displacement
from spanwatch.static.monitor.state import State, Tracked, spacing_of, tick_of

_PROBATION = 14 * DAY  # What only a few looks in many find is a fluke.
_LONG_PROBATION = 60 * DAY  # Slow movement can be a season that the history has yet to show.
_YOUNG = 45 * DAY  # A shorter past is too little to tell a step from the weather.
_THAW = 19 * DAY  # A two-week frost, and time to see the readings back.
_BEYOND_DOUBT, _GROSS = 1e-2, 1e-5  # Shares of the false-alarm rate.
_HINDSIGHT = 30 * DAY  # A step that looks find only after so long is doubtful.
_REDATING = 10  # Times the slack of an onset, for movement that has no sharp one.
_PATIENCE = 3 * DAY  # For so long, a change outlives looks that miss it.
_SAME_ONSET = 3  # Spacings of the days with readings.
_REGROWTH = 1.5  # Times its size, at which a dismissed change is raised again.


def followed(state: State, found: Detection) -> tuple[Tracked, ...]:
    """The tracked changes after a look that `found` this."""
    today = int(state.days[-1])
    slack = _slack(state)
    tracked = {one.change.id: one for one in state.tracked}
    matched: set[int] = set()
    unclaimed = []
    for change in sorted(found.changes, key=lambda one: -one.strength):
        same = [one for one in state.tracked if _is_same(one.change, change, slack)]
        free = [one for one in same if one.change.id not in matched]
        if not free:
            unclaimed.append(change)
            continue
        known = min(free, key=lambda one: (not _stands(one), _apart(one.change, change)))
        tracked[known.change.id] = _refreshed(known, change, state, found)
        matched.add(known.change.id)
    for change in sorted(unclaimed, key=lambda one: one.row):
        # As a movement goes on, a look may date it anew.
        lost = (one for one in state.tracked if one.change.id not in matched and _stands(one))
        reach = slack if change.kind == "step" else _REDATING * slack
        redated = next((one for one in lost if _is_same(one.change, change, reach)), None)
        number = max(tracked, default=0) + 1
        known = redated or Tracked(replace(change, id=number, status="provisional"), today, today)
        tracked[known.change.id] = _refreshed(known, change, state, found)
        matched.add(known.change.id)
    for number, known in tracked.items():
        if number not in matched and _stands(known) and (why := _why_gone(known, state, found)):
            tracked[number] = known._replace(
                change=replace(known.change, status="withdrawn", reason=why)
            )
    return _with_tolerance(list(tracked.values()), state, found)


def _with_tolerance(tracked: list[Tracked], state: State, found: Detection) -> tuple[Tracked, ...]:
    """Changes that this look missed still add to the others."""
    raised = {one.change.id for one in state.tracked if _stands(one) and not one.change.tolerated}
    changes = [one.change for one in tracked]
    judged = with_tolerance(changes, found.trends, state.rules.tolerance, raised)
    return tuple(
        one._replace(change=change) if _stands(one) else one
        for one, change in zip(tracked, judged, strict=True)
    )


def size_of(change: Change) -> float:
    """How far its clearest sensor moved."""
    return abs(change.shift[change.sensors[0]])


def _is_clear(change: Change, state: State) -> bool:
    return change.p_value <= _BEYOND_DOUBT * state.false_alarm_rate


def _is_gross(change: Change, state: State) -> bool:
    return change.p_value <= _GROSS * state.false_alarm_rate


def in_words(change: Change, state: State) -> str:
    """A change's status, onset and size."""
    sizes = ", ".join(
        f"{name} {change.shift[name]:+.3g} {state.columns.get(name, '')}".rstrip()
        for name in change.sensors[:3]
    )
    told = f"change {change.id} from {_onset_day(change)} is {change.status}: {sizes}"
    small = "it is within tolerance" * change.tolerated
    return "; ".join(
        filter(None, [told, change.reason or small or members_in_words(change.members)])
    )


def _onset_day(change: Change) -> np.datetime64:
    return np.datetime64(tick_of(change.onset) // DAY, "D")


def _stands(one: Tracked) -> bool:
    return one.change.status != "withdrawn"


def _apart(old: Change, new: Change) -> int:
    return abs(tick_of(old.onset) - tick_of(new.onset))


def _is_same(old: Change, new: Change, slack: int) -> bool:
    """Whether the two move a sensor the same way at the same time."""
    starts = [tick_of(one.earliest) for one in (old, new)]
    ends = [max(tick_of(one.latest), tick_of(one.end)) for one in (old, new)]
    if new.kind == "step" and old.kind in ("rate", "acceleration"):
        ends[0] = tick_of(old.latest)  # A jump in the midst of creep is news of its own.
    # Among sensors that move together, the clearest may differ from look to look.
    alike = any(
        other.shift.get(name, 0.0) * one.shift[name]
        > (0.0 if name in other.sensors else 0.5 * one.shift[name] ** 2)
        for one, other in ((old, new), (new, old))
        for name in one.sensors
    )
    return alike and max(starts) <= min(ends) + slack


def _refreshed(known: Tracked, change: Change, state: State, found: Detection) -> Tracked:
    """A change that this look found."""
    old, today = known.change, int(state.days[-1])
    if known.dismissed and not any(
        abs(change.shift[name]) > _REGROWTH * abs(old.shift.get(name, 0.0))
        for name in change.sensors[:1]
    ):
        return known
    # Probation starts again whenever a look misses the change, or sees something else in it.
    steady = _stands(known) and known.seen == state.looked
    steady &= change.kind != "step" or _apart(old, change) <= _SAME_ONSET * DAY
    told = min(known.told, today) if steady else today
    confirmed = old.status == "confirmed" or _is_proven(change, told, state, found)
    change = replace(change, id=old.id, status="confirmed" if confirmed else "provisional")
    return Tracked(change, told, today, known.size)


def _is_proven(change: Change, told: int, state: State, found: Detection) -> bool:
    """Whether a change that every look since `told` has found is confirmed."""
    if change.status != "confirmed":
        return False
    in_bulk = state.looked is None or (state.sensor_days > state.looked).sum() > _PROBATION // DAY
    if in_bulk and _is_clear(change, state):
        return True
    onset = tick_of(change.onset)
    sharp = change.kind == "step" and told - onset <= _HINDSIGHT and onset - state.days[0] >= _YOUNG
    probation = _PROBATION if sharp or _is_gross(change, state) else _LONG_PROBATION
    if _watched(state, told) < probation or state.days[-1] - onset < _THAW:
        return False
    # A changed response need not move the level.
    shown = None if change.load_dependent else Displacement.of(change, found)
    return shown is None or shown.has_stayed_away()


def _watched(state: State, since: int) -> int:
    """The time that readings have covered since then. An outage or a stray stamp adds little."""
    days = state.sensor_days // DAY
    gaps = np.diff(days[days > since // DAY], prepend=since // DAY) * DAY
    return int(np.minimum(gaps, _slack(state)).sum())


def _slack(state: State) -> int:
    return _SAME_ONSET * spacing_of(state.sensor_days)


def _why_gone(known: Tracked, state: State, found: Detection) -> str | None:
    """Why a change that this look missed no longer stands, if it does not."""
    change, lead = known.change, known.change.sensors[0]
    for event in state.events:
        named = not event.sensors or {lead, *state.loads} & set(event.sensors)
        time = np.datetime64(event.time, "us") if isinstance(event.time, int) else event.time
        if (
            named
            and tick_of(change.earliest) - DAY <= tick_of(time) <= tick_of(change.latest) + DAY
        ):
            return "a declared event explains it"
    unheard = any(one.name == lead and one.status in ("silent", "stuck") for one in found.health)
    if unheard:
        return None
    backfill = state.arrived is not None and state.arrived[0] < known.seen - _PATIENCE
    if 0 <= state.days[-1] - known.seen < _PATIENCE and not backfill:
        return None
    shown = Displacement.of(change, found)
    if shown is None or shown.is_away():
        return None
    if not shown.after.any():
        return "its readings were set aside"
    return "further readings did not bear it out"
