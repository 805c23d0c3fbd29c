"""The noise of a change between surveys, and the map that makes it white."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, linalg, special

from spanwatch.core.arrays import Floats, as_floats
from spanwatch.core.errors import InputError
from spanwatch.modal.locator.findings import Noise
from spanwatch.modal.pairing import PairedModes

DEFAULT_FREQUENCY_NOISE = 0.003
_LEAST_NOISE = 1e-6
_LEAST_ESTIMATE = 1e-4
_FIRM = 60.0  # Degrees of freedom: even a stated level of noise may be a tenth out.


@dataclass(frozen=True)
class Given:
    """The caller's `shape_noise` and `frequency_noise`, unchecked; None where not given."""

    shape: object
    frequency: object


class Frame:
    """Orthonormal coordinates for the change of one mode, without that mode's own scale.

    The other modes come first, as identification mixes those in, then ever finer waves. The frame
    is a cosine transform and a few reflections, so no matrix of sensors by sensors is formed.
    """

    def __init__(self, shapes: Floats, mode: int) -> None:
        self.shapes, self.size = np.roll(shapes, -mode, axis=1)[:, : len(shapes)], len(shapes) - 1

    @cached_property
    def _reflections(self) -> tuple[Floats, Floats]:
        return tuple(linalg.qr(fft.dct(self.shapes, axis=0, norm="ortho"), mode="raw")[0])

    def _reflected(self, values: Floats, way: str) -> Floats:
        work = 64 * values.shape[1] + 4160
        return np.asarray(linalg.lapack.dormqr("L", way, *self._reflections, values, work)[0])

    def coordinates(self, values: Floats) -> Floats:
        """From (sensors, ·) to (size, ·)."""
        return self._reflected(fft.dct(values, axis=0, norm="ortho"), "T")[1:]

    def values(self, coordinates: Floats) -> Floats:
        """From (size, ·) to (sensors, ·)."""
        waves = self._reflected(np.pad(coordinates, ((1, 0), (0, 0))), "N")
        return np.asarray(fft.idct(waves, axis=0, norm="ortho"))

    def unordered(self, values: Floats, scale: float, out: Floats) -> None:
        """As `coordinates` times `scale`, in no order of roughness, which takes one reflection."""
        mirror = self.shapes[:, 0] / np.linalg.norm(self.shapes[:, 0])
        mirror[0] += np.copysign(1.0, mirror[0])
        np.multiply(values[1:], scale, out=out)
        _add_product(out, -scale * mirror[1:, None] / abs(mirror[0]), (mirror @ values)[None])


def _add_product(values: Floats, left: Floats, right: Floats) -> None:
    """values += left @ right, on C-ordered values, with no array of their size in between."""
    if values.size and right.size:
        linalg.blas.dgemm(1.0, right.T, left.T, 1.0, values.T, overwrite_c=True)


@dataclass(frozen=True)
class Patterns:
    """The covariance I + U diag(s²) Uᵀ, of orthonormal `axes` U and their `strengths` s."""

    axes: Floats
    strengths: Floats

    def apply(self, values: Floats, power: float) -> None:
        """Multiply C-ordered `values` by a `power` of that covariance: −½ whitens, ½ colours."""
        factors = (1 + self.strengths**2) ** power - 1
        _add_product(values, self.axes * factors, self.axes.T @ values)


@dataclass(frozen=True)
class ShapeNoise:
    """One mode's noise in its `frame`: a `spectrum` of standard deviations, times any patterns."""

    frame: Frame
    spectrum: Floats
    patterns: Patterns | None = None

    @property
    def variances(self) -> Floats:
        """Of each coordinate."""
        more = 0.0 if self.patterns is None else self.patterns.axes**2 @ self.patterns.strengths**2
        return np.asarray(self.spectrum**2 * (1 + more))

    def whiten(self, values: Floats, scale: float, out: Floats) -> None:
        """From (sensors, ·) to white rows, times `scale`."""
        if self.patterns is None:
            self.frame.unordered(values, scale / self.spectrum[0], out)
        else:
            np.multiply(self.frame.coordinates(values), scale / self.spectrum[:, None], out=out)
            self.patterns.apply(out, -0.5)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """(sensors, count) errors of one survey."""
        errors = rng.normal(size=(self.frame.size, count))
        if self.patterns is not None:
            self.patterns.apply(errors, 0.5)
        return self.frame.values(errors * self.spectrum[:, None])


