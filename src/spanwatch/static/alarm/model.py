"""A record's block means as channels, with everything that may explain them short of a change."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm import ramps
from spanwatch.static.alarm.averaging import DAY, Grid
from spanwatch.static.alarm.channels import Mixing
from spanwatch.static.alarm.departures import deviations, find_departures
from spanwatch.static.alarm.ramps import Fit
from spanwatch.static.alarm.series import quantile
from spanwatch.static.alarm.shifts import Shifts, attribute, whitened
from spanwatch.static.alarm.terms import cycle_terms, load_terms
from spanwatch.static.blocks import Block
from spanwatch.static.events import Declared

YEAR = 365.25 * DAY
HOLD_DAYS = 18  # Two weeks of frost, with its partial days and a margin.
_FEWEST_HELD = 4


class Departure(NamedTuple):
    """Rows that stand out and come back, and what the sensors did at the worst of them."""

    rows: slice
    peak: Shifts


class Model:
    """Channels over the blocks that hold a reading. `times` count blocks from the first.

    `found` holds the ramps that are part of the model, and `departures` the rows left out of it.
    """

    def __init__(self, blocks: Block, sensors: int, grid: Grid, events: Sequence[Declared]) -> None:
        self.grid, self.sensors = grid, sensors
        read = ~np.isnan(blocks.values[:, :sensors]).all(axis=1)
        self.blocks = blocks.part(read)
        self.origin = int(self.blocks.ticks[0] // grid.block)
        all_times = (blocks.ticks // grid.block - self.origin).astype(float)
        self.times = all_times[read]
        self.spacing = float(np.median(np.diff(self.times)))
        self.noises = ramps.noise_models(self.spacing)
        in_days = grid.has_clock and grid.block == DAY
        self.hold = max(round(HOLD_DAYS / (self.spacing if in_days else 1.0)), _FEWEST_HELD)
        self.reach = min(self.hold, len(self.times) // 5)
        self.years = self.times[-1] * grid.block / YEAR if grid.has_clock else 0.0
        self.seasonal = self.years >= 2.0

        self._values = self.blocks.values - quantile(self.blocks.values)
        self._events = self._place(events)
        self.mixing = Mixing.learn(self._values, sensors)
        self._informed = self.mixing.informed(self._values)
        self._loads = self._load_terms(all_times, blocks.values[:, sensors:], read)
        self.found = np.empty((0, 2))
        self.departures: list[Departure] = []
        self._rejected: list[Departure] = []
        self.left_out: Booleans = np.zeros(self._informed.shape, dtype=bool)
        self._remix()
        self._discount_events()
        self.review_departures()

    def _place(self, events: Sequence[Declared]) -> list[tuple[Floats, tuple[int, ...]]]:
        """Each event inside the record as a step. Its own block mixes two states, and goes."""
        placed = []
        for tick, sensors in events:
            time = float(tick // self.grid.block - self.origin)
            if 0.0 <= time <= self.times[-1]:
                self._values[np.ix_(self.times == time, sensors)] = np.nan
                placed.append((np.array([time - 1.0, time]), sensors))
        return placed

    def _load_terms(self, times: Floats, loads: Floats, read: Booleans) -> Floats:
        history = loads.copy()
        if np.isnan(history[read]).any():
            bridged = self.mixing.bridged(self._values, ())[:, self.sensors :]
            history[read] = bridged + quantile(history[read])
        return load_terms(times, history, self.times)

    def _remix(self) -> None:
        steps = np.vstack([self.found, *(ramp for ramp, _ in self._events)])
        self._filled = self.mixing.bridged(self._values, ramps.rows_of(self.times, steps)[:, 1])
        self.channels = self._filled[:, : self.sensors] @ self.mixing.patterns

    def _discount_events(self) -> None:
        """Take each re-zeroing out of its sensors, so that it hides nothing on the others."""
        for index, (ramp, sensors) in enumerate(self._events):
            if len(sensors) < self.sensors:
                others = [other for other, _ in self._events[:index] + self._events[index + 1 :]]
                fit = self._fit(ramp[None], np.reshape(others, (-1, 2)), events=False)
                moved, patterns = whitened(self.mixing, fit.height[0], fit.variance[0])
                sizes = np.linalg.lstsq(patterns[:, sensors], moved)[0]
                self._values[:, sensors] -= ramps.rising(self.times, ramp) * sizes
                self._remix()

    def fit(self, candidates: Floats, without: int | None = None) -> Fit:
        """Fit each of `candidates` on top of the model, less the found ramp `without`."""
        kept = self.found if without is None else np.delete(self.found, without, axis=0)
        return self._fit(candidates, kept, events=True)

    def _fit(self, candidates: Floats, kept: Floats, *, events: bool) -> Fit:
        terms, uses = self.terms(kept, events)
        series = self.channels * self._informed
        fit = ramps.fit_ramps(
            self.times, series, self.left_out, terms, uses, candidates, self.noises
        )
        return fit

    def terms(self, kept: Floats, events: bool = True) -> tuple[Floats, Booleans]:
        """The regression terms, and which channels each applies to."""
        is_factor = np.arange(self.channels.shape[1]) >= self.sensors
        everywhere = np.ones_like(is_factor)
        factors = self.channels[:, self.sensors :][:, : self.mixing.strong_factors]
        parts = [
            (np.ones((len(self.times), 1)), everywhere),
            (ramps.rising(self.times, kept), everywhere),
            (self._loads, everywhere),
            (factors, ~is_factor),
        ]
        for ramp, sensors in self._events if events else ():
            applies = is_factor | np.isin(np.arange(len(is_factor)), sensors)
            parts.append((ramps.rising(self.times, ramp), applies))
        if self.seasonal:
            harmonics = 2 if self.years >= 2.0 else 1
            parts.append((cycle_terms(self.times, YEAR / self.grid.block, harmonics), everywhere))
        if self.grid.has_clock and self.grid.block < DAY <= self.times[-1] * self.grid.block / 2:
            parts.append((cycle_terms(self.times, DAY / self.grid.block, 2), everywhere))
        uses = [np.tile(applies, (terms.shape[1], 1)) for terms, applies in parts]
        return np.hstack([terms for terms, _ in parts]), np.vstack(uses)

    @property
    def explains_season(self) -> bool:
        """Whether loads, shared factors or yearly terms account for the time of year."""
        return self.seasonal or bool(self._loads.size or self.mixing.strong_factors)

    def adopt(self, found: Floats) -> None:
        """Make `found` the model's ramps."""
        self.found = found
        self._remix()

    def reject(self, rows: slice, peak: Shifts) -> None:
        """Leave out a departure that only its sharp edge gave away."""
        self._rejected.append(Departure(rows, peak))
        self._leave_out(self._rejected[-1])

    def review_departures(self) -> None:
        """Find the departures afresh, as the model now stands."""
        residual = self.fit(np.empty((0, 2))).residual
        outside, scale = deviations(residual, self.reach)
        self.departures = []
        self.left_out[:] = False
        for rows in find_departures(outside, scale, self.mixing.correlation):
            worst = outside[rows][np.nansum((outside[rows] / scale) ** 2, axis=1).argmax()]
            self._leave_out(Departure(rows, attribute(self.mixing, worst, scale**2 + 0.0 * worst)))
        for departure in self._rejected:
            self._leave_out(departure)

    def _leave_out(self, departure: Departure) -> None:
        """One sensor's departure spares the channels that it does not reach."""
        reached = np.ones(self.left_out.shape[1], dtype=bool)
        if departure.peak.single:
            sensor = departure.peak.clear[0]
            reached = np.abs(self.mixing.patterns[sensor] * departure.peak.size[sensor]) > 0.7
        self.left_out[departure.rows, reached] = True
        self.departures.append(departure)

    def found_part(self) -> Floats:
        """(blocks, channels): what the found ramps add to the channels."""
        heights = [self.fit(ramp[None], index).height[0] for index, ramp in enumerate(self.found)]
        return ramps.rising(self.times, self.found) @ np.reshape(
            heights, (-1, self.channels.shape[1])
        )
