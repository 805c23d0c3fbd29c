"""Gross movement that no one shape fits, drawn with several ramps that are found together.

A few ramps can draw any smooth sensor. So they must be a brief pair that dwarfs all else, or leave
the record's own past far behind.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.candidates import Candidates, Found
from spanwatch.static.alarm.dominant import loosely_fitted, unmoved, with_shapes
from spanwatch.static.alarm.model import Fit
from spanwatch.static.alarm.series import running_medians
from spanwatch.static.alarm.shapes import Shape
from spanwatch.static.alarm.strength import strength, weighed

_TURNS = 4  # Of placing each shape of a pair beside the other.


class Outline(NamedTuple):
    """Ramps, a fit that holds them, and the strength that they have together."""

    ramps: list[Found]
    fit: Fit
    strength: float


def there_and_back(known: Fit, bare: Fit, candidates: Candidates) -> Outline | None:
    """A movement and its return, if they explain nearly all that `known` leaves when `bare`.

    Either alone explains little, so they are sought from the edges of the best plateau.
    """
    sums = np.cumsum(np.where(bare.channel.read, bare.residual, 0.0))[:-1]
    edges = [Shape(int(row), int(row) + 1) for row in (sums.argmin(), sums.argmax())]
    if with_shapes(bare, edges).misfit > 2.0 * (1.0 - tuning.DOMINANT) * bare.misfit:
        return None
    pair = [Found(edge, 0.0, 0, 0) for edge in edges]
    for _ in range(_TURNS):
        judges = [with_shapes(bare, [pair[1].shape])]
        best = candidates.shape(int(candidates.merits(judges).argmax()))
        pair = [pair[1], candidates.placed(best, judges)]
    ramps = [one.shape for one in pair]
    whole = with_shapes(bare, ramps).misfit < (1.0 - tuning.DOMINANT) ** 2 * bare.misfit
    times = bare.channel.timeline.times
    away = np.ptp(times[[row for one in ramps for row in (one.first, one.last)]])
    shown_quiet = times[-1] - away >= tuning.LEVELS_LAST[0]
    if not (whole and shown_quiet and all(one.is_brief_ramp(len(times)) for one in ramps)):
        return None
    drawn = loosely_fitted(bare, ramps)
    if abs(drawn.heights[-1]) < tuning.GROSS * drawn.swing:
        return None
    saved = unmoved(drawn, known).deviance - drawn.deviance
    return Outline(pair, drawn, strength([drawn], np.ones(1), saved))


def beyond_past(bare: Fit) -> Outline | None:
    """A movement of any form that leaves the past far behind. How far is its size."""
    rows = np.flatnonzero(bare.channel.read)
    smoothed = running_medians((bare.channel.values - bare.movement)[rows], 2, 2)
    corners = _corners(bare.channel.timeline.times[rows], smoothed)
    onsets = [row for row in corners[:-1] if row >= max(len(rows) // 4, tuning.FEWEST_BLOCKS)]
    pasts = (_past(bare, rows, smoothed, onset) for onset in onsets)
    past = max(pasts, key=lambda one: one.left_by, default=None)
    if past is None or past.left_by < tuning.BEYOND_PAST:
        return None
    corners = corners[corners.index(past.last) :]
    moves, edges = np.abs(np.diff(past.away[corners])), list(pairwise(rows[corners].tolist()))
    least = min(max(tuning.MINOR * moves.max(), tuning.EXCURSION * past.swing), moves.max())
    ramps = [Shape(*edges[place]) for place in np.argsort(moves) if moves[place] >= least]
    hold = bare.channel.timeline.hold
    found = [Found(ramp, 0.0, max(ramp.first - hold, 0), ramp.first) for ramp in ramps]
    drawn = loosely_fitted(bare, ramps)
    z = abs(drawn.with_bends(drawn.loaded).last_z)
    return Outline(found, drawn, float(weighed(z, past.left_by / tuning.BEYOND_PAST, 0.0)))


def _corners(times: Floats, values: Floats) -> list[int]:
    """Of straight pieces that follow `values`: each new corner is the row furthest from them."""
    corners = [0, len(values) - 1]
    for _ in range(tuning.MOST_SHAPES):
        off = np.abs(values - np.interp(times, times[corners], values[corners]))
        if off.max() <= tuning.OUTLINE * np.ptp(values):
            break
        corners = sorted([*corners, int(off.argmax())])
    return corners


class _Past(NamedTuple):
    """The readings up to `last`: their swing about a line, and how far all lie `away` from it.

    left_by: the furthest that later readings go, over what a smooth sequel could.
    """

    last: int
    swing: float
    away: Floats
    left_by: float


def _past(bare: Fit, rows: Integers, smoothed: Floats, last: int) -> _Past:
    channel = bare.channel
    times, readings = channel.timeline.times[rows], (channel.values - bare.movement)[rows]
    line = np.polyval(np.polyfit(times[: last + 1], readings[: last + 1], 1), times)
    swing = max(float((readings - line)[: last + 1].std()), 1e-9)
    # Readings that only stay where they were have left the line, but not the past.
    gone = np.minimum(np.abs(smoothed - line), np.abs(smoothed - smoothed[last]))[last:]
    seen_season = not channel.timeline.brief and times[last] > tuning.SEASON_SEEN * 365
    reach = ((times[last:] - times[0]) / (times[last] - times[0])) ** (2 if seen_season else 4)
    return _Past(last, swing, smoothed - line, float((gone / reach).max() / swing))
