"""A `Detection` in words: when, which sensors and how much."""

import math
from collections.abc import Iterator, Mapping, Sequence

from spanwatch.records.events import Event
from spanwatch.records.quality.health import Health
from spanwatch.records.source import ColumnRole, Note
from spanwatch.report.limits_outline import limit_sections, limit_settings
from spanwatch.report.outline import Outline, Row, Section
from spanwatch.report.words import (
    counted,
    day,
    listed,
    moment,
    odds,
    percent,
    period,
    quantity,
    reading,
    size,
)
from spanwatch.static.findings import Change, Detection, Excursion, Trend

CLEAR = 1.96  # Standard deviations: where a drawn 95% band leaves zero.
_MOST_ROWS = 8
_MOST_IN_FULL = 3
_MOST_EXCURSIONS = 12
_MOST_ENTRIES = 30
_UNLIKELY = 0.01
_ROLES = ("sensor", "load", "faulty", "derived", "housekeeping", "not used")
_MEANINGS = {
    "changed": "The readings show that something changed, but not its cause. Check for works or "
    "sensor maintenance at that time, and have an engineer judge the rest.",
    "drifting": "There is no sudden change, but the readings move steadily. Creep, settlement and "
    "an ageing sensor can all do that, so have an engineer judge it.",
    "no change": "This covers what these sensors can feel, down to the sizes listed below. It does "
    "not replace inspection.",
    "inconclusive": "This is not a clean bill of health: the record cannot tell either way.",
}
_RUNAWAY = (
    "Movement that keeps speeding up can end in failure. Have an engineer check the sensor and the "
    "structure now."
)
_RANKED = (
    "The causes below are ranked by the table of members, and are only as good as its model. Check "
    "for works at that time, and have an engineer inspect the likeliest."
)
_BREACH = (
    "A limit that was set for this structure has been passed. Check the reading, and take the "
    "action agreed for that limit."
)
_STATUSES = {
    "provisional": "It is provisional: it may still prove to be a passing effect, such as a frost.",
}
_KINDS = {
    "step": "The readings stepped to a new level.",
    "ramp": "The readings moved gradually to a new level.",
    "rate": "The readings began to move at a new rate, and are still moving.",
    "acceleration": "The readings are moving ever faster.",
}
_ABRIDGED = "The clearest follow in full."
_LOAD_DEPENDENT = "The shift varies with the loads; its mean is given."
_ONE_SENSOR = "It is clear in one sensor alone: the movement is local, or the sensor is at fault."


def outline_detection(detection: Detection) -> Outline:
    """The verdict of `detect`, or a monitor's present state."""
    return Outline(
        verdict=detection.verdict,
        summary=detection.summary,
        meaning=_meaning(detection),
        facts=tuple(_facts(detection)),
        findings=tuple(_findings(detection)),
        quality=tuple(_quality(detection)),
        settings=tuple(_settings(detection)),
    )


def _meaning(detection: Detection) -> str:
    kinds = {one.kind for one in standing_changes(detection) if not one.tolerated}
    if "acceleration" in kinds or any(one.kind == "runaway" for one in detection.forecasts):
        return _RUNAWAY
    breached = any(not one.dismissed for one in detection.breaches)
    if not breached and kinds and detection.members:
        return _RANKED
    return _BREACH if breached else _MEANINGS[detection.verdict]


def standing_changes(detection: Detection) -> list[Change]:
    """The changes that were not withdrawn."""
    return [change for change in detection.changes if change.status != "withdrawn"]


def changes_in(detection: Detection, sensor: str) -> list[Change]:
    """The standing changes that name `sensor`, or that it plainly shares with others."""
    return [
        one
        for one in standing_changes(detection)
        if sensor in one.sensors
        or (
            not one.single_sensor
            and abs(one.shift.get(sensor, 0.0)) > CLEAR * one.uncertainty.get(sensor, 0.0)
        )
    ]


def concerned_sensors(detection: Detection, each: int | None = None) -> tuple[str, ...]:
    """Those that a finding names, the most pressing first; of one finding, at most `each`."""
    changes = sorted(standing_changes(detection), key=lambda one: (one.tolerated, -one.strength))
    breaches = sorted(detection.breaches, key=lambda one: not one.ongoing)
    groups: list[tuple[str, ...]] = [(one.sensor,) for one in breaches]
    groups += [(one.sensor,) for one in detection.forecasts]
    groups += [one.sensors[:each] for one in changes] + [t.sensors[:each] for t in detection.trends]
    ranked = sorted((pair for group in groups for pair in enumerate(group)), key=lambda p: p[0])
    return tuple(dict.fromkeys(name for _, name in ranked if name in detection.sensors))


