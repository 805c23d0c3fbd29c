"""Tables of each sensor's shift for a unit of damage in each member."""

import re
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Unpack

import numpy as np

from spanwatch.core.errors import InputError
from spanwatch.io.options import ReadKeywords, ReadOptions
from spanwatch.io.tables.blocks import reading
from spanwatch.io.tables.opening import PathLike, Table, read_table
from spanwatch.records.units import same_unit, split_unit

_SENSOR = re.compile(r"(?i)(?:sensor|channel|instrument|gau?ge)s?(?:[ _](?:name|id))?")
_MEMBER = re.compile(r"(?i)(?:member|element)s?(?:[ _](?:name|id))?")
_UNIT = re.compile(r"(?i)units?")
_NUMBER = re.compile(r"[-+−(]?[\d.,]*\d[\d.,\s']*(?:[eEdD][-+]?\d+)?\W?(?: ?[^\d\s]{1,4})?")

Cell = tuple[int, str, str, str, float]  # Its line, member, sensor, unit and shift.


def read_members(
    path: PathLike, units: Mapping[str, str] | None = None, **options: Unpack[ReadKeywords]
) -> dict[str, dict[str, float]]:
    """Read the `members` of `detect` from a table with a row a member and a column a sensor.

    If a column is headed "sensor", the table is the other way round, or else has the three columns
    member, sensor and shift. A blank cell is no shift, and columns of remarks are passed over.

    Parameters
    ----------
    path : path
        A file in any format that `read_record` takes.
    units : mapping, optional
        Each sensor's unit in the record. A table that states another is refused.
    **options
        As for `read_record`.

    Returns
    -------
    dict
        For each member, each sensor's shift for a unit of damage.
    """
    table = read_table(path, ReadOptions(**options))
    if not table.header.named or len(table.names) < 2:
        raise InputError(f"{table.place}: it needs a header such as member,sensor_1,sensor_2")
    for line in table.header.skipped:
        raise InputError(f"{table.place}: line {line} holds no shifts")
    known = {split_unit(name)[0].casefold(): unit for name, unit in (units or {}).items()}
    headings = (split_unit(name)[0].casefold() for name in table.names)
    if all(heading in known for heading in headings):
        raise InputError(f"{table.place}: every column is a sensor, and none names the members")
    cells = list(_cells(table))
    members: dict[str, dict[str, float]] = {}
    with reading(table.place):
        for line, member, sensor, unit, shift in cells:
            if not member or not sensor:
                raise InputError(f"line {line} has a shift but no name")
            if sensor in members.setdefault(member, {}):
                raise InputError(f"line {line} gives {sensor!r} a second shift for {member!r}")
            if not same_unit(unit, recorded := known.get(sensor.casefold(), "")):
                raise InputError(f"{sensor!r} is in {unit} here, but in {recorded} in the record")
            members[member][sensor] = shift
        if not members:
            raise InputError("it holds no shifts")
    return members


def _cells(table: Table) -> Iterator[Cell]:
    sensors, units, members = (_headed(table, pattern) for pattern in (_SENSOR, _UNIT, _MEMBER))
    others = [name for name in table.names if name not in (sensors, units, members)]
    shifts = [name for name in others if any(map(_NUMBER.fullmatch, table.text(name)))]
    if members is None and (sensors is None or len(shifts) == 1):
        members = next((name for name in others if name not in shifts), None)
    if members is None and sensors is None:
        members, shifts = table.names[0], shifts[1:]  # They are numbered.
    for column in shifts:
        heading = table.header.heading(column)
        cells = (
            [" ".join(cell.split()) for cell in table.text(name)] if name else repeat(default)
            for name, default in ((members, heading), (sensors, heading), (units, ""))
        )
        rows = zip(table.lines, *cells, table.numbers(column), strict=False)
        for line, member, label, unit, shift in rows:
            if not np.isnan(shift) and member.casefold() != "total":
                sensor, own = split_unit(label)
                yield line, member, sensor, own or unit or table.unit(column), float(shift)


def _headed(table: Table, pattern: re.Pattern[str]) -> str | None:
    return next(filter(pattern.fullmatch, table.names), None)
