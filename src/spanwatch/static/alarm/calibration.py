"""The one test of a movement, and what its strength is worth on quiet records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.model import Channel, Fit
from spanwatch.static.alarm.scan import score_ramps
from spanwatch.static.alarm.shapes import Shape
from spanwatch.static.alarm.terms import RATE


class Calibration(NamedTuple):
    """For a record that offers chance `tries` times the room of 3 sensors over 3 years."""

    tries: float

    @classmethod
    def of(cls, sensors: int, rows: int) -> "Calibration":
        """A smaller record offers fewer onsets, but shows less of its noise; the two cancel."""
        return cls(max(sensors * rows / (3 * 1096), 1.0))

    def among(self, fits: Sequence[Fit], shares: Floats) -> "Calibration":
        """Allowing for channels that lurch, as piezometers do. Each brings accidents of its own."""
        squares = [_step_squares(fit) + 1e-12 for fit in fits]
        kurtosis = [np.mean(one**2) / np.mean(one) ** 2 for one in squares]
        crowd = shares @ np.interp(kurtosis, tuning.LURCHING, (0.0, 1.0)) / tuning.USUAL_LURCHERS
        return Calibration(max(self.tries, float(crowd ** (tuning.CROWDING * tuning.TAIL))))

    def p_value(self, strength: float) -> float:
        """The chance that a quiet record shows such a strength anywhere."""
        expected = self.tries * (tuning.TYPICAL_STRENGTH / max(strength, 1e-3)) ** tuning.TAIL
        return float(-np.expm1(-expected))

    def threshold(self, rate: float) -> float:
        """The strength whose p-value is `rate`."""
        return float(tuning.TYPICAL_STRENGTH * (self.tries / -np.log1p(-rate)) ** (1 / tuning.TAIL))


def weighed(z: Floats | float, size: Floats | float, abruptness: float) -> Floats:
    """The strength of a movement that is `size` times its yardstick.

    A z alone holds only if the model is right, so a movement counts for more the further it
    outgrows what the model may lack.
    """
    return np.asarray(z * np.sqrt(size) * tuning.STEP_ODDS**abruptness)


def strength(fits: Sequence[Fit], shares: Floats) -> float:
    """Of the last shape of `fits`, each of which has had its noise fitted again beside it."""
    shape = fits[0].shapes[-1]
    abrupt = abruptness(fits[0].channel, shape)
    heights = np.array([fit.coefficients[-1] for fit in fits])
    squares = shares * (_plainest_z(fits, shares) / [roughness(fit) for fit in fits]) ** 2
    sizes = np.abs(heights) * [
        _unsteady_part(fit) ** 2 * _kept_part(fit) / yardstick(fit, abrupt, _cancelled_drift(fit))
        for fit in fits
    ]
    sizes = np.minimum(sizes, sizes ** [_borne_out(fit) for fit in fits])
    total = max(squares.sum(), 1e-100)
    # One sensor's accident may be large, but several seldom have one at once.
    witnesses = np.clip(total**2 / max((squares**2 / shares).sum(), 1e-200), 1.0, tuning.WITNESSES)
    z = np.sqrt(pooled(total, _channels(fits, shares)))
    z *= (1.0 + tuning.AGREEMENT * (witnesses - 1.0)) / doubt(fits, shares, shape)
    return float(weighed(z, np.sqrt(squares @ sizes**2 / total), abrupt))


def _plainest_z(fits: Sequence[Fit], shares: Floats) -> Floats:
    """The last shape's z in each channel: by the blocks, or with them cut where it steps."""
    shape = fits[0].shapes[-1]
    z = np.array([[fit.coefficients[-1] / fit.errors[-1] for fit in fits]])
    if shape.last - shape.first <= 2 and shape.response is None:
        recut = [cut.z(shape, fit.coefficients[-1]) for fit in fits if (cut := fit.channel.recut)]
        z = np.vstack([z, np.transpose(recut)]) if recut else z
    return np.asarray(z[(z**2 @ shares).argmax()])


