"""How far each sensor moved."""

from collections.abc import Sequence

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.analysis import Analysis
from spanwatch.static.alarm.channels import Mixing
from spanwatch.static.alarm.doubts import pooled
from spanwatch.static.alarm.episodes import Episode
from spanwatch.static.alarm.model import Fit, fit
from spanwatch.static.alarm.scan import score_columns
from spanwatch.static.alarm.shifts import Shifts, attribute
from spanwatch.static.alarm.strength import weighed
from spanwatch.static.alarm.terms import RATE


def shifts_of(analysis: Analysis, episodes: Sequence[Episode]) -> list[Shifts]:
    """Each episode's shifts: what its shapes hold, and what each channel has of it besides."""
    if not episodes:
        return []
    progress = np.column_stack([one.progress(analysis.timeline.times) for one in episodes])
    heights, variances = np.array([one.heights for one in episodes]), []
    for index, one in enumerate(analysis.mixed):
        bare = fit(one.channel, (), one.variances, 0) if one.shapes else one
        information = score_columns(bare, progress).information
        heights[:, index] += one.channel.scale * score_columns(one, progress).score / information
        variances.append(np.where(information > 1e-20, one.channel.scale**2 / information, np.inf))
    found = []
    for episode, height, variance in zip(episodes, heights, np.transpose(variances), strict=True):
        shifts = attribute(analysis.mixing, height, variance)
        seen_alone = [move.sensor for move in episode.moves if move.sensor is not None]
        weather = _is_like_weather(episode, analysis.mixing, variance)
        found.append(_naming(shifts, seen_alone)._replace(like_weather=weather))
    return found


def _is_like_weather(episode: Episode, mixing: Mixing, variance: Floats) -> bool:
    """Whether the sensors' own channels show far less than any one sensor's move would give them.

    Each counts by what it can tell: the channel of a dead sensor bears nothing out.
    """

    def evidence(heights: Floats) -> float:
        squares = mixing.shares @ (heights**2 / variance)[: mixing.sensors]
        return float(pooled(squares, mixing.shares.sum()))

    alone = (move for move in episode.moves if move.sensor is not None)
    apart = max((evidence(move.shift * mixing.weights[move.sensor]) for move in alone), default=0.0)
    return evidence(episode.heights) < tuning.MINOR**2 * apart


def steady_rates(analysis: Analysis) -> tuple[Shifts, Floats]:
    """Each sensor's steady movement over the whole record, and the strength of its evidence."""
    length = np.ptp(analysis.terms.columns[:, RATE])

    def strength(one: Fit) -> float:
        height = abs(one.coefficients[RATE])
        return float(weighed(height / one.errors[RATE], height * length / one.swing, 0.0))

    alone, mixed = (
        [_with_free_rate(one) for one in fits] for fits in (analysis.alone, analysis.mixed)
    )
    scales = length * np.array([one.channel.scale for one in mixed])
    heights = scales * [one.coefficients[RATE] for one in mixed]
    errors = scales * [one.errors[RATE] for one in mixed]
    alone, mixed = ([_beside_a_season(one) for one in fits] for fits in (alone, mixed))
    strengths = [max(map(strength, pair)) for pair in zip(alone, mixed, strict=False)]
    return attribute(analysis.mixing, heights, errors**2), tuning.TREND_ODDS * np.array(strengths)


def _beside_a_season(one: Fit) -> Fit:
    """Half a season is a slope. Where no load shows the season, allow one as large as that."""
    terms = one.channel.terms
    if not terms.unseen.any() or terms.of_loads.any():
        return one
    groups, season = one.variances.groups.copy(), int(terms.unseen.argmax())
    groups[season] = max(groups[season], one.coefficients[RATE] ** 2)
    return fit(one.channel, one.shapes, one.variances._replace(groups=groups), 0)


def _with_free_rate(one: Fit) -> Fit:
    """Where the readings slope by more than they swing, slow noise may have taken the rate."""
    channel = one.channel
    rate, left = (
        channel.terms.columns[channel.read, RATE],
        (channel.values - one.movement)[channel.read],
    )
    slope = np.cov(rate, left)[0, 1] / rate.var()
    if abs(slope - one.coefficients[RATE]) < 0.5 * one.swing:
        return one
    return fit(channel, one.shapes, one.variances.with_free_rate(), tuning.REFIT_ROUNDS)


def _naming(shifts: Shifts, sensors: Sequence[int]) -> Shifts:
    """`shifts`, with these sensors among the clear ones however large the others' shifts are."""
    clear = np.array(list(dict.fromkeys([*shifts.clear.tolist(), *sensors])))
    return shifts._replace(clear=clear, single=shifts.single and len(clear) == 1)
