"""What the text of a cell holds, and numbers in their regional spellings."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

import polars as pl

from spanwatch.core.errors import InputError
from spanwatch.io.options import option

Kind = Literal["blank", "number", "stamp", "text"]

# These patterns serve both Python's and polars' regular expressions.
NO_VALUE = r"(?i)^(?:|-+|—|–|\?|\.|\*+|[-+]?nan|n/?a|n\.a\.|#n/a|<na>|null|none|nat|\\N|missing)$"
_GROUPING = "[ \u00a0\u202f\u2009'\u2019]"
_UNIT = r"\s*(?:[%°µμ]|[a-zA-Z])[a-zA-Zε°²³/]{0,7}"
_NUMBER = (
    rf"[-+−–]?(?:\d+(?:(?:[.,]|{_GROUPING})\d{{2,3}})*(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][-+−]?\d+)?"
)
_EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_SHOWS_MARK = {
    ".": r"^[-+]?(?:[\d,]*\.\d+(?:[eE][-+]?\d+)?|\d{1,3}(?:,\d{3}){2,})$",
    ",": r"^[-+]?(?:[\d.]*,\d+(?:[eE][-+]?\d+)?|\d{1,3}(?:\.\d{3}){2,})$",
}
_STAMP = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?![\d,])(?!\.\d{3})|\d:\d\d|^\d{4}[-/]\d\d$|^\d{8}[T _]\d{4}"
    r"|\d[-/. ]+[^\W\d]{3,9}[-/., ]+\d\d|^[^\W\d]{3,9}\.? \d{1,2}\w{0,2},? \d{4}|\d年\d"
    r"|^(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ]\d{4}$"
)
_STAMP_START = re.compile(
    r"'?\d|(?i:mon|tue|wed|thu|fri|sat|sun|jan|feb|ma[ry]|apr|ju|aug|sep|oct|nov|dec)"
)
_IS_BLANK = re.compile(NO_VALUE).match
_IS_NUMBER = re.compile(rf"'?{_NUMBER}(?:\s{_UNIT}|%|°[CF]?|[mµ]m)?|[-+]?(?i:inf)").fullmatch


def kind_of(cell: str) -> Kind:
    """What a stripped cell looks like."""
    if _IS_BLANK(cell):
        return "blank"
    if len(cell) > 64:
        return "text"
    if _STAMP_START.match(cell) and _STAMP.search(cell):
        return "stamp"
    return "number" if _IS_NUMBER(cell) else "text"


class DecimalMark(NamedTuple):
    """How to read 1,234 and 1.234 in a column that does not show its own decimal mark."""

    mark: str | None = None
    given: bool = False


def decimal_mark(cells: Iterable[str], separator: str, given: str | None) -> DecimalMark:
    """The decimal mark that a sample of a file's numbers shows."""
    if given:
        return DecimalMark(given, given=True)
    text = _tidy(pl.Series(list(cells), dtype=pl.String))
    if shown := _marks_shown(text):
        return DecimalMark(shown[0] if len(shown) == 1 else None)
    used = [mark for mark in ".," if text.str.contains(mark, literal=True).any()]
    if separator == ";" and len(used) == 1:
        # 987 beside 1.234 could be grouped thousands; otherwise all have three decimals.
        return DecimalMark(None if text.str.contains(r"^-?\d{3}$").any() else used[0])
    return DecimalMark(None if "," in used else "")


def to_numbers(column: pl.Series, decimal: DecimalMark) -> tuple[pl.Series, pl.Series | None]:
    """A column as Float64, and which cells are neither numbers nor blank (None if none are)."""
    if column.dtype != pl.String:
        numbers = column.cast(pl.Float64)
        return numbers, None
    if decimal.mark is not None:
        other = "." if decimal.mark == "," else ","
        if not column.str.contains(other, literal=True).any():
            numbers = column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if numbers.null_count() == column.null_count():
                return numbers, None
    text = _tidy(column)
    mark = _column_mark(text, decimal)
    grouping = re.escape("." if mark == "," else ",")
    grouped = rf"^[-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{2,3}})*{grouping}\d{{3}}(?:[{mark}]\d*)?$"
    cell = pl.first()
    plain = pl.when(cell.str.contains(grouped)).then(cell.str.replace_all(grouping, ""))
    number = plain.otherwise(cell).str.replace(",", ".").cast(pl.Float64, strict=False)
    numbers = text.to_frame().select(number).to_series()
    blank = column.str.strip_chars().str.contains(NO_VALUE).fill_null(True)
    unreadable = numbers.is_null() & ~blank
    return numbers, unreadable if unreadable.any() else None


def _tidy(column: pl.Series) -> pl.Series:
    """Without padding, typographic signs, spaces between thousands and a trailing unit."""
    return (
        column.str.strip_chars()
        .str.strip_chars("'\"=")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-${1}${2}")
        .str.replace(r"^([-+]?[\d.,]+)[dD]([-+]\d+)$", "${1}e${2}")
        .str.replace_all(rf"{_GROUPING}(\d{{3}})", "${1}")
        .str.replace(rf"(\d){_UNIT}$", "${1}")
    )


def _marks_shown(text: pl.Series) -> list[str]:
    telling = text.filter(~text.str.contains(_EITHER_MARK))
    return [mark for mark, pattern in _SHOWS_MARK.items() if telling.str.contains(pattern).any()]


def _column_mark(text: pl.Series, decimal: DecimalMark) -> str:
    if decimal.given and decimal.mark:
        return decimal.mark
    shown = _marks_shown(text)
    if len(shown) == 1:
        return shown[0]
    if decimal.mark and not shown:
        return decimal.mark
    doubtful = text.filter(text.str.contains(_EITHER_MARK))
    if decimal.mark == "":
        doubtful = doubtful.filter(doubtful.str.contains(","))
    if len(doubtful):
        raise InputError(
            f"cannot tell whether {doubtful[0]!r} in column {text.name!r} has decimals or "
            f"thousands: set {option('decimal')} to '.' or ','"
        )
    return "."
