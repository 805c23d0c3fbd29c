"""A monitor's state on disk: one NumPy archive with a JSON header, replaced atomically."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from spanwatch.core.errors import InputError
from spanwatch.core.results import to_json
from spanwatch.records.events import Event
from spanwatch.records.quality.health import Health
from spanwatch.static.alarm.slots import DAY
from spanwatch.static.findings import Breach, Candidate, Change, Entry
from spanwatch.static.monitor.readings import Readings
from spanwatch.static.monitor.rules import Rules
from spanwatch.static.monitor.state import State, Tracked
from spanwatch.static.monitor.tracking import size_of

FORMAT, VERSION = "spanwatch monitor", 4
_TIMES = ("onset", "earliest", "latest", "start", "end", "since", "time", "as_of")
_DAMAGE = (
    *(ValueError, KeyError, TypeError, EOFError, OSError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error),
)


def encode(state: State) -> bytes:
    """The file's content."""
    header = {one.name: getattr(state, one.name) for one in fields(state) if one.name != "readings"}
    ticks, values, header["compacted"] = state.readings
    text = json.dumps(to_json({"format": FORMAT, "version": VERSION, **header}))
    content = io.BytesIO()
    np.savez(content, header=np.bytes_(text), ticks=ticks, values=np.ascontiguousarray(values))
    return content.getvalue()


def decode(content: bytes, path: Path) -> State:
    """The state in `content`. The archive's checksums expose any damage."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            arrays = {
                Path(name).stem: np.lib.format.read_array(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        header = json.loads(arrays["header"].item())
        version = header["version"] if header["format"] == FORMAT else None
        # Versions 2 and 3 also list changes that were yet to be told. The next look tells them.
        if version in (3, VERSION):
            return _state(header, arrays)
        if version == 2:
            return _state(
                {"rules": Rules().to_dict(), "breaches": [], "foretold": []} | header, arrays
            )
        if version == 1:
            return _state_from_version_1(header, arrays)
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or is not a monitor's state; it was left as it is."
            " Restore a copy, or start a new monitor in another file"
        ) from error
    raise InputError(
        f"{path} has format version {version}, but this spanwatch reads 1 to {VERSION}"
    )


def _state(header: dict[str, Any], arrays: dict[str, Any]) -> State:
    saved = {one.name: header[one.name] for one in fields(State) if one.name != "readings"}
    saved = {name: tuple(one) if isinstance(one, list) else one for name, one in saved.items()}
    saved |= {
        "events": tuple(Event(**event) for event in header["events"]),
        "tracked": tuple(Tracked(_change(one), *rest) for one, *rest in header["tracked"]),
        "health": tuple(Health(**_dated(one)) for one in header["health"]),
        "history": tuple(Entry(**_dated(one)) for one in header["history"]),
        "rules": Rules.from_dict(header["rules"]),
        "breaches": tuple(Breach(**_dated(one)) for one in header["breaches"]),
        "foretold": tuple(map(tuple, header["foretold"])),
    }
    return State(readings=Readings(arrays["ticks"], arrays["values"], header["compacted"]), **saved)


def _state_from_version_1(header: dict[str, Any], arrays: dict[str, Any]) -> State:
    """It held daily means, the hourly means of the last weeks, and the open day's rows."""
    names, loads = tuple(header["names"]), tuple(header["loads"])
    columns = (*(name for name in names if name not in loads), *loads)
    hours, days = arrays["slots_ticks"], arrays["days_ticks"]
    older = ~np.isin(days // DAY, hours // DAY)
    # A day's mean bears its first stamp, but belongs in the middle of the hours that were read.
    starts = hours[np.searchsorted(hours, hours // DAY * DAY)]
    middle = int(np.mean(hours - starts)) if len(hours) else 0
    stamps = np.minimum(days + middle, (days // DAY + 1) * DAY - 1)
    readings = Readings.empty(len(columns)).merged(
        np.r_[stamps[older], hours, arrays["pending_ticks"]],
        np.vstack([arrays["days_values"][older], arrays["slots_values"], arrays["pending_values"]]),
    )
    units = dict(zip(names, header["units"], strict=True))
    return State(
        names=names,
        loads=loads,
        columns={name: units[name] for name in columns},
        false_alarm_rate=header["false_alarm_rate"],
        readings=readings,
        events=tuple(Event(**event) for event in header["events"]),
        tracked=tuple(
            Tracked(change := _change(one), told * DAY, header["looked"] * DAY, size_of(change))
            for one, _, _, told in header["tracked"]
        ),
    )


def _dated(saved: dict[str, Any]) -> dict[str, Any]:
    return saved | {name: np.datetime64(saved[name], "us") for name in _TIMES if saved.get(name)}


def _change(saved: dict[str, Any]) -> Change:
    for name in saved.keys() & {"shift", "uncertainty", "rate"}:
        saved[name] = _with_nans(saved[name], saved[name])
    saved["members"] = tuple(
        Candidate(**one | _with_nans(one, ("size", "uncertainty")))
        for one in saved.get("members", ())
    )
    saved["sensors"] = tuple(saved["sensors"])
    return Change(**_dated(saved))


def _with_nans(saved: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: np.nan if saved[key] is None else saved[key] for key in keys}


def digest(content: bytes) -> str:
    """What identifies one saved state."""
    return hashlib.sha256(content).hexdigest()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold `path` against other writers. The holder may take it again, and dying releases it."""
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist")
    try:
        lock = FileLock(f"{path}.lock", is_singleton=True).acquire(timeout=0)
    except Timeout as error:
        raise InputError(
            f"{path} is in use by another writer; try again when it is done"
        ) from error
    with lock:
        yield
