"""From what the user typed, and the TOML file that they named, to one `Config`."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from spanwatch.cli.options import Alarm, Columns, Criteria, Period, Reading
from spanwatch.core.errors import InputError
from spanwatch.io.configs.config import Config, TypedEvent
from spanwatch.io.configs.reading import checked_limit, is_config, read_config
from spanwatch.io.options import ReadKeywords
from spanwatch.io.timestamps.typed import Typed, typed_date

# After a list of sensors, a comma starts another event only where a date follows it.
_NEXT_EVENT = re.compile(r",\s*(?=\d{4}-\d\d-\d\d)")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TOLERANCE = re.compile(rf"(?:([^=]+)=)?\s*({_NUMBER})\s*(?:,(?=.+=)(?!\d+\s*,)|$)")
_SIDE = re.compile(rf"\s*(\w+)\s*=\s*({_NUMBER})\s*")


def typed_config(
    columns: Columns,
    reading: Reading,
    period: Period = Period(),  # noqa: B008
    alarm: Alarm = Alarm(),  # noqa: B008
    criteria: Criteria = Criteria(),  # noqa: B008
) -> Config:
    """The settings that the options give."""
    limits: dict[str, dict[str, float]] = {}
    for name, sides in map(_limit, criteria.limits or ()):
        limits[name] = limits.get(name, {}) | sides
    return Config(
        sensors=tuple(columns.sensors or ()),
        loads=tuple(columns.loads or ()),
        start=typed_date(period.start, "--from") if period.start else None,
        end=typed_date(period.end, "--to") if period.end else None,
        reference=_reference(criteria.reference) if criteria.reference else None,
        false_alarm_rate=alarm.false_alarm_rate,
        events=tuple(event for value in alarm.events or () for event in _events(value)),
        tolerance=dict(pair for value in criteria.tolerance or () for pair in _tolerances(value)),
        limits=limits,
        members=criteria.members,
        read=ReadKeywords(**reading.keywords()),  # type: ignore[typeddict-item]
    )


def structure_config(
    arguments: Sequence[str], named: Path | None, typed: Config
) -> tuple[Config, list[Path]]:
    """The structure's settings, with its readings as `files`; and its TOML file, if it has one."""
    tomls = [Path(one) for one in arguments if is_config(one)] + ([named] if named else [])
    if len(tomls) > 1:
        raise InputError("give one TOML file; `spanwatch fleet` takes several")
    typed = replace(typed, files=tuple(one for one in arguments if not is_config(one)))
    return (read_config(tomls[0]) if tomls else Config()).updated(typed), tomls


def _events(value: str) -> Iterator[TypedEvent | Path]:
    """A file of events, or those typed as `TIME` or `TIME=SENSORS`."""
    if os.path.isfile(value):  # noqa: PTH113
        yield Path(value)
        return
    for item in _NEXT_EVENT.split(value) if "=" in value else value.split(","):
        when, named, sensors = (part.strip() for part in item.partition("="))
        if named and not sensors:
            raise InputError(f"--events: {item!r} names no sensor after its '='")
        yield TypedEvent(_time(when, "--events, if no file,"), (sensors,) if sensors else ())


def _time(text: str, option: str) -> Typed:
    return int(text) if text.strip().isdecimal() else typed_date(text, option)


def _reference(value: str) -> tuple[Typed, Typed]:
    ends = re.split(r",|\.\.", value)
    if len(ends) != 2:
        raise InputError(f"--reference takes two dates, as in 2000-01-01,2005-12-31; got {value!r}")
    return _time(ends[0], "--reference"), _time(ends[1], "--reference")


def _tolerances(value: str) -> Iterator[tuple[str, float]]:
    rest = value
    while True:
        if not (match := _TOLERANCE.match(rest)):
            raise InputError(f"--tolerance takes 0.1 or SENSOR=0.1, without a unit; got {value!r}")
        yield (match[1] or "*").strip(), float(match[2])
        if not (rest := rest[match.end() :]):
            return


def _limit(value: str) -> tuple[str, dict[str, float]]:
    name, _, listing = value.rpartition(":")
    sides = [_SIDE.fullmatch(side) for side in listing.split(",")]
    if not all(sides) or "=" in name:
        raise InputError(
            f"--limits takes SENSOR:low=-5,high=5,rate=0.1, once for each sensor; got {value!r}"
        )
    numbers = {
        key: int(number) if number.isdecimal() else float(number)
        for key, number in (side.groups() for side in sides if side)
    }
    return name.strip() or "*", checked_limit(numbers, "--limits")
