"""Interquartile intervals of windows, straight from the definition."""

import math
from collections.abc import Sequence
from itertools import pairwise

Table = list[list[float]]


def window_quartiles(
    values: Sequence[Sequence[float]], edges: Sequence[int]
) -> tuple[Table, Table]:
    """The first and third quartile of each column, in rows `edges[w]` to `edges[w + 1]`."""
    windows = [
        [[row[column] for row in values[start:stop]] for column in range(len(values[0]))]
        for start, stop in pairwise(edges)
    ]
    lower = [[quantile(column, 0.25) for column in window] for window in windows]
    upper = [[quantile(column, 0.75) for column in window] for window in windows]
    return lower, upper


def quantile(readings: Sequence[float], share: float) -> float:
    """Interpolate the sorted readings, less any NaN, at rank share × (n − 1)."""
    ordered = sorted(reading for reading in readings if not math.isnan(reading))
    if not ordered:
        return math.nan
    rank = share * (len(ordered) - 1)
    low, high = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return low + (rank - math.floor(rank)) * (high - low)
