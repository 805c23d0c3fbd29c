"""When a monitor judges its whole history, and what it concludes."""

from dataclasses import replace

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.records.blocks import Block
from spanwatch.records.quality.health import SILENT_BLOCKS, longest_silence
from spanwatch.records.quality.repeats import merge_repeats
from spanwatch.records.quality.screening import screen
from spanwatch.records.source import Note
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import average
from spanwatch.static.alarm.relations import bridge_holes, learn_precision, own_parts
from spanwatch.static.alarm.review.reference import ShortReferenceError
from spanwatch.static.alarm.series import robust_scale
from spanwatch.static.alarm.slots import DAY, edges_of, slot_means
from spanwatch.static.alarm.verdict import concluded, inconclusive
from spanwatch.static.detection import judge
from spanwatch.static.findings import Change, Detection
from spanwatch.static.monitor import intake, ledger, tracking
from spanwatch.static.monitor.readings import DAYS
from spanwatch.static.monitor.state import State

_LOOK_EVERY = 7 * DAY  # When nothing stirs.
_CLOSE_WATCH = 30 * DAY  # For so long, a provisional change is looked at daily.
_RECENT_DAYS = 90  # With readings: what the cheap screen reads.
_STIRRING = 4.5  # Deviations of a move over one to three days.
_GROWN = 2.0  # Times the size last told, at which a standing change is in the history again.
_REPEATS = 4  # Equal readings that may be the start of a stuck run.