def telling_sensors(detection: Detection) -> tuple[str, ...]:
    """All sensors, led by those of the findings, then by those that came back."""
    came_back = (name for one in detection.excursions for name in one.sensors[:1])
    return tuple(dict.fromkeys([*concerned_sensors(detection), *came_back, *detection.sensors]))


def rate_step(detection: Detection, sensor: str) -> tuple[str, float]:
    """What a sensor's rates are told by, and how many of those the result's rates span.

    That is a day where it is speeding up or has a daily limit, and otherwise a year.
    """
    if detection.start is None:
        return "a row", 1.0
    limit = detection.limits.get(sensor)
    daily = (limit and limit.rate) or any(
        one.kind == "acceleration" and sensor in one.sensors for one in detection.changes
    )
    return ("a day", 365.25) if daily else ("a year", 1.0)


def rate_of(detection: Detection, sensor: str, rate: float, uncertainty: float = math.nan) -> str:
    """A rate with its unit."""
    per, steps = rate_step(detection, sensor)
    return f"{quantity(rate / steps, detection.units.get(sensor, ''), uncertainty / steps)} {per}"


def change_title(change: Change) -> str:
    """A change's status and onset."""
    return f"{change.status.capitalize()} change from {moment(change.onset, change.row)}"


def _change_sections(changes: Sequence[Change], detection: Detection) -> Iterator[Section]:
    """A few changes in full. Many get a row each, and only the strongest their own section."""
    units = detection.units
    if len(changes) > _MOST_IN_FULL:
        rows = tuple(
            (f"{moment(one.onset, one.row)}, {one.status}", _clearest(one, one.shift, units))
            for one in changes
        )
        yield Section(counted(len(rows), "change"), _ABRIDGED, ("From", "Shift"), rows)
        changes = sorted(changes, key=lambda one: (one.status == "withdrawn", -one.strength))
    for change in changes[:_MOST_IN_FULL]:
        yield _change_section(change, detection)
        if change.members and change.status != "withdrawn":
            yield _cause_section(change, units)


def _cause_section(change: Change, units: Mapping[str, str]) -> Section:
    """The likeliest members, always beside a sensor's fault and neither."""
    members = [one for one in change.members if one.kind == "member"]
    likely = [one for one in members[:_MOST_ROWS] if one.probability >= _UNLIKELY] or members[:1]
    rows = tuple(
        (
            f"{one.name} ({one.sensor})" if one.sensor else one.name,
            "under 1%" if one.probability < _UNLIKELY else percent(one.probability),
            ""
            if one.kind == "none" or one.probability < _UNLIKELY
            else quantity(one.size, units.get(one.sensor or "", ""), one.uncertainty),
        )
        for one in change.members
        if one in likely or one.kind != "member"
    )
    rest = sum(one.probability for one in members[len(likely) :])
    return Section(
        f"What may have caused the change from {moment(change.onset, change.row)}",
        "Its pattern is held against the table of members, in whose units the damage is sized.",
        ("Cause", "Chance", "Size ± s.d."),
        rows,
        (f"The other members share {percent(rest)}.",) if rest >= _UNLIKELY else (),
    )


def _tolerated_section(changes: Sequence[Change], detection: Detection) -> Section:
    rows = tuple(
        (
            moment(one.onset, one.row),
            _clearest(one, one.shift, detection.units),
            reading(detection.tolerance[one.sensors[0]], detection.units.get(one.sensors[0], "")),
        )
        for one in changes
    )
    text = "These show in the readings, but are too small to raise an alarm."
    return Section("Changes within tolerance", text, ("From", "Shift", "Tolerance"), rows)


def _trend_sections(trends: Sequence[Trend], units: Mapping[str, str]) -> Iterator[Section]:
    if len(trends) > _MOST_IN_FULL:
        rows = tuple((_period(one), _clearest(one, one.shift, units)) for one in trends)
        yield Section(counted(len(rows), "slow movement"), _ABRIDGED, ("When", "In all"), rows)
        trends = sorted(trends, key=lambda one: one.p_value)
    yield from (_trend_section(trend, units) for trend in trends[:_MOST_IN_FULL])


