"""Whether a ramp lasts, judged on the record along the ramp's own direction."""

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm.model import Departure, Model
from spanwatch.static.alarm.ramps import NO_RAMPS, is_step, rising, rows_of
from spanwatch.static.alarm.scan import Found
from spanwatch.static.alarm.series import plain_step, running_medians, runs, scale_of

_BACK, _LASTING, _SHARP, _STILL = 0.25, 0.4, 0.7, 0.14  # Shares of the ramp's height.
_LURCH, _MANY_LURCHES = 3.5, 4  # Standard deviations, and a count.
_OTHER_STEP = 15.0  # Standard deviations. So large a move is no lurch, and will have its turn.
BEYOND_DOUBT = -100.0  # Log p-value. Lurches make it too small, but never by so much.
_MOST_HIDDEN = 30  # Blocks in which to look for a step that a ramp has smeared.


def followed(model: Model, found: Found, without: int | None = None) -> Found | None:
    """`found`, if it lasts. Otherwise the model leaves out the departure that it is part of."""
    step = rising(model.times, found.ramp) * found.height
    residual = model.fit(NO_RAMPS, without, less=step).residual + step
    found = _sharpened(model, found, _progress(found, residual, ~np.isnan(residual)))
    if found.is_trend:
        return found
    risen, usable = rising(model.times, found.ramp)[:, 0], model.usable
    for departure in model.departures:
        usable[departure.rows] |= _is_a_return(departure, found, risen[departure.rows].mean())
    progress = _progress(found, residual, usable & ~np.isnan(residual))
    reach = min(model.hold, len(risen) // 2)
    held, away = _follow(model.times / model.spacing, progress, risen, reach, found.log_p)
    if away.any():
        rows = slice(runs(away)[0].start, runs(away)[-1].stop)
        sign = 1.0 if risen[rows.start] else -1.0
        shifts = found.shifts._replace(size=sign * found.shifts.size)
        model.reject(Departure(rows, shifts, sign * found.height))
    return found._replace(held=held) if held else None


def _progress(found: Found, residual: Floats, usable: Booleans) -> Floats:
    """The record in heights of the ramp; NaN where too few of its channels were read."""
    shares = found.direction * found.height
    present = usable @ shares
    present[present <= 0.5 * shares.sum()] = np.nan
    return np.asarray(np.where(usable, residual, 0.0) @ found.direction / present)


def _sharpened(model: Model, found: Found, progress: Floats) -> Found:
    """A step, where one increment makes a whole ramp that blocks left out had blurred."""
    first, stop = rows_of(model.times, np.array([found.earliest, found.latest]))[0]
    first, seen = max(first - 1, 1), np.flatnonzero(~np.isnan(progress))
    blurred = not is_step(found.ramp) or model.left_out[first : stop + 1].any()
    if not blurred or stop - first > _MOST_HIDDEN:
        return found
    row = plain_step(progress[seen], slice(*np.searchsorted(seen, [first, stop + 2])))
    if row is None:
        return found
    before, after = model.times[seen[row - 1 : row + 1]]
    ramp = np.array([after - 1.0, after])
    return found._replace(ramp=ramp, earliest=before, latest=after, is_trend=False)


def _is_a_return(departure: Departure, found: Found, risen: float) -> bool:
    """Whether a departure is a visit to the ramp's other side, like a thaw between two frosts."""
    known = ~np.isnan(departure.height) & np.isfinite(found.variance)
    scale = np.sqrt(found.variance[known])
    moved, ramp = departure.height[known] / scale, found.height[known] / scale
    along, whole = (moved @ ramp) * (-1.0 if risen > 0.5 else 1.0), ramp @ ramp
    return bool(0.6 * (moved @ moved) * whole < along**2 and 0 < along < 2.5 * whole)


def _follow(
    times: Floats, progress: Floats, risen: Floats, reach: int, log_p: float
) -> tuple[int, Booleans]:
    """For how many rows both sides of a ramp hold; or 0, and the departure that it is part of.

    `progress` is the record along the ramp's direction, in heights of the ramp, and `risen` is the
    ramp itself. `times` are in usual spacings.
    """
    seen = np.flatnonzero(~np.isnan(progress))
    values, risen, away = progress[seen], risen[seen], np.zeros(len(progress), dtype=bool)
    first, stop = int((risen == 0).sum()), int((risen < 1).sum())
    if len(values) - first < 2 or stop == len(values):
        return 0, away
    if first <= min(reach, max(len(progress) // 10, 2)):  # The record may have begun in a frost.
        away[seen[:stop]] = True
        return 0, away
    noise = scale_of(np.diff(values))
    length = int(np.clip((5.0 * noise) ** 2, 1, reach))
    near_before, near_after = values[:first][-length - 1 :], values[stop:][: length + 1]
    middle = 0.5 * (np.median(near_before) + np.median(near_after))
    # Each side, read away from the ramp, starts at 1 and would return to 0.
    after, before = 0.5 + values[stop:] - middle, 0.5 - values[first - 1 :: -1] + middle
    apart = np.median(after[: 4 * reach]) + np.median(before[: 4 * reach]) - 1.0
    lasting = bool(apart >= _LASTING)
    # One odd block beside a mild rise would pass for a step.
    sharp = np.median(after[: length + 2]) + np.median(before[: length + 2]) - 1.0 >= _SHARP
    back_after, back_before = (
        _returns(side[: (1 if lasting else 3) * reach + length], length) for side in (after, before)
    )
    if back_after is not None and (back_before is None or back_after <= back_before):
        away[seen[first : stop + back_after]] = True
    elif back_before is not None:
        away[seen[first - back_before : stop]] = True
    elif lasting and sharp:
        for_good = np.median(after) + np.median(before) - 1.0
        bar = _bar(times[seen], values - risen, stop - first + 1, length)
        if max(apart, for_good) > bar or log_p < BEYOND_DOUBT:
            return min(len(before), len(after)), away
    return 0, away


def _bar(times: Floats, rest: Floats, width: int, length: int) -> float:
    """How far apart a ramp's sides must stay: where the record lurches, a lurch plus its wander.

    `rest` is the record without the ramp. Lurches make a Gaussian p-value too small.
    """
    moves = np.diff(rest, prepend=rest[0])
    rest = rest - np.cumsum(moves * (np.abs(moves) > _OTHER_STEP * scale_of(moves)))
    elapsed = np.maximum((times[width:] - times[:-width]) / width, 1.0)
    moves = np.abs(rest[width:] - rest[:-width]) / np.sqrt(elapsed)
    if len(runs(moves > _LURCH * scale_of(moves))) < _MANY_LURCHES:
        return 0.0
    level = running_medians(rest, length // 2, length // 2)
    near, far = (scale_of(level[lag:] - level[:-lag]) for lag in (8, len(rest) // 6))
    return 0.0 if near < _STILL else 1.12 * float(np.sort(moves)[-2 * width] + far)


def _returns(side: Floats, length: int) -> int | None:
    back = running_medians(side, length // 2, length // 2) < _BACK
    return int(back.argmax()) if back.any() else None
