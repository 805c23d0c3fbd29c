"""Fit a model to the survey before, and tell which of its modes were measured."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import linalg

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.modal.locator.findings import Noise
from spanwatch.modal.models.assembly import Assembly, Sparse, Vibration, scale_rows, vibrate
from spanwatch.modal.models.sensitivity import Sensitivity
from spanwatch.modal.pairing import PairedModes, mac, match
from spanwatch.modal.survey import real_shapes

FURTHER_MODES = 4  # A survey after may hold this many above those of the one before.
_LEAST_MAC = 0.6
_SUSPECT_MISFIT, _WORST_MISFIT = 0.02, 0.15
_LEAST_FREQUENCY_ERROR = 0.001
_LEAST_SHAPE_ERROR = 3e-4
_PLAINLY = 2.0  # How many times nearer one reading of a survey must be to overrule another.
_UNLIKE = 0.2  # The least distance of two unit-rms shapes that may be different modes.
_CONVERGED = 1e-4  # Of the eigenvalues, between two sweeps.
# The longest step of each round, in prior standard deviations. Shrinking them ends any cycle.
_REACHES = 1.5 * 0.82 ** np.arange(16)


class Family(Protocol):
    """The structures that a model may stand for, each named by `size` standard normal parameters.

    `reader` reads the paired sensors. `modes` are the fewest and the most to look among, and
    `spare` goes to `vibrate`. `slack` is the share of an eigenvalue by which errors outside the
    parameters may couple two modes. A misfit under `tolerance` is not worth a step.
    """

    size: int
    reader: Sparse
    modes: tuple[int, int]
    spare: int
    slack: float
    tolerance: float

    def assembly(self, parameters: Floats) -> Assembly:
        """The structure that `parameters` name."""

    def slopes(self, parameters: Floats, of: Sensitivity) -> Floats:
        """(modes, sensors + 1, parameters)."""


@dataclass(frozen=True)
class Fit:
    """A member of a family that vibrates like the survey.

    `modes` is the model's mode for each of the survey's, or −1. The `sensitivity` and the rms
    `misfit` of the shapes cover the matched modes only. `excess` is what noise leaves of it.
    `backwards` are the paired sensors that point against the model's directions.
    """

    parameters: Floats
    modes: Integers
    sensitivity: Sensitivity
    misfit: float
    excess: float
    backwards: tuple[int, ...] = ()


def fit_model(family: Family, paired: PairedModes, noise: Noise) -> Fit | None:
    """The most probable structure under the survey before, or None if it is a poor likeness."""
    fit = _descend(family, family.reader, paired, noise)
    if fit is None or fit.excess > _SUSPECT_MISFIT or fit.modes.min() < 0:
        turned = _with_sensors_turned(family, paired, noise)
        if turned and (fit is None or _PLAINLY * turned.misfit < _shortfall(fit)):
            fit = turned
    if fit is None or fit.misfit > _WORST_MISFIT or 2 * (fit.modes >= 0).sum() < len(fit.modes):
        return None
    return _without_lone_twins(fit, family.slack)


def _shortfall(fit: Fit) -> float:
    """The misfit, in which a mode that was not matched counts as the worst that is allowed."""
    return _rms(np.where(fit.modes < 0, _WORST_MISFIT, fit.misfit))


def _with_sensors_turned(family: Family, paired: PairedModes, noise: Noise) -> Fit | None:
    """The fit of all modes with some sensors read backwards, if their signs suggest any.

    The modes are matched by their magnitudes. Their products with the model's then have the sign
    of the sensor times that of the mode, which the first singular vector tells apart.
    """
    seen, nominal = paired.shapes_before, family.assembly(np.zeros(family.size))
    if seen.shape[1] < 2:  # Any signs would suit one mode.
        return None
    vibration = vibrate(nominal, seen.shape[1], spare=family.spare, tolerance=_CONVERGED)
    modes = _matches(family, vibration, family.reader, paired, np.abs)
    if modes.min() < 0:
        return None
    products = seen * real_shapes(family.reader @ vibration.basis[:, modes])
    signs = np.linalg.svd(products, full_matrices=False)[0][:, 0]
    # A sensor that hardly moves has no sign to speak of.
    backwards = signs * np.copysign(1.0, np.median(signs)) < -0.01 * np.abs(signs).mean()
    if not backwards.any():
        return None
    fit = _descend(family, scale_rows(family.reader, 1.0 - 2 * backwards), paired, noise)
    if fit is None or fit.modes.min() < 0:
        return None
    return replace(fit, backwards=tuple(np.flatnonzero(backwards).tolist()))


def strays(fit: Fit, paired: PairedModes) -> Booleans:
    """The pairs whose mode after is plainly another mode of the intact model.

    Where each survey missed a different mode, the two that are left may look like one that changed.
    """
    of, changes = fit.sensitivity, paired.frequency_changes
    others = np.flatnonzero(of.vibration.visible(of.reader)[: of.modes.max() + 1 + FURTHER_MODES])
    others = np.setdiff1d(others, of.modes)
    found, matched = np.zeros(len(changes), np.bool_), fit.modes >= 0
    if not others.size:
        return found
    timed = changes[np.isfinite(changes)]
    slips = (changes - (np.median(timed) if timed.size else 0.0))[matched]
    steps = np.log(of.vibration.frequencies[others] / of.vibration.frequencies[of.modes, None])

    def distance(likeness: Floats, slip: Floats) -> Floats:
        shapes = np.sqrt(np.abs(2 - 2 * np.sqrt(likeness)))
        return np.asarray(np.hypot(shapes, np.nan_to_num(2 * slip)))

    likeness = mac(paired.shapes_after[:, matched], of.readings[:, others])
    nearest = distance(likeness, slips[:, None] - steps).min(axis=1)
    found[matched] = distance(paired.mac[matched], slips) > np.maximum(_PLAINLY * nearest, _UNLIKE)
    return found


def _without_lone_twins(fit: Fit, slack: float) -> Fit:
    """Set aside each mode that is all but equal to one that was not measured.

    Any change blends the two, by an angle that hangs on their gap, which nothing then tells.
    """
    of, logs = fit.sensitivity, np.log(fit.sensitivity.vibration.eigenvalues)
    unmeasured = np.setdiff1d(np.flatnonzero(of.vibration.visible(of.reader)), of.modes)
    kept = ~(np.abs(logs[of.modes, None] - logs[unmeasured]) < slack / 2).any(axis=1)
    if kept.all() or kept.sum() < 2:
        return fit
    rest = Sensitivity(of.vibration, of.reader, of.modes[kept], of.shapes[:, kept])
    return replace(
        fit, modes=np.where(np.isin(fit.modes, rest.modes), fit.modes, -1), sensitivity=rest
    )


def _descend(family: Family, reader: Sparse, paired: PairedModes, noise: Noise) -> Fit | None:
    """Gauss-Newton steps. The error allowed grows with the misfit, which damps the early ones."""
    frequencies, root = paired.frequencies_before.mean(axis=0), np.sqrt(len(paired.before))
    parameters, start, count = np.zeros(family.size), None, family.modes[0]
    for reach in _REACHES:
        assembly = family.assembly(parameters)
        start, modes, count = _identify(family, assembly, reader, paired, start, count)
        matched = modes >= 0
        if not matched.any():
            return None
        seen, own = paired.shapes_before[:, matched], modes[matched]
        errors = noise.shape[matched] / root
        of = Sensitivity(start, reader, own, seen)
        if noise.shape_source == "estimated":
            # A large change passes for noise, but the survey cannot be noisier than it fits.
            errors = np.minimum(errors, 2 * _rms(seen - of.shapes))
        errors = np.maximum(errors, _LEAST_SHAPE_ERROR)
        slips = np.log(frequencies[matched] / start.frequencies[own])
        slips -= np.nansum(slips) / max(np.isfinite(slips).sum(), 1)
        settled = _aligned(of, seen, slips, errors, family.slack)
        misfit = _rms(seen - settled.shapes)
        excess = float(np.sqrt(max(misfit**2 - (errors**2).mean(), 0.0)))
        if np.hypot(excess, _rms(np.nan_to_num(slips))) < family.tolerance:
            break
        # The parameters must account for all but the blend of nearly equal modes.
        of = _aligned(of, seen, slips, errors, family.slack, reach=2 * family.slack)
        gaps = np.column_stack([(seen - of.shapes).T, slips])
        rows = np.concatenate([gaps[..., None], family.slopes(parameters, of)], axis=2)
        timing = np.fmax.reduce(noise.frequency / root, initial=_LEAST_FREQUENCY_ERROR)
        distance = _rms(gaps[:, :-1])
        step, gain = _step(_weigh(rows, of.shapes.T, errors, timing, distance), parameters)
        if gain < 10.0 or reach == _REACHES[-1]:
            break
        parameters = parameters + step / max(np.abs(step).max() / reach, 1.0)
    return Fit(parameters, modes, settled, misfit, excess)


def _identify(
    family: Family,
    assembly: Assembly,
    reader: Sparse,
    paired: PairedModes,
    start: Vibration | None,
    count: int,
) -> tuple[Vibration, Integers, int]:
    """The model's modes, its mode for each measured one, and how many it took to find them."""
    while True:
        start = vibrate(assembly, count, start, spare=family.spare, tolerance=_CONVERGED)
        modes = _matches(family, start, reader, paired)
        wanted = min(modes.max() + 1 if modes.min() >= 0 else 2 * count, family.modes[1])
        if wanted <= count or count >= len(start.eigenvalues):
            return start, modes, count
        count = int(wanted)


