"""What each column holds, judged by its name, its unit and its values."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.io.facts import ColumnFacts
from spanwatch.io.units import quantity_of
from spanwatch.static.copies import find_copies
from spanwatch.static.source import ColumnRole, Role

_VOCABULARY = {
    "logger": r"v?bat(?:t|tery)?v?|battvolt|vcc|supply|rssi|snr|checksum|uptime|watchdog|ptemp|lithium"
    r"|latitude|longitude|firmware|serial|cpu",
    "label": r"record|rec|rn|index|idx|id|no|nr|num|number|seq|sequence|row|scan|sample|samples|unnamed"
    r"|state|flags|qa|quality|error|err|code|valid|ok|count|counter|signal"
    r"|year|month|week|day|doy|hour|minute|second|date|time|timestamp|elapsed",
    "temperature": r"te?mp|temper\w+|temps|therm\w*|t(?:air|amb|ext|int|deck|conc\w*)|airtc?|degc|温度",
    "weather": r"rh|ah|humid\w*|hum|feuchte|dew\w*|rain\w*|precip\w*|snow\w*|wind|windspeed|winddir|gust"
    r"|solar|slr|(?:ir)?radia\w+|baro\w*|atm\w*|ambient|air|weather|traffic|vehicles?|trucks?|湿度",
    "water": r"reservoir|headwater|tailwater|tide|river|lake|pool|upstream|downstream|waterlevel|水位",
    "response": r"disp\w*|defl\w*|deform\w*|strain|stress|crack\w*|tilt\w*|incl\w*|rot(?:ation)?|settle\w*"
    r"|freq\w*|acc(?:el\w*)?|piez\w*|pz\w*|pore|seep\w*|leak\w*|uplift|force|tension|joint|lvdt"
    r"|extenso\w*|pendulum|plumb\w*|opening|sg",
    "corrected": r"corr\w*|comp(?:ensated)?|adj\w*",
    "raw": r"raw|digits?|dg|counts|mv|ohms?|resistance",
    "rate": r"vel|velocity|rate|delta|diff|change",
    "spread": r"std|stdev|stddev|sd|sigma|var|min|max|minimum|maximum",
    "average": r"avg|mean|average|smp",
}
_MEANINGS = {meaning: re.compile(words) for meaning, words in _VOCABULARY.items()}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+|\d+")
_CLOCK_OR_PLACE = re.compile(
    r"(?i)(?:#|t|lat|lon|long|lng|(?:elapsed|rel\w*)?[ _]?(?:time|days?|hours?|sec\w*)(?:_\w{1,4})?)"
)
_FEWEST_VALUES = 12


class _Evidence:
    """One column's name, unit and values, as the rules ask about them."""

    def __init__(self, name: str, facts: ColumnFacts, sample: Floats) -> None:
        self.name, self.facts = name, facts
        self.bare = name.partition(" (")[0]
        self.words = [word.lower() for word in _WORD.findall(self.bare)]
        self.quantity = quantity_of(facts.unit)
        self.says = {m for m, known in _MEANINGS.items() if any(map(known.fullmatch, self.words))}
        if "water" in self.words and {"level", "elevation", "height"} & set(self.words):
            self.says.add("water")
        self.values = np.r_[facts.head, sample[~np.isnan(sample)]]
        self.enough = len(facts.head) >= _FEWEST_VALUES
        self.whole = bool((self.values % 1 == 0).all())
        self.structural = "response" in self.says or self.quantity == "response"

    @property
    def subject(self) -> tuple[str, ...]:
        """The words that say which instrument this is, not which of its outputs."""
        outputs = [_MEANINGS[meaning] for meaning in ("response", "raw", "rate")]
        return tuple(w for w in self.without_statistic if not any(o.fullmatch(w) for o in outputs))

    @property
    def without_statistic(self) -> tuple[str, ...]:
        statistics = [_MEANINGS["spread"], _MEANINGS["average"]]
        return tuple(w for w in self.words if not any(s.fullmatch(w) for s in statistics))

    def counts_up(self) -> bool:
        steps = np.diff(self.facts.head)
        if not self.enough or not self.whole:
            return False
        usual = np.median(steps)
        return bool(usual and np.mean(steps == usual) > 0.9)

    def role(self, role: Role, reason: str, certain: bool = True) -> ColumnRole:
        return ColumnRole(self.name, role, reason, certain)


def find_roles(
    names: Sequence[str], facts: Sequence[ColumnFacts], sample: Floats
) -> tuple[ColumnRole, ...]:
    """A role for each column. `sample` holds some of the rows, in time order."""
    columns = [_Evidence(*column) for column in zip(names, facts, sample.T, strict=True)]
    rows = max(len(column.facts.head) for column in columns)
    alone = [_housekeeping(c) or _faulty(c, rows) or _load(c) for c in columns]
    candidates = [column for column, role in zip(columns, alone, strict=True) if role is None]
    roles = [role or _among(c, candidates) for c, role in zip(columns, alone, strict=True)]
    _mark_copies(roles, sample)
    if any(role.role == "sensor" for role in roles):
        return tuple(roles)
    # With nothing else to watch, what looked like a load may be the subject of the record.
    doubt = "; but no column looks like a sensor"
    return tuple(
        replace(role, reason=role.reason + doubt, certain=False) if role.role == "load" else role
        for role in roles
    )


