"""Dates as people type them in options and config files."""

from datetime import date, datetime, time

import polars as pl

from spanwatch.core.errors import InputError
from spanwatch.io.timestamps.zones import to_utc

Typed = date | int  # A day or a moment; or a row, in a record without stamps.


def typed_date(text: str, name: str) -> date:
    """ISO 8601 text as a day or, if it has a time of day, as a moment."""
    text = text.strip()
    try:
        return (date if len(text) <= len("2024-03-01") else datetime).fromisoformat(text)
    except ValueError:
        raise InputError(
            f'{name} takes a date such as 2024-03-01 or "2024-03-01 14:00"; got {text!r}'
        ) from None


def on_record_clock(
    typed: Typed | None, zone: str | None, *, day_ends: bool = False
) -> datetime | int | None:
    """A time on the clock of a file whose stamps are in `zone`, as its record holds it."""
    if not isinstance(typed, date):
        return typed
    if not isinstance(typed, datetime):
        typed = datetime.combine(typed, time.max if day_ends else time.min)
    if zone and not typed.tzinfo:
        return to_utc(pl.Series([typed]), zone)[0] or typed
    return typed
