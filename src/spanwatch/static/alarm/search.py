"""The search for ramps: take the most surprising one, check that it lasts, and look again."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.core.progress import report_progress
from spanwatch.static.alarm.departures import follow
from spanwatch.static.alarm.model import Departure, Model
from spanwatch.static.alarm.ramps import Fit, rising, rows_of
from spanwatch.static.alarm.response import changed_responses
from spanwatch.static.alarm.jumps import Jump
from spanwatch.static.alarm.averaging import SLOTS
from spanwatch.static.alarm.series import runs
from spanwatch.static.alarm.shifts import Shifts, attribute
from spanwatch.static.alarm.significance import log_chance, roughness, smoothness

_MOST_ROUNDS = 60
_LONGEST_CHANGE = 45.0  # Blocks. What takes longer is a trend.
_STEP_SHARE, _GRADUAL_SHARE = 0.7, 0.075  # Of the false-alarm rate; the latter for each width.
_WALK = 1.5  # The smoothness of a random walk's block means.
_BEATS_SEASON = np.log(0.003)
_JUMP_SHARE = 0.1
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
    shifts: Shifts
    is_trend: bool = False
    load_dependent: bool = False
    held: int = 0  # Blocks for which the state before, and the state after, were both seen.


class _Weighed(NamedTuple):
    """Per ramp: its log p-value alone and among all tried, a rank for choosing, and variances."""

    chance: Floats
    log_p: Floats
    misfit: Floats
    variance: Floats


class Search:
    """Ramps whose p-value, over `horizon` blocks' worth of tries, is under `level`."""

    def __init__(self, model: Model, level: float, horizon: float | None = None) -> None:
        self.model, self.log_level = model, float(np.log(level))
        self.horizon = len(model.times) if horizon is None else horizon
        self.stirring = False  # Whether the last block, alone, departs from the rest.
        self._tried: list[Floats] = []
        self.longest_change = max(min(_LONGEST_CHANGE, model.times[-1] / 4), 2.0 * model.spacing)

    def run(self, jumps: Sequence[Jump]) -> list[Found]:
        """Everything found, oldest first. Ramps that the model already holds are judged too."""
        self._grow()
        others = list(self._jumps(jumps))
        if others:
            self._grow()
        found = self._settled() + others
        return sorted(found + list(self._responses(found)), key=lambda one: float(one.ramp[0]))

    def _grow(self) -> None:
        model, candidates = self.model, self._candidates()
        for attempt in range(_MOST_ROUNDS):
            report_progress("Searching for changes", attempt)
            candidates = self._untried(candidates)
            best = self._best(candidates)
            if best is None:
                break
            found = self._refined(
                self._untried(np.vstack([self._nearby(candidates[best]), candidates[best]]))
            )
            if self._is_season(found):
                continue
            self._tried += [candidates[best], found.ramp]
            if self._followed(found):
                model.adopt(np.vstack([model.found, found.ramp]))
                model.review_departures()
        report_progress("Searching for changes", 1, 1)

    def _untried(self, ramps: Floats) -> Floats:
        for ramp in self._tried:
            slack = max(np.ptp(ramp) / 2, 1.5 * self.model.spacing)
            ramps = ramps[(np.abs(ramps - ramp) > slack).any(axis=1)]
        for start, end in self.model.found[~self.is_trend(self.model.found)]:
            ramps = ramps[(ramps[:, 0] < start - 2.0) | (ramps[:, 1] > end + 2.0)]
        return ramps

    def _jumps(self, jumps: Sequence[Jump]) -> Iterator[Found]:
        """The jumps between slots that last, and that no ramp accounts for."""
        model = self.model
        log_tries = np.log(self.horizon * SLOTS * model.sensors / _JUMP_SHARE)
        for tick, log_chance_alone, shifts, _ in jumps:
            time, log_p = tick / model.grid.block - model.origin, log_chance_alone + log_tries
            if log_p > self.log_level or model.accounts_for(time):
                continue
            ramp = np.array([time - 1.0, time])
            height = np.nan_to_num(shifts.size) @ model.mixing.patterns
            found = Found(ramp, time - 1.0, time, log_p, height, np.ones_like(height), shifts)
            if self._borne_out(found) and (lasting := self._followed(found)):
                model.fix(ramp)
                model.review_departures()
                yield lasting

    def _borne_out(self, jump: Found) -> bool:
        """Whether the blocks' own estimate of a jump is nearer to it than to nothing, or vague."""
        fit = self.model.fit(jump.ramp[None])
        weights = jump.height / fit.variance[0]
        information = weights @ jump.height
        return bool(weights @ fit.height[0] - 0.5 * information > -0.5 * np.sqrt(information))

    def _responses(self, known: Sequence[Found]) -> Iterator[Found]:
        """The changed responses to loads that are not part of a change already `known`."""
        model = self.model
        for response in changed_responses(model, self.log_level):
            sensor, time, earliest, latest = response[:4]
            if any(
                sensor in one.shifts.clear and earliest <= one.latest and one.earliest <= latest
                for one in known
            ):
                continue
            ramp = np.array([time - 1.0, time])
            fit = model.fit(ramp[None])
            size, uncertainty, _, _ = attribute(model.mixing, fit.height[0], fit.variance[0])
            size[sensor], uncertainty[sensor] = response.shift, response.uncertainty
            shifts = Shifts(size, uncertainty, np.array([sensor]), single=True)
            yield Found(
                ramp,
                earliest,
                latest,
                response.log_p,
                fit.height[0],
                fit.variance[0],
                shifts,
                load_dependent=True,
                held=model.hold,
            )

    def _settled(self) -> list[Found]:
        """Judge each ramp again beside all the others, dropping those that no longer stand."""
        model = self.model
        settled: list[Found] = []
        while len(settled) < len(model.found):
            index = len(settled)
            found = self._refined(self._nearby(model.found[index]), without=index)
            if found.log_p <= self.log_level and (lasting := self._followed(found, index)):
                settled.append(lasting)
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
        gradual = (ramps[:, 1] - ramps[:, 0] > 1.5 * model.spacing) & ~self.is_trend(ramps)
        smooth = smoothness(residual)
        discount *= np.where(gradual[:, None], smooth, (smooth / _WALK).clip(1.0))
        discount *= model.weather_discount
        if model.years < 2.0:  # A shared factor's slow movement is the season's.
            discount[self.is_trend(ramps), model.sensors :] = np.inf
        return discount

    def _weighed(self, ramps: Floats, fit: Fit) -> _Weighed:
        mixing, discount = self.model.mixing, self.discounts(ramps, fit)
        ratios = fit.ratio / discount
        variance = fit.variance * discount + self.model.leak
        counted = 1.0 * np.isfinite(variance)
        misfit = log_chance(ratios, counted, mixing.correlation)
        chance = log_chance(
            np.minimum(ratios, fit.height**2 / variance), counted, mixing.correlation
        )
        return _Weighed(chance, chance + self.log_tries(ramps), misfit, variance)

    def _best(self, candidates: Floats) -> int | None:
        weighed = self._weighed(candidates, self.model.fit(candidates))
        significant = weighed.log_p <= self.log_level
        misfit = weighed.misfit + _SIMPLER * (np.ptp(candidates, axis=1) > 1.5)
        return int(np.where(significant, misfit, np.inf).argmin()) if significant.any() else None

    def _refined(self, ramps: Floats, without: int | None = None) -> Found:
        """The likeliest of `ramps`."""
        fit = self.model.fit(ramps, without)
        chance, log_p, misfit, variances = self._weighed(ramps, fit)
        misfit += log_p - chance
        # Of equally good onsets, as across one sensor's gap, the last has the first new reading.
        best = int(np.flatnonzero(misfit <= misfit.min() + 1e-6)[-1])
        plausible = ramps[misfit <= misfit[best] + _PLAUSIBLE]
        height, variance = fit.height[best], variances[best]
        variance = np.where(
            np.isfinite(variance), variance, fit.variance[best] * self.model.weather_discount
        )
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

    def _is_season(self, found: Found) -> bool:
        """Whether the yearly cycle explains a ramp away, in which case the model keeps the cycle."""
        model = self.model
        if model.seasonal or (found.is_trend and (model.has_weather or model.years < 0.5)):
            return False
        model.seasonal = True
        weighed = self._weighed(found.ramp[None], model.fit(found.ramp[None]))
        if found.is_trend:  # The cycle can mimic most of any trend, so it only has to fall short.
            model.seasonal = bool(weighed.chance[0] > _BEATS_SEASON)
        else:
            model.seasonal = bool(weighed.log_p[0] > self.log_level)
        return model.seasonal

    def _followed(self, found: Found, without: int | None = None) -> Found | None:
        """`found`, if it lasts. Otherwise the model leaves out the departure that it is part of."""
        if found.is_trend:
            return found
        model = self.model
        risen = rising(model.times, found.ramp)
        step = risen * found.height
        residual = model.fit(np.empty((0, 2)), without, less=step).residual + step
        usable = model.usable
        for departure in model.departures:
            if _is_a_return(departure, found, risen[departure.rows].mean()):
                usable[departure.rows] = True
        usable &= ~np.isnan(residual)
        weights = direction(found)
        present = usable @ (weights * found.height)
        present[present <= 0.5 * (weights @ found.height)] = np.nan
        progress = np.where(usable, residual, 0.0) @ weights / present
        self.stirring |= bool(risen[-1, 0] and not risen[-2, 0])
        held, away = follow(progress, risen[:, 0], min(model.hold, len(model.times) // 2))
        if away.any():
            rows = slice(runs(away)[0].start, runs(away)[-1].stop)
            sign = 1.0 if risen[rows.start, 0] else -1.0
            shifts = found.shifts._replace(size=sign * found.shifts.size)
            model.reject(Departure(rows, shifts, sign * found.height))
        return found._replace(held=held) if held else None


def _is_a_return(departure: Departure, found: Found, risen: float) -> bool:
    """Whether a departure is a visit to the ramp's other side, like a thaw between two frosts."""
    known = ~np.isnan(departure.height) & np.isfinite(found.variance)
    scale = np.sqrt(found.variance[known])
    moved, ramp = departure.height[known] / scale, found.height[known] / scale
    along = (moved @ ramp) * (-1.0 if risen > 0.5 else 1.0)
    return bool(
        0.6 * (moved @ moved) * (ramp @ ramp) < along**2 and 0 < along < 2.5 * (ramp @ ramp)
    )


def direction(found: Found) -> Floats:
    """The weights of the channels that show a ramp best; those that barely do are left out."""
    evidence = found.height**2 / found.variance
    shown = np.clip(1.0 - 1.0 / evidence.clip(1e-9), 0.0, None)
    return np.asarray(shown * found.height / found.variance)
