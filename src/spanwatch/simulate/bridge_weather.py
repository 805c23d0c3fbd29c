"""Temperatures of the simulated bridge: daily, weather and seasonal variation, and frosts."""

import numpy as np

from spanwatch.core.arrays import Floats

# One column per field: deck, pylons, stays, deck gradient, pylon gradient (°C).
_MEAN = np.array([17.0, 17.0, 18.0, 1.5, 0.5])
_SEASONAL = np.array([8.0, 7.5, 9.0, 1.5, 0.8])
_DAILY = np.array([1.5, 1.0, 6.0, 2.5, 1.5])
_WARMEST_HOUR = np.array([18.0, 20.0, 14.0, 15.0, 12.0])
_SHARED_WEATHER = np.array([2.0, 1.8, 2.8, 0.4, 0.2])
_OWN_WEATHER = np.array([0.5, 0.5, 0.8, 0.6, 0.4])
_FOLLOWS_AIR = np.array([1.0, 1.0, 1.0, 0.0, 0.0])
_WARMEST_DAY, _YEAR = 205.0, 365.25
_LONGEST_FROST, _SHORTEST_THAW = 14.0, 3.0


def wandering(days: Floats, memory: float, series: int, rng: np.random.Generator) -> Floats:
    """Unit-variance AR(1) series at evenly spaced `days`, forgetting over `memory` days."""
    keep = np.exp(-(days[1] - days[0]) / memory)
    values = rng.standard_normal((len(days), series))
    values[1:] *= np.sqrt(1.0 - keep**2)
    lag = 1
    while lag < len(days):  # Doubling the lag sums the recursion in a few array passes.
        values[lag:] += keep**lag * values[:-lag]
        lag *= 2
    return values


def temperatures(days: Floats, rng: np.random.Generator) -> Floats:
    """The five fields at `days` since 1 January."""
    season = np.cos(2 * np.pi * (days - _WARMEST_DAY) / _YEAR)[:, None]
    sunshine = np.clip(1.0 + 0.3 * season + 0.35 * wandering(days, 2.0, 1, rng), 0.1, None)
    daily = np.cos(2 * np.pi * (days[:, None] - _WARMEST_HOUR / 24.0))
    weather = _SHARED_WEATHER * wandering(days, 5.0, 1, rng)
    weather += _OWN_WEATHER * wandering(days, 2.0, len(_MEAN), rng)
    fields: Floats = _MEAN + _SEASONAL * season + _DAILY * sunshine * daily + weather
    return fields


def weather_front(days: Floats, at: float, rng: np.random.Generator) -> Floats:
    """A sudden warming or cooling by 4 to 8 °C at day `at`, which fades over a month."""
    size = rng.choice([-1.0, 1.0]) * rng.uniform(4.0, 8.0)
    return np.outer(size * (days >= at) * np.exp(-np.abs(days - at) / 30.0), _FOLLOWS_AIR)


def frost_periods(days: Floats, count: int, rng: np.random.Generator) -> list[tuple[float, float]]:
    """`count` spells a year, of 3 to 14 days, starting between December and February."""
    periods = []
    for new_year in np.arange(0.0, days[-1] + _YEAR, _YEAR):
        thawed = -np.inf
        for start in np.sort(new_year + rng.uniform(-31.0, 59.0, count)):
            start = max(start, thawed + _SHORTEST_THAW)
            thawed = start + rng.uniform(3.0, _LONGEST_FROST)
            periods.append((float(start), float(thawed)))
    return [(start, end) for start, end in periods if end > days[0] and start < days[-1]]


def freeze(fields: Floats, days: Floats, period: tuple[float, float], depth: float) -> Floats:
    """Cool `fields` to about `depth` degrees of frost, and return how frozen the deck is.

    Freezing, from 0 to 1, saturates with the cold and ends at once with the thaw.
    """
    start, end = period
    during = (days >= start) & (days < end)
    if not during.any():
        return np.zeros(len(days))
    cooling = during * np.clip((days - start) / 1.5, 0.0, 1.0) * (fields[during, 0].mean() + depth)
    fields -= np.outer(cooling, _FOLLOWS_AIR)
    return np.where(during, np.tanh(np.maximum(-fields[:, 0], 0.0) / 4.0), 0.0)
