"""The scan: which ramps there are to try, and which of them a model finds most surprising."""

from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm.model import Model
from spanwatch.static.alarm.ramps import Fit, is_step, rising, rows_of
from spanwatch.static.alarm.shifts import Shifts, attribute
from spanwatch.static.alarm.significance import excess_smoothness, log_chance, roughness, smoothness

_LONGEST_CHANGE = 45.0  # Blocks. What takes longer is a trend.
_FEWEST_IN_TREND = 16  # Blocks with readings.
_STEP_SHARE, _GRADUAL_SHARE = 0.7, 0.075  # Of the false-alarm rate; the latter for each width.
_PLAIN = np.log(0.01)
_FACTOR_TREND_DISCOUNT = 3.0
_OVERWHELMING, _OVERWHELMING_A_BLOCK = 40.0, 0.3  # Twice the log likelihood ratio.
_PLAUSIBLE = 3.0  # Log likelihood within which another onset is as good as the best.
_SIMPLER = 2.5  # Log likelihood by which a ramp must beat a step.


class Found(NamedTuple):
    """A ramp, the range of times that it may take up, and each channel's height and variance."""

    ramp: Floats
    earliest: float
    latest: float
    log_p: float
    height: Floats
    variance: Floats
    shifts: Shifts
    is_trend: bool = False
    load_dependent: bool = False
    held: int = 0  # Blocks for which the state before, and the state after, were both seen.

    @property
    def direction(self) -> Floats:
        """The weights of the channels that show the ramp best; those that barely do get none."""
        evidence = self.height**2 / self.variance
        shown = np.clip(1.0 - 1.0 / evidence.clip(1e-9), 0.0, None)
        return np.asarray(shown * self.height / self.variance)


def say_of(ratios: Floats) -> Floats:
    """Each channel's weight in judging a ramp: 1 for those that show it best, down to 0."""
    return np.asarray((2.0 * ratios / (ratios.max() + 1e-9)).clip(max=1.0))


class _Weighed(NamedTuple):
    """Per ramp: its log p-value alone and among all tried, and its heights' variances."""

    chance: Floats
    log_p: Floats
    variance: Floats


