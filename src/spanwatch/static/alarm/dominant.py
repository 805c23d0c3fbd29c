"""Movement that dwarfs a channel's own behaviour.

The season, the loads and the noise can all mimic it, so it is sought without them: in a bare fit.
"""

from collections.abc import Sequence
from dataclasses import replace

from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.candidates import Candidates
from spanwatch.static.alarm.model import Fit, first_fit, fit
from spanwatch.static.alarm.shapes import Shape


def dominant_index(bare: Fit, candidates: Candidates) -> int | None:
    """Of the candidate that explains most of what `bare` leaves, if one does."""
    merits = candidates.merits([bare])
    dominates = merits.max() > tuning.DOMINANT * bare.misfit * bare.channel.read.sum()
    return int(merits.argmax()) if dominates else None


def loosely_fitted(bare: Fit, ramps: Sequence[Shape]) -> Fit:
    """A fresh fit with `ramps`, each a row early or late. Their corners would sink a smooth one."""
    extra, drawn = bare.channel.extra.copy(), with_shapes(bare, ramps)
    for ramp, height in zip(ramps, drawn.heights[-len(ramps) :], strict=True):
        extra[max(ramp.first - 1, 0) : ramp.last + 2] += (height / (ramp.last - ramp.first)) ** 2
    return first_fit(replace(bare.channel, extra=extra), (*bare.shapes, *ramps))


def with_shapes(bare: Fit, shapes: Sequence[Shape]) -> Fit:
    """`bare`, with these too."""
    return fit(bare.channel, (*bare.shapes, *shapes), bare.variances, 0)
