"""What an engineer holds a record against: tolerances, limits, members and a reference period."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from spanwatch.core.errors import InputError
from spanwatch.core.results import Result
from spanwatch.records.columns import match_columns
from spanwatch.records.stamps import as_time

SENSOR_FAULT, NONE_OF_THESE = "a sensor's fault", "none of these"
MOST_MEMBERS = 10_000

Bound = np.datetime64 | int | None
Members = dict[str, dict[str, float]]


@dataclass(frozen=True, repr=False)
class Limit(Result):
    """Levels and a rate that raise an alarm, whatever the statistics say.

    Parameters
    ----------
    low, high : float, optional
        The least and the greatest allowed reading, in the column's units.
    rate : float, optional
        The fastest allowed movement either way, in those units a day (a row, without stamps).
    readings : int, default 1
        How many readings in a row must pass it. Raise it for a logger that spikes.

    Examples
    --------
    >>> Limit(high=5, rate=0.1).high
    5.0
    """

    low: float | None = None
    high: float | None = None
    rate: float | None = None
    readings: int = 1

    def __post_init__(self) -> None:
        given = {name: getattr(self, name) for name in ("low", "high", "rate")}
        numbers = {
            name: _number(value, f"a limit's {name}")
            for name, value in given.items()
            if value is not None
        }
        if not numbers:
            raise InputError("a limit needs a low, a high or a rate")
        if numbers.get("low", -math.inf) >= numbers.get("high", math.inf):
            raise InputError(f"a limit's low must be below its high; got {self.low}, {self.high}")
        if numbers.get("rate", 1.0) <= 0:
            raise InputError(f"a limit's rate holds either way, so is above 0; got {self.rate}")
        if not isinstance(self.readings, Integral) or not 1 <= self.readings <= 1000:
            raise InputError(f"a limit's readings must be from 1 to 1000; got {self.readings!r}")
        vars(self).update(numbers, readings=int(self.readings))


def check_tolerance(
    tolerance: Any, sensors: Sequence[str], columns: Sequence[str] = ()
) -> dict[str, float]:
    """Each sensor's tolerance, from one number for all or a mapping of names and globs."""
    checked = {}
    for name, value in _by_column(tolerance, sensors, columns, "tolerance"):
        checked[name] = _number(value, f"the tolerance of {name!r}")
        if checked[name] < 0:
            raise InputError(f"the tolerance of {name!r} must be 0 or more; got {value}")
    return checked


def check_limits(
    limits: Any, sensors: Sequence[str], columns: Sequence[str] = ()
) -> dict[str, Limit]:
    """Each column's limit, from one for all sensors or a mapping of names and globs.

    Where several keys pick a column, it gets the bounds of all. The last to give a bound sets it.
    """
    checked: dict[str, Limit] = {}
    for name, value in _by_column(limits, sensors, columns, "limits"):
        bounds = _as_limit(value, name).to_dict()
        earlier = checked[name].to_dict() if name in checked else {}
        given = {key: bound for key, bound in bounds.items() if bound is not None}
        checked[name] = _as_limit(earlier | given, name)
    return checked


def check_members(members: Any, columns: Sequence[str]) -> Members:
    """Each member's shifts, by sensor. A sensor that a member does not list stays still."""
    if members is None:
        return {}
    if not isinstance(members, Mapping):
        raise InputError(
            "members must map each member to its sensors' shifts, as in"
            f" {{'stay 1': {{'NL1': -0.2}}}}; got a {type(members).__name__}"
        )
    if len(members) > MOST_MEMBERS:
        raise InputError(f"{len(members):,} members are more than the limit of {MOST_MEMBERS:,}")
    return {str(name): _shifts(str(name), shifts, columns) for name, shifts in members.items()}


def check_reference(reference: Any) -> tuple[Bound, Bound] | None:
    """The first and last moment of a period: dates, or rows. None is the record's own end."""
    if reference is None:
        return None
    if not isinstance(reference, tuple | list | np.ndarray) or len(reference) != 2:
        raise InputError(f"reference must be (start, end); got {reference!r}")
    start, end = (_bound(one) for one in reference)
    if start is not None and end is not None:
        if isinstance(start, int) != isinstance(end, int):
            raise InputError(f"reference must be two dates or two rows; got {reference!r}")
        if np.asarray(start) >= np.asarray(end):
            raise InputError(f"reference must start before it ends; got {reference!r}")
    return None if start is None and end is None else (start, end)


def _bound(moment: Any) -> Bound:
    if moment is None:
        return None
    return int(moment) if isinstance(moment, Integral) else as_time(moment, "reference")


def _by_column(
    given: Any, sensors: Sequence[str], columns: Sequence[str], what: str
) -> Iterator[tuple[str, Any]]:
    """A glob picks sensors, and a name any column. Names come last, so that they prevail."""
    if not isinstance(given, Mapping):
        given = {} if given is None else dict.fromkeys(sensors, given)
    known = {*sensors, *columns}
    for key in sorted(given, key=known.__contains__):
        for name in [key] if key in known else match_columns([key], sensors, what):
            yield name, given[key]


def _as_limit(value: Any, name: str) -> Limit:
    if isinstance(value, Limit):
        return value
    if not isinstance(value, Mapping) or value.keys() - Limit.__dataclass_fields__.keys():
        raise InputError(
            f"the limit of {name!r} must be a Limit, or a mapping of low, high, rate and"
            f" readings; got {value!r}"
        )
    try:
        return Limit(**value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _shifts(member: str, shifts: Any, columns: Sequence[str]) -> dict[str, float]:
    if member in (SENSOR_FAULT, NONE_OF_THESE):
        raise InputError(f"{member!r} is ranked beside the members, so none may have that name")
    if not isinstance(shifts, Mapping):
        raise InputError(f"member {member!r} must map sensors to shifts; got {shifts!r}")
    if unknown := shifts.keys() - set(columns):
        raise InputError(
            f"member {member!r} names {min(unknown, key=str)!r}, which is no column; there are"
            f" {', '.join(map(repr, columns))}"
        )
    return {
        name: _number(shift, f"the shift of {name!r} for member {member!r}")
        for name, shift in shifts.items()
    }


def _number(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{what} must be a finite number; got {value!r}")
    return float(value)
