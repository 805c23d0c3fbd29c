"""Which figures a result gets, with the words that explain each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from matplotlib.axes import Axes

from spanwatch.modal.locator.findings import Location
from spanwatch.report import beam, behaviour, clustering, series
from spanwatch.report.behaviour_outline import (
    by_movement,
    causes,
    faint_change,
    movement_section,
    sensor_text,
)
from spanwatch.report.detection_outline import concerned_sensors
from spanwatch.report.limits_outline import limit_sentences
from spanwatch.report.outline import Section
from spanwatch.static.behaviour import Behaviour
from spanwatch.static.clustering.replay import Replay
from spanwatch.static.findings import Detection

_FEW_SENSORS, _MOST_SENSORS = 6, 12
_CLEAREST = 4  # Of the sensors that one finding names.
_PARTS = (
    " Take away what loads and weather explain, and the grey dots are left. The line through them "
    "is the irreversible part: what does not come back. Each blue band is a 95% range."
)
_LEARNT = (
    "Each sensor is set against a model of the whole record, which includes any movement that was "
    f"found.{_PARTS}"
)
_PREDICTED = f"Each sensor is set against what the reference period predicts for it.{_PARTS}"


class Panel(NamedTuple):
    """One figure. `height` is in inches; a `wide` one takes a whole row."""

    title: str
    caption: str
    draw: Callable[[Axes], None]
    height: float = 2.6
    wide: bool = False


class Group(NamedTuple):
    """Figures that belong under one heading, followed by any `parts` and `tables`.

    A `closing` one is for the engineer, and follows all else.
    """

    title: str
    text: str
    panels: list[Panel]
    tables: tuple[Section, ...] = ()
    parts: tuple["Group", ...] = ()
    closing: bool = False


def detection_groups(detection: Detection, replay: Replay | None) -> Iterator[Group]:
    """The sensors that matter, the loads, and then how the alarm and the paper saw the record."""
    if (fitted := detection.behaviour) is not None:
        shown = _drawn_sensors(detection, fitted)
        text = _LEARNT if fitted.reference.all() else _PREDICTED
        text += f" The dots are means over {detection.block}."
        if not any(detection.units.values()):
            text += " The record states no units."
        if len(shown) < len(fitted.sensors):
            text += f" Of the {len(fitted.sensors)} sensors, {len(shown)} are drawn."
        parts = tuple(
            Group(name, sensor_text(detection, fitted, name), sensor_panels(detection, name))
            for name in shown
        )
        yield Group("Sensor by sensor", text, [], (movement_section(detection, fitted),), parts)
        if fitted.loads:
            yield _load_group(detection, fitted, shown[0])
    if detection.evidence is not None and len(detection.evidence.times):
        panels = [overview_panel(detection)]
        yield Group("For the engineer: what the alarm read", "", panels, closing=True)
    if detection.clusters is not None and detection.clusters.clustered:
        text = (
            f"The record is cut into windows of {detection.clusters.window}, and windows that look "
            "alike are grouped. Any record falls into groups, healthy or not, so these figures "
            "have no say in the verdict. A red line marks each change that the alarm found."
        )
        title = "For the engineer: how the periods compare"
        yield Group(title, text, list(cluster_panels(detection, replay)), closing=True)


def sensor_panels(detection: Detection, sensor: str) -> list[Panel]:
    """Measured against expected, the irreversible part, and any limits and forecast."""

    def panel(title: str, plot: Callable[..., None], *, wide: bool = False) -> Panel:
        return Panel(title, "", partial(plot, detection=detection, sensor=sensor), 2.3, wide)

    panels = [
        panel("Measured and expected", behaviour.plot_expected),
        panel("Irreversible part", behaviour.plot_irreversible),
    ]
    if detection.behaviour and faint_change(detection, detection.behaviour, sensor):
        panels.append(panel("Against the other sensors", series.plot_normalised, wide=True))
    forecasts = [one for one in detection.forecasts if one.sensor == sensor]
    runaway = next((one for one in forecasts if one.kind == "runaway"), None)
    if topics := ["limits"] * (sensor in detection.limits) + ["forecast"] * bool(forecasts):
        title = " and ".join(topics).capitalize()
        caption = "The line shows means. Limits hold for each reading." * (topics[0] == "limits")
        limits = panel(title, behaviour.plot_limits, wide=runaway is None)
        panels.append(limits._replace(caption=caption))
    if runaway:
        draw = partial(behaviour.plot_inverse_velocity, detection=detection, forecast=runaway)
        panels.append(Panel("Inverse velocity", "At zero, the speed has no bound.", draw, 2.3))
    return panels


def overview_panel(detection: Detection) -> Panel:
    """Every sensor as the alarm read it."""
    return Panel(
        "Every sensor, normalised",
        "What neither the loads nor the other sensors explain: red is high, blue low, and grey has "
        "no readings. A sensor's own slow wander shows too, and the alarm allows for that.",
        partial(series.plot_overview, detection=detection),
        height=min(max(0.15 * len(detection.sensors) + 0.6, 1.8), 5.0),
        wide=True,
    )


def _drawn_sensors(detection: Detection, fitted: Behaviour) -> list[str]:
    """All of a few sensors. Of many, those of the findings, and then those with limits."""
    concerned = concerned_sensors(detection, _CLEAREST)
    others = sorted(by_movement(fitted), key=lambda name: name not in detection.limits)
    count = min(max(len(concerned), _CLEAREST), _MOST_SENSORS)
    count = _FEW_SENSORS if len(fitted.sensors) <= _FEW_SENSORS else count
    return list(dict.fromkeys([*concerned, *others]))[:count]


def _load_group(detection: Detection, fitted: Behaviour, sensor: str) -> Group:
    loads = sorted(fitted.loads, key=lambda name: name not in detection.limits)
    panels = [
        Panel(
            load,
            " ".join(limit_sentences(detection, load)),
            partial(behaviour.plot_load, detection=detection, load=load),
            1.9,
        )
        for load in loads[:_MOST_SENSORS]
    ]
    text = "What these explain is reversible. They are drawn at the times of the sensors' readings."
    if len(loads) > len(panels):
        text += f" Of the {len(loads)} loads, {len(panels)} are drawn."
    if causes(fitted, sensor):
        draw = partial(behaviour.plot_reversible, detection=detection, sensor=sensor)
        panels.append(Panel(f"What moves {sensor} back and forth", "", draw, 2.3, wide=True))
    return Group("The loads", text, panels)


def cluster_panels(detection: Detection, replay: Replay | None) -> Iterator[Panel]:
    """The figures of the static paper."""
    clusters = detection.clusters
    assert clusters is not None

    def marked(plot: Callable[[Axes], None]) -> Callable[[Axes], None]:
        def draw(ax: Axes) -> None:
            plot(ax)
            series.mark_findings(ax, replace(detection, trends=(), excursions=(), events=()))

        return draw

    yield Panel(
        "Scores",
        "Of the components left after the weather's, the one that best parts the groups.",
        marked(lambda ax: clustering.plot_scores(ax, clusters)),
    )
    if replay is not None:
        yield Panel(
            "B over time",
            "How far apart the groups stood after each window. Frost and wander raise it too.",
            marked(partial(clustering.plot_separation, replay=replay)),
        )
    yield Panel(
        "Dissimilarity matrix",
        "Darker means less alike. A change that outweighs all else makes two pale squares.",
        lambda ax: clustering.plot_dissimilarities(ax, clusters),
        3.3,
    )
    yield Panel(
        "Dendrogram",
        "Windows that join low down are alike. Each colour is a group.",
        lambda ax: clustering.plot_dendrogram(ax, clusters),
        3.3,
    )
    yield Panel(
        "Indexes",
        "How well each number of groups fits. The band marks the number chosen.",
        lambda ax: clustering.plot_indexes(ax, clusters),
    )
    yield Panel(
        "Eigenvalues",
        "The largest components are put down to the weather, and dropped.",
        lambda ax: clustering.plot_eigenvalues(ax, clusters),
    )


def location_groups(location: Location) -> Iterator[Group]:
    """The sites, the shapes that they come from, and the modal paper's fingerprints."""

    def panel(title: str, caption: str, plot: Callable[[Axes, Location], None]) -> Panel:
        return Panel(title, caption, lambda ax: plot(ax, location))

    sites = panel("Sites", "The chance of damage at each place along the beam.", beam.plot_sites)
    shapes = [
        panel("Mode shapes", "Lines are the survey before, dots the one after.", beam.plot_shapes),
        panel(
            "Change of the shapes", "After less before, at each sensor.", beam.plot_shape_changes
        ),
    ]
    modelled = [] if location.evidence is None else [sites._replace(wide=True)]
    if not beam.along_a_beam(location):
        members = [
            each._replace(title="Members", caption="The likeliest ten.") for each in modelled
        ]
        yield Group("Members and sensors", "", [*members, *shapes])
        return
    yield Group("Along the beam", "", [*modelled, *shapes])
    prints = panel("Fingerprints", "Each is scaled to its own peak.", beam.plot_fingerprints)
    fused = panel("Fused ranking", "The fingerprints multiplied together.", beam.plot_ranking)
    height = max(2.6, 0.2 * len(location.ranking.fingerprints))
    yield Group(
        "Changes of curvature",
        "For the engineer: these respond to noise too, and do not decide the verdict.",
        [prints._replace(height=height), fused._replace(height=height)],
    )
