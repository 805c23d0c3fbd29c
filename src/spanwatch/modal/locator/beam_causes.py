"""A continuous beam as the locator's model: its causes of change are zones along it."""

from collections.abc import Sequence

import numpy as np

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.modal.locator import beam_sites
from spanwatch.modal.locator.causes import (
    KIND_PRIOR,
    MASS_UNIT,
    Background,
    Candidates,
    Cause,
    Kind,
    Whiten,
    gain_patterns,
)
from spanwatch.modal.locator.findings import Evidence, ModelFit, Site
from spanwatch.modal.locator.posterior import Posterior
from spanwatch.modal.models.beam import Beam
from spanwatch.modal.models.beam_family import BeamFamily, beam_slopes, bending_share, cosines
from spanwatch.modal.models.fitting import Fit
from spanwatch.modal.models.reduction import Part
from spanwatch.modal.pairing import PairedModes

# Zone lengths in cells, of which two make an element, and the prior of each.
_ZONES = {2: 0.72, 4: 0.1, 6: 0.05, 8: 0.04, 12: 0.03, 16: 0.025, 24: 0.015, 32: 0.01, 48: 0.01}
_LONGEST_ZONE = 0.45  # Of the longest span. Anything longer is not local.
_SMALL_SHIFT = 0.025  # Of all frequencies.
_DRIFTS = 0.002, 0.005, 0.015, 0.05, 0.15
_SMOOTH = "a smooth change of stiffness"