def abruptness(channel: Channel, shape: Shape) -> float:
    """1 for a movement within a block, and 0 for one that takes a season."""
    if shape.response is not None or shape.accelerates:
        return 0.0
    rows = np.flatnonzero(channel.counts)
    begin = max(int(np.searchsorted(rows, shape.first, "right")) - 1, 0)
    end = min(int(np.searchsorted(rows, shape.last)), len(rows) - 1)
    taken = np.ptp(channel.timeline.times[rows[[begin, end]]])
    taken -= channel.counts[rows[end]] > 1  # A step in mid-block spreads over two means.
    least = tuning.UNSEEN if end - begin <= 1 else 0.0
    return float(max(1.0 - np.log(max(taken, 1.0)) / np.log(tuning.GRADUAL), least))


def yardstick(fit: Fit, abruptness: float, cancelled: float = 0.0) -> float:
    """What the model may lack: the longer a movement takes, the more of the explained swing."""
    left = max(min(fit.scatter, fit.swing), 1e-9)
    swing = np.hypot(fit.swing, tuning.COINCIDENCE * cancelled)
    return float(swing * (left / swing) ** abruptness)


def _cancelled_drift(fit: Fit) -> float:
    """The swing of a drift that only the last shape calls for, and that the shape then cancels.

    Readings that rise and sink back fit a lasting rise on a falling line, but have gone nowhere.
    A drift that is far larger than the shape is there without it, and is no such coincidence.
    """
    channel = fit.channel
    times = channel.timeline.times[channel.read]
    line = (times - times.mean()) / (len(times) * times.std())
    drift = line @ (channel.values - fit.movement)[channel.read]
    own = line @ fit.columns[channel.read, -2] * fit.coefficients[-1]
    cancelled = abs(drift) - abs(drift + own)
    return float(cancelled * min(abs(own / drift), 1.0)) if cancelled > 0.0 else 0.0


def doubt(fits: Sequence[Fit], shares: Floats, shape: Shape) -> float:
    """What divides the z of `shape`: its like elsewhere in the record, and a short record."""
    channel, rows = fits[0].channel, max(fit.channel.read.sum() for fit in fits)
    rival = _rival(fits, shares, shape) if shape.response is None and not _repeats(fits) else 0.0
    common = max(rival / tuning.RIVAL, 1.0)
    crowded = np.hypot(channel.terms.of_loads.sum(), tuning.FEW_ROWS) / rows
    brief = tuning.BRIEF if channel.timeline.brief and not shape.is_sudden else 1.0
    return float(np.sqrt(common) * (1.0 + crowded**2) ** 1.5 * brief)


def _repeats(fits: Sequence[Fit]) -> bool:
    """Whether the like of the last shape has been found before, and so is no sign of chance."""
    heights = np.abs(max(fits, key=lambda fit: abs(fit.coefficients[-1]) / fit.errors[-1]).heights)
    earlier, last = heights[:-1], heights[-1:]
    return bool((np.minimum(earlier, last) > tuning.MINOR * np.maximum(earlier, last)).any())