@dataclass(frozen=True)
class NoiseModel:
    """The noise of one survey, and how many surveys average it down.

    `share` is the variance of a difference of means over that of one survey. `trust` is how firmly
    the level is known, in degrees of freedom.
    """

    shapes: list[ShapeNoise]
    share: float
    trust: float
    stated: Noise

    @cached_property
    def _contrasts(self) -> Floats:
        """(timed modes − 1, modes): white differences between the changes of ln frequency."""
        timed = np.isfinite(self.stated.frequency)
        weights = 1 / self.stated.frequency[timed, None]
        contrasts = np.linalg.qr(weights, mode="complete")[0][:, 1:]
        return np.asarray((weights * contrasts).T @ np.eye(len(timed))[timed])

    def moved_apart(self, changes: Floats) -> bool:
        """Whether changes of ln frequency differ by more than their noise, one time in a thousand.

        They are judged alone, since doubt about the noise of the shapes is no excuse for them.
        """
        white = self._contrasts @ changes / np.sqrt(self.share)
        trust = self.trust if self.stated.frequency_source == "repeats" else _FIRM
        return bool(white.size and (white**2).mean() > special.fdtri(white.size, trust, 0.999))

    def whiten(self, changes: Floats, scale: float = 1.0) -> Floats:
        """Changes (modes, sensors + 1, n) of shapes and ln frequencies, as white rows (·, n).

        Each mode's scale and a shift common to all frequencies are projected out. The rows are
        multiplied by `scale`.
        """
        size, scale = changes.shape[1] - 2, scale / np.sqrt(self.share)
        white = np.empty((len(changes) * size + len(self._contrasts), changes.shape[2]))
        for index, mode in enumerate(self.shapes):
            mode.whiten(changes[index, :-1], scale, white[index * size : (index + 1) * size])
        white[len(changes) * size :] = scale * self._contrasts @ changes[:, -1]
        return white


def noise_model(paired: PairedModes, given: Given, unexplained: Floats) -> NoiseModel:
    """Noise as the caller gives it, else from repeats, else from the `unexplained` change."""
    share = 1 / len(paired.before) + 1 / len(paired.after)
    both = paired.shapes_before + paired.shapes_after
    frames = [Frame(both, mode) for mode in range(both.shape[1])]
    scatter = _deviations(paired.before, paired.after).T
    if given.shape is not None:
        shapes, source = list(map(_as_given, frames, _given_shapes(given.shape, paired))), "given"
    elif np.abs(scatter).max(initial=0.0) > _LEAST_NOISE:
        shapes, source = list(map(_from_repeats, frames, scatter)), "repeats"
    else:
        rough = np.hstack(list(map(Frame.coordinates, frames, unexplained[:, :-1, None]))).T
        levels = np.maximum(np.sqrt(_from_roughness(rough) / share), _LEAST_ESTIMATE)
        shapes, source = list(map(_as_given, frames, levels)), "estimated"
    level = np.sqrt([each.variances.mean() for each in shapes])
    stated = Noise(level, source, *_frequency_noise(paired, given.frequency))
    trust = {"given": _FIRM, "repeats": min(6.0 * scatter.shape[2], _FIRM), "estimated": 10.0}[
        source
    ]
    return NoiseModel(shapes, share, trust, stated)


def _as_given(frame: Frame, noise: Floats) -> ShapeNoise:
    """From one standard deviation for all sensors, or from their covariance."""
    if not np.ndim(noise):
        return ShapeNoise(frame, np.full(frame.size, np.hypot(noise, _LEAST_NOISE)))
    variances, axes = np.linalg.eigh(frame.coordinates(frame.coordinates(noise).T))
    variances = variances + _LEAST_NOISE**2
    patterns = Patterns(axes, np.sqrt(variances / variances[0] - 1))
    return ShapeNoise(frame, np.full(frame.size, np.sqrt(variances[0])), patterns)


def _deviations(before: Floats, after: Floats) -> Floats:
    """Independent draws of one survey's noise: orthonormal contrasts within each group."""
    groups = [
        np.tensordot(np.linalg.qr(np.ones((len(group), 1)), mode="complete")[0][:, 1:].T, group, 1)
        for group in (before, after)
    ]
    return np.concatenate(groups)


def _caution(freedom: float) -> float:
    """The factor on a variance from few samples that makes a 95% range hold 95%."""
    return float((special.stdtrit(freedom, 0.975) / 1.96) ** 2)


