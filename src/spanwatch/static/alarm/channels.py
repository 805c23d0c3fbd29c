"""Sensors recast as channels: each sensor's own part, and the factors that they share."""

from dataclasses import dataclass

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.series import robust_scale


@dataclass(frozen=True)
class Mixing:
    """How channels are made of sensors. A channel's increments have a variance of about one.

    weights: (sensors, channels). Channel i < sensors is sensor i less what the others predict of
        it; the rest are factors, the strongest first.
    correlation: of the channels' increments.
    borrows: which sensors' channels draw on the other sensors.
    shares: how much of an independent channel each sensor's own is worth.
    """

    weights: Floats
    correlation: Floats
    borrows: Booleans
    shares: Floats

    @classmethod
    def of(cls, precision: Floats, residuals: Floats, lenders: Booleans) -> "Mixing":
        """From the inverse covariance of the increments of `residuals`, which have no holes.

        Only `lenders` explain other sensors: a long hole cannot be filled well enough for that.
        """
        covariance = np.linalg.inv(precision)
        among = np.linalg.inv(covariance[np.ix_(lenders, lenders)])
        own = np.eye(len(covariance))
        own[np.ix_(lenders, lenders)] = among / among.diagonal()
        own[np.ix_(lenders, ~lenders)] = -among @ covariance[np.ix_(lenders, ~lenders)]
        scale = np.sqrt(among.diagonal())
        inverse_variances, directions = np.linalg.eigh(among / np.outer(scale, scale))
        shared = directions[:, inverse_variances < 1.0 / tuning.FACTOR]
        factors = np.zeros((len(own), shared.shape[1]))
        factors[lenders] = among / scale @ shared
        lag = min(tuning.SLOW_LAG, len(residuals) // 4)
        slow = residuals[lag:] - residuals[:-lag]
        alone, together = (np.median(np.abs(moves), axis=0) for moves in (slow, slow @ own))
        borrows = alone > tuning.WORTH_BORROWING * together
        own = np.where(borrows, own, np.eye(len(own)))
        weights = np.hstack([own, factors]) if borrows.any() else own
        weights /= np.sqrt(np.einsum("ij,ij->j", covariance @ weights, weights).clip(1e-300))
        correlation = weights.T @ covariance @ weights
        shares = _shares(correlation[: len(own), : len(own)], slow @ own, lag)
        return cls(weights, correlation, borrows, shares)

    @property
    def mixes(self) -> Booleans:
        """Which channels hold more than one sensor."""
        return np.asarray(np.r_[self.borrows, np.ones(self.weights.shape[1] - self.sensors, bool)])

    @property
    def sensors(self) -> int:
        """How many there are."""
        return len(self.weights)


def _shares(fast_correlation: Floats, slow_moves: Floats, lag: int) -> Floats:
    """Channels count as one as far as they move together, from block to block or slowly."""
    tamed = slow_moves - np.median(slow_moves, axis=0)
    tamed = (tamed / robust_scale(tamed)).clip(-2.0, 2.0)
    tamed /= np.linalg.norm(tamed, axis=0).clip(1e-100)
    by_chance = (len(fast_correlation) - 1) * lag / len(slow_moves) / 2.0
    slow = ((tamed.T @ tamed) ** 2).sum(axis=0) - by_chance
    return np.asarray(1.0 / np.maximum((fast_correlation**2).sum(axis=0), slow))
