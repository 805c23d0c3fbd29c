"""`spanwatch detect`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import spanwatch as sw
from spanwatch.cli import terminal
from spanwatch.cli.options import (
    STRUCTURE,
    Alarm,
    Clustering,
    Columns,
    ConfigFile,
    Criteria,
    Period,
    Reading,
    Workers,
    given,
    text,
)
from spanwatch.cli.outputs import Keeping, Outputs
from spanwatch.core.errors import InputError
from spanwatch.core.threads import worker_count
from spanwatch.report.words import listed

if TYPE_CHECKING:
    from spanwatch.static.clustering.replay import Replay
    from spanwatch.static.findings import Detection

_MOST_REPLAYED = 1200  # Windows. Each one costs a clustering of all that came before it.


def detect(
    files: Annotated[list[str] | None, STRUCTURE] = None,
    *,
    config: ConfigFile = None,
    columns: Columns,
    alarm: Alarm,
    criteria: Criteria,
    period: Period,
    outputs: Outputs,
    keeping: Keeping,
    reading: Reading,
    clustering: Clustering,
    memory: Annotated[str | None, text(meta="SIZE", help="A bound on clustering: 2GB.")] = None,
    workers: Workers = None,
) -> int:
    """Tell whether a record shows a change, when, and how large.

    Reads CSV, TSV, Campbell TOA5, HOBO, xlsx and Parquet. Several files make one record.

    Examples:
      spanwatch detect bridge.csv --report bridge.html
      spanwatch detect "logger/*.dat" --sensors "Disp_*" --loads T109_C
      spanwatch detect dam.xlsx --from 2000-01-01 --to 2007-12-31 --json
      spanwatch detect bridge.csv --events 2024-03-01=tilt_2 --fail-on-alarm
      spanwatch detect wall.csv --tolerance 0.1 --limits crack_1:high=5,rate=0.1
      spanwatch detect dam.xlsx --write-config dam.toml
      spanwatch detect dam.toml --reference 2000-01-01,2005-12-31 --export dam.csv
    """
    from spanwatch.cli.configs import structure_config, typed_config
    from spanwatch.io.tables.opening import find_files
    from spanwatch.report.behaviour_outline import outline_review

    typed = typed_config(columns, reading, period, alarm, criteria)
    structure, tomls = structure_config(
        files or (), config, replace(typed, title=outputs.title or "")
    )
    if not structure.files:
        raise InputError('give a FILE of readings, or a TOML file with files = ["readings.csv"]')
    paths = find_files(structure.files)
    outputs.check(inputs := [*paths, *tomls, *structure.tables])
    keeping.check(inputs)
    worker_count(workers)
    with terminal.progress():
        shared = clustering.keywords() | given(workers=workers)
        source = structure.open_record(paths)
        keywords = shared | structure.keywords(source) | given(memory=memory)
        # The summary shows nothing of the clustering, but its options are checked there.
        cluster = (
            outputs.json or outputs.drawn or bool(clustering.keywords() | given(memory=memory))
        )
        result = sw.detect(source, cluster=cluster, **keywords)
    if outputs.json:
        terminal.show_json(result.to_dict())
    else:
        terminal.show(outline_review(result))
    keeping.write(result, structure)
    if outputs.drawn:
        settings = {"Files": listed([path.name for path in (*tomls, *paths)])}
        title = structure.title or (tomls or paths)[0].stem
        outputs.write(result, title, settings, _replay(source, result, shared))
    return terminal.exit_status(result.verdict, outputs.fail_on_alarm)


def _replay(source: Any, result: "Detection", keywords: dict[str, Any]) -> "Replay | None":
    if result.clusters is None or not result.clusters.clustered:
        return None
    if (windows := len(result.labels)) > _MOST_REPLAYED:
        terminal.note(f"B over time is not drawn for {windows:,} windows; give a longer --window")
        return None
    with terminal.progress():
        return sw.replay(source, **keywords)
