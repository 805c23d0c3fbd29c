"""Records that are read from their files a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from spanwatch.core.arrays import Floats
from spanwatch.core.errors import InputError
from spanwatch.io.alignment import Grid, common_grids
from spanwatch.io.forks import fork_safe, relayed
from spanwatch.io.header import respell
from spanwatch.io.inventory import Entry, Inventory, Key, Span
from spanwatch.io.merging import Merged, Part, merge
from spanwatch.io.naming import Column, gather_columns
from spanwatch.io.options import ReadKeywords, ReadOptions
from spanwatch.io.pieces import Piece
from spanwatch.io.roles import find_roles
from spanwatch.io.tables import Paths, find_files
from spanwatch.static.columns import choose_columns
from spanwatch.static.record import Record
from spanwatch.static.source import Chunk, ColumnRole, Note
from spanwatch.static.stamps import STAMP, spell_duration

Names = str | Iterable[str] | None

MOST_PENDING = 48 << 20  # Numbers held at once to put overlapping blocks in order.
_SHRINK = 8


def scan_record(
    paths: Paths, sensors: Names = None, loads: Names = (), **options: Unpack[ReadKeywords]
) -> "RecordFiles":
    """Like `read_record`, for files larger than memory: a source that yields chunks of rows.

    The files are read once now, to learn their columns and the period of each block of rows,
    and again on each pass. Blocks are taken in the order of their stamps and merged where they
    overlap. A record too disordered to merge in bounded memory is refused.
    """
    return open_files(find_files(paths), ReadOptions(**options), (sensors, loads), room=0)


@fork_safe
def open_files(
    files: Sequence[Path], options: ReadOptions, wanted: tuple[Names, Names], room: float
) -> "RecordFiles":
    """Read the files once, keeping their rows if there are at most `room` numbers."""
    for shrink in (1, _SHRINK):
        inventory = Inventory(files, options, room, shrink)
        crowded = None if inventory.in_memory else _most_crowded(inventory.entries)
        if crowded is None:
            return RecordFiles(inventory, options, *wanted)
    raise InputError(
        f"{crowded}: its rows are too far out of order to sort while streaming: sort them by "
        "time, or load them whole with read_record"
    )


def _most_crowded(entries: Sequence[Entry]) -> str | None:
    """The table at which overlapping blocks would first exceed the memory allowed."""
    events = [
        event
        for entry in entries
        for span in entry.spans
        for event in (
            (span.start + entry.shift, 0, span.cells, entry.table.file.place),
            (span.end + entry.shift, 1, -span.cells, ""),
        )
    ]
    held = blocks = 0
    for _, ends, cells, place in sorted(events):
        held, blocks = held + cells, blocks + (-1 if ends else 1)
        if held > MOST_PENDING and blocks > 2:
            return place
    return None


class RecordFiles:
    """A `Source` whose rows stay in their files."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    roles: tuple[ColumnRole, ...]
    notes: tuple[Note, ...]

    def __init__(self, inventory: Inventory, options: ReadOptions, sensors: Names, loads: Names):
        self._entries, self._has_clock = inventory.entries, inventory.has_clock
        self.in_memory, self._remarks = inventory.in_memory, inventory.remarks
        columns = gather_columns(self._entries, self._remarks)
        if not any(column.facts.cells for column in columns):
            raise InputError(f"{self._entries[0].table.file.place}: no column holds numbers")
        self._grids: dict[tuple[int, Key], Grid] = {}
        self._codes: dict[str, list[float]] = {}
        self._hold(columns)
        sample = self._sample(options.codes)
        self.roles = find_roles(self.names, [column.facts for column in columns], sample)
        self._choose(sensors, loads)
        self._align()
        self._merged: Merged | None = None
        if self.in_memory:
            parts = [part for block in self._blocks() for part in self._parts(*block)]
            self._merged = merge(parts, len(self.names))
        self._remark_overlaps()
        left_out = {column.name for column in columns} - set(self.names)
        self.notes = tuple(note for note in self._remarks.notes() if note.sensor not in left_out)
        for entry in self._entries:
            entry.kept, entry.sample = {}, []

    def __repr__(self) -> str:
        return f"RecordFiles(tables={len(self._entries)}, names={self.names})"

    def chunks(self) -> Iterator[Chunk]:
        """The rows, oldest first."""
        for ticks, values, _ in [self._merged] if self._merged else relayed(self._stream):
            yield Chunk(ticks.view(STAMP) if self._has_clock else None, values)

    def to_record(self) -> Record:
        """The record, if it was small enough to keep."""
        ((times, values),) = self.chunks()
        return Record(values, times, self.names, self.units, self.roles, self.notes)

    def _hold(self, columns: Sequence[Column]) -> None:
        self._columns = list(columns)
        self.names = tuple(column.name for column in columns)
        self.units = tuple(column.facts.unit for column in columns)
        self._targets: dict[tuple[int, Key], dict[str, int]] = {}
        for at, column in enumerate(columns):
            for number, (key, name) in column.places:
                self._targets.setdefault((number, key), {})[name] = at

    def _sample(self, declared: list[float]) -> Floats:
        """Some rows from all over the record, once its missing-value codes are known."""
        entries = enumerate(self._entries)
        pieces = [(n, p._replace(ticks=p.ticks + e.shift)) for n, e in entries for p in e.sample]
        parts = [self._part(n, piece) for n, piece in pieces if (n, piece.key) in self._targets]
        sample = merge(parts, len(self.names)).values.copy()
        for column, values in zip(self._columns, sample.T, strict=True):
            codes = column.facts.settle_codes(values, declared)
            self._codes[column.name] = list(codes)
            values[np.isin(values, list(codes))] = np.nan
            for code, count in codes.items():
                message = f"{column.name} holds a missing-value code; taken as missing"
                self._remarks.add("sentinel", message, count, f"{code:g}", column.name)
        return sample

    def _choose(self, sensors: Names, loads: Names) -> None:
        """Let the user's word overrule the roles."""
        headings = {
            column.heading: column.name
            for column in self._columns
            if column.heading in column.name or column.name in column.heading
        }

        def spelled(patterns: str | Iterable[str]) -> list[str]:
            several = isinstance(patterns, Iterable) and not isinstance(patterns, str)
            return respell(patterns if several else [str(patterns)], self.names, headings)

        loads = [] if loads is None else spelled(loads)
        if sensors is None and not loads:
            return
        chosen = choose_columns(self, None if sensors is None else spelled(sensors), loads)
        named = {name: ColumnRole(name, "load", "named as a load") for name in chosen.loads}
        if sensors is None:
            unused = {
                "role": "housekeeping",
                "reason": "not among the loads named",
                "certain": True,
            }
            self.roles = tuple(
                named.get(role.name) or (replace(role, **unused) if role.role == "load" else role)  # type: ignore[arg-type]
                for role in self.roles
            )
            return
        own = (ColumnRole(name, "sensor", "named as a sensor") for name in chosen.sensors)
        self.roles = (*own, *named.values())
        self._hold([self._columns[self.names.index(role.name)] for role in self.roles])

    def _align(self) -> None:
        """Bring tables and sensors that hold different columns onto one clock."""
        streams: dict[frozenset[int], list[tuple[int, Key]]] = {}
        for place, targets in self._targets.items():
            streams.setdefault(frozenset(targets.values()), []).append(place)
        # Tables that share a sensor are one logger's, before and after a change of program.
        watched = [at for at, role in enumerate(self.roles) if role.role != "housekeeping"]
        owners = [sum(at in stream for stream in streams) for at in watched]
        if len(streams) < 2 or max(owners, default=0) == len(streams):
            return
        clocks = [
            np.unique(
                np.concatenate(
                    [
                        self._entries[n].clocks[key] + self._entries[n].shift
                        for n, key in places[:50]
                    ]
                )
            )
            for places in streams.values()
        ]
        for (stream, places), grid in zip(streams.items(), common_grids(clocks), strict=True):
            if grid:
                self._grids.update(dict.fromkeys(places, grid))
                message = "readings on other clocks were moved to the nearest common stamp"
                where = f"{self.names[min(stream)]}, every {spell_duration(grid.step)}"
                self._remarks.add("aligned", message, where=where)

    def _remark_overlaps(self) -> None:
        if self._merged:
            copies = self._merged.copies
        else:
            periods = [sorted(self._entries[n].period for n, _ in c.places) for c in self._columns]
            overlap = any(a[1] >= b[0] for p in periods for a, b in zip(p, p[1:], strict=False))
            copies = sum(merged.copies for merged in self._stream()) if overlap else 0
        if copies:
            self._remarks.add("overlap", "left out: also in another file", copies)

    def _blocks(self) -> list[tuple[int, Span]]:
        used = sorted({number for number, _ in self._targets})
        blocks = [(number, span) for number in used for span in self._entries[number].spans]
        return sorted(blocks, key=lambda block: block[1].start + self._entries[block[0]].shift)

    def _parts(self, number: int, span: Span) -> list[Part]:
        pieces = self._entries[number].pieces(span)
        return [
            self._part(number, piece) for piece in pieces if (number, piece.key) in self._targets
        ]

    def _part(self, number: int, piece: Piece) -> Part:
        targets, grid = self._targets[number, piece.key], self._grids.get((number, piece.key))
        columns = []
        for name, at in targets.items():
            column, codes = piece.frame[name], self._codes.get(self.names[at])
            columns.append(column.set(column.is_in(codes), None) if codes else column)
        ticks = grid.snap(piece.ticks) if grid else piece.ticks
        return Part(ticks, pl.DataFrame(columns), tuple(targets.values()), number)

    def _stream(self) -> Iterator[Merged]:
        """Load the blocks by their first stamps, and yield the rows that no later one precedes."""
        blocks, pending = self._blocks(), list[Part]()
        slack = max((grid.step for grid in self._grids.values()), default=0)
        starts = [span.start + self._entries[number].shift - slack for number, span in blocks]
        for block, next_start in zip(blocks, [*starts[1:], np.iinfo(np.int64).max], strict=True):
            pending += self._parts(*block)
            cuts = [(part, int(np.searchsorted(part.ticks, next_start))) for part in pending]
            pending = [
                part.rows(cut, len(part.ticks)) for part, cut in cuts if cut < len(part.ticks)
            ]
            if ready := [part.rows(0, cut) for part, cut in cuts if cut]:
                yield merge(ready, len(self.names))
