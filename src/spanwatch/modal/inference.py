"""Explain the change between paired surveys: fit the beam, whiten, search, and refine once."""

from dataclasses import dataclass, replace

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.modal.beam import vibrate
from spanwatch.modal.causes import (
    Candidates,
    Kind,
    candidates,
    identification_background,
    structural_backgrounds,
)
from spanwatch.modal.fitting import Fit
from spanwatch.modal.noise import NoiseModel
from spanwatch.modal.pairing import PairedModes
from spanwatch.modal.posterior import Posterior, posterior
from spanwatch.modal.search import Problem, weigh
from spanwatch.modal.sensitivity import Sensitivity, sensitivity

# The share of a change by which the model may be wrong. Without it, low noise invents sites.
_MODEL_ERROR = 0.02


@dataclass(frozen=True)
class Comparison:
    """Paired surveys, their noise, and the beam fitted to the first, where there is one."""

    paired: PairedModes
    noise: NoiseModel
    fit: Fit | None


def observed_change(paired: PairedModes) -> Floats:
    """(modes, sensors + 1): the change of each unit-rms shape and, last, of ln frequency."""
    shapes = (paired.shapes_after - paired.shapes_before).T
    return np.column_stack([shapes, np.nan_to_num(paired.frequency_changes)])


def common_shift(paired: PairedModes) -> float | None:
    """The mean change of ln frequency, or None without frequencies."""
    changes = paired.frequency_changes
    return None if np.isnan(changes).all() else float(np.nanmean(changes))


def explain(comparison: Comparison) -> Posterior:
    """The posterior over explanations. Without a fitted beam, none of them is local."""
    fit = comparison.fit
    if fit is None:
        return _weigh(comparison, None)
    found = _weigh(comparison, fit.sensitivity)
    halfway = _halfway(comparison, fit, found)
    return found if halfway is None else _weigh(comparison, halfway)


def _weigh(comparison: Comparison, of: Sensitivity | None) -> Posterior:
    paired, noise, fit = comparison.paired, comparison.noise, comparison.fit
    change = noise.whiten(observed_change(paired)[..., None])[:, 0]
    backgrounds = [identification_background(noise)]
    if fit is None or of is None:
        empty = np.empty(0)
        causes = Candidates(empty.astype(np.int64), empty, empty, empty, np.empty((len(change), 0)))
        return posterior(weigh(Problem(change, causes, noise.trust), backgrounds))

    beam = fit.vibration.beam
    causes = candidates(beam, of, paired.positions, paired.shapes_before, noise)
    backgrounds += structural_backgrounds(beam, of, noise)
    error = np.hypot(_MODEL_ERROR, fit.misfit)
    scale = 1 / np.sqrt(1 + error**2 * max(change @ change - len(change), 0.0))
    # Temperature changes the beam but perhaps not its supports, which moves the shapes a little.
    warming = noise.whiten((of.bending + of.shear).sum(axis=2, keepdims=True))
    warming *= 2 * scale * (common_shift(paired) or 0.0)
    root = np.sqrt(1 + (warming**2).sum())

    def allowing(values: Floats) -> Floats:
        return np.asarray(
            scale * values - warming @ (scale / (root**2 + root) * warming.T @ values)
        )

    problem = Problem(
        allowing(change), replace(causes, effects=allowing(causes.effects)), noise.trust
    )
    backgrounds = [replace(each, patterns=allowing(each.patterns)) for each in backgrounds]
    return posterior(weigh(problem, backgrounds))


def _halfway(comparison: Comparison, fit: Fit, found: Posterior) -> Sensitivity | None:
    """For a large change, the slopes halfway to its best explanation: exact to second order."""
    paired, beam = comparison.paired, fit.vibration.beam
    if found.weights.sum() < 0.5 or np.abs(observed_change(paired)[:, :-1]).max() < 0.03:
        return None
    causes = found.scenes[0].problem.candidates
    bending, shear = np.ones((2, len(beam.lengths)))
    for member, size in zip(found.members[0], np.maximum(found.sizes[0], -0.9), strict=True):
        added = (
            size
            / 2
            * ((causes.starts[member] < beam.centres) & (beam.centres < causes.ends[member]))
        )
        bending += added
        shear += added * (causes.kinds[member] == Kind.SECTION)
    softened = replace(beam, bending=beam.bending / bending, shear=beam.shear / shear)
    vibration = vibrate(softened, len(fit.vibration.eigenvalues), fit.vibration.subspace)
    of = sensitivity(vibration, fit.modes, paired.positions, paired.shapes_before)
    return replace(of, bending=of.bending / bending, shear=of.shear / shear)
