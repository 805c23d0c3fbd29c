"""Whether each sensor and load can still be heard at the end of a record."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.results import Result
from spanwatch.records.blocks import Block
from spanwatch.records.quality.screening import Screened

Condition = Literal["ok", "silent", "stuck", "erratic"]

SILENT_BLOCKS = 3  # Loggers that report on different days are not silent.
_SILENT_SPACINGS = 3
_FEWEST_READINGS = 12  # That show a scatter.
_FEWEST_WINDOWS = 8
_ERRATIC = 4.0  # Times a column's roughest earlier spells, for real noise comes in spells.


@dataclass(frozen=True, repr=False)
class Health(Result):
    """The state of one sensor or load at the end of a record.

    Attributes
    ----------
    name : str
        The column.
    status : {"ok", "silent", "stuck", "erratic"}
        Silent has no readings, stuck repeats one value, and erratic scatters far more than before.
    since : datetime64 or None
        When the fault began. None if there is none, if it was always there, or without a clock.
    """

    name: str
    status: Condition = "ok"
    since: np.datetime64 | None = None

    def __str__(self) -> str:
        since = "" if self.since is None else f" since {self.since.astype('datetime64[D]')}"
        return f"{self.name} is {self.status}{since}"


def health_of(
    names: Sequence[str], screened: Screened, slots: Block, block: int, end: int
) -> tuple[Health, ...]:
    """Of each of `names`, from the `slots` of a screened record that runs to `end`."""
    kept = screened.sensors + screened.loads
    dead = {note.sensor: note.message for note in screened.notes if note.kind == "dead"}
    found = []
    for name in names:
        status: Condition = "ok"
        since = None
        if name in kept:
            status, since = _condition(kept.index(name), screened, slots, block, end)
        elif name in dead:
            status = dead_throughout(name, dead[name]).status
        dated = since is not None and screened.has_clock
        found.append(Health(name, status, screened.when(since) if dated else None))
    return tuple(found)


def dead_throughout(name: str, reason: str) -> Health:
    """Of a column that never varies, given the `reason` that screening or its role gives."""
    return Health(name, "silent" if "no reading" in reason else "stuck")


def longest_silence(ticks: Integers, block: int) -> float:
    """For how long a column that was read at these times may go unread, and still be ok."""
    spacing = np.quantile(np.diff(ticks[-50:]), 0.9) if len(ticks) > 1 else 0
    return float(max(SILENT_BLOCKS * block, _SILENT_SPACINGS * spacing))


def _condition(
    column: int, screened: Screened, slots: Block, block: int, end: int
) -> tuple[Condition, int | None]:
    faults, values = screened.faults[column], slots.values[:, column]
    read = np.flatnonzero(~np.isnan(values))
    if not len(read):
        return "stuck" if len(faults.stuck) else "silent", None
    ticks, following = slots.ticks[read], int(slots.ticks[min(read[-1] + 1, len(values) - 1)])
    if len(faults.pinned):
        first = np.searchsorted(slots.rows, faults.pinned["first"][0], side="right") - 1
        return "stuck", int(slots.ticks[first])
    if read[-1] < len(values) - 1 and (faults.stuck["last"] >= slots.rows[read[-1] + 1]).any():
        return "stuck", following
    # The slots stop at the sensors' last reading, though loads may go on.
    unheard = (end if column < len(screened.sensors) else screened.end) - ticks[-1]
    if unheard > longest_silence(ticks, block):
        return "silent", following
    since = _erratic_since(ticks, values[read], block)
    return "ok" if since is None else "erratic", since


def _erratic_since(ticks: Integers, readings: Floats, block: int) -> int | None:
    """Scatter is the median second difference, which no step, spike or creep moves."""
    size = max(int((ticks > ticks[-1] - SILENT_BLOCKS * block).sum()), _FEWEST_READINGS)
    windows = (len(readings) - 2) // size
    if windows <= _FEWEST_WINDOWS:
        return None
    bends = np.abs(np.diff(readings, 2))[-windows * size :].reshape(windows, size)
    scatters = np.median(bends, axis=1)
    earlier = np.flatnonzero(scatters <= _ERRATIC * np.median(scatters))[-1] + 1
    low, high = np.quantile(scatters[:earlier], [0.25, 0.95])
    # What often rests, as rain does, has no usual scatter.
    if earlier in (windows, *range(_FEWEST_WINDOWS)) or low == 0 or scatters[-1] <= _ERRATIC * high:
        return None
    return int(ticks[-size * (windows - earlier)])
