"""Options that several commands share, in groups."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spanwatch.core.errors import InputError


def text(*names: str, meta: str, help: str) -> Any:
    """An option that takes a value."""
    return Option(*names, metavar=meta, help=help)


FILES = Argument(metavar="FILE", help="Files, folders or globs.", show_default=False)
STRUCTURE = Argument(
    metavar="FILE", help="Files, folders or globs; or a structure's TOML file.", show_default=False
)
Json = Annotated[bool, Option("--json", help="Print JSON in place of the summary.")]
FailOnAlarm = Annotated[bool, Option("--fail-on-alarm", help="Exit with status 3 on an alarm.")]
Plot = Annotated[Path | None, text(meta="OUT.png", help="Draw a picture: PNG, SVG or PDF.")]
Report = Annotated[Path | None, text(meta="OUT.html", help="Write a self-contained report.")]
ConfigFile = Annotated[
    Path | None, text(meta="FILE.toml", help="The structure's settings; options prevail.")
]
Export = Annotated[
    Path | None, text(meta="OUT.csv", help="Write measured against expected: CSV or Parquet.")
]
WriteConfig = Annotated[
    Path | None, text(meta="OUT.toml", help="Write the columns and options, to check and keep.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same numbers.")]
Workers = Annotated[int | None, text(meta="N", help="CPUs to use; by default all.")]
Window = Annotated[str | None, text(meta="LENGTH", help="Such as 7d or 12h; by default a week.")]
Rule = Annotated[
    str | None,
    text(meta="NAME", help="Components to drop: auto, paper, broken-stick, kaiser or a count."),
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def words(listing: str | None) -> list[str] | None:
    """A comma-separated list."""
    return None if listing is None else [word.strip() for word in listing.split(",")]


def numbers(listing: str | None, option: str) -> list[float] | None:
    """A comma-separated list of numbers."""
    try:
        return None if listing is None else [float(word) for word in listing.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers between commas; got {listing!r}") from None


def stopping_rule(rule: str | None) -> str | int | None:
    """A rule's name, or a count."""
    return int(rule) if rule and rule.isdecimal() else rule


@dataclass(frozen=True)
class Columns:
    """Which columns to use."""

    sensors: Annotated[
        list[str] | None, text(meta="A,B", help="The structure's responses: names or globs.")
    ] = None
    loads: Annotated[
        list[str] | None, text(meta="C,D", help="What moves them: temperature, water level.")
    ] = None


@dataclass(frozen=True)
class Period:
    """Which rows to use."""

    start: Annotated[str | None, text("--from", meta="DATE", help="Leave out earlier rows.")] = None
    end: Annotated[str | None, text("--to", meta="DATE", help="Leave out later rows.")] = None


@dataclass(frozen=True)
class Alarm:
    """What may raise an alarm."""

    events: Annotated[
        list[str] | None,
        text(meta="DATE[=A,B]", help="Known works, which raise no alarm; or a table of them."),
    ] = None
    false_alarm_rate: Annotated[
        float | None,
        text(meta="SHARE", help="For a record, or one look of a monitor.  [default: 0.01]"),
    ] = None


@dataclass(frozen=True)
class Criteria:
    """What the readings are held against."""

    reference: Annotated[
        str | None, text(meta="FROM,TO", help="Learn from this period, and judge the rest by it.")
    ] = None
    tolerance: Annotated[
        list[str] | None, text(meta="[A=]SIZE", help="The smallest movement worth an alarm.")
    ] = None
    limits: Annotated[
        list[str] | None,
        text(meta="[A:]high=5", help="What always alarms: low, high, rate (a day)."),
    ] = None
    members: Annotated[
        Path | None, text(meta="TABLE", help="Each sensor's shift for damage in each member.")
    ] = None


@dataclass(frozen=True)
class Clustering:
    """The paper's method, which gives B and the figures. It has no say in the verdict."""

    window: Window = None
    metric: Annotated[str | None, text(meta="NAME", help="[default: ichino-yaguchi]")] = None
    method: Annotated[str | None, text(meta="NAME", help="The linkage.  [default: ward]")] = None
    index: Annotated[str | None, text(meta="NAME", help="[default: silhouette]")] = None
    rule: Rule = None

    def keywords(self) -> dict[str, Any]:
        """As `detect` and `replay` take them."""
        return given(**vars(self) | {"rule": stopping_rule(self.rule)})


@dataclass(frozen=True)
class Dialect:
    """How to read a table, where the file cannot say."""

    separator: Annotated[str | None, text(meta="MARK", help='One of , ; | " " tab.')] = None
    decimal: Annotated[str | None, text(meta="MARK", help="The decimal mark: . or ,")] = None
    encoding: Annotated[str | None, text(meta="NAME", help="Such as cp1252.")] = None
    sheet: Annotated[str | None, text(meta="NAME", help="The sheet of a workbook.")] = None

    def keywords(self) -> dict[str, Any]:
        """As the readers take them."""
        return given(**vars(self))


@dataclass(frozen=True)
class Reading(Dialect):
    """How to read a record, where the file cannot say."""

    time_column: Annotated[
        str | None, text(meta="NAME", help="DATE,TIME if it is split in two.")
    ] = None
    time_format: Annotated[str | None, text(meta="FORMAT", help='Such as "%d/%m/%Y %H:%M".')] = None
    date_order: Annotated[str | None, text(meta="ORDER", help="dmy, mdy or ymd.")] = None
    time_zone: Annotated[
        str | None, text(meta="ZONE", help="Of a clock that changes, such as Europe/Lisbon.")
    ] = None
    sensor_column: Annotated[
        str | None, text(meta="NAME", help="In a long table, what names each row's sensor.")
    ] = None
    missing: Annotated[
        list[str] | None, text(meta="CODE", help="A missing-value code; may be repeated.")
    ] = None


def with_option_groups(command: Callable[..., Any]) -> Callable[..., Any]:
    """Show Typer the fields of each dataclass that `command` takes, since it has no groups."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {k: p.annotation for k, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def run(**values: Any) -> Any:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in fields[name]})
        return command(**values)

    flat = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name in own
        for parameter in fields.get(name, {name: own[name]}).values()
    ]
    run.__name__ = command.__name__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    vars(run)["__signature__"] = inspect.Signature(flat)
    return run
