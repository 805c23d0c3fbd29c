"""The model of one channel, and its fit by restricted maximum likelihood.

    y = X b + S h + e

X holds a level, a rate, the season and the loads. Each group of its coefficients b has a normal
prior, whose variance is learnt. S holds the shapes of movement, whose heights h are free. The
noise e is the sum of white, rough and smooth parts, whose variances are learnt too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from spanwatch.core.arrays import Booleans, Floats, Integers
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.midblock import Recut
from spanwatch.static.alarm.series import scale_of
from spanwatch.static.alarm.shapes import Shape
from spanwatch.static.alarm.terms import RATE, Terms
from spanwatch.static.alarm.timeline import Timeline
from spanwatch_kernels import statespace

_TINY = 1e-12  # Of a channel's variance, so that a record without noise still has a fit.


def _noise_parts() -> Floats:
    """Each part of the noise as a mix of the four decaying states and white noise.

    A state alone is rough. One state fed by the next faster one is smooth, and its correlation is
    the difference of their two exponentials.
    """
    alone, memories = np.eye(5), np.array(tuning.MEMORIES)
    smooth = np.diff(alone[:4] * memories[:, None], axis=0) / np.diff(memories)[:, None]
    return np.vstack([alone[:4], smooth, alone[4]])


NOISE_PARTS = _noise_parts()
_SLOW = (NOISE_PARTS[:, 2:4] > 0).any(axis=1)


@dataclass(frozen=True, eq=False)
class Channel:
    """A series to explain: one sensor, or a mix of sensors.

    values: centred, in units of `scale`, and 0 where missing.
    extra: each row's known noise variance; infinite where it is missing.
    counts: the readings behind each row.
    declared: columns for the steps that known events allow.
    recut: what the slots show of a step within a block, where there are slots.
    pace: how fast the noise's clock runs from each row to the next; 1 on average.
    """

    timeline: Timeline
    terms: Terms
    values: Floats
    extra: Floats
    counts: Floats
    declared: Floats
    scale: float
    recut: Recut | None = None
    pace: Floats | float = 1.0

    @cached_property
    def decay(self) -> Floats:
        """How much of each state of the noise is left since the row before."""
        return self.timeline.decay(self.pace)

    @cached_property
    def read(self) -> Booleans:
        """Which rows count."""
        return np.isfinite(self.extra)

    @cached_property
    def counted(self) -> Floats:
        """The readings up to and including each row."""
        return np.cumsum(self.counts * self.read)

    def without(self, rows: Booleans) -> "Channel":
        """The same, with `rows` set aside."""
        return replace(self, extra=np.where(rows, np.inf, self.extra))


class Variances(NamedTuple):
    """Of each part of the noise, and of each group of coefficients."""

    noise: Floats
    groups: Floats

    def stiffened(self) -> "Variances":
        """With the slow noise made fast, so that it cannot swallow a slow movement."""
        noise = np.where(_SLOW, 0.0, self.noise)
        noise[0] += tuning.SLOW_SHARE * self.noise[_SLOW].sum()
        return self._replace(noise=noise)

    def within(self, variance: float, kept: Booleans) -> "Variances":
        """With no part above `variance`, but for the rate and the `kept` groups."""
        kept = kept | (np.arange(len(kept)) == RATE)
        groups = np.where(kept, self.groups, self.groups.clip(max=variance))
        return Variances(self.noise.clip(max=tuning.SLOW_SHARE * variance), groups)

    def with_free_rate(self) -> "Variances":
        """A rate that turns averages to none, so what was learnt without the turn is no guide."""
        groups = self.groups.copy()
        groups[RATE] = max(groups[RATE], 4.0)
        return self._replace(groups=groups)


@dataclass(frozen=True, eq=False)
class Fit:
    """A channel explained. Coefficients are those of the terms, the declared steps and the shapes.

    root: a matrix whose Gram matrix is the coefficients' covariance.
    smoothed: Σ⁻¹ times an orthonormal basis of the columns, and last Σ⁻¹ times the residual.
    misfit: the mean square of the whitened residual; about 1 where the noise was fitted.
    swing: the standard deviation of the readings about a line, without their movement.
    """

    channel: Channel
    shapes: tuple[Shape, ...]
    variances: Variances
    columns: Floats
    coefficients: Floats
    root: Floats
    gains: Floats
    smoothed: Floats
    deviance: float
    misfit: float
    swing: float

    @property
    def shape_places(self) -> Integers:
        """Where the shapes are among the coefficients."""
        return np.arange(len(self.coefficients) - len(self.shapes), len(self.coefficients))

    @property
    def heights(self) -> Floats:
        """Of the shapes."""
        return self.coefficients[self.shape_places]

    @cached_property
    def errors(self) -> Floats:
        """The standard deviation of each coefficient."""
        return np.asarray(np.linalg.norm(self.root, axis=0))

    @property
    def last_z(self) -> float:
        """The last shape's height over its standard deviation."""
        return float(self.coefficients[-1] / self.errors[-1])

    @cached_property
    def tails(self) -> Floats:
        """What a scan needs of Σ⁻¹ from each row on."""
        tails = np.empty((len(self.gains), 5, 5))
        statespace.tail_precisions(self.channel.decay, self.gains, tails)
        return tails

    @cached_property
    def hinges(self) -> Floats:
        """The products of `smoothed` with a line that starts to rise at each row."""
        hinges = np.empty_like(self.smoothed)
        statespace.hinge_products(self.channel.timeline.times, self.smoothed, hinges)
        return hinges

    def part(self, which: slice | Integers | Booleans) -> Floats:
        """What some of the columns explain."""
        coefficients = np.zeros(self.columns.shape[1])
        coefficients[:-1][which] = self.coefficients[which]
        return np.asarray(self.columns @ coefficients)

    @property
    def explained(self) -> Floats:
        """By the level, the rate, the season and the loads."""
        return self.part(slice(len(self.channel.terms.groups)))

    @property
    def loaded(self) -> Floats:
        """By the loads alone."""
        return self.part(np.flatnonzero(self.channel.terms.of_loads))

    @property
    def residual(self) -> Floats:
        """What is left in every row that has readings, set aside or not."""
        return np.where(
            self.channel.counts > 0, self.channel.values - self.part(slice(None)), np.nan
        )

    @cached_property
    def scatter(self) -> float:
        """The standard deviation of the residual, over the rows that count."""
        return float(self.residual[self.channel.read].std())

    def bare(self) -> "Fit":
        """The same shapes and a line, by least squares."""
        noise, groups = (np.full(len(part), _TINY) for part in self.variances)
        noise[-1], groups[RATE] = 1e-4 * self.swing**2, 1e6
        return fit(self.channel, self.shapes, Variances(noise, groups), 0)

    def with_bends(self, response: Floats) -> "Fit":
        """The same, where the whole `response` to the loads may bend, as an opening joint does."""
        knots = np.quantile(response, tuning.RESPONSE_BENDS)
        free = np.column_stack([self.channel.declared, (response[:, None] - knots).clip(0.0)])
        return fit(replace(self.channel, declared=free), self.shapes, self.variances, 0)

    def stiffened(self) -> "Fit":
        """The same shapes under noise that cannot swallow a slow movement."""
        stiff = fit(self.channel, self.shapes, self.variances.stiffened().with_free_rate(), 0)
        noise = stiff.variances.noise * max(stiff.misfit, 1e-6)
        return fit(self.channel, self.shapes, stiff.variances._replace(noise=noise), 0)

    @property
    def movement(self) -> Floats:
        """The shapes and the declared steps."""
        return self.part(slice(len(self.channel.terms.groups), None))