def _clearest(
    finding: Change | Trend | Excursion, sizes: Mapping[str, float], units: Mapping[str, str]
) -> str:
    """The sensor that shows a finding best, with how far it moved."""
    moved = [f"{name} {quantity(sizes[name], units.get(name, ''))}" for name in finding.sensors]
    return "".join(moved[:1]) + (f" (of {len(moved)} sensors)" if moved[1:] else "")


def _change_section(change: Change, detection: Detection) -> Section:
    """One change: its onset and status, and the shift of each sensor that shows it."""
    units = detection.units
    sentences = [_KINDS[change.kind], _STATUSES.get(change.status, "")]
    if change.status == "withdrawn":
        sentences = [
            f"It was withdrawn: {change.reason or 'further readings did not bear it out'}."
        ]
    elif change.kind == "ramp" and change.end is not None:
        sentences.append(f"The movement ran until {moment(change.end)}.")
    if (
        change.earliest is not None
        and change.latest is not None
        and change.earliest != change.latest
    ):
        between = period(change.earliest, change.latest).replace(" to ", " and ")
        sentences.append(f"It began between {between}.")
    if change.status != "withdrawn":
        sentences.append(_by_chance(change.p_value, "so strong a change"))
        sentences.append(_ONE_SENSOR if change.single_sensor else "")
        sentences.append(_LOAD_DEPENDENT if change.load_dependent else "")
        if change.suspect_load:
            sentences.append(
                f"An offset of {change.suspect_load} would explain it: check that too."
            )
    header: Row = ("Sensor", "Shift ± s.d.")
    rows: list[Row] = [
        (name, quantity(change.shift[name], units.get(name, ""), change.uncertainty[name]))
        for name in change.sensors
    ]
    if change.rate:
        header += ("Rate",)
        rows = [(*row, rate_of(detection, row[0], change.rate[row[0]])) for row in rows]
    return _shortened(change_title(change), sentences, header, rows)


def _by_chance(p_value: float, finding: str) -> str:
    return f"Of healthy records like this one, {odds(p_value)} would show {finding}."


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
        _by_chance(trend.p_value, "so steady a movement"),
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
    if finding.start is None or finding.end is None:
        return f"row {finding.row} to {finding.end_row}"
    return period(finding.start, finding.end)


def _findings(detection: Detection) -> Iterator[Section]:
    units = detection.units
    if detection.confirm:
        text = (
            "Check the columns' roles below, then run again with these options, mended if need be."
            " Or add --write-config structure.toml, check that file, and give it in their place."
        )
        yield Section("Confirm the columns", text, command=detection.confirm)
    ailing = [one for one in detection.health if one.status != "ok"]
    yield from limit_sections(detection)
    small = [change for change in standing_changes(detection) if change.tolerated]
    yield from _change_sections([one for one in detection.changes if one not in small], detection)
    yield from _trend_sections(detection.trends, units)
    if small:
        yield _tolerated_section(small, detection)
    if ailing:
        text = "The verdict cannot vouch for what these would have shown."
        if detection.end is not None and any(one.since == detection.end for one in ailing):
            text += " The period ends at the sensors' last reading, though the record goes on."
        yield Section("Sensors and loads to check", text, remarks=tuple(_ailments(ailing)))
    if detection.excursions:
        earlier = len(detection.excursions) - _MOST_EXCURSIONS
        yield Section(
            "Departures that came back",
            "These raise no alarm. Frost, floods and passing faults look like this.",
            ("When", "Peak"),
            tuple(
                (_period(one), _clearest(one, one.peak, units))
                for one in detection.excursions[-_MOST_EXCURSIONS:]
            ),
            (f"Before these there were {earlier:,} more.",) if earlier > 0 else (),
        )
    unwell = {one.name for one in ailing}
    detectable = {k: v for k, v in detection.detectable.items() if k not in unwell}
    if detectable and not detection.alarm:
        yield Section(
            "The smallest step that would have shown",
            "A lasting step of this size in one sensor would be found nine times in ten.",
            rows=tuple((k, size(v, units.get(k, ""))) for k, v in detectable.items()),
        )


