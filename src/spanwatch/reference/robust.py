"""Summaries of series that hold spikes and holes, straight from their definitions."""

import math
from collections.abc import Sequence
from statistics import fmean, median

import numpy as np


def fenced_mean(readings: Sequence[float]) -> float:
    """The mean of the readings within five central widths of the middle two thirds of a sample.

    The sample is at most 31 readings, evenly spaced. One of under six, or of no width, fences
    nothing out.
    """
    probes = sorted(_present(readings[:: math.ceil(len(readings) / 31)]))
    kept = _present(readings)
    if len(probes) >= 6:
        low, high = probes[len(probes) // 6], probes[-1 - len(probes) // 6]
        if high > low:
            kept = [one for one in kept if low - 5 * (high - low) <= one <= high + 5 * (high - low)]
    return fmean(kept) if kept else math.nan


def running_medians(series: Sequence[float], before: int, after: int) -> list[float]:
    """The median of each reading with the `before` and `after` readings next to it."""
    return [
        math.nan
        if math.isnan(value)
        else median([*_present(series[:row])[::-1][:before], *_present(series[row:])[: after + 1]])
        for row, value in enumerate(series)
    ]


def fill_conditionally(
    row: Sequence[float], precision: Sequence[Sequence[float]]
) -> tuple[list[float], list[list[float]]]:
    """The holes' mean, C_hs C_ss⁻¹ x_s, and their covariance, C_hh − C_hs C_ss⁻¹ C_sh."""
    covariance, values = np.linalg.inv(precision), np.array(row)
    seen = ~np.isnan(values)
    gain = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
    return (gain @ values[seen]).tolist(), (covariance - gain @ covariance[seen]).tolist()


def close_holes(
    series: Sequence[float], steps: Sequence[float], places: Sequence[float], longest: int
) -> list[float]:
    """Each hole as its neighbours would have it by `steps`, weighted by nearness in `places`."""
    seen = [row for row, value in enumerate(series) if not math.isnan(value)]
    closed = list(series)
    for row in set(range(len(series))) - set(seen):
        last = max((one for one in seen if one < row), default=None)
        following = min((one for one in seen if one > row), default=None)
        forwards = (0.0 if last is None else series[last]) + sum(steps[last or 0 : row])
        backwards = forwards if following is None else series[following] - sum(steps[row:following])
        if last is None or following is None:
            closed[row] = backwards if longest >= len(series) else math.nan
        elif following - last - 1 <= longest:
            share = (places[row] - places[last]) / (places[following] - places[last])
            closed[row] = (1 - share) * forwards + share * backwards
    return closed


def _present(readings: Sequence[float]) -> list[float]:
    return [reading for reading in readings if not math.isnan(reading)]
