"""The search for movement in one channel, or in several at once."""

from collections.abc import Sequence

import numpy as np

from spanwatch.core.arrays import Booleans, Floats
from spanwatch.static.alarm import tuning
from spanwatch.static.alarm.candidates import Candidates, Found
from spanwatch.static.alarm.doubts import pooled
from spanwatch.static.alarm.excursions import Departure, rows_of
from spanwatch.static.alarm.model import Fit, best_paced, fit
from spanwatch.static.alarm.outline import beyond_past, there_and_back
from spanwatch.static.alarm.trials import Trial, Trials, without_last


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
            best = self._trials(self.fits, self._year).best(self._threshold)
            if best and best.found.strength < self._threshold:
                best = self._unmasked(best)
            if best:
                self._accept(best)
            elif not self._take_outline():
                break
            self._set_aside_if_undone()
        return self

    def _trials(self, fits: Sequence[Fit], year: float | None = None) -> Trials:
        return Trials(fits, self._candidates, self._shares, self._threshold, year)

    def _set_aside_if_undone(self) -> None:
        """Two shapes that soon cancel are the edges of a spell, too low to have stood out."""
        shapes, reach = [one.shape for one in self.found], self._timeline.longest_spell + 1
        corners = np.array([(one.first, one.last) for one in shapes])
        near = (np.abs(corners[:, :, None] - corners[-1]) <= reach).any(axis=(1, 2))
        first, last = int(corners[near].min()), int(corners[near].max())
        # Beside a third shape, the two may only mend its corner.
        brief = 1 < last - first <= reach and self._timeline.is_brief(first + 1, last - 1)
        if near.sum() != 2 or not brief:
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

    def _unmasked(self, first: Trial) -> Trial | None:
        """Two movements feed each other's noise. Look for a second that betters a near miss."""
        if first.found.strength < tuning.NEAR_MISS * self._threshold:
            return None
        least = tuning.UNMASKED * self._threshold
        second = self._trials(first.fits).best(least)
        if second is None or second.found.strength < least or second.cost > first.cost:
            return None
        alone = self._trials(self.fits).of(second.found, 1.0, second.fits)
        return alone._replace(found=second.found)

    def add(self, found: Found) -> None:
        """Take a shape that was found by other means, if it is strong enough and new."""
        known = (one.shape for one in self.found)
        new = not any(one.first - 2 <= found.shape.first <= one.last + 1 for one in known)
        if new and found.strength >= self._threshold:
            self.fits = self._trials(self.fits).of(found, 1.0, self.fits).fits
            self.found.append(found)

    def _take_outline(self) -> bool:
        """Add all the ramps of a gross movement at once, if a lone channel has one."""
        if len(self.fits) > 1:
            return False
        bare = self.fits[0].bare()
        for outline in (there_and_back(self.fits[0], bare, self._candidates), beyond_past(bare)):
            if outline and outline.strength >= self._threshold:
                self.fits = [outline.fit]
                self.found += [one._replace(strength=outline.strength) for one in outline.ramps]
                return True
        return False

    def _accept(self, trial: Trial) -> None:
        """Place the trial's shape exactly, and drop the earlier shapes that it makes needless."""
        placed = trial.found
        if placed.shape.response is None:
            placed = self._candidates.placed(placed.shape, without_last(trial.fits))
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
