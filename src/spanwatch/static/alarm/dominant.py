"""Movement that dwarfs a channel's own behaviour.

The season, the loads and the noise can all mimic it, so it is sought without them: in a bare fit.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.candidates import Candidates, Found
from spanwatch.static.alarm.model import Fit, first_fit, fit
from spanwatch.static.alarm.shapes import Shape

_TURNS = 4  # Of placing each shape of a pair beside the other.


def dominant_index(bare: Fit, candidates: Candidates) -> int | None:
    """Of the candidate that explains most of what `bare` leaves, if one does."""
    merits = candidates.merits([bare])
    dominates = merits.max() > tuning.DOMINANT * bare.misfit * bare.channel.read.sum()
    return int(merits.argmax()) if dominates else None


def dominant_pair(bare: Fit, candidates: Candidates) -> list[Found]:
    """A movement and its return, if they explain nearly all that `bare` leaves.

    Either alone explains little, so they are sought from the edges of the best plateau.
    """
    sums = np.cumsum(np.where(bare.channel.read, bare.residual, 0.0))[:-1]
    edges = [Shape(int(row), int(row) + 1) for row in (sums.argmin(), sums.argmax())]
    if _with(bare, edges).misfit > 2.0 * (1.0 - tuning.DOMINANT) * bare.misfit:
        return []
    pair = [Found(edge, 0.0, 0, 0) for edge in edges]
    for _ in range(_TURNS):
        judges = [_with(bare, [pair[1].shape])]
        best = candidates.shape(int(candidates.merits(judges).argmax()))
        pair = [pair[1], candidates.placed(best, judges)]
    left = _with(bare, [one.shape for one in pair]).misfit / bare.misfit
    return pair if left < (1.0 - tuning.DOMINANT) ** 2 else []


def loosely_timed(bare: Fit, ramps: Sequence[Shape]) -> Fit:
    """A fresh fit with `ramps`, each a row early or late. Their corners would sink a smooth one."""
    extra = bare.channel.extra.copy()
    for ramp, height in zip(ramps, _with(bare, ramps).heights[-len(ramps) :], strict=True):
        extra[max(ramp.first - 1, 0) : ramp.last + 2] += (height / (ramp.last - ramp.first)) ** 2
    return first_fit(replace(bare.channel, extra=extra), (*bare.shapes, *ramps))


def _with(bare: Fit, shapes: Sequence[Shape]) -> Fit:
    return fit(bare.channel, (*bare.shapes, *shapes), bare.variances, 0)
