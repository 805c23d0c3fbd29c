"""Units as column headings spell them, by the quantity that they measure."""

import re

_SPELLINGS = {
    "response": (
        r"[mµμuckn]?m|metres?|meters?|in|inch(?:es)?|ft|feet|mils?|microns?|[µμu](?:ε|e|s|m/m|strain)"
        r"|(?:micro)?strain|mm/m"
        r"|[mµμu]?rad|m?deg(?:rees?)?|°|arc ?(?:sec|min)s?|″|m?gon|[km]?n|kn ?m|kips?|lbf?"
        r"|tonnes?|[km]?pa|psi|ksi|bar|(?:m|mm|cm|ft|in) ?(?:h[2₂]o|wc)|m ?a\.?s\.?l\.?|k?hz"
        r"|m?g|gal|m{1,2}/s(?:\^?2|²)|l/(?:s|min)|gpm"
    ),
    "temperature": r"(?:°|º|deg(?:rees?)?[ _.]?)?[cf]|℃|k|celsius|fahrenheit|kelvin",
    "weather": r"%? ?rh|hpa|mbar|w/m(?:\^?2|²)|lux|km/h|mph|knots?",
    "raw": r"digits?|b[ -]?units?|counts?|bits|k?ohms?|ω|mv(?:/v)?|ma",
    "rate": r"(?:[mµμuc]?m|in)(?:/| ?per ?)(?:h|hr|hour|d|day|week|month|yr|year)",
    "supply": r"v|volts?|vdc|dbm",
    "time": r"s|secs?|seconds?|ms|min|minutes?|h|hrs?|hours?|d|days?",
    "other": r"%|-|m{1,2}/s|m[3³]/s|kg|pp[mb]|db|rn|ts|utc|units?|[ymdhs]{2,4}[-/.:][-/.: ymdhs]+",
}
_QUANTITIES = {name: re.compile(pattern) for name, pattern in _SPELLINGS.items()}


def quantity_of(unit: str) -> str | None:
    """The kind of quantity that `unit` measures, or None if it is not a known unit."""
    spelling = unit.strip().lower()
    return next((name for name, known in _QUANTITIES.items() if known.fullmatch(spelling)), None)