def _matches(
    family: Family,
    vibration: Vibration,
    reader: Sparse,
    paired: PairedModes,
    view: np.ufunc = np.positive,
) -> Integers:
    """By a `view` of the shapes, and among modes that the sensors see alike, by frequency."""
    readings = (reader @ vibration.basis) * vibration.visible(reader)
    own = mac(view(paired.shapes_before), view(readings[:, : family.modes[1]]))
    logs = np.log(vibration.frequencies[: family.modes[1]])
    # Of two nearly equal modes, the structure may show any blend.
    close = np.abs(logs[:, None] - logs) <= family.slack
    likeness = (own + np.minimum(own @ close, 1.0)) / 2 - 1e-3 * np.arange(len(logs))
    ratios = np.log(paired.frequencies_before.mean(axis=0))[:, None] - logs
    # The model's units are free, so each likely pair proposes the ratio of the frequencies.
    proposed = np.append(ratios[(likeness >= _LEAST_MAC) & np.isfinite(ratios)], np.nan)
    slips = np.minimum(np.nan_to_num(np.abs(ratios - proposed[:, None, None])), 0.5)
    scores = np.where(likeness >= _LEAST_MAC, likeness - slips, 0.0)
    totals = scores.max(axis=2).sum(axis=1)
    return match(scores[totals[: max(len(totals) - 1, 1)].argmax()], 0.05)


