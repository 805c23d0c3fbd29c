"""Names, dates and quantities as people read them."""

import math
import re
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

from spanwatch.core.wording import counted as counted

if TYPE_CHECKING:
    import numpy as np

# Control characters and direction overrides: what could steer a terminal or reorder a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escaped(character: str) -> str:
    """A character as Python would write it in ASCII."""
    return character.encode("unicode_escape").decode()


def printable(text: object) -> str:
    """`text` on one line, with its control characters spelt out."""
    return _UNSAFE.sub(lambda match: escaped(match[0]), str(text))


def listed(names: Sequence[str], most: int = 8) -> str:
    """Up to `most` names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def moment(time: "np.datetime64 | None", row: int | None = None) -> str:
    """A time, no finer than it needs; or the row, without a clock."""
    if time is None:
        return f"row {row}"
    text = str(time.astype("datetime64[s]")).replace("T", " ")
    return (
        text.removesuffix(" 00:00:00") if text.endswith(" 00:00:00") else text.removesuffix(":00")
    )


def day(time: "np.datetime64 | int | None", row: int | None = None) -> str:
    """A date; or the row, without a clock."""
    if time is None or "datetime64" not in type(time).__name__:
        return f"row {row if time is None else time}"
    return str(time)[: len("2024-03-01")]


def period(start: "np.datetime64", end: "np.datetime64") -> str:
    """From one time to another; by their dates alone, if those are more than two days apart."""
    first, last = start.astype("datetime64[D]"), end.astype("datetime64[D]")
    if (last - first).astype(int) > 2:
        return f"{first} to {last}"
    return moment(start) if start == end else f"{moment(start)} to {moment(end)}"


def quantity(value: float, unit: str = "", uncertainty: float | None = None) -> str:
    """A signed value to three figures, or to the second figure of its uncertainty."""
    if not math.isfinite(value):
        return "unknown"
    if uncertainty is None or not 0 < uncertainty < math.inf:
        return ("−" if value < 0 else "+") + size(abs(value), unit)
    places = 1 - math.floor(math.log10(uncertainty))
    if -6 < places < 8:
        if not round(value, places):
            return f"0 ± {size(uncertainty, unit, 2)}"
        both = (f"{round(x, places):,.{max(places, 0)}f}" for x in (abs(value), uncertainty))
    else:
        both = (f"{x:.3g}" for x in (abs(value), uncertainty))
    return f"{'−' if value < 0 else '+'}{' ± '.join(both)} {unit}".strip()


def reading(value: float, unit: str = "") -> str:
    """A value with all the figures that someone may have typed."""
    return f"{value:,.10g}".replace("-", "−", value < 0) + f" {unit}".rstrip()


def size(value: float, unit: str = "", figures: int = 3) -> str:
    """A magnitude to a few figures."""
    if not math.isfinite(value):
        return "unknown"
    return f"{float(f'{value:.{figures}g}'):,g} {unit}".strip()


def percent(share: float) -> str:
    """A share to two figures, as in "0.25%"; never "100%" short of certainty."""
    if not math.isfinite(share):
        return "unknown"
    if 0.995 <= share < 1:
        return "over 99%"
    return "under 0.001%" if 0 < share < 1e-5 else size(float(f"{100 * share:.2g}")) + "%"


def odds(chance: float) -> str:
    """A small probability, as in "1 in 250". Real noise warrants no finer claim than 1 in 1,000."""
    if chance < 1e-3:
        return "fewer than 1 in 1,000"
    return f"about 1 in {float(f'{1 / chance:.2g}'):,g}"


def contender_names(rows: Sequence[Any]) -> list[str]:
    """For each row of a comparison, its metric and whichever other settings vary."""
    settings = [
        (row.method, row.index, "standardised" if row.standardised else "raw") for row in rows
    ]
    varies = [len(set(column)) > 1 for column in zip(*settings, strict=True)]
    return [
        ", ".join([row.metric, *compress(setting, varies)])
        for row, setting in zip(rows, settings, strict=True)
    ]
