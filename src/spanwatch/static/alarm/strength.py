"""The one test of a movement."""

from collections.abc import Sequence

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.doubts import (
    channel_count,
    doubt,
    lurching,
    pooled,
    roughness,
    step_squares,
)
from spanwatch.static.alarm.lasting import Drift, borne_out, lasting_height
from spanwatch.static.alarm.model import Channel, Fit
from spanwatch.static.alarm.shapes import Shape


def strength(fits: Sequence[Fit], shares: Floats, saved: float) -> float:
    """Of the last shape of `fits`, each of which has had its noise fitted again beside it.

    `saved` is the deviance that the shape saves, summed over the channels.
    """
    shape = fits[0].shapes[-1]
    abrupt = abruptness(fits[0].channel, shape)
    rough, sizes, level = np.array([_in_channel(fit, abrupt) for fit in fits]).T
    squares = shares * (_z_by_channel(fits, shares) / rough) ** 2
    total = max(squares.sum(), 1e-100)
    # One sensor's accident may be large, but several seldom have one at once.
    witnesses = np.clip(total**2 / max((squares**2 / shares).sum(), 1e-200), 1.0, tuning.WITNESSES)
    z = np.sqrt(pooled(total, channel_count(fits, shares)))
    z *= (1.0 + tuning.AGREEMENT * (witnesses - 1.0)) / doubt(fits, shares, shape)
    reached = float(weighed(z, np.sqrt(squares @ sizes**2 / total), abrupt))
    if shape.is_sudden:
        return reached
    # A slow shape that merely stands in for the season has a high z, but saves nothing.
    reached = min(reached, tuning.GAIN_WORTH * float(pooled(max(saved, 0.0), shares.sum())))
    credit = (1.0 - abrupt) * _levels_seen(fits[0].channel, shape)
    return float(reached * tuning.LEVEL_ODDS ** (credit * squares @ level / total))


def _in_channel(fit: Fit, abruptness: float) -> tuple[float, float, float]:
    """Its roughness, the shape's size in yardsticks, and how level and calm it is beside it."""
    steps, drift = step_squares(fit), Drift.of(fit)
    size = lasting_height(fit) / yardstick(fit, abruptness, drift.cancelled)
    size = min(size, size ** borne_out(fit))
    return roughness(fit, steps), size, drift.levelness(fit.swing) * (1.0 - lurching(steps))


def _levels_seen(channel: Channel, shape: Shape) -> float:
    """From 0 to 1, as the record beside the shape outlasts both the shape and the weather."""
    times = channel.timeline.times
    taken = times[shape.last] - times[shape.first]
    share = np.interp(taken / times[-1], tuning.LEVELS_SEEN, (1.0, 0.0))
    return float(share * np.interp(times[-1] - taken, tuning.LEVELS_LAST, (0.0, 1.0)))


def _z_by_channel(fits: Sequence[Fit], shares: Floats) -> Floats:
    """The last shape's z in each channel: by the blocks, or with them cut where it steps.

    Only a step is safe from the loads. Any other shape must beat a bend in the answer to them.
    """
    shape = fits[0].shapes[-1]
    if shape.response is not None:
        # A gain shows in the levels, which the slow noise swallows and stiff noise overrates.
        bent = fits[0].with_bends(shape.response)
        return np.sqrt([abs(bent.last_z * bent.stiffened().last_z)])
    if not shape.is_sudden and fits[0].channel.terms.of_loads.any():
        fits = [fit.with_bends(fit.loaded) for fit in fits]
    z = np.array([[fit.last_z for fit in fits]])
    if shape.last - shape.first <= 2:
        recut = [cut.z(shape, fit.coefficients[-1]) for fit in fits if (cut := fit.channel.recut)]
        z = np.vstack([z, np.transpose(recut)]) if recut else z
    return np.asarray(z[(z**2 @ shares).argmax()])


def weighed(z: Floats | float, size: Floats | float, abruptness: float) -> Floats:
    """The strength of a movement that is `size` times its yardstick.

    A z alone holds only if the model is right, so a movement counts for more the further it
    outgrows what the model may lack.
    """
    return np.asarray(z * np.sqrt(size) * tuning.STEP_ODDS**abruptness)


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
