"""`spanwatch compare`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import spanwatch as sw
from spanwatch.cli import options, terminal
from spanwatch.cli.options import FILES, Columns, Dialect, Period, Reading, given, text, words
from spanwatch.cli.outputs import Outputs, write_file
from spanwatch.core.errors import InputError, one_of
from spanwatch.report.comparison_tables import comparison_sections


@dataclass(frozen=True)
class Contest:
    """What to compare."""

    metrics: Annotated[
        str | None,
        text(meta="A,B", help="[default: ichino-yaguchi,gowda-diday,hausdorff; on intervals, all]"),
    ] = None
    methods: Annotated[
        str | None,
        text(meta="A,B", help="Linkages.  [default: ward; on intervals, all but weighted]"),
    ] = None
    indexes: Annotated[
        str | None, text(meta="A,B", help="[default: silhouette; on intervals, all]")
    ] = None
    trials: Annotated[int | None, text(meta="N", help="[default: 100]")] = None
    seed: options.Seed = 0
    workers: options.Workers = None

    def keywords(self) -> dict[str, Any]:
        """As every comparison takes them."""
        lists = {name: words(vars(self)[name]) for name in ("metrics", "methods", "indexes")}
        return given(**vars(self) | lists)


@dataclass(frozen=True)
class Classes:
    """Tables of intervals, and their classes."""

    label: Annotated[
        str | None, text(meta="NAME", help="The column of classes in a table of intervals.")
    ] = None
    label_pattern: Annotated[
        str | None, text(meta="REGEX", help="The part of each label that is the class.")
    ] = None
    variables: Annotated[
        str | None, text(meta="A,B", help="The intervals to use: names or globs.")
    ] = None
    generate: Annotated[
        str | None,
        text(meta="A,B", help="Intervals: centre, width, correlation, elongated, outliers or all."),
    ] = None
    max_clusters: Annotated[
        int | None, text(meta="N", help="The most that an index may pick, on intervals.")
    ] = None


@dataclass(frozen=True)
class Steps:
    """The steps that are added to a record."""

    scores: Annotated[str | None, text(meta="A,B", help="[default: standardised,raw]")] = None
    sizes: Annotated[
        str | None,
        text(meta="X,Y", help="Steps, in unexplained standard deviations; or shares of a stay."),
    ] = None
    false_alarm_rate: Annotated[float | None, text(meta="SHARE", help="[default: 0.05]")] = None
    window: options.Window = None
    rule: options.Rule = None
    hostile: Annotated[bool, Option("--hostile", help="Simulate wander, frost and faults.")] = False

    def keywords(self) -> dict[str, Any]:
        """As `compare` takes them."""
        kinds = words(self.scores)
        return given(
            standardise=kinds
            and [one_of(kind, ("standardised", "raw"), "--scores") != "raw" for kind in kinds],
            sizes=options.numbers(self.sizes, "--sizes"),
            false_alarm_rate=self.false_alarm_rate,
            window=self.window,
            rule=options.stopping_rule(self.rule),
            nuisances=sw.simulate.HOSTILE if self.hostile else None,
        )


def compare(
    files: Annotated[list[str] | None, FILES] = None,
    *,
    contest: Contest,
    json: options.Json = False,
    plot: options.Plot = None,
    classes: Classes,
    steps: Steps,
    columns: Columns,
    period: Period,
    reading: Reading,
) -> None:
    """Compare dissimilarities, linkages and indexes on known steps or classes.

    Steps are added to your record or, without FILE, to the simulated bridge. A table of intervals,
    and those of --generate, are clustered and held against their classes.

    Examples:
      spanwatch compare --plot compare.png
      spanwatch compare bridge.csv --metrics ichino-yaguchi,hausdorff --methods ward,average
      spanwatch compare cars.csv --label class --generate all
    """
    from spanwatch.cli.configs import typed_config
    from spanwatch.io.configs.reading import is_config
    from spanwatch.io.intervals import holds_intervals
    from spanwatch.io.options import ReadOptions
    from spanwatch.io.tables.opening import find_files

    paths, outputs = find_files(files) if files else [], Outputs(json, plot)
    outputs.check(paths)
    for path in filter(is_config, paths):
        raise InputError(f"{path}: compare takes the readings themselves, not a TOML file")
    if not paths and given(**vars(columns), **vars(period), **vars(reading)):
        raise InputError("the options that choose columns and rows, or read them, need a FILE")
    dialect = given(**{name: vars(reading)[name] for name in vars(Dialect())})
    of_records = _typed(steps, columns, period, reading) - dialect.keys()
    if _typed(classes) or (
        paths and not of_records and holds_intervals(paths[0], ReadOptions(**dialect))
    ):
        for name in sorted(of_records):
            spelt = {"start": "from", "end": "to"}.get(name, name.replace("_", "-"))
            raise InputError(f"--{spelt} is for a record, not for a table of intervals")
        _show_classes(_of_classes(paths, contest, classes, dialect), json, plot)
        return
    if paths and steps.hostile:
        raise InputError("--hostile is for the simulated bridge; leave out FILE")
    keywords = contest.keywords() | steps.keywords()
    with terminal.progress():
        source = typed_config(columns, reading, period).open_record(paths) if paths else None
        result = sw.compare(source, **keywords)
    if json:
        terminal.show_json(result.to_dict())
    else:
        terminal.say(terminal.sections_text(comparison_sections(result)).lstrip("\n"))
    outputs.write(result, "", {})


def _typed(*groups: object) -> set[str]:
    """The options that the user set."""
    values = (item for group in groups for item in vars(group).items())
    return {name for name, value in values if value is not None and value is not False}


def _of_classes(
    paths: Sequence[Path], contest: Contest, classes: Classes, dialect: dict[str, Any]
) -> dict[str, Any]:
    """A comparison for each file and each generated case, by its title."""
    reading = given(
        label=classes.label, label_pattern=classes.label_pattern, variables=classes.variables
    )
    if not paths and (reading or classes.generate is None):
        raise InputError("these options need a FILE of intervals")
    cases, known = words(classes.generate) or [], sw.simulate.INTERVAL_CASES
    cases = [one_of(case, known, "--generate") for case in (known if cases == ["all"] else cases)]
    keywords = contest.keywords() | given(max_clusters=classes.max_clusters)
    tables = {str(path): sw.read_intervals(path, **reading, **dialect) for path in paths}
    for name, table in tables.items():
        if table.labels is None:
            raise InputError(
                f"{name}: name the column of its intervals' classes with --label; or, if it is a "
                "record, its sensors with --sensors"
            )
        for note in table.notes:
            terminal.note(f"{name}: {note}")
    with terminal.progress():
        results = {
            name: sw.compare_intervals(table.lower, table.upper, table.labels, **keywords)
            for name, table in tables.items()
        }
        for case in cases:
            generate = partial(sw.simulate.interval_classes, case)
            results[f"Generated: {case}"] = sw.compare_generated(generate, **keywords)
    return results


def _show_classes(results: dict[str, Any], json: bool, plot: Path | None) -> None:
    if json:
        plain = {title: result.to_dict() for title, result in results.items()}
        terminal.show_json({"comparisons": plain} if len(plain) > 1 else plain.popitem()[1])
    else:
        sections = (x for title in results for x in comparison_sections(results[title], title))
        terminal.say(terminal.sections_text(sections).lstrip("\n"))
    if plot:
        from spanwatch.report.comparison import comparisons_picture

        image = BytesIO()
        comparisons_picture(results).savefig(image, format=plot.suffix[1:].lower(), dpi=120)
        write_file(plot, image.getvalue())
