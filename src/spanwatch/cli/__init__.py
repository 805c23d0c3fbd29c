"""The command line. Commands import the library when they run, which keeps `--help` quick."""

from collections.abc import Sequence

from spanwatch.cli.interrupts import stopping_on_ctrl_c
from spanwatch.cli.terminal import Status, note


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the one in `sys.argv`, and return its exit status."""
    try:
        with stopping_on_ctrl_c():
            from spanwatch.cli.app import run  # Here, so that an early Ctrl-C is caught too.

            status = run(arguments)
    except KeyboardInterrupt:
        status = Status.INTERRUPTED
    if status == Status.INTERRUPTED:
        note("interrupted")
    return int(status)
