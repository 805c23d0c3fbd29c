"""Figures of what the alarm read: each sensor over time, with the findings marked."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from spanwatch.core.arrays import Floats
from spanwatch.core.errors import one_of
from spanwatch.report import style
from spanwatch.report.detection_outline import changes_in, standing_changes, telling_sensors
from spanwatch.static.findings import Detection, Evidence, Excursion, Trend

_MOST_NAMES = 30
_LONGEST_LINE = 20
_NO_EVIDENCE = "Too few readings to draw"


def plot_readings(ax: Axes, detection: Detection, sensor: str | None = None) -> None:
    """One sensor's readings, averaged over each block. By default, the most telling sensor's."""
    _plot_sensor(ax, detection, sensor, normalised=False)


def plot_normalised(ax: Axes, detection: Detection, sensor: str | None = None) -> None:
    """What neither the loads nor the other sensors explain of one sensor, in units of its noise.

    Zero is its level before the first change.
    """
    _plot_sensor(ax, detection, sensor, normalised=True)


def plot_overview(ax: Axes, detection: Detection) -> None:
    """Every sensor's normalised series, as a band of colour. Gaps are grey."""
    evidence = detection.evidence
    if evidence is None or np.isnan(evidence.normalised).all():
        style.say(ax, _NO_EVIDENCE)
        return
    x, values = style.with_gaps(style.along(evidence.times), _departures(evidence, detection))
    limit = max(5.0, float(np.nanquantile(np.abs(values), 0.98)))
    count = values.shape[1]
    edges = np.append(x, x[-1] + style.usual_step(x)), np.arange(count + 1) - 0.5
    mesh = ax.pcolormesh(*edges, values.T, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True)
    named = range(0, count, -(-count // _MOST_NAMES))
    ax.set_yticks(named, [style.name_label(detection.sensors[index], 18) for index in named])
    ax.set(ylim=(count - 0.5, -0.5), facecolor=style.PALE)
    for change in standing_changes(detection):
        ax.axvline(at(change.onset, change.row), color=style.INK, linewidth=1, linestyle="--")
    ax.set_xlim(edges[0][0], edges[0][-1])
    style.colour_scale(ax, mesh, "Departure (× noise)")
    style.dress(ax, style.time_axis(ax, evidence.times), grid=False)


def mark_findings(ax: Axes, detection: Detection, sensor: str | None = None) -> None:
    """Mark onsets, trends, excursions and declared events on an axis of time.

    With `sensor`, only its own findings are marked. The axis keeps its limits.
    """
    limits = ax.get_xlim()
    _shade(ax, detection.excursions, sensor, color=style.GREY, label="Came back")
    _shade(ax, detection.trends, sensor, color=style.AMBER, label="Trend")
    for change in standing_changes(detection) if sensor is None else changes_in(detection, sensor):
        sure = change.status == "confirmed"
        label = "Within tolerance" if change.tolerated else "Change" if sure else "Provisional"
        colour = style.GREY if change.tolerated else style.RED
        look: dict[str, Any] = {"color": colour, "label": label, "linewidth": 1.2}
        ax.axvline(at(change.onset, change.row), ls="-" if sure else "--", **look)
        if change.earliest is not None and change.latest is not None:
            span = style.along([change.earliest, change.latest])
            ax.axvspan(*span, color=colour, alpha=0.12, linewidth=0)
    for event in detection.events:
        if sensor is None or not event.sensors or sensor in event.sensors:
            ax.axvline(float(style.along(event.time)), color=style.GREEN, ls=":", label="Event")
    ax.set_xlim(limits)


def _plot_sensor(ax: Axes, detection: Detection, sensor: str | None, *, normalised: bool) -> None:
    evidence = detection.evidence
    if evidence is None or not len(evidence.times):
        style.say(ax, _NO_EVIDENCE)
        return
    name = telling_sensors(detection)[0] if sensor is None else sensor
    column = detection.sensors.index(one_of(name, detection.sensors, "sensor"))
    values = _departures(evidence, detection) if normalised else evidence.readings
    style.trace(ax, evidence.times, values[:, column])
    ax.update_datalim([(x, 0) for x in style.along(evidence.times[[0, -1]])], updatey=False)
    ax.margins(x=0.01)
    mark_findings(ax, detection, name)
    style.legend(ax, columns=5)
    unit = "× noise" if normalised else detection.units.get(name, "")
    style.dress(ax, style.time_axis(ax, evidence.times), axis_label(name, unit))


def _departures(evidence: Evidence, detection: Detection) -> Floats:
    """Zero before the first change, or the sound period would look as odd as the changed one."""
    onsets = [at(change.onset, change.row) for change in standing_changes(detection)]
    sound = evidence.normalised[style.along(evidence.times) < min(onsets, default=-np.inf)]
    if not len(sound):
        return evidence.normalised
    level = np.nanmedian(np.where(np.isnan(sound).all(axis=0), 0.0, sound), axis=0)
    return np.asarray(evidence.normalised - level)


def axis_label(name: str, unit: str) -> str:
    """On two lines, where one would outrun a low axis."""
    parts = [style.name_label(text, _LONGEST_LINE) for text in (name, unit and f"({unit})") if text]
    return ("\n" if len(" ".join(parts)) > _LONGEST_LINE else " ").join(parts)


def _shade(
    ax: Axes, findings: tuple[Trend | Excursion, ...], sensor: str | None, **look: Any
) -> None:
    for finding in findings:
        if sensor is None or sensor in finding.sensors:
            span = at(finding.start, finding.row), at(finding.end, finding.end_row)
            ax.axvspan(*span, alpha=0.16, linewidth=0, **look)


def at(time: np.datetime64 | None, row: int) -> float:
    """A finding's place on an axis of time, or of rows."""
    return float(style.along(row if time is None else time))
