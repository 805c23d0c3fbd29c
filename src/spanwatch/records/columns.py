"""Which columns are sensors, and which are loads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from spanwatch.core.errors import InputError
from spanwatch.core.listings import split_names
from spanwatch.core.results import Result
from spanwatch.core.wording import quoted
from spanwatch.records.source import Source

Names = str | Iterable[str]

MOST_COLUMNS = 500


@dataclass(frozen=True, repr=False)
class Columns(Result):
    """The columns to analyse.

    Attributes
    ----------
    sensors, loads : tuple of str
        The structure's responses, and what moves them.
    uncertain : tuple of str
        The columns whose role needs the user's word.
    """

    sensors: tuple[str, ...]
    loads: tuple[str, ...]
    uncertain: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if (count := len(self.sensors) + len(self.loads)) > MOST_COLUMNS:
            raise InputError(
                f"{count:,} sensors and loads are more than the limit of {MOST_COLUMNS}. Choose"
                " some; or, if values is (sensors, rows), transpose it"
            )

    @property
    def unclear(self) -> bool:
        """Whether a verdict could be about the wrong columns."""
        return bool(self.uncertain)

    @property
    def suggested(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The sensors and the loads to put to the user."""
        sensors = self.sensors or self.uncertain
        return sensors, tuple(name for name in self.loads if name not in sensors)

    @property
    def confirm(self) -> str:
        """The command-line options that confirm this choice."""
        options = dict(zip(("--sensors", "--loads"), self.suggested, strict=True))
        return " ".join(
            f"{option} {quoted(','.join(names))}" for option, names in options.items() if names
        )


def choose_columns(
    source: Source,
    sensors: Names | None = None,
    loads: Names | None = (),
) -> Columns:
    """Settle which columns are sensors, and which are loads.

    Parameters
    ----------
    source : Source
        Its roles decide what is not named, and a column without a role is a sensor.
    sensors, loads : str or iterable of str, optional
        Names or globs, in a list or between commas. With `sensors`, only the named columns are
        used. A load that a sensors' glob also matches stays a load.

    Returns
    -------
    Columns
        If it is `unclear`, its `confirm` holds the options that would settle it.

    Examples
    --------
    >>> record = sw.Record([[1.0, 2.0, 9.0]], names=["d1", "d2", "air"])
    >>> choose_columns(record, "d*", "air").sensors
    ('d1', 'd2')
    """
    named_loads = () if loads is None else match_columns(loads, source.names, "loads")
    if sensors is not None:
        return Columns(_named_sensors(source, sensors, named_loads), named_loads)
    role_of = {role.name: role.role for role in source.roles}
    others = [name for name in source.names if name not in named_loads]
    chosen = tuple(name for name in others if role_of.get(name, "sensor") == "sensor")
    uncertain = tuple(r.name for r in source.roles if not r.certain and r.name not in named_loads)
    if not chosen and not uncertain:  # Screening then says what is wrong with them.
        chosen = tuple(name for name in others if role_of[name] == "faulty")
    if not chosen and not uncertain:
        raise InputError(f"no column is a sensor; name the sensors among {_listed(source.names)}")
    found_loads = tuple(name for name in others if role_of.get(name) == "load")
    return Columns(chosen, named_loads or found_loads, uncertain)


def match_columns(patterns: Names, names: Sequence[str], what: str) -> tuple[str, ...]:
    """The names that `patterns` pick, in the order asked. An exact name is never a glob."""
    matched: list[str] = []
    for pattern in _as_patterns(patterns, names):
        hits = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
        if not hits:
            raise InputError(f"{what}: no column matches {pattern!r}; there are {_listed(names)}")
        matched += hits
    return tuple(dict.fromkeys(matched))


def _named_sensors(source: Source, given: Names, loads: Sequence[str]) -> tuple[str, ...]:
    patterns = _as_patterns(given, source.names)
    if both := [name for name in loads if name in patterns]:
        raise InputError(f"{both[0]!r} is named both as a sensor and as a load")
    matched = match_columns(patterns, source.names, "sensors")
    if sensors := tuple(name for name in matched if name not in loads):
        return sensors
    raise InputError(f"sensors picks no column that is not a load; got {patterns}")


def _as_patterns(patterns: Names, names: Sequence[str]) -> list[str]:
    several = isinstance(patterns, Iterable) and not isinstance(patterns, str)
    wanted = list(patterns) if several else [patterns]
    if odd := [pattern for pattern in wanted if not isinstance(pattern, str | int)]:
        raise InputError(f"columns are chosen by name; got a {type(odd[0]).__name__}")
    return list(split_names(map(str, wanted), names))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
