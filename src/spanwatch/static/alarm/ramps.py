"""Ramps, the one shape of every finding, and their fit to the channels.

A ramp rises from 0 at its start to 1 at its end; times are in blocks. A step is a ramp one
block long, and a trend is a long one.
"""

from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers, read_only
from spanwatch_kernels import ramps as kernels

# For each memory of the wander, in spacings: its variance per spacing over the white variance.
_GROWTHS = {
    1.5: (0.003, 0.5, 30.0),
    6.0: (0.06, 0.4, 2.5, 30.0),
    24.0: (0.002, 0.01, 0.06, 0.4, 2.5, 30.0),
    96.0: (0.001, 0.01, 0.06, 0.4, 2.5, 30.0),
    384.0: (0.0003, 0.01, 0.4, 30.0),
}
_SPARE_ROWS = 6
NO_RAMPS = np.empty((0, 2))


class Design(NamedTuple):
    """What a fit needs besides the series. `uses` (terms, channels) says which terms apply."""

    times: Floats
    terms: Floats
    uses: Booleans
    noises: Floats


class Fit(NamedTuple):
    """Each ramp's fit to each channel, and the residual and coefficients without any ramp.

    `ratio` is twice the log likelihood ratio. `variance` is infinite where nothing can be said.
    """

    ratio: Floats
    height: Floats
    variance: Floats
    residual: Floats
    coefficients: Floats
    deviance: Floats


def is_step(ramps: Floats) -> Booleans:
    """Which ramps rise within a block."""
    return np.asarray(np.ptp(ramps, axis=-1) <= 1.5)


def rising(times: Floats, ramps: Floats) -> Floats:
    """(times, ramps): how far each ramp has risen."""
    starts, ends = np.reshape(ramps, (-1, 2)).T
    return np.asarray(((times[:, None] - starts) / (ends - starts)).clip(0.0, 1.0))


def shapes(times: Floats, ramps: Floats) -> Floats:
    """`rising`, then a term for each step's own block, which holds an uncertain share of it."""
    ends = ramps[is_step(ramps), 1]
    split = np.unique(np.floor(np.r_[ends - 0.1, ends + 0.1]))
    return np.hstack([rising(times, ramps), times[:, None] == split])


def rows_of(times: Floats, ramps: Floats) -> Integers:
    """(ramps, 2): the first row past each ramp's start, and the first where it has fully risen."""
    starts, ends = np.reshape(ramps, (-1, 2)).T
    return np.column_stack([np.searchsorted(times, starts, "right"), np.searchsorted(times, ends)])


def noise_models(spacing: float, rows: int) -> Floats:
    """The (memory, variance ratio) pairs among which each fit chooses.

    Wander is what comes back within the record, so a longer memory than that is not offered,
    unless the record is too short to show what comes back.
    """
    return np.array(
        [
            (memory * spacing, growth / -np.expm1(-2.0 / memory))
            for memory, growths in _GROWTHS.items()
            for growth in growths
            if memory <= (max(24.0, rows / 6.0) if rows >= 60 else 96.0)
        ]
    )


def fit_ramps(
    design: Design,
    series: Floats,
    ramps: Floats,
    left_out: Booleans | bool = False,
    profile: Floats | None = None,
) -> Fit:
    """Fit `series` (blocks, channels) by generalised least squares, with and without each ramp.

    Each ramp is multiplied by `profile`. Values that are NaN or `left_out` take no part.
    """
    times, terms, uses, noises = design
    ramps = read_only(np.ascontiguousarray(ramps))
    shared = np.column_stack([times, np.ones(len(times)) if profile is None else profile])
    fits = np.zeros((3, len(ramps), series.shape[1]))
    fits[2] = np.inf
    coefficients, deviance = np.zeros(uses.shape), np.full(series.shape[1], np.nan)
    unused = left_out | np.isnan(series)
    alike: dict[bytes, list[int]] = {}
    for channel, key in enumerate(np.vstack([unused, uses]).T):
        alike.setdefault(key.tobytes(), []).append(channel)
    for channels in alike.values():
        rows, used = ~unused[:, channels[0]], uses[:, channels[0]]
        if rows.sum() < used.sum() + _SPARE_ROWS:
            coefficients[:, channels] = np.nan
            continue
        table = np.ascontiguousarray(np.hstack([shared, terms[:, used], series[:, channels]])[rows])
        found = np.zeros((used.sum(), len(channels)))
        fitted, misfit = np.empty((3, len(ramps), len(channels))), np.empty(len(channels))
        kernels.fit_ramps(table, ramps, rows_of(times[rows], ramps), noises, found, fitted, misfit)
        deviance[channels] = misfit
        coefficients[np.flatnonzero(used)[:, None], channels], fits[:, :, channels] = found, fitted
    return Fit(fits[0], fits[1], fits[2], series - terms @ coefficients, coefficients, deviance)
