"""The look that all figures share. It is set on each axis, never in Matplotlib's settings."""

from typing import Any

import numpy as np
from matplotlib import dates, font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from spanwatch.core.arrays import Floats
from spanwatch.report.words import escaped, printable

INK, GREY, PALE, FAINT = "#1c2733", "#5b6875", "#b6c0ca", "#e8ecf0"
BLUE, RED, AMBER, GREEN = "#1f5f99", "#c0362c", "#d98e04", "#1a8a6a"
SKY, PURPLE = "#9cc6e8", "#7b3fa0"
# After Okabe and Ito, whose colours stay apart for colour-blind readers.
_SERIES = (BLUE, "#e07b00", GREEN, "#b5569b", "#56b4e9", "#8c6d31", "#d1495b", "#3d3d3d")
SMALL, NORMAL = 8.5, 9.5
_GAP_STEPS = 4


def colour(index: int) -> str:
    """The colour of a series or cluster."""
    return _SERIES[index % len(_SERIES)]


def name_label(name: str, longest: int = 40) -> str:
    """A user's text as a label: short, never mathtext, and with no glyph that the font lacks."""
    families = (font_manager.FontProperties(family=[one]) for one in rcParams["font.family"])
    fonts = [font_manager.get_font(font_manager.findfont(family)) for family in families]
    text = "".join(
        letter if any(font.get_char_index(ord(letter)) for font in fonts) else escaped(letter)
        for letter in printable(name)
    )
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2) :]}"
    return text.replace("$", r"\$")


def dress(ax: Axes, x: str = "", y: str = "", *, grid: bool = True) -> None:
    """Label an axis and quieten its frame."""
    ax.set_xlabel(x, fontsize=NORMAL, color=INK)
    ax.set_ylabel(y, fontsize=NORMAL, color=INK)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(PALE)
    ax.tick_params(labelsize=SMALL, color=PALE, labelcolor=GREY, which="both")
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set(fontsize=SMALL, color=GREY)
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis="y", color=FAINT, linewidth=0.8)


def legend(ax: Axes, columns: int = 3) -> None:
    """One entry for each distinct label, above the axis, where it hides no data."""
    entries = {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    if entries:
        ax.legend(
            entries.values(),
            entries.keys(),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=columns,
            frameon=False,
            fontsize=SMALL,
            labelcolor=INK,
            borderaxespad=0.1,
            borderpad=0.2,
            columnspacing=1.1,
            handlelength=1.4,
            handletextpad=0.5,
        )


def colour_scale(ax: Axes, image: ScalarMappable, label: str) -> None:
    """A slim colour bar that belongs to `ax`."""
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.025, 1)))
    bar.set_label(label, fontsize=SMALL, color=INK)
    bar.ax.tick_params(labelsize=SMALL, color=PALE, labelcolor=GREY)
    bar.ax.spines[:].set_visible(False)


def say(ax: Axes, message: str) -> None:
    """Say why there is nothing to draw."""
    ax.text(0.5, 0.5, message, ha="center", color=GREY, fontsize=NORMAL, transform=ax.transAxes)
    ax.set_axis_off()


def along(times: Any) -> Floats:
    """Dates as Matplotlib's numbers; rows as they are."""
    array = np.asarray(times)
    if array.dtype.kind == "M":
        array = dates.date2num(array)  # type: ignore[no-untyped-call]
    return np.asarray(array, np.float64)


def time_axis(ax: Axes, times: NDArray[Any], which: str = "x") -> str:
    """Tick an axis with dates, or with rows. Return the label that it needs."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    if times.dtype.kind != "M":
        axis.set_major_locator(MaxNLocator(5, integer=True))
        return "Row"
    locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    axis.set_major_locator(locator)
    axis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=which == "x"))  # type: ignore[no-untyped-call]
    return ""


def usual_step(x: Floats) -> float:
    """The median spacing."""
    return float(np.median(np.diff(x))) if len(x) > 1 else 1.0


def with_gaps(x: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The rows that hold a value, with one NaN row in each gap, so that nothing bridges it."""
    held = ~np.isnan(values.reshape(len(x), -1)).all(axis=1)
    x, values = x[held], values[held]
    step = usual_step(x)
    # Readings by hand come unevenly, and their longer spacings are no outage.
    longer = np.quantile(np.diff(x), 0.9, method="lower") if len(x) > 1 else step
    gaps = np.flatnonzero(np.diff(x) > _GAP_STEPS * longer)
    return np.insert(x, gaps + 1, x[gaps] + step), np.insert(values, gaps + 1, np.nan, axis=0)


def trace(ax: Axes, times: NDArray[Any], values: Floats, **look: Any) -> None:
    """A line that breaks at gaps, with a dot for any value that stands alone."""
    x, y = with_gaps(along(times), values)
    absent = np.pad(np.isnan(y), 1, constant_values=True)
    alone = (absent[:-2] & absent[2:]).tolist()
    dots = {"marker": ".", "markevery": alone} if any(alone) else {}
    ax.plot(x, y, **{"color": BLUE, "linewidth": 1.0, **dots, **look})