class BeamModel:
    """A fitted beam. Causes start and end in metres."""

    error, strain_error = 0.007, 0.01

    def __init__(self, family: BeamFamily, fit: Fit, paired: PairedModes) -> None:
        self.fit, self.paired, self.beam = fit, paired, family.beam(fit.parameters)
        self.slopes = beam_slopes(self.beam, fit.sensitivity)
        self.stiffness = self.slopes.bending + self.slopes.shear

    def candidates(self, whiten: Whiten, suspects: Sequence[Cause]) -> Candidates:
        """Zones of every length at every place, an added mass anywhere, and each sensor's gain.

        Long zones come in coarse steps, except around `suspects`.
        """
        beam, places = self.beam, np.arange(1, len(self.beam.nodes), 4)
        first, last, zone_priors = _zones(beam, self._focus(suspects))
        masses = self.fit.sensitivity.to_mass(2 * places) * (MASS_UNIT * beam.mean_span)
        effects = [
            *(
                running[:, last] - running[:, first]
                for each in (self.stiffness, self.slopes.bending)
                for running in [np.pad(whiten(each).cumsum(axis=1), ((0, 0), (1, 0)))]
            ),
            whiten(masses),
            whiten(gain_patterns(self.paired.shapes_before)),
        ]
        points = [beam.nodes[places], self.paired.positions]
        priors = [zone_priors, zone_priors, *(np.full(len(p), 1 / len(p)) for p in points)]
        starts = np.concatenate([beam.nodes[first], beam.nodes[first], *points])
        ends = np.concatenate([beam.nodes[last], beam.nodes[last], *points])
        element, short = ends[0] - starts[0], np.flatnonzero(last - first == 2)
        return Candidates(
            kinds=np.repeat(list(Kind), [len(each) for each in priors]),
            starts=starts,
            ends=ends,
            log_priors=np.log(np.concatenate([priors[kind] * KIND_PRIOR[kind] for kind in Kind])),
            effects=np.hstack(effects),
            # A loss of a percent or two over metres is drift, wherever it peaks.
            least=0.01 * np.minimum((ends - starts) / element, 2.5),
            leads=np.append(short[::4], len(first) + short[2::4]),
            gap=1.5 * element,
        )

    def _cells(self, cause: Cause) -> Integers:
        return np.flatnonzero((cause.start < self.beam.centres) & (self.beam.centres < cause.end))

    def _focus(self, suspects: Sequence[Cause]) -> Booleans:
        """The cells in and around each stretch that has more than one suspect element."""
        changed = np.zeros(len(self.beam.lengths))
        for cause in suspects:
            changed[self._cells(cause)] = 1
        near = np.convolve(changed, np.ones(17), "same")
        return np.asarray(np.convolve(near > 2.5, np.ones(5), "same") > 0)

    def refines(self, suspects: Sequence[Cause]) -> bool:
        return bool(self._focus(suspects).any())

    def beside(self, cause: Cause) -> list[Cause]:
        cells, nodes = self._cells(cause), self.beam.nodes
        moved = (cells + step for step in (-1, 1))
        return [
            Cause(cause.kind, nodes[each[0]], nodes[each[-1] + 1])
            for each in moved
            if each[0] >= 0 and each[-1] < len(nodes) - 1
        ]

    def part(self, cause: Cause) -> Part:
        cells = self._cells(cause)
        turning = np.ones(len(cells))
        slipping = turning if cause.kind == Kind.SECTION else bending_share(self.beam)[cells]
        return Part(np.append(cells, len(self.beam.lengths) + cells), np.append(turning, slipping))

    def _supports(self) -> Floats:
        """The effect of doubling each support's flexibility or restraint."""
        # The fit knows the springs only roughly, so even one that looks rigid or free may move.
        beam, span = self.beam, self.beam.mean_span
        vertical = self.slopes.vertical * (1 + 1e-4 * span**3 * beam.vertical)
        rotational = self.slopes.rotational * (1 + 0.02 / span / beam.rotational)
        return np.concatenate([vertical, rotational], axis=2)

    def backgrounds(self, whiten: Whiten) -> list[Background]:
        """Smooth drift of stiffness, and changed supports."""
        spans = len(self.beam.supports) - 1
        waves = np.arange(1, 2 * spans + 9)
        spectrum = 1 / (1 + (waves / (spans + 4)) ** 6)
        whole_spans = np.eye(spans)[np.repeat(np.arange(spans), np.diff(self.beam.supports))]
        profiles = cosines(self.beam, len(waves)) * spectrum / np.sqrt(spectrum.sum() / 2)
        drift, supports = whiten(self.stiffness @ profiles), whiten(self._supports())
        along, both = f"{_SMOOTH} along the beam", f"{_SMOOTH} and of the supports"
        return [
            Background(along, 0.03, drift, _DRIFTS),
            Background(along, 0.002, whiten(self.stiffness @ whole_spans), (0.01, 0.1)),
            Background("a change in the supports", 0.02, supports, (0.05, 0.2, 1.0, 5.0)),
            Background(both, 0.012, np.hstack([drift, 30 * supports]), _DRIFTS),
        ]

    def doubts(self, shift: float) -> Floats:
        # A uniform change of the beam may spare its supports, which moves the shapes a little. If
        # it is large, it matters that the fit knows those supports only roughly.
        uniform = 2 * shift * self.stiffness.sum(axis=2, keepdims=True)
        supports = 4 * max(shift - _SMALL_SHIFT, 0.0) * self._supports()
        return np.concatenate([uniform, supports], axis=2)

    def place(self, cause: Cause) -> str:
        word = "at" if cause.kind == Kind.SENSOR else "near"
        return f"{word} {(cause.start + cause.end) / 2:.1f} m"

    def sensor(self, index: int) -> str:
        return f"{self.paired.positions[index]:g} m"

    def sites(self, found: Posterior) -> tuple[Site, ...]:
        return beam_sites.damage_sites(found)

    def evidence(self, found: Posterior) -> Evidence:
        return Evidence(self.beam.centres, beam_sites.damage_along(found, self.beam.centres))

    def summary(self) -> ModelFit:
        stiffness = self.beam.bending / self.beam.bending.mean()
        return ModelFit(self.fit.modes, self.fit.misfit, self.beam.centres, stiffness)


def _zones(beam: Beam, focus: Booleans) -> tuple[Integers, Integers, Floats]:
    """The first and last node of each zone, and its prior, with the one-element zones first."""
    longest = _LONGEST_ZONE * np.diff(beam.supports).max()
    outside = np.append(0, np.cumsum(~focus))
    zones, shorter = [], 1
    for cells, prior in _ZONES.items():
        if cells > max(longest, 2):
            break
        # Each listed length stands for those down to the one before, at every place of its step.
        step, lengths = max(cells // 4, 1), np.arange(shorter + 1, cells + 1)
        first, last = np.broadcast_arrays(*np.ix_(np.arange(len(focus)), lengths))
        first, last = first[first + last <= len(focus)], (first + last)[first + last <= len(focus)]
        fine = outside[last] == outside[first]
        coarse = ~fine & (last - first == cells) & (first % step == 0)
        weights = np.where(fine, 1.0, step * len(lengths)) * prior / len(first)
        zones.append(np.array([first, last, weights])[:, fine | coarse])
        shorter = cells
    first, last, priors = np.hstack(zones)
    return first.astype(np.int64), last.astype(np.int64), priors / priors.sum()
