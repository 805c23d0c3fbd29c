"""Made-up structures whose parts are known, for `review_study` and the tests."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

import spanwatch as sw
from spanwatch.simulate import Loss, bridge, bridge_members

START = np.datetime64("2015-01-01", "us")
DAY = np.timedelta64(86_400 * 10**6, "us")
ONSET = np.datetime64("2011-07-01")
# In deviations of one reading's noise, by share of the record.
MOVEMENTS = {
    "none": lambda u, at: 0.0 * u,
    "steady": lambda u, at: 15.0 * u,
    "step": lambda u, at: 10.0 * (u >= at),
    "ramp": lambda u, at: 12.0 * np.clip((u - at) / 0.1, 0, 1),
    "new rate": lambda u, at: 15.0 * np.clip((u - at) / (1 - at), 0, 1),
    "settling": lambda u, at: 15.0 * (1 - np.exp(-3 * u)),
    "speeding up": lambda u, at: 20.0 * np.exp((u - 1) / 0.08),
    "steady and step": lambda u, at: 10.0 * u - 8.0 * (u >= at),
}
# Years, readings a day, and whether the loads are measured.
LAYOUTS = {
    "daily, 4 years": (4, 1, True),
    "weekly, 10 years": (10, 1 / 7, True),
    "four a day, 2 years": (2, 4, True),
    "daily, 3 years, loads unmeasured": (3, 1, False),
}


class Structure(NamedTuple):
    record: sw.Record
    loads: tuple[str, ...]
    irreversible: np.ndarray  # (rows, sensors). The noise of one reading is 1.


def lag(values, memory):
    keep = np.exp(-1 / memory)
    return lfilter([1 - keep], [1, -keep], values, axis=0, zi=keep * values[:1])[0]


def wander(rng, shape, memory):
    """AR(1) with a standard deviation of 1."""
    keep, shocks = np.exp(-1 / memory), rng.normal(size=shape)
    shocks[1:] *= np.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], shocks, axis=0)


def structure(seed, layout, movement, sensors=4):
    """Sensors that answer a temperature, with a lag, and a water level. The first one moves."""
    years, a_day, measured = LAYOUTS[layout]
    rng, fine = np.random.default_rng(seed), max(a_day, 1)
    days = np.arange(round(365.25 * years * fine)) / fine
    year = 2 * np.pi * days / 365.25
    heat = -np.cos(year) + 0.3 * wander(rng, len(days), 5 * fine) + 0.2 * np.sin(2 * np.pi * days)
    water = 0.6 * np.sin(year + rng.uniform(0, 6)) + 0.6 * wander(rng, len(days), 60 * fine)
    values = np.empty((len(days), sensors))
    for column in values.T:
        gains = rng.uniform(5, 15, 3) * rng.choice([-1, 1], 3)
        column[:] = gains[0] * lag(heat, rng.uniform(1, 20 if measured else 2) * fine)
        column += measured * gains[1] * (water + 0.2 * water**2) + 0.2 * gains[2] * np.sin(year)
    moved = np.zeros(values.shape)
    moved[:, 0] = rng.choice([-1, 1]) * MOVEMENTS[movement](days / days[-1], rng.uniform(0.3, 0.75))
    noise = 0.9 * rng.normal(size=values.shape) + 0.436 * wander(rng, values.shape, 8 * fine)
    values += moved + noise + rng.normal(0, 100, sensors)
    values[np.arange(len(days)) % round(fine / a_day) > 0] = np.nan
    values[int(0.2 * len(days)) : int(0.23 * len(days)), 1] = np.nan
    loads = ("heat", "water") if measured else ()
    names = (*(f"s{index}" for index in range(sensors)), *loads)
    values = np.column_stack([values, heat, water])[:, : len(names)]
    return Structure(sw.Record(values, START + days * DAY, names), loads, moved - moved[0])


def decomposed(seed, layout, movement):
    """Each sensor's root mean square error of the irreversible part, and its band's coverage; and
    the error of its last irreversible value over the stated uncertainty."""
    record, loads, moved = structure(seed, layout, movement)
    sensors = record.names[: moved.shape[1]]
    found = sw.detect(record, sensors=sensors, loads=loads, cluster=False).behaviour
    errors = found.irreversible - moved[np.searchsorted(record.times, found.times)]
    coverage = [one.coverage for one in found.movements().values()]
    return np.sqrt(np.nanmean(errors**2, axis=0)), coverage, errors[-1] / found.uncertainty[-1]


def creep(days, law=2.0, life=120.0):
    """Movement from day 0 by Voight's law, whose velocity would be infinite on day `life`."""
    left = 1 - days.clip(0) / life
    return -np.log(left) if law == 2 else (left ** (power := (law - 2) / (law - 1)) - 1) / -power


