"""The search for movement in one channel, or in several at once.

A movement would hide in the noise that it feeds. So shapes are proposed under two views of the
noise, and each is judged only after the noise has been fitted again beside it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats, Integers
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.calibration import pooled, strength
from spanwatch.static.alarm.model import Fit, Variances, best_paced, first_fit, fit
from spanwatch.static.alarm.scan import score_columns, score_ramps
from spanwatch.static.alarm.shapes import Shape, columns_of, exponential, settlings
from spanwatch.static.alarm.terms import RATE

_NEIGHBOURS = np.arange(-4, 5)
_RESPONSE_ONSETS = 24


class Found(NamedTuple):
    """A shape that passed the test, and the first and last rows that its onset may follow."""

    shape: Shape
    strength: float
    earliest: int
    latest: int


class Trial(NamedTuple):
    """Fits whose last shape is on trial. `cost` ranks trials: deviance, and the shape's rivals."""

    found: Found
    fits: list[Fit]
    cost: float


class Search:
    """Adds shapes to `fits` while they reach `threshold`. The fits all get the same shapes.

    `shares` say how much of an independent channel each is worth. `year` is given, in blocks,
    where a changed response to the loads is to be looked for too.
    """

    def __init__(
        self, fits: Sequence[Fit], shares: Floats, threshold: float, year: float | None = None
    ) -> None:
        self.fits, self.found = list(fits), list[Found]()
        self._shares, self._threshold = shares, threshold
        self._timeline = timeline = fits[0].channel.timeline
        (self._curves, self._columns), self._year = timeline.curves, year
        self._rivals = np.r_[timeline.ramps[2], np.full(len(self._curves), len(self._curves) / 4)]

    def run(self) -> "Search":
        """Search until nothing more passes."""
        for _ in range(tuning.MOST_SHAPES):
            best = self._best_trial(tuning.NEAR_MISS * self._threshold)
            if best and best.found.strength < self._threshold:
                best = self._unmasked(best)
            if not best:
                break
            self._accept(best)
        return self

    def _best_trial(self, least: float) -> Trial | None:
        """The likeliest of those that pass, or else reach `least`; with the greatest strength."""
        trials = [self._as_departure(one) for one in self._trials()]
        reached = max((one.found.strength for one in trials), default=0.0)
        if reached < least:
            return None
        enough = max(least, self._threshold) if reached >= self._threshold else least
        best = min(
            (one for one in trials if one.found.strength >= enough), key=lambda one: one.cost
        )
        return best._replace(found=best.found._replace(strength=reached))

    def _as_departure(self, trial: Trial) -> Trial:
        """A ramp from the start that only cancels the steady rate is a new rate from its end."""
        shape, times = trial.found.shape, self._timeline.times
        from_start = shape.first < self._timeline.hold < shape.last - shape.first
        if not from_start or shape.accelerates or shape.last >= len(times) - 2:
            return trial
        span = [shape.first, shape.last]
        steady = np.array([np.diff(one.part(slice(RATE, RATE + 1))[span])[0] for one in trial.fits])
        moved = steady + [one.heights[-1] for one in trial.fits]
        if self._shares @ moved**2 >= self._shares @ steady**2:
            return trial
        found = self._placed(Shape(shape.last, len(times) - 1), _without_last(trial.fits))
        return self._trial(found, len(times) / (shape.last - shape.first), trial.fits)

    def _unmasked(self, near_miss: Trial) -> Trial | None:
        """Two movements feed each other's noise. Look for the second beside the first."""
        ahead = Search(near_miss.fits, self._shares, self._threshold)
        second = ahead._best_trial(tuning.UNMASKED * self._threshold)
        if second is None:
            return None
        return self._trial(second.found, 1.0, second.fits)._replace(found=second.found)

    def add(self, found: Found) -> None:
        """Take a shape that was found by other means, if it is strong enough and new."""
        known = (one.shape for one in self.found)
        new = not any(one.first - 2 <= found.shape.first <= one.last + 1 for one in known)
        if new and found.strength >= self._threshold:
            self.fits = self._trial(found, 1.0, self.fits).fits
            self.found.append(found)

    def _trials(self) -> Iterator[Trial]:
        """The best shapes under the fitted noise, and the best of each kind under stiff noise."""
        stiff = [one.stiffened() for one in self.fits]
        firsts, lasts, _ = self._timeline.ramps
        steps = len(self._timeline.times) - 1
        ramps = int(np.argmax(lasts - firsts >= 8))
        rates = int(np.flatnonzero(lasts < steps)[-1]) + 1
        fitted, slow = self._merits(self.fits), self._merits(stiff)
        proposals = [(fitted.argmax(), self.fits), (fitted[:steps].argmax(), self.fits)]
        for begin, end in pairwise((ramps, rates, len(firsts), len(slow))):
            proposals.append((begin + slow[begin:end].argmax(), stiff))
        if len(self.fits) == 1:
            # The season and the loads can mimic a movement that dwarfs them, so look without them.
            bare = self.fits[0].bare()
            merits = self._merits([bare])
            if merits.max() > tuning.DOMINANT * bare.misfit * bare.channel.read.sum():
                proposals.append((merits.argmax(), [bare]))
                yield from self._loosely_timed(int(merits.argmax()), bare)
        tried = set()
        for index, judges in proposals:
            starts = self.fits
            for again in (True, False):
                found = self._placed(self._shape(int(index)), judges)
                if found.shape[:5] in tried or self._is_faint(found.shape, judges):
                    break
                tried.add(found.shape[:5])
                trial = self._trial(found, self._rivals[index], starts)
                yield trial
                if not again or trial.found.strength < tuning.HOPELESS * self._threshold:
                    break
                starts, judges = trial.fits, _without_last(trial.fits)
                index = self._merits(judges).argmax()
        held = [shape for one in self.fits for shape in one.shapes]
        if aftermaths := settlings(held, self._timeline.times):
            best = aftermaths[self._squares(aftermaths, stiff).argmax()]
            yield self._trial(self._placed(best, stiff), len(aftermaths) / 4, self.fits)
        if self._year and (responses := _responses(stiff[0], self._year)):
            best = responses[self._squares(responses, stiff).argmax()]
            yield self._trial(self._placed(best, stiff), len(responses), self.fits)

    def _is_faint(self, shape: Shape, judges: Sequence[Fit]) -> bool:
        """Whether it is too weak, by a rough and hopeful reckoning, to be worth a trial."""
        column = shape.at(self._timeline.times)[:, None]
        squares, size = 0.0, 0.0
        for one, share in zip(judges, self._shares, strict=True):
            (score,), (information,) = score_columns(one, column)
            squares += share * score**2 / information
            size = max(size, abs(score) / information / max(one.scatter, 1e-100))
        rough = np.sqrt(pooled(squares, self._shares.sum()) * size)
        return bool(rough < tuning.FAINT * self._threshold)

    def _loosely_timed(self, index: int, bare: Fit) -> Iterator[Trial]:
        """A ramp that may be a row early or late. In a smooth sensor, its corners would sink it."""
        found = self._placed(self._shape(index), [bare])
        shape, channel = found.shape, bare.channel
        if not shape.is_sudden and not shape.accelerates:
            shapes, extra = (*bare.shapes, shape), channel.extra.copy()
            slope = fit(channel, shapes, bare.variances, 0).heights[-1] / (shape.last - shape.first)
            extra[max(shape.first - 1, 0) : shape.last + 2] += slope**2
            start = first_fit(replace(channel, extra=extra), shapes)
            yield self._trial(found, self._rivals[index], [start])

    def _squares(self, shapes: Sequence[Shape], fits: Sequence[Fit]) -> Floats:
        """Each shape's z², summed over the channels."""
        columns = columns_of(shapes, self._timeline.times)
        return np.asarray(self._shares @ [score_columns(one, columns).z ** 2 for one in fits])

    def _merits(self, fits: Sequence[Fit]) -> Floats:
        """Each candidate's z², less what the best of its rivals would reach by chance."""
        firsts, lasts, _ = self._timeline.ramps
        squares = sum(
            share
            * np.r_[score_ramps(one, firsts, lasts).z, score_columns(one, self._columns).z] ** 2
            for one, share in zip(fits, self._shares, strict=True)
        )
        return np.asarray(squares - 2.0 * np.log(self._rivals))

    def _shape(self, index: int) -> Shape:
        firsts, lasts, _ = self._timeline.ramps
        if index >= len(firsts):
            return self._curves[index - len(firsts)]
        return Shape(int(firsts[index]), int(lasts[index]))

    def _trial(self, found: Found, rivals: float, starts: Sequence[Fit]) -> Trial:
        long = 4 * (found.shape.last - found.shape.first) > len(self._timeline.times)
        guesses = [one.variances.with_free_rate() if long else one.variances for one in starts]
        if not found.shape.is_sudden:
            guesses = [
                _beside(one, found.shape, guess)
                for one, guess in zip(self.fits, guesses, strict=True)
            ]
        fits = [
            fit(start.channel, (*one.shapes, found.shape), guess, tuning.REFIT_ROUNDS, True)
            for one, start, guess in zip(self.fits, starts, guesses, strict=True)
        ]
        # A ramp has one more parameter than a step: its width.
        widths = 0.0 if found.shape.is_sudden else tuning.PLAUSIBLE
        cost = self._shares @ [one.deviance for one in fits] + 2.0 * np.log(rivals) + widths
        reached = strength(fits, self._shares)
        if found.shape.response is not None:
            # A gain shows in the levels, which the slow noise swallows and stiff noise overrates.
            views = (fits[0].stiffened(), fits[0])
            stiff, fitted = (abs(one.coefficients[-1]) / one.errors[-1] for one in views)
            reached *= np.sqrt(stiff / max(fitted, 1.0))
        if not found.shape.is_sudden:
            # A slow shape that merely stands in for the season has a high z, but gains nothing.
            gains = [old.deviance - new.deviance for old, new in zip(self.fits, fits, strict=True)]
            gain = pooled(max(float(self._shares @ gains), 0.0), self._shares.sum())
            reached = min(reached, tuning.GAIN_WORTH * float(gain))
        return Trial(found._replace(strength=reached), fits, float(cost))

    def _accept(self, trial: Trial) -> None:
        """Place the trial's shape exactly, and drop the earlier shapes that it makes needless."""
        placed = trial.found
        if placed.shape.response is None:
            placed = self._placed(placed.shape, _without_last(trial.fits))
        fits = [
            fit(one.channel, (*one.shapes[:-1], placed.shape), one.variances, tuning.REFIT_ROUNDS)
            for one in trial.fits
        ]
        found = [*self.found, placed._replace(strength=trial.found.strength)]
        z = np.array([(one.coefficients / one.errors)[-len(found) :] for one in fits])
        needed = pooled(self._shares @ z**2, self._shares.sum()) >= tuning.REDUNDANT**2
        needed[-1] = True
        self.found = [one for one, keep in zip(found, needed, strict=True) if keep]
        if not needed.all():
            kept = tuple(one.shape for one in self.found)
            fits = [
                fit(one.channel, one.shapes[: -len(found)] + kept, one.variances, 1) for one in fits
            ]
        # Until it was found, the movement may have hidden what the loads do.
        self.fits = [best_paced(one) for one in fits]

    def _placed(self, shape: Shape, fits: Sequence[Fit]) -> Found:
        """The best shape of its kind near `shape`, on ever finer grids, and its onset's range."""
        times = self._timeline.times
        reach = shape.last - shape.first if shape.response is None else len(times) // 12
        coarsest = max(reach // 6, 1)
        # A response is placed under stiff noise, which overrates the evidence.
        doubt = tuning.PLAUSIBLE * (1.0 if shape.response is None else 4.0)
        earliest, latest = len(times), 0
        for stride in sorted({max(coarsest // 4**power, 1) for power in range(5)}, reverse=True):
            firsts, lasts, curves = _neighbours(shape, stride, times)
            if curves:
                squares = self._squares(curves, fits)
            else:
                squares = self._shares @ [score_ramps(one, firsts, lasts).z ** 2 for one in fits]
            # Where the readings leave the width open, the narrower ramp dates the change safely.
            widths = 0.0 if curves else tuning.NARROWNESS * np.log(lasts - firsts)
            best = int((squares - widths).argmax())
            shape = curves[best] if curves else Shape(int(firsts[best]), int(lasts[best]))
            plausible = firsts[squares >= squares.max() - doubt]
            earliest, latest = min(earliest, plausible.min()), max(latest, plausible.max())
        return Found(shape, 0.0, int(earliest), int(latest))


def _beside(one: Fit, shape: Shape, guess: Variances) -> Variances:
    """Variances that a large movement has fed shrink too slowly, so cut them to the swing left."""
    channel = one.channel
    line = np.column_stack([one.columns[:, : RATE + 1], shape.at(channel.timeline.times)])[
        channel.read
    ]
    values = (channel.values - one.movement)[channel.read]
    left = np.var(values - line @ np.linalg.lstsq(line.T @ line, line.T @ values)[0])
    return guess.within(max(float(left), 1e-12), channel.terms.unseen)


def _without_last(fits: Sequence[Fit]) -> list[Fit]:
    return [fit(one.channel, one.shapes[:-1], one.variances, 0) for one in fits]


def _neighbours(shape: Shape, stride: int, times: Floats) -> tuple[Integers, Integers, list[Shape]]:
    """The first and last rows of like shapes up to four strides away; and those, unless ramps."""
    end = len(times) - 1
    if shape.accelerates:
        factors = np.exp(min(stride / (shape.last - shape.first), 0.1) * _NEIGHBOURS)
        if shape.growth:
            curves = [exponential(times, shape.growth * factor) for factor in factors]
        else:
            curves = [
                shape._replace(first=first, remaining=shape.remaining * factor**3)
                for first in (shape.first + stride * _NEIGHBOURS[::2]).clip(0, end - 3).tolist()
                for factor in factors[::2]
            ]
        return np.array([one.first for one in curves]), np.full(len(curves), end), curves
    if shape.settling:
        curves = [shape._replace(settling=shape.settling * 1.1**power) for power in _NEIGHBOURS]
        return np.full(len(curves), shape.first), np.full(len(curves), end), curves
    firsts = (shape.first + stride * _NEIGHBOURS).clip(0, end - 1)
    if shape.response is not None:
        return firsts, firsts + 1, [shape._replace(first=at, last=at + 1) for at in firsts.tolist()]
    if shape.is_sudden:
        return firsts, firsts + 1, []
    lasts = (shape.last + stride * _NEIGHBOURS).clip(1, end)
    first, last = np.nonzero(firsts[:, None] < lasts)
    return firsts[first], lasts[last], []


def _responses(one: Fit, year: float) -> list[Shape]:
    """Changes in the gain of the loads. Each has a year on either side, to tell it from the season.

    The unloaded state, where nothing shifts, is at either end of the response, or between.
    """
    times, response = one.channel.timeline.times, one.loaded
    rows = np.flatnonzero((times > year) & (times < times[-1] - year))
    if not len(rows) or not response.any():
        return []
    profiles = [response - level for level in (response.min(), response.max(), response.mean())]
    return [
        Shape(row, row + 1, response=profile / np.sqrt(np.mean(profile**2)))
        for profile in profiles
        for row in rows[:: len(times) // _RESPONSE_ONSETS + 1].tolist()
    ]
