"""Movement that dwarfs a channel's own behaviour.

The season, the loads and the noise can all mimic it, so it is sought without them: in a bare fit.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.model import Fit, first_fit, fit
from spanwatch.static.alarm.shapes import Shape


def with_shapes(bare: Fit, shapes: Sequence[Shape]) -> Fit:
    """`bare`, with these too."""
    return fit(bare.channel, (*bare.shapes, *shapes), bare.variances, 0)


def dominates(bare: Fit, shape: Shape) -> bool:
    """Whether it explains most of what `bare` leaves."""
    return with_shapes(bare, [shape]).misfit < (1.0 - tuning.DOMINANT) * bare.misfit


def loosely_fitted(bare: Fit, shapes: Sequence[Shape]) -> Fit:
    """A fresh fit with `shapes`, each a row early or late. A corner would sink a smooth fit."""
    extra, heights = bare.channel.extra.copy(), with_shapes(bare, shapes).heights[-len(shapes) :]
    for shape, height in zip(shapes, heights, strict=True):
        moves = np.abs(np.diff(height * shape.at(bare.channel.timeline.times), prepend=0.0))
        extra += maximum_filter1d(moves, 4, origin=-1) ** 2
    return first_fit(replace(bare.channel, extra=extra), (*bare.shapes, *shapes))


def unmoved(loose: Fit, known: Fit) -> Fit:
    """What is `known` without the new shapes, but with the allowance that they have in `loose`."""
    channel = replace(known.channel, extra=loose.channel.extra)
    return fit(channel, known.shapes, known.variances, tuning.REFIT_ROUNDS)