def is_due(state: State) -> bool:
    """Whether to look: weekly, after a backfill, and when something stirs or awaits its status."""
    days, looked = state.days, state.looked
    if looked is None or len(days) <= tuning.FEWEST_BLOCKS or state.arrived is None:
        return True
    today, new_day = days[-1], days[-1] // DAY != looked // DAY
    backfill = state.arrived[1] < looked - SILENT_BLOCKS * DAY
    waiting = any(
        one.change.status == "provisional" and today - one.told <= _CLOSE_WATCH
        for one in state.tracked
    )
    newly_read = (state.sensor_days[-1:] // DAY > looked // DAY).any()
    if abs(today - looked) >= _LOOK_EVERY or backfill or (waiting and newly_read):
        return True
    if ledger.may_be_breached(state):
        return True
    record = state.record(days[-_RECENT_DAYS:][0] // DAY * DAY)
    if record is None or record.times is None:
        return False
    ticks = record.times.view(np.int64)
    recent = merge_repeats(Block(np.arange(len(ticks)), ticks, record.values))
    if new_day and _health_may_differ(state, recent):
        return True
    loads_only = (state.sensor_days[-1:] < state.arrived[0]).all()
    return not loads_only and _stirs(state, recent)


def _health_may_differ(state: State, recent: Block) -> bool:
    if len(state.health) != recent.values.shape[1]:
        return True
    for one, readings in zip(state.health, recent.values.T, strict=True):
        read = ~np.isnan(readings)
        ticks, runs = recent.ticks[read], np.diff(edges_of(readings[read]))
        unread = not len(ticks) or recent.ticks[-1] - ticks[-1] > longest_silence(ticks, DAY)
        if one.status in ("silent", "stuck"):
            if not unread and runs[-1] < _REPEATS:
                return True
        elif unread or runs[-1] > max(runs[:-1].max(initial=0), _REPEATS):
            return True
    return False


def _stirs(state: State, recent: Block) -> bool:
    """A cheap screen: has any sensor lately moved further than it usually does?"""
    sensors = len(state.sensors)
    varies = np.fmax.reduce(recent.values) > np.fmin.reduce(recent.values)
    if not (count := int(varies[:sensors].sum())):
        return False
    slots = slot_means(recent._replace(values=recent.values[:, varies]), DAYS)
    averages = average(slots, count, DAYS)
    means = averages.blocks.values
    if len(means) < tuning.FEWEST_BLOCKS or np.isnan(means).all(axis=0).any():
        return True
    precision = learn_precision(means)
    filled = bridge_holes(means, precision)
    both = np.hstack([filled, own_parts(filled, precision)])
    # A late logger's readings, like those of a longer update, end before the last day.
    start = state.arrived[0] // DAY * DAY if state.arrived else 0
    fresh = int(np.clip((averages.blocks.ticks >= start).sum(), 1, _LOOK_EVERY // DAY))
    moves = (both[lag:] - both[:-lag] for lag in (1, 2, 3))
    return any((np.abs(one[-fresh:]) > _STIRRING * _deviation(one)).any() for one in moves)


def _deviation(moves: Floats) -> Floats:
    """A coarse sensor seldom moves, so its median move says too little."""
    rough = np.quantile(np.abs(moves), 0.9, axis=0) / 2.0
    return np.asarray(np.maximum(robust_scale(moves), rough))


def judged(state: State) -> Detection:
    """What `detect` finds in the stored readings, averaged over days."""
    result = Detection(
        sensors=state.sensors,
        loads=state.loads,
        units={name: state.columns[name] for name in state.names},
        events=state.events,
        block="1 day",
        false_alarm_rate=state.false_alarm_rate,
        tolerance=state.rules.tolerance,
        limits={name: one for name, one in state.rules.limits.items() if name in state.names},
        members=state.rules.members,
        reference=state.rules.reference,
    )
    if (record := state.record()) is None:
        return inconclusive(result, "there are no readings yet")
    screened = screen(record, state.sensors, state.loads)
    try:
        found = judge(result, screened, DAYS)
    except ShortReferenceError as error:  # Its readings may be yet to come.
        found = judge(replace(result, reference=None), screened, DAYS)
        found = replace(found, notes=(*found.notes, Note("reference", f"{error}; it is not used")))
    # In the first days, a logger may not have reported yet, nor a sensor have moved.
    if len(state.days) >= tuning.FEWEST_BLOCKS:
        return found
    waited = len(state.days) > SILENT_BLOCKS
    return replace(found, health=tuple(h for h in found.health if waited and h.status == "silent"))


def heard(state: State, found: Detection) -> tuple[State, list[Change]]:
    """The state after a look that `found` this, and the changes whose status is new."""
    if not len(state.days):
        return state, []
    followed = tracking.followed(state, found)
    leads = {one.change.id: one.change.sensors[0] for one in state.tracked}
    statuses = {one.change.id: one.change.status for one in state.tracked}
    alarms = {one.change.id for one in state.tracked if not one.change.tolerated}
    before = {one.name: one.status for one in state.health}
    tracked, news = [], []
    for known in followed:
        change, size = known.change, tracking.size_of(known.change)
        if change.tolerated and change.id not in alarms:
            tracked.append(known._replace(size=size))
            continue
        is_new = (
            change.status != statuses.get(change.id) or (change.id in alarms) == change.tolerated
        )
        same_lead = change.sensors[0] == leads.get(change.id)
        grown = same_lead and change.status != "withdrawn" and size > _GROWN * known.size
        if is_new or grown:
            words = tracking.in_words(change, state) + "; it has grown" * (not is_new)
            state = state.logged("change", words, change.id)
        news += [change] * (is_new and not change.tolerated)
        tracked.append(known._replace(size=size) if is_new or grown or not same_lead else known)
    looked = int(state.days[-1])
    state = replace(state, tracked=tuple(tracked), health=found.health, looked=looked)
    for one in found.health:
        if one.status != before.get(one.name, "ok"):
            state = state.logged("health", str(one))
    return ledger.heard(state, found), news


def verdict(state: State, found: Detection) -> Detection:
    """A look's findings with the tracked changes. It vouches only for sensors that it hears."""
    notes = [Note("unknown", intake.unknown_column(name), name) for name in state.unknown]
    doubts = [str(one) for one in found.health if one.status != "ok" and one.name in state.sensors]
    if not state.trusted.all():
        notes.append(Note("clock", intake.stray_stamps(state), rows=int((~state.trusted).sum())))
        if state.arrived and state.arrived[0] > state.days[-1]:
            doubts.append("the latest readings are stamped far ahead of the rest")
    if state.stale:
        notes.append(Note("stale", intake.staleness(state)))
        doubts.append(intake.staleness(state))
    changes = tuple(one.change for one in state.tracked)
    found = replace(found, changes=changes, history=state.history, notes=(*notes, *found.notes))
    found = replace(found, breaches=state.breaches)
    result = concluded(found)
    if found.obstacle and not any(
        one.status != "withdrawn" and not one.tolerated for one in changes
    ):
        return inconclusive(found, found.obstacle)
    if result.alarm:
        return result
    return inconclusive(result, "; ".join(doubts)) if doubts else result
