"""Generalised least squares of many ramps at once, under white noise plus AR(1) wander.

A Kalman filter whitens the columns. Its adjoint then gives every ramp's inner product with
them from two running sums, so a ramp costs about as much as one row.
"""

import numpy as np
from numpy.typing import NDArray

from spanwatch_kernels.jit import kernel

Floats = NDArray[np.float64]

TINY = 1e-13  # Share of a column's energy below which it is rounding error.
_KEEP, _GAIN, _WEIGHT, _PROFILE = range(4)
_FLAGS = ("reassoc", "contract", "nsz")


@kernel()
def _filter(times: Floats, memory: float, variance: float, steps: Floats) -> float:
    """Fill in the filter's steps, and return the log determinant of the covariance."""
    uncertain, log_determinant = variance, 0.0
    for row in range(len(times)):
        keep = np.exp((times[row] - times[row + 1]) / memory) if row + 1 < len(times) else 0.0
        gain = uncertain / (uncertain + 1.0)
        steps[row, _KEEP], steps[row, _GAIN], steps[row, _WEIGHT] = keep, gain, np.sqrt(1.0 - gain)
        log_determinant += np.log(uncertain + 1.0)
        uncertain = keep * keep * gain + variance * (1.0 - keep * keep)
    return log_determinant


@kernel(fastmath=_FLAGS)
def _whiten(table: Floats, steps: Floats, work: Floats) -> None:
    level = np.zeros(len(work))
    for row in range(len(table)):
        keep, gain, weight = steps[row, _KEEP], steps[row, _GAIN], steps[row, _WEIGHT]
        for column in range(len(level)):
            surprise = table[row, column + 2] - level[column]
            work[column, row] = weight * surprise
            level[column] = keep * (level[column] + gain * surprise)


@kernel(fastmath=_FLAGS, inline=True)
def _dot(one: Floats, other: Floats, rows: int) -> float:
    total = 0.0
    for row in range(rows):
        total += one[row] * other[row]
    return total


@kernel(fastmath=_FLAGS)
def _project(work: Floats, rows: int, terms: int, energy: Floats) -> tuple[float, int]:
    """Gram-Schmidt on the first `terms` columns, which then leave the others.

    An identity matrix rides below the rows, and ends as minus the coefficients.
    Returns the log determinant and the rank of the terms' Gram matrix.
    """
    for column in range(len(work)):
        for term in range(terms):
            work[column, rows + term] = column == term
        energy[column] = _dot(work[column], work[column], rows)
    log_determinant, rank = 0.0, 0
    for term in range(terms):
        unit = work[term]
        left = _dot(unit, unit, rows)
        scale = 0.0
        if left > 1e3 * TINY * energy[term]:
            scale, log_determinant, rank = left**-0.5, log_determinant + np.log(left), rank + 1
        for row in range(len(unit)):
            unit[row] *= scale
        for column in range(term + 1, len(work)):
            other = work[column]
            along = _dot(unit, other, rows)
            for row in range(len(unit)):
                other[row] -= along * unit[row]
    for column in range(terms, len(work)):
        energy[column] = _dot(work[column], work[column], rows) + TINY * energy[column] + 1e-200
    return log_determinant, rank


@kernel(fastmath=_FLAGS)
def _tail_sums(times: Floats, steps: Floats, work: Floats, tails: Floats, rest: Floats) -> None:
    """From each row on: the sums of profile · V⁻¹·column, plain and times the time, in `tails`.

    `rest` gives the energy of the whitened profile from that row on, as a quadratic in how far
    the filter's level lags behind it.
    """
    carried = np.zeros(len(work))
    for row in range(len(times) - 1, -1, -1):
        keep, gain, weight = steps[row, _KEEP], steps[row, _GAIN], steps[row, _WEIGHT]
        profile = steps[row, _PROFILE]
        for column in range(len(work)):
            solved = weight * work[column, row] + gain * keep * carried[column]
            carried[column] = keep * carried[column] - solved
            tails[0, row, column] = tails[0, row + 1, column] + solved * profile
            tails[1, row, column] = tails[1, row + 1, column] + solved * profile * times[row]
        slope, leak = keep * (1.0 - gain), steps[row + 1, _PROFILE] - keep * profile
        square, linear, constant = rest[row + 1, 0], rest[row + 1, 1], rest[row + 1, 2]
        rest[row, 0] = weight * weight + square * slope * slope
        rest[row, 1] = slope * (2.0 * square * leak + linear)
        rest[row, 2] = constant + leak * (square * leak + linear)


