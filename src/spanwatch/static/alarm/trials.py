"""The shapes that are tried next, each in a fit of its own.

A movement would hide in the noise that it feeds. So shapes are proposed under two views of the
noise, and each is judged only after the noise has been fitted again beside it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.candidates import Candidates, Found, responses
from spanwatch.static.alarm.dominant import dominates, loosely_fitted, unmoved, with_shapes
from spanwatch.static.alarm.model import Fit, Variances, fit
from spanwatch.static.alarm.shapes import Shape, settlings
from spanwatch.static.alarm.strength import strength
from spanwatch.static.alarm.terms import RATE
from spanwatch.static.alarm.timeline import Timeline


class Trial(NamedTuple):
    """Fits whose last shape is on trial. `cost` ranks trials: deviance, and the shape's rivals."""

    found: Found
    fits: list[Fit]
    cost: float


@dataclass(frozen=True, eq=False)
class Trials:
    """Of one more shape in `fits`. The other fields are those of the `Search`."""

    fits: Sequence[Fit]
    candidates: Candidates
    shares: Floats
    threshold: float
    year: float | None = None

    @property
    def _timeline(self) -> Timeline:
        return self.fits[0].channel.timeline

    def best(self, least: float) -> Trial | None:
        """The likeliest of those that reach `least`, or else of all; with the greatest strength."""
        trials = [self._as_departure(one) for one in self._proposed()]
        reached = max((one.found.strength for one in trials), default=0.0)
        passed = [one for one in trials if one.found.strength >= least]
        best = min(passed or trials, key=lambda one: one.cost, default=None)
        return best and best._replace(found=best.found._replace(strength=reached))

    def _as_departure(self, trial: Trial) -> Trial:
        """A ramp from the start is a new rate from its end, unless the readings stop there."""
        shape, times = trial.found.shape, self._timeline.times
        from_start = shape.first < self._timeline.hold < shape.last - shape.first
        if not from_start or shape.accelerates or shape.last >= len(times) - 2:
            return trial
        span = [shape.first, shape.last]
        steady = np.array([np.diff(one.part(slice(RATE, RATE + 1))[span])[0] for one in trial.fits])
        moved = steady + [one.heights[-1] for one in trial.fits]
        if tuning.STOPPED**2 * self.shares @ moved**2 >= self.shares @ steady**2:
            return trial
        found = self.candidates.placed(Shape(shape.last, len(times) - 1), without_last(trial.fits))
        return self.of(found, len(times) / (shape.last - shape.first), trial.fits)

    def _proposed(self) -> Iterator[Trial]:
        """The best shapes under the fitted noise, and the best of each kind under stiff noise."""
        candidates, stiff = self.candidates, [one.stiffened() for one in self.fits]
        firsts, lasts, _ = self._timeline.ramps
        steps = len(self._timeline.times) - 1
        ramps = int(np.argmax(lasts - firsts >= 8))
        rates = int(np.flatnonzero(lasts < steps)[-1]) + 1
        fitted, slow = candidates.merits(self.fits), candidates.merits(stiff)
        proposals = [(fitted.argmax(), self.fits), (fitted[:steps].argmax(), self.fits)]
        for begin, end in pairwise((ramps, rates, len(firsts), len(slow))):
            proposals.append((begin + slow[begin:end].argmax(), stiff))
        corners = [candidates.shape(int(at)).first for at, _ in proposals[:3]]
        held = [shape for one in self.fits for shape in one.shapes]
        slowing = settlings(held, corners, self._timeline.times)
        if len(self.fits) == 1:
            bare = self.fits[0].bare()
            best = candidates.merits([bare]).argmax()
            if dominates(bare, candidates.shape(int(best))):
                proposals.append((best, [bare]))
                yield from self._loosely_timed(int(best), slowing, bare)
        tried = set()
        for index, judges in proposals:
            starts = self.fits
            for again in (True, False):
                found = candidates.placed(candidates.shape(int(index)), judges)
                if found.shape[:-1] in tried:
                    break
                if candidates.promise(found.shape, judges) < tuning.FAINT * self.threshold:
                    break
                tried.add(found.shape[:-1])
                trial = self.of(found, candidates.rivals[index], starts)
                yield trial
                if not again or trial.found.strength < tuning.HOPELESS * self.threshold:
                    break
                starts, judges = trial.fits, without_last(trial.fits)
                index = candidates.merits(judges).argmax()
        if slowing:
            found = candidates.best_of(slowing, stiff)
            if candidates.promise(found.shape, stiff) >= tuning.FAINT * self.threshold:
                yield self.of(found, len(slowing) / 4, self.fits)
        if self.year and (gains := responses(stiff[0], self.year)):
            yield self.of(candidates.best_of(gains, stiff), len(gains), self.fits)

    def _loosely_timed(self, index: int, slowing: list[Shape], bare: Fit) -> Iterator[Trial]:
        """The dominant shape or a better `slowing` one, with uncertain timing, if it is brief."""
        candidates, rivals = self.candidates, self.candidates.rivals[index]
        kinds = filter(None, ([candidates.shape(index)], slowing))
        placed = (candidates.best_of(shapes, [bare]) for shapes in kinds)
        found = min(placed, key=lambda one: with_shapes(bare, [one.shape]).misfit)
        if found.shape.settling or found.shape.is_brief_ramp(len(self._timeline.times)):
            start = loosely_fitted(bare, [found.shape])
            yield self.of(found, rivals, [start], [unmoved(start, self.fits[0])])

    def of(
        self, found: Found, rivals: float, starts: Sequence[Fit], nulls: Sequence[Fit] = ()
    ) -> Trial:
        """Fitted from `starts`. What it saves is counted from `nulls`, or else the present fits."""
        long = found.shape.is_long(len(self._timeline.times))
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
        # A ramp has one more parameter than a step, its width; a settling also has its curve.
        more = (not found.shape.is_sudden) + bool(found.shape.settling)
        cost = self.shares @ [one.deviance for one in fits] + 2.0 * np.log(rivals)
        cost += more * tuning.PLAUSIBLE
        saved = self.shares @ [
            old.deviance - new.deviance for old, new in zip(nulls or self.fits, fits, strict=True)
        ]
        reached = strength(fits, self.shares, float(saved))
        return Trial(found._replace(strength=reached), fits, float(cost))


def _beside(one: Fit, shape: Shape, guess: Variances) -> Variances:
    """Variances that a large movement has fed shrink too slowly, so cut them to the swing left."""
    channel = one.channel
    line = np.column_stack([one.columns[:, : RATE + 1], shape.at(channel.timeline.times)])[
        channel.read
    ]
    values = (channel.values - one.movement)[channel.read]
    left = np.var(values - line @ np.linalg.lstsq(line.T @ line, line.T @ values)[0])
    return guess.within(max(float(left), 1e-12), channel.terms.unseen)


def without_last(fits: Sequence[Fit]) -> list[Fit]:
    """`fits`, under the same noise but without their last shape."""
    return [fit(one.channel, one.shapes[:-1], one.variances, 0) for one in fits]
