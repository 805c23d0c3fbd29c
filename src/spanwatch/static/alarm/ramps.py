"""Ramps, the one shape of every finding, and their fit to the channels.

A ramp rises from 0 at its start to 1 at its end; times are in blocks. A step is a ramp one
block long, and a trend is a long one.
"""

from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, read_only
from spanwatch_kernels import ramps as kernels

# Memory in spacings of the blocks, and the wander's variance per spacing over the white variance.
_NOISES = np.array(
    [
        *((1.5, growth) for growth in (0.003, 0.5, 30.0)),
        *((6.0, growth) for growth in (0.06, 0.4, 2.5, 30.0)),
        *((24.0, growth) for growth in (0.01, 0.06, 0.4, 2.5, 30.0)),
        *((200.0, growth) for growth in (0.001, 0.01, 0.06, 0.4, 2.5, 30.0)),
    ]
)
_SPARE_ROWS = 6


class Fit(NamedTuple):
    """Each ramp's fit to each channel, and the (blocks, channels) residual without any.

    `ratio` is twice the log likelihood ratio. `variance` is infinite where nothing can be said.
    """

    ratio: Floats
    height: Floats
    variance: Floats
    residual: Floats


def rising(times: Floats, ramps: Floats) -> Floats:
    """(times, ramps): how far each ramp has risen."""
    starts, ends = np.reshape(ramps, (-1, 2)).T
    return np.asarray(((times[:, None] - starts) / (ends - starts)).clip(0.0, 1.0))


def rows_of(times: Floats, ramps: Floats) -> np.ndarray:
    """(ramps, 2): the first row past each ramp's start, and the first where it has fully risen."""
    starts, ends = np.reshape(ramps, (-1, 2)).T
    return np.column_stack([np.searchsorted(times, starts, "right"), np.searchsorted(times, ends)])


def noise_models(spacing: float) -> Floats:
    """The (memory, variance ratio) pairs among which each fit chooses."""
    memory, growth = _NOISES.T
    return np.column_stack([memory * spacing, growth / -np.expm1(-2.0 / memory)])


def fit_ramps(
    times: Floats,
    series: Floats,
    left_out: Booleans,
    terms: Floats,
    uses: Booleans,
    ramps: Floats,
    noises: Floats,
) -> Fit:
    """Fit `series` (blocks, channels) by generalised least squares, with and without each ramp.

    `uses` (terms, channels) says which of `terms` explain each channel. NaN is left out.
    """
    fits = np.zeros((3, len(ramps), series.shape[1]))
    fits[2] = np.inf
    coefficients = np.zeros(uses.shape)
    unused = left_out | np.isnan(series)
    alike: dict[bytes, list[int]] = {}
    for channel, key in enumerate(np.vstack([unused, uses]).T):
        alike.setdefault(key.tobytes(), []).append(channel)
    for channels in alike.values():
        rows, used = ~unused[:, channels[0]], uses[:, channels[0]]
        if rows.sum() < used.sum() + _SPARE_ROWS:
            coefficients[:, channels] = np.nan
            continue
        columns = np.ascontiguousarray(np.hstack([terms[:, used], series[:, channels]])[rows])
        found, fitted = np.zeros((used.sum(), len(channels))), fits[:, :, channels].copy(order="C")
        ramps = read_only(np.ascontiguousarray(ramps))
        places = np.ascontiguousarray(rows_of(times[rows], ramps))
        kernels.fit_ramps(times[rows], columns, ramps, places, noises, found, fitted)
        coefficients[np.ix_(used, channels)], fits[:, :, channels] = found, fitted
    return Fit(fits[0], fits[1], fits[2], series - terms @ coefficients)
