"""`detect`: whether a record shows a change."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from spanwatch.core.results import to_json
from spanwatch.core.wording import counted
from spanwatch.records.blocks import Block
from spanwatch.records.columns import choose_columns
from spanwatch.records.events import as_events, check_events
from spanwatch.records.inputs import as_source
from spanwatch.records.quality.health import dead_throughout, health_of
from spanwatch.records.quality.screening import Screened, screen
from spanwatch.records.source import Note
from spanwatch.records.stamps import spell_duration
from spanwatch.records.units import quantity_of
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.assessment import assess, check_rate
from spanwatch.static.alarm.review.breaches import find_breaches
from spanwatch.static.alarm.slots import Grid, SlotCollector
from spanwatch.static.alarm.verdict import inconclusive
from spanwatch.static.clustering.clusters import cluster_windows
from spanwatch.static.criteria import (
    Limit,
    check_limits,
    check_members,
    check_reference,
    check_tolerance,
)
from spanwatch.static.findings import Detection

_VIBRATION_STEP = 200_000  # Microseconds: five readings a second.


def detect(
    data: Any,
    *,
    times: Any = None,
    names: Iterable[str] | None = None,
    sensors: str | Iterable[str] | None = None,
    loads: str | Iterable[str] = (),
    events: Any = (),
    false_alarm_rate: float = 0.01,
    reference: tuple[Any, Any] | None = None,
    tolerance: float | Mapping[str, float] | None = None,
    limits: Limit | Mapping[str, Limit] | None = None,
    members: Mapping[str, Mapping[str, float]] | None = None,
    cluster: bool = True,
    **clustering: Any,
) -> Detection:
    """Say whether, when and by how much a structure changed. No healthy baseline is needed.

    `data` is a `Record`, a scanned source, a frame, or an array of (rows, columns) with `times`
    and `names`. `sensors` and `loads` pick columns by name or glob; loads explain readings and
    raise no alarm. `events` are known interventions: `Event`s, times or (time, sensors) pairs.
    A healthy record raises an alarm with a chance of at most about `false_alarm_rate`.

    `reference` is a (start, end) to learn from, against which the rest is judged. `tolerance` is
    the smallest movement worth an alarm, and `limits` are `Limit`s that alarm whatever the
    statistics say; both map names or globs to values, or give one for all sensors. `members` maps
    each member to its sensors' shifts for a unit of damage, and each change then ranks them.

    `clustering` goes to `cluster_windows` (window, metric, method, index, rule, standardise,
    memory, workers). It shapes the paper's B and partition, and never the verdict.
    `cluster=False` leaves it out.
    """
    if unknown := sorted(clustering.keys() - inspect.signature(cluster_windows).parameters.keys()):
        raise TypeError(f"detect() got an unexpected keyword argument {unknown[0]!r}")
    source = as_source(data, times, names)
    columns = choose_columns(source, sensors, loads)
    dead = [
        one
        for one in source.roles
        if one.role == "faulty"
        and sensors is None
        and one.name not in columns.sensors + columns.loads
    ]
    # A gauge that is stuck beyond its limit must still be held to it.
    watched = tuple(
        dict.fromkeys([*columns.sensors, *columns.uncertain, *(one.name for one in dead)])
    )
    result = Detection(
        sensors=columns.sensors,
        loads=columns.loads,
        units=dict(zip(source.names, source.units, strict=True)),
        events=check_events(as_events(events), source.names),
        false_alarm_rate=check_rate(false_alarm_rate),
        tolerance=check_tolerance(tolerance, watched, source.names),
        limits=check_limits(limits, watched, source.names),
        members=check_members(members, source.names),
        reference=check_reference(reference),
        notes=source.notes,
        roles=source.roles,
    )
    if columns.unclear:
        reason = f"it is unclear which columns are sensors; confirm with {columns.confirm}"
        breaches = find_breaches(source, result.limits)
        return inconclusive(replace(result, confirm=columns.confirm, breaches=breaches), reason)
    screened = screen(source, columns.sensors, columns.loads)
    grid = Grid.to_suit(screened.end - screened.start, screened.step, screened.has_clock)
    result = judge(result, screened, grid)
    faulty = (dead_throughout(one.name, one.reason) for one in dead)
    result = replace(result, health=(*result.health, *faulty))
    if not cluster:
        return result
    clusters = cluster_windows(screened, **clustering)
    return replace(
        result,
        notes=result.notes + clusters.notes,
        separation=clusters.separation,
        labels=clusters.labels,
        clusters=clusters,
    )


def judge(result: Detection, screened: Screened, grid: Grid) -> Detection:
    """`result`, with the health of its columns and the alarm's verdict. A monitor calls it too."""
    collector = SlotCollector(grid, screened.start - tuning.LOAD_HISTORY * grid.block, screened.end)
    end = screened.end
    for chunk in screened.chunks():
        collector.add(chunk)
        end = int(chunk.ticks[-1])
    slots = collector.slots() if screened.sensors else screened.sample
    health = health_of(result.sensors + result.loads, screened, slots, grid.block, end)
    dated = screened.has_clock and bool(screened.sensors)
    faults = dict(zip(screened.sensors + screened.loads, screened.faults, strict=True))
    result = replace(
        result,
        breaches=find_breaches(screened.source, result.limits, faults),
        sensors=screened.sensors,
        loads=screened.loads,
        rows=screened.rows,
        start=screened.when(screened.start) if dated else None,
        end=screened.when(screened.end) if dated else None,
        block=spell_duration(grid.block) if grid.has_clock else counted(grid.block, "row"),
        notes=screened.notes,
        health=health,
    )
    if not screened.sensors:
        return inconclusive(result, "no sensor has readings that vary")
    if _is_vibration(screened):
        return inconclusive(
            result,
            "these are raw vibrations, whose mean says nothing of damage; identify their"
            " frequencies and mode shapes first (see docs/accelerations.md)",
        )
    return _judged(result, screened, slots, grid)


def _is_vibration(screened: Screened) -> bool:
    units = screened.units[: len(screened.sensors)]
    fast = screened.has_clock and screened.step <= _VIBRATION_STEP
    return fast and all(quantity_of(unit) == "acceleration" for unit in units)


def _judged(result: Detection, screened: Screened, slots: Block, grid: Grid) -> Detection:
    sensors = len(screened.sensors)
    notes = []
    for event in result.events:
        if not screened.start <= np.asarray(event.time).astype(np.int64) <= screened.end:
            notes.append(Note("event", f"the event at {to_json(event.time)} is outside the record"))
    result = replace(result, notes=(*result.notes, *notes))
    result = assess(result, slots, grid)
    thin = grid.under_a_day and max(screened.readings[:sensors]) < tuning.FEWEST_FAST_READINGS
    if thin and all(change.tolerated for change in result.changes):
        span = spell_duration(screened.end - screened.start + screened.step)
        return inconclusive(
            replace(result, trends=(), forecasts=()),
            f"{span} of readings are too few to rule out a change",
        )
    return result
