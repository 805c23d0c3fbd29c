"""What was found in each sensor alone, as heights in the channels.

A cold snap is a step in one sensor and a near miss in the next. Taken out of the first alone, it
would leave a step in every channel that mixes the two. So the channels size such shapes anew.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.candidates import Found
from spanwatch.static.alarm.channels import Mixing
from spanwatch.static.alarm.model import Fit
from spanwatch.static.alarm.search import Search
from spanwatch.static.alarm.shapes import Shape


class Move(NamedTuple):
    """A shape that was found, and its height in each channel.

    sensor: where it was found in one sensor alone. shift: its height there, in the sensor's unit.
    swings: that height over the sensor's swing.
    """

    found: Found
    heights: Floats
    sensor: int | None = None
    shift: float = 0.0
    swings: float = 0.0


def moves_alone(search: Search, sensor: int, mixing: Mixing) -> Iterator[Move]:
    """What the search of one sensor found."""
    (fit,) = search.fits
    for found, height in zip(search.found, fit.heights, strict=True):
        shift = height * fit.channel.scale
        yield Move(found, shift * mixing.weights[sensor], sensor, shift, abs(height) / fit.swing)


def doubtful_shapes(moves: Sequence[Move]) -> tuple[Shape, ...]:
    """The shapes of the smallest moves, which weather could have made."""
    shapes = (move.found.shape for move in sorted(moves, key=lambda move: move.swings))
    distinct = dict.fromkeys(shape for shape in shapes if shape.response is None)
    return tuple(distinct)[: tuning.MOST_SHAPES]


def corrected(
    moves: Sequence[Move], shapes: Sequence[Shape], mixed: Sequence[Fit], mixing: Mixing
) -> list[Move]:
    """`moves`, with what the channels have of them besides.

    A mixed channel's first shapes are `shapes`, and any other's are its own sensor's.
    """
    moves = list(moves)
    for channel in np.flatnonzero(~mixing.mixes).tolist():
        own = [index for index, move in enumerate(moves) if move.sensor == channel]
        for index, height in zip(own, mixed[channel].heights, strict=False):
            heights = moves[index].heights.copy()
            heights[channel] += mixed[channel].channel.scale * height
            moves[index] = moves[index]._replace(heights=heights)
    result = list(moves)
    for place, shape in enumerate(shapes):
        alike = [
            index
            for index, move in enumerate(moves)
            if move.found.shape.response is None and move.found.shape == shape
        ]
        total = np.sum([moves[index].heights for index in alike], axis=0)
        for channel in np.flatnonzero(mixing.mixes).tolist():
            total[channel] += mixed[channel].channel.scale * mixed[channel].heights[place]
        for index in alike:
            result[index] = moves[index]._replace(heights=total / len(alike))
    return result
