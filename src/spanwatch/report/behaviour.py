"""Figures of a sensor's behaviour, in its own units, and of the loads."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from spanwatch.core.arrays import Floats
from spanwatch.core.errors import one_of
from spanwatch.report import series, style
from spanwatch.report.behaviour_outline import causes
from spanwatch.report.detection_outline import CLEAR, telling_sensors
from spanwatch.report.words import day, reading
from spanwatch.static.behaviour import Behaviour
from spanwatch.static.findings import Detection, Forecast

_NO_MODEL = "Too few readings to fit a model"
_SPEEDS = 20


class _Sensor(NamedTuple):
    detection: Detection
    behaviour: Behaviour
    name: str

    def of(self, values: Floats) -> Floats:
        return values[:, self.behaviour.sensors.index(self.name)]


def _of_a_sensor(draw: Callable[[Axes, _Sensor], None]) -> Callable[..., None]:
    """Let `draw` take a result and a sensor's name, by default the most telling; dress its axis."""

    @wraps(draw, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    def plot(ax: Axes, detection: Detection, sensor: str | None = None) -> None:
        if (behaviour := detection.behaviour) is None:
            style.say(ax, _NO_MODEL)
            return
        name = telling_sensors(detection)[0] if sensor is None else sensor
        _span_record(ax, behaviour)
        draw(ax, _Sensor(detection, behaviour, one_of(name, behaviour.sensors, "sensor")))
        _dress(ax, behaviour, series.axis_label(name, detection.units.get(name, "")))

    del plot.__wrapped__
    return plot


@_of_a_sensor
def plot_expected(ax: Axes, sensor: _Sensor) -> None:
    """A sensor's measured values against the expected ones and their 95% band."""
    behaviour = sensor.behaviour
    _dots(ax, behaviour, sensor.of(behaviour.measured), color=style.INK, label="Measured")
    _banded(ax, behaviour, sensor.of(behaviour.expected), sensor.of(behaviour.band), "Expected")
    _mark_reference(ax, behaviour)


@_of_a_sensor
def plot_irreversible(ax: Axes, sensor: _Sensor) -> None:
    """A sensor's irreversible part and its 95% range, over the readings less the reversible."""
    behaviour = sensor.behaviour
    left = sensor.of(behaviour.measured - behaviour.reversible)
    _dots(ax, behaviour, left, color=style.GREY, alpha=0.55, zorder=1.5)
    ax.axhline(0, color=style.PALE, linewidth=0.8, zorder=1)
    doubt = CLEAR * sensor.of(behaviour.uncertainty)
    _banded(ax, behaviour, sensor.of(behaviour.irreversible), doubt, "Irreversible", width=1.6)
    series.mark_findings(ax, sensor.detection, sensor.name)


@_of_a_sensor
def plot_reversible(ax: Axes, sensor: _Sensor) -> None:
    """The greatest causes of a sensor's movement back and forth: loads, season, shared weather."""
    for index, (cause, part) in enumerate(causes(sensor.behaviour, sensor.name).items()):
        label = " " + style.name_label(cause.removeprefix("the "), 24)  # "_" would hide it.
        style.trace(ax, sensor.behaviour.times, part, color=style.colour(index), label=label)


@_of_a_sensor
def plot_limits(ax: Axes, sensor: _Sensor) -> None:
    """A sensor's measured values against its limits, with breaches and forecasts."""
    detection, behaviour = sensor.detection, sensor.behaviour
    style.trace(ax, behaviour.times, sensor.of(behaviour.measured), color=style.INK)
    _mark_limits(ax, detection, sensor.name)
    for forecast in detection.forecasts:
        if forecast.sensor == sensor.name:
            _mark_forecast(ax, forecast)


def plot_inverse_velocity(ax: Axes, detection: Detection, forecast: Forecast) -> None:
    """One over a sensor's measured speed, which falls to zero at the runaway in `forecast`."""
    behaviour, name = detection.behaviour, forecast.sensor
    assert behaviour is not None
    left = (behaviour.measured - behaviour.reversible)[:, behaviour.sensors.index(name)]
    x, left = style.along(behaviour.times)[~np.isnan(left)], left[~np.isnan(left)]
    # Spells of equal movement are long where it is slow, so noise tells alike on them all.
    gone = np.maximum.accumulate((left - left[0]) * np.sign(left[-1] - left[0]))
    shares = np.linspace(0, 1, _SPEEDS + 1)[1:] ** 1.5
    ends = np.unique(np.searchsorted(gone, shares * gone[-1]))
    inverse = np.diff(x[ends]) / np.diff(gone[ends])
    ax.plot((x[ends][1:] + x[ends][:-1]) / 2, inverse, "o", color=style.INK, ms=3, label="Measured")
    _mark_forecast(ax, forecast)
    ax.set_ylim(bottom=0)
    steps = "Days" if behaviour.times.dtype.kind == "M" else "Rows"
    _dress(ax, behaviour, style.name_label(f"{steps} per {detection.units.get(name) or 'unit'}"))


def plot_load(ax: Axes, detection: Detection, load: str) -> None:
    """A load's readings, averaged over each block, against any limits."""
    if (behaviour := detection.behaviour) is None:
        style.say(ax, _NO_MODEL)
        return
    _span_record(ax, behaviour)
    values = behaviour.loads[one_of(load, list(behaviour.loads), "load")]
    style.trace(ax, behaviour.times, values, color=style.GREEN, linewidth=0.8)
    _mark_limits(ax, detection, load)
    _dress(ax, behaviour, series.axis_label(load, detection.units.get(load, "")))


def _mark_limits(ax: Axes, detection: Detection, name: str) -> None:
    """A breach shows its furthest reading, which the block's mean may fall short of."""
    limit = detection.limits.get(name)
    for level in (limit.low, limit.high) if limit else ():
        if level is not None:
            label = f"Limit {reading(level)}"
            ax.axhline(level, color=style.RED, linewidth=1.1, linestyle="--", label=label)
    for breach in detection.breaches:
        if breach.sensor != name:
            continue
        span = series.at(breach.start, breach.row), series.at(breach.end, breach.end_row)
        if breach.kind == "rate":
            look: dict[str, Any] = {"solid_capstyle": "projecting", "label": "Too fast"}
            place = ax.get_xaxis_transform()
            ax.plot(span, (0.015, 0.015), color=style.RED, linewidth=4, transform=place, **look)
        else:
            shade = {"facecolor": (style.RED, 0.15), "edgecolor": (style.RED, 0.5), "lw": 0.6}
            ax.fill_between(span, breach.limit, breach.peak, label="Past it", **shade)  # type: ignore[arg-type]


def _mark_forecast(ax: Axes, forecast: Forecast) -> None:
    when, *ends = style.along([forecast.when, forecast.earliest, forecast.latest])
    runaway = forecast.kind == "runaway"
    colour = style.PURPLE if runaway else style.AMBER
    label = f"{'Runaway' if runaway else 'At limit'} {day(forecast.when)}"
    ax.axvspan(*ends, color=colour, alpha=0.2, linewidth=0)
    ax.axvline(when, color=colour, linewidth=1.4, label=label)


def _mark_reference(ax: Axes, behaviour: Behaviour) -> None:
    if not behaviour.reference.all():
        span = style.along(behaviour.times[behaviour.reference][[0, -1]])
        ax.axvspan(*span, color=style.GREEN, alpha=0.1, linewidth=0, label="Reference", zorder=0)


def _dots(ax: Axes, behaviour: Behaviour, values: Floats, **look: Any) -> None:
    size = float(np.clip(40 / np.sqrt(np.count_nonzero(~np.isnan(values)) + 1), 1.2, 4.0))
    look = {"linestyle": "", "marker": "o", "ms": size, "mew": 0, "zorder": 3, **look}
    ax.plot(style.along(behaviour.times), values, **look)


def _banded(
    ax: Axes, behaviour: Behaviour, middle: Floats, half: Floats, label: str, width: float = 0.8
) -> None:
    x, edges = style.with_gaps(style.along(behaviour.times), np.c_[middle - half, middle + half])
    ax.fill_between(x, *edges.T, color=style.SKY, alpha=0.55, linewidth=0)
    style.trace(ax, behaviour.times, middle, linewidth=width, label=label)


def _span_record(ax: Axes, behaviour: Behaviour) -> None:
    """Every figure covers the whole record, so that they can be read against each other."""
    ax.update_datalim([(x, 0) for x in style.along(behaviour.times[[0, -1]])], updatey=False)
    ax.margins(x=0.015)


def _dress(ax: Axes, behaviour: Behaviour, label: str) -> None:
    style.legend(ax, columns=3)
    ax.ticklabel_format(axis="y", useOffset=False)
    style.dress(ax, style.time_axis(ax, behaviour.times), label)