def _housekeeping(column: _Evidence) -> ColumnRole | None:
    panel = {"panel", "logger", "internal"} & set(column.words) and "temperature" in column.says
    if ("logger" in column.says and not column.structural) or panel:
        return column.role("housekeeping", "named as the logger's own state or place")
    if column.counts_up() and not column.structural:
        return column.role("housekeeping", "a counter")
    steps = np.diff(column.facts.head)
    steady = (steps >= 0).all() or (steps <= 0).all()
    if _CLOCK_OR_PLACE.fullmatch(column.bare) and (steady or column.words[0:1] != ["t"]):
        if steady or not column.structural:
            return column.role("housekeeping", "a time, a count or a place")
    if {"alarm", "alert", "flag", "status", "qc"} & set(column.words):
        return column.role("housekeeping", "named as an alarm, a flag or a status")
    if "label" in column.says and column.whole and column.quantity != "response":
        labelled = column.words and _MEANINGS["label"].fullmatch(column.words[-1])
        if not column.says & {"weather"} and (labelled or len(np.unique(column.values)) <= 10):
            return column.role("housekeeping", "named as a count or a state")
    return None


def _faulty(column: _Evidence, rows: int) -> ColumnRole | None:
    facts = column.facts
    if facts.low > facts.high:
        return column.role("faulty", "has no readings")
    if len(facts.head) < 3 and rows >= 100:
        return column.role("housekeeping", "filled in once or twice only")
    if facts.low == facts.high and column.enough and "weather" not in column.says:
        return column.role("faulty", f"always reads {facts.low:g}")
    if _is_temperature(column) and len(column.values):
        usual = float(np.median(column.values))
        if usual < -90:
            return column.role("faulty", f"a temperature of about {usual:.0f} is not credible")
    return None


def _is_temperature(column: _Evidence) -> bool:
    if column.quantity in ("temperature", "response"):
        return column.quantity == "temperature"
    corrected = "corrected" in column.says and column.structural
    return "temperature" in column.says and not corrected


def _load(column: _Evidence) -> ColumnRole | None:
    if _is_temperature(column):
        return column.role("load", "a temperature")
    if "response" in column.says:
        return None
    if "weather" in column.says or (
        column.quantity == "weather" and "pressure" not in column.words
    ):
        return column.role("load", "weather or traffic")
    if "water" in column.says and (
        {"level", "elevation", "height"} & set(column.words) or len(column.words) == 1
    ):
        return column.role("load", "a water level")
    return None


def _among(column: _Evidence, candidates: Sequence[_Evidence]) -> ColumnRole:
    """The role of a column that may be a sensor, given the others that may be."""
    others = [other for other in candidates if other is not column]
    measured = [o for o in others if o.structural and not _is_secondary(o)]
    if "spread" in column.says:
        for other in others:
            if "spread" not in other.says and other.without_statistic == column.without_statistic:
                return column.role("derived", f"a statistic of {other.name}")
    if _is_secondary(column) and measured:
        what = (
            "a rate or a difference"
            if "rate" in {column.quantity, *column.says}
            else "a raw signal"
        )
        twin = next((other for other in measured if other.subject == column.subject), None)
        reason = f"{what} of {twin.name}" if twin else f"{what}, beside readings in their own units"
        return column.role("derived", reason, certain=bool(twin) or column.quantity == "rate")
    if column.structural:
        return column.role("sensor", "its name or unit is that of a structural response")
    strangers = [other for other in others if other.words[:1] != column.words[:1]]
    if strangers and _may_be_temperature(column):
        certain = not column.bare[-1].isdigit()
        return column.role("load", "named and ranging like a temperature", certain)
    if len(strangers) == len(others) > 0 and _is_flag(column):
        return column.role(
            "housekeeping", "only a few whole values", all(map(_is_bit, column.values))
        )
    if any(other.quantity == "response" for other in measured) and (
        column.facts.unit or all(other.facts.unit for other in others)
    ):
        return column.role(
            "sensor", "unlike the other sensors, it has no unit of a response", False
        )
    return column.role("sensor", "varies, and nothing marks it as anything else")


def _is_secondary(column: _Evidence) -> bool:
    if column.quantity in ("raw", "rate", "supply"):
        return True
    flow = {"flow", "seepage", "leakage"} & set(column.words)
    return "raw" in column.says or ("rate" in column.says and not flow and column.quantity is None)


def _may_be_temperature(column: _Evidence) -> bool:
    named = re.fullmatch(
        r"T{1,2}(?:[a-z]|max|min|avg|mean|\d+|[_ -].+|\d+_[CF])?|t[a-z]?", column.bare, re.I
    )
    low, high = column.facts.low, column.facts.high
    ranging = low > -60 and high < 140 and (high - low > 3 or not column.enough)
    return bool(named) and ranging and not column.facts.unit


def _is_flag(column: _Evidence) -> bool:
    return column.enough and column.whole and len(np.unique(column.values)) <= 4


def _is_bit(value: float) -> bool:
    return abs(value) <= 1


def _mark_copies(roles: list[ColumnRole], sample: Floats) -> None:
    sensors = [at for at, role in enumerate(roles) if role.role == "sensor"]
    order = sensors + [at for at, role in enumerate(roles) if role.role == "load"]
    if sensors and len(order) > 1:
        for copy, original in find_copies(sample[:, order], len(sensors)).items():
            reason = f"a function of {roles[order[original]].name}"
            roles[order[copy]] = ColumnRole(roles[order[copy]].name, "derived", reason)
