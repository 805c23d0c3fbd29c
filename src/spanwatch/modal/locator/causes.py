"""What could have changed the modes: local causes, and changes spread over the structure."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.modal.locator.noise import NoiseModel

Whiten = Callable[[Floats], Floats]  # From (modes, sensors + 1, n) to (observations, n).


class Kind(IntEnum):
    """A local cause. The first two are losses or gains of stiffness."""

    SECTION = 0
    BENDING = 1
    MASS = 2
    SENSOR = 3


MIXING = "modes that were mixed in their identification"
FREQUENCIES_APART = "frequencies that moved apart, as temperature would not move them"
KIND_PRIOR = {Kind.SECTION: 0.65, Kind.BENDING: 0.25, Kind.MASS: 0.03, Kind.SENSOR: 0.07}
# A mass is measured in this share of a span's, and a sensor's gain in this share of its reading.
MASS_UNIT = 0.03
_GAIN_UNIT = 0.1


class Cause(NamedTuple):
    """One candidate, by its kind and the stretch that it covers."""

    kind: int
    start: float
    end: float


@dataclass(frozen=True)
class Candidates:
    """Local causes, each over the stretch from `starts` to `ends`, with their whitened effects.

    `effects` is (observations, candidates), for one unit of each; for stiffness the unit is
    θ = loss / (1 − loss), in which the modes are nearly linear. A loss counts as damage from the
    size `least`. Two causes are separate if `gap` lies between them. `leads` are losses that sample
    the whole structure, from which a search may start.

    Where a loss was solved, its effect is the chord to that solution, and `curves` (3, candidates)
    holds the size along the chord, θ there, and the elasticity ∂ ln size / ∂ ln θ.
    """

    kinds: Integers
    starts: Floats
    ends: Floats
    log_priors: Floats
    effects: Floats
    least: Floats
    leads: Integers
    gap: float
    curves: Floats | None = None

    @property
    def lengths(self) -> Floats:
        return self.ends - self.starts

    @property
    def centres(self) -> Floats:
        return (self.starts + self.ends) / 2

    @cached_property
    def strengths(self) -> Floats:
        """The norm of each effect."""
        return np.asarray(np.sqrt(np.einsum("oc,oc->c", self.effects, self.effects)))

    @cached_property
    def _products(self) -> dict[int, Floats]:
        return {}

    def products(self, members: Integers) -> Floats:
        """(members, candidates): of their effects. A search asks for the same ones many times."""
        known = self._products
        if fresh := [each for each in members.tolist() if each not in known]:
            known.update(zip(fresh, self.effects[:, fresh].T @ self.effects, strict=True))
        return np.reshape([known[each] for each in members.tolist()], (-1, len(self.kinds)))

    def cause(self, index: int) -> Cause:
        return Cause(int(self.kinds[index]), float(self.starts[index]), float(self.ends[index]))

    def index(self, cause: Cause) -> int:
        """The candidate that is `cause`, or is nearest to it."""
        distances = np.abs(self.starts - cause.start) + np.abs(self.ends - cause.end)
        return int(np.where(self.kinds == cause.kind, distances, np.inf).argmin())

    def overlaps(self, sets: Integers) -> Booleans:
        """(sets, candidates): too close to one of the set's causes to be a site of its own."""
        after = self.starts - self.gap >= self.ends[sets][..., None]
        before = self.ends + self.gap <= self.starts[sets][..., None]
        return np.asarray(~(after | before).all(axis=1))

    def curve(self, members: Integers) -> Floats:
        return np.ones((3, *np.shape(members))) if self.curves is None else self.curves[:, members]

    def flexibility(self, members: Integers, sizes: Floats) -> Floats:
        """θ at these sizes. A loss's effect saturates as aθ / (1 + bθ), exactly so for a bar."""
        chord, solved, elasticity = self.curve(members)
        ratios = sizes / chord
        room = np.maximum(1 - np.maximum(ratios, 0.0) * (1 - elasticity), 1e-6)
        return np.asarray(solved * ratios * elasticity / room)


def no_candidates(observations: int) -> Candidates:
    """Without a model, no cause is local."""
    empty, indices = np.empty(0), np.empty(0, np.int64)
    return Candidates(indices, empty, empty, empty, np.empty((observations, 0)), empty, indices, 0)


@dataclass(frozen=True)
class Background:
    """A Gaussian change spread over the structure: `patterns` (observations, ·) at any of `sizes`.

    `name` is how a sentence calls it. For stiffness, a size of 1 is a change of 100%, rms.
    """

    name: str
    prior: float
    patterns: Floats
    sizes: tuple[float, ...]


def gain_patterns(shapes: Floats) -> Floats:
    """(modes, sensors + 1, sensors): the effect of each sensor's gain."""
    sensors, modes = shapes.shape
    gains = np.zeros((modes, sensors + 1, sensors))
    gains[:, np.arange(sensors), np.arange(sensors)] = _GAIN_UNIT * shapes.T
    return gains


def modelless_backgrounds(noise: NoiseModel, whiten: Whiten) -> list[Background]:
    """What needs no model: frequencies that move apart, and modes mixed or smoothly distorted.

    Mixing strikes all modes or just one. A size of 1 is as large as the noise in those patterns.
    """
    modes, size = len(noise.shapes), noise.shapes[0].frame.size
    count, mixed = min(size, 16), max(modes - 1, 1)
    patterns = np.zeros((modes, size + 2, modes, count + 1))
    for index, mode in enumerate(noise.shapes):
        spread = np.sqrt(mode.variances[:count] * noise.share)
        patterns[index, :-1, index, :-1] = mode.frame.values(np.eye(size, count) * spread)
        patterns[index, -1, index, -1] = 1.0
    shapes = whiten(patterns[..., :-1].reshape(modes, size + 2, -1))
    order = np.tile(np.arange(count), modes)
    mixing = shapes * np.where(order < mixed, 1.0, 0.1 * mixed / (order + 1))
    found = []
    if np.isfinite(noise.stated.frequency).sum() > 1:
        apart = np.nanmax(noise.stated.frequency) * np.sqrt(noise.share) * whiten(patterns[..., -1])
        found.append(Background(FREQUENCIES_APART, 0.01, apart, (3, 10, 30)))
    if noise.stated.shape_source == "given":
        return [*found, Background(MIXING, 0.002, mixing, (3.0, 30.0))]
    smooth = shapes / (1 + (order / (mixed + 3)) ** 4)
    return [
        *found,
        Background(MIXING, 0.1, mixing, (3.0, 10.0, 30.0, 100.0)),
        *(Background(MIXING, 0.1 / modes, one, (4.0, 20.0)) for one in np.hsplit(mixing, modes)),
        Background("a smooth error in the identified shapes", 0.03, smooth, (3, 10, 30)),
    ]
