"""How surprising a fitted ramp is, once the record's own manners are allowed for."""

import numpy as np
from scipy.special import log_ndtr

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm.series import increments, quantile, robust_scale

_JOINT_SHARE = 0.6  # Of the false-alarm rate; the rest is for channels taken one at a time.
_NEIGHBOURS = 14
_WALK = 1.5


def roughness(residual: Floats, rows: Integers) -> Floats:
    """(ramps, channels): how much rougher than usual each channel is on either side of a ramp."""
    steps = increments(residual)
    energy = np.minimum((steps / robust_scale(steps)) ** 2, 36.0)
    zero = np.zeros((1, energy.shape[1]))
    sums, counts = (
        np.vstack([zero, np.cumsum(part, axis=0)])
        for part in (np.nan_to_num(energy), ~np.isnan(energy))
    )
    first, stop = rows.T
    edges = np.array([first - _NEIGHBOURS, first, stop + 1, stop + 1 + _NEIGHBOURS])
    edges = edges.clip(0, len(energy))
    local, count = (
        total[edges[1]] - total[edges[0]] + total[edges[3]] - total[edges[2]]
        for total in (sums, counts)
    )
    usual = (sums[-1] / counts[-1].clip(1.0)).clip(1e-12)
    return np.asarray(((local / usual + 4.0) / (count + 4.0)).clip(1.0))


def smoothness(residual: Floats) -> Floats:
    """Per channel, how much further it moves over several blocks than a random walk would."""
    lag = int(np.clip(len(residual) // 16, 2, 8))
    near, far = (residual[by:] - residual[:-by] for by in (1, lag))
    near, far = (robust_scale(moves - quantile(moves)) for moves in (near, far))
    return np.asarray((far**2 / (lag * near**2)).clip(1.0))


def excess_smoothness(residual: Floats) -> Floats:
    """Smoothness beyond what averaging gives a random walk: the mark of a misfitting load model."""
    return (smoothness(residual) / _WALK).clip(1.0)


def log_chance(ratios: Floats, counted: Floats, correlation: Floats) -> Floats:
    """Log p-value of each row of `ratios`: chi-squares of one degree, correlated by channel.

    `counted` is 1 for the channels that take part. Their sum finds a change that many share, and
    their largest finds one that is local.
    """
    ratios = ratios * counted
    channels = counted.sum(axis=1).clip(1.0)
    squares = correlation**2
    # Pearson's three-moment match of a weighted sum of chi-squares.
    unit = float((correlation @ correlation * correlation).sum() / squares.sum())
    freedom = np.einsum("ij,ij->i", counted @ squares, counted).clip(1.0) / unit**2
    joint = _log_tail((ratios.sum(axis=1) - channels) / unit + freedom, freedom)
    single = log_ndtr(-np.sqrt(ratios.max(axis=1))) + np.log(2.0 * channels)
    either = np.minimum(joint - np.log(_JOINT_SHARE), single - np.log(1.0 - _JOINT_SHARE))
    return np.asarray(np.where(channels > 1, either, single))


def _log_tail(value: Floats, freedom: Floats) -> Floats:
    """Upper tail of chi-square, by the saddlepoint approximation, which never underflows."""
    value = np.maximum(value, 1.05 * freedom)
    root = np.sqrt(value - freedom - freedom * np.log(value / freedom))
    return np.asarray(
        log_ndtr(-root - np.log((value - freedom) / np.sqrt(2 * freedom) / root) / root)
    )
