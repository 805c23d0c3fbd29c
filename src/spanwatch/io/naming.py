"""Which columns of several tables are the same sensor, and what each sensor is called."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np

from spanwatch.core.errors import InputError
from spanwatch.io.facts import ColumnFacts
from spanwatch.io.inventory import Entry, Key
from spanwatch.io.layout import VALUE_NAME
from spanwatch.io.pieces import Piece
from spanwatch.io.remarks import Remarks

Series = tuple[Key, str]

_PERIOD_IN_NAME = re.compile(
    r"(?i)[-_ .]*(?<!\d)(?:(?:19|20)\d\d(?:[-_T]?\d\d){0,5}(?!\d)|(?:part|download)[-_ ]?\d+)"
)


@dataclass
class Column:
    """One column of the record, and where the tables hold it: (table's number, series)."""

    name: str
    heading: str
    facts: ColumnFacts
    places: list[tuple[int, Series]] = field(default_factory=list)


def gather_columns(entries: Sequence[Entry], remarks: Remarks) -> list[Column]:
    """The record's numeric columns, in order of appearance."""
    holders = defaultdict(list)
    for number, entry in enumerate(entries):
        folded = [name.casefold() for name in entry.table.layout.values]
        for key, name in entry.facts:
            ambiguous = folded.count(name.casefold()) > 1
            holders[key, name if ambiguous else name.casefold()].append((number, (key, name)))
    holders = {
        same: places for same, places in holders.items() if _is_numeric(entries, places, remarks)
    }
    rivals = defaultdict(list)
    for first, second, (key, name) in _rivals(entries):
        rivals[(key, name) if (key, name) in holders else (key, name.casefold())].append(
            (first, second)
        )
    keys = {key for key, _ in holders}
    columns: dict[str, Column] = {}
    for same, places in holders.items():
        labels = _labels(entries, rivals[same]) if same in rivals else [""] * len(entries)
        own: dict[str, Column] = {}
        for number, series in places:
            entry, label = entries[number], labels[number]
            if label in own:
                _absorb(own[label], entry, series)
            else:
                name = _name(label, series, keys, entry)
                while name in columns:
                    name += "_2"
                heading = entry.table.file.header.heading(series[1])
                own[label] = columns[name] = Column(name, heading, deepcopy(entry.facts[series]))
            own[label].places.append((number, series))
        if same in rivals:
            message = "files differ over the same period, so each is taken as another sensor"
            remarks.add("named by file", message, where=places[0][1][1])
    for column in columns.values():
        _remark_unreadable(entries, column, remarks)
    return list(columns.values())


def _is_numeric(
    entries: Sequence[Entry], places: list[tuple[int, Series]], remarks: Remarks
) -> bool:
    """Whether a column holds numbers, or is named and blank, as a dead sensor's is."""
    if any(entries[number].facts[series].cells for number, series in places):
        return True
    tables, name = [entries[number].table for number, _ in places], places[0][1][1]
    if any(name in table.unreadable for table in tables):
        remarks.add("text column", "left out: columns of text", where=name)
        return False
    return all(name in table.layout.values and table.file.header.heading(name) for table in tables)


def _remark_unreadable(entries: Sequence[Entry], column: Column, remarks: Remarks) -> None:
    for number, (key, name) in column.places:
        table = entries[number].table
        if odd := table.unreadable.pop(name, None):
            sensor = None if key and len(entries[number].clocks) > 1 else column.name
            message = f"{sensor or name} holds text in place of numbers; taken as missing"
            remarks.add(
                "unreadable", message, odd.cells, f"{odd.example} of {table.file.path.name}", sensor
            )


def _absorb(column: Column, entry: Entry, series: Series) -> None:
    facts = entry.facts[series]
    units = {
        re.sub(r"[ °]|deg", "", unit.lower()) for unit in (column.facts.unit, facts.unit) if unit
    }
    if len(units) > 1:
        raise InputError(
            f"{entry.table.file.place}: {column.name!r} is in {facts.unit}, but in "
            f"{column.facts.unit} in another file"
        )
    column.facts.absorb(facts)


def _name(label: str, series: Series, keys: set[Key], entry: Entry) -> str:
    """The file's label, the sensor and the heading, without the parts that say nothing."""
    key, name = series
    alike = [other for other in keys if len(other) == len(key)]
    telling = [part for at, part in enumerate(key) if any(other[at] != part for other in alike)]
    lone = sum(own == key and facts.cells > 0 for (own, _), facts in entry.facts.items()) == 1
    generic = bool(VALUE_NAME.fullmatch(name)) and lone
    parts = [part for part in (label, *(telling or key * generic)) if part]
    return " ".join(parts if parts and (generic or (telling and lone)) else [*parts, name])


def _labels(entries: Sequence[Entry], rivals: list[tuple[int, int]]) -> list[str]:
    """The shortest labels that tell rival files apart and keep one sensor's files together."""
    files = [entry.table.file for entry in entries]
    stems = [file.path.name.removesuffix(".gz").rsplit(".", 1)[0] for file in files]
    choices = [
        [file.place.partition(", sheet ")[2].strip("'") for file in files],
        [_PERIOD_IN_NAME.sub("", stem).strip("-_ .") for stem in stems],
        [file.path.absolute().parent.name for file in files],
        stems,
    ]
    fitting = (c for c in choices if all(c) and all(c[a] != c[b] for a, b in rivals))
    return next(fitting, [file.place for file in files])


def _rivals(entries: Sequence[Entry]) -> Iterator[tuple[int, int, Series]]:
    """Pairs of tables that give one heading different readings over most of a period."""
    periods = [entry.period for entry in entries]
    longest: dict[Series, int] = {}
    for number in sorted(range(len(entries)), key=periods.__getitem__):
        start, end = periods[number]
        shared = defaultdict(list)
        for series in entries[number].facts:
            other = longest.setdefault(series, number)
            other_start, other_end = periods[other]
            overlap = min(end, other_end) - start
            if other != number and 2 * overlap > min(end - start, other_end - other_start):
                shared[other].append(series)
            if end >= other_end:
                longest[series] = number
        for other, common in shared.items():
            ours, theirs = (_pieces_at(entries[n], start) for n in (number, other))
            for key, name in common:
                if key in ours and key in theirs and _differ(ours[key], theirs[key], name):
                    yield other, number, (key, name)


def _pieces_at(entry: Entry, tick: int) -> dict[Key, Piece]:
    later = (span for span in entry.spans if span.end + entry.shift > tick)
    span = min(later, key=lambda span: span.start, default=entry.spans[0])
    return {piece.key: piece for piece in entry.pieces(span)}


def _differ(ours: Piece, theirs: Piece, name: str) -> bool:
    """Whether most readings differ where both have some. One may fill a gap in the other."""
    start, end = max(ours.ticks[0], theirs.ticks[0]), min(ours.ticks[-1], theirs.ticks[-1])
    both = []
    for piece in (ours, theirs):
        values = piece.frame[name].to_numpy()
        inside = (start <= piece.ticks) & (piece.ticks <= end) & ~np.isnan(values)
        both.append((piece.ticks[inside], values[inside]))
    (few_ticks, few), (ticks, values) = sorted(both, key=lambda rows: len(rows[0]))
    if len(few) < 2:
        return False
    at = np.minimum(np.searchsorted(ticks, few_ticks), len(ticks) - 1)
    # A download that was saved again may have been rounded.
    tolerance = 0.02 * np.subtract(*np.quantile(few, [0.75, 0.25], method="nearest"))
    with np.errstate(invalid="ignore"):
        same = (ticks[at] == few_ticks) & np.isclose(
            values[at], few, 1e-7, np.nan_to_num(tolerance)
        )
    return bool(same.mean() < 0.5)
