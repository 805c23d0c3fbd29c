"""Exact k-means of sorted values.

A clustering is k + 1 edges into the distinct values. `prefix[i]` holds the count, sum and sum of
squares up to value i, so that any run's sum of squared deviations takes constant time.
"""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_ROUNDING = 2.0**-50


@kernel()
def _accumulate(values: Floats, prefix: Floats) -> tuple[int, float, float]:
    """Fill `prefix` and move the distinct values to the front. Return their number and frame.

    The sums run outwards from the median, so that an outlier's rounding reaches no other run.
    """
    centre = values[len(values) // 2]
    unit = max(centre - values[0], values[-1] - centre, 1e-300)
    distinct = middle = 0
    for i in range(len(values)):
        if distinct == 0 or values[i] != values[distinct - 1]:
            values[distinct] = values[i]
            prefix[distinct, 0] = i
            middle += values[i] < centre
            distinct += 1
    prefix[distinct, 0] = len(values)
    prefix[middle, 1] = prefix[middle, 2] = 0.0
    for step in (1, -1):
        total = squares = 0.0
        for i in range(middle, distinct if step > 0 else 0, step):
            value = (values[min(i, i + step)] - centre) / unit
            weighted = (prefix[i + step, 0] - prefix[i, 0]) * value
            total += weighted
            squares += weighted * value
            prefix[i + step, 1], prefix[i + step, 2] = total, squares
    return distinct, centre, unit


@kernel(inline=True)
def _mean(prefix: Floats, start: int, stop: int) -> float:
    mean: float = (prefix[stop, 1] - prefix[start, 1]) / (prefix[stop, 0] - prefix[start, 0])
    return mean


@kernel()
def _bound(
    values: Floats, prefix: Floats, frame: tuple[float, float], edges: Integers, way: int
) -> None:
    """Move the lowest edges up (`way` 1), or the highest down (−1), never past an optimum.

    Lloyd's step, which puts each edge midway between the means beside it, is monotone in the
    edges and leaves an optimum in place. So a bound stays a bound under it.
    """
    centre, unit = frame
    for _ in range(len(values) // 16):  # No dearer than the search that it shortens.
        moved = False
        for j in range(1, len(edges) - 1):
            before, edge, after = edges[j - 1], edges[j], edges[j + 1]
            midway = (_mean(prefix, before, edge) + _mean(prefix, edge, after)) / 2
            midway -= way * _ROUNDING * (abs(prefix[before, 1]) + abs(prefix[after, 1]))
            low, high = (edge, after - 1) if way > 0 else (before + 1, edge)
            while low < high:
                middle = (low + high) // 2
                if (values[middle] - centre) / unit < midway:
                    low = middle + 1
                else:
                    high = middle
            moved |= low != edge
            edges[j] = low
        if not moved:
            break


@kernel()
def _extend(prefix: Floats, previous: Floats, first: int, low: int, choices: Integers) -> Floats:
    """The least cost with one more cluster, for each stop from `low`, and its start in `choices`.

    `previous` holds the costs for stops from `first`. The best start never falls as the stop
    rises, so each stop searches between the choices of two that are already solved.
    """
    stops = len(choices)
    costs = np.empty(stops)
    stride = 1
    while 2 * stride <= stops:
        stride *= 2
    while stride:
        for i in range(stride - 1, stops, 2 * stride):
            stop = low + i
            earliest = choices[i - stride] if i >= stride else first
            latest = choices[i + stride] if i + stride < stops else first + len(previous) - 1
            count, total, squares = prefix[stop, 0], prefix[stop, 1], prefix[stop, 2]
            least, best = np.inf, earliest
            for start in range(earliest, min(latest + 1, stop)):
                row = uint64(start)
                run = total - prefix[row, 1]
                cost = squares - prefix[row, 2] - run * run / (count - prefix[row, 0])
                cost += previous[uint64(start - first)]
                if cost < least:
                    least, best = cost, start
            costs[i], choices[i] = least, best
        stride //= 2
    return costs


@kernel()
def _search(prefix: Floats, lows: Integers, highs: Integers) -> None:
    """Replace `highs` with the best edges from `lows` to `highs`, by dynamic programming."""
    clusters = len(lows) - 1
    room = 0
    for j in range(1, clusters + 1):
        room += highs[j] - lows[j] + 1
    choices = np.empty(room, np.int64)
    costs = np.zeros(1)
    offset = 0
    for j in range(1, clusters + 1):
        stops = highs[j] - lows[j] + 1
        costs = _extend(prefix, costs, lows[j - 1], lows[j], choices[offset : offset + stops])
        offset += stops
    edge = highs[clusters]
    for j in range(clusters, 0, -1):
        offset -= highs[j] - lows[j] + 1
        highs[j] = edge
        edge = choices[offset + edge - lows[j]]


@kernel()
def cluster_rows(rows: Floats, centres: Floats, cuts: Floats) -> None:
    """Write the cluster means of each sorted row, and the cuts between them. `rows` is spoilt.

    A row with too few distinct values leaves its last centres and cuts untouched.
    """
    prefix = np.empty((rows.shape[1] + 1, 3))
    for row in range(len(rows)):
        distinct, centre, unit = _accumulate(rows[row], prefix)
        values = rows[row, :distinct]
        clusters = min(centres.shape[1], distinct)
        lows, edges = np.empty(clusters + 1, np.int64), np.empty(clusters + 1, np.int64)
        for j in range(clusters + 1):
            lows[j], edges[j] = j, distinct - clusters + j
        lows[clusters], edges[0] = distinct, 0
        for way in (1, -1):
            _bound(values, prefix, (centre, unit), lows if way > 0 else edges, way)
        _search(prefix, lows, edges)
        for j in range(clusters):
            start, stop = edges[j], edges[j + 1]
            mean = centre + unit * _mean(prefix, start, stop)
            centres[row, j] = min(max(mean, values[start]), values[stop - 1])
            if j:  # Rounding must not put a value on the wrong side of its cut.
                cut = centres[row, j - 1] / 2 + centres[row, j] / 2
                inside = values[start - 1] <= cut < values[start]
                cuts[row, j - 1] = cut if inside else values[start - 1]
