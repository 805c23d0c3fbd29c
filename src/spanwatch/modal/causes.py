"""What could have changed the modes: local causes, and changes spread over the beam."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.modal.beam import Beam
from spanwatch.modal.fitting import cosines
from spanwatch.modal.noise import NoiseModel
from spanwatch.modal.sensitivity import Sensitivity


class Kind(IntEnum):
    """A local cause. The first two are losses or gains of stiffness."""

    SECTION = 0
    BENDING = 1
    MASS = 2
    SENSOR = 3


_KIND_PRIOR = {Kind.SECTION: 0.65, Kind.BENDING: 0.25, Kind.MASS: 0.03, Kind.SENSOR: 0.07}
# Zone lengths in cells, of which two make an element, and the prior of each.
_ZONES = {2: 0.72, 4: 0.1, 6: 0.05, 8: 0.04, 12: 0.03, 16: 0.025, 24: 0.015, 32: 0.01, 48: 0.01}
_LONGEST_ZONE = 0.45  # Of the longest span. Anything longer is not local.
# A mass is measured in this share of a span's, and a sensor's gain in this share of its reading.
_MASS_UNIT = 0.03
_GAIN_UNIT = 0.1


@dataclass(frozen=True)
class Candidates:
    """Local causes, each over the stretch from `starts` to `ends`, with their whitened effects.

    `effects` is (observations, candidates), for one unit of each; for stiffness the unit is
    θ = loss / (1 − loss), in which the modes are nearly linear.
    """

    kinds: Integers
    starts: Floats
    ends: Floats
    log_priors: Floats
    effects: Floats


@dataclass(frozen=True)
class Background:
    """A Gaussian change spread over the beam: `patterns` (observations, ·) at any of `sizes`."""

    name: str
    prior: float
    patterns: Floats
    sizes: tuple[float, ...]


def candidates(
    beam: Beam, of: Sensitivity, positions: Floats, shapes: Floats, noise: NoiseModel
) -> Candidates:
    """Zones of every length at every place, an added mass anywhere, and each sensor's gain."""
    first, last, zone_priors = _zones(beam)
    gains = np.zeros((shapes.shape[1], len(positions) + 1, len(positions)))
    gains[:, :-1] = _GAIN_UNIT * shapes.T[:, :, None] * np.eye(len(positions))
    masses = of.mass[..., 1::4] * (_MASS_UNIT * beam.mean_span)
    blocks = [of.bending + of.shear, of.bending, masses, gains]
    effects = np.split(
        noise.whiten(np.concatenate(blocks, axis=2)),
        np.cumsum([block.shape[2] for block in blocks[:-1]]),
        axis=1,
    )
    for kind in (Kind.SECTION, Kind.BENDING):
        running = np.pad(effects[kind].cumsum(axis=1), ((0, 0), (1, 0)))
        effects[kind] = running[:, last] - running[:, first]
    points = [beam.nodes[1::4], positions]
    priors = [zone_priors, zone_priors, *(np.full(len(p), 1 / len(p)) for p in points)]
    return Candidates(
        kinds=np.repeat(list(Kind), [len(each) for each in priors]),
        starts=np.concatenate([beam.nodes[first], beam.nodes[first], *points]),
        ends=np.concatenate([beam.nodes[last], beam.nodes[last], *points]),
        log_priors=np.log(np.concatenate([priors[kind] * _KIND_PRIOR[kind] for kind in Kind])),
        effects=np.hstack(effects),
    )


def _zones(beam: Beam) -> tuple[Integers, Integers, Floats]:
    """The first and last node of each zone, and its prior. Longer zones are set further apart."""
    longest = _LONGEST_ZONE * np.diff(beam.supports).max()
    cells = [count for count in _ZONES if count <= longest]
    firsts = [np.arange(0, len(beam.nodes) - count, max(count // 4, 1)) for count in cells]
    counts = [len(each) for each in firsts]
    priors = np.repeat(np.array([_ZONES[count] for count in cells]) / counts, counts)
    first = np.concatenate(firsts)
    return first, first + np.repeat(cells, counts), priors / priors.sum()


def structural_backgrounds(beam: Beam, of: Sensitivity, noise: NoiseModel) -> list[Background]:
    """Smooth drift of stiffness, and changed supports. A size of 1 is a change of 100%, rms."""
    spans = len(beam.supports) - 1
    waves = np.arange(1, 2 * spans + 9)
    spectrum = 1 / (1 + (waves / (spans + 4)) ** 6)
    whole_spans = np.eye(spans)[np.repeat(np.arange(spans), np.diff(beam.supports))]
    profiles = np.column_stack([cosines(beam, len(waves)) * spectrum / np.sqrt(spectrum.sum() / 2)])
    stiffness = of.bending + of.shear
    drift = noise.whiten(stiffness @ profiles)
    by_span = noise.whiten(stiffness @ whole_spans)
    # The fit knows the springs only roughly, so even one that looks rigid or free may move.
    vertical = of.vertical * (1 / beam.vertical + 1e-4 * beam.mean_span**3)
    rotational = of.rotational * (beam.rotational + 0.02 / beam.mean_span)
    supports = noise.whiten(np.concatenate([vertical, rotational], axis=2))
    drifts = (0.002, 0.005, 0.015, 0.05, 0.15)
    return [
        Background("stiffness", 0.05, drift, drifts),
        Background("stiffness", 0.005, by_span, (0.01, 0.1)),
        Background("supports", 0.02, supports, (0.05, 0.2, 1.0, 5.0)),
        Background("stiffness and supports", 0.02, np.hstack([drift, 30 * supports]), drifts),
    ]


def identification_background(noise: NoiseModel) -> Background:
    """Errors of identification beyond the stated noise: modes mixed, or smoothly distorted.

    A size of 1 is as large as the noise in each of those patterns.
    """
    modes, sensors, size = noise.bases.shape
    count, mixed = min(size, 12), max(modes - 1, 1)
    falloff = np.where(np.arange(count) < mixed, 1.0, 0.3 * mixed / np.arange(1, count + 1))
    spread = np.sqrt(np.diagonal(noise.covariances, axis1=1, axis2=2)[:, :count] * noise.share)
    patterns = np.zeros((modes, sensors + 1, modes, count))
    own = np.arange(modes)
    patterns[own, :-1, own] = noise.bases[..., :count] * (falloff * spread)[:, None]
    prior = 0.002 if noise.stated.shape_source == "given" else 0.05
    whitened = noise.whiten(patterns.reshape(modes, sensors + 1, -1))
    return Background("identification", prior, whitened, (3.0, 10.0, 30.0, 100.0))