def _from_repeats(frame: Frame, deviations: Floats) -> ShapeNoise:
    """A covariance from few draws: a spectrum from smooth to rough, plus outstanding patterns."""
    scatter = frame.coordinates(deviations).T
    spectrum = np.sqrt(_spectrum(scatter)) + _LEAST_NOISE
    draws, size = scatter.shape
    _, strengths, patterns = np.linalg.svd(scatter / spectrum, full_matrices=False)
    outstanding, rest = 0, 1.0
    for found in range(len(patterns) - 1):
        freedom = (draws - found - 1) * (size - found - 1)
        remaining = (strengths[found + 1 :] ** 2).sum() / freedom
        chance = (np.sqrt(draws) + np.sqrt(size)) ** 2 * remaining * _caution(freedom)
        if strengths[found] ** 2 < 1.2 * chance:
            break
        outstanding += 1
        # A pattern is itself known only to within the rest of the noise.
        rest = remaining * _caution(freedom) * (1 + (found + 1) / draws)
    rest = max(rest, _LEAST_NOISE**2)
    strengths = strengths[:outstanding] * np.sqrt(_caution(draws) / draws / rest)
    spectrum = np.hypot(spectrum * np.sqrt(rest), _LEAST_NOISE)
    return ShapeNoise(frame, spectrum, Patterns(patterns[:outstanding].T, strengths))


def _spectrum(scatter: Floats) -> Floats:
    """Variances by octave. A smoother octave gets its own only if clearly the larger."""
    draws, size = scatter.shape
    squares = (scatter**2).sum(axis=0) / draws
    variances = np.empty(size)
    edges = [2**octave for octave in range(1, (size + 1).bit_length() - 1)]
    end = size
    for start, split in zip([0, *edges][-2::-1], edges[::-1], strict=True):
        critical = special.fdtri(draws * (split - start), draws * (end - split), 0.98)
        if squares[start:split].mean() > critical * squares[split:end].mean():
            variances[split:end] = squares[split:end].mean() * _caution(draws * (end - split))
            end = split
    variances[:end] = squares[:end].mean() * _caution(draws * end)
    return variances


def _from_roughness(change: Floats) -> Floats:
    """Each mode's variance from the rougher part of its change, which damage hardly reaches."""
    rough = change[:, (change.shape[1] + 1) // 3 :]
    own, count = (rough**2).mean(axis=1), rough.shape[1]
    # Other modes lend a few degrees of freedom, against a mode that looks quiet by chance.
    variances = (count * own + 4 * np.median(own)) / (count + 4)
    # A fitted site takes about three degrees of freedom out of the change.
    return np.asarray(variances * _caution(rough.size) * (1 + 3 / rough.size))


def require_share(values: Floats, name: str) -> None:
    """Refuse a level of noise that is negative, or given in percent."""
    if not ((values >= 0) & (values < 1)).all():
        raise InputError(f"{name} is a share from 0 to 1 (0.001 is 0.1%); got {values.tolist()}")


def _per_mode(noise: object, paired: PairedModes, name: str, ndim: tuple[int, ...]) -> Floats:
    values = as_floats(noise, name, ndim=ndim)
    modes = len(paired.modes) + len(paired.unpaired_before)
    if values.ndim and len(values) != modes:
        raise InputError(f"{name} has {len(values)} entries for {modes} modes")
    if values.ndim < 3:
        require_share(values, name)
    return np.asarray(values[paired.modes] if values.ndim else np.full(len(paired.modes), values))


def _given_shapes(shape_noise: object, paired: PairedModes) -> Floats:
    values = _per_mode(shape_noise, paired, "shape_noise", (0, 1, 3))
    if values.ndim == 1:
        return values
    if not values.shape[1] == values.shape[2] > paired.sensors.max():
        raise InputError(
            f"shape_noise covariances must be (modes, sensors, sensors); got {values.shape}"
        )
    values = values[:, paired.sensors][:, :, paired.sensors]
    rounding = 1e-6 * np.abs(values).max()
    if np.abs(values - values.mT).max() > rounding or np.linalg.eigvalsh(values).min() < -rounding:
        raise InputError("shape_noise covariances must be symmetric and positive semi-definite")
    return np.asarray(values + rounding * np.eye(len(paired.sensors)))


def _frequency_noise(paired: PairedModes, given: object) -> tuple[Floats, str]:
    timed = np.isfinite(paired.frequency_changes)
    noise = np.full(len(timed), np.nan)
    if not timed.any():
        return noise, "absent"
    if given is not None:
        noise[timed] = _per_mode(given, paired, "frequency_noise", (0, 1))[timed]
        return np.maximum(noise, _LEAST_NOISE), "given"
    logs = np.log(paired.frequencies_before[:, timed]), np.log(paired.frequencies_after[:, timed])
    scatter = _deviations(*logs)
    scatter -= scatter.mean(axis=1, keepdims=True)
    draws, modes = scatter.shape
    if np.abs(scatter).max(initial=0.0) < _LEAST_NOISE:
        noise[timed] = DEFAULT_FREQUENCY_NOISE
        return noise, "default"
    own = (scatter**2).mean(axis=0) * modes / (modes - 1)
    variances = (draws * own + 4 * own.mean()) / (draws + 4) * _caution(draws * (modes - 1))
    noise[timed] = np.sqrt(variances)
    return noise, "repeats"
