"""From a movement of the channels to the shifts of the sensors."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm.channels import Mixing

_CLEAR = 3.0


class Shifts(NamedTuple):
    """Each sensor's shift and its standard deviation. `clear` lists the clearest first."""

    size: Floats
    uncertainty: Floats
    clear: Integers
    single: bool


def whitened(mixing: Mixing, height: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The channels' movement, and (channels, sensors) each sensor's pattern, in white noise."""
    known = np.isfinite(variance) & np.isfinite(height)
    # Channels are fitted apart, so their errors do not cancel as exactly as their noise does.
    correlation = 0.9 * mixing.correlation[np.ix_(known, known)] + 0.1 * np.eye(known.sum())
    scale = np.sqrt(variance[known] + (0.005 * height[known]) ** 2)
    both = np.column_stack([height[known], mixing.patterns.T[known]]) / scale[:, None]
    both = np.linalg.solve(np.linalg.cholesky(correlation), both)
    return both[:, 0], both[:, 1:]


def attribute(mixing: Mixing, height: Floats, variance: Floats) -> Shifts:
    """The shifts that explain the channels' `height`, with few sensors where that fits.

    A shift that mimics the weather cannot be told from it, so the data alone do not settle the
    answer: a heavy-tailed prior does, and the uncertainty includes what it leaves open.
    """
    moved, patterns = whitened(mixing, height, variance)
    read = np.isfinite(variance[: mixing.sensors]) | _stands_in(mixing, variance)
    unit = 1.0 / np.linalg.norm(patterns[:, read], axis=0).clip(1e-100)
    patterns = patterns[:, read] * unit
    alone = patterns.T @ moved
    best = int(np.abs(alone).argmax())
    single = bool(moved @ moved - alone[best] ** 2 <= chdtri(max(len(unit) - 1, 1), 0.005))
    gram, prior = (
        patterns.T @ patterns,
        np.full(len(unit), 1.0 if single else alone[best] ** 2 + 1.0),
    )
    prior[best] = 100.0 * alone[best] ** 2 + 1.0 if single else prior[best]
    for _ in range(1 if single else 12):
        covariance = np.linalg.inv(gram + np.diag(1.0 / prior))
        size = covariance @ alone
        prior = size**2 + covariance.diagonal() * 0.5 + 0.02 * np.mean(size**2) + 1e-3
    spread = np.sqrt(covariance.diagonal().clip(1.0))
    clearness = np.abs(size) / spread
    order = np.argsort(-clearness, kind="stable")
    clear = np.array([best]) if single else order[: max(int((clearness > _CLEAR).sum()), 2)]
    shifts = np.full((2, mixing.sensors), np.nan)
    shifts[:, read] = size * unit, spread * unit
    return Shifts(shifts[0], shifts[1], np.flatnonzero(read)[clear], single)


def _stands_in(mixing: Mixing, variance: Floats) -> np.ndarray:
    """Where only factors were read, every sensor may have a part in them."""
    return np.full(mixing.sensors, not np.isfinite(variance[: mixing.sensors]).any())
