"""The search: take the most surprising ramp, check that it lasts, and look again."""

from collections.abc import Iterator, Sequence

import numpy as np

from spanwatch.core.arrays import Floats
from spanwatch.core.progress import report_progress
from spanwatch.static.alarm.averaging import SLOTS
from spanwatch.static.alarm.jumps import Jump
from spanwatch.static.alarm.model import Model
from spanwatch.static.alarm.persistence import BEYOND_DOUBT, followed
from spanwatch.static.alarm.ramps import is_step, rows_of
from spanwatch.static.alarm.response import changed_responses, is_known
from spanwatch.static.alarm.rivals import is_weather, stands_out
from spanwatch.static.alarm.scan import Found, Scan
from spanwatch.static.alarm.shifts import attribute

_MOST_ROUNDS = 60
_JUMP_SHARE = 0.1  # Of the false-alarm rate.
_STILL_NEEDED = np.log(3e-4)
_STAGE = "Searching for changes"


class Search:
    """Adds to the model of `scan` all that it finds. `stirring`: the last block alone departs."""

    def __init__(self, scan: Scan) -> None:
        self.scan, self.model = scan, scan.model
        self.stirring = False
        self._found: list[Found] = []
        self._tried: list[Floats] = []
        self._doubted: list[Found] = []

    def run(self, jumps: Sequence[Jump]) -> list[Found]:
        """Everything found, oldest first."""
        self._grow()
        responses = self._responses()
        sudden = list(self._lasting(jumps))
        if sudden:
            self._grow()
        found = self._found + sudden
        found += [one for one in responses if not is_known(one, found)]
        return _merged(found, self.model)

    def _responses(self) -> list[Found]:
        """The changed responses. Each looks like wander to the scan, which then starts again."""
        changed = changed_responses(self.model, self.scan.log_level, self._doubted)
        changed = [one for one in changed if not is_known(one.found, self._found)]
        if changed:
            self._found, self._tried = [], []
            self.model.restart(np.column_stack([one.term for one in changed]))
            self._grow()
        return [one.found for one in changed]

    def _grow(self) -> None:
        scan, candidates = self.scan, self.scan.candidates()
        for attempt in range(_MOST_ROUNDS):
            report_progress(_STAGE, attempt)
            best = scan.best(self._untried(candidates))
            if best is None:
                break
            found = scan.refined(best, self._untried(scan.nearby(best)))
            if is_weather(scan, found):
                continue
            self._tried += [best, found.ramp]
            first = rows_of(self.model.times, found.ramp)[0, 0]
            self.stirring |= bool(first == len(self.model.times) - 1)
            if lasting := followed(self.model, found):
                self._adopt([*self._found, lasting])
                self.model.review_departures()
            else:
                self._doubted.append(found)
        self._settle()
        report_progress(_STAGE, 1, 1)

    def _untried(self, ramps: Floats) -> Floats:
        for ramp in self._tried:
            slack = max(np.ptp(ramp) / 2, 1.5 * self.model.spacing)
            ramps = ramps[(np.abs(ramps - ramp) > slack).any(axis=1)]
        for start, end in (one.ramp for one in self._found if not one.is_trend):
            ramps = ramps[(ramps[:, 0] < start - 2.0) | (ramps[:, 1] > end + 2.0)]
        return ramps

    def _adopt(self, found: list[Found]) -> None:
        self._found = found
        self.model.adopt(np.reshape([one.ramp for one in found], (-1, 2)))

    def _settle(self) -> None:
        """Fit each ramp again beside all the others, dropping those that they explain."""
        index = 0
        while index < len(self._found):
            before, (first, *after) = self._found[:index], self._found[index:]
            if settled := self._refitted(first, index):
                self._adopt([*before, settled, *after])
                index += 1
            else:
                self._adopt([*before, *after])
                self._doubted.append(first)
                index = 0

    def _refitted(self, first: Found, index: int) -> Found | None:
        scan = self.scan
        found = scan.refined(first.ramp, scan.nearby(first.ramp), without=index)
        # Its misfit alone can pass for lurches and departures, which must not undo it.
        huge = found.log_p < BEYOND_DOUBT and first.held >= self.model.hold
        needed = found.log_p - scan.log_tries(found.ramp) <= _STILL_NEEDED
        found = found._replace(log_p=min(found.log_p, first.log_p))
        needed = needed and found.log_p <= scan.log_level and stands_out(scan, found, index)
        return (followed(self.model, found, index) if needed else None) or (first if huge else None)

    def _lasting(self, jumps: Sequence[Jump]) -> Iterator[Found]:
        """The jumps between slots that last, and that no ramp accounts for."""
        model = self.model
        log_tries = np.log(self.scan.horizon * SLOTS * model.sensors / _JUMP_SHARE)
        for tick, chance, shifts, _ in jumps:
            time, log_p = tick / model.grid.block - model.origin, chance + log_tries
            if log_p > self.scan.log_level or model.accounts_for(time):
                continue
            ramp = np.array([time - 1.0, time])
            height = np.nan_to_num(shifts.size) @ model.mixing.patterns
            found = Found(ramp, time - 1.0, time, log_p, height, np.ones_like(height), shifts)
            if self._borne_out(found) and (lasting := followed(model, found)):
                model.fix(ramp)
                model.review_departures()
                yield lasting

    def _borne_out(self, jump: Found) -> bool:
        """Whether the blocks' own estimate of a jump is nearer to it than to nothing, or vague."""
        fit = self.model.fit(jump.ramp[None])
        weights = jump.height / fit.variance[0]
        information = weights @ jump.height
        return bool(weights @ fit.height[0] - 0.5 * information > -0.5 * np.sqrt(information))


def _merged(found: Sequence[Found], model: Model) -> list[Found]:
    """Join ramps that touch, being parts of one curved movement. A step stays out of a trend."""
    groups: list[Found] = []
    for one in sorted(found, key=lambda one: float(one.ramp[0])):
        for index, other in enumerate(groups):
            gradual = not (is_step(one.ramp) or is_step(other.ramp))
            touches = one.ramp[0] <= other.ramp[1] + 2.0 * model.spacing
            alike = gradual or not (one.is_trend or other.is_trend)
            overlaps = one.ramp[0] < other.ramp[1] and not (one.is_trend or other.is_trend)
            if overlaps or (touches and alike and one.direction @ other.height > 0):
                groups[index] = _joined(other, one, model)
                break
        else:
            groups.append(one)
    return groups


def _joined(first: Found, second: Found, model: Model) -> Found:
    height = first.height + second.height
    variances = np.array([first.variance, second.variance])
    variance = np.where(
        np.isinf(variances).any(axis=0), variances.min(axis=0), variances.sum(axis=0)
    )
    return Found(
        np.array([first.ramp[0], max(first.ramp[1], second.ramp[1])]),
        min(first.earliest, second.earliest),
        max(first.latest, second.latest),
        min(first.log_p, second.log_p),
        height,
        variance,
        attribute(model.mixing, height, variance),
        min(first, second, key=lambda one: one.log_p).is_trend,
        held=min((one.held for one in (first, second) if not one.is_trend), default=0),
    )
