"""The search for movement in one channel, or in several at once.

A movement would hide in the noise that it feeds. So shapes are proposed under two views of the
noise, and each is judged only after the noise has been fitted again beside it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.candidates import Candidates, Found, responses
from spanwatch.static.alarm.dominant import dominates, loosely_fitted, with_shapes
from spanwatch.static.alarm.doubts import pooled
from spanwatch.static.alarm.excursions import Departure, rows_of
from spanwatch.static.alarm.model import Fit, Variances, best_paced, fit
from spanwatch.static.alarm.outline import beyond_past, there_and_back
from spanwatch.static.alarm.shapes import Shape, settlings
from spanwatch.static.alarm.strength import strength
from spanwatch.static.alarm.terms import RATE


class Trial(NamedTuple):
    """Fits whose last shape is on trial. `cost` ranks trials: deviance, and the shape's rivals."""

    found: Found
    fits: list[Fit]
    cost: float


class Search:
    """Adds shapes to `fits` while they reach `threshold`. The fits all get the same shapes.

    `shares` say how much of an independent channel each is worth. `year` is given, in blocks,
    where a changed response to the loads is to be looked for too. `spells` are the departures that
    the search set aside, each with the place in `fits` of the channel that shows it best.
    """

    def __init__(
        self, fits: Sequence[Fit], shares: Floats, threshold: float, year: float | None = None
    ) -> None:
        self.fits, self.found = list(fits), list[Found]()
        self._shares, self._threshold = shares, threshold
        self._timeline, self._year = fits[0].channel.timeline, year
        self._candidates = Candidates(self._timeline, shares)
        self.spells: list[tuple[int, Departure]] = []

    def run(self) -> "Search":
        """Search until nothing more passes."""
        for _ in range(tuning.MOST_SHAPES):
            best = self._best_trial(self._threshold)
            if best and best.found.strength < self._threshold:
                best = self._unmasked(best)
            if best:
                self._accept(best)
            elif not self._take_outline():
                break
            self._set_aside_if_undone()
        return self

    def _set_aside_if_undone(self) -> None:
        """Two shapes that soon cancel are the edges of a spell, too low to have stood out."""
        shapes, reach = [one.shape for one in self.found], self._timeline.longest_spell + 1
        corners = np.array([(one.first, one.last) for one in shapes])
        near = (np.abs(corners[:, :, None] - corners[-1]) <= reach).any(axis=(1, 2))
        first, last = int(corners[near].min()), int(corners[near].max())
        # Beside a third shape, the two may only mend its corner.
        if near.sum() != 2 or not 1 < last - first <= reach:
            return
        pair = np.array([one.heights[-len(shapes) :][near] / one.scatter for one in self.fits])
        if np.linalg.norm(pair.sum(axis=1)) < tuning.UNDONE * np.linalg.norm(pair, axis=0).max():
            lead, peak = int(np.abs(pair[:, 0]).argmax()), min(corners[near, 1].min(), last - 1)
            spell = Departure(first + 1, last - 1, int(peak), float(pair[lead, 0]))
            self.spells.append((lead, spell))
            self._keep(~near, [spell])

    def _keep(self, needed: Booleans, spells: Sequence[Departure] = ()) -> None:
        """Fit again with only the `needed` ones of the shapes found, and without these `spells`."""
        self.found = [one for one, keep in zip(self.found, needed, strict=True) if keep]
        kept = tuple(one.shape for one in self.found)
        rows = rows_of(spells, len(self._timeline.times))
        self.fits = [
            fit(one.channel.without(rows), one.shapes[: -len(needed)] + kept, one.variances, 1)
            for one in self.fits
        ]

    def _best_trial(self, least: float) -> Trial | None:
        """The likeliest of those that reach `least`, or else of all; with the greatest strength."""
        trials = [self._as_departure(one) for one in self._trials()]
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
        if tuning.STOPPED**2 * self._shares @ moved**2 >= self._shares @ steady**2:
            return trial
        found = self._candidates.placed(
            Shape(shape.last, len(times) - 1), _without_last(trial.fits)
        )
        return self._trial(found, len(times) / (shape.last - shape.first), trial.fits)

    def _unmasked(self, first: Trial) -> Trial | None:
        """Two movements feed each other's noise. Look for a second that betters a near miss."""
        if first.found.strength < tuning.NEAR_MISS * self._threshold:
            return None
        least = tuning.UNMASKED * self._threshold
        second = Search(first.fits, self._shares, self._threshold)._best_trial(least)
        if second is None or second.found.strength < least or second.cost > first.cost:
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
        candidates, stiff = self._candidates, [one.stiffened() for one in self.fits]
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
                if candidates.promise(found.shape, judges) < tuning.FAINT * self._threshold:
                    break
                tried.add(found.shape[:-1])
                trial = self._trial(found, candidates.rivals[index], starts)
                yield trial
                if not again or trial.found.strength < tuning.HOPELESS * self._threshold:
                    break
                starts, judges = trial.fits, _without_last(trial.fits)
                index = candidates.merits(judges).argmax()
        if slowing:
            found = candidates.best_of(slowing, stiff)
            if candidates.promise(found.shape, stiff) >= tuning.FAINT * self._threshold:
                yield self._trial(found, len(slowing) / 4, self.fits)
        if self._year and (gains := responses(stiff[0], self._year)):
            yield self._trial(candidates.best_of(gains, stiff), len(gains), self.fits)

    def _loosely_timed(self, index: int, slowing: list[Shape], bare: Fit) -> Iterator[Trial]:
        """The dominant shape or a better `slowing` one, with uncertain timing, if it is brief."""
        candidates, rivals = self._candidates, self._candidates.rivals[index]
        kinds = filter(None, ([candidates.shape(index)], slowing))
        placed = (candidates.best_of(shapes, [bare]) for shapes in kinds)
        found = min(placed, key=lambda one: with_shapes(bare, [one.shape]).misfit)
        if found.shape.settling or found.shape.is_brief_ramp(len(self._timeline.times)):
            # The allowance costs deviance, so it would save none. Nor need it, in a record that
            # has shown its season: a shape this brief and large cannot stand in for that.
            capped = bool(bare.channel.terms.unseen.any())
            yield self._trial(found, rivals, [loosely_fitted(bare, [found.shape])], capped)

    def _take_outline(self) -> bool:
        """Add all the ramps of a gross movement at once, if a lone channel has one."""
        if len(self.fits) > 1:
            return False
        bare = self.fits[0].bare()
        outline = there_and_back(bare, self._candidates) or beyond_past(bare)
        if not outline or outline.strength < self._threshold:
            return False
        self.fits = [outline.fit]
        self.found += [one._replace(strength=outline.strength) for one in outline.ramps]
        return True

    def _trial(
        self, found: Found, rivals: float, starts: Sequence[Fit], capped: bool = True
    ) -> Trial:
        """Unless `capped` is off, a slow shape is no stronger than the deviance that it saves."""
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
        cost = self._shares @ [one.deviance for one in fits] + 2.0 * np.log(rivals)
        cost += more * tuning.PLAUSIBLE
        saved = [old.deviance - new.deviance for old, new in zip(self.fits, fits, strict=True)]
        reached = strength(fits, self._shares, float(self._shares @ saved) if capped else np.inf)
        return Trial(found._replace(strength=reached), fits, float(cost))

    def _accept(self, trial: Trial) -> None:
        """Place the trial's shape exactly, and drop the earlier shapes that it makes needless."""
        placed = trial.found
        if placed.shape.response is None:
            placed = self._candidates.placed(placed.shape, _without_last(trial.fits))
        self.fits = [
            fit(one.channel, (*one.shapes[:-1], placed.shape), one.variances, tuning.REFIT_ROUNDS)
            for one in trial.fits
        ]
        self.found.append(placed._replace(strength=trial.found.strength))
        z = np.array([(one.coefficients / one.errors)[-len(self.found) :] for one in self.fits])
        needed = pooled(self._shares @ z**2, self._shares.sum()) >= tuning.REDUNDANT**2
        needed[-1] = True
        if not needed.all():
            self._keep(needed)
        # Until it was found, the movement may have hidden what the loads do.
        self.fits = [best_paced(one) for one in self.fits]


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
