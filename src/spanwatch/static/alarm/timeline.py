"""The times of the blocks, and what depends on them alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.shapes import Shape, accelerations, columns_of


@dataclass(frozen=True, eq=False)
class Timeline:
    """`times` count blocks from the first that holds a reading. `brief`: blocks are under a day."""

    times: Floats
    brief: bool = False

    @cached_property
    def spacing(self) -> float:
        """The usual time from one row to the next."""
        return float(np.median(np.diff(self.times)))

    @cached_property
    def longest_spell(self) -> int:
        """The rows within which a departure must come back, to count as passing."""
        return max(min(round(tuning.HOLD / self.spacing), len(self.times) // 3), 2)

    @cached_property
    def hold(self) -> int:
        """The rows that a state must be seen for, to count as lasting."""
        return max(min(self.longest_spell, len(self.times) // 10), 2)

    @cached_property
    def isolated(self) -> Booleans:
        """The rows that are too far from any other to show a departure coming back."""
        far = np.diff(self.times) > self.longest_spell * self.spacing
        return np.asarray(np.r_[far, True] & np.r_[True, far])

    def is_brief(self, first: int, last: int) -> bool:
        """Whether these rows can be a spell. Where readings are sparse, a few take a season."""
        longest = 2.0 * self.longest_spell * self.spacing
        return bool(last - first <= 1 or self.times[last] - self.times[first] <= longest)

    def decay(self, pace: Floats | float = 1.0) -> Floats:
        """How much of each state of the noise is left since the row before, at this `pace`."""
        memories = np.array(tuning.MEMORIES) * max(self.spacing / tuning.SPARSE_SPACING, 1.0)
        elapsed = np.r_[np.inf, pace * np.diff(self.times)]
        return np.asarray(np.exp(-elapsed[:, None] / memories))

    @cached_property
    def ramps(self) -> tuple[Integers, Integers, Floats]:
        """The first and last rows of the ramps to try, and how many of its like each competes with.

        Steps come first, then ramps of doubling widths, then new rates, which run to the end.
        """
        rows = len(self.times)
        widths = [2**power for power in range(int(np.log2(0.6 * rows)) + 1)]
        firsts = [np.arange(0, rows - width, max(width // 8, 1)) for width in widths]
        lasts = [first + width for first, width in zip(firsts, widths, strict=True)]
        rivals = [
            np.full(len(one), rows / width) for one, width in zip(firsts, widths, strict=True)
        ]
        turns = np.unique(rows - 1 - np.geomspace(2, 0.9 * rows, 60).astype(np.int64))
        return (
            np.concatenate([*firsts, turns]),
            np.concatenate([*lasts, np.full(len(turns), rows - 1)]),
            np.concatenate([*rivals, np.full(len(turns), len(turns) / 4)]),
        )

    @cached_property
    def curves(self) -> tuple[list[Shape], Floats]:
        """The accelerations to try, and their columns."""
        shapes = accelerations(self.times)
        return shapes, columns_of(shapes, self.times)
