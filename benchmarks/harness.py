"""The table of speed cases that feeds both `python -m benchmarks.speed` and pytest-benchmark.

Each module in benchmarks/cases lists its own as `CASES`.
"""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np

Group = Literal["headline", "shapes", "reference"]


@dataclass(frozen=True)
class Race:
    """Two ways to one answer, on input that is already built."""

    ours: Callable[[int], Any]  # Takes the number of workers.
    peer: Callable[[], Any]
    # Takes our answer and the peer's, and raises AssertionError unless ours is right.
    check: Callable[[Any, Any], None] = np.testing.assert_allclose


@dataclass(frozen=True)
class Case:
    """One row of a speed table."""

    work: str
    peer: str
    prepare: Callable[[], Race]
    target: float | None = None  # The least ratio of the peer's time to ours on two threads.
    # "headline": large input. "shapes": small and awkward input. "reference": against the twin.
    group: Group = "headline"

    @property
    def label(self) -> str:
        return f"{self.group}: {self.work} against {self.peer}"


def all_cases() -> list[Case]:
    modules = pkgutil.iter_modules([str(Path(__file__).parent / "cases")])
    return [
        case
        for module in modules
        for case in import_module(f"benchmarks.cases.{module.name}").CASES
    ]
