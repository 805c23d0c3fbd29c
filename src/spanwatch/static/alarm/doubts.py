"""Why a z is worth less than it says: rough spells, its like elsewhere, and many channels."""

from collections.abc import Sequence

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.model import Fit
from spanwatch.static.alarm.scan import score_ramps
from spanwatch.static.alarm.shapes import Shape


def step_squares(fit: Fit) -> Floats:
    """The z² of a step after each row that counts."""
    rows = np.flatnonzero(fit.channel.read)[:-1]
    return score_ramps(fit, rows, rows + 1).z ** 2


def lurching(squares: Floats) -> float:
    """From 0 to 1, as the steps with these z² have heavier tails than normal noise."""
    kurtosis = np.mean(squares**2) / max(np.mean(squares) ** 2, 1e-100)
    return float(np.interp(kurtosis, tuning.LURCHING, (0.0, 1.0)))


def roughness(fit: Fit, squares: Floats) -> float:
    """How much rougher than the model says the record is at times like the last shape's.

    Real noise comes in spells, and a model of the loads errs most when they move most. So this is
    the root mean square z of the steps that the fit leaves, whose `squares` are given: around the
    shape, or wherever the loads pushed as hard, whichever is larger. Rows set aside count as rough.
    """
    rows, shape = np.flatnonzero(fit.channel.read), fit.shapes[-1]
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


def tempered(mean_square: Floats) -> Floats:
    """The roughness that a local mean of z² stands for, given that the whole record's is 1."""
    return np.sqrt(tuning.LEAST_ROUGHNESS + (1.0 - tuning.LEAST_ROUGHNESS) * mean_square)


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
    heights = np.abs(max(fits, key=lambda fit: abs(fit.last_z)).heights)
    earlier, last = heights[:-1], heights[-1:]
    return bool((np.minimum(earlier, last) > tuning.MINOR * np.maximum(earlier, last)).any())


def _rival(fits: Sequence[Fit], shares: Floats, shape: Shape) -> float:
    """The second largest z of ramps as wide as `shape` elsewhere. The largest may be movement."""
    width = shape.last - shape.first
    firsts = np.arange(0, len(fits[0].channel.values) - width, max(width // 8, 1))
    squares = shares @ [score_ramps(fit, firsts, firsts + width).z ** 2 for fit in fits]
    squares[np.abs(firsts - shape.first) <= width] = 0.0
    squares[np.abs(firsts - firsts[squares.argmax()]) <= width] = 0.0
    return float(np.sqrt(pooled(squares.max(), channel_count(fits, shares))))


def channel_count(fits: Sequence[Fit], shares: Floats) -> float:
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
