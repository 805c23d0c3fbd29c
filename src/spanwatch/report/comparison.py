"""The figure of `compare`: how each way of clustering fares as the step grows."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, Protocol

import numpy as np
from matplotlib.axes import Axes

from spanwatch.core.errors import one_of
from spanwatch.report import style
from spanwatch.report.words import contender_names

MEASURES = {"detection": "Share detected by B", "agreement": "Agreement with the onset"}
MEASURES |= {"seconds": "Seconds a record"}
_LOOKS = [marker + dash for marker in "os^Dv" for dash in ("-", "--", ":")]


class Compared(Protocol):
    """What `spanwatch.compare` returns."""

    @property
    def rows(self) -> Sequence[Any]: ...
    @property
    def size_unit(self) -> str: ...


def plot_comparison(ax: Axes, comparison: Compared, measure: str = "detection") -> None:
    """Draw "detection", "agreement" or "seconds" against the step's size, with 95% ranges."""
    one_of(measure, MEASURES, "measure")
    lines: dict[str, list[Any]] = {}
    for name, row in zip(contender_names(comparison.rows), comparison.rows, strict=True):
        lines.setdefault(name, []).append(row)
    sizes = sorted({row.size for row in comparison.rows})
    metrics = list(dict.fromkeys(row.metric for row in comparison.rows))
    looks = {metric: cycle(_LOOKS) for metric in metrics}
    for place, (name, rows) in enumerate(lines.items()):
        rows.sort(key=lambda row: row.size)
        # Side by side at each size, so that the ranges do not hide each other.
        x = np.searchsorted(sizes, [row.size for row in rows]) + 0.3 * (place / len(lines) - 0.5)
        found = [getattr(row, measure) for row in rows]
        colour = style.colour(metrics.index(rows[0].metric))
        (line,) = ax.plot(x, [each.value for each in found], next(looks[rows[0].metric]), ms=3.5)
        line.set(color=colour, linewidth=1.1, label=style.name_label(name, 60))
        low, high = [each.low for each in found], [each.high for each in found]
        ax.vlines(x, low, high, color=colour, linewidth=1, alpha=0.45)
    ax.set_xticks(range(len(sizes)), [f"{size:g}" for size in sizes])
    style.dress(ax, f"Step ({comparison.size_unit})", MEASURES[measure])
    style.legend(ax, columns=2)
