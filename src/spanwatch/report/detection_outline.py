"""A `Detection` in words: when, which sensors and how much."""

import math
from collections.abc import Iterator, Mapping, Sequence

from spanwatch.report.outline import Outline, Row, Section
from spanwatch.report.words import counted, listed, moment, odds, percent, quantity, size
from spanwatch.static.events import Event
from spanwatch.static.findings import Change, Detection, Excursion, Trend

_MOST_ROWS = 10
_MEANINGS = {
    "changed": "The readings show that something changed, but not its cause. Check for works or "
    "sensor maintenance at that time, and have an engineer judge the rest.",
    "drifting": "There is no sudden change, but the readings move steadily. Creep, settlement and "
    "an ageing sensor can all do that, so have an engineer judge it.",
    "no change": "This covers what these sensors can feel, down to the sizes listed below. It does "
    "not replace inspection.",
    "inconclusive": "This is not a clean bill of health: the record cannot tell either way.",
}
_STATUSES = {
    "provisional": "It is provisional: it may still prove to be a passing effect, such as a frost.",
    "withdrawn": "It was withdrawn: further readings did not bear it out.",
}
_ONE_SENSOR = "Only one sensor shows it, so the fault may be that sensor's: check it first."


def outline_detection(detection: Detection) -> Outline:
    """The verdict of `detect`, or a monitor's present state."""
    return Outline(
        verdict=detection.verdict,
        summary=detection.summary,
        meaning=_MEANINGS[detection.verdict],
        facts=tuple(_facts(detection)),
        findings=tuple(_findings(detection)),
        quality=tuple(_quality(detection)),
        settings=tuple(_settings(detection)),
    )


def telling_sensors(detection: Detection) -> tuple[str, ...]:
    """All sensors, led by the clearest of each change and trend, then by those that came back."""
    standing = [change for change in detection.changes if change.status != "withdrawn"]
    strongest = sorted(standing, key=lambda change: -change.strength)
    groups = [change.sensors for change in strongest] + [t.sensors for t in detection.trends]
    groups += [excursion.sensors[:1] for excursion in detection.excursions]
    ranked = sorted((pair for group in groups for pair in enumerate(group)), key=lambda p: p[0])
    return tuple(dict.fromkeys([*(name for _, name in ranked), *detection.sensors]))


def change_title(change: Change) -> str:
    """A change's status and onset."""
    return f"{change.status.capitalize()} change from {moment(change.onset, change.row)}"


def _change_section(change: Change, units: Mapping[str, str]) -> Section:
    """One change: its onset and status, and the shift of each sensor that shows it."""
    sentences = [_STATUSES.get(change.status, "")]
    if change.earliest is not None and change.earliest != change.latest:
        sentences.append(f"It began between {moment(change.earliest)} and {moment(change.latest)}.")
    if change.status != "withdrawn":
        sentences.append(f"Chance alone gives so strong a change {_chance(change.p_value)}.")
        sentences.append(_ONE_SENSOR if change.single_sensor else "")
    rows = [
        (name, quantity(change.shift[name], units.get(name, ""), change.uncertainty[name]))
        for name in change.sensors
    ]
    return _shortened(change_title(change), sentences, ("Sensor", "Shift"), rows)


def _chance(p_value: float) -> str:
    return f"in {odds(p_value)} healthy records"


def _trend_section(trend: Trend, units: Mapping[str, str]) -> Section:
    rows = [
        (
            name,
            quantity(trend.rate[name], units.get(name, ""), trend.uncertainty[name]),
            quantity(trend.shift[name], units.get(name, "")),
        )
        for name in trend.sensors
    ]
    sentences = [
        f"Chance alone gives so steady a movement {_chance(trend.p_value)}.",
        _ONE_SENSOR if trend.single_sensor else "",
    ]
    header = ("Sensor", "Rate a row" if trend.start is None else "Rate a year", "In all")
    return _shortened(f"Slow movement from {_period(trend)}", sentences, header, rows)


