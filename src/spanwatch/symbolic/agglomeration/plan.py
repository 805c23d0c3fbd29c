"""What the ways to agglomerate share: their plan, their progress, and their rows of merges."""

from dataclasses import dataclass

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.core.memory import require_memory
from spanwatch.core.progress import report_progress


@dataclass(frozen=True)
class Plan:
    """A method's code, a budget in bytes, and a number of threads."""

    method: int
    budget: float
    workers: int

    @property
    def piece(self) -> int:
        """How many values a thread may hold in each of its two scratch arrays."""
        return int(min(self.budget / (128 * self.workers), 2**22)) + 1

    @property
    def room(self) -> float:
        """The bytes that the scratch arrays leave."""
        return self.budget - 16 * self.workers * self.piece

    def require_room(self, objects: int) -> None:
        """Refuse a budget that cannot hold a few rows of the matrix."""
        what = f"a tree of {objects:,} objects"
        require_memory(64 * objects, what, "allow more memory, or pass fewer objects", self.budget)


def report_left(clusters: int, objects: int) -> None:
    report_progress("tree", objects - clusters, objects - 1)


def renamed(merges: Floats, names: Integers) -> Floats:
    """The merges, with each cluster's number replaced by its name."""
    return np.column_stack([names[merges[:, :2].astype(np.int64)], merges[:, 2]])
