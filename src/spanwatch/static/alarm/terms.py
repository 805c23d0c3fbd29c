"""What may explain a sensor: a level, a steady rate, the cycles, and curved and lagged loads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.records.stamps import UNITS
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.averaging import Averages
from spanwatch.static.alarm.series import interpolated, lagged, runs

YEAR = 365.25 * UNITS["day"]
RATE = 1  # Its column and its group. The level's are 0.
SEASON, TIME_OF_DAY, ALL_LOADS = "season", "time of day", "loads"


@dataclass(frozen=True, eq=False)
class Terms:
    """Regression columns, each of about unit size. A group shares one prior variance.

    causes: of each column: "level", "rate", "season", "time of day", or a load's name.
    slopes: (columns, loads), the mean change of each column for a lasting unit of each load.
    unloaded: for each row, the length of the gap in the loads that it lies in, or 0.
    unseen: the groups of a cycle that is longer than the record, and so resembles a movement.
    """

    columns: Floats
    groups: Integers
    causes: NDArray[np.str_]
    slopes: Floats
    unloaded: Floats
    unseen: Booleans

    @cached_property
    def of_loads(self) -> Booleans:
        """Which columns belong to a load."""
        return ~np.isin(self.causes, ["level", "rate", SEASON, TIME_OF_DAY])

    @property
    def of_starts(self) -> Booleans:
        """Which columns are what a lag owes to the time before the record: one for each lag."""
        return np.asarray((self.causes == ALL_LOADS) & ~self.slopes.any(axis=1))

    @property
    def lagged(self) -> Integers:
        """The columns of lagged loads: load by load, and then lag by lag."""
        alone = np.bincount(self.groups)[self.groups] == 1
        return np.flatnonzero(alone & self.of_loads & ~self.of_starts)[self.slopes.shape[1] :]


def terms_of(averages: Averages, loads: tuple[str, ...]) -> Terms:
    """The terms of the blocks that hold a reading."""
    times, grid = averages.times, averages.grid
    level, rate = np.ones((len(times), 1)), _standard(times[:, None])
    groups = [("level", level), ("rate", rate)]
    unseen = []
    if grid.has_clock:
        period, cause = (UNITS["day"], TIME_OF_DAY) if grid.under_a_day else (YEAR, SEASON)
        turns = averages.blocks.ticks // grid.block * grid.block / period
        if np.ptp(turns) < tuning.SEASON_SEEN:
            unseen = [len(groups), len(groups) + 1]
        groups += [(cause, _waves(harmonic * turns)) for harmonic in (1, 2)]
    if grid.in_days and averages.time_of_day.std(axis=0).max() > 0.05:
        groups.append((TIME_OF_DAY, averages.time_of_day))
    slopes = [np.zeros((columns.shape[1], len(loads))) for _, columns in groups]
    for cause, columns, slope in _load_groups(averages, loads):
        groups.append((cause, columns))
        slopes.append(slope)
    sizes = [columns.shape[1] for _, columns in groups]
    unloaded = np.zeros(len(times))
    for gap in runs(np.asarray(np.isnan(averages.loads).any(axis=1))):
        unloaded[gap] = gap.stop - gap.start
    return Terms(
        columns=np.hstack([columns for _, columns in groups]),
        groups=np.repeat(np.arange(len(groups)), sizes),
        causes=np.repeat([cause for cause, _ in groups], sizes),
        slopes=np.vstack(slopes),
        unloaded=unloaded,
        unseen=np.isin(np.arange(len(groups)), unseen),
    )


def _load_groups(averages: Averages, names: tuple[str, ...]) -> list[tuple[str, Floats, Floats]]:
    """Each group's cause, columns and slopes: every load, and the lags and curves of the main."""
    if not names:
        return []
    times = (averages.history.ticks // averages.grid.block).astype(float)
    rows = np.searchsorted(averages.history.ticks, averages.blocks.ticks)
    history = interpolated(averages.history.values, times)
    mix = np.diag(1.0 / history[rows].std(axis=0).clip(1e-100))
    history = (history - history[rows].mean(axis=0)) @ mix
    groups = [(name, history[rows, i, None], mix[None, i]) for i, name in enumerate(names)]
    if len(names) > tuning.RICH_LOADS:
        variances, axes = np.linalg.eigh(np.cov(history[rows].T))
        main = (axes / np.sqrt(variances.clip(1e-9)))[:, -tuning.RICH_LOADS :]
        history, mix, names = history @ main, main.T @ mix, (ALL_LOADS,) * tuning.RICH_LOADS
    lags = [
        lag
        for lag in tuning.LAGS
        if lag <= max(averages.times[-1] / tuning.LAGS_SEEN, tuning.LAGS[0])
    ]
    pasts = [lagged(times, history, lag)[rows] for lag in lags]
    for i, name in enumerate(names):
        for past in pasts:
            size = max(past[:, i].std(), 1e-9)
            groups.append((name, past[:, i, None] / size, mix[None, i] / size))
        # Bends follow a joint that opens only at high water, and stay straight beyond the record.
        now, recent = history[rows, i], pasts[0][:, i]
        low, high = np.quantile(now, [0.02, 0.98])
        knots = np.linspace(low, high, tuning.BENDS + 2)[1:-1]
        past_knots = np.column_stack([now[:, None] - knots, recent - recent.mean()])
        bends = np.sqrt(past_knots**2 + (0.5 * (knots[1] - knots[0])) ** 2 + 1e-6)
        slope = (past_knots / bends).mean(axis=0) / bends.std(axis=0).clip(1e-9)
        groups.append((name, _standard(bends), np.outer(slope, mix[i])))
    # What the lags owe to the time before the first reading would pass for a movement.
    unknown = np.exp(-(times[rows] - times[0])[:, None] / lags)
    if unknown.max() > 0.05:
        groups.append((ALL_LOADS, 2.0 * unknown, np.zeros((unknown.shape[1], mix.shape[1]))))
    return groups


def _waves(turns: Floats) -> Floats:
    return np.column_stack([np.sin(2.0 * np.pi * turns), np.cos(2.0 * np.pi * turns)])


def _standard(columns: Floats) -> Floats:
    return np.asarray((columns - columns.mean(axis=0)) / columns.std(axis=0).clip(1e-9))