def _shortened(title: str, sentences: Sequence[str], header: Row, rows: Sequence[Row]) -> Section:
    rest = len(rows) - _MOST_ROWS
    remarks = (f"{counted(rest, 'more sensor')} moved less clearly.",) if rest > 0 else ()
    text = " ".join(filter(None, sentences))
    return Section(title, text, header, tuple(rows[:_MOST_ROWS]), remarks)


def _period(finding: Trend | Excursion) -> str:
    return f"{moment(finding.start, finding.row)} to {moment(finding.end, finding.end_row)}"


def _findings(detection: Detection) -> Iterator[Section]:
    units = detection.units
    if detection.confirm:
        text = (
            "Check the columns' roles below, then run again with these options, mended if need be."
        )
        yield Section("Confirm the columns", text, command=detection.confirm)
    yield from (_change_section(change, units) for change in detection.changes)
    yield from (_trend_section(trend, units) for trend in detection.trends)
    if detection.excursions:
        yield Section(
            "Departures that came back",
            "These raise no alarm. Frost, floods and passing faults look like this.",
            ("When", "Sensors", "Peak of the first"),
            tuple(_excursion_row(excursion, units) for excursion in detection.excursions),
        )
    if detection.detectable and not detection.alarm:
        yield Section(
            "The smallest step that would have shown",
            "A lasting step of this size in one sensor would be found nine times in ten.",
            rows=tuple((k, size(v, units.get(k, ""))) for k, v in detection.detectable.items()),
        )


def _excursion_row(excursion: Excursion, units: Mapping[str, str]) -> Row:
    peaks = [quantity(excursion.peak[name], units.get(name, "")) for name in excursion.sensors[:1]]
    return _period(excursion), listed(excursion.sensors, 3), "".join(peaks)


def _facts(detection: Detection) -> Iterator[Row]:
    if detection.start is not None:
        yield "Period", f"{moment(detection.start)} to {moment(detection.end)}"
    if detection.rows:
        yield "Readings", counted(detection.rows, "row")
    if detection.sensors:
        yield "Sensors", str(len(detection.sensors))
    if detection.loads:
        yield "Loads", str(len(detection.loads))


def _quality(detection: Detection) -> Iterator[Section]:
    if rows := tuple(_role_rows(detection)):
        yield Section("Columns", header=("Role", "Columns", "Why"), rows=rows)
    if detection.notes:
        yield Section("Rows and readings", remarks=tuple(note.message for note in detection.notes))


def _role_rows(detection: Detection) -> Iterator[Row]:
    """The role that each column played, which the user's choice may have overruled."""
    used = dict.fromkeys(detection.sensors, "sensor") | dict.fromkeys(detection.loads, "load")
    groups: dict[tuple[str, str], list[str]] = {(role, ""): [] for role in ("sensor", "load")}
    guessed = {column.name: column for column in detection.roles}
    for name in {**guessed, **used}:
        column = guessed.get(name)
        if column is None or (name in used and not detection.confirm):
            key = used[name], ""
        elif detection.confirm:
            key = column.role + ("" if column.certain else "?"), column.reason
        else:
            key = (
                ("not used", "")
                if column.role in ("sensor", "load")
                else (column.role, column.reason)
            )
        groups.setdefault(key, []).append(name)
    yield from ((role, ", ".join(names), why) for (role, why), names in groups.items() if names)


def _settings(detection: Detection) -> Iterator[Row]:
    yield "False-alarm rate", percent(detection.false_alarm_rate)
    if detection.block:
        yield "Readings averaged over", detection.block
    for event in detection.events:
        yield "Declared event", _event(event)
    if (clusters := detection.clusters) is not None and math.isfinite(detection.separation):
        yield "Windows", f"{len(clusters.labels):,} of {clusters.window}"
        yield "Components dropped", f"{clusters.components.dropped} ({clusters.components.rule})"
        yield "B", f"{size(detection.separation)}, between {len(set(clusters.labels))} clusters"


def _event(event: Event) -> str:
    when = moment(None, event.time) if isinstance(event.time, int) else moment(event.time)
    return f"{when}: {listed(event.sensors) or 'all sensors'} {event.label}".strip()
