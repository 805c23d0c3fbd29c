"""The options that only `spanwatch monitor` has."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from spanwatch.cli.options import text


@dataclass(frozen=True)
class Corrections:
    """What a person puts right."""

    dismiss: Annotated[
        list[str] | None, text(meta="ID=REASON", help="Withdraw a change, or a column's breaches.")
    ] = None
    add: Annotated[list[str] | None, text(meta="NAME", help="Watch another sensor.")] = None
    add_load: Annotated[list[str] | None, text(meta="NAME", help="Use another load.")] = None
    rename: Annotated[
        list[str] | None, text(meta="OLD=NEW", help="A column now comes under another name.")
    ] = None
    retire: Annotated[list[str] | None, text(meta="NAME", help="Stop watching a column.")] = None


@dataclass(frozen=True)
class Telling:
    """What to tell, and whom."""

    notify: Annotated[
        list[str] | None,
        Option(metavar="URL", envvar="SPANWATCH_NOTIFY", help="Send news to this Apprise URL."),
    ] = None
    stale_days: Annotated[
        float | None, text(meta="DAYS", help="Without new readings, before that is news.")
    ] = None
    history: Annotated[
        bool, Option("--history", help="Print all news and corrections in place of the summary.")
    ] = False
