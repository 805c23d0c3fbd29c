"""`spanwatch monitor`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from spanwatch.cli import terminal
from spanwatch.cli.monitor_options import Corrections, Telling
from spanwatch.cli.options import STRUCTURE, Alarm, Columns, ConfigFile, Criteria, Period, Reading
from spanwatch.cli.outputs import Keeping, Outputs, check_output
from spanwatch.core.errors import InputError


def monitor(
    state: Annotated[
        Path, Argument(metavar="STATE", help="The monitor's memory; made on first use.")
    ],
    files: Annotated[list[str] | None, STRUCTURE] = None,
    *,
    config: ConfigFile = None,
    columns: Columns,
    alarm: Alarm,
    criteria: Criteria,
    corrections: Corrections,
    telling: Telling,
    period: Period,
    outputs: Outputs,
    keeping: Keeping,
    reading: Reading,
) -> int:
    """Feed new readings to a monitor, and hear what is new.

    A change is told as provisional, then as confirmed or withdrawn. Rows may come late, and
    repeats count once. The first run chooses the sensors, the loads and the false-alarm rate.
    Without FILE, it shows how things stand.

    Examples:
      spanwatch monitor bridge.state history.csv --sensors "tilt_*" --loads air
      spanwatch monitor bridge.state today.csv --fail-on-alarm
      spanwatch monitor bridge.state bridge.toml today.csv
      spanwatch monitor bridge.state --limits tilt_2:low=-3,high=3
      spanwatch monitor bridge.state --events 2024-03-01=tilt_2
      spanwatch monitor bridge.state --dismiss "2=gauge was knocked"
      spanwatch monitor bridge.state --report bridge.html
    """
    from spanwatch.cli import notices, watch
    from spanwatch.cli.configs import structure_config, typed_config
    from spanwatch.cli.feeds import open_feed
    from spanwatch.io.tables.opening import find_files

    if state.suffix.lower() == ".toml":
        raise InputError(f"STATE comes first: spanwatch monitor {state.stem}.state {state}")
    typed = typed_config(columns, reading, period, alarm, criteria)
    structure, tomls = structure_config(
        files or (), config, replace(typed, title=outputs.title or "")
    )
    paths = find_files(structure.files) if structure.files else []
    if not paths and not state.exists():
        raise InputError(f"{state}: no such file; give a FILE of readings to start a monitor")
    if keeping.write_config and state.exists():
        raise InputError(f"--write-config is for a monitor's first run, and {state} exists")
    inputs = [*paths, *tomls, *structure.tables]
    outputs.check([state, *inputs])
    keeping.check([state, *inputs])
    altering = (*vars(corrections).values(), *vars(criteria).values(), alarm.events, telling.notify)
    if writing := bool(paths or tomls or any(altering)):
        check_output(state, "STATE", inputs=inputs)
    notifier = notices.Notifier(telling.notify) if telling.notify else None
    # A file that is read on every run must outlast the loss of a column, which is news.
    lasting = bool(tomls) and state.exists() and not (typed.sensors or typed.loads)
    with terminal.progress():
        feed = open_feed(structure, paths, lenient=lasting) if paths else None
    run = watch.Run(
        state=state,
        feed=feed,
        config=structure,
        from_file=bool(tomls),
        lasting=lasting,
        writing=writing,
        json=outputs.json,
        corrections=corrections,
        telling=telling,
        notifier=notifier,
    )
    result, sent = run.carry_out()
    keeping.write(result, structure)
    outputs.write(result, structure.title or state.stem, {"State": state.name})
    status = terminal.exit_status(result.verdict, outputs.fail_on_alarm)
    if not sent:
        terminal.note("error: --notify could not send the news; the next run will try again")
    return status if sent else status or terminal.Status.BAD_INPUT
