"""A config file, checked key by key. Whatever is not understood is refused."""

import difflib
import math
import os
import re
import tomllib
from collections.abc import Collection
from datetime import date
from pathlib import Path
from typing import Any, cast

from spanwatch.core.errors import InputError
from spanwatch.io.configs.config import Config, TypedEvent, pattern_from
from spanwatch.io.options import ReadKeywords, ReadOptions
from spanwatch.io.tables.blocks import reading
from spanwatch.io.tables.opening import PathLike, local_file
from spanwatch.io.timestamps.typed import Typed, typed_date
from spanwatch.static.criteria import Limit

MOST_BYTES = 16 << 20

_PLAIN_KEYS = ("title", "files", "sensors", "loads", "from", "to", "reference", "false_alarm_rate")
_KEYS = (*_PLAIN_KEYS, "events", "tolerance", "limits", "members", "read")
SIDES = ("low", "high", "rate", "readings")
_READ_TYPES: dict[str, tuple[type, ...]] = {"sheet": (str, int), "missing": (str, int, float)}
_READ_LISTS = ("time_column", "sensor_column", "missing")


def read_config(path: PathLike) -> Config:
    """Read a structure's TOML file.

    Parameters
    ----------
    path : path
        The paths within it start from its folder.

    Returns
    -------
    Config
        Its `open_record` reads the structure's files, and its `keywords` go to `detect`.

    Raises
    ------
    InputError
        For a key that is unknown or a value of the wrong kind, which the message names.

    Examples
    --------
    >>> config = read_config("dam.toml")  # doctest: +SKIP
    >>> record = config.open_record()  # doctest: +SKIP
    >>> result = sw.detect(record, **config.keywords(record))  # doctest: +SKIP
    """
    file = local_file(path)
    with reading(path):
        if not (given := _parsed(file)):  # As a failed save leaves it, without its limits.
            raise InputError("it is empty")
        return _config(_table(given, "", _KEYS), file.parent)


def is_config(path: object) -> bool:
    """Whether `path` names a config file, and not readings."""
    return isinstance(path, str | os.PathLike) and os.fspath(path).lower().endswith(".toml")


def _parsed(file: Path) -> dict[str, Any]:
    if file.stat().st_size > MOST_BYTES:
        raise InputError(f"a config file holds at most {MOST_BYTES >> 20} MB")
    try:
        text = file.read_text("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeError:
        raise InputError("it is not UTF-8 text, as TOML must be; save it as UTF-8") from None
    except RecursionError:
        raise InputError("its brackets are nested too deeply") from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1].strip()[:120] if place else ""
        raise InputError(f"it is not TOML: {error}{line and ': '}{line}{_advice(line)}") from None


def _advice(line: str) -> str:
    if "\N{NO-BREAK SPACE}" in line:
        return " (it holds a no-break space, as pasted text can; retype the spaces)"
    if "\\" in line:
        return " (write paths with /, or between single quotes)"
    if re.search(r"=\s*-?\d+,\d", line):
        return " (the decimal mark is a point)"
    return " (a name with a space, sign or accent needs straight quotes)" if "=" in line else ""


def _config(given: dict[str, Any], folder: Path) -> Config:
    rate = given.get("false_alarm_rate")
    limits = _table(given.get("limits", {}), "limits")
    return Config(
        title=_text(given.get("title", ""), "title"),
        files=tuple(_files(one, folder) for one in _several(given.get("files", []))),
        sensors=_names(given.get("sensors", []), "sensors"),
        loads=_names(given.get("loads", []), "loads"),
        start=_date(given["from"], "from") if "from" in given else None,
        end=_date(given["to"], "to") if "to" in given else None,
        reference=_reference(given["reference"]) if "reference" in given else None,
        false_alarm_rate=None if rate is None else _number(rate, "false_alarm_rate"),
        events=tuple(_event(one, folder) for one in _several(given.get("events", []))),
        tolerance=_tolerance(given.get("tolerance", {})),
        limits={name: checked_limit(sides, f"limits.{name}") for name, sides in limits.items()},
        members=_members(given["members"], folder) if "members" in given else None,
        read=_read(given.get("read", {})),
    )


def _table(value: Any, name: str, keys: Collection[str] | None = None) -> dict[str, Any]:
    """A table, of `keys` alone if they are given."""
    if not isinstance(value, dict):
        wanted = f"a table with any of {', '.join(keys)}" if keys else f"a table, under [{name}]"
        raise _wrong(name, wanted, value)
    for key in value:
        if keys is None or key in keys:
            continue
        if key in _KEYS:
            raise _misplaced(f"{name}.{key}")
        close = difflib.get_close_matches(key.lower(), keys, 1)
        advice = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(keys)}"
        raise InputError(f"unknown key {key!r}{name and ' in '}{name}; {advice}")
    return value


