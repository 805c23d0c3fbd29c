"""The shapes that a search may try: how well each fits, and where exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.doubts import pooled
from spanwatch.static.alarm.model import Fit
from spanwatch.static.alarm.scan import score_columns, score_ramps
from spanwatch.static.alarm.shapes import Shape, columns_of, exponential, settling
from spanwatch.static.alarm.timeline import Timeline

_NEIGHBOURS = np.arange(-4, 5)
_RESPONSE_ONSETS = 24


class Found(NamedTuple):
    """A shape that passed the test, and the first and last rows that its onset may follow."""

    shape: Shape
    strength: float
    earliest: int
    latest: int


class Candidates:
    """The timeline's ramps and then its curves, by index. Channels are pooled by their `shares`."""

    def __init__(self, timeline: Timeline, shares: Floats) -> None:
        self._timeline, self._shares = timeline, shares
        self._curves, self._columns = timeline.curves
        self.rivals = np.r_[timeline.ramps[2], np.full(len(self._curves), len(self._curves) / 4)]

    def best_of(self, shapes: list[Shape], fits: Sequence[Fit]) -> Found:
        """The best of other `shapes` than these, placed."""
        return self.placed(shapes[self._squares(shapes, fits).argmax()], fits)

    def _squares(self, shapes: Sequence[Shape], fits: Sequence[Fit]) -> Floats:
        """Each shape's z², summed over the channels."""
        columns = columns_of(shapes, self._timeline.times)
        return np.asarray(self._shares @ [score_columns(one, columns).z ** 2 for one in fits])

    def merits(self, fits: Sequence[Fit]) -> Floats:
        """Each candidate's z², less what the best of its rivals would reach by chance."""
        firsts, lasts, _ = self._timeline.ramps
        squares = sum(
            share
            * np.r_[score_ramps(one, firsts, lasts).z, score_columns(one, self._columns).z] ** 2
            for one, share in zip(fits, self._shares, strict=True)
        )
        return np.asarray(squares - 2.0 * np.log(self.rivals))

    def shape(self, index: int) -> Shape:
        firsts, lasts, _ = self._timeline.ramps
        if index >= len(firsts):
            return self._curves[index - len(firsts)]
        return Shape(int(firsts[index]), int(lasts[index]))

    def promise(self, shape: Shape, judges: Sequence[Fit]) -> float:
        """Its strength by a rough and hopeful reckoning."""
        column = shape.at(self._timeline.times)[:, None]
        squares, size = 0.0, 0.0
        for one, share in zip(judges, self._shares, strict=True):
            (score,), (information,) = score_columns(one, column)
            squares += share * score**2 / information
            size = max(size, abs(score) / information / max(one.scatter, 1e-100))
        return float(np.sqrt(pooled(squares, self._shares.sum()) * size))

    def placed(self, shape: Shape, fits: Sequence[Fit]) -> Found:
        """The best shape of its kind near `shape`, on ever finer grids, and its onset's range."""
        times = self._timeline.times
        reach = shape.last - shape.first if shape.response is None else len(times) // 12
        coarsest = max(reach // 6, 1)
        follows_jump = bool(shape.settling) and shape.first in [one.first for one in fits[0].shapes]
        # A response is placed under stiff noise, which overrates the evidence.
        doubt = tuning.PLAUSIBLE * (1.0 if shape.response is None else 4.0)
        earliest, latest = len(times), 0
        for stride in sorted({max(coarsest // 4**power, 1) for power in range(5)}, reverse=True):
            firsts, lasts, curves = _neighbours(shape, 0 if follows_jump else stride, times)
            if curves:
                squares = self._squares(curves, fits)
            else:
                squares = self._shares @ [score_ramps(one, firsts, lasts).z ** 2 for one in fits]
            # Where the readings leave the width open, the narrower ramp dates the change safely.
            widths = 0.0 if curves else tuning.NARROWNESS * np.log(lasts - firsts)
            best = int((squares - widths).argmax())
            shape = curves[best] if curves else Shape(int(firsts[best]), int(lasts[best]))
            plausible = firsts[squares >= squares.max() - doubt]
            # The range may end anywhere between two onsets of the grid.
            earliest = min(earliest, max(plausible.min() - stride // 2, 0))
            latest = max(latest, min(plausible.max() + stride // 2, len(times) - 2))
        return Found(shape, 0.0, int(earliest), int(latest))


def _neighbours(shape: Shape, stride: int, times: Floats) -> tuple[Integers, Integers, list[Shape]]:
    """The first and last rows of like shapes up to four strides away; and those, unless ramps."""
    end = len(times) - 1
    if shape.accelerates:
        factors = np.exp(min(stride / (shape.last - shape.first), 0.1) * _NEIGHBOURS)
        if shape.growth:
            curves = [exponential(times, shape.growth * factor) for factor in factors]
        elif shape.from_rest:
            onsets = (shape.first + stride * _NEIGHBOURS).clip(0, end - 3)
            curves = [shape._replace(first=first) for first in onsets.tolist()]
        else:
            curves = [
                shape._replace(first=first, remaining=shape.remaining * factor**3)
                for first in (shape.first + stride * _NEIGHBOURS[::2]).clip(0, end - 3).tolist()
                for factor in factors[::2]
            ]
        return np.array([one.first for one in curves]), np.full(len(curves), end), curves
    firsts = (shape.first + stride * _NEIGHBOURS).clip(0, end - 1)
    if shape.settling:
        curves = [
            settling(times, first, shape.settling * factor)
            for first in np.unique(firsts).tolist()
            for factor in (0.7, 1.0, 1.4)
        ]
        return np.array([one.first for one in curves]), np.full(len(curves), end), curves
    if shape.response is not None:
        return firsts, firsts + 1, [shape._replace(first=at, last=at + 1) for at in firsts.tolist()]
    if shape.is_sudden:
        return firsts, firsts + 1, []
    lasts = (shape.last + stride * _NEIGHBOURS).clip(1, end)
    first, last = np.nonzero(firsts[:, None] < lasts)
    return firsts[first], lasts[last], []


def responses(one: Fit, year: float) -> list[Shape]:
    """Changes in the gain of the loads. Each has a year on either side, to tell it from the season.

    The unloaded state, where nothing shifts, is at either end of the response, or between.
    """
    times, response = one.channel.timeline.times, one.loaded
    rows = np.flatnonzero((times > year) & (times < times[-1] - year))
    if not len(rows) or not response.any():
        return []
    profiles = [response - level for level in (response.min(), response.max(), response.mean())]
    return [
        Shape(row, row + 1, response=profile / np.sqrt(np.mean(profile**2)))
        for profile in profiles
        for row in rows[:: len(times) // _RESPONSE_ONSETS + 1].tolist()
    ]
