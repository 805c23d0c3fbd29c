"""A result's main figures on one sheet."""

from functools import partial

from matplotlib.figure import Figure

from spanwatch.modal.locator.findings import Location
from spanwatch.report import style
from spanwatch.report.comparison import Compared, measures_of, plot_comparison
from spanwatch.report.detection_outline import telling_sensors
from spanwatch.report.panels import (
    Panel,
    cluster_panels,
    location_groups,
    overview_panel,
    sensor_panels,
)
from spanwatch.static.clustering.replay import Replay
from spanwatch.static.findings import Detection

_WIDTH, _ROW_HEIGHT = 10.0, 2.8


def picture(result: Detection | Location | Compared, replay: Replay | None = None) -> Figure:
    """Draw what `detect`, a monitor, `locate` or `compare` found. `replay` adds B over time."""
    rows = _in_rows(_panels(result, replay))
    figure = Figure(figsize=(_WIDTH, _ROW_HEIGHT * len(rows) + 0.5), layout="constrained")
    grid = figure.add_gridspec(len(rows), 2, wspace=0.05, hspace=0.06)
    for place, row in enumerate(rows):
        for column, panel in enumerate(row):
            ax = figure.add_subplot(grid[place, column] if row[1:] else grid[place, :])
            panel.draw(ax)
            # With a fixed y, the title stands level with its neighbour and above the legend.
            pad = 20 if ax.get_legend() or not place else 6
            ax.set_title(panel.title, loc="left", y=1, pad=pad, fontsize=10.5, color=style.INK)
    if isinstance(result, Detection | Location):
        heading = style.name_label(result.summary, 240)
        figure.suptitle(heading, x=0.01, ha="left", color=style.INK, weight="bold", wrap=True)
    return figure


def _panels(result: Detection | Location | Compared, replay: Replay | None) -> list[Panel]:
    if isinstance(result, Location):
        return [panel for group in location_groups(result) for panel in group.panels]
    if not isinstance(result, Detection):
        draw = partial(plot_comparison, comparison=result)
        return [
            Panel("", "", partial(draw, measure=name), wide=True) for name in measures_of(result)
        ]
    sensor = next(iter(telling_sensors(result)), "")
    name = style.name_label(sensor)
    panels = [
        panel._replace(title=f"{name}: {panel.title.lower()}".lstrip(": "))
        for panel in sensor_panels(result, sensor)
    ]
    if result.clusters is not None and result.clusters.clustered:
        panels += list(cluster_panels(result, replay))[:2]
    elif result.evidence is not None:
        panels.append(overview_panel(result))
    return panels


def _in_rows(panels: list[Panel]) -> list[list[Panel]]:
    rows: list[list[Panel]] = []
    for panel in panels:
        if rows and len(rows[-1]) == 1 and not (panel.wide or rows[-1][0].wide):
            rows[-1].append(panel)
        else:
            rows.append([panel])
    return rows