def first_fit(channel: Channel, shapes: tuple[Shape, ...] = ()) -> Fit:
    """The fit before any search."""
    step = scale_of(np.diff(channel.values[channel.read])) ** 2
    noise = max(step, _TINY) * np.array([0.2, 0.2, 0.3, 1.0, 0.3, 0.3, 0.3, 0.3])
    groups = np.full(channel.terms.groups.max() + 1, 0.1)
    groups[RATE] = max(channel.values.var(), _TINY)
    return best_paced(fit(channel, shapes, Variances(noise, groups), tuning.FIT_ROUNDS))


def best_paced(one: Fit) -> Fit:
    """The same, or with noise that keeps pace with the loads, where that is clearly likelier."""
    paced = (
        fit(replace(one.channel, pace=pace), one.shapes, one.variances, tuning.REFIT_ROUNDS)
        for pace in _paces(one)
    )
    best = min(paced, key=lambda other: other.deviance, default=one)
    return best if best.deviance < one.deviance - tuning.PLAUSIBLE else one


def _paces(one: Fit) -> Iterator[Floats]:
    """A model of the loads errs most while they move the sensor most, so the noise quickens."""
    elapsed = np.diff(one.channel.timeline.times)
    speed = np.abs(np.diff(one.loaded)) / elapsed
    speed[1:] = np.maximum(speed[1:], tuning.AFTERMATH * speed[:-1])
    usual = np.median(speed)
    for brisk in tuning.BRISK if usual > _TINY else ():
        pace = 1.0 + (speed / (brisk * usual)) ** 2
        yield pace / np.average(pace, weights=elapsed)


