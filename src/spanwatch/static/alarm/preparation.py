"""From block means to the channels that the model fits, and the steps that events allow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.records.events import Declared
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.alarm.channels import Mixing
from spanwatch.static.alarm.midblock import Contrasts
from spanwatch.static.alarm.model import Channel, Fit
from spanwatch.static.alarm.relations import bridge_holes, learn_precision
from spanwatch.static.alarm.series import fill_conditionally, runs
from spanwatch.static.alarm.terms import RATE, Terms, terms_of
from spanwatch.static.alarm.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Setting:
    """What all the channels of a record share.

    steps: (rows, steps) that events declare. allowed: (steps, sensors) who may take each.
    """

    averages: Averages
    timeline: Timeline
    terms: Terms
    contrasts: Contrasts | None
    steps: Floats
    allowed: Booleans

    @classmethod
    def of(
        cls, averages: Averages, loads: tuple[str, ...], events: Sequence[Declared]
    ) -> "Setting":
        """An event frees its whole block."""
        keys, sensors = averages.keys(averages.blocks), averages.counts.shape[1]
        allowed: dict[int, Booleans] = {}
        for tick, named in events:
            key = tick // averages.grid.block
            for row in np.searchsorted(keys, [key, key + 1]).tolist():
                if 0 < row < len(keys):
                    allowed.setdefault(row, np.zeros(sensors, bool))[list(named)] = True
        steps = (np.arange(len(keys))[:, None] >= np.array(list(allowed), np.int64)).astype(float)
        who = np.array(list(allowed.values()), bool).reshape(-1, sensors)
        return cls(
            averages,
            Timeline(averages.times, averages.grid.under_a_day),
            terms_of(averages, loads),
            Contrasts.of(averages),
            steps,
            who,
        )

    def channel(self, index: int, values: Floats, weights: Floats) -> Channel:
        """Channel `index`, whose `values` are the sensors times `weights`."""
        members = [index] if index < len(weights) else slice(None)
        counts = np.median(self.averages.counts[:, members], axis=1)
        read = counts > 0
        rate = self.terms.columns[read, RATE] - self.terms.columns[read, RATE].mean()
        centre = float(values[read].mean())
        left = values[read] - centre
        swing = (left - rate * (rate @ left) / (rate @ rate)).std()
        scale = float(max(swing, 1e-4 * left.std(), 1e-100))
        # A block that lacks hours has some of their scatter. A whole gap in the loads is worth
        # one reading, which may be off by the whole swing.
        lacking = (1.0 - counts / np.quantile(counts[read], 0.9)).clip(0.0)
        scatter = np.full(len(counts), weights @ self.averages.scatter @ weights)
        if index < len(weights):  # Hours that only this sensor lacks are filled, and cancel badly.
            filled = counts < 0.5 * self.averages.counts.max(axis=1)
            scatter += filled * weights[index] ** 2 * self.averages.scatter[index, index]
        extra = (lacking**2 * scatter + _resolution(values[read]) ** 2 / 12.0) / scale**2
        recut = self.contrasts.of_channel(weights / scale, read.mean()) if self.contrasts else None
        return Channel(
            timeline=self.timeline,
            terms=self.terms,
            values=np.where(read, (values - centre) / scale, 0.0),
            extra=np.where(read, extra + self.terms.unloaded, np.inf),
            counts=counts,
            declared=self.steps[:, self.allowed[:, members].any(axis=1)],
            scale=scale,
            recut=recut,
        )

    def mix(self, alone: Sequence[Fit]) -> tuple[Mixing, Floats]:
        """How the sensors explain each other; and their readings, without movement or holes.

        Holes are filled from the other sensors, which know the season better than its own fit.
        """
        readings, hold = self.averages.blocks.values, self.timeline.hold
        loaded = np.column_stack([one.channel.scale * one.loaded for one in alone])
        left = (
            readings - loaded - np.column_stack([one.channel.scale * one.movement for one in alone])
        )
        precision = learn_precision(left, min(tuning.RELATION_LAG, len(left) // 120 + 1))
        left = bridge_holes(left, precision)
        # Size each declared step by the other sensors, or its error would leak into their channels.
        rows = self.steps.argmax(axis=0)
        jumps = left[rows] - left[rows - 1]
        expected = fill_conditionally(np.where(self.allowed, np.nan, jumps), precision)[0]
        left = left - self.steps @ (jumps - expected)
        holes = [
            max((gap.stop - gap.start for gap in runs(np.isnan(one))), default=0)
            for one in readings.T
        ]
        return Mixing.of(precision, left, np.array(holes) <= hold), left + loaded


def _resolution(readings: Floats) -> float:
    """The last digit of a coarse sensor, which flips back and forth; otherwise 0."""
    moves = np.diff(readings)
    flips = min((moves > 0).sum(), (moves < 0).sum())
    return float(np.abs(moves[moves != 0]).min()) if flips > 1 else 0.0
