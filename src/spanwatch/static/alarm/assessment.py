"""The alarm, from block means to a verdict."""

from dataclasses import replace
from numbers import Real

import numpy as np

from spanwatch.core.arrays import Booleans
from spanwatch.core.errors import InputError
from spanwatch.records.blocks import Block
from spanwatch.records.events import declare
from spanwatch.records.source import Note
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.analysis import analyse
from spanwatch.static.alarm.averaging import Averages, average
from spanwatch.static.alarm.detectable import smallest_steps
from spanwatch.static.alarm.reporting import Reporter
from spanwatch.static.alarm.review.curves import with_curves
from spanwatch.static.alarm.review.forecasts import forecasts_of
from spanwatch.static.alarm.review.judging import against_reference
from spanwatch.static.alarm.review.reference import reference_rows
from spanwatch.static.alarm.review.tolerance import with_tolerance
from spanwatch.static.alarm.slots import Grid
from spanwatch.static.alarm.verdict import concluded, inconclusive
from spanwatch.static.findings import Detection


def check_rate(false_alarm_rate: float) -> float:
    """Refuse what is not a usable probability."""
    if not isinstance(false_alarm_rate, Real) or not 0.0 < false_alarm_rate <= 0.5:
        raise InputError(
            f"false_alarm_rate must be above 0 and at most 0.5; got {false_alarm_rate!r}"
        )
    return float(false_alarm_rate)


def assess(result: Detection, slots: Block, grid: Grid) -> Detection:
    """`result`, with all that the alarm finds in the `slots` of its sensors and loads."""
    names, count = np.array(result.sensors + result.loads, dtype=object), len(result.sensors)
    averages = average(slots, count, grid)
    usable, notes = _usable(averages, names.tolist())
    sensors, loads = (
        tuple(names[part][usable[part]]) for part in (slice(count), slice(count, None))
    )
    if not sensors:
        reason = f"no sensor has readings in {tuning.FEWEST_BLOCKS} blocks of {result.block}"
        return inconclusive(result, reason)
    averages = averages.columns(usable)
    events = declare(result.events, sensors, loads, averages.grid.has_clock)
    reference = reference_rows(result.reference, averages)
    analysis = analyse(averages, loads, events, result.false_alarm_rate)
    reporter = Reporter(analysis, sensors, loads, result.members)
    changes, remarks = reporter.changes()
    sized, decompose, creeps = with_curves(changes, reporter.decomposer(reference))
    changes, cautions = against_reference(sized, analysis, decompose)
    by_name = {
        name: slots._replace(values=one) for name, one in zip(names, slots.values.T, strict=True)
    }
    trends = reporter.trends()
    if averages.grid.under_a_day:
        message = "too short to tell slow movement from weather, unless it is gross"
        remarks.append(Note("short", message))
    for sensor in np.flatnonzero(averages.lone):
        message = f"the last reading of {sensors[sensor]} stands out; one is too few to judge"
        remarks.append(Note("recent", message, sensors[sensor]))
    result = replace(
        result,
        sensors=sensors,
        loads=loads,
        changes=with_tolerance(changes, trends, result.tolerance),
        trends=trends,
        excursions=reporter.excursions(),
        forecasts=forecasts_of(result.limits, creeps, decompose, averages, by_name),
        decompose=decompose,
        detectable=dict(zip(sensors, smallest_steps(analysis).tolist(), strict=True)),
        notes=(*result.notes, *notes, *remarks, *cautions),
        evidence=reporter.evidence(),
    )
    return concluded(result)


def _usable(averages: Averages, names: list[str]) -> tuple[Booleans, list[Note]]:
    """The columns that have enough readings, and notes on the rest."""
    values = np.hstack([averages.blocks.values, averages.loads])
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    is_sensor = np.arange(len(names)) < averages.counts.shape[1]
    enough = counts >= np.where(is_sensor, tuning.FEWEST_BLOCKS, tuning.LOAD_COVERAGE * len(values))
    varies = np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)
    silent = np.cumprod(np.isnan(values[::-1]), axis=0).sum(axis=0) * ~is_sensor
    notes = []
    for name, count, plenty, blocks_since in zip(names, counts, enough, silent, strict=True):
        if not plenty:
            message = f"{name} has readings in only {count} of {len(values)} blocks; not used"
            notes.append(Note("sparse", message, name))
        elif blocks_since:
            last = "block" if blocks_since == 1 else f"{blocks_since} blocks"
            message = f"{name} lacks the last {last}; only gross movement shows in that time"
            notes.append(Note("sparse", message, name))
    return enough & (varies | is_sensor), notes
