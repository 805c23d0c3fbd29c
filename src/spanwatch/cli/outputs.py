"""Files that a command writes. They are checked before the work, and never replace an input."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from spanwatch.cli.options import Export, FailOnAlarm, Json, Plot, Report, WriteConfig, text
from spanwatch.cli.terminal import note, progress
from spanwatch.core.errors import InputError
from spanwatch.core.saving import saving

if TYPE_CHECKING:
    from spanwatch.io.configs.config import Config
    from spanwatch.records.source import ColumnRole
    from spanwatch.static.clustering.replay import Replay
    from spanwatch.static.findings import Detection

PICTURES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Outputs:
    """What to give besides the summary."""

    json: Json = False
    plot: Plot = None
    report: Report = None
    title: Annotated[str | None, text(meta="TEXT", help="The structure's name, in the report.")] = (
        None
    )
    fail_on_alarm: FailOnAlarm = False

    @property
    def drawn(self) -> bool:
        """Whether any figure is wanted."""
        return bool(self.plot or self.report)

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse now what could not be written after the work."""
        check_output(self.plot, "--plot", PICTURES, inputs)
        check_output(self.report, "--report", (".html", ".htm"), inputs)

    def write(
        self,
        result: Any,
        title: str,
        settings: Mapping[str, object],
        replay: "Replay | None" = None,
    ) -> None:
        """Write the picture and the report. `title` serves where the user gave none."""
        from spanwatch import report

        if self.plot:
            with progress():
                figure, image = report.picture(result, replay), BytesIO()
                figure.savefig(image, format=self.plot.suffix[1:].lower(), dpi=120)
            write_file(self.plot, image.getvalue())
        if self.report:
            with progress():
                page = report.page(result, replay, title=self.title or title, settings=settings)
            write_file(self.report, page.encode())


@dataclass(frozen=True)
class Keeping:
    """What else to keep of a record's analysis."""

    export: Export = None
    write_config: WriteConfig = None

    def check(self, inputs: Sequence[Path]) -> None:
        """Refuse now what could not be written after the work."""
        from spanwatch.io.writing import SUFFIXES

        check_output(self.export, "--export", SUFFIXES, inputs)
        check_new_config(self.write_config)

    def write(self, result: "Detection", config: "Config") -> None:
        """Write the table and the TOML file."""
        from spanwatch.io.writing import write_behaviour

        if self.write_config:
            write_config(self.write_config, config, result.roles)
        if self.export and result.behaviour is None:
            note(f"{self.export} was not written: no model could be fitted")
        elif self.export and result.behaviour:
            write_behaviour(result.behaviour, self.export, result.units)
            note(f"wrote {self.export}")


def check_new_config(path: Path | None) -> None:
    """People edit these files, so none is ever replaced."""
    check_output(path, "--write-config", (".toml",))
    if path and path.exists():
        raise InputError(f"--write-config: {path} exists, and may hold your edits; delete it first")


def write_config(path: Path, config: "Config", roles: Sequence["ColumnRole"]) -> None:
    """Write `config`, with the columns that `roles` suggest."""
    from spanwatch.io.configs.writing import config_text

    write_file(path, config_text(config.with_columns(roles), path.parent, roles).encode())


def check_output(
    path: Path | None, name: str, suffixes: Collection[str] = (), inputs: Iterable[Path] = ()
) -> None:
    """Refuse a `path` that is an input, has the wrong suffix or cannot be written."""
    if path is None:
        return
    if any(_same_file(path, other) for other in inputs):
        raise InputError(f"{name} would overwrite {path}, which this command reads")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{name} must end in {' or '.join(suffixes)}; got {path}")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not all(os.access(place, os.W_OK) for place in (path, path.parent) if place.exists()):
        raise InputError(f"cannot write {path}: permission denied")


def write_file(path: Path, content: bytes) -> None:
    """Write a finished file, and say so."""
    with saving(path) as stream:
        stream.write(content)
    note(f"wrote {path}")


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
