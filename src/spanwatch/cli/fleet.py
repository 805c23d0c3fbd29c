"""`spanwatch fleet`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import spanwatch as sw
from spanwatch.cli import options, terminal
from spanwatch.cli.interrupts import let_ctrl_c_end_waits
from spanwatch.cli.options import FILES, Alarm, Clustering, Columns, Criteria, Period, Reading, text
from spanwatch.cli.outputs import check_new_config, write_config
from spanwatch.cli.terminal import Status
from spanwatch.core.errors import InputError
from spanwatch.core.wording import counted
from spanwatch.report.outline import Section

if TYPE_CHECKING:
    from spanwatch.io.configs.config import Config
    from spanwatch.workflows.fleets import Fleet

_URGENCY = ("changed", "drifting", "failed", "inconclusive", "no change")


def fleet(
    files: Annotated[list[str], FILES],
    *,
    config: Annotated[
        Path | None, text(meta="FILE.toml", help="Settings for all, where their own are silent.")
    ] = None,
    columns: Columns,
    alarm: Alarm,
    criteria: Criteria,
    period: Period,
    configs: Annotated[
        Path | None,
        text("--write-config", meta="FOLDER", help="Write a TOML file for each that has none."),
    ] = None,
    json: options.Json = False,
    fail_on_alarm: options.FailOnAlarm = False,
    workers: options.Workers = None,
    scheduler: Annotated[
        str | None, text(meta="ADDRESS", help="Run on this Dask scheduler, not on local processes.")
    ] = None,
    reading: Reading,
    clustering: Clustering,
) -> int:
    """Analyse many structures, one file each: its readings, or its TOML file.

    A bad file fails only its own row. The exit status is then 2, after the whole summary.

    Examples:
      spanwatch fleet records/ --tolerance 0.1 --limits "crack*:high=5"
      spanwatch fleet records/ --write-config structures/
      spanwatch fleet structures/
      spanwatch fleet "records/*.parquet" --scheduler tcp://localhost:8786 --json
    """
    from spanwatch.cli.configs import typed_config
    from spanwatch.io.configs.config import Config
    from spanwatch.io.configs.reading import read_config

    typed = typed_config(columns, reading, period, alarm, criteria)
    shared = (read_config(config) if config else Config()).updated(typed)
    tomls = _new_configs(files, configs, [config, *shared.tables]) if configs else {}
    let_ctrl_c_end_waits()
    with terminal.progress():
        result = sw.fleet(
            files,
            scheduler=scheduler,
            workers=workers,
            config=config,
            overrides=typed,
            **clustering.keywords(),
        )
    if json:
        terminal.show_json(result.to_dict())
    else:
        counts = [f"{result.counts[v]} {v}" for v in _URGENCY if v in result.counts]
        terminal.say(f"{counted(len(result.rows), 'structure')}: {', '.join(counts)}")
        ranked = sorted(result.rows, key=lambda row: _URGENCY.index(row.verdict))
        rows = tuple((row.name, row.verdict, row.summary) for row in ranked)
        table = Section("", header=("Structure", "Verdict", "Summary"), rows=rows)
        terminal.say(terminal.sections_text([table]))
    _write_configs(result, tomls, shared)
    if fail_on_alarm and result.alarm:
        return Status.ALARM
    if failed := result.counts.get("failed"):
        terminal.note(f"error: {counted(failed, 'file')} could not be analysed")
        return Status.BAD_INPUT
    return Status.INCONCLUSIVE if "inconclusive" in result.counts else Status.ANALYSED


def _new_configs(files: list[str], folder: Path, shared: list[Path | None]) -> dict[str, Path]:
    """The TOML file that each structure without one will get."""
    from spanwatch.io.configs.reading import is_config
    from spanwatch.workflows.structures import named_structures

    names = [name for name, _ in named_structures(files, shared) if not is_config(name)]
    owners: dict[Path, str] = {}
    folder.mkdir(exist_ok=True)
    for name in names:
        check_new_config(toml := folder / f"{Path(name).stem}.toml")
        if owners.setdefault(toml, name) != name:
            raise InputError(f"--write-config: {owners[toml]} and {name} would both get {toml}")
    return {name: toml for toml, name in owners.items()}


def _write_configs(result: "Fleet", tomls: dict[str, Path], shared: "Config") -> None:
    from spanwatch.records.source import ColumnRole

    for row in result.rows:
        if row.detection and row.name in tomls:
            roles = [ColumnRole(**role) for role in row.detection["roles"]]
            write_config(tomls[row.name], replace(shared, files=(row.name,), title=""), roles)
