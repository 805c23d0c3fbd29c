"""Steps that the slots show more plainly than the blocks do."""

from collections.abc import Iterator

import numpy as np

from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.alarm.candidates import Found
from spanwatch.static.alarm.model import Fit
from spanwatch.static.alarm.shapes import Shape
from spanwatch.static.alarm.strength import weighed

_TRIED = 8


def jumps(averages: Averages, sensor: int, fit: Fit) -> Iterator[Found]:
    """The largest moves across a slot whose two sides then stay apart for longer than a spell.

    Their z is over the root mean square of all such moves, so frequent jumps count for little.
    """
    slots, timeline = averages.slots, fit.channel.timeline
    hold, window = timeline.hold, 2 * timeline.longest_spell
    if len(slots.ticks) < tuning.FEWEST_SLOTS * len(averages.times):
        return
    columns = np.r_[sensor, averages.counts.shape[1] : len(averages.precision)]
    given_loads = np.linalg.inv(np.linalg.inv(averages.precision)[np.ix_(columns, columns)])[0]
    own = slots.values[:, columns] @ given_loads / given_loads[0] / fit.channel.scale
    moves, elapsed = own[2:] - own[:-2], slots.ticks[2:] - slots.ticks[:-2]
    moves[elapsed > 2 * np.median(elapsed)] = 0.0
    rows, left = np.flatnonzero(fit.channel.read), fit.channel.values - fit.movement
    usual = max(np.sqrt(np.mean(moves**2)), 1e-100)
    for slot in np.argpartition(-np.abs(moves), _TRIED)[:_TRIED]:
        # The block in which it falls belongs to the state that it holds most of.
        middle = slots.ticks[slot + 1] - averages.grid.block // 2
        after = int(np.searchsorted(averages.blocks.ticks[rows], middle))
        if hold < after < len(rows) - hold and moves[slot]:
            risen = left[rows] / moves[slot]
            before, later = risen[: after - 1][-window:], risen[after + 1 :][:window]
            if np.quantile(later, 0.1) - np.quantile(before, 0.9) > tuning.KEPT:
                first, height = int(rows[after]) - 1, abs(moves[slot])
                strength = float(weighed(height / usual, height / fit.swing, abruptness=1.0))
                yield Found(Shape(first, first + 1), strength, first - 1, first + 1)
