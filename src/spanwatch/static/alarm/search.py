"""The search for ramps: take the most surprising one, check that it lasts, and look again."""

from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm.averaging import DAY
from spanwatch.static.alarm.departures import follow
from spanwatch.static.alarm.model import Model
from spanwatch.static.alarm.ramps import Fit, rows_of
from spanwatch.static.alarm.series import runs
from spanwatch.static.alarm.shifts import attribute
from spanwatch.static.alarm.significance import log_chance, roughness, smoothness

_MOST_ROUNDS = 60
_LONGEST_CHANGE = 45.0  # Blocks. What takes longer is a trend.
_STEP_SHARE, _GRADUAL_SHARE = 0.7, 0.075  # Of the false-alarm rate; the latter for each width.
FACTOR_DISCOUNT = 2.5  # Weather has heavier tails than sensor noise.
_PLAUSIBLE = 3.0  # Log likelihood within which another onset is as good as the best.
_SIMPLER = 2.5  # Log likelihood by which a ramp must beat a step.


class Found(NamedTuple):
    """A significant ramp, the range of its start, and each channel's height and variance."""

    ramp: Floats
    earliest: float
    latest: float
    log_p: float
    height: Floats
    variance: Floats
    is_trend: bool


class Search:
    """Ramps whose p-value, over `horizon` blocks' worth of tries, is under `level`."""

    def __init__(self, model: Model, level: float, horizon: float | None = None) -> None:
        self.model, self.log_level = model, float(np.log(level))
        self.horizon = len(model.times) if horizon is None else horizon
        scaled = model.times[-1] / 4 if model.grid.block < DAY else np.inf
        self.longest_change = max(
            min(_LONGEST_CHANGE * model.spacing**0.0, scaled), 2.0 * model.spacing
        )

    def run(self) -> list[Found]:
        """Everything found, oldest first. Ramps that the model already holds are judged too."""
        model, candidates = self.model, self._candidates()
        for _ in range(_MOST_ROUNDS):
            best = self._best(candidates)
            if best is None:
                break
            found, fit = self._refined(candidates[best])
            if found.is_trend and self._is_season(candidates):
                continue
            if found.is_trend or self._lasts(found, fit.residual):
                model.adopt(np.vstack([model.found, found.ramp]))
                model.review_departures()
            slack = max(np.ptp(candidates[best]) / 2, 2.0 * model.spacing)
            candidates = candidates[(np.abs(candidates - candidates[best]) > slack).any(axis=1)]
        return sorted(self._settled(), key=lambda found: float(found.ramp[0]))

    def _settled(self) -> list[Found]:
        """Judge each ramp again beside all the others, dropping those that no longer stand."""
        model = self.model
        settled: list[Found] = []
        while len(settled) < len(model.found):
            index = len(settled)
            found, fit = self._refined(model.found[index], without=index)
            if found.log_p <= self.log_level and (
                found.is_trend or self._lasts(found, fit.residual)
            ):
                settled.append(found)
                model.adopt(np.vstack([model.found[:index], found.ramp, model.found[index + 1 :]]))
            else:
                settled = []
                model.adopt(np.delete(model.found, index, axis=0))
        return settled

    def _candidates(self) -> Floats:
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

    def is_trend(self, ramps: Floats) -> Booleans:
        """Which ramps are too slow to be changes."""
        return np.asarray(ramps[..., 1] - ramps[..., 0] > self.longest_change)

    def log_tries(self, ramps: Floats) -> Floats:
        """The log of how many ramps like each were tried, over their share of the rate."""
        width = (ramps[:, 1] - ramps[:, 0]) / self.model.spacing
        gradual = 3.0 * self.horizon / width / _GRADUAL_SHARE
        tries = np.where(width > 1.5, gradual, 1.5 * self.horizon / _STEP_SHARE)
        return np.log(np.where(self.is_trend(ramps), 3.0 * self.horizon / width, tries))

    def discounts(self, ramps: Floats, fit: Fit) -> Floats:
        """(ramps, channels): by how much each likelihood ratio overstates the evidence."""
        model = self.model
        residual = np.where(model.left_out, np.nan, fit.residual)
        discount = roughness(residual, rows_of(model.times, ramps))
        discount[ramps[:, 1] - ramps[:, 0] > 1.5 * model.spacing] *= smoothness(residual)
        discount[:, model.sensors :] *= FACTOR_DISCOUNT
        if not model.seasonal:  # A shared factor's slow movement is the season's.
            discount[self.is_trend(ramps), model.sensors :] = np.inf
        return discount

    def _chance(self, ramps: Floats, fit: Fit) -> tuple[Floats, Floats]:
        """Each ramp's own log p-value, and the variances of its heights, both discounted."""
        discount = self.discounts(ramps, fit)
        variance = fit.variance * discount
        counted = 1.0 * np.isfinite(variance)
        return log_chance(fit.ratio / discount, counted, self.model.mixing.correlation), variance

    def _best(self, candidates: Floats) -> int | None:
        chance = self._chance(candidates, self.model.fit(candidates))[0]
        significant = chance + self.log_tries(candidates) <= self.log_level
        simpler = _SIMPLER * (np.ptp(candidates, axis=1) > 1.5)
        return (
            int(np.where(significant, chance + simpler, np.inf).argmin())
            if significant.any()
            else None
        )

    def _refined(self, ramp: Floats, without: int | None = None) -> tuple[Found, Fit]:
        nearby = self._nearby(ramp)
        fit = self.model.fit(nearby, without)
        chance, variance = self._chance(nearby, fit)
        # Of equally good onsets, as across one sensor's gap, the last has the first new reading.
        best = int(np.flatnonzero(chance <= chance.min() + 1e-6)[-1])
        plausible = nearby[chance <= chance[best] + _PLAUSIBLE]
        log_p = float(chance[best] + self.log_tries(nearby[[best]])[0])
        is_trend = bool(self.is_trend(nearby[best]))
        variance = np.where(
            np.isfinite(variance[best]), variance[best], fit.variance[best] * FACTOR_DISCOUNT
        )
        span = float(plausible[:, 0].min()), float(plausible[:, 1].max())
        return Found(nearby[best], *span, log_p, fit.height[best], variance, is_trend), fit

    def _nearby(self, ramp: Floats) -> Floats:
        times, width = self.model.times, ramp[1] - ramp[0]
        if width <= 1.5:
            row = int(np.searchsorted(times, ramp[1]))
            within = np.arange(0.0, 1.0, 0.125 if self.model.spacing == 1 else 1.0)
            ends = (times[max(row - 8, 1) : row + 9, None] + within).ravel()
            ends = np.union1d(ends[ends <= times[-1]], times[1:])
            ends = ends[np.abs(np.searchsorted(times, ends) - row) <= 3 * self.model.hold + 30]
            return np.column_stack([ends - 1.0, ends])
        moves = np.linspace(-0.4, 0.4, 13) * width
        ramps = (ramp + np.stack(np.meshgrid(moves, moves), axis=-1).reshape(-1, 2)).clip(
            0.0, times[-1]
        )
        return np.asarray(ramps[np.ptp(ramps, axis=1) > 1.5])

    def _is_season(self, candidates: Floats) -> bool:
        """Where nothing else accounts for the season, let it explain a trend if it can."""
        model = self.model
        if model.explains_season or model.years < 0.5:
            return False
        model.seasonal = True
        trends = candidates[self.is_trend(candidates)]
        model.seasonal = bool(
            self._chance(trends, model.fit(trends))[0].min() > self.log_level - 2.0
        )
        return model.seasonal

    def _lasts(self, found: Found, residual: Floats) -> bool:
        """Follow the record along the ramp's direction, and leave out a departure that returns."""
        model = self.model
        weights = direction(found)
        usable = ~(np.isnan(residual) | model.left_out)
        whole = weights @ found.height
        present = usable @ (weights * found.height)
        progress = (
            np.where(usable, residual, 0.0)
            @ weights
            / np.where(present > 0.5 * whole, present, np.nan)
        )
        lasting, away = follow(progress, *rows_of(model.times, found.ramp)[0], model.reach)
        if away.any():
            rows = slice(runs(away)[0].start, runs(away)[-1].stop)
            sign = -1.0 if rows.start < rows_of(model.times, found.ramp)[0, 0] else 1.0
            model.reject(rows, attribute(model.mixing, sign * found.height, found.variance))
        return lasting


def direction(found: Found) -> Floats:
    """The weights of the channels that show a ramp best; those that barely do are left out."""
    evidence = found.height**2 / found.variance
    shown = np.clip(1.0 - 1.0 / evidence.clip(1e-9), 0.0, None)
    return np.asarray(shown * found.height / found.variance)
