"""How small a step the record would show."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.analysis import Analysis
from spanwatch.static.alarm.doubts import doubt, tempered
from spanwatch.static.alarm.model import Fit
from spanwatch.static.alarm.scan import score_ramps
from spanwatch.static.alarm.shapes import Shape
from spanwatch.static.alarm.strength import abruptness, weighed, yardstick

_ONSETS = 64
_MULTIPLES = np.geomspace(1.0, 1e4, 60)  # Of the usual error of a step's height.


def smallest_steps(analysis: Analysis) -> Floats:
    """For each sensor, the step of it alone that is found about nine times in ten."""
    alone = [_smallest_step(one, analysis.threshold) for one in analysis.alone]
    own = [_smallest_step(one, analysis.threshold) for one in analysis.mixed[: len(alone)]]
    return np.asarray(np.minimum(alone, own / analysis.mixing.weights.diagonal()))


def _smallest_step(one: Fit, threshold: float) -> float:
    """Add steps of each height and sign to what the fit leaves at many onsets, and test them."""
    channel, rows = one.channel, np.flatnonzero(one.channel.read)
    width = 2 if np.median(channel.counts[rows]) > 1 else 1  # In mid-block it takes two means.
    scores, hold = score_ramps(one, rows[:-width], rows[width:]), channel.timeline.hold
    onsets = np.linspace(0.05 * len(rows), 0.95 * len(rows) - width, _ONSETS).astype(np.int64)
    roughness = tempered(uniform_filter1d(scores.z**2, 2 * tuning.HOLD + 1).clip(0.0))[onsets]
    levels = uniform_filter1d(one.residual[rows], 3 * hold)
    wander = levels.take(onsets + 3 * hold, mode="clip") - levels.take(onsets - hold, mode="clip")
    errors = scores.information[onsets] ** -0.5
    heights = np.median(errors) * _MULTIPLES
    signed = np.array([1.0, -1.0])[:, None, None] * heights[:, None]
    z = np.abs(signed / errors + scores.z[onsets]) / roughness
    kept = (1.0 + wander / signed).clip(tuning.LEAST_KEPT, 1.0)
    step = Shape(int(rows[len(rows) // 2]), int(rows[len(rows) // 2 + 1]))
    abrupt = abruptness(channel, step)
    size = np.abs(signed + errors * scores.z[onsets]) * kept / yardstick(one, abrupt)
    strengths = weighed(z / doubt([one], np.ones(1), step), size, abrupt)
    poor = np.sort(np.hstack(list(strengths)))[:, 2 * _ONSETS // 10]
    height = np.interp(threshold, np.maximum.accumulate(poor), heights)
    return float(tuning.MARGIN * height * channel.scale)
