"""Summaries of series that hold spikes and holes."""

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel, subroutine

Floats = NDArray[np.float64]

PROBES = 31  # Readings that place a segment's fences.
FENCE = 5.0  # In widths of the middle two thirds of the probes.


@subroutine()
def _insert(ordered: Floats, size: int, value: float) -> None:
    while size > 0 and ordered[size - 1] > value:
        ordered[size] = ordered[size - 1]
        size -= 1
    ordered[size] = value


@kernel()
def fenced_means(values: Floats, edges: NDArray[np.int64], means: Floats) -> None:
    """Each segment's column means, without NaN and without readings far outside the rest."""
    columns = values.shape[1]
    probes, counts = np.empty(PROBES), np.empty(columns)
    low, high = np.empty(columns), np.empty(columns)
    for segment in range(len(edges) - 1):
        first, stop = edges[segment], edges[segment + 1]
        sums = means[segment]
        for column in range(columns):
            low[column], high[column], sums[column], counts[column] = -np.inf, np.inf, 0.0, 0.0
            if stop - first < 6:
                continue
            size = 0
            for row in range(first, stop, (stop - first + PROBES - 1) // PROBES):
                if not np.isnan(values[row, column]):
                    _insert(probes, size, values[row, column])
                    size += 1
            if size >= 6:
                bottom, top = probes[size // 6], probes[size - 1 - size // 6]
                if top > bottom:
                    low[column] = bottom - FENCE * (top - bottom)
                    high[column] = top + FENCE * (top - bottom)
        for row in range(first, stop):
            for column in range(columns):
                value = values[row, column]
                inside = (value >= low[column]) & (value <= high[column])
                sums[column] += value if inside else 0.0
                counts[column] += inside
        for column in range(columns):
            sums[column] /= counts[column] if counts[column] else np.nan


@kernel()
def running_medians(series: Floats, before: int, after: int, medians: Floats) -> None:
    """Along each row, the median of a value with the `before` and `after` that are not NaN.

    Windows shrink at the ends. NaN stays NaN.
    """
    window, present = np.empty(before + after + 2), np.empty(series.shape[1], np.int64)
    for row in range(len(series)):
        values, count, size = series[row], 0, 0
        for place in range(len(values)):
            medians[row, place] = np.nan
            present[count] = place
            count += not np.isnan(values[place])
        for centre in range(-after, count):
            if centre + after < count:
                _insert(window, size, values[present[centre + after]])
                size += 1
            if centre > before:
                leaving = values[present[centre - before - 1]]
                size -= 1
                for place in range(size):
                    window[place] = window[place + 1] if window[place] >= leaving else window[place]
            if centre >= 0:
                medians[row, present[centre]] = 0.5 * (window[(size - 1) // 2] + window[size // 2])


def fill_conditionally(rows: Floats, precision: Floats, spread: Floats) -> None:
    """Replace each NaN by its expectation given its row, for zero-mean Gaussian rows.

    Adds each row's conditional covariance to `spread`.
    """
    fill_and_weigh(rows, precision, spread, np.empty((len(precision), 0)), np.empty((len(rows), 0)))


@kernel()
def fill_and_weigh(
    rows: Floats, precision: Floats, spread: Floats, weights: Floats, hidden: Floats
) -> None:
    """As `fill_conditionally`. `hidden` gets the variance that holes leave in `rows @ weights`.

    With P the precision, holes m and readings o, the expectation is −P_mm⁻¹ P_mo x_o and the
    covariance is P_mm⁻¹. A dead sensor repeats one pattern of holes, which is inverted once.
    """
    columns = rows.shape[1]
    holes, inverse = np.empty(columns, np.int64), np.empty((columns, columns))
    inverted, variances, pull = 0, np.empty(weights.shape[1]), np.empty(columns)
    for index, row in enumerate(rows):
        count, same = 0, True
        for column in range(columns):
            if np.isnan(row[column]):
                same = same and count < inverted and holes[count] == column
                holes[count], row[column] = column, 0.0
                count += 1
        if count and not (same and count == inverted):
            _invert_part(precision, holes, count, inverse)
            inverted = count
            for score in range(len(variances)):
                variances[score] = 0.0
            for one in range(count if len(variances) else 0):
                for other in range(one + 1):
                    pair = inverse[one, other] * (1.0 if one == other else 2.0)
                    left, right = weights[holes[one]], weights[holes[other]]
                    for score in range(len(variances)):
                        variances[score] += pair * left[score] * right[score]
        for score in range(len(variances)):
            hidden[index, score] = variances[score] if count else 0.0
        for one in range(count):
            pull[one] = 0.0
            for column in range(columns):
                pull[one] += precision[holes[one], column] * row[column]
        for one in range(count):
            for other in range(count):
                row[holes[one]] -= inverse[one, other] * pull[other]
                spread[holes[one], holes[other]] += inverse[one, other]


@kernel()
def close_holes(series: Floats, steps: Floats, places: Floats, longest: int) -> None:
    """Fill each column's holes of up to `longest` rows by following `steps` from its readings.

    `steps[i]` leads from row i to the next. What is left over at a hole's far side is spread evenly
    over `places`. A hole at either end has no far side, and counts as longer than any other.
    """
    rows, columns = series.shape
    last = np.full(columns, -1)
    for stop in range(rows + 1):
        for column in range(columns):
            if stop < rows and np.isnan(series[stop, column]):
                continue
            start, last[column] = last[column], stop
            inside = start >= 0 and stop < rows
            if stop - start == 1 or (stop - start - 1 if inside else rows) > longest:
                continue
            level = series[start, column] if start >= 0 else 0.0
            for row in range(start + 1, stop):
                level += steps[row - 1, column] if row else 0.0
                series[row, column] = level
            if stop < rows:
                left = series[stop, column] - level - steps[stop - 1, column]
                for row in range(start + 1, stop):
                    gone, whole = places[row] - places[start], places[stop] - places[start]
                    series[row, column] += left * gone / whole if inside else left


@subroutine()
def _invert_part(matrix: Floats, picks: NDArray[np.int64], count: int, inverse: Floats) -> None:
    """Gauss-Jordan in place; a positive definite matrix needs no pivoting."""
    for row in range(count):
        for column in range(count):
            inverse[row, column] = matrix[picks[row], picks[column]]
    for pivot in range(count):
        scale, inverse[pivot, pivot] = 1.0 / inverse[pivot, pivot], 1.0
        for column in range(count):
            inverse[pivot, column] *= scale
        for row in range(count):
            if row != pivot:
                factor, inverse[row, pivot] = inverse[row, pivot], 0.0
                for column in range(count):
                    inverse[row, column] -= factor * inverse[pivot, column]