def _rival(fits: Sequence[Fit], shares: Floats, shape: Shape) -> float:
    """The second largest z of ramps as wide as `shape` elsewhere. The largest may be movement."""
    width = shape.last - shape.first
    firsts = np.arange(0, len(fits[0].channel.values) - width, max(width // 8, 1))
    squares = shares @ [score_ramps(fit, firsts, firsts + width).z ** 2 for fit in fits]
    squares[np.abs(firsts - shape.first) <= width] = 0.0
    squares[np.abs(firsts - firsts[squares.argmax()]) <= width] = 0.0
    return float(np.sqrt(pooled(squares.max(), _channels(fits, shares))))


def _channels(fits: Sequence[Fit], shares: Floats) -> float:
    """How many there are to pool. Noise that is learnt from few rows comes out too small."""
    rows = max(fit.channel.read.sum() for fit in fits)
    return float(1.0 + (shares.sum() - 1.0) * (1.0 + tuning.FEW_ROWS / rows))


def pooled(squares: Floats | float, channels: float) -> Floats:
    """The z² of one channel that is about as unlikely as this sum of z² over `channels`."""
    if channels <= 1.0:
        return np.asarray(squares)
    spare = channels - 1.0
    excess = np.maximum(squares / spare, 1.0)
    return np.asarray(spare * (excess - 1.0 - np.log(excess)))


def roughness(fit: Fit) -> float:
    """How much rougher than the model says the record is at times like the last shape's.

    Real noise comes in spells, and a model of the loads errs most when they move most. So this is
    the root mean square z of the steps that the fit leaves, either around the shape or wherever
    the loads pushed as hard, whichever is larger. Rows that were set aside count as rough.
    """
    rows, shape = np.flatnonzero(fit.channel.read), fit.shapes[-1]
    squares = _step_squares(fit)
    begin = min(max(int(np.searchsorted(rows, shape.first, "right")) - 1, 0), len(squares) - 1)
    end = max(int(np.searchsorted(rows, shape.last)), begin + 1)
    local = squares[max(begin - tuning.HOLD, 0) : end + tuning.HOLD].mean()
    near = slice(max(shape.first - tuning.HOLD, 0), shape.last + tuning.HOLD)
    set_aside = ((fit.channel.counts[near] > 0) & ~fit.channel.read[near]).mean()
    local += tuning.SET_ASIDE**2 * set_aside
    if fit.channel.terms.of_loads.any():
        pushes = np.abs(np.diff(fit.loaded[rows]))
        unlike = np.abs(pushes - np.sqrt(np.mean(pushes[begin:end] ** 2)))
        unlike[max(begin - 1, 0) : end + 1] = np.inf
        alike = min(tuning.ALIKE, len(unlike) - 1)
        local = max(local, squares[np.argpartition(unlike, alike)[:alike]].mean())
    return float(tempered(local))


def _step_squares(fit: Fit) -> Floats:
    """The z² of a step after each row that counts."""
    rows = np.flatnonzero(fit.channel.read)[:-1]
    return score_ramps(fit, rows, rows + 1).z ** 2


def tempered(mean_square: Floats) -> Floats:
    """The roughness that a local mean of z² stands for, given that the whole record's is 1."""
    return np.sqrt(tuning.LEAST_ROUGHNESS + (1.0 - tuning.LEAST_ROUGHNESS) * mean_square)


def _unsteady_part(fit: Fit) -> float:
    """The range of the last shape about the steady rate, or unchanged response, nearest to it."""
    read, response = fit.channel.read, fit.shapes[-1].response
    moved = fit.columns[read, -2]
    steady = fit.columns[read, RATE] if response is None else response[read]
    steady = steady - steady.mean()
    return float(min(np.ptp(moved - steady * (steady @ moved) / (steady @ steady)), np.ptp(moved)))


def _borne_out(fit: Fit) -> float:
    """From 0 to 1, as the readings after the last shape become too many to be a run of wild ones."""
    shape, counted = fit.shapes[-1], fit.channel.counted
    readings = counted[-1] - counted[(shape.first + shape.last - 1) // 2]
    return float(1.0 - tuning.WILD_AGAIN ** max(readings - 2.0, 0.0))


def _kept_part(fit: Fit) -> float:
    """The share of the last shape's height that the readings still show a few holds later."""
    shape, hold, height = fit.shapes[-1], fit.channel.timeline.hold, fit.coefficients[-1]
    if shape.response is not None:
        return _comparable_part(shape.response[: shape.last], shape.response[shape.last :])
    rows, later = np.flatnonzero(fit.channel.read), shape.last + 3 * hold // 2
    before = rows[(shape.first - 3 * hold <= rows) & (rows <= shape.first)]
    after = rows[(later <= rows) & (rows < later + 3 * hold)]
    if not (len(before) and len(after) and height):
        return 1.0
    left = fit.residual / height
    # Between the steps of a staircase the steady rate runs on, but the readings do not come back.
    if fit.coefficients[RATE] * height > 0.0:
        left += fit.part(slice(RATE, RATE + 1)) / height
    undone = np.median(left[before]) - np.median(left[after])
    return float(np.clip(1.0 - undone, tuning.LEAST_KEPT, 1.0))


def _comparable_part(before: Floats, after: Floats) -> float:
    """The share of a response that lies in the range of both sides of its change.

    An answer to loads that only one side has met may be a bend, and no change at all.
    """
    common = max(before.min(), after.min()), min(before.max(), after.max())
    norm = np.linalg.norm
    share = min(norm(side.clip(*common)) / (norm(side) + 1e-100) for side in (before, after))
    return float(np.clip(share, tuning.LEAST_KEPT, 1.0))
