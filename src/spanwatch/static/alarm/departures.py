"""Departures that come back, such as frosts."""

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.series import (
    increments,
    quantile,
    robust_scale,
    running_medians,
    runs,
)
from spanwatch.static.alarm.significance import excess_smoothness, log_chance

_SEED, _EDGE = np.log(1e-5), np.log(0.1)


def deviations(residual: Floats, reach: int) -> tuple[Floats, Floats]:
    """How far each value lies outside both its past and its future level, and its usual distance.

    The levels are medians that no departure of `reach` blocks can move. Steps and ramps stay
    between the two, and so does a departure that is still under way at the end.
    """
    window = 2 * reach
    seen = ~np.isnan(residual)
    columns = np.arange(residual.shape[1])
    early = np.where(np.cumsum(seen, axis=0) <= window + 1, residual, np.nan)
    last = residual[len(residual) - 1 - seen[::-1].argmax(axis=0), columns]
    padded = np.vstack(
        [np.tile(quantile(early), (window, 1)), residual, np.tile(last, (window, 1))]
    )
    past, future = (
        running_medians(padded, before, window - before)[window:-window] for before in (window, 0)
    )
    nearer = np.where(np.abs(residual - past) < np.abs(residual - future), past, future)
    outside = residual - residual.clip(np.minimum(past, future), np.maximum(past, future))
    scale = np.maximum(
        1.25 * robust_scale(residual - nearer), robust_scale(increments(residual)) / np.sqrt(2.0)
    )
    return outside, scale * np.sqrt(excess_smoothness(residual))


def find_departures(outside: Floats, scale: Floats, correlation: Floats) -> list[tuple[slice, int]]:
    """The runs of blocks that stand out, each with its peak, given the results of `deviations`."""
    scores = np.nan_to_num(outside / scale)
    chance = log_chance(scores**2, 1.0 * ~np.isnan(outside), correlation)
    departures = []
    for run in runs(chance < _EDGE):
        peak = run.start + int(chance[run].argmin())
        if chance[peak] < _SEED:
            # A shoulder left in would pass for a step, so follow the peak's direction outwards.
            raised = scores @ scores[peak] > np.linalg.norm(scores[peak])
            raised[run] = True
            whole = next(one for one in runs(raised) if one.start <= peak < one.stop)
            margin = int(whole.stop - whole.start > 2)
            rows = slice(max(whole.start - margin, 0), min(whole.stop + margin, len(scores)))
            departures.append((rows, peak))
    return departures
