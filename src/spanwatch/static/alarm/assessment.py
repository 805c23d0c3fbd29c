"""The alarm, from block means to a verdict."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from spanwatch.core.errors import InputError
from spanwatch.static.alarm.averaging import DAY, Grid
from spanwatch.static.alarm.limits import smallest_steps
from spanwatch.static.alarm.model import Model
from spanwatch.static.alarm.reporting import Reporter, merged
from spanwatch.static.alarm.search import Search
from spanwatch.static.alarm.verdict import concluded, inconclusive
from spanwatch.static.blocks import Block
from spanwatch.static.events import Event, declare
from spanwatch.static.findings import Detection
from spanwatch.static.source import Note

FEWEST_BLOCKS = 20
_LOAD_COVERAGE = 0.9


def check_rate(false_alarm_rate: float) -> float:
    """Refuse what is not a usable probability."""
    if not isinstance(false_alarm_rate, Real) or not 0.0 < false_alarm_rate <= 0.5:
        raise InputError(
            f"false_alarm_rate must be above 0 and at most 0.5; got {false_alarm_rate!r}"
        )
    return float(false_alarm_rate)


def build(
    blocks: Block,
    slots: Block,
    names: Sequence[str],
    sensors: int,
    grid: Grid,
    events: Sequence[Event],
) -> tuple[Reporter | None, list[Note]]:
    """The model of the columns that have enough readings, and notes on those that have not."""
    values = blocks.values[~np.isnan(blocks.values[:, :sensors]).all(axis=1)]
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    is_sensor = np.arange(len(names)) < sensors
    enough = counts >= np.where(is_sensor, FEWEST_BLOCKS, _LOAD_COVERAGE * len(values))
    varies = np.fmax.reduce(values, initial=-np.inf) > np.fmin.reduce(values, initial=np.inf)
    usable = enough & (varies | is_sensor)
    notes = [
        Note(
            "sparse",
            f"{name} has readings in only {count} of {len(values)} blocks; the alarm does not use it",
            name,
        )
        for name, count, plenty in zip(names, counts, enough, strict=True)
        if not plenty
    ]
    columns = [name for name, use in zip(names, usable, strict=True) if use]
    used = columns[: usable[:sensors].sum()]
    if not used:
        return None, []
    declared = declare(events, used, grid.has_clock)
    blocks, slots = (part._replace(values=part.values[:, usable]) for part in (blocks, slots))
    return Reporter(Model(blocks, len(used), grid, declared), columns, slots), notes


def assess(result: Detection, reporter: Reporter, search: Search) -> Detection:
    """`result`, with everything that `search` finds."""
    found = merged(search.run(reporter.slots), reporter.model)
    evidence = reporter.evidence(found)
    grid = reporter.model.grid
    if grid.has_clock and grid.block < DAY:
        found = [one for one in found if np.ptp(one.ramp) <= 1.5]
        message = (
            "the record is too short to tell slow movement from weather; only steps are judged"
        )
        result = replace(result, notes=(*result.notes, Note("short", message)))
    changes = [reporter.change(one) for one in found if not one.is_trend]
    return concluded(
        replace(
            result,
            sensors=tuple(reporter.names),
            changes=tuple(replace(change, id=number) for number, change in enumerate(changes, 1)),
            trends=tuple(reporter.trend(one) for one in found if one.is_trend),
            excursions=reporter.excursions(found),
            detectable=dict(zip(reporter.names, smallest_steps(search).tolist(), strict=True)),
            evidence=evidence,
        )
    )
