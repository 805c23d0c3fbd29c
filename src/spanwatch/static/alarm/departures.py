"""Departures that come back, such as frosts, told from changes that last."""

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm.series import (
    increments,
    quantile,
    robust_scale,
    running_medians,
    runs,
)
from spanwatch.static.alarm.significance import log_chance

_SEED, _EDGE = np.log(1e-5), np.log(0.1)
_BACK, _LASTING, _RIVAL = 0.25, 0.4, 0.5  # Shares of the ramp's height.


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
    return outside, scale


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


def follow(progress: Floats, risen: Floats, reach: int) -> tuple[int, Booleans]:
    """For how many rows both sides of a ramp hold; or 0, and the departure that it is part of.

    `progress` is the record along the ramp's direction, in heights of the ramp, and `risen` is the
    ramp itself.
    """
    seen = np.flatnonzero(~np.isnan(progress))
    values, risen, away = progress[seen], risen[seen], np.zeros(len(progress), dtype=bool)
    first, stop = int((risen == 0).sum()), int((risen < 1).sum())
    if len(values) - first < 2 or stop == len(values):
        return 0, away
    if first <= min(reach, max(len(progress) // 10, 2)):  # The record may have begun in a frost.
        away[seen[:stop]] = True
        return 0, away
    noise = float(robust_scale(np.diff(values)[:, None])[0])
    length = int(np.clip((5.0 * noise) ** 2, 1, reach))
    near_before, near_after = values[:first][-length - 1 :], values[stop:][: length + 1]
    middle = 0.5 * (np.median(near_before) + np.median(near_after))
    # Each side, read away from the ramp, starts at 1 and would return to 0.
    after, before = 0.5 + values[stop:] - middle, 0.5 - values[first - 1 :: -1] + middle
    apart = np.median(after[: 4 * reach]) + np.median(before[: 4 * reach]) - 1.0
    lasting = bool(apart >= _LASTING)
    back_after, back_before = (
        _returns(side[: (1 if lasting else 3) * reach + length], length) for side in (after, before)
    )
    if back_after is not None and (back_before is None or back_after <= back_before):
        away[seen[first : stop + back_after]] = True
    elif back_before is not None:
        away[seen[first - back_before : stop]] = True
    elif lasting and _stands_out(values - risen, stop - first + 1, length, reach):
        return min(len(before), len(after)), away
    return 0, away


def _stands_out(rest: Floats, width: int, length: int, reach: int) -> bool:
    """A record that often moves this fast must be clear of its wander, too."""
    moves = rest[width:] - rest[:-width]
    rival = max(_RIVAL, 4.0 * robust_scale(moves[:, None])[0])
    rivals = (np.abs(moves) > rival).sum() / width
    if rivals < 2:
        return True
    level = running_medians(rest, length // 2, length // 2)
    lag = min(max(2 * reach, len(rest) // 20), len(rest) // 3)
    wander = robust_scale((level[lag:] - level[:-lag])[:, None])[0]
    return bool(wander * (1.0 + np.sqrt(2.0 * np.log(rivals))) < 1.0)


def _returns(side: Floats, length: int) -> int | None:
    back = running_medians(side, length // 2, length // 2) < _BACK
    return int(back.argmax()) if back.any() else None
