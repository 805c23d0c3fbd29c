"""Steps that fall within a block, read as if the blocks had been cut at them.

Such a step is spread over two means, where it shows about two thirds as plainly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.alarm.shapes import Shape


@dataclass(frozen=True, eq=False)
class Contrasts:
    """A block's worth of slots from each slot on, less as many before it.

    moves: (slots, sensors), less what the loads' own moves explain; 0 across a gap.
    starts: the first slot of each block, and the end of the last.
    """

    moves: Floats
    covariance: Floats
    starts: Integers

    @classmethod
    def of(cls, averages: Averages) -> "Contrasts | None":
        """None where the blocks hold too few slots to cut."""
        slots, sensors = averages.slots, averages.counts.shape[1]
        width = len(slots.ticks) // len(averages.times)
        if width < tuning.FEWEST_SLOTS:
            return None
        sums = np.cumsum(np.vstack([np.zeros_like(slots.values[0]), slots.values]), axis=0)
        moves = (sums[2 * width :] - 2.0 * sums[width:-width] + sums[: -2 * width]) / width
        spans = slots.ticks[2 * width - 1 :] - slots.ticks[: 1 - 2 * width]
        whole = spans < 3 * averages.grid.block
        moves[~whole] = 0.0
        moves, pushes = np.hsplit(moves, [sensors])
        moves = moves - pushes @ np.linalg.lstsq(pushes.T @ pushes, pushes.T @ moves)[0]
        starts = np.r_[np.searchsorted(slots.ticks, averages.blocks.ticks), len(slots.ticks)]
        return cls(moves, moves.T @ moves / max(whole.sum(), 1), (starts - width).clip(0))

    def of_channel(self, weights: Floats, read: float) -> "Recut":
        """For the sensors times `weights`, which were `read` in this share of the blocks."""
        variance = max(float(weights @ self.covariance @ weights) / read, 1e-200)
        return Recut(self, weights, float(np.sqrt(variance)))


class Recut(NamedTuple):
    """One channel's contrasts, and their root mean square."""

    contrasts: Contrasts
    weights: Floats
    error: float

    def z(self, shape: Shape, height: float) -> Floats:
        """Of a step like the fitted one, at each slot of the shape's blocks."""
        slots = slice(*self.contrasts.starts[[shape.first, shape.last + 1]])
        moves = self.contrasts.moves[slots] @ self.weights
        along = (np.sign(height) * moves).clip(0.0, tuning.MOST_RECUT * abs(height))
        return np.asarray(along / self.error)