class Scan:
    """Ramps whose p-value, over `horizon` blocks' worth of tries, is under `level`."""

    def __init__(self, model: Model, level: float, horizon: float | None = None) -> None:
        self.model, self.log_level = model, float(np.log(level))
        self.horizon = len(model.times) if horizon is None else horizon
        self._longest_change = min(_LONGEST_CHANGE, model.times[-1] / 4)

    def candidates(self) -> Floats:
        """Steps between and within blocks, and ramps of doubling widths."""
        times, last = self.model.times, self.model.times[-1]
        ends = np.r_[times[1:], times[1:-1] + 0.5] if self.model.spacing == 1 else times[1:]
        ramps = [np.column_stack([ends - 1.0, ends]), np.array([[0.0, last]])]
        width = 4.0 * self.model.spacing
        while width < last:
            ends = np.r_[np.arange(last, width, -width / 4), width]
            ramps.append(np.column_stack([ends - width, ends]))
            width *= 2.0
        return np.vstack(ramps)

    def nearby(self, ramp: Floats) -> Floats:
        """A finer grid of ramps like `ramp`."""
        times = self.model.times
        if not is_step(ramp):
            moves = np.linspace(-0.4, 0.4, 13) * np.ptp(ramp)
            ramps = ramp + np.stack(np.meshgrid(moves, moves), axis=-1).reshape(-1, 2)
            ramps = ramps.clip(0.0, times[-1])
            return np.asarray(ramps[~is_step(ramps)])
        row, far = int(np.searchsorted(times, ramp[1])), 3 * self.model.hold + 30
        within = np.arange(0.0, 1.0, 0.125 if self.model.spacing == 1 else 1.0)
        fine = (times[max(row - 8, 1) : row + 9, None] + within).ravel()
        ends = np.union1d(fine[fine <= times[-1]], times[max(row - far, 1) : row + far])
        return np.column_stack([ends - 1.0, ends])

    def is_trend(self, ramps: Floats) -> Booleans:
        """Which ramps are too slow to be changes."""
        rows = np.ptp(rows_of(self.model.times, ramps), axis=-1).reshape(ramps.shape[:-1])
        enough = rows > min(_FEWEST_IN_TREND, len(self.model.times) // 4)
        return np.asarray(enough & (np.ptp(ramps, axis=-1) > self._longest_change))

    def log_tries(self, ramps: Floats) -> Floats:
        """The log of how many ramps like each were tried, over their share of the rate."""
        alike = 3.0 * self.horizon * self.model.spacing / np.ptp(ramps, axis=-1)
        tries = np.where(is_step(ramps), 1.5 * self.horizon / _STEP_SHARE, alike / _GRADUAL_SHARE)
        return np.asarray(np.log(np.where(self.is_trend(ramps), alike, tries)))

    def best(self, ramps: Floats) -> Floats | None:
        """Of the significant `ramps`, the one that fits best."""
        fit = self.model.fit(ramps)
        _, log_p, variance = self._weighed(ramps, fit)
        misfit = self._misfit(fit.ratio, variance)
        misfit = np.where(is_step(ramps), misfit, 0.95 * misfit + _SIMPLER)
        misfit[log_p > self.log_level] = np.inf
        plain = ~self.is_trend(ramps) & (log_p < self.log_level + _PLAIN)
        leader = int(misfit.argmin())
        if plain.any() and self.is_trend(ramps[leader]):
            # A staircase is no trend; but any short ramp explains a part of a true one.
            trend = rising(self.model.times, ramps[leader]) * fit.height[leader]
            beside = self._weighed(ramps[plain], self.model.fit(ramps[plain], less=trend))
            plain[plain] = beside.log_p < self.log_level + _PLAIN
            misfit[~plain & plain.any()] = np.inf
        return ramps[misfit.argmin()] if np.isfinite(misfit).any() else None

    def refined(self, seed: Floats, ramps: Floats, without: int | None = None) -> Found:
        """The likeliest of `ramps` that move as `seed` does, in the model less ramp `without`."""
        ramps = np.vstack([ramps, seed])
        fit = self.model.fit(ramps, without)
        chance, log_p, variances = self._weighed(ramps, fit)
        # Only the seed's own channels have a say, or it would stray to some other event nearby.
        say = say_of(fit.ratio[-1])
        alike = fit.height * fit.height[-1] > 0
        misfit = self._misfit(fit.ratio * say * alike, variances) + log_p - chance
        # Of equally good onsets, as across one sensor's gap, the last has the first new reading.
        best = int(np.where(misfit <= misfit.min() + 1e-6, ramps[:, 1], -np.inf).argmax())
        plausible = ramps[misfit <= misfit[best] + _PLAUSIBLE]
        height, variance = fit.height[best], variances[best]
        variance = np.where(np.isinf(variance), fit.variance[best] * self.model.discount, variance)
        return Found(
            ramps[best],
            earliest=float(plausible[:, 0].min()),
            latest=float(plausible[:, 1].max()),
            log_p=float(log_p[best]),
            height=height,
            variance=variance,
            shifts=attribute(self.model.mixing, height, variance),
            is_trend=bool(self.is_trend(ramps[best])),
        )

    def is_significant(self, ramp: Floats, fit: Fit, excess: float = 1.0) -> bool:
        """Whether one ramp's `fit` passes the test, if its noise is `excess` times the model's."""
        return bool(self._weighed(ramp[None], fit, excess).log_p[0] <= self.log_level)

    def variances(self, ramps: Floats, fit: Fit) -> Floats:
        """(ramps, channels): the variances of the heights, with all discounts."""
        return self._weighed(ramps, fit).variance

    def _weighed(self, ramps: Floats, fit: Fit, excess: float = 1.0) -> _Weighed:
        model, discount = self.model, self._discounts(ramps, fit)
        variance = fit.variance * discount + model.leak
        ratios = np.minimum(fit.ratio / discount, fit.height**2 / variance) / excess
        chance = log_chance(ratios, 1.0 * np.isfinite(variance), model.mixing.correlation)
        return _Weighed(chance, chance + self.log_tries(ramps), variance)

    def _misfit(self, ratios: Floats, variance: Floats) -> Floats:
        """A rank for choosing among ramps, free of the discounts that vary from place to place."""
        counted = 1.0 * np.isfinite(variance)
        return log_chance(ratios / self.model.discount, counted, self.model.mixing.correlation)

    def _discounts(self, ramps: Floats, fit: Fit) -> Floats:
        """(ramps, channels): by how much each likelihood ratio overstates the evidence."""
        model, trends = self.model, self.is_trend(ramps)
        residual = np.where(model.left_out, np.nan, fit.residual)
        discount = roughness(residual, rows_of(model.times, ramps)) * model.discount
        discount[~is_step(ramps) & ~trends] *= smoothness(residual)
        discount[trends] *= excess_smoothness(residual)
        if model.years < 2.0:  # A shared factor's slow movement is mostly the season's.
            discount[trends, model.sensors :] *= _FACTOR_TREND_DISCOUNT
        # A ramp that makes much of all a channel's movement is itself the roughness.
        overwhelming = fit.ratio > _OVERWHELMING + _OVERWHELMING_A_BLOCK * len(model.times)
        return np.where(overwhelming & ~is_step(ramps)[:, None], model.discount, discount)
