"""A config file for a person to check and keep."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from spanwatch.io.configs.config import Config, TypedEvent
from spanwatch.records.source import ColumnRole

_EXAMPLES = {
    "tolerance": ("The smallest movement worth an alarm, in each sensor's units.", 0.1),
    "limits": ("Levels, and rates a day, that always alarm.", {"low": -5, "high": 5, "rate": 0.2}),
}


def config_text(config: Config, folder: Path, roles: Sequence[ColumnRole] = ()) -> str:
    """`config` as TOML, for a file in `folder`. Comments give the `roles` that need checking."""
    doubts = {one.name: f"check: {one.reason}" for one in roles if not one.certain}
    used = (*config.sensors, *config.loads)
    unused = [one for one in roles if one.name not in used and one.role not in ("sensor", "load")]
    events = [
        _relative(one, folder) if isinstance(one, Path) else _event(one) for one in config.events
    ]
    plain = {
        "title": config.title or None,
        "files": [_relative(file, folder) for file in config.files] or None,
        "from": config.start,
        "to": config.end,
        "reference": config.reference,
        "false_alarm_rate": config.false_alarm_rate,
        "members": _relative(config.members, folder) if isinstance(config.members, Path) else None,
    }
    parts = [
        _pairs({key: value for key, value in plain.items() if value is not None}),
        _list("sensors", config.sensors, doubts),
        _list("loads", config.loads, doubts),
        [_comment(f"Not used: {_value(one.name)} ({one.role}: {one.reason})") for one in unused],
        _list("events", events, {}) if events else [],
        *(_thresholds(name, getattr(config, name), config.sensors) for name in _EXAMPLES),
        ["[members]", *_pairs(config.members)] if isinstance(config.members, dict) else [],
        ["[read]", *_pairs(config.read)] if config.read else [],
    ]
    return "\n\n".join(filter(None, map("\n".join, parts))) + "\n"


def _event(event: TypedEvent) -> dict[str, Any]:
    return {key: value for key, value in event._asdict().items() if value or key == "time"}


def _relative(path: str | Path, folder: Path) -> str:
    """A path that was typed in full stays so, since Windows has none between its drives."""
    whole = Path(path).is_absolute() or str(path).startswith("~")
    return Path(path if whole else os.path.relpath(path, folder.resolve())).as_posix()


def _list(key: str, items: Iterable[Any], remarks: Mapping[str, str]) -> Iterator[str]:
    yield f"{key} = ["
    for item in items:
        remark = remarks.get(str(item))
        yield f"    {_value(item)},{'  ' + _comment(remark) if remark else ''}"
    yield "]"


def _thresholds(name: str, table: Mapping[str, Any], sensors: Sequence[str]) -> list[str]:
    meaning, example = _EXAMPLES[name]
    unset = [_comment(line) for line in _pairs(dict.fromkeys(sensors[:1], example))]
    return [f"[{name}]  {_comment(meaning)}", *(_pairs(table) or unset)]


def _pairs(table: Mapping[str, Any]) -> list[str]:
    keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _value(key) for key in table)
    return [f"{key} = {_value(value)}" for key, value in zip(keys, table.values(), strict=True)]


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, date):
        return value.isoformat()
    # JSON's strings and numbers are TOML's, but that TOML escapes DEL too.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", text)
