"""What a strength is worth on quiet records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.doubts import lurching, step_squares
from spanwatch.static.alarm.model import Fit


class Calibration(NamedTuple):
    """For a record that offers chance `tries` times the room of 3 sensors over 3 years."""

    tries: float

    @classmethod
    def of(cls, sensors: int, rows: int) -> "Calibration":
        """A smaller record offers fewer onsets, but shows less of its noise; the two cancel."""
        return cls(max(sensors * rows / (3 * 1096), 1.0))

    def among(self, fits: Sequence[Fit], shares: Floats) -> "Calibration":
        """Allowing for channels that lurch, as piezometers do. Each brings accidents of its own."""
        crowd = shares @ [lurching(step_squares(fit)) for fit in fits] / tuning.USUAL_LURCHERS
        return Calibration(max(self.tries, float(crowd ** (tuning.CROWDING * tuning.TAIL))))

    def p_value(self, strength: float) -> float:
        """The chance that a quiet record shows such a strength anywhere."""
        expected = self.tries * (tuning.TYPICAL_STRENGTH / max(strength, 1e-3)) ** tuning.TAIL
        return float(-np.expm1(-expected))

    def threshold(self, rate: float) -> float:
        """The strength whose p-value is `rate`."""
        return float(tuning.TYPICAL_STRENGTH * (self.tries / -np.log1p(-rate)) ** (1 / tuning.TAIL))
