"""Records of the simulated Guadiana bridge, with known damage and known nuisances."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.core.errors import InputError
from spanwatch.records.record import Record
from spanwatch.records.source import ColumnRole
from spanwatch.records.stamps import as_time
from spanwatch.simulate import bridge_weather as weather
from spanwatch.simulate.bridge_frame import FIELDS, SENSORS, STAYS, UNITS, influence

_START = np.datetime64("2011-01-11", "us")
_NEW_YEAR = np.datetime64("2011-01-01", "us")
_DAY = np.timedelta64(1, "D")
_NOISE_SPAN = np.where(np.array(UNITS) == "mm", 0.1, 3.0)
_WANDER_DAYS = 400.0 / 24.0
_MOST_ROWS = 20_000_000


@dataclass(frozen=True)
class Loss:
    """A stay (1 to 128) loses `share` of its force, from `onset` and over `days`."""

    share: float
    onset: str | np.datetime64 = "2011-07-01"
    stay: int = 78
    days: float = 0.0

    def __post_init__(self) -> None:
        if not 0.0 <= self.share <= 1.0:
            raise InputError(f"a loss is a share from 0 to 1 (1% is 0.01); got {self.share}")
        if self.stay not in range(1, STAYS + 1):
            raise InputError(f"stay must be from 1 to {STAYS}; got {self.stay}")
        if not self.days >= 0:
            raise InputError(f"a loss grows over 0 days or more; got {self.days}")

    @property
    def shift(self) -> Floats:
        """What the whole loss adds to each sensor's reading."""
        shift: Floats = self.share * influence().stay_loss[self.stay - 1]
        return shift


@dataclass(frozen=True)
class Nuisances:
    """What a healthy bridge's record suffers besides the weather and white noise.

    wander: each sensor's slow error (AR(1), 400 h), as a standard deviation in noise spans.
    spikes: the share of readings hit by a heavy-tailed error of about ten noise spans.
    outages: how many times all readings stop for 2 to 14 days, while the weather turns.
    dead_sensors: how many sensors stop for good, at random dates.
    frosts: cold spells a winter, which stiffen the deck by 3 to 6 times a 1% loss's effect.
    """

    wander: float = 0.0
    spikes: float = 0.0
    outages: int = 0
    dead_sensors: int = 0
    frosts: int = 0

    def __post_init__(self) -> None:
        most = {"spikes": 1, "dead_sensors": len(SENSORS), "outages": 1000, "frosts": 12}
        for name, value in vars(self).items():
            if not 0 <= value <= most.get(name, 1000):
                raise InputError(f"{name} must be from 0 to {most.get(name, 1000)}; got {value}")


CALM = Nuisances()
HOSTILE = Nuisances(wander=0.3, spikes=0.005, outages=3, dead_sensors=1, frosts=2)


def bridge(
    loss: float | Loss | Sequence[Loss] = 0.0,
    nuisances: Nuisances = CALM,
    *,
    weeks: float = 43.0,
    step_hours: float = 1.0,
    temperatures: bool = False,
    seed: int | None = 0,
) -> Record:
    """Simulate 15 sensors from 11 January 2011, with uniform noise of 0.1 mm and 3″ span.

    A number as `loss` is that share of stay 78, a mid-length one, lost on 1 July 2011.
    `temperatures` adds the five fields as load columns. One seed gives the same weather and
    noise whatever the loss.
    """
    rows = round(weeks * 168.0 / step_hours) if weeks > 0 and step_hours > 0 else 0
    if not 2 <= rows <= _MOST_ROWS:
        raise InputError(
            f"weeks={weeks} and step_hours={step_hours} give {rows:,} rows; "
            f"the simulation takes 2 to {_MOST_ROWS:,}"
        )
    times = _START + np.round(np.arange(rows) * step_hours * 3.6e9).astype("timedelta64[us]")
    days = (times - _NEW_YEAR) / _DAY
    climate, noise, faults = np.random.default_rng(seed).spawn(3)

    fields = weather.temperatures(days, climate)
    running = np.ones(rows, dtype=bool)
    for start in faults.uniform(days[0], days[-1], nuisances.outages):
        running &= (days <= start) | (days > start + faults.uniform(2.0, 14.0))
        fields += weather.weather_front(days, start + 1.0, faults)
    frozen = np.zeros(rows)
    for period in weather.frost_periods(days, nuisances.frosts, climate):
        size = 0.2 * climate.uniform(3.0, 6.0)
        frozen += size * weather.freeze(fields, days, period, climate.uniform(3.0, 8.0))

    values = fields @ influence().temperature + np.outer(frozen, influence().stiffening)
    for one in _as_losses(loss):
        values += np.outer(_growth(one, days), one.shift)
    values += _NOISE_SPAN * _sensor_errors(days, nuisances, noise)
    for sensor in faults.choice(len(SENSORS), nuisances.dead_sensors, replace=False):
        values[int(faults.uniform(0.1, 0.9) * rows) :, sensor] = np.nan

    if not temperatures:
        return Record(values[running], times[running], SENSORS, UNITS)
    loads = tuple(f"T_{field}" for field in FIELDS)
    return Record(
        np.hstack([values, fields + noise.normal(0.0, 0.05, fields.shape)])[running],
        times[running],
        SENSORS + loads,
        UNITS + ("°C",) * len(loads),
        roles=(
            *(ColumnRole(name, "sensor") for name in SENSORS),
            *(ColumnRole(name, "load") for name in loads),
        ),
    )


def bridge_members() -> dict[str, dict[str, float]]:
    """Each sensor's shift for a loss of 1% in each stay: the `members` of `detect`.

    Stays 1 and 2, 3 and 4, and so on hang side by side, so the plane frame gives them one row.
    """
    return {
        f"stay {stay}": dict(zip(SENSORS, Loss(0.01, stay=stay).shift.tolist(), strict=True))
        for stay in range(1, STAYS + 1)
    }


def _as_losses(loss: float | Loss | Sequence[Loss]) -> Sequence[Loss]:
    if isinstance(loss, Sequence):
        return loss
    return [loss if isinstance(loss, Loss) else Loss(float(loss))]


def _growth(loss: Loss, days: Floats) -> Floats:
    """How much of the loss has happened on each of `days`."""
    since = days - (as_time(loss.onset, "onset") - _NEW_YEAR) / _DAY
    if loss.share and not since[-1] >= 0:
        raise InputError(f"the loss on {loss.onset} comes after the record ends; move its onset")
    return np.asarray(np.clip(since / loss.days, 0, 1) if loss.days else since >= 0, np.float64)


def _sensor_errors(days: Floats, nuisances: Nuisances, rng: np.random.Generator) -> Floats:
    """Noise, wander and spikes, in noise spans."""
    errors = rng.uniform(-0.5, 0.5, (len(days), len(SENSORS)))
    if nuisances.wander:
        errors += nuisances.wander * weather.wandering(days, _WANDER_DAYS, len(SENSORS), rng)
    if nuisances.spikes:
        hit = rng.random(errors.shape) < nuisances.spikes
        errors[hit] += 10.0 * rng.standard_t(1.5, hit.sum())
    return errors
