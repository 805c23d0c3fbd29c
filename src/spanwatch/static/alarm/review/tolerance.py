"""Which changes are too small to matter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from spanwatch.static.findings import Change, Trend

_PLAIN = 3.0  # Deviations of a shift in a sensor that a change does not name.
_SETTLED = 0.8  # Of the tolerance, under which a monitor's alarm ends: estimates flicker.


def with_tolerance(
    changes: Sequence[Change],
    trends: Sequence[Trend],
    tolerance: Mapping[str, float],
    raised: Collection[int] = (),
) -> tuple[Change, ...]:
    """`changes`, with those `tolerated` that leave every sensor they move within its tolerance.

    Small changes add up: the one that takes their sum past a tolerance raises the alarm. Of a run
    of small steps the model may read some as a trend, so one in their direction counts from the
    first of them. `raised` are the ids of the changes that have raised an alarm before.
    """
    judged, so_far, since = list(changes), dict[str, float](), dict[str, int]()
    for index, change in sorted(enumerate(changes), key=lambda pair: pair[1].row):
        moved = {
            name: shift
            for name, shift in change.shift.items()
            if name in change.sensors
            or (name in tolerance and abs(shift) > _PLAIN * change.uncertainty[name])
        }
        sums = {name: so_far.get(name, 0.0) + shift for name, shift in moved.items()}
        share, within = _SETTLED if change.id in raised else 1.0, []
        for name, total in sums.items():
            drift = _drift(trends, name, change.row - since.get(name, change.row))
            size = max(abs(moved[name]), abs(total), abs(total + drift) * (drift * total > 0))
            within.append(size < share * tolerance.get(name, 0.0))
        if change.status != "withdrawn":
            so_far |= sums
            since = dict.fromkeys(sums, change.row) | since
        judged[index] = replace(change, tolerated=all(within))
    return tuple(judged)


def _drift(trends: Sequence[Trend], name: str, rows: int) -> float:
    """How far a sensor's trend takes it in so many rows."""
    return sum(
        trend.shift[name] * min(rows / max(trend.end_row - trend.row, 1), 1.0)
        for trend in trends
        if name in trend.sensors
    )
