"""Each sensor's behaviour in words: how far it has moved for good, and what else moves it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.report.detection_outline import (
    CLEAR,
    changes_in,
    outline_detection,
    rate_of,
    rate_step,
    standing_changes,
)
from spanwatch.report.limits_outline import limit_sentences
from spanwatch.report.outline import Outline, Section
from spanwatch.report.words import counted, day, quantity, size
from spanwatch.static.behaviour import Behaviour, Movement
from spanwatch.static.findings import Change, Detection

_MOST_ROWS = 40
_MOST_CAUSES = 3
_MINOR_CAUSE = 0.1  # Of the greatest cause's swing.
_OPPOSED = -0.9  # The correlation of two parts that mostly cancel.
_POOR_COVERAGE = 0.85

_Cause = tuple[str, Floats]


def movement_section(detection: Detection, behaviour: Behaviour) -> Section:
    """A row for each sensor, at its last reading."""
    movements = behaviour.movements()
    clearest = set(by_movement(behaviour)[:_MOST_ROWS])
    steps = {name: rate_step(detection, name) for name in movements if name in clearest}
    spans = {per for per, _ in steps.values()}
    rate = f"Rate {min(spans)}" if len(spans) == 1 else "Rate"
    rows = []
    for name, (per, count) in steps.items():
        now, unit = movements[name], detection.units.get(name, "")
        speed = quantity(now.rate / count, "", now.rate_uncertainty / count)
        rows.append(
            (
                f"{name} ({unit})" if unit and not name.endswith(f"({unit})") else name,
                quantity(now.irreversible, "", now.uncertainty),
                f"{speed} {per}" if rate == "Rate" else speed,
                f"{now.coverage:.0%}",
            )
        )
    judged = "readings" if behaviour.reference.all() else "readings outside the reference period"
    text = (
        "How far each has moved for good since its first reading, and how fast it moves now, ± one"
        f" standard deviation. About 95% of the {judged} should lie in the expected band."
    )
    rest = len(movements) - len(rows)
    remarks = (f"{counted(rest, 'more sensor')} moved less clearly.",) if rest else ()
    header = ("Sensor", "Irreversible", rate, "In band")
    return Section("Where each sensor stands", text, header, tuple(rows), remarks)


def outline_review(detection: Detection) -> Outline:
    """The outline for a terminal, which has no figures to show what a reference period predicts."""
    outline = outline_detection(detection)
    if detection.reference is None or detection.behaviour is None:
        return outline
    table = movement_section(detection, detection.behaviour)
    return replace(outline, findings=(*outline.findings, table))


def outline_page(detection: Detection) -> Outline:
    """The outline for a page, whose findings must own up to any movement that it draws."""
    outline = outline_detection(detection)
    movements = detection.behaviour.movements() if detection.behaviour else {}
    rows = tuple(
        (name, quantity(now.irreversible, detection.units.get(name, ""), now.uncertainty))
        for name, now in movements.items()
        if abs(now.irreversible) > CLEAR * now.uncertainty and not _has_findings(detection, name)
    )
    if not rows:
        return outline
    text = (
        "These seem to have moved, but not clearly enough for an alarm: a healthy sensor's slow"
        " wander can look the same."
    )
    watched = Section("To keep under watch", text, ("Sensor", "Irreversible ± s.d."), rows)
    return replace(outline, findings=(*outline.findings, watched))


def by_movement(behaviour: Behaviour) -> list[str]:
    """The sensors, led by any whose irreversible part stands clear of its uncertainty."""
    clarity = {
        name: abs(now.irreversible) / (now.uncertainty or np.inf)
        for name, now in behaviour.movements().items()
    }
    return sorted(clarity, key=lambda name: -max(clarity[name], CLEAR))


def sensor_text(detection: Detection, behaviour: Behaviour, sensor: str) -> str:
    """What one sensor's figures show."""
    now, unit = behaviour.movements()[sensor], detection.units.get(sensor, "")
    read = behaviour.times[~np.isnan(behaviour.measured[:, behaviour.sensors.index(sensor)])]
    sentences = [*_movement(detection, sensor, now, day(read[0]))]
    if faint := faint_change(detection, behaviour, sensor):
        sentences.insert(
            0,
            f"Its shift of {quantity(faint.shift[sensor], unit)} from {day(faint.onset, faint.row)}"
            " is small beside its own scatter, and is clearest against the other sensors.",
        )
    if now.coverage < _POOR_COVERAGE:
        judged = "" if behaviour.reference.all() else " outside the reference period"
        sentences.append(f"Only {now.coverage:.0%} of its readings{judged} lie in the band.")
    sentences += limit_sentences(detection, sensor)
    swings = [
        f"{size(_swing(part), unit, 2)} with {cause}"
        for cause, part in causes(behaviour, sensor).items()
    ]
    if swings:
        together = " and ".join(filter(None, [", ".join(swings[:-1]), swings[-1]]))
        sentences.append(f"It swings back and forth by {together}.")
    return " ".join(sentences)


