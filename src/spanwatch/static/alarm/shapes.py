"""The shapes that irreversible movement may take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning


class Shape(NamedTuple):
    """A movement that is 0 up to row `first` and 1 from row `last`, and straight between.

    growth: makes it exponential instead, growing e-fold in this time.
    remaining: makes it creep whose inverse velocity falls to zero this long after the last row.
    settling: makes it slow down instead, to half its first rate in this time.
    from_rest: makes it speed up steadily instead, from a rate of nothing.
    response: makes it a step times this series: a changed answer to the loads.
    """

    first: int
    last: int
    growth: float = 0.0
    remaining: float = 0.0
    settling: float = 0.0
    from_rest: bool = False
    response: Floats | None = None

    def at(self, times: Floats) -> Floats:
        """Its value in each row."""
        if self.growth:
            return np.asarray(np.exp(np.maximum((times - times[-1]) / self.growth, -50.0)))
        risen = np.ones(len(times))
        risen[: self.first + 1] = 0.0
        elapsed = times[self.first : self.last + 1] - times[self.first]
        if self.remaining:
            elapsed = -np.log1p(-elapsed / (elapsed[-1] + self.remaining))
        if self.settling:
            elapsed = np.log1p(elapsed / self.settling)
        if self.from_rest:
            elapsed = elapsed**2
        risen[self.first : self.last + 1] = elapsed / elapsed[-1]
        return risen if self.response is None else risen * self.response

    def is_long(self, rows: int) -> bool:
        """Whether it takes so much of a record that it is hard to tell from the steady rate."""
        return 4 * (self.last - self.first) > rows

    def is_brief_ramp(self, rows: int) -> bool:
        """Whether it is gradual, and over in a small part of a record."""
        return not (self.is_sudden or self.accelerates or self.is_long(rows))

    @property
    def accelerates(self) -> bool:
        """Whether it curves upward to the end of the record."""
        return bool(self.growth or self.remaining or self.from_rest)

    @property
    def is_sudden(self) -> bool:
        """Whether it is over from one row to the next."""
        return self.last == self.first + 1 and not self.accelerates


def exponential(times: Floats, growth: float) -> Shape:
    """The shape that grows e-fold in `growth`. Its first row is at 5% of its height."""
    first = int(np.searchsorted(times, times[-1] - 3.0 * growth, "right")) - 1
    return Shape(min(max(first, 0), len(times) - 2), len(times) - 1, growth=float(growth))


def accelerations(times: Floats) -> list[Shape]:
    """Those to try, from a few rows to most of the record."""
    end = len(times) - 1
    growths = np.geomspace(0.75 * (times[-1] - times[-3]), times[-1] / 5, 12)
    firsts = end - np.geomspace(8, 0.8 * end, 6).astype(np.int64)
    creeps = [
        Shape(first, end, remaining=share * float(times[-1] - times[first]))
        for first in firsts.tolist()
        for share in (0.02, 0.15)
    ]
    parabolas = [Shape(int(share * end), end, from_rest=True) for share in (0.25, 0.5, 0.7)]
    return [*(exponential(times, growth) for growth in growths), *creeps, *parabolas]


def settlings(held: Sequence[Shape], corners: Sequence[int], times: Floats) -> list[Shape]:
    """Those to try from each brief shape that is `held`, and from `corners` that lie apart."""
    end = len(times) - 1
    firsts = {one.first for one in held if one.last - one.first <= tuning.HOLD < end - one.last}
    apart = (row for row in corners if all(abs(row - first) > tuning.HOLD for first in firsts))
    firsts |= {row for row in apart if tuning.HOLD <= row < end - tuning.HOLD}
    firsts -= {one.first + row for one in held if one.settling for row in (-1, 0, 1)}
    return [
        settling(times, first, time)
        for first in sorted(firsts)
        for time in np.geomspace(1.0, times[-1] - times[first], 8).tolist()
    ]


def settling(times: Floats, first: int, time: float) -> Shape:
    """The shape that halves its rate in `time`, but not so soon or late that it is straight."""
    longest = float(times[-1] - times[first]) / 4.0
    return Shape(first, len(times) - 1, settling=max(min(time, longest), 2.0))


def columns_of(shapes: Sequence[Shape], times: Floats) -> Floats:
    """(rows, shapes)."""
    return np.column_stack([shape.at(times) for shape in shapes])