def _ailments(ailing: Sequence[Health]) -> Iterator[str]:
    """A line for each fault, however many columns it struck at once."""
    struck: dict[str, list[str]] = {}
    for one in ailing:
        struck.setdefault(str(one).removeprefix(f"{one.name} is "), []).append(one.name)
    for fault, names in struck.items():
        yield f"{', '.join(names)} {'are' if names[1:] else 'is'} {fault}"


def _facts(detection: Detection) -> Iterator[Row]:
    if detection.start is not None and detection.end is not None:
        yield "Period", period(detection.start, detection.end)
    if detection.rows:
        yield "Readings", counted(detection.rows, "row")
    if detection.sensors and not detection.confirm:
        yield "Sensors", str(len(detection.sensors))
    if detection.loads and not detection.confirm:
        yield "Loads", str(len(detection.loads))
    if detection.events:
        yield "Declared events", str(len(detection.events))


def _quality(detection: Detection) -> Iterator[Section]:
    if rows := tuple(_role_rows(detection)):
        yield Section("Columns", header=("Role", "Names", "Why")[: len(rows[0])], rows=rows)
    if detection.notes:
        yield Section("Rows and readings", remarks=tuple(_remarks(detection.notes)))
    if entries := detection.history[-_MOST_ENTRIES:]:
        earlier = len(detection.history) - len(entries)
        yield Section(
            "History",
            header=("Written (UTC)", "Readings to", "What"),
            rows=tuple(
                (moment(one.time), "" if one.as_of is None else moment(one.as_of), one.message)
                for one in entries
            ),
            remarks=(f"Before these there were {earlier:,} more.",) if earlier else (),
        )


def _remarks(notes: Sequence[Note]) -> Iterator[str]:
    """Every note, but that a blank cell in each of many sensors does not bury the rest."""
    blanks = sorted((note for note in notes if note.kind == "missing"), key=lambda n: -n.rows)
    yield from (note.message for note in notes if note.kind != "missing")
    yield from (note.message for note in blanks[:_MOST_ROWS])
    if rest := blanks[_MOST_ROWS:]:
        yield f"{counted(len(rest), 'other column')}: no reading in up to {rest[0].rows:,} rows"


def _role_rows(detection: Detection) -> list[Row]:
    """The columns, grouped by the role that they played and the reason for it."""
    columns = {column.name: column for column in detection.roles}
    if not detection.confirm:
        columns |= {name: ColumnRole(name, "sensor") for name in detection.sensors}
        columns |= {name: ColumnRole(name, "load") for name in detection.loads}
    used = {*detection.sensors, *detection.loads}
    groups: dict[tuple[str, str], list[str]] = {}
    for name, column in columns.items():
        role, why = str(column.role), column.reason
        if detection.confirm:
            role += "" if column.certain else "?"
        elif role in ("sensor", "load") and name not in used:
            role, why = "not used", ""
        groups.setdefault((role, why), []).append(name)
    rows = [(role, ", ".join(names), why) for (role, why), names in groups.items()]
    rows.sort(key=lambda row: _ROLES.index(row[0].rstrip("?")))
    return [row[: 3 if any(why for _, why in groups) else 2] for row in rows]


def _settings(detection: Detection) -> Iterator[Row]:
    yield "False-alarm rate", percent(detection.false_alarm_rate)
    if detection.block:
        yield "Readings averaged over", detection.block
    if detection.reference:
        start, end = (None if one is None else day(one) for one in detection.reference)
        yield "Reference period", f"{start or 'the start'} to {end or 'the end'}"
    yield from limit_settings(detection)
    if detection.members:
        yield "Members ranked", f"{len(detection.members):,}"
    for event in detection.events:
        yield "Declared event", _event(event)
    if (clusters := detection.clusters) and clusters.clustered and clusters.components:
        yield "Clustering", f"{clusters.metric}, {clusters.method}, {clusters.index}"
        yield "Windows", f"{len(clusters.labels):,} of {clusters.window}"
        yield "Components dropped", f"{clusters.components.dropped} ({clusters.components.rule})"
        yield "B", f"{size(detection.separation)}, between {len(set(clusters.labels))} clusters"


def _event(event: Event) -> str:
    when = moment(None, event.time) if isinstance(event.time, int) else moment(event.time)
    return f"{when}: {listed(event.sensors) or 'all sensors'} {event.label}".strip()
