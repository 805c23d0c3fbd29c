"""From what the caller holds to stored readings."""

import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np

from spanwatch.core.arrays import as_array, require_finite
from spanwatch.core.errors import InputError
from spanwatch.core.progress import report_progress
from spanwatch.core.wording import counted
from spanwatch.records.blocks import BlockReader
from spanwatch.records.columns import MOST_COLUMNS
from spanwatch.records.inputs import as_source
from spanwatch.records.source import Source
from spanwatch.records.units import split_unit
from spanwatch.static.alarm.slots import DAY
from spanwatch.static.monitor.ledger import with_breaches_in
from spanwatch.static.monitor.readings import MOST_RAW_ROWS
from spanwatch.static.monitor.state import State, now, spacing_of

_STALE_SPACINGS = 3
_SPELLINGS = (("μ", "u"), ("degrees", ""), ("degree", ""), ("deg", ""), ("°", ""), ("celsius", "c"))


def take_in(state: State, data: Any, times: Any) -> tuple[State, bool]:
    """The state with the rows of `data`, and whether any of them was new."""
    source = _as_named_source(data, times, state.names)
    if source is None:
        return state, False
    state = _with_columns_of(source, state)
    present = [name for name in state.columns if name in source.names and name not in state.ignored]
    places = [list(state.columns).index(name) for name in present]
    reader, fresh = BlockReader(source, present), list[int]()
    readings = state.readings
    for block in reader:
        if not reader.has_clock:
            raise InputError("a monitor needs times, to know a re-sent row from a new one")
        require_finite(block.values, "values", missing=True)
        values = np.full((len(block.ticks), len(state.columns)), np.nan)
        values[:, places] = block.values
        merged = readings.merged(block.ticks, values)
        if len(new := block.ticks[merged.counts(block.ticks) > readings.counts(block.ticks)]):
            readings = merged
            fresh += [int(new[0]), int(new[-1])]
        if len(readings.ticks) > 4 * MOST_RAW_ROWS:
            readings = readings.bounded(readings.trusted(now(), None))
        report_progress("Storing", block.rows[-1] + 1)
    if not fresh:
        return state, False
    doubted = int((~state.trusted).sum())
    readings = readings.bounded(readings.trusted(now(), fresh[-1]))
    was_stale = state.stale
    state = replace(state, readings=readings, arrived=(fresh[0], fresh[-1]), fed=now(), stale=False)
    if not doubted and not state.trusted.all():
        state = state.logged("clock", stray_stamps(state))
    state = with_breaches_in(state, source)
    return state.logged("stale", "new readings have come again") if was_stale else state, True


def stray_stamps(state: State) -> str:
    """In words, the rows that are set aside."""
    ticks = state.readings.ticks[~state.trusted]
    day = np.datetime64(int(ticks[0] // DAY), "D")
    rows = counted(len(ticks), "row")
    return f"{rows} set aside, stamped far from the rest ({day}); check the clock"


def unknown_column(name: str) -> str:
    """In words, a column that is stored but not watched."""
    return f"{name} is an unknown column, and is not watched; add it, or rename a sensor to it"


def require_unit(name: str, known: str, given: str) -> None:
    """Refuse readings in another unit than their column's."""
    if known and given and _spelling(known) != _spelling(given):
        raise InputError(
            f"{name} is watched in {known}, but these readings are in {given}; convert them"
        )


def checked_for_staleness(state: State, days: float | None) -> State:
    """The state, stale if its last new readings came more than `days` ago."""
    usual = _STALE_SPACINGS * spacing_of(state.days)
    if days is not None and not days > 0:
        raise InputError(f"the days before a monitor is stale must be above 0; got {days!r}")
    allowed = usual if days is None else days * DAY
    if state.stale or state.fed is None or now() - state.fed <= allowed:
        return state
    return replace(state, stale=True).logged("stale", staleness(state))


def staleness(state: State) -> str:
    """In words, how long the monitor has gone unfed."""
    return f"no new readings have come since {np.datetime64((state.fed or 0) // DAY, 'D')}"


def _spelling(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit.replace("º", "°")).replace(" ", "")
    # Case matters only in a prefix: mN is not MN.
    text = text[:1].replace("M", "mega") + text[1:] if text[1:] not in ("", "M") else text
    text = text.lower()
    for spelt, plain in _SPELLINGS:
        text = text.replace(spelt, plain)
    return text


def _with_columns_of(source: Source, state: State) -> State:
    headings = {split_unit(name)[0]: name for name in state.names if name not in source.names}
    given = dict(zip(source.names, source.units, strict=True))
    for name, unit in given.items():
        known = name if name in state.columns else headings.get(split_unit(name)[0])
        if known and name not in state.ignored:
            require_unit(known, state.columns[known], unit)
    if not given.keys() & set(state.names):
        raise InputError(
            f"none of the monitor's columns ({', '.join(state.names)}) is among those given"
            f" ({', '.join(source.names)}); add or rename them first"
        )
    units = {name: unit or given.get(name, "") for name, unit in state.columns.items()}
    state = replace(state, columns=units)
    others = [name for name in given if name not in units and name not in state.ignored]
    if state.fed is None:  # The user chose among the first readings' columns.
        return replace(state, ignored=(*state.ignored, *others))
    if len(units) + len(others) > MOST_COLUMNS:
        raise InputError(f"{len(others):,} unknown columns pass the limit of {MOST_COLUMNS}")
    for name in others:
        state = state.with_column(name, given[name]).logged("column", unknown_column(name))
    return state


def _as_named_source(data: Any, times: Any, names: tuple[str, ...]) -> Source | None:
    if isinstance(data, Source) or hasattr(data, "columns"):
        filled = isinstance(data, Source) or len(data)
        return as_source(data, times, find_roles=False) if filled else None
    if not isinstance(data, str) and not hasattr(data, "__fspath__"):
        data = as_array(data, "values")
        if not data.size:
            return None
        if times is not None and (stamps := as_array(times, "times")).size == 1:
            data, times = data.reshape(1, -1), times if stamps.ndim else [times]
    return as_source(data, times, names, find_roles=False)