def _aligned(
    of: Sensitivity,
    seen: Floats,
    slips: Floats,
    errors: Floats,
    slack: float,
    reach: float = np.inf,
) -> Sensitivity:
    """The model with the measured frequencies, and its modes turned towards the measured shapes.

    How two close modes blend hangs on details that no model has, so the survey settles it. The
    basis turns rigidly, which leaves the stiffness as it is. Only eigenvalues within `reach` blend.
    """
    if not slack:
        return of
    vibration = of.vibration
    eigenvalues, readings = vibration.eigenvalues, of.reader @ vibration.basis
    turn = np.eye(len(eigenvalues))
    for mode, shape, error in zip(of.modes, seen.T, errors, strict=True):
        ratios = np.maximum(eigenvalues / eigenvalues[mode], eigenvalues[mode] / eigenvalues)
        spreads = slack / (ratios - 1 + slack / 3) * (ratios - 1 < reach)
        spreads[mode] = 0.0
        across = (readings - np.outer(shape, shape @ readings) / len(shape)) / (
            _rms(readings[:, mode]) * np.hypot(error, slack / 4)
        )
        blend = _step(np.column_stack([-across[:, mode], across * spreads]), 0 * spreads)[0]
        turn[:, mode] += spreads * blend
    others = np.setdiff1d(np.arange(len(turn)), of.modes)
    own = linalg.polar(turn[:, of.modes] / np.linalg.norm(turn[:, of.modes], axis=0))[0]
    turn[:, of.modes] = own
    if others.size:
        turn[:, others] = linalg.polar(turn[:, others] - own @ own[others].T)[0]
    eigenvalues = eigenvalues.copy()
    eigenvalues[of.modes] *= np.exp(2 * np.nan_to_num(slips))
    turned = replace(vibration, eigenvalues=eigenvalues, basis=vibration.basis @ turn)
    return Sensitivity(turned, of.reader, of.modes, seen)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _weigh(rows: Floats, model: Floats, noise: Floats, timing: float, misfit: float) -> Floats:
    """[gap, slopes] in units of their error, free of each mode's scale and of a common shift."""
    shapes, hertz = rows[:, :-1], rows[np.isfinite(rows[:, -1, 0]), -1]
    shapes = shapes - model[..., None] * (model[:, None] @ shapes) / model.shape[1]
    shapes /= np.hypot(noise, misfit / 4)[:, None, None]
    hertz = hertz - hertz.sum(axis=0) / max(len(hertz), 1)
    return np.vstack([*shapes, hertz / np.hypot(timing, misfit / 4)])


def _step(rows: Floats, parameters: Floats) -> tuple[Floats, float]:
    """The step to the linearised optimum, and the χ² that it gains."""
    gap, slopes = rows[:, 0], rows[:, 1:]
    pull = slopes.T @ gap - parameters
    if len(pull) <= len(gap):
        step = np.linalg.solve(slopes.T @ slopes + np.eye(len(pull)), pull)
    else:
        gram = slopes @ slopes.T + np.eye(len(gap))
        step = slopes.T @ np.linalg.solve(gram, gap + slopes @ parameters) - parameters
    return np.asarray(step, np.float64), float(step @ pull)
