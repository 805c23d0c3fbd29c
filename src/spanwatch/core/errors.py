"""The error that bad input raises."""

from collections.abc import Collection
from typing import TypeVar

Option = TypeVar("Option")


class InputError(ValueError):
    """The input cannot be analysed. The message names the cause and the place."""


def one_of(value: Option, options: Collection[Option], name: str) -> Option:
    """Return `value` if it is among `options`."""
    if value not in list(options):
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}")
    return value
