"""The report for a structure's owner: one page that needs nothing else."""

import re
from base64 import b64encode
from collections.abc import Mapping
from io import BytesIO

import jinja2
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from spanwatch import __version__
from spanwatch.core.errors import InputError
from spanwatch.modal.locator.findings import Location
from spanwatch.report.behaviour_outline import outline_page
from spanwatch.report.location_outline import outline_location
from spanwatch.report.panels import Panel, detection_groups, location_groups
from spanwatch.report.words import printable
from spanwatch.static.clustering.replay import Replay
from spanwatch.static.findings import Detection

# In inches. At this width, a figure's text is still legible when it fills a phone's screen.
_NARROW, _WIDE = 4.4, 9.1
_DOTS_AN_INCH = 180
_DATE = re.compile(r"\b(\d{4}-\d\d-\d\d)\b")  # A browser would break it at a hyphen.


def page(
    result: Detection | Location,
    replay: Replay | None = None,
    *,
    title: str = "Structure",
    settings: Mapping[str, object] | None = None,
) -> str:
    """The HTML report of `detect`, a monitor's `result()` or `locate`. Save it as UTF-8.

    `replay` adds B over time. `title` names the structure, and `settings` are listed beside the
    result's own. The page holds its figures, runs no script and fetches nothing.
    """
    if isinstance(result, Detection):
        kind, outline = "Monitoring report", outline_page(result)
        groups = list(detection_groups(result, replay))
    elif isinstance(result, Location):
        kind, outline = "Modal survey report", outline_location(result)
        groups = list(location_groups(result))
    else:
        raise InputError(f"a page shows a Detection or a Location; got {type(result).__name__}")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        kind=kind,
        title=title,
        outline=outline,
        groups=groups,
        image=_image,
        split_at_dates=_DATE.split,
        settings=[*outline.settings, *(settings or {}).items()],
        version=__version__,
    )


def _image(panel: Panel, wide: bool = False) -> str:
    """A PNG of 256 colours, whose size is bounded however long the record."""
    size = _WIDE if wide else _NARROW, panel.height
    figure = Figure(size, _DOTS_AN_INCH, facecolor="white", layout="constrained")
    panel.draw(figure.add_subplot())
    pixels, _ = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGBA", figure.canvas.get_width_height(), pixels).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(png := BytesIO(), format="png")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