def _wrong(name: str, wanted: str, value: Any) -> InputError:
    if "." in name and name.rpartition(".")[2] in _KEYS and name != "events.sensors":
        return _misplaced(name)
    return InputError(f"{name} must be {wanted}; got {str(value)[:80]!r}")


def _misplaced(name: str) -> InputError:
    table, _, key = name.rpartition(".")
    return InputError(f"{key} stands under [{table}]; move it above the file's first [heading]")


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise _wrong(name, "text between quotes", value)
    return value


def _names(value: Any, name: str) -> tuple[str, ...]:
    return tuple(str(one) if type(one) is int else _text(one, name) for one in _several(value))


def _number(value: Any, name: str) -> float:
    if isinstance(value, dict) and value:
        dotted = f"{name.rpartition('.')[2]}.{next(iter(value))}"
        raise InputError(f'{name} must be a number; if "{dotted}" is a name, put it in quotes')
    if type(value) not in (int, float) or not abs(value) < math.ldexp(1, 1023):
        raise _wrong(name, "a number, without quotes or unit", value)
    return float(value)


def _numbers(value: Any, name: str, keys: Collection[str] | None = None) -> dict[str, float]:
    return {key: _number(one, f"{name}.{key}") for key, one in _table(value, name, keys).items()}


def _date(value: Any, name: str) -> date:
    return value if isinstance(value, date) else typed_date(str(value), name)


def _date_or_row(value: Any, name: str) -> Typed:
    return value if type(value) is int else _date(value, name)


def _path(value: Any, name: str, folder: Path) -> Path:
    if not _text(value, name).isprintable() or not value:  # As "data\new.csv" is read.
        raise _wrong(name, "a path, written with / or between single quotes", value)
    return folder / os.path.expanduser(str(value))  # noqa: PTH111


def _files(value: Any, folder: Path) -> str:
    _path(value, "files", folder)
    return pattern_from(folder, value)


def _reference(value: Any) -> tuple[Typed, Typed]:
    if not isinstance(value, list) or len(value) != 2:
        raise _wrong("reference", "two dates, as in [2000-01-01, 2005-12-31]", value)
    return _date_or_row(value[0], "reference"), _date_or_row(value[1], "reference")


def _event(value: Any, folder: Path) -> TypedEvent | Path:
    if isinstance(value, str) and not re.fullmatch(r"\d+[-/.][-/.\d T:+Z]+", value):
        return _path(value, "events", folder)
    if not isinstance(value, dict):
        return TypedEvent(_date_or_row(value, "events"))
    if "time" not in _table(value, "events", TypedEvent._fields):
        raise InputError("each of the events needs a time, as in time = 2024-03-01")
    return TypedEvent(
        _date_or_row(value["time"], "events.time"),
        _names(value.get("sensors", []), "events.sensors"),
        _text(value.get("label", ""), "events.label"),
    )


def _tolerance(value: Any) -> dict[str, float]:
    if isinstance(value, dict):
        return _numbers(value, "tolerance")
    return {"*": _number(value, "tolerance")}


def checked_limit(value: Any, name: str) -> dict[str, float]:
    """The sides of a limit, which an error calls `name`."""
    if isinstance(value, dict) and any(isinstance(one, dict) for one in value.values()):
        _number(value, name)  # A name with a dot, which it explains.
    sides = _numbers(value, name, SIDES)
    if "readings" in sides:
        sides["readings"] = value["readings"]  # A count, which stays whole.
    try:
        Limit(**cast(Any, sides))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return sides


def _members(value: Any, folder: Path) -> dict[str, dict[str, float]] | Path:
    if isinstance(value, str):
        return _path(value, "members", folder)
    members = _table(value, "members").items()
    return {name: _numbers(shifts, f"members.{name}") for name, shifts in members}


def _read(value: Any) -> ReadKeywords:
    options: Any = _table(value, "read", list(ReadKeywords.__annotations__))
    for key, given in options.items():
        for one in _several(given) if key in _READ_LISTS else [given]:
            if type(one) not in _READ_TYPES.get(key, ()):
                _text(one, f"read.{key}")
    ReadOptions(**options)
    return cast(ReadKeywords, options)
