"""Which structures a fleet holds."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from spanwatch.core.errors import InputError
from spanwatch.io.configs.config import Config, pattern_from
from spanwatch.io.configs.reading import is_config, read_config
from spanwatch.io.tables.opening import find_files


class Files(tuple[str, ...]):
    """The paths of one structure: its readings, its TOML file, or both."""

    def config(self) -> Config:
        """Its settings, with its readings as `files`."""
        tomls, readings = [one for one in self if is_config(one)], _readings(self)
        if len(tomls) > 1:
            raise InputError(f"a structure has one TOML file; got {len(tomls)}")
        config = read_config(tomls[0]) if tomls else Config()
        if not (readings or config.files):
            raise InputError(f'{tomls[0]} names no readings; add files = ["readings.csv"]')
        return replace(config, files=readings or config.files)


def named_structures(structures: Any, shared: Iterable[object] = ()) -> list[tuple[str, Any]]:
    """Each structure with its name. No `shared` file is one, nor any that a TOML file names."""
    if isinstance(structures, Mapping):
        named = {str(name): data for name, data in structures.items()}
    else:
        many = isinstance(structures, Iterable) and not _is_path(structures)
        items = list(structures) if many else [structures]
        found = [file for item in items for file in (_files(item) if _is_path(item) else [item])]
        taken = {os.path.realpath(one) for one in shared if isinstance(one, str | os.PathLike)}
        taken |= {os.path.realpath(file) for one in found for file in _named_by(one)}
        named = {  # Overlapping globs name a file once.
            os.fspath(data) if _is_path(data) else str(position): data
            for position, data in enumerate(found)
            if not (_is_path(data) and os.path.realpath(data) in taken)
        }
    if not named:
        raise InputError("the fleet has no structures")
    return list(named.items())


def anchored(data: Any) -> Any:
    """Paths made absolute, since a worker may run in another folder."""
    if isinstance(data, Config):
        return data.anchored()
    paths = [data] if _is_path(data) else data
    if isinstance(paths, list | tuple) and paths and all(map(_is_path, paths)):
        return Files(pattern_from(Path.cwd(), os.fspath(path)) for path in paths)
    return data


def _is_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _readings(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(one for one in paths if not is_config(one))


def _files(pattern: str | os.PathLike[str]) -> list[Path]:
    """The files that `pattern` stands for, or else itself, which then fails as its own row."""
    folder = Path(os.path.expanduser(pattern))  # noqa: PTH111
    found = []
    with suppress(OSError):
        tomls = sorted(filter(is_config, folder.iterdir())) if os.fspath(pattern) else []
        found += [one for one in tomls if one.name[0] not in ".~" and one.name != "pyproject.toml"]
    with suppress(InputError):
        found += find_files(pattern)
    return found or [Path(pattern)]


def _named_by(structure: Any) -> Iterator[Path]:
    if is_config(structure):
        with suppress(InputError):  # It fails as its own row.
            config = read_config(structure)
            yield from config.tables
            yield from (file for one in config.files for file in _files(one) if not is_config(file))
