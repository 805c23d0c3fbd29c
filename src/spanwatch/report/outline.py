"""What there is to say about a result, in the one form that the page and the terminal both show."""

from dataclasses import dataclass

Row = tuple[str, ...]


@dataclass(frozen=True)
class Section:
    """A heading, and under it any of: a paragraph, a table, remarks, and a line to type.

    A table without a `header` pairs labels with values.
    """

    title: str
    text: str = ""
    header: Row = ()
    rows: tuple[Row, ...] = ()
    remarks: tuple[str, ...] = ()
    command: str = ""


@dataclass(frozen=True)
class Outline:
    """A result in words: the verdict, what it means, what was found, and what it rests on."""

    verdict: str
    summary: str
    meaning: str
    facts: tuple[Row, ...]
    findings: tuple[Section, ...]
    quality: tuple[Section, ...]
    settings: tuple[Row, ...]
