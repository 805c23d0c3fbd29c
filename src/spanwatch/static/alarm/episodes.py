"""From the shapes that were found to the changes that they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.moves import Move
from spanwatch.static.findings import Kind

_SHARP = 2  # Rows. A step within a block shows in two.
_ALIKE = 0.5  # The cosine between two movements' patterns.


@dataclass(frozen=True, eq=False)
class Episode:
    """Moves that make one change."""

    moves: tuple[Move, ...]

    @cached_property
    def heights(self) -> Floats:
        """In each channel."""
        return np.asarray(sum(move.heights for move in self.moves))

    @cached_property
    def size(self) -> float:
        """Over all channels."""
        return float(np.linalg.norm(self.heights))

    @cached_property
    def main(self) -> list[Move]:
        """The moves that make its outline, the earliest first."""
        sizes = np.array([np.linalg.norm(move.heights) for move in self.moves])
        kept = [self.moves[i] for i in np.flatnonzero(sizes >= tuning.MINOR * sizes.max())]
        clearest = max((move.found for move in kept), key=lambda found: found.strength)
        # A faint shape across the onset of a plain one mends its outline, and does not date it.
        kept = [
            move
            for move in kept
            if move.found.strength >= tuning.MINOR * clearest.strength
            or not move.found.shape.first < clearest.shape.first < move.found.shape.last
        ]
        return sorted(kept, key=lambda move: move.found.shape.first)

    @property
    def first(self) -> int:
        """The last row before it."""
        return self.main[0].found.shape.first

    @property
    def last(self) -> int:
        """The first row at its full height."""
        return max(move.found.shape.last for move in self.main)

    @property
    def strength(self) -> float:
        """Of its clearest move. The channels only correct what a sensor showed alone."""
        alone = [move for move in self.moves if move.sensor is not None]
        return max(move.found.strength for move in alone or self.moves)

    @property
    def swings(self) -> float:
        """Its usual size in the sensors that showed it alone, over their swings; otherwise 0."""
        return float(np.median([move.swings for move in self.main if move.swings] or [0.0]))

    @property
    def load_dependent(self) -> bool:
        """Whether it is a changed response."""
        return self.main[0].found.shape.response is not None

    @property
    def _curves(self) -> bool:
        return self.last - self.first > _SHARP and any(
            one.found.shape.accelerates for one in self.main
        )

    def kind(self, times: Floats, read: Booleans) -> Kind:
        """What it looks like in its main sensor, which was `read` in these rows."""
        rows = len(read)
        shapes = [move.found.shape for move in self.main]
        going = [one for one in shapes if rows - 1 - one.last <= (one.last - one.first) // 20]
        halfway = np.abs(self.outline().progress(times) - 0.5) < 0.3
        inside = np.flatnonzero(read[self.first + 1 : self.last]) + self.first + 1
        if len(inside) <= 2 * _SHARP and halfway[inside].sum() < _SHARP and not self._curves:
            return "step"
        if any(one.accelerates for one in going):
            return "acceleration"
        turns = {one.first for one in going if one.last - one.first > _SHARP}
        slows = any(one.settling for one in going)
        if turns and not slows and max(turns) - min(turns) > (rows - min(turns)) // 4:
            return "acceleration"
        return "rate" if turns else "ramp"

    def outline(self) -> "Episode":
        """Its main moves alone."""
        return Episode(tuple(self.main))

    def progress(self, times: Floats) -> Floats:
        """How much of it has happened in each row: 0 before, and 1 in the end."""
        shares = np.array([move.heights @ self.heights for move in self.moves]) / self.size**2
        return np.asarray(shares @ [move.found.shape.at(times) for move in self.moves])


def episodes_of(moves: Sequence[Move]) -> list[Episode]:
    """The changes, oldest first. Each absorbs the smaller ones that belong to it."""
    episodes: list[Episode] = []
    for move in sorted(moves, key=lambda move: -float(np.linalg.norm(move.heights))):
        new = Episode((move,))
        kin = [one for one in episodes if _belong_together(one, new)]
        # What only mends an outline does not make one change of two.
        dwarfing = [one for one in kin if new.size < tuning.MINOR * one.size]
        for known in dwarfing[:1] or kin:
            episodes.remove(known)
            new = Episode(known.moves + new.moves)
        episodes.append(new)
    return sorted(_with_staircases(episodes), key=lambda one: (one.first, one.last))


def _cosine(one: Episode, other: Episode) -> float:
    return float(one.heights @ other.heights / max(one.size * other.size, 1e-300))


def _belong_together(one: Episode, other: Episode) -> bool:
    """Whether they happen at once, or overlap and move the same sensors as parts of one curve."""
    narrower = min(one.last - one.first, other.last - other.first)
    slack = _SHARP + narrower // 4
    if abs(one.first - other.first) <= slack and abs(one.last - other.last) <= slack:
        return True
    if abs(one.first - other.first) <= 1 and abs(one.last - other.last) <= tuning.HOLD:
        return True
    if max(one.first, other.first) > min(one.last, other.last) + slack:
        return False
    cosine = _cosine(one, other)
    minor = min(one.size, other.size) < tuning.MINOR * max(one.size, other.size)
    if minor:
        return abs(cosine) > _ALIKE
    return cosine > _ALIKE and narrower > _SHARP


def _successive(episodes: Sequence[Episode]) -> int:
    """The most of them that follow one another. Those that overlap are one stair."""
    count, reached = 0, -1
    for one in sorted(episodes, key=lambda one: one.last):
        if one.first >= reached:
            count, reached = count + 1, one.last
    return count


def _with_staircases(episodes: list[Episode]) -> list[Episode]:
    """Join each long run of like changes, with whatever of the same sensors lies among them."""
    for lead in sorted(episodes, key=lambda one: -one.size):
        stairs = [one for one in episodes if _cosine(lead, one) > _ALIKE]
        if _successive(stairs) >= tuning.STAIRS:
            first, last = min(one.first for one in stairs), max(one.last for one in stairs)
            among = [
                one
                for one in episodes
                if abs(_cosine(lead, one)) > _ALIKE and first <= one.first and one.last <= last
            ]
            joined = Episode(tuple(move for one in among for move in one.moves))
            if joined.size > 0.5 * sum(one.size for one in among):
                return [joined, *_with_staircases([one for one in episodes if one not in among])]
    return episodes
