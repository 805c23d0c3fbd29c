"""`spanwatch locate`."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument

import spanwatch as sw
from spanwatch.cli import terminal
from spanwatch.cli.options import Dialect, given, numbers, text
from spanwatch.cli.outputs import Outputs
from spanwatch.report.words import listed

Where = Annotated[
    str | None, text(meta="COLUMN=VALUE", help="The rows of this state, in a shared file.")
]


@dataclass(frozen=True)
class Noise:
    """What may differ between two surveys of a sound beam."""

    shape_noise: Annotated[
        str | None, text(meta="SHARE", help="Of each mode's rms: one number, or one a mode.")
    ] = None
    frequency_noise: Annotated[
        str | None, text(meta="SHARE", help="Of each frequency: one number, or one a mode.")
    ] = None
    temperature_shift: Annotated[
        str | None, text(meta="SHARE", help="The most that weather moves all frequencies: 0.05.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """As `locate` takes them."""
        lists = {k: numbers(v, f"--{k.replace('_', '-')}") for k, v in vars(self).items()}
        return {
            name: values if values[1:] else values[0] for name, values in lists.items() if values
        }


@dataclass(frozen=True)
class SurveyReading(Dialect):
    """How to read a survey, where the file cannot say."""

    repeats: Annotated[str | None, text(meta="COLUMN", help="What numbers the repeats.")] = None
    direction: Annotated[str | None, text(meta="AXIS", help="In a Universal File: x, y, z.")] = None
    positions: Annotated[
        str | None, text(meta="X,X,...", help="In metres, for a Universal File without geometry.")
    ] = None
    frequencies: Annotated[
        str | None, text(meta="F,F,...", help="In hertz, where the files lack them.")
    ] = None
    nodes: Annotated[
        str | None, text(meta="N,N,...", help="Those to read of a Universal File.")
    ] = None
    origin: Annotated[float | None, text(meta="METRES", help="The first support's position.")] = (
        None
    )

    def keywords(self) -> dict[str, Any]:
        """As `read_surveys` takes them."""
        lists = {k: numbers(vars(self)[k], f"--{k}") for k in ("positions", "frequencies", "nodes")}
        return super().keywords() | given(**lists)


def locate(
    before: Annotated[str, Argument(metavar="BEFORE", help="A survey, or a glob of repeats.")],
    after: Annotated[str, Argument(metavar="AFTER", help="The same, later.")],
    *,
    spans: Annotated[
        str | None, text(meta="15,20,15", help="In metres. Without them, no site is named.")
    ] = None,
    noise: Noise,
    outputs: Outputs,
    before_where: Where = None,
    after_where: Where = None,
    reading: SurveyReading,
) -> int:
    """Place and size damage in a beam, from two modal surveys.

    Reads CSV, xlsx and Universal Files. Repeated surveys give the noise; else state it, or a
    cautious estimate is used.

    Examples:
      spanwatch locate before.csv after.csv --spans 15,20,15 --report beam.html
      spanwatch locate 'march/*.unv' 'june/*.unv' --spans 24 --json
      spanwatch locate all.csv all.csv --spans 5.4 --before-where state=A --after-where state=B
    """
    from spanwatch.io.surveys import read_surveys
    from spanwatch.io.tables import find_files
    from spanwatch.report.location_outline import outline_location

    files = {"Before": find_files(before), "After": find_files(after)}
    outputs.check([*files["Before"], *files["After"]])
    with terminal.progress():
        first, second = (
            [one for path in paths for one in read_surveys(path, where=rows, **reading.keywords())]
            for paths, rows in zip(files.values(), (before_where, after_where), strict=True)
        )
        result = sw.locate(first, second, numbers(spans, "--spans"), **noise.keywords())
    if outputs.json:
        terminal.show_json(result.to_dict())
    else:
        terminal.show(outline_location(result))
    settings = {label: listed([path.name for path in paths]) for label, paths in files.items()}
    outputs.write(result, files["After"][0].stem, settings)
    return terminal.exit_status(result.verdict, outputs.fail_on_alarm)