def fit(
    channel: Channel,
    shapes: tuple[Shape, ...],
    variances: Variances,
    rounds: int,
    on_trial: bool = False,
) -> Fit:
    """The fit with `shapes`, after `rounds` of Fellner-Schall updates of the `variances`.

    Each round costs O(rows × columns²).
    """
    terms, decay = channel.terms, channel.decay
    moves = [shape.at(channel.timeline.times) for shape in shapes]
    columns = np.column_stack([terms.columns, channel.declared, *moves, channel.values])
    rows, width = columns.shape
    shrunk = len(terms.groups)
    spread = _spread(channel, columns[:, shrunk:])
    gains, whitened = np.empty((rows, 5)), np.empty((rows, width))
    energies, traces, ridge = np.empty((5, width)), np.empty(5), np.full(width, 1e-9)
    noise, groups = variances
    for remaining in range(rounds, -1, -1):
        sills = noise @ NOISE_PARTS
        statespace.filter_gains(decay, sills, channel.extra + sills[4], gains)
        statespace.whiten(decay, gains, columns, whitened)
        ridge[RATE:shrunk] = 1.0 / groups[terms.groups[RATE:]]
        lower, root = _factors(whitened.T @ whitened, ridge)
        smoothed = whitened @ root.T
        statespace.smooth(decay, gains, smoothed, energies)
        coefficients, unmoved = -root[-1, :-1], root[-1, shrunk:]
        swing_squared = max(float(unmoved @ spread @ unmoved), _TINY)
        if not remaining:
            break
        statespace.precision_traces(decay, gains, traces)
        freedom = NOISE_PARTS @ (traces - energies[:, :-1].sum(axis=1)) * noise
        noise = _updated(noise, NOISE_PARTS @ energies[:, -1] * noise, freedom)
        noise[:-1] = noise[:-1].clip(max=min(tuning.NOISE_CAP * swing_squared, 1.0))
        used = 1.0 - (root[:-1, :shrunk] ** 2).sum(axis=0) * ridge[:shrunk]
        squares = np.bincount(terms.groups, coefficients[:shrunk] ** 2) / groups
        groups = _updated(groups, squares, np.bincount(terms.groups, used).astype(float))
        groups[RATE + 1 :] = groups[RATE + 1 :].clip(max=tuning.MOST_SWINGS**2 * swing_squared)
        if on_trial:  # A movement may not take over what a part of the season explains as well.
            groups[terms.unseen] = variances.groups[terms.unseen]
    deviance = lower[-1, -1] ** 2 - 2.0 * np.log(gains[channel.read, 4]).sum()
    deviance += 2.0 * np.log(lower.diagonal()[:shrunk]).sum() - np.log(ridge[RATE:shrunk]).sum()
    return Fit(
        channel=channel,
        shapes=shapes,
        variances=Variances(noise, groups),
        columns=columns,
        coefficients=coefficients,
        root=root[:-1, :-1],
        gains=gains,
        smoothed=smoothed,
        deviance=float(deviance),
        misfit=float(lower[-1, -1] ** 2 / channel.read.sum()),
        swing=float(np.sqrt(swing_squared)),
    )


def _factors(gram: Floats, ridge: Floats) -> tuple[Floats, Floats]:
    """The Cholesky factor, and its inverse with the last row scaled to give the residual."""
    diagonal = gram.reshape(-1)[:: len(gram) + 1]
    diagonal += ridge + 1e-13 * diagonal
    lower = dpotrf(gram, lower=1)[0]
    root = dtrtri(lower, lower=1)[0]
    root[-1] *= lower[-1, -1]
    return lower, root


def _updated(variances: Floats, squares: Floats, freedom: Floats) -> Floats:
    """Scale each variance by the sum of squares that it explains, over its degrees of freedom."""
    ratio = (np.maximum(squares, 0.0) + tuning.LEAST_FREEDOM) / np.maximum(freedom, 1e-3)
    return np.maximum(variances * np.minimum(np.maximum(ratio, 1e-3), 30.0), _TINY)


def _spread(channel: Channel, columns: Floats) -> Floats:
    """The covariance of `columns` about their straight lines, over the rows that count."""
    line, columns = channel.terms.columns[channel.read, : RATE + 1], columns[channel.read]
    line[:, RATE] -= line[:, RATE].mean()
    left = columns - line @ (line.T @ columns / (line**2).sum(axis=0)[:, None])
    return np.asarray(left.T @ left / len(left))
