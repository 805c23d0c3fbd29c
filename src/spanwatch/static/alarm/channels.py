"""Sensors recast as channels: each sensor's own part, and the factors that they share."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm.relations import bridge_holes, learn_precision, own_parts
from spanwatch.static.alarm.series import (
    fill_conditionally,
    interpolated,
    robust_scale,
    running_medians,
)

_FACTOR, _STRONG_FACTOR = 3.0, 25.0  # Variance, over that of the sensors' own parts.
_LEAST_INFORMATION = 0.3
_SLOW_LAG, _WORTH = 12, 1.15
_SUDDEN = 1e6


@dataclass(frozen=True)
class Mixing:
    """How channels are made of sensors. A channel's increments have a variance of about one.

    weights: (columns, channels), sensors' rows then loads'. Channel i < sensors is sensor i less
        what the others predict of it; the rest are factors, the strongest first.
    borrowed: per channel, the share of its sensor's variance that the other sensors explain.
    """

    precision: Floats
    weights: Floats
    correlation: Floats
    sensors: int
    strong_factors: int
    borrowed: Floats

    @classmethod
    def learn(cls, values: Floats, sensors: int) -> "Mixing":
        """From block means of sensors, then loads."""
        return cls.of(learn_precision(values), sensors)

    @classmethod
    def of(cls, precision: Floats, sensors: int) -> "Mixing":
        """From the inverse covariance of the increments."""
        scale = np.sqrt(precision.diagonal()[:sensors])
        given_loads = precision[:sensors, :sensors] / np.outer(scale, scale)
        inverse_variances, directions = np.linalg.eigh(given_loads)
        inverse_variances = inverse_variances.clip(1e-14)
        factors = int((inverse_variances < 1.0 / _FACTOR).sum())
        scores = directions[:, :factors] / np.sqrt(inverse_variances[:factors])
        mixes = np.hstack([np.eye(sensors), scores])
        return cls(
            precision=precision,
            weights=precision[:, :sensors] / scale @ mixes,
            correlation=mixes.T @ given_loads @ mixes,
            sensors=sensors,
            borrowed=np.r_[
                1.0 - 1.0 / (directions**2 @ (1.0 / inverse_variances)), np.zeros(factors)
            ].clip(0.0),
            strong_factors=int((inverse_variances < 1.0 / _STRONG_FACTOR).sum()),
        )

    def pruned(self, filled: Floats, terms: Floats) -> "Mixing":
        """Let a sensor stand alone where the others bring it more slow wander than they remove.

        `terms` are the loads and cycles that will explain the channels besides.
        """
        sensors, covariance = self.sensors, np.linalg.inv(self.precision)
        on_loads = np.linalg.solve(covariance[sensors:, sensors:], covariance[sensors:, :sensors])
        alone = np.vstack([np.eye(sensors), -on_loads])
        together = self.weights[:, :sensors] / self.weights.diagonal()[:sensors]
        lag = min(_SLOW_LAG, len(filled) // 4)
        slow, causes = filled[lag:] - filled[:-lag], terms[lag:] - terms[:-lag]
        slow = slow[:, :sensors] - causes @ np.linalg.lstsq(causes, slow[:, :sensors])[0]
        stands_alone = robust_scale(slow) < _WORTH * robust_scale(slow @ together[:sensors])
        alone /= np.sqrt(np.einsum("ij,ij->j", covariance @ alone, alone))
        which, weights, borrowed = (
            np.flatnonzero(stands_alone),
            self.weights.copy(),
            self.borrowed.copy(),
        )
        weights[:, which], borrowed[which] = alone[:, which], 0.0
        correlation = self.correlation.copy()
        correlation[which] = alone[:, which].T @ covariance @ weights
        correlation[:, which] = correlation[which].T
        return replace(self, weights=weights, correlation=correlation, borrowed=borrowed)

    @property
    def patterns(self) -> Floats:
        """(sensors, channels): what a unit shift of each sensor does to the channels."""
        return self.weights[: self.sensors]

    def bridged(self, values: Floats, jumps: ArrayLike) -> Floats:
        """`values` without holes. A hole that holds one of the rows `jumps` closes there."""
        rows = np.arange(len(values))
        places = rows + _SUDDEN * np.searchsorted(np.sort(jumps), rows, side="right")
        filled = bridge_holes(values, self.precision, places)
        if filled is values:
            return values
        # Start from the level around a hole's edges, or one noisy reading would last through it.
        own = own_parts(filled, self.precision)
        level = interpolated(
            running_medians(np.where(np.isnan(values), np.nan, own), 12, 12), places
        )
        excess = np.nan_to_num(
            interpolated(np.where(np.isnan(values), np.nan, own), places) - level
        )
        return np.where(np.isnan(values), filled - excess, values)

    def informed(self, values: Floats) -> Floats:
        """(rows, channels): 1 where the readings inform a channel, NaN where filling would."""
        holes = np.isnan(values)
        flags = np.ones((len(values), self.weights.shape[1]))
        for pattern in {row.tobytes(): row for row in holes[holes.any(axis=1)]}.values():
            spread = fill_conditionally(np.where(pattern, np.nan, 0.0)[None], self.precision)[1]
            lost = np.einsum("ij,ij->j", spread[pattern] @ self.weights, self.weights[pattern])
            flags[np.ix_((holes == pattern).all(axis=1), lost > 1.0 - _LEAST_INFORMATION)] = np.nan
        return flags
