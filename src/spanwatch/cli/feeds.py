"""The readings that a run brings to a monitor, and whether its columns are the monitor's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path
from typing import NamedTuple

import spanwatch as sw
from spanwatch.cli.terminal import note
from spanwatch.core.errors import InputError
from spanwatch.core.wording import quoted
from spanwatch.io.configs.config import Config, spelt
from spanwatch.records.source import Source

_ROLES = {"sensor": "--add", "load": "--add-load"}  # With the option that adds one.


class Feed(NamedTuple):
    """The `chosen` columns, if the files have them all, and the `whole` of the files."""

    chosen: Source | None
    whole: Source


def open_feed(config: Config, paths: Sequence[Path], *, lenient: bool) -> Feed:
    """Read the files. Only if `lenient` may they lack a column that `config` names."""
    unchosen = replace(config, sensors=(), loads=())
    try:
        chosen = config.open_record(paths)
    except InputError:
        if not lenient:
            raise
        return Feed(None, unchosen.open_record(paths))
    if config.sensors or config.loads:
        # The choice hides the other columns, and the monitor must see them to name a new one.
        with suppress(InputError):
            if set(chosen.names) < set((whole := unchosen.open_record(paths)).names):
                return Feed(chosen, whole)
    return Feed(chosen, chosen)


def check_typed_columns(monitor: "sw.Monitor", config: Config, feed: Feed | None) -> None:
    """An option that cannot take effect is an error, so that nobody believes that it did."""
    loads = set(monitor.loads)
    sensors = set(monitor.names) - loads
    asked = {role: _picked(_patterns(config, role, monitor), monitor.names) for role in _ROLES}
    for column in feed.chosen.roles if feed and feed.chosen else ():
        asked.get(column.role, set()).add(column.name)
    if config.sensors and asked["sensor"] - loads != sensors:
        raise fixed("sensors", ", ".join(sorted(sensors)))
    # With --sensors alone no load is read, which would silently starve the monitor of them.
    if (config.sensors or config.loads) and asked["load"] != loads:
        raise fixed("loads", ", ".join(sorted(loads)) or "none")


def check_lasting_columns(monitor: "sw.Monitor", config: Config, feed: Feed | None) -> None:
    """A TOML file must name what the monitor watches. A glob's new column is only a note."""
    own = {"sensor": set(monitor.names) - set(monitor.loads), "load": set(monitor.loads)}
    for role, option in _ROLES.items():
        if not (config.sensors or (config.loads and role == "load")):
            continue
        patterns = _patterns(config, role, monitor)
        for name in sorted(own[role] - _picked(patterns, monitor.names)):
            raise InputError(
                f"the monitor has the {role} {name!r}, and the TOML file has not: list it there,"
                f" or run once with --retire {quoted(name)}"
            )
        for name in (one for one in patterns if escape(one) == one and one not in own[role]):
            raise InputError(
                f"the TOML file has the {role} {name!r}, and the monitor has not: run once with"
                f" {option} {quoted(name)}"
            )
        for name in sorted(_picked(patterns, feed.whole.names if feed else ()) - {*monitor.names}):
            note(f"{name} is not watched, though the TOML file's {role}s match it; see {option}")


def fixed(option: str, value: object) -> InputError:
    """The refusal of an option that differs from the first run's."""
    return InputError(f"the first run fixed --{option} ({value}): repeat it, or leave it out")


def _patterns(config: Config, role: str, monitor: "sw.Monitor") -> list[str]:
    units = dict(zip(monitor.names, monitor.units, strict=True))
    return spelt(getattr(config, f"{role}s"), units)


def _picked(patterns: Sequence[str], names: Sequence[str]) -> set[str]:
    return {name for name in names for one in patterns if name == one or fnmatchcase(name, one)}