# By day, from 0 to 100.
COURSES = {
    "creep": creep,
    "creep from rest": lambda days: creep(days) - days.clip(0) / 120,
    "creep, α = 1.8": lambda days: creep(days, 1.8),
    "creep, α = 2.2": lambda days: creep(days, 2.2),
    "steady throughout": lambda days: days - days[0],
    "new steady rate": lambda days: days.clip(0),
    "two new rates": lambda days: days.clip(0) + 2 * (days - 60).clip(0),
    "steady acceleration": lambda days: days.clip(0) ** 2,
    "exponential": lambda days: np.expm1(days.clip(0) / 30),
    "slowing": lambda days: np.log1p(days.clip(0) / 20),
}


def crack(seed, course, size, quiet=265, days=100, a_day=1):
    """Two gauges and a thermometer. From day 0 to `days`, the first moves by `size` deviations."""
    rng, clock = np.random.default_rng(seed), np.arange(-quiet * a_day, days * a_day + 1) / a_day
    heat = np.sin(2 * np.pi * clock / 365.25 + rng.uniform(0, 6))
    heat += 0.3 * wander(rng, len(clock), 5 * a_day) + 0.3 * np.sin(2 * np.pi * clock)
    shape = (len(clock), 2)
    values = 0.9 * rng.normal(size=shape) + 0.436 * wander(rng, shape, 8 * a_day)
    values += np.outer(lag(heat, 2 * a_day), rng.uniform(3, 10, 2))
    moved = COURSES[course](clock)
    values[:, 0] += size * moved / np.interp(100, clock, moved)
    return sw.Record(np.c_[values, heat], START + clock * DAY, ("crack", "other", "heat"))


def dates(record, kind, **options):
    """The earliest, likeliest and latest day of the crack's forecast; NaN if there is none."""
    found = sw.detect(
        record, sensors=("crack", "other"), loads="heat", cluster=False, **options
    ).forecasts
    for one in found:
        if (one.sensor, one.kind) == ("crack", kind):
            return (np.array([one.earliest, one.when, one.latest]) - START) / DAY
    return np.full(3, np.nan)


def limit_dates(seed, course, size):
    """The same for a limit that is first passed after day 100; and the day on which it is."""
    whole = crack(seed, course, size, quiet=630, days=119 if course == "creep" else 500)
    days, readings = (whole.times - START) / DAY, whole.values[:, 0]
    reach = [readings[days <= day].max() for day in (100, 115 if course == "creep" else 450)]
    level = reach[0] + np.random.default_rng(seed).uniform(0.3, 1.0) * np.ptp(reach)
    known = sw.Record(whole.values[days <= 100], whole.times[days <= 100], whole.names)
    found = dates(known, "limit", limits={"crack": sw.Limit(high=level)})
    return np.r_[found, days[(readings > level).argmax()]]


def stay_named(seed, nuisances, temperatures):
    """Whether a 2% loss in a random stay is put on it or a neighbour; whether that is so with a
    sensor's fault ruled out; and the size given. NaN if no change is found.

    The stays hang in pairs, so a neighbour is in the same pair or the next.
    """
    stay = int(np.random.default_rng(seed).integers(1, 129))
    record = bridge(Loss(0.02, ONSET, stay), nuisances, temperatures=temperatures, seed=seed)
    if not (ranked := _ranking(record)):
        return np.nan, np.nan, np.nan
    named = next(one for one in ranked if one.kind == "member")
    near = abs((int(named.name.split()[1]) - 1) // 2 - (stay - 1) // 2) <= 1
    return near and named is ranked[0], near, named.size


def sensor_named(seed, nuisances, temperatures):
    """Whether a step in a random sensor alone, of 3 to 10 noise spans, is put on that sensor."""
    rng, record = (
        np.random.default_rng(seed),
        bridge(0, nuisances, temperatures=temperatures, seed=seed),
    )
    sensor = rng.choice(np.flatnonzero(np.isfinite(record.values[-50:, :15]).any(axis=0)))
    values, span = record.values.copy(), 0.1 if record.units[sensor] == "mm" else 3.0
    values[record.times >= ONSET, sensor] += rng.choice([-1, 1]) * rng.uniform(3, 10) * span
    ranked = _ranking(sw.Record(values, record.times, record.names, roles=record.roles))
    return ranked[0].sensor == record.names[sensor] if ranked else np.nan


def _ranking(record):
    changes = sw.detect(record, members=bridge_members(), cluster=False).changes
    near = [one for one in changes if one.earliest - 5 * DAY <= ONSET <= one.latest + 5 * DAY]
    return max(near, key=lambda one: one.strength).members if near else ()
