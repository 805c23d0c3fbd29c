"""How much of the last shape of a fit is a lasting departure from the record's past."""

from typing import NamedTuple

import numpy as np

from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.model import Fit
from spanwatch.static.alarm.terms import RATE


class Drift(NamedTuple):
    """The slope of the readings without their movement, and the last shape's `own`, as swings."""

    left: float
    own: float

    @classmethod
    def of(cls, fit: Fit) -> "Drift":
        """By least squares. What the earlier shapes mimic of the last is not its own."""
        channel = fit.channel
        times = channel.timeline.times[channel.read]
        line = (times - times.mean()) / (len(times) * times.std())
        left = line @ (channel.values - fit.movement)[channel.read]
        shapes = fit.columns[:, fit.shape_places][channel.read]
        shapes -= shapes.mean(axis=0)
        earlier, last = shapes[:, :-1], shapes[:, -1]
        own = last - earlier @ np.linalg.lstsq(earlier.T @ earlier, earlier.T @ last)[0]
        return cls(float(left), float(line @ own * fit.coefficients[-1]))

    @property
    def cancelled(self) -> float:
        """The part that only the shape calls for, and that the shape then cancels.

        Readings that rise and sink back fit a lasting rise on a falling line, but have gone
        nowhere. A drift far larger than the shape is there without it, and is no such coincidence.
        """
        part = abs(self.left) - abs(self.left + self.own)
        return part * min(abs(self.own / self.left), 1.0) if part > 0.0 else 0.0

    def levelness(self, swing: float) -> float:
        """1 where the shape explains a slope of over a `swing`, and leaves the readings level."""
        return max(abs(self.own) - abs(self.left), 0.0) / max(abs(self.own), swing)


def lasting_height(fit: Fit) -> float:
    """Less what a steady rate mimics, and what the readings soon take back."""
    return float(abs(fit.coefficients[-1]) * _unsteady_part(fit) ** 2 * _kept_part(fit))


def borne_out(fit: Fit) -> float:
    """From 0 to 1, as the readings after the shape become too many to be a run of wild ones."""
    shape, counted = fit.shapes[-1], fit.channel.counted
    readings = counted[-1] - counted[(shape.first + shape.last - 1) // 2]
    return float(1.0 - tuning.WILD_AGAIN ** max(readings - 2.0, 0.0))


def _unsteady_part(fit: Fit) -> float:
    """The range of the last shape about the steady rate, or unchanged response, nearest to it."""
    read, response = fit.channel.read, fit.shapes[-1].response
    moved = fit.columns[read, -2]
    steady = fit.columns[read, RATE] if response is None else response[read]
    steady = steady - steady.mean()
    return float(min(np.ptp(moved - steady * (steady @ moved) / (steady @ steady)), np.ptp(moved)))


def _kept_part(fit: Fit) -> float:
    """The share of the last shape's height that the readings still show a few holds later."""
    shape, hold, height = fit.shapes[-1], fit.channel.timeline.hold, fit.coefficients[-1]
    rows, later = np.flatnonzero(fit.channel.read), shape.last + 3 * hold // 2
    before = rows[(shape.first - 3 * hold <= rows) & (rows <= shape.first)]
    after = rows[(later <= rows) & (rows < later + 3 * hold)]
    if shape.response is not None or not (len(before) and len(after) and height):
        return 1.0
    left = fit.residual / height
    # Between the steps of a staircase the steady rate runs on, but the readings do not come back.
    if fit.coefficients[RATE] * height > 0.0:
        left += fit.part(slice(RATE, RATE + 1)) / height
    undone = np.median(left[before]) - np.median(left[after])
    return float(np.clip(1.0 - undone, tuning.LEAST_KEPT, 1.0))
