"""Units as column headings spell them, by the quantity that they measure."""

import re
import unicodedata
from functools import lru_cache

_SPELLINGS = {
    "length": r"[mμuckn]?m|met(?:re|er|ro)s?|in|inch(?:es)?|ft|feet|mils?|microns?|[毫厘]?米"
    r"|m ?(?:a\.?s\.?l|s\.?n\.?m|s\.?l\.?m|ü\.? ?m|ngf|nhn|nn|aod)\.?",
    "strain": r"[μu](?:ε|e|s|m/m|strain|def)|(?:micro)?strain|mm/m|微应变",
    "angle": r"[mμu]?rad|m?deg(?:rees?|t)?|°|gra(?:d|di|dos|us)|arc ?(?:sec|min)s?"
    r"|\u2032{2}|m?gon|度",
    "force": r"[km]?n|kn ?m|kips?|lbf?|tonnes?",
    "pressure": r"[km]?pa|psi|ksi|bar|n/mm2|(?:m|mm|cm|ft|in) ?(?:h2o|wc|ws|ca)",
    "frequency": r"k?hz",
    "acceleration": r"m?g|gal|[cm]?m/s\^?2",
    "flow": r"l/(?:s|min)|gpm",
    "temperature": r"(?:[°o*]|deg(?:rees?)?[ _.]?|grad )? ?[cf]|k|celsius|fahrenheit|kelvin|摄氏度",
    "humidity": r"%? ?(?:rh|hr|ur|r\.?f\.?)",
    "air pressure": r"hpa|mbar|mb|(?:mm|in) ?hg",
    "sunlight": r"(?:k?w|[mk]j)/m\^?2|lux",
    "speed": r"m/s(?:ec)?|m s-1|meters/second|km/h|mph|knots?",
    "rainfall": r"l/m\^?2",
    "resistance": r"k?ohms?|k?ω",
    "signal": r"digits?|b[ -]?units?|counts?|bits|mv(?:/v| ?rms)?|ma|hz\^?2",
    "rate": r"(?:[mμuc]?m|in)(?:/| ?per ?)(?:min|h|hr|hour|d|day|dia|week|month|a|yr|year)",
    "voltage": r"v|volts?|vdc|dbm",
    "time": r"s|secs?|seconds?|ms|min|minutes?|h|hrs?|hours?|d|days?",
    "percent": r"%",
    "other": r"-|mm/s|m3/s|kg|pp[mb]|db|rn|ts|utc|units?|[ymdhs]{2,4}[-/.:][-/.: ymdhs]+",
}
_QUANTITIES = {name: re.compile(pattern) for name, pattern in _SPELLINGS.items()}
# What instruments on a structure read.
RESPONSES = frozenset(
    ("length", "strain", "angle", "force", "pressure", "frequency", "acceleration", "flow")
)

_PLAIN = (("μ", "u"), ("degrees", ""), ("degree", ""), ("deg", ""), ("°", ""), ("celsius", "c"))
_BRACKETED = re.compile(r"(.+?)\s*\[(?!\d+\])([^\[\]]*)\]")
_PARENTHESISED = re.compile(r"(.*?)\s*[(\uff08]([^()]*)[)\uff09]")
_AFTER_COMMA = re.compile(r"(.+?)\s*, ([^,]+)")


@lru_cache(maxsize=4096)
def quantity_of(unit: str) -> str | None:
    """The kind of quantity that `unit` measures, or None if it is not a known unit."""
    spelling = unicodedata.normalize("NFKC", unit).strip().lower()
    return next((name for name, known in _QUANTITIES.items() if known.fullmatch(spelling)), None)


def split_unit(heading: str) -> tuple[str, str]:
    """The name and the unit in "Crack [mm]", "Crack (mm)" or "Crack, mm". The unit may be ""."""
    if found := _BRACKETED.fullmatch(heading):
        return found[1], found[2]
    found = _PARENTHESISED.fullmatch(heading) or _AFTER_COMMA.fullmatch(heading)
    return (found[1], found[2]) if found and quantity_of(found[2]) else (heading, "")


def same_unit(first: str, second: str) -> bool:
    """Whether two spellings may mean one unit. A blank may mean any."""
    return not first or not second or _plain(first) == _plain(second)


def _plain(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit.replace("º", "°")).replace(" ", "")
    # Case matters only in a prefix: mN is not MN.
    text = text[:1].replace("M", "mega") + text[1:] if text[1:] not in ("", "M") else text
    text = text.lower()
    for spelt, plain in _PLAIN:
        text = text.replace(spelt, plain)
    return text