@kernel(fastmath=_FLAGS, inline=True)
def _ramp_energy(
    times: Floats, steps: Floats, rest: Floats, ramp: Floats, first: int, stop: int
) -> float:
    level, energy, slope = 0.0, 0.0, 1.0 / (ramp[1] - ramp[0])
    for row in range(first, stop):
        surprise = (times[row] - ramp[0]) * slope * steps[row, _PROFILE] - level
        energy += (steps[row, _WEIGHT] * surprise) ** 2
        level = steps[row, _KEEP] * (level + steps[row, _GAIN] * surprise)
    lag = steps[stop, _PROFILE] - level
    return float(energy + lag * (lag * rest[stop, 0] + rest[stop, 1]) + rest[stop, 2])


@kernel(fastmath=_FLAGS)
def fit_ramps(
    table: Floats,
    ramps: Floats,
    rows_of: NDArray[np.int64],
    noises: Floats,
    coefficients: Floats,
    fits: Floats,
    deviance: Floats,
) -> None:
    """Fit each series with the terms alone, and with the terms and each ramp in turn.

    `table` holds the times, a profile, the terms and the series. A ramp rises from 0 at its start
    to 1 at its end, and multiplies the profile;
    `rows_of` holds the first rows past its start and at its end. Each fit takes the likeliest of
    `noises`, rows of (memory, wander variance over white variance). Fills the (terms, series)
    `coefficients` without a ramp, and `fits` (3, ramps, series): the likelihood ratio statistic,
    the ramp's height and its variance. A ramp that the terms explain has infinite variance.
    `deviance` is −2 log likelihood without a ramp, up to a constant; it compares sets of terms.
    """
    rows, (terms, series) = len(table), coefficients.shape
    times, steps = np.empty(rows), np.zeros((rows + 1, 4))
    for row in range(rows):
        times[row], steps[row, _PROFILE] = table[row, 0], table[row, 1]
    work = np.empty((terms + series, rows + terms))
    tails, rest = np.zeros((2, rows + 1, terms + series)), np.zeros((rows + 1, 3))
    energy, inner = np.empty(terms + series), np.empty(terms + series)
    least, freedom = np.full(series, np.inf), 1
    misfit, height, variance = fits[0], fits[1], fits[2]
    for ramp in range(len(ramps)):
        for one in range(series):
            misfit[ramp, one], height[ramp, one], variance[ramp, one] = 1e300, 0.0, np.inf
    for noise in noises:
        log_determinant = _filter(times, noise[0], noise[1], steps)
        _whiten(table, steps, work)
        of_terms, rank = _project(work, rows, terms, energy)
        freedom = max(rows - rank, 2)
        penalty = np.exp((log_determinant + of_terms) / freedom)
        for one in range(series):
            if penalty * energy[terms + one] < least[one]:
                least[one] = penalty * energy[terms + one]
                deviance[one] = rows * np.log(energy[terms + one]) + log_determinant
                for term in range(terms):
                    coefficients[term, one] = -work[terms + one, rows + term]
        _tail_sums(times, steps, work, tails, rest)
        for ramp in range(len(ramps)):
            first, stop, start = rows_of[ramp, 0], rows_of[ramp, 1], ramps[ramp, 0]
            slope = 1.0 / (ramps[ramp, 1] - start)
            for column in range(len(inner)):
                plain = tails[0, first, column] - tails[0, stop, column]
                timed = tails[1, first, column] - tails[1, stop, column]
                inner[column] = (timed - start * plain) * slope + tails[0, stop, column]
            whole = _ramp_energy(times, steps, rest, ramps[ramp], first, stop)
            own = whole - _dot(inner, inner, terms)
            if own <= 1e-7 * whole:
                continue
            share = 1.0 / own
            for one in range(series):
                total, along = energy[terms + one], inner[terms + one]
                left = max(total - along * along * share, TINY * total)
                if penalty * left < misfit[ramp, one]:
                    misfit[ramp, one], height[ramp, one] = penalty * left, along * share
                    variance[ramp, one] = left * share / (freedom - 1)
    for ramp in range(len(ramps)):
        for one in range(series):
            misfit[ramp, one] = (freedom - 1.5) * np.log(max(least[one] / misfit[ramp, one], 1.0))