def faint_change(detection: Detection, behaviour: Behaviour, sensor: str) -> Change | None:
    """A change that the other sensors gave away, and that this one's own figures would hide."""
    left = behaviour.measured - behaviour.reversible - behaviour.irreversible
    scatter = np.nanstd(left[:, behaviour.sensors.index(sensor)])
    own = (one for one in standing_changes(detection) if sensor in one.sensors)
    faint = (one for one in own if abs(one.shift[sensor]) < scatter)
    return next(faint, None) if len(behaviour.sensors) > 1 else None


def causes(behaviour: Behaviour, sensor: str) -> dict[str, Floats]:
    """The main reversible parts of one sensor, the greatest first."""
    parts = {
        name if name in behaviour.loads else "the loads together": part
        for name, part in behaviour.by_load.items()
    }
    parts |= {"the season": behaviour.season, "unmeasured weather": behaviour.shared}
    own = [(name, part[:, behaviour.sensors.index(sensor)]) for name, part in parts.items()]
    return dict(_notable(_netted(_notable(own)))[:_MOST_CAUSES])


def _notable(parts: list[_Cause]) -> list[_Cause]:
    least = _MINOR_CAUSE * max((_swing(part) for _, part in parts), default=0.0)
    notable = [(name, part) for name, part in parts if _swing(part) > least]
    return sorted(notable, key=lambda pair: -_swing(pair[1]))


def _netted(parts: list[_Cause]) -> list[_Cause]:
    """With those that cancel each other as one: between two thermometers the split is arbitrary."""
    groups: list[tuple[list[str], Floats]] = []
    for name, part in parts:
        read = ~np.isnan(part)
        for index, (names, total) in enumerate(groups):
            if np.corrcoef(total[read], part[read])[0, 1] < _OPPOSED:
                groups[index] = [*names, name], total + part
                break
        else:
            groups.append(([name], part))
    return [(" + ".join(names), total) for names, total in groups]


def _movement(detection: Detection, sensor: str, now: Movement, since: str) -> Iterator[str]:
    moved = quantity(now.irreversible, detection.units.get(sensor, ""), now.uncertainty)
    changes = changes_in(detection, sensor)
    events = any(not one.sensors or sensor in one.sensors for one in detection.events)
    declared = ", apart from any step at a declared event" if events else ""
    clear = abs(now.irreversible) > CLEAR * now.uncertainty
    if _has_findings(detection, sensor):
        if clear:
            yield f"It has moved {moved} for good since {since}{declared}."
        else:
            yield f"Its net movement since {since} is not clear: {moved}{declared}."
        if any(one.load_dependent for one in changes):
            yield "It now answers the loads differently, so that figure rises and falls with them."
        if abs(now.rate) > CLEAR * now.rate_uncertainty:
            yield f"It is moving {_rate(detection, sensor, now)}."
    elif not clear:
        yield f"No lasting movement is clear: {moved} since {since}{declared}."
    else:
        yield (
            f"It seems to have moved {moved} since {since}{declared}. The alarm does not single it"
            " out, as slow wander can look the same: keep it under watch."
        )


def _has_findings(detection: Detection, sensor: str) -> bool:
    trending = any(sensor in trend.sensors for trend in detection.trends)
    return trending or bool(changes_in(detection, sensor))


def _rate(detection: Detection, sensor: str, now: Movement) -> str:
    return rate_of(detection, sensor, now.rate, now.rate_uncertainty)


def _swing(part: Floats) -> float:
    return float(np.nanmax(part) - np.nanmin(part))
