"""Records of made-up structures whose sensors answer the weather less tidily than the bridge's.

Each sensor follows the air temperature with its own lag and gain, and feels some sun. Sizes are in
standard deviations of the hourly noise. The seasons move a sensor by about 50, and wander by 0.3.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

START, HOUR = np.datetime64("2020-01-01T00"), np.timedelta64(1, "h")
YEAR, RUN_IN = 8766, 4800  # Hours.


class Structure(NamedTuple):
    sensors: int = 8
    days: int = 300
    measured: bool = False  # Whether the record holds the air temperature, as "T".
    curvature: float = 0.0  # Of the answer to temperature, as a share of the linear part.
    hidden: float = 0.0  # The effect of a slow load that nothing measures, like a reservoir's.
    shift: float = 0.0  # Of the first `moved` sensors, over `growth` days,
    moved: int = 1
    growth: float = 0.0
    creep: float = 0.0  # and of all of them, from end to end.


def wander(rng, hours, memory, columns=1):
    keep = np.exp(-1 / memory)
    shocks = rng.normal(size=(hours, columns))
    shocks[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], shocks, axis=0)


def lagged(series, lag):
    keep = np.exp(-1 / lag)
    return lfilter([1 - keep], [1, -keep], series, axis=0)


def record_of(structure, seed):
    """The arguments of `detect`."""
    rng, count = np.random.default_rng(seed), structure.sensors
    hours = np.arange(-RUN_IN, 24 * structure.days)[:, None]

    def weather(memory):
        return wander(rng, len(hours), memory)

    def yearly():
        return np.sin(2 * np.pi * (hours / YEAR + rng.random()))

    season, day = yearly(), 2 * np.pi * hours / 24
    air = 9 * season + 3 * weather(90) + (4 + 1.5 * season) * np.sin(day) * (1 + 0.3 * weather(48))
    sun = np.sin(day + 0.5).clip(0) * (1 + 0.5 * season) * (1 + 0.6 * weather(30)).clip(0)
    water = 1 + np.tanh(0.8 * yearly() + 0.6 * lagged(weather(2000), 100))
    heat = np.hstack([lagged(air / 7, lag) for lag in 2 * 100 ** rng.random(count)])
    heat += structure.curvature * rng.normal(size=count) * heat**2
    values = 20 * heat * rng.normal(size=count) + 4 * lagged(sun, 3) * rng.normal(size=count)
    values += structure.hidden / 2 * water ** rng.uniform(1, 3, count) * rng.normal(size=count)
    values += rng.normal(size=values.shape) + 0.3 * wander(rng, len(hours), 400, count)

    onset, signs = int(rng.uniform(0.25, 0.75) * hours.max()), rng.choice([-1, 1], count)
    risen = ((hours - onset + 1) / max(24 * structure.growth, 1)).clip(0, 1)
    values += signs * structure.shift * risen * (np.arange(count) < structure.moved)
    values += signs * structure.creep * hours / hours.max()
    loads = ["T"] * structure.measured
    names = [f"S{number}" for number in range(count)] + loads
    values = np.hstack([values, air + rng.normal(0, 0.2, air.shape)])[RUN_IN:, : len(names)]
    times = START + hours[RUN_IN:, 0] * HOUR
    return {"data": values, "times": times, "names": names, "loads": loads}
