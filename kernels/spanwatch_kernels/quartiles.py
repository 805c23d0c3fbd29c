"""Quartiles of many short windows, sorted side by side in SIMD lanes by one sorting network."""

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.intrinsics import on_stack
from spanwatch_kernels.jit import kernel, subroutine

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

LANES = 32


@kernel()
def short_window_quartiles(
    values: Floats, starts: Integers, stops: Integers, lower: Floats, upper: Floats
) -> None:
    """Fill `lower` and `upper`, flat (windows × columns), from rows `starts[w]` to `stops[w]`."""
    columns = values.shape[1]
    longest = 1
    for window in range(len(starts)):
        longest = max(longest, stops[window] - starts[window])
    lanes = np.empty(longest * LANES)
    counts = on_stack(LANES, np.int64)
    for first in range(0, len(lower), LANES):
        width = min(LANES, len(lower) - first)
        height = 0
        for lane in range(width):
            window, column = divmod(first + lane, columns)
            counts[lane] = _gather(values, starts[window], stops[window], column, lanes, lane)
            height = max(height, counts[lane])
        for lane in range(width):
            for row in range(counts[lane], height):
                lanes[row * LANES + lane] = np.inf
        _sort_lanes(lanes, height)
        for lane in range(width):
            lower[first + lane] = _quantile(lanes, lane, counts[lane], 0.25)
            upper[first + lane] = _quantile(lanes, lane, counts[lane], 0.75)


@subroutine()
def _gather(values: Floats, start: int, stop: int, column: int, lanes: Floats, lane: int) -> int:
    count = 0
    for row in range(start, stop):
        value = values[np.uint64(row), np.uint64(column)]
        lanes[np.uint64(count * LANES + lane)] = value
        count += value == value
    return count


@subroutine()
def _sort_lanes(lanes: Floats, height: int) -> None:
    """Batcher's merge exchange (Knuth, algorithm 5.2.2M): no branch depends on the data."""
    top = 1
    while 2 * top < height:
        top *= 2
    run = top
    while run:
        merged, offset, distance = top, 0, run
        while True:
            for row in range(offset, height - distance, 2 * run):
                rows = min(run, height - distance - row)
                low, high = np.uint64(row * LANES), np.uint64((row + distance) * LANES)
                for step in range(np.uint64(rows * LANES)):
                    a, b = lanes[low + step], lanes[high + step]
                    lanes[low + step] = a if a < b else b
                    lanes[high + step] = a if a > b else b
            if merged == run:
                break
            merged, offset, distance = merged // 2, run, merged - run
        run //= 2


@subroutine()
def _quantile(lanes: Floats, lane: int, count: int, share: float) -> float:
    if count == 0:
        return np.nan
    rank = share * (count - 1)
    below = int(rank)
    low, high = lanes[below * LANES + lane], lanes[min(below + 1, count - 1) * LANES + lane]
    return float(low + (rank - below) * (high - low))
